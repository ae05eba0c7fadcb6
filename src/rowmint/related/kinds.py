"""Kinds of row, such as rent and wages in a bank account, and the schedules that some of them keep."""

import numpy as np
import pandas as pd

from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays

MAX_KINDS, MAX_CATEGORIES = 24, 4
MIXED = 0.3  # the share of rows that differ from the last in a category, from which it tells kinds apart
COVERED = 0.9  # the share of rows that must be of a common kind
MONTHLY = -1  # as a period: the same day of each month, or the last
ON_SCHEDULE = 0.5  # the share of a kind's returns that must keep its period


class Kinds(WithArrays):
    variable: int  # that is drawn before the categories which it stands for; missing for a rare combination
    periods: np.ndarray  # (kinds,) in days, or 0 for a kind that comes at any time

    def __len__(self) -> int:
        return len(self.periods)

    def next_after(self, days: np.ndarray, kinds: np.ndarray) -> np.ndarray:
        """When each of some kinds is due again; NaN if it keeps no schedule."""
        periods = self.periods[kinds]
        return np.where(periods == MONTHLY, _month_later(days), np.where(periods > 0, days + periods, np.nan))


def find_kinds(categories: np.ndarray, owner: np.ndarray, protection: Protection) -> np.ndarray | None:
    """Each row's kind: a common combination of the categories (rows, categories) that keep changing, or NaN."""
    categories, follows = np.fmax(categories, -1), np.diff(owner) == 0
    is_mixed = (np.diff(categories, axis=0)[follows] != 0).sum(0) > MIXED * follows.sum()
    for count in range(min(MAX_CATEGORIES, is_mixed.sum()), 0, -1):
        _, kind, rows = np.unique(categories[:, is_mixed][:, :count], axis=0, return_inverse=True, return_counts=True)
        rows *= protection.is_common(kind, len(rows))
        common = np.argsort(-rows)[: min(MAX_KINDS, np.count_nonzero(rows))]
        if rows[common].sum() >= COVERED * len(kind):
            return pd.Series(np.arange(len(common)), common).reindex(kind).to_numpy(float)
    return None


def find_period(days: np.ndarray, owner: np.ndarray, protection: Protection) -> float:
    """Of the rows of one kind."""
    returns = np.flatnonzero((np.diff(owner) == 0) & (np.diff(days) > 0))
    if not len(returns):
        return 0
    before, after = days[returns], days[returns + 1]
    usual = float(pd.Series(after - before).mode()[0])
    for period, kept in ((MONTHLY, after == _month_later(before)), (usual, (after - before == usual) & (usual > 1))):
        if kept.mean() >= ON_SCHEDULE and protection.rows(returns[kept]).people(kept.sum()) >= protection.min_holders:
            return period
    return 0


def month_end_after(days: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(days), np.nan, _month_start(days + 1, 1) - 1)


def _month_later(days: np.ndarray) -> np.ndarray:
    first, following, after = (_month_start(days, ahead) for ahead in range(3))
    return np.where(days == following - 1, after - 1, np.minimum(days - first + following, after - 1))


def _month_start(days: np.ndarray, months_ahead: int) -> np.ndarray:
    month = np.nan_to_num(days).astype("int64").view("datetime64[D]").astype("datetime64[M]")
    return (month + months_ahead).astype("datetime64[D]").view("int64")
