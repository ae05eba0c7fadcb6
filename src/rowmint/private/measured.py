"""A column whose domain has been paid for."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowmint.columns import Column
from rowmint.columns.category import Categories, Category
from rowmint.privacy.budget import Noisy
from rowmint.private.public import Public
from rowmint.private.survey import CLEAR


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
        domain = Categories(dtype=str(public.parse(pd.Series([], dtype="str")).dtype), labels=[])
        note = f"written empty, since noise hides its values; {way_out}"
        column = Category(**public.attributes(has_missing=True), domain=domain, protection=note, lost=1)
        return cls(column, [Noisy(np.ones(1), census.sigma)], census)

    def encode(self, values: pd.Series) -> np.ndarray:
        """(rows, fields)."""
        if all(field.size == 1 for field in self.column.fields):
            return np.zeros((len(values), len(self.singles)), np.int32)
        return self.column.encode(values)


def has_missing(public: Public, census: Noisy) -> bool:
    return public.can_be_missing and bool(census.counts[-1] > CLEAR * census.sigma)
