"""What is known of a row when others are drawn for it: its cells, its parents', and summaries of their children."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import permutations
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns import AnyColumn, Column, Observed
from rowmint.columns.datetime import DAY, Datetime
from rowmint.columns.forms import AnyForm, NumberForm
from rowmint.columns.number import Number
from rowmint.database.rows import NO_ROW
from rowmint.database.structure import Link
from rowmint.database.synthesis.guides import category, renamed, schema_of
from rowmint.database.synthesis.reading import Real
from rowmint.database.synthesis.tables import Path, Tables, end_of, numbers_of, paths_from, taken, years_of
from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays
from rowmint.related.variables import Coding, Variable, variables_of
from rowmint.schema import Values

MAX_STEPS, MAX_DATES = 3, 4
MAX_CODES = 300  # of a category, or rows of a list, that trees can still tell apart
PROBE_ROWS, TOP_CODES = 4000, 8
SIGNIFICANT = 4.2  # standard errors of a correlation, of which hundreds are tried

How = Literal["value", "year", "span", "row", "count", "mean", "min", "max", "last"]


class Fact(BaseModel):
    path: Path
    how: How
    column: str = ""
    below: Link | None = None  # from the children that are summarised
    form: AnyForm | None = None  # of the date whose year is taken
    since: str = ""  # the date that a span starts at
    latest: int = 0  # where a span ends that is still open

    def values(self, tables: Tables, table: str) -> pd.Series:
        end = end_of(table, self.path)
        return taken(self._at_end(tables, end, tables.sizes[end]), tables.follow(table, self.path))

    def _at_end(self, tables: Tables, table: str, size: int) -> pd.Series:
        if self.below:
            owner = tables.parents[self.below]
            if self.how == "count":
                return pd.Series(np.bincount(owner[owner != NO_ROW], minlength=size), dtype="Int64")
            values = tables.values[self.below.table][self.column]
            summary = values.groupby(owner).agg(self.how).reindex(range(size))
            return pd.Series(numbers_of(summary)).round(2) if self.how == "mean" else summary
        if self.how == "row":
            return pd.Series(np.arange(size), dtype="Int64")
        values = tables.values[table][self.column]
        if self.how == "year":
            return years_of(self.form, values)
        if self.how == "span":
            return self._span(values.fillna(self.latest), tables.values[table][self.since])
        return values

    def _span(self, end: pd.Series, start: pd.Series) -> pd.Series:
        """In years if a form is given, and else in days."""
        return years_of(self.form, end) - years_of(self.form, start) if self.form else (end - start) // DAY

    def name(self, table: str) -> str:
        subject = self.below.table if self.below else end_of(table, self.path)
        subject += f".{self.column}" * bool(self.column)
        return subject if self.how == "value" else f"{self.how}({subject})"


class Context(WithArrays):
    """The facts of one table's rows that bear on something, as variables."""

    table: str = ""
    facts: list[Fact] = []
    columns: list[AnyColumn] = []  # for each fact
    variables: list[Variable] = []

    @classmethod
    def fit(cls, real: Real, table: str, facts: Sequence[Fact], names_in_use: Sequence[str] = ()) -> Self:
        context, protection = cls(table=table), real.tables[table].protection
        for fact in facts:
            name, values = fact.name(table), fact.values(real, table)
            while name in [*names_in_use, *(column.name for column in context.columns)]:
                name += "'"
            context.facts.append(fact)
            context.columns.append(column := _column_for(fact, name, values, real, table, protection))  # type: ignore[arg-type]
            context.variables += variables_of(column, values, protection)
        return context

    @cached_property
    def _coding(self) -> Coding:
        return Coding(schema_of(self.columns), self.variables)

    def values(self, tables: Tables) -> Values:
        return {column.name: fact.values(tables, self.table) for fact, column in zip(self.facts, self.columns)}

    def cells(self, tables: Tables) -> np.ndarray:
        return self._coding.encode(self.values(tables), tables.sizes[self.table])

    def scores(self, tables: Tables) -> np.ndarray:
        """What trees see: (rows, variables)."""
        cells = self.cells(tables)
        scores = [variable.score(each) for variable, each in zip(self.variables, cells.T)]
        return np.array(scores, np.float32).T.reshape(cells.shape)


def facts_of(real: Real, table: str, links: Sequence[Link], with_years: bool = False) -> Iterator[Fact]:
    """All that can be told of a table's rows through some links. Children are summarised only along its owners."""
    owning = [link for link in links if link in real.layout.owning]
    for path in paths_from(table, links, MAX_STEPS):
        end = end_of(table, path)
        if real.tables[end].frame is not None and real.sizes[end] <= MAX_CODES:
            yield Fact(path=path, how="row")
        for name, column in _usable(real, end):
            yield Fact(path=path, how="value", column=name)
            if with_years and column.form.type == "date" and column.axis:
                yield Fact(path=path, how="year", column=name, form=column.form)
        yield from _spans(real, end, with_years) if not path else []
        for below in (link for link in owning if link.parent == end and all(each in owning for each in path)):
            yield Fact(path=path, how="count", below=below)
            for name, column in _usable(real, below.table) if below not in path else []:
                is_time = name == real.tables[below.table].time or column.form.type != "number"
                hows: list[How] = ["last"] if column.axis is None else ["min", "max"] if is_time else ["mean"]
                yield from (Fact(path=path, how=how, column=name, below=below) for how in hows)


def most_telling(
    facts: Sequence[Fact], real: Real, table: str, outcomes: Sequence[tuple[np.ndarray, np.ndarray]], most: int
) -> list[Fact]:
    """The facts that go most with some outcomes, the strongest last. The table's own cells need no evidence.

    An outcome is some of the table's rows, and an `embedded` matrix with a row for each of those.
    """
    protection, ranked = real.tables[table].protection, []
    probes = [(rows[some], matrix[some]) for rows, matrix in outcomes for some in [_probe(rows)]]
    for fact in facts:
        values = fact.values(real, table)
        is_filled = values.notna().to_numpy()
        if protection.rows(is_filled).people(is_filled.sum()) < 2 * protection.min_holders:
            continue
        is_quantity = fact.how != "row" and ((base := _base(fact, real, table)) is None or base.axis is not None)
        strength = max(_strength(embedded(taken(values, rows), is_quantity), matrix) for rows, matrix in probes)
        is_own = not (fact.path or fact.below)
        if strength > SIGNIFICANT or (is_own and strength):
            ranked.append((strength * (1 + is_own) / (1 + len(fact.path)) ** 0.25, fact))
    return [fact for _, fact in sorted(ranked, key=lambda each: each[0])[-most:]]


def embedded(values: pd.Series, is_quantity: bool) -> np.ndarray:
    """Standardised numbers (rows, features): whether a value is missing, and its rank or its commonest codes."""
    features = [values.isna().to_numpy(float)]
    if is_quantity:
        features.append(np.nan_to_num(numbers_of(values.rank(pct=True)), nan=0.5))
    else:
        codes = pd.factorize(values)[0] + 1
        features += [codes == code + 1 for code in np.argsort(-np.bincount(codes)[1:], kind="stable")[:TOP_CODES]]
    matrix = np.array(features, np.float32).T
    matrix = matrix[:, matrix.std(0) > 1e-6] if len(matrix) else matrix[:, :0]
    return (matrix - matrix.mean(0)) / matrix.std(0) if matrix.size else matrix


def embedded_columns(columns: Sequence[Column], values: Values, rows: int) -> np.ndarray:
    parts = [embedded(values[each.name], each.axis is not None) for each in columns if not each.invented]
    return np.hstack([np.zeros((rows, 0), np.float32), *parts])


def _probe(rows: np.ndarray) -> np.ndarray:
    """Places that name each row at most once, so that they count as so much evidence."""
    places = np.random.default_rng(0).permutation(len(rows))
    return places[~pd.Index(rows[places]).duplicated() & (rows[places] != NO_ROW)][:PROBE_ROWS]


def _strength(features: np.ndarray, outcomes: np.ndarray) -> float:
    """The largest correlation, in standard errors."""
    return float(np.abs(features.T @ outcomes).max(initial=1e-9 * features.shape[1]) / max(1, len(features)) ** 0.5)


def _spans(real: Real, table: str, in_years: bool) -> Iterator[Fact]:
    """The time from one of a row's dates to a later one, which says how many children there is room for."""
    dates = [
        (name, each) for name, each in _usable(real, table) if isinstance(each, Datetime) and each.form.type == "date"
    ]
    for (start, _), (end, column) in permutations(dates[:MAX_DATES], 2):
        if not (real.values[table][end] < real.values[table][start]).any():
            form = column.form if in_years else None
            yield Fact(path=[], how="span", column=end, since=start, form=form, latest=column.domain.limits[1])


def is_usable(column: Column) -> bool:
    """Whether trees can learn from its values."""
    is_small = len(column.fields) == 1 and 1 < column.fields[0].size <= MAX_CODES
    return bool(column.axis or is_small) and not column.invented


def _usable(real: Real, table: str) -> Iterator[tuple[str, Column]]:
    for name, column in real.tables[table].columns.items():
        is_key = [name] == real.layout.structure.tables[table].key
        if is_usable(column) and not (is_key and column.form.type != "date"):
            yield str(name), column


def _base(fact: Fact, real: Real, table: str) -> Column | None:
    """The column whose values a fact has, if it does."""
    source = fact.below.table if fact.below else end_of(table, fact.path)
    return real.tables[source].columns[fact.column] if fact.how in ("value", "min", "max", "last") else None


def _column_for(fact: Fact, name: str, values: pd.Series, real: Real, table: str, protection: Protection) -> Column:
    if base := _base(fact, real, table):
        return renamed(base, name, has_missing=True)
    if fact.how == "row":
        return category(name, range(real.sizes[end_of(table, fact.path)]))
    form = NumberForm(dtype=values.dtype.name, plain_dtype=values.dtype.name)
    return Number.fit(Observed(name, form, values, values.dtype), protection)
