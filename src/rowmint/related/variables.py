"""Columns as variables: one float in each row, which is a category's code or a place on a quantity's axis.

A matrix of them, (rows, variables) with NaN for what is missing, is called `cells` throughout this package.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from rowmint.columns import Column, Draw, Name
from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays
from rowmint.related.pieces import Pieces
from rowmint.rules.grammar import quoted
from rowmint.schema import Schema, Values

BITS = 64

Part = int | Literal["whole", "day", "clock"]


class Variable(WithArrays):
    column: Name | None  # None for one that is drawn only to guide others
    part: Part  # the number of a field, whose codes are categories, or a part of a quantity
    size: int = 0  # of a category's codes
    unit: str = ""  # of a quantity; only those with the same can be added up
    decimals: int | None = 0
    pieces: Pieces | None = None  # of a quantity

    @classmethod
    def quantity(
        cls, column: Name | None, part: Part, unit: str, decimals: int | None, cells: np.ndarray, protection: Protection
    ) -> "Variable":
        present = ~np.isnan(cells)
        pieces = Pieces.measure(cells[present], protection.rows(present)) if present.any() else None
        return cls(column=column, part=part, unit=unit, decimals=decimals, pieces=pieces)

    @cached_property
    def grain(self) -> float:
        """The smallest difference between values that means something."""
        if self.pieces is None:
            return 1
        return self.pieces.grain.min() or 1e-9 * max(1e-9, self.pieces.high[-1] - self.pieces.low[0])

    @property
    def text(self) -> str:
        return "the kind of row" if self.column is None else quoted(self.column)

    def rounded(self, cells: np.ndarray) -> np.ndarray:
        return cells if self.decimals is None else cells.round(self.decimals) + 0.0  # no negative zero

    def same(self, one: np.ndarray, other: np.ndarray | float) -> np.ndarray:
        return np.abs(one - other) < self.grain / 2

    @cached_property
    def classes(self) -> int:
        """The number of values, if each deserves an effect of its own; else 0."""
        return self.size if self.pieces is None else len(self.pieces.low) * self.pieces.are_few

    @cached_property
    def is_discrete(self) -> bool:
        """Whether an owner is likely to have the same value twice."""
        return (
            1 < self.size <= BITS
            if self.pieces is None
            else self.pieces.are_points and len(self.pieces.low) <= 2 * BITS
        )

    def score(self, cells: np.ndarray) -> np.ndarray:
        """What trees see of a value. A quantity's is that of its piece, so that no split lies at a real value."""
        if self.pieces is None:
            return cells
        pieces = self.pieces.find(cells)
        return np.where(np.isnan(cells), np.nan, pieces if self.classes else self.pieces.scores[pieces])

    def bits(self, cells: np.ndarray) -> np.ndarray:
        """One bit that stands for each value of a discrete variable."""
        if not self.is_discrete:
            return np.zeros(cells.shape, np.uint64)
        codes = np.nan_to_num(cells) if self.pieces is None else self.pieces.find(cells) % BITS
        return (~np.isnan(cells)).astype(np.uint64) << codes.astype(np.uint64)

    def change_score(self, changes: np.ndarray) -> np.ndarray:
        """What trees see of a difference: exact while it is small, and to within an eighth beyond."""
        return np.sign(np.abs(changes)) if self.pieces is None else np.round(8 * np.arcsinh(changes / self.grain)) / 8


def variables_of(column: Column, values: pd.Series, protection: Protection, split: bool = True) -> list[Variable]:
    """A timestamp is `split` into its day and its time of day, which follow different habits."""
    if (axis := column.axis) is None:
        sizes = [field.size - column.has_missing for field in column.fields]
        return [Variable(column=column.name, part=at, size=size) for at, size in enumerate(sizes)]
    parts: list[tuple[Part, str]] = [("day", "day"), ("clock", "clock")]
    parts = parts if axis.period and split else [("whole", axis.unit)]
    return [
        Variable.quantity(column.name, part, unit, axis.decimals, _encode(column, part, values), protection)
        for part, unit in parts
    ]


@dataclass
class Coding:
    """The way between a schema's plain values and the cells of some variables."""

    schema: Schema
    variables: Sequence[Variable]

    @cached_property
    def places(self) -> dict[Name, list[int]]:
        """The variables of each column."""
        places: dict[Name, list[int]] = {}
        for at, variable in enumerate(self.variables):
            if variable.column is not None:
                places.setdefault(variable.column, []).append(at)
        return places

    def encode(self, values: Values, rows: int) -> np.ndarray:
        cells = np.full((rows, len(self.variables)), np.nan)
        for name, places in self.places.items():
            cells[:, places] = self.encode_column(name, values[name])
        return cells

    def encode_column(self, name: Name, values: pd.Series) -> np.ndarray:
        column = self.schema.by_name[name]
        if column.axis is None:
            return self.from_codes(name, column.encode(values))
        return np.stack([_encode(column, self.variables[at].part, values) for at in self.places[name]], 1)

    def from_codes(self, name: Name, codes: np.ndarray) -> np.ndarray:
        """The cells of a column that is no quantity."""
        sizes = [self.variables[at].size for at in self.places[name]]
        return np.where((codes >= 0) & (codes < sizes), codes, np.nan)

    def codes(self, name: Name, cells: np.ndarray) -> np.ndarray:
        """The inverse of `from_codes`, from the cells of whole rows."""
        own = cells[:, self.places[name]]
        return np.where(np.isnan(own), [field.size - 1 for field in self.schema.by_name[name].fields], own).astype(int)

    def decode(self, names: Iterable[Name], cells: np.ndarray, draw: Draw) -> Values:
        return {name: self._decode(self.schema.by_name[name], cells, draw) for name in names}

    def is_filled(self, name: Name, cells: np.ndarray) -> np.ndarray:
        """An invented column is a variable only if it is sometimes missing."""
        return ~np.isnan(cells[:, self.places.get(name, [])[:1]]).any(1)

    def cycles(self, at: int, cells: np.ndarray) -> list[np.ndarray]:
        """Where one variable's cells stand in the week, the month and the year, if it is a date."""
        variable = self.variables[at]
        column = None if variable.column is None else self.schema.by_name.get(variable.column)
        if column is None or column.axis is None or variable.part == "clock":
            return []
        return column.cycles(cells * column.axis.period if variable.part == "day" else cells)

    def _decode(self, column: Column, cells: np.ndarray, draw: Draw) -> pd.Series:
        if column.invented:  # relations and conditions can only ask whether it is filled
            return pd.Series(1.0, range(len(cells))).where(self.is_filled(column.name, cells))
        if column.axis is None:
            return column.decode(self.codes(column.name, cells), draw)
        whole, *clock = cells[:, self.places[column.name]].T
        return column.at(whole * column.axis.period + np.nan_to_num(clock[0]) if clock else whole)


def _encode(column: Column, part: Part, values: pd.Series) -> np.ndarray:
    positions = column.positions(values)
    if part == "whole" or column.axis is None:
        return positions
    return positions // column.axis.period if part == "day" else positions % column.axis.period
