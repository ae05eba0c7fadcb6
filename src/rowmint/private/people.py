"""Counting the people, and capping each one's rows."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowmint.privacy import Name
from rowmint.privacy.accountant import Accountant, sigma_for
from rowmint.privacy.entity import hash_rows
from rowmint.private.survey import CLEAR

COUNT_SHARE, CAP_SHARE, UNREAD_SHARE = 0.002, 0.02, 0.01  # of the budget
LARGEST_DELTA = 1e-6
DELTA_MARGIN = 100  # delta is at least this many times below one over the number of people
CAPS = np.unique(np.round(2 ** np.arange(0, 16.25, 0.25)).astype(int))  # to choose among
WITHIN_CAP, OVER_CAP = 3, 1  # people, as a ratio. A higher cap would add more noise than rows.
MOST_UNREAD = 3  # in caps: so many of a person's unread rows count towards the size of the table


@dataclass(frozen=True)
class Census:
    """Noisy facts about the people."""

    people: float
    sigma: float
    cap: int = 1
    unread_rows: float = 0  # those over the cap

    @classmethod
    def take(cls, person: np.ndarray, may_repeat: bool, accountant: Accountant) -> "Census":
        """`person` numbers each row's person from 0 without gaps."""
        sizes = np.bincount(person)
        total = accountant.counts(np.array([len(sizes)]), 1, COUNT_SHARE * accountant.rho, "people")
        if not may_repeat:
            return cls(total.counts.item(), total.sigma)
        cap = _choose_cap(sizes, accountant)
        over = (sizes - cap).clip(0, MOST_UNREAD * cap).sum(keepdims=True)
        unread = accountant.counts(over, MOST_UNREAD * cap, UNREAD_SHARE * accountant.rho, "people")
        unread_rows = unread.counts.item() if unread.counts.item() > CLEAR * unread.sigma else 0
        return cls(total.counts.item(), total.sigma, cap, unread_rows)

    @property
    def delta(self) -> float:
        """The default: a power of ten that follows from the noisy count alone."""
        most = max(1, self.people + CLEAR * self.sigma)
        return min(LARGEST_DELTA, float(f"1e-{math.ceil(math.log10(DELTA_MARGIN * most))}"))


def _choose_cap(sizes: np.ndarray, accountant: Accountant) -> int:
    """About the upper quartile of the people's counts of rows. Where noise hides that, a low cap."""
    within = np.searchsorted(np.sort(sizes), [0, *CAPS], "right")
    surplus = OVER_CAP * within - WITHIN_CAP * (len(sizes) - within)  # the right cap takes this from below 0 to above
    miss = np.maximum(-surplus[1:], surplus[:-1]).clip(0)
    rho = CAP_SHARE * accountant.rho
    handicap = np.arange(len(CAPS)) * math.ceil(sigma_for(WITHIN_CAP, rho) / 2)
    return int(CAPS[accountant.best(-miss - handicap, WITHIN_CAP, rho, "people")])


def row_hashes(values: dict[Name, pd.Series], person: np.ndarray) -> np.ndarray:
    """(rows,): as if random, but following from nothing but a row's cells and its place among its person's rows."""
    turn = pd.Series(person).groupby(person).cumcount()
    return hash_rows([*values.values(), turn])[0]


def capped(hashes: np.ndarray, person: np.ndarray, cap: int) -> np.ndarray:
    """(rows,): which rows are read."""
    return (pd.Series(hashes).groupby(person).rank(method="first") <= cap).to_numpy()
