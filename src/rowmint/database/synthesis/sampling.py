"""Drawing a whole database. The shared tables are drawn once, and the people with all their rows batch by batch."""

import logging
import math
from collections.abc import Callable, Iterator
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowmint.columns.identifier import Identifier
from rowmint.database.rows import NO_ROW
from rowmint.database.structure import Link
from rowmint.database.synthesis.choices import Choice
from rowmint.database.synthesis.constraints import Constraints
from rowmint.database.synthesis.design import DrawnTable, Stage
from rowmint.database.synthesis.layout import backwards
from rowmint.database.synthesis.model import DatabaseModel
from rowmint.database.synthesis.tables import Tables, inverse, taken
from rowmint.database.synthesis.trees import TreeModel, completed
from rowmint.errors import RowmintError
from rowmint.related.quota import BATCH_ROWS, MIN_BATCH_PEOPLE
from rowmint.rules import Rules
from rowmint.schema import Values
from rowmint.sources.databases.writing import Target, is_spelled_in, write_database
from rowmint.table.sampling import Request, Stream

MIN_SHARED = 10  # rows that a table which shrinks with the people keeps for the others that point to it
MUCH_DROPPED = 0.05

log = logging.getLogger("rowmint")


class Size(NamedTuple):
    scale: float
    room: int  # the identifiers that a table may use up

    @classmethod
    def asked(
        cls, model: DatabaseModel, people: int | None = None, scale: float | None = None, **others: Any
    ) -> "Size":
        for name in (name for name, value in others.items() if value is not None and name != "reading"):
            raise RowmintError(f"A database is sized by scale or people alone, so {name} cannot be set.")
        if people is not None and scale is not None:
            raise RowmintError("Give a scale or a number of people, but not both.")
        if people is not None and not (isinstance(people, Integral) and people >= 0):
            raise RowmintError(f"The number of people must be a whole number, 0 or more; got {people!r}.")
        if scale is not None and not (isinstance(scale, Real) and 0 <= scale < math.inf):
            raise RowmintError(f"The scale must be a number, 0 or more; got {scale!r}.")
        structure = model.design.layout.structure
        scale = people / max(1, structure.people) if people is not None else 1 if scale is None else scale
        return cls(scale, math.ceil(2 * max(1, scale) * max(table.rows for table in structure.tables.values())))


class DatabaseSampler:
    def __init__(self, model: DatabaseModel, scale: float, stream: Stream) -> None:
        self.design, self.engines, self.layout = model.design, model.engines, model.design.layout
        self.scale, self.stream, self.rng = scale, stream, stream.draw().rng
        self.drawn = {table.name: table for table in self.design.tables}
        self.constraints = {name: self._constraints(table) for name, table in self.drawn.items()}
        self.numbered = dict.fromkeys(self.drawn, 0)  # the identifiers that each table has used up
        self.tables = Tables()

    def whole(self) -> dict[str, pd.DataFrame]:
        parts: dict[str, list[pd.DataFrame]] = {name: [] for name in self.design.catalog.tables}
        for name, frame in self.frames(lambda name: False):
            parts[name].append(frame)
        return {name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()}

    def write(self, target: Target) -> int:
        """Gives the number of rows."""
        catalog, sizes = self.design.catalog, []

        def batches() -> Iterator[tuple[str, pd.DataFrame]]:
            for name, frame in self.frames(lambda name: is_spelled_in(target, catalog.tables[name])):
                sizes.append(len(frame))
                yield name, frame

        write_database(batches(), target, catalog)
        return sum(sizes)

    def frames(self, is_spelled: Callable[[str], bool]) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each table comes at least once. `is_spelled` says which are wanted as text."""
        for each in self.design.lists:
            each.add_to(self.tables)
            yield each.name, each.frame(is_spelled(each.name))
        for name in self.design.catalog.tables.keys() - self.drawn.keys() - self.tables.sizes.keys():
            self.tables.sizes[name], self.tables.values[name] = 0, {}
            yield name, pd.DataFrame(columns=self.design.catalog.tables[name].column_names)
        batches = self._batch_count()
        for batch in range(batches):
            stages = [each for each in self.design.stages if not batch or self.layout.is_batched(each.tables[0].name)]
            tables = [table for stage in stages for table in stage.tables]
            for stage in stages:
                self._draw(stage, batch, batches)
            for table in tables:
                for choice in filter(self._closes_cycle, table.choices):
                    self._choose(choice)
            self._add_up({table.name for table in tables})
            for name in dict.fromkeys(total.link.parent for total in self.design.totals):
                self.constraints[name].mend(self.tables, self.rng)
            for table in tables:
                yield table.name, self._frame(table, is_spelled(table.name))
                if self.layout.is_batched(table.name):
                    self.tables.forget(table.name)
        for name, count in self.tables.dropped.items():
            if count > MUCH_DROPPED * self.numbered[name]:
                log.warning(
                    "%s of the %s rows drawn for %s are left out, since they broke a constraint or found no parent.",
                    *(f"{count:,}", f"{self.numbered[name]:,}", name),
                )

    def _batch_count(self) -> int:
        """One, if a shared table points to the people."""
        structure, is_batched = self.layout.structure, self.layout.is_batched
        if any(is_batched(link.parent) and not is_batched(link.table) for link in structure.links):
            return 1
        rows = self.scale * sum(table.rows for name, table in structure.tables.items() if is_batched(name))
        return max(1, min(math.ceil(rows / (2 * BATCH_ROWS)), int(self.scale * structure.people / MIN_BATCH_PEOPLE)))

    def _count(self, name: str, batch: int, batches: int) -> int:
        """The rows of a table without an owner."""
        rows = self.layout.structure.tables[name].rows
        total = round(self.scale * rows)
        if self.layout.is_batched(name):
            return total * (batch + 1) // batches - total * batch // batches
        return max(total, min(rows, MIN_SHARED)) if self.layout.grows(name) else rows

    def _stream(self, name: str, batch: int) -> Stream:
        """Identifiers go on where the last batch's, and the last call's, ended."""
        seed = np.random.default_rng([self.stream.seed, list(self.drawn).index(name)]).integers(2**52)
        return Stream(
            seed=int(seed), calls=self.stream.calls * 2**20 + batch, rows=self.stream.rows + self.numbered[name]
        )

    def _draw(self, stage: Stage, batch: int, batches: int) -> None:
        first = stage.tables[0]
        count = self._count(first.name, batch, batches)
        if stage.trees:
            self._draw_by_trees(stage, stage.trees, count, batch)
        else:
            parts = list(self.engines[first.name].sample(Request(count), self._stream(first.name, batch)))
            values = {name: pd.concat([each[name] for each in parts], ignore_index=True) for name in parts[0]}
            self._add(first, count, values)
            self._finish(first)

    def _draw_by_trees(self, stage: Stage, trees: TreeModel, count: int, batch: int) -> None:
        tables, link = self.tables, trees.owner
        ownerless = self.rng.poisson(trees.ownerless * tables.sizes[link.parent]) if link else count
        turned = next((each for each in self.layout.turned if backwards(each) == link), None)
        is_needed = turned is not None and not turned.is_optional
        drawn = trees.draw(tables, ownerless, self.rng, least=int(is_needed))
        for table in stage.tables:
            (owner, values), draw = drawn[table.name], self._stream(table.name, batch).draw()
            self._add(table, len(owner), completed(table.metadata.schema, values, len(owner), draw))
            if link:
                self._set(self.layout.owners[table.name], owner)
            if table.time and table is not stage.tables[0]:  # a sibling may cover fewer years than the first table
                times, column = tables.values[table.name][table.time], table.metadata.schema.by_name[table.time]
                tables.drop(table.name, ~column.permits(times) & times.notna().to_numpy())
            self._finish(table)
        if turned and link:
            self._set(turned, inverse(tables.parents[link], tables.sizes[turned.table]))
            tables.drop(turned.table, (tables.parents[turned] == NO_ROW) & is_needed)
        self._add_up({table.name for table in stage.tables})

    def _add(self, table: DrawnTable, count: int, values: Values) -> None:
        self.tables.sizes[table.name], self.tables.values[table.name] = count, values
        self.numbered[table.name] += count

    def _finish(self, table: DrawnTable) -> None:
        """A self reference comes last, when the keys that it points to are final."""
        tables, constraints = self.tables, self.constraints[table.name]
        table.fill_guides(tables.values[table.name])
        constraints.fill(tables, self.rng)
        for choice in table.choices:
            if choice.link not in self.layout.structure.late_links:
                self._choose(choice)
        copied = {copy.column: copy.apply(tables) for copy in table.copies}
        self._keep_rules(table, copied | {trait.column: trait.apply(tables) for trait in table.traits})
        constraints.mend(tables, self.rng)
        constraints.make_unique(tables)
        for choice in table.choices:
            if choice.link.parent == table.name:
                self._choose(choice)

    def _closes_cycle(self, choice: Choice) -> bool:
        return choice.link in self.layout.structure.late_links and choice.link.parent != choice.link.table

    def _choose(self, choice: Choice) -> None:
        link = choice.link
        parents, is_wanted = choice.parents(self.tables, self.rng)
        self._set(link, parents, kept=choice.firm + choice.drawn[:-1])
        can_be_empty = link.is_optional and len(choice.firm) < len(link.columns)
        self.tables.drop(link.table, is_wanted & (parents == NO_ROW) & (not can_be_empty))

    def _set(self, link: Link, parents: np.ndarray, kept: list[str] | None = None) -> None:
        """Write the parents' keys. A row without a parent keeps the columns in `kept`.

        One empty column is enough to say that there is no parent, so one that cannot be empty takes any parent's key.
        """
        self.tables.parents[link] = parents
        values, theirs = self.tables.values[link.table], self.tables.values[link.parent]
        forms, columns = dict(self.drawn[link.table].forms), self.design.catalog.tables[link.table].columns
        required = {each.name for each in columns if not each.nullable} & set(link.columns)
        anyone = self.rng.integers(self.tables.sizes[link.parent] or 1, size=len(parents))
        for column, key in zip(link.columns, link.parent_columns):
            if key in theirs:
                needs_one = column in required and len(required) < len(link.columns) and len(theirs[key])
                keys = taken(theirs[key], np.where(parents == NO_ROW, anyone, parents) if needs_one else parents)
                keys = forms[column].parse(keys) if forms[column].type == "number" else keys
                values[column] = keys.where(parents != NO_ROW, values[column]) if column in (kept or []) else keys

    def _add_up(self, children: set[str]) -> None:
        """Set the totals that some tables make up, and the totals of those."""
        order = list(self.drawn)
        for total in sorted(self.design.totals, key=lambda total: -order.index(total.link.table)):
            if total.link.table in children and total.link in self.tables.parents:
                owner = self.drawn[total.link.parent]
                total.apply(self.tables, owner.metadata.schema.by_name[total.column])
                locked = [
                    each.column for each in self.design.totals if each.link.parent == owner.name and not each.is_year
                ]
                self._keep_rules(owner, dict.fromkeys(locked, np.ones(self.tables.sizes[owner.name], bool)))
                children = children | {owner.name}

    def _keep_rules(self, table: DrawnTable, locks: dict[str, np.ndarray]) -> None:
        """Mend what has been put out of step with the cells that were set since the rows were drawn."""
        schema, size = table.metadata.schema, self.tables.sizes[table.name]
        keys = dict.fromkeys(self.constraints[table.name].fixed, np.ones(size, bool))
        rules = Rules(relations=[each for each in table.metadata.rules.relations if each.text])  # a gap has none
        rules.enforce(self.tables.values[table.name], {**keys, **locks}, schema, size)  # type: ignore[dict-item]
        for given in (each for each in rules.relations if not each.found):
            self.tables.drop(table.name, ~given.holds(self.tables.values[table.name]))

    def _constraints(self, table: DrawnTable) -> Constraints:
        definition, columns = self.design.catalog.tables[table.name], table.metadata.schema.by_name
        key, owner = self.layout.structure.tables[table.name].key, self.layout.owners.get(table.name)
        required = [
            each.name
            for each in definition.columns
            if (column := columns.get(each.name))
            and (each.name in key or not column.has_missing or not (each.nullable or column.has_words_for_missing))
        ]
        fresh = {str(name) for name, column in columns.items() if isinstance(column, Identifier) and column.is_unique}
        return Constraints(
            definition,
            self.design.catalog.dialect,
            dict(table.forms),
            dict.fromkeys(required, ()) | dict(table.placeholders),
            table.unique_sets,
            fixed=self.layout.structure.linking_columns(table.name),
            counters={str(name) for name, each in columns.items() if each.precision == 1 and each.form.type == "number"}
            - {table.time},
            fresh=fresh | set(owner.columns if owner else ()),
        )

    def _frame(self, table: DrawnTable, spelled: bool) -> pd.DataFrame:
        values, forms, columns = self.tables.values[table.name], dict(table.forms), table.metadata.schema.by_name
        size, cells = self.tables.sizes[table.name], {}
        for column in self.design.catalog.tables[table.name].columns:
            name = column.name
            if name not in values:
                filler = None if column.nullable else b"" if column.family == "binary" else ""
                cells[name] = pd.Series([filler] * size, dtype=object)
            elif name in columns:
                cells[name] = columns[name].cells_in(values, spelled)
                if not column.nullable and columns[name].why_missing is not None:
                    cells[name] = cells[name].fillna("")
            else:
                cells[name] = (forms[name].spell if spelled else forms[name].restore)(values[name])
        return pd.DataFrame(cells)
