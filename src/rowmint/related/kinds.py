"""Kinds of row, such as rent and wages in a bank account, and the schedules that some of them keep."""

from typing import Self

import numpy as np
import pandas as pd

from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays
from rowmint.related.variables import Variable

MAX_KINDS, MAX_CATEGORIES = 24, 4
MANY_ROWS = 4  # for each owner, from which rows of the same kind come back
MIXED = 0.3  # the share of rows that differ from the last in a category, from which it tells kinds apart
COVERED = 0.9  # the share of rows that must be of a common kind
MONTHLY = -1  # as a period: the same day of each month, or the last
ON_SCHEDULE = 0.5  # the share of a kind's returns that must keep its period


class Kinds(WithArrays):
    variable: int  # that is drawn before the categories which it stands for; missing for a rare combination
    members: list[int]  # those categories
    combinations: np.ndarray  # (kinds, members), with -1 for a missing value
    periods: np.ndarray  # (kinds,) in days, or 0 for a kind that comes at any time

    @classmethod
    def find(
        cls, variables: list[Variable], cells: np.ndarray, owner: np.ndarray, times: int, protection: Protection
    ) -> tuple[Self, list[Variable], np.ndarray]:
        """The kinds, if any, and the rows' own variables and cells with the kind after the first `times`."""
        small = [at for at, each in enumerate(variables) if 1 < each.size <= MAX_KINDS]
        has_many = len(owner) >= MANY_ROWS * len(np.unique(owner))
        if not (found := has_many and _common_combinations(cells, small, owner, protection)):
            return cls(variable=times, members=[], combinations=np.zeros((0, 0)), periods=np.zeros(0)), variables, cells
        kind, members, combinations = found
        periods = np.zeros(len(combinations))
        for at in range(len(periods)) if times and variables[0].unit == "day" else []:
            periods[at] = _period(cells[kind == at, 0], owner[kind == at], protection.rows(kind == at))
        kinds = cls(variable=times, members=[at + 1 for at in members], combinations=combinations, periods=periods)
        variables = [*variables[:times], Variable(column=None, part=0, size=len(kinds)), *variables[times:]]
        return kinds, variables, np.insert(cells, times, kind, 1)

    def __len__(self) -> int:
        return len(self.periods)

    def shifted(self, by: int) -> Self:
        """Once so many other variables stand before the rows' own."""
        return self.model_copy(update={"variable": self.variable + by, "members": [at + by for at in self.members]})

    def next_after(self, days: np.ndarray, kinds: np.ndarray) -> np.ndarray:
        """When each of some kinds is due again; NaN if it keeps no schedule."""
        periods = self.periods[kinds]
        return np.where(periods == MONTHLY, _month_later(days), np.where(periods > 0, days + periods, np.nan))


def _common_combinations(
    cells: np.ndarray, categories: list[int], owner: np.ndarray, protection: Protection
) -> tuple[np.ndarray, list[int], np.ndarray] | None:
    """Each row's kind or NaN; those of the `categories` that keep changing; and their common combinations."""
    codes, follows = np.fmax(cells, -1), np.diff(owner) == 0
    mixed = [at for at in categories if np.count_nonzero(np.diff(codes[:, at])[follows]) > MIXED * follows.sum()]
    for count in range(min(MAX_CATEGORIES, len(mixed)), 0, -1):
        found, kind, rows = np.unique(codes[:, mixed[:count]], axis=0, return_inverse=True, return_counts=True)
        rows *= protection.is_common(kind, len(rows))
        common = np.argsort(-rows)[: min(MAX_KINDS, np.count_nonzero(rows))]
        if rows[common].sum() >= COVERED * len(kind):
            return pd.Series(np.arange(len(common)), common).reindex(kind).to_numpy(float), mixed[:count], found[common]
    return None


def _period(days: np.ndarray, owner: np.ndarray, protection: Protection) -> float:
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
