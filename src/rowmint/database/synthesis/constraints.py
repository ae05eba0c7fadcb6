"""Making drawn rows keep what their table declares: lengths, NOT NULL, CHECK, enums and UNIQUE."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import product, starmap

import numpy as np
import pandas as pd

from rowmint.columns import OTHER
from rowmint.columns.forms import AnyForm, Unreadable
from rowmint.database.synthesis.tables import Tables, taken
from rowmint.schema import Values
from rowmint.sources.databases.catalog import TableDefinition

ATTEMPTS, MAX_GUESSES = 4, 200
# For a cell that must be filled where no row has a value to offer.
PLACEHOLDERS = {"number": ["1", "0"], "date": ["2000-01-01"], "clock": ["00:00:00"], "boolean": ["1"], "text": [OTHER]}


@dataclass
class Requirement:
    columns: list[str]
    holds: Callable[[Values], np.ndarray]
    constants: Sequence[str] = ()  # that it names, and which may well meet it


@dataclass
class Constraints:
    definition: TableDefinition
    dialect: str | None
    forms: Mapping[str, AnyForm]
    required: Mapping[str, Sequence[str]]  # columns that are never missing, with any placeholders of their own
    unique_sets: Sequence[Sequence[str]]
    fixed: set[str]  # columns that hold a parent's key, so that only dropping a row can mend them
    counters: set[str]  # whole numbers, which may count on to tell rows apart
    fresh: set[str]  # columns whose values no two batches share
    written: dict[int, np.ndarray] = field(default_factory=dict)  # for each unique set, the hashes of earlier batches
    rows: int = 0  # so far

    def fill(self, tables: Tables, rng: np.random.Generator) -> None:
        """Give a value to each cell that must have one, before any parent is chosen by it."""
        for name, constants in self.required.items() if tables.sizes[self.definition.name] else []:
            self._meet(_filled(name, constants), [name], tables.values[self.definition.name], rng)

    def mend(self, tables: Tables, rng: np.random.Generator) -> None:
        """A cell that breaks a requirement takes another row's value, or a constant. Failing that, its row goes."""
        name, values = self.definition.name, tables.values[self.definition.name]
        for column in self.definition.columns:
            if column.length and self._is_text(column.name) and column.name in values.keys() - self.fixed:
                values[column.name] = values[column.name].str[: column.length]
        for requirement in self._requirements(tables):
            free = [column for column in requirement.columns if column not in self.fixed]
            tables.drop(name, ~self._meet(requirement, free, tables.values[name], rng))

    def make_unique(self, tables: Tables) -> None:
        """In a row that repeats, a text gets a number or a counter goes on. Failing that, the row goes."""
        name, first = self.definition.name, self.rows + 2
        self.rows += tables.sizes[name]
        for at, columns in enumerate(self.unique_sets):
            if not tables.values[name].keys() >= set(columns):
                continue
            repeats, hashes = self._repeats(at, tables.values[name])
            if repeats.any():
                self._tell_apart(tables.values[name], columns, repeats, first)
                for requirement in self._requirements(tables):
                    tables.drop(name, ~requirement.holds(tables.values[name]))
                repeats, hashes = self._repeats(at, tables.values[name])
                tables.drop(name, repeats)
            if self.fresh.isdisjoint(columns):
                self.written[at] = np.union1d(self.written.get(at, hashes[:0]), hashes)

    def _tell_apart(self, values: Values, columns: Sequence[str], repeats: np.ndarray, first: int) -> None:
        *others, last = sorted(columns, key=lambda column: column not in self.fixed)
        if last in self.fixed:
            return
        if self._is_text(last) and not others:
            length = next(each.length for each in self.definition.columns if each.name == last)
            rows, texts = np.flatnonzero(repeats).tolist(), values[last].copy()
            texts.iloc[rows] = [_numbered(texts[row], first + row, length) for row in rows]
            values[last] = texts
        elif last in self.counters and others:
            scope = pd.util.hash_pandas_object(pd.DataFrame({name: values[name] for name in others}), index=False)
            onwards = values[last].groupby(scope).transform("max") + pd.Series(repeats).groupby(scope).cumsum()
            values[last] = values[last].mask(repeats, onwards)

    def _repeats(self, at: int, values: Values) -> tuple[np.ndarray, np.ndarray]:
        """Some databases ignore the case of letters."""
        columns = self.unique_sets[at]
        cells = pd.DataFrame(
            {each: values[each].str.lower() if self._is_text(each) else values[each] for each in columns}
        )
        hashes = pd.util.hash_pandas_object(cells, index=False)
        repeats = hashes.duplicated().to_numpy() | np.isin(hashes, self.written.get(at, hashes[:0]))
        return repeats & cells.notna().all(axis="columns").to_numpy(), hashes.to_numpy()

    def _is_text(self, column: str) -> bool:
        return column in self.forms and self.forms[column].type == "text"

    def _requirements(self, tables: Tables) -> Iterator[Requirement]:
        """Those on the columns that are set so far, while there are rows."""
        name = self.definition.name
        return (
            each for each in self._declared() if tables.sizes[name] and tables.values[name].keys() >= {*each.columns}
        )

    def _declared(self) -> Iterator[Requirement]:
        yield from starmap(_filled, self.required.items())
        for column in self.definition.columns:
            if column.labels and self._is_text(column.name):
                yield _among(column.name, column.labels)
        if self.definition.checks:
            from rowmint.sources.databases.expressions import constants_in, names_in, translated  # slow to import

        for check in self.definition.checks:
            named = {name.lower() for name in names_in(check.sql, self.dialect)}
            columns = [name for name in self.definition.column_names if name.lower() in named]
            if columns and (sql := translated(check.sql, self.definition.families, self.dialect, "sqlite")):
                yield Requirement(columns, self._checker(sql, columns), constants_in(check.sql, self.dialect))

    def _checker(self, sql: str, columns: list[str]) -> Callable[[Values], np.ndarray]:
        def holds(values: Values) -> np.ndarray:
            cells = {name: self._as_sql(name, values[name]) for name in columns}
            with closing(sqlite3.connect(":memory:")) as scratch:
                pd.DataFrame(cells).to_sql(self.definition.name, scratch, index=False)
                table = self.definition.name.replace('"', '""')
                try:
                    results = scratch.execute(f'SELECT coalesce(({sql}), 1) <> 0 FROM "{table}"').fetchall()
                except sqlite3.OperationalError:  # a function that only the source's own database has
                    return np.ones(len(values[columns[0]]), bool)
            return np.array(results, bool).ravel()

        return holds

    def _as_sql(self, name: str, values: pd.Series) -> pd.Series:
        form = self.forms[name]
        return form.spell(values).where(values.notna()) if form.type in ("date", "clock") else values

    def _meet(self, requirement: Requirement, free: list[str], values: Values, rng: np.random.Generator) -> np.ndarray:
        """Change the `free` columns in place, and say which rows then meet the requirement."""
        holds = requirement.holds(values)
        for _ in range(ATTEMPTS if free else 0):
            if holds.all() or not holds.any():
                break
            donors = np.where(holds, np.arange(len(holds)), rng.choice(np.flatnonzero(holds), len(holds)))
            values |= {name: taken(values[name], donors) for name in free}
            holds = requirement.holds(values)
        if free and not holds.any():
            guesses = product(*(self._constants(name, values[name], requirement.constants) for name in free))
            for _, guess in zip(range(MAX_GUESSES), guesses):
                values |= {name: values[name].mask(~holds, each) for name, each in zip(free, guess)}
                if (holds := requirement.holds(values)).all():
                    break
        return holds

    def _constants(self, name: str, values: pd.Series, named: Sequence[str]) -> Iterator[object]:
        form = self.forms[name]
        for text in [*named, *PLACEHOLDERS[form.type]]:
            with suppress(Unreadable, ValueError, TypeError):
                plain = (
                    pd.Series([pd.Timestamp(text).value // 1000])
                    if form.type == "date"
                    else form.parse(pd.Series([text]))
                )
                yield from plain.astype(values.dtype).dropna()


def _filled(name: str, constants: Sequence[str]) -> Requirement:
    return Requirement([name], lambda values: values[name].notna().to_numpy(), constants)


def _among(name: str, labels: list[str]) -> Requirement:
    return Requirement([name], lambda values: (values[name].isin(labels) | values[name].isna()).to_numpy(bool), labels)


def _numbered(text: str, number: int, length: int | None) -> str:
    """An e-mail address gets its number before the @."""
    head, at, domain = text.partition("@")
    ending = f"{' ' * (' ' in head)}{number}{at}{domain}"
    return (head[: max(0, length - len(ending))] + ending)[:length] if length else head + ending
