"""Counting the people, and capping each one's rows."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowmint.privacy import Name
from rowmint.privacy.accountant import Accountant
from rowmint.privacy.entity import hash_rows
from rowmint.private.survey import CLEAR

COUNT_SHARE, SIZES_SHARE = 0.002, 0.03  # of the budget
LARGEST_DELTA = 1e-6
DELTA_MARGIN = 100  # delta is at least this many times below one over the number of people
SIZES = np.unique(np.round(2 ** np.arange(0, 16.25, 0.25)).astype(int))  # of rows for one person: where classes start
CAPPED_SHARE = 0.25  # of the people at most. A higher cap would add more noise than rows.


@dataclass(frozen=True)
class Census:
    """Noisy facts about the people."""

    people: float
    sigma: float
    cap: int = 1
    rows_each: float = 1  # on average, before the cap

    @classmethod
    def take(cls, person: np.ndarray, may_repeat: bool, accountant: Accountant) -> "Census":
        """`person` numbers each row's person from 0 without gaps."""
        sizes = np.bincount(person)
        total = accountant.counts(np.array([len(sizes)]), 1, COUNT_SHARE * accountant.rho, "people")
        if not may_repeat:
            return cls(float(total.counts[0]), total.sigma)
        classes = np.bincount(np.searchsorted(SIZES, sizes, "right") - 1, minlength=len(SIZES))
        noisy = accountant.counts(classes, 1, SIZES_SHARE * accountant.rho, "people")
        counts = np.where(noisy.counts > CLEAR * noisy.sigma, noisy.counts, 0)
        if not counts.any():
            return cls(float(total.counts[0]), total.sigma)
        middles = (SIZES + np.append(SIZES[1:] - 1, SIZES[-1])) / 2
        cap = middles[np.searchsorted(counts.cumsum(), (1 - CAPPED_SHARE) * counts.sum())]
        return cls(float(total.counts[0]), total.sigma, int(cap), float(np.average(middles, weights=counts)))

    @property
    def delta(self) -> float:
        """The default: a power of ten that follows from the noisy count alone."""
        most = max(1, self.people + CLEAR * self.sigma)
        return min(LARGEST_DELTA, float(f"1e-{math.ceil(math.log10(DELTA_MARGIN * most))}"))


def person_of(keys: list[pd.Series], rows: int) -> np.ndarray:
    """(rows,): a number from 0 for each row's person. A row with no key at all is a person of its own."""
    if not keys:
        return np.arange(rows)
    cells = pd.DataFrame({at: each.array for at, each in enumerate(keys)})
    groups = cells.groupby(list(cells), dropna=False, sort=False).ngroup().to_numpy()
    return pd.factorize(np.where(cells.isna().all(axis="columns"), rows + np.arange(rows), groups))[0]


def row_hashes(values: dict[Name, pd.Series], person: np.ndarray) -> np.ndarray:
    """(rows,): as if random, but following from nothing but a row's cells and its place among its person's rows."""
    turn = pd.Series(person).groupby(person).cumcount()
    return hash_rows([*values.values(), turn])[0]


def capped(hashes: np.ndarray, person: np.ndarray, cap: int) -> np.ndarray:
    """(rows,): which rows are read."""
    return (pd.Series(hashes).groupby(person).rank(method="first") <= cap).to_numpy()
