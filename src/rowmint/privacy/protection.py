"""What counts as rare, and who is counted."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

MIN_HOLDERS = 5
MIN_PEOPLE = 10  # fewer cannot hide among each other


@dataclass(frozen=True)
class Protection:
    """The protection that some rows are measured under."""

    min_holders: int = MIN_HOLDERS  # people who must hold a value for it to be stored or shown; 1 is no protection
    person: np.ndarray | None = None  # a number from 0 for each row's person; None if each row is another one

    @property
    def on(self) -> bool:
        return self.min_holders > 1

    def rows(self, selection: np.ndarray) -> "Protection":
        return Protection(self.min_holders, None if self.person is None else self.person[selection])

    def person_of(self, rows: np.ndarray) -> np.ndarray:
        """The person of each of some row numbers."""
        return rows if self.person is None else self.person[rows]

    def of_children(self, owner: np.ndarray) -> "Protection":
        """That of rows that each belong to one of these, as a text's words do. `owner` has its number for each."""
        return Protection(self.min_holders, self.person_of(owner))

    def holders(self, codes: np.ndarray, size: int) -> np.ndarray:
        """How many people hold each of `size` codes, given each row's code."""
        if self.person is not None and size:
            codes = pd.unique(self.person.astype(np.int64) * size + codes) % size
        return np.bincount(codes, minlength=size)

    def people(self, rows: int) -> int:
        """How many people these rows are about."""
        return rows if self.person is None else len(np.unique(self.person))

    def people_in(self, mask: np.ndarray) -> int:
        """How many people some of the rows are about."""
        return self.rows(mask).people(int(mask.sum()))

    def has_enough(self, mask: np.ndarray) -> bool:
        """Whether some of the rows are about enough people."""
        return self.people_in(mask) >= self.min_holders

    def is_common(self, codes: np.ndarray, size: int) -> np.ndarray:
        """Which codes enough people hold."""
        return self.holders(codes, size) >= self.min_holders

    def common_rows(self, values: np.ndarray) -> np.ndarray:
        """Which rows have a value that enough people hold. None may be missing."""
        codes, distinct = pd.factorize(values)
        return self.is_common(codes, len(distinct))[codes]

    def highest(self, values: np.ndarray, count: int) -> np.ndarray:
        """The highest values in falling order, at most one for each person."""
        if self.person is None:
            return -np.sort(-values)[:count]
        order = np.argsort(-values, kind="stable")
        return values[order[self.first_places(order)[:count]]]

    def first_places(self, rows: np.ndarray) -> np.ndarray:
        """Where each person first comes among some row numbers, in rising order."""
        return np.sort(np.unique(self.person_of(rows), return_index=True)[1])
