"""Drawing the cells of one table's rows, or of several siblings', with the trees of a history."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from rowmint.columns import Column, Draw, Name
from rowmint.database.rows import NO_ROW
from rowmint.database.structure import Link
from rowmint.database.synthesis.facts import Context, embedded, embedded_columns, facts_of, most_telling
from rowmint.database.synthesis.guides import schema_of
from rowmint.database.synthesis.reading import Real
from rowmint.database.synthesis.siblings import MEMBERS, Joined
from rowmint.database.synthesis.tables import Tables, counts_years, end_of, taken
from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays
from rowmint.related.children import ChildModel
from rowmint.related.drawing import Drawer
from rowmint.related.family import Children, Owners
from rowmint.related.variables import Coding, Variable
from rowmint.related.wording import relations_of
from rowmint.rules import Rules, find_rules
from rowmint.schema import Schema, Values
from rowmint.table.metadata import Metadata

MAX_FACTS = 20


class TreeModel(WithArrays):
    """Rows that are drawn for an owner. A row without one is drawn for an owner of which nothing is known."""

    names: list[tuple[str, list[tuple[str, str]]]]  # for each table, what its columns are called in the schema
    owner: Link | None
    context: Context
    metadata: Metadata  # of the owner's facts and the rows' columns together
    children: ChildModel
    owned: float  # rows for each owner
    ownerless: float  # likewise

    @classmethod
    def fit(cls, real: Real, joined: Joined, known: Sequence[Link], given_rules: Sequence[str]) -> Self:
        """`known` are the links that are settled before these rows are drawn."""
        table = next(iter(joined.names))
        link, time = real.layout.owners.get(table), real.tables[table].time
        context = _context(real, joined, link, known) if link else Context()
        count, alone = real.sizes[link.parent] if link else 0, np.flatnonzero(joined.owner == NO_ROW)
        owner = np.r_[joined.owner[joined.owner != NO_ROW], count + np.arange(len(alone))]
        facts = {name: taken(each, joined.owner) for name, each in context.values(real).items()} if link else {}
        schema = schema_of([*context.columns, *joined.columns], len(owner), min_holders=real.min_holders)
        values = facts | joined.values
        cells_of_rows = {joined.names[name].get(each) for name in joined.names for each in real.tables[name].forms}
        rules = _rules(schema, values, cells_of_rows, _cells_of_owners(real, context), given_rules, joined.protection)

        people = [real.tables[link.parent].protection.person_of(np.arange(count))] if link else []
        people.append(count + joined.protection.person_of(np.arange(len(owner))[alone]))
        variables = [Variable(column=None, part=0, size=2), *context.variables]
        cells = _owner_cells(context, real if link else None, len(alone))
        owners = Owners(variables, cells, Protection(real.min_holders, np.concatenate(people)))
        learnt = [column.name for column in joined.columns if _is_learnt(column, values[column.name])]
        keys = [_within_owner(columns, link, learnt) for columns in real.unique_sets(table) if len(joined.names) == 1]
        children = Children(learnt, values, owner, time, [*filter(None, keys)], real.layout.holds_things(table))
        return cls(
            names=[(name, list(columns.items())) for name, columns in joined.names.items()],
            owner=link,
            context=context,
            metadata=Metadata(schema, rules),
            children=ChildModel.fit(schema, rules, owners, children),
            owned=(len(owner) - len(alone)) / max(1, count),
            ownerless=len(alone) / max(1, count),
        )

    def draw(
        self, tables: Tables, ownerless: int, rng: np.random.Generator, least: int = 0
    ) -> dict[str, tuple[np.ndarray, Values]]:
        """For each table, its rows' owners and the values of all that is learnt. An owner has at `least` so many rows.

        An invented column's values only say where it is filled.
        """
        schema, cells = self.metadata.schema, _owner_cells(self.context, tables if self.owner else None, ownerless)
        count = len(cells) - ownerless
        counts = np.maximum(self.children.draw_counts(cells, rng), least)
        if count and not counts[:count].any():  # so few owners have rows that none may be set apart
            counts[rng.permutation(count)[: max(1, round(self.owned * count))]] = 1
        counts[count:] = 1
        drawn = Drawer(self.children, schema, self.metadata.rules).draw(cells, rng, counts)
        coding, draw = Coding(schema, self.children.course.passed_on), Draw(rng)

        def decoded(name: str) -> pd.Series:
            column = schema.by_name[name]
            if name in coding.places or column.invented:
                return coding.decode([name], drawn.cells, draw)[name]
            return column.decode(np.tile([each.size - 1 for each in column.fields], (len(drawn.owner), 1)), draw)

        values = {joined: decoded(joined) for _, names in self.names for _, joined in names}
        members = decoded(MEMBERS).fillna(1).to_numpy(int) if len(self.names) > 1 else np.ones(len(drawn.owner), int)
        owner, result = np.where(drawn.owner < count, drawn.owner, NO_ROW), {}
        for bit, (table, names) in enumerate(self.names):
            rows = np.flatnonzero(members >> bit & 1)
            result[table] = owner[rows], {own: taken(values[joined], rows) for own, joined in names}
        return result  # type: ignore[return-value]

    def relations(self) -> list[str]:
        """Those between the rows and their owners, and among one owner's rows."""
        table, facts = self.names[0][0], {column.name for column in self.context.columns}
        lines = [each.text for each in self.metadata.rules.relations if each.text and facts & set(each.names)]
        lines += relations_of(self.children.course, self.metadata.schema, self.owner.parent) if self.owner else []
        return [f"{table}: {line}" for line in dict.fromkeys(lines) if MEMBERS not in line]


def completed(schema: Schema, values: Values, rows: int, draw: Draw) -> Values:
    """Drawn values, with tied columns brought into agreement and with the invented ones."""
    learnt = {name: each for name, each in values.items() if not schema.by_name[name].invented}
    learnt = schema.settle(learnt, draw)
    invented = {
        column.name: column.decode(np.zeros((rows, 1), int), replace(draw, row=learnt)).where(
            values[column.name].notna()
        )
        for column in schema.columns
        if column.invented
    }
    return learnt | invented


def _context(real: Real, joined: Joined, link: Link, known: Sequence[Link]) -> Context:
    count, columns = real.sizes[link.parent], joined.columns
    counts = pd.Series(np.bincount(joined.owner[joined.owner != NO_ROW], minlength=count))
    outcomes = [
        (np.arange(count), embedded(counts, is_quantity=True)),
        (joined.owner, embedded_columns(columns, joined.values, len(joined.owner))),
    ]
    has_years = any(map(counts_years, columns))
    facts = most_telling(list(facts_of(real, link.parent, known, has_years)), real, link.parent, outcomes, MAX_FACTS)
    return Context.fit(real, link.parent, facts, [str(column.name) for column in columns])


def _cells_of_owners(real: Real, context: Context) -> set[Name]:
    """The facts that are written in some table. Guides and means only happen to keep a rule."""
    return {
        column.name
        for fact, column in zip(context.facts, context.columns)
        if fact.how in ("value", "year") and fact.column in real.tables[end_of(context.table, fact.path)].forms
    }


def _rules(
    schema: Schema, values: Values, own: set, of_owners: set[Name], given: Sequence[str], protection: Protection
) -> Rules:
    """Those that bind the rows' own cells, among themselves or with their owners'."""
    searched = schema.changed(columns=[column for column in schema.columns if column.name in own | of_owners])
    if not searched.columns:
        return Rules()
    found, rules = find_rules(searched, values, given, protection)
    helpers = {helper.name for helper in found.helpers}
    return Rules(relations=[each for each in rules.relations if own & {*each.names} and not helpers & {*each.names}])


def _owner_cells(context: Context, tables: Tables | None, ownerless: int) -> np.ndarray:
    """The first variable says whether there is an owner."""
    known = np.zeros((0, 0)) if tables is None else context.cells(tables)
    cells = np.vstack([known, np.full((ownerless, known.shape[1]), np.nan)])
    return np.column_stack([np.arange(len(cells)) < len(known), cells])


def _is_learnt(column: Column, values: pd.Series) -> bool:
    return bool(values.notna().any() and (column.has_missing or not column.invented))


def _within_owner(columns: list[str], link: Link | None, learnt: Sequence[object]) -> list[str]:
    """What a unique set has beside the link to the owner, if all of that is learnt."""
    others = [name for name in columns if link is None or name not in link.columns]
    return others if len(others) < len(columns) and all(name in learnt for name in others) else []
