"""Who a table's rows are about."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.wording import counted_list

Name = str | int | float  # of a column
# What a personal value reveals: one person, as a full name does; only a part of a name; or a place or device that
# someone can be reached at, of which a person may have many.
Reveals = Literal["person", "name part", "contact"]
ASKED = "as you asked"  # the reason for whatever the user has decided


class Entity(BaseModel):
    """Rows that agree on all of `columns` are one person. With no columns, each row is a person."""

    columns: list[Name] = []
    nested: list[Name] = []  # keys within a person, such as an invoice's, coarsest first
    time: Name | None = None  # orders a person's rows
    count: int  # of the real people
    has_histories: bool = False  # people have rows that differ, and not just a duplicate here and there
    reason: str = ""

    @property
    def keys(self) -> list[Name]:
        return self.columns + self.nested

    def person(self, values: Mapping[Name, pd.Series]) -> np.ndarray:
        """A number from 0 for each row's person."""
        return pd.factorize(self.fingerprints(values))[0]

    def fingerprints(self, values: Mapping[Name, pd.Series], first_row: int = 0) -> np.ndarray:
        """A number for each row that is the same for the same person, in any batch of rows.

        Rows that name nobody go by their nested key, and without one each is a person of its own.
        """
        prints = np.arange(first_row, first_row + len(next(iter(values.values()))), dtype="uint64")
        for depth, names in enumerate([self.columns, *([name] for name in self.nested[:1])][::-1]):
            if names:
                hashes, is_blank = hash_rows([values[name] for name in names])
                prints = np.where(is_blank, prints, hashes + np.uint64(depth))
        return prints

    def describe(self) -> str:
        """Who the people are taken to be, and how many there are."""
        if not self.columns:
            return f"{self.count:,} people, one in each row"
        if not self.has_histories:
            return f"{self.count:,} people, most of them in one row each"
        return f"{self.count:,} people, told apart by {counted_list(map(repr, self.columns))}"


def hash_rows(columns: list[pd.Series]) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each row's cells, and whether all of them are missing."""
    cells = pd.DataFrame({at: values.array for at, values in enumerate(columns)})
    return pd.util.hash_pandas_object(cells, index=False).to_numpy(), cells.isna().all(axis="columns").to_numpy()
