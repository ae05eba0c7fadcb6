"""A column whose domain has been paid for."""

import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowmint.columns import UNKNOWN, Column
from rowmint.columns.category import OTHER, Categories, Category
from rowmint.columns.keyed_random import uniform
from rowmint.privacy.budget import Noisy
from rowmint.private.public import Public
from rowmint.private.survey import CLEAR

MOST_SHARED_OUT = 20


@dataclass
class Measured:
    column: Column
    singles: list[Noisy]  # for each field, how many rows have each code
    census: Noisy  # some histogram that counts every row once

    @classmethod
    def of(cls, column: Column, present: list[Noisy], census: Noisy) -> "Measured":
        """From the counts of the values that are present. The last cell of `census` counts the missing ones."""
        missing = census.counts[-1:] if column.has_missing else np.zeros(0)
        return cls(column, [Noisy(np.append(each.counts, missing), each.sigma) for each in present], census)

    @classmethod
    def empty(cls, public: Public, census: Noisy, way_out: str) -> "Measured":
        """A column of which nothing stands out from the noise."""
        domain = Categories(dtype=str(public.plain_dtype), labels=[])
        note = f"written empty, since noise hides its values; {way_out}"
        column = Category(**public.attributes(has_missing=True), domain=domain, protection=note, lost=1)
        return cls(column, [Noisy(np.ones(1), census.sigma)], census)

    def singles_of(self, rows: float) -> list[Noisy]:
        """The counts once the rows that no code stands for are shared out, as `encode` does."""
        factors = (np.clip(rows / max(1, each.counts.sum()), 1, MOST_SHARED_OUT) for each in self.singles)
        return [Noisy(each.counts * factor, each.sigma * factor) for each, factor in zip(self.singles, factors)]

    def encode(self, values: pd.Series, row_hashes: np.ndarray) -> np.ndarray:
        """(rows, fields). A value that has no code gets one as if at random, by the noisy counts and its row's hash."""
        if all(field.size == 1 for field in self.column.fields):
            return np.zeros((len(values), len(self.singles)), np.int32)
        codes = self.column.encode(values)
        if isinstance(self.column, Category) and OTHER not in self.column.domain.labels:
            codes[values.notna().to_numpy() & ~self.column.permits(values)] = UNKNOWN
        for own, single, field in zip(codes.T, self.singles, self.column.fields):
            uniforms = uniform(row_hashes[own == UNKNOWN], zlib.crc32(field.name.encode()))
            own[own == UNKNOWN] = np.searchsorted(single.shares.cumsum()[:-1], uniforms, "right")
        return codes


def has_missing(census: Noisy) -> bool:
    return bool(census.counts[-1] > CLEAR * census.sigma)
