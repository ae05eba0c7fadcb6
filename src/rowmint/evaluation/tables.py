"""The real, synthetic and unseen rows, typed alike and in the forms that figures need."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rowmint.columns import UNKNOWN, Column, Name
from rowmint.errors import RowmintError
from rowmint.plan import Plan, find_name
from rowmint.schema import MIN_ROWS, Schema, Values
from rowmint.sources import Source

SAMPLE_ROWS = 50_000  # that figures rest on, unless they say otherwise
SCHEMA_ROWS = 200_000
BINS = 10  # for a quantity, and at most LEVELS for a category
LEVELS = 24
SIGNS = 16  # dimensions that a category takes in distances, at most


@dataclass
class Variable:
    """A column that is compared. Rare categories count as protection would have them, so none is ever shown."""

    column: Column
    real: pd.Series

    @property
    def name(self) -> Name:
        return self.column.name

    @property
    def is_quantity(self) -> bool:
        return self.column.precision is not None

    @cached_property
    def by_frequency(self) -> np.ndarray:
        """A category's codes, commonest first."""
        codes = self.column.encode(self.real.dropna())[:, 0]
        return np.argsort(-np.bincount(codes[codes != UNKNOWN], minlength=self.levels), kind="stable")

    @property
    def levels(self) -> int:
        return self.column.fields[0].size - self.column.has_missing

    @cached_property
    def ladder(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct real numbers, and the mid-rank of each from 0 to 1."""
        distinct, counts = np.unique(self.numbers(self.real.dropna()), return_counts=True)
        return distinct, (counts.cumsum() - counts / 2) / max(1, counts.sum())

    def numbers(self, values: pd.Series) -> np.ndarray:
        """A quantity as it is, and a category as its rank by frequency. Unknown categories come last."""
        if self.is_quantity:
            return values.to_numpy(float, na_value=np.nan)
        codes = self.column.encode(values)[:, 0]
        return np.where(values.isna(), np.nan, np.r_[self.by_frequency.argsort(), self.levels, self.levels][codes])

    def bins(self, numbers: np.ndarray) -> np.ndarray:
        """Tenths of a quantity or the commonest categories, and one more bin for missing values."""
        if self.is_quantity:
            distinct, ranks = self.ladder
            starts = np.flatnonzero(np.diff((ranks * BINS).astype(int)) | (len(distinct) <= BINS))
            bins = np.searchsorted((distinct[starts] + distinct[starts + 1]) / 2, numbers)
        else:
            bins = np.minimum(numbers, LEVELS - 2)
        return np.where(np.isnan(numbers), LEVELS - 1, bins).astype(int)

    def place(self, numbers: np.ndarray) -> np.ndarray:
        """Coordinates in which the lowest and highest number are 1 apart, as are two categories."""
        if self.is_quantity:
            return np.nan_to_num(np.interp(numbers, *self.ladder), nan=-0.5).astype(np.float32)[:, None]
        size = self.levels + 2
        signs = np.random.default_rng(0).choice([-1, 1], (size, SIGNS)) / (2 * SIGNS) ** 0.5
        return (np.eye(size) / 2**0.5 if size <= SIGNS else signs).astype(np.float32)[
            np.nan_to_num(numbers, nan=-1).astype(int)
        ]


@dataclass
class Rows:
    """One table, in random order, so that its first rows are a fair sample."""

    values: Values
    variables: list[Variable]

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def numbers_of(self, rows: int) -> np.ndarray:
        return np.stack([each.numbers(self.values[each.name][:rows]) for each in self.variables], 1)

    @cached_property
    def numbers(self) -> np.ndarray:
        return self.numbers_of(SAMPLE_ROWS)

    @cached_property
    def bins(self) -> np.ndarray:
        return np.stack([each.bins(numbers) for each, numbers in zip(self.variables, self.numbers.T)])

    def points(self, rows: int) -> np.ndarray:
        return np.hstack([each.place(each.numbers(self.values[each.name][:rows])) for each in self.variables])


class Tables:
    def __init__(self, real: Source, fake: Source, holdout: Source | None, plan: Plan) -> None:
        table = _shuffled(real.whole())
        self.schema, sample, _ = Schema.fit(table[:SCHEMA_ROWS], real, plan)
        self.variables = [
            Variable(column, sample[column.name]) for column in self.schema.columns if not column.invented
        ]
        if not self.variables:
            raise RowmintError(
                "Every column is an identifier, personal or text, so none can be compared. Use --column."
            )
        self.real = Rows(self.schema.parse(table), self.variables)
        del table
        self.fake = self._rows(fake, "synthetic")
        self.holdout = None if holdout is None else self._rows(holdout, "holdout")

    @property
    def names(self) -> list[Name]:
        return [variable.name for variable in self.variables]

    def index(self, name: Name) -> int:
        return self.names.index(find_name(name, self.names))

    def _rows(self, source: Source, role: str) -> Rows:
        table = _shuffled(source.whole())
        if table.empty:
            raise RowmintError(f"The {role} table is empty. Give one with a header and some rows.")
        found = {column.name: find_name(column.name, table.columns, required=False) for column in self.schema.columns}
        for name in self.names:
            if found[name] is None:
                raise RowmintError(f"The {role} table lacks the column {name!r}. Give tables with the same columns.")
        return Rows(self.schema.parse(table[[name for name in found.values() if name is not None]]), self.variables)


def hold_out(source: Source) -> tuple[Source, Source | None, int]:
    """Rows to learn from, a fifth (at most 10,000) to judge by, and the count of all."""
    table = source.whole()
    held = np.random.default_rng(0).permutation(len(table)) < min(len(table) // 5, 10_000)
    if held.sum() < MIN_ROWS:
        return source, None, len(table)
    return source.holding(table[~held]), source.holding(table[held]), len(table)


def _shuffled(table: pd.DataFrame) -> pd.DataFrame:
    return table.sample(frac=1, random_state=len(table)).reset_index(drop=True)
