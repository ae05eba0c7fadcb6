"""The real, synthetic and unseen rows, typed alike."""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property

import numpy as np
import pandas as pd

from rowmint.columns import OTHER, Column, Name
from rowmint.errors import RowmintError
from rowmint.evaluation.findings import NO_HOLDOUT
from rowmint.evaluation.histories import Histories
from rowmint.evaluation.holdout import compared_name, fit_schema
from rowmint.evaluation.metrics import association, evenly_spaced
from rowmint.evaluation.overlap import shared_rows
from rowmint.evaluation.parts import add_parts, add_presence
from rowmint.evaluation.rows import Rows
from rowmint.evaluation.variables import BINS, Categorical, Quantity, Variable, joint_shares
from rowmint.evaluation.words import Corpus
from rowmint.plan import Plan, find_name
from rowmint.privacy import MIN_PEOPLE, Protection
from rowmint.schema import Schema, Values
from rowmint.sources import Source

RANKING_ROWS, RANKED_COLUMNS = 5000, 30  # for finding the columns that depend on the rest


class Tables:
    """The schema says only how values are spelled and who the people are. Its protection plays no part.

    `holdout` has only people who are not in the real table, and `test` is all that models can be tested on.
    """

    def __init__(
        self,
        schema: Schema,
        plan: Plan,
        frames: dict[str, pd.DataFrame],
        people: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """`frames` has the "real", "synthetic" and perhaps "holdout" table, and is emptied to free them.

        `people` has each row's person in each of them, if the schema cannot tell.
        """
        self.schema, self.plan = schema, plan
        self.unmatched: list[Name] = []  # columns of the synthetic table that the real one lacks or that are dropped
        self.variables: list[Variable] = []
        all_rows = [self._rows(*self._parse(frames.pop(role), role), (people or {}).get(role)) for role in list(frames)]
        self.real, self.fake, *others = all_rows
        self.parts = {each.name: add_parts(each, all_rows, plan.min_holders) for each in schema.columns}
        self.is_all_invented = all(each.invented for each in schema.columns)
        if self.is_all_invented:
            self.parts = {each.name: [add_presence(each, all_rows, plan.min_holders)] for each in schema.columns}
        columns = [*schema.columns, *(part for parts in self.parts.values() for part in parts)]
        self.distinct = {column.name: _add_codes(column, all_rows) for column in columns}
        self.variables += [self._variable(each) for each in columns if not (each.invented or self.parts.get(each.name))]
        self.holders = cache(self._holders)
        self.holdout = self.test = others[0] if others else None
        self.no_holdout, self.holdout_notes = NO_HOLDOUT, list[str]()
        if self.holdout and people is None:
            self._leave_out_shared_people(self.holdout)

    @classmethod
    def read(cls, real: Source, fake: Source, holdout: Source | None, plan: Plan) -> "Tables":
        given = {"real": real, "synthetic": fake, "holdout": holdout}
        frames = {role: source.whole() for role, source in given.items() if source is not None}
        return cls(fit_schema(frames["real"], real, plan), plan.for_columns(frames["real"].columns), frames)

    @property
    def names(self) -> list[Name]:
        return [variable.name for variable in self.variables]

    def index(self, name: Name) -> int:
        """Of a column's variable, or of that of its first part."""
        name = compared_name(self.schema, name)
        return self.names.index(self.parts[name][0].name if self.parts[name] else name)

    @property
    def target(self) -> int | None:
        """The index of the target's variable."""
        return None if self.schema.target is None else self.index(self.schema.target)

    @property
    def has_histories(self) -> bool:
        return self.schema.entity.has_histories

    @cached_property
    def histories(self) -> dict[str, Histories]:
        tables = {"real": self.real, "fake": self.fake, "holdout": self.holdout}
        return {role: Histories(rows, self.schema.entity.time) for role, rows in tables.items() if rows}

    @cached_property
    def corpora(self) -> dict[Name, Corpus]:
        """Of the columns of free text that the synthetic table has."""
        names = [each.name for each in self.schema.columns if each.is_prose and each.name in self.fake.values]
        return {name: Corpus(name, self.real, self.fake, self.holdout) for name in names}

    @cached_property
    def predictable(self) -> list[int]:
        """Well-filled variables, among some evenly spaced ones, by how strongly they depend on the rest."""
        bins, strength = self.real.bins[:, :RANKING_ROWS], {}
        spaced = evenly_spaced(len(bins), RANKED_COLUMNS).tolist()
        for at in spaced:
            # The last two bins are missing values and the tail of a many-valued column, which no model is asked for.
            known = bins[:, bins[at] < BINS - 2]
            if known.shape[1] > bins.shape[1] / 2 and len(np.unique(known[at])) > 1:
                joints = (joint_shares(known[at], known[other]) for other in spaced if other != at)
                strength[at] = sum(association(joint, known.shape[1]) for joint in joints)
        return sorted(strength, key=lambda at: -strength[at])

    def is_showable(self, column: Column) -> np.ndarray:
        """For each code of a column of categories, whether its value may be named."""
        distinct = self.distinct[column.name]
        is_common = self.holders(column.name)[:-1] >= self.plan.min_holders
        return (is_common & column.permits(pd.Series(distinct))) | np.asarray(distinct == OTHER, bool)

    def labels(self, column: Column, codes: np.ndarray) -> list[str]:
        return column.form.words(pd.Series(self.distinct[column.name][codes])).tolist() if len(codes) else []

    def in_all(self) -> Iterator[Column]:
        """The columns that every table has. Another generator may leave out identifiers, personal values and text."""
        for column in self.schema.columns:
            if all(column.name in rows.values for rows in (self.fake, self.holdout or self.fake)):
                yield column

    def _holders(self, name: Name) -> np.ndarray:
        """How many real people hold each code of a column. The last count, which code -1 finds, is 0."""
        codes = self.real.codes[name]
        present = codes >= 0
        return Protection(person=self.real.person[present]).holders(codes[present], len(self.distinct[name]) + 1)

    def _parse(self, table: pd.DataFrame, role: str) -> tuple[Values, np.ndarray]:
        """A table's values in random order, and where each row was."""
        if not len(table):
            raise RowmintError(f"The {role} table is empty. Give one with a header and some rows.")
        found = []
        for column in self.schema.columns:
            if (name := find_name(column.name, table.columns, required=False)) is not None:
                found.append(name)
            elif not column.invented:
                raise RowmintError(
                    f"The {role} table lacks the column {column.name!r}. Give tables with the same columns."
                )
        if role == "synthetic":
            self.unmatched = [name for name in table.columns if name not in found]
        # A seed for each role, so that a copy's sample is not the real table's sample.
        position = np.random.default_rng(list(role.encode())).permutation(len(table))
        return self.schema.parse(table[found].iloc[position].reset_index(drop=True)), position

    def _rows(self, values: Values, position: np.ndarray, person: np.ndarray | None) -> Rows:
        entity = self.schema.entity
        if person is not None:
            person = pd.factorize(person[position])[0]
        else:
            person = entity.person(values) if values.keys() >= set(entity.columns) else np.arange(len(position))
        return Rows(values, {}, person, position, self.variables)

    def _variable(self, column: Column) -> Variable:
        codes = self.real.codes[column.name]
        if column.precision is not None and (codes >= 0).any():
            return Quantity(column, self.real.values[column.name])
        return Categorical(column, np.bincount(codes[codes >= 0], minlength=len(self.distinct[column.name])))

    def _leave_out_shared_people(self, holdout: Rows) -> None:
        shared = shared_rows(self.real, holdout, self.schema)
        if not shared.any():
            return
        unseen = holdout.take(np.flatnonzero(~shared))
        fact = f"The holdout shares people with the real table ({shared.sum():,} of its {len(holdout):,} rows)"
        if unseen.people >= MIN_PEOPLE:
            self.holdout = self.test = unseen
            self.holdout_notes.append(f"{fact}. Their rows are left out.")
        else:
            self.holdout, self.no_holdout = None, f"{fact}: give one of people whom the generator never saw."
            self.holdout_notes.append(f"{fact}, so it serves only to test models, whose scores it may flatter.")


def _add_codes(column: Column, tables: list[Rows]) -> pd.Index:
    """Numbers a column's values in all tables together, and returns the value of each code.

    Codes go by falling count, with ties in random order, so that a code does not tell which table a value is from.
    """
    tables = [rows for rows in tables if column.name in rows.values]
    values = pd.concat([rows.values[column.name] for rows in tables], ignore_index=True)
    if column.invented and column.form.type == "text":
        values = values.str.strip().str.lower()
    codes, distinct = pd.factorize(values)
    counts = np.bincount(codes[codes >= 0], minlength=len(distinct))
    order = np.argsort(np.random.default_rng(0).random(len(distinct)) - counts)
    codes = np.r_[order.argsort(), -1].astype(np.int32)[codes]
    for rows, part in zip(tables, np.split(codes, np.cumsum([len(rows) for rows in tables]))):
        rows.codes[column.name] = part
    return distinct[order]
