"""Pairs of values that chance would give often and no person has."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from pydantic import BaseModel

from rowmint.columns import Name

Codes = dict[Name, np.ndarray]  # by column, (rows, fields)


class Partition(BaseModel):
    """The codes of one of a column's fields, gathered into a few cells."""

    name: Name
    field: int
    cell_of_code: list[int]

    @cached_property
    def size(self) -> int:
        return max(self.cell_of_code) + 1

    def cells(self, codes: np.ndarray) -> np.ndarray:
        """From the column's codes, (rows, fields). An unknown code is in one more cell, which is never excluded."""
        return np.array([*self.cell_of_code, self.size])[codes[:, self.field]]


class Exclusion(BaseModel):
    """The cells of two partitions that never go together."""

    first: int
    second: int
    cells: list[int]  # each is `first cell * (second's size + 1) + second cell`


class Exclusions(BaseModel):
    partitions: list[Partition] = []
    pairs: list[Exclusion] = []

    @cached_property
    def names(self) -> list[Name]:
        return list(dict.fromkeys(name for pair in self.pairs for name in self.names_of(pair)))

    def names_of(self, pair: Exclusion) -> list[Name]:
        return [self.partitions[pair.first].name, self.partitions[pair.second].name]

    def only(self, names: set[Name]) -> "Exclusions":
        return Exclusions(
            partitions=self.partitions, pairs=[each for each in self.pairs if names.issuperset(self.names_of(each))]
        )

    def describe(self) -> list[list[Name]]:
        """The pairs of columns, each once. Two parts of one column, such as a year and a weekday, are left out."""
        pairs = dict.fromkeys(tuple(self.names_of(pair)) for pair in self.pairs)
        return [[first, second] for first, second in pairs if first != second]

    def offenders(self, codes: Codes) -> Iterator[tuple[list[Name], np.ndarray]]:
        """For each pair of columns, the rows whose codes are excluded."""
        cells = {at: each.cells(codes[each.name]) for at, each in enumerate(self.partitions) if each.name in codes}
        for pair in self.pairs:
            height, width = self.partitions[pair.first].size + 1, self.partitions[pair.second].size + 1
            is_excluded = np.zeros(height * width, bool)
            is_excluded[pair.cells] = True
            yield self.names_of(pair), is_excluded[cells[pair.first] * width + cells[pair.second]]
