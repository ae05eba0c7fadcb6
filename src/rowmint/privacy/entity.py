"""Who a table's rows are about."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

Name = str | int | float  # of a column
# What a personal value reveals: one person, as a full name does; only a part of a name; or a place or device that
# someone can be reached at, of which a person may have many.
Reveals = Literal["person", "name part", "contact"]


class Entity(BaseModel):
    """Rows that agree on all of `columns` are one person. With no columns, each row is a person."""

    columns: list[Name] = []
    count: int  # of the real people
    reason: str = ""

    def person(self, values: Mapping[Name, pd.Series]) -> np.ndarray:
        """A number from 0 for each row's person. A row that names nobody is a person of its own."""
        rows = len(next(iter(values.values())))
        if not self.columns:
            return np.arange(rows)
        cells = pd.DataFrame({at: values[name].array for at, name in enumerate(self.columns)})
        hashes = pd.util.hash_pandas_object(cells, index=False).to_numpy()
        return pd.factorize(np.where(cells.isna().all(axis="columns"), np.arange(rows, dtype="uint64"), hashes))[0]

    def describe(self) -> str:
        if not self.columns:
            return f"{self.count:,} people, one in each row"
        return f"{self.count:,} people, told apart by {', '.join(map(repr, self.columns))}"
