"""Each person's rows in the order of time, and summaries of them."""

from functools import cached_property

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.evaluation.metrics import evenly_spaced, ranks_among
from rowmint.evaluation.rows import Rows
from rowmint.evaluation.variables import bins_of
from rowmint.privacy import MIN_PEOPLE

HISTORY_ROWS, HISTORY_PEOPLE = 200_000, 10_000  # that are kept of each table, at most
SUMMARISED = 40  # columns


def people_kept(people: int, rows: int) -> int:
    """How many of them are evaluated, if they have so many rows."""
    return min(people, HISTORY_PEOPLE, max(MIN_PEOPLE, people * HISTORY_ROWS // max(1, rows)))


class Histories:
    """The rows of random people, sorted by person and time. Without a time column, by their order in the table."""

    def __init__(self, rows: Rows, time: Name | None) -> None:
        shuffled = np.random.default_rng(0).permutation(rows.people)[rows.person]
        chosen = np.flatnonzero(shuffled < people_kept(rows.people, len(rows)))
        when = rows.position if time not in rows.values else rows.values[time].rank().to_numpy(float, na_value=np.inf)
        order = chosen[np.lexsort((rows.position[chosen], when[chosen], shuffled[chosen]))]
        self.variables, self.person = rows.variables, shuffled[order]
        self.numbers = np.stack([rows.numbers_of(each)[order] for each in self.variables], 1)  # (rows, variables)
        self.counts = np.bincount(self.person)
        self.firsts = self.counts.cumsum() - self.counts  # each person's first row
        self.step = np.arange(len(order)) - self.firsts[self.person]
        self.later = np.flatnonzero(self.step > 0)  # the rows that follow another of the same person

    @cached_property
    def bins(self) -> np.ndarray:
        """(variables, rows)"""
        return bins_of(self.variables, self.numbers)

    @cached_property
    def summaries(self) -> np.ndarray:
        """(people, features): the count of rows and, by column, where it starts and ends and how it moves."""
        features = [self.counts]
        for at in evenly_spaced(len(self.variables), SUMMARISED):
            numbers = self.numbers[:, at]
            before = np.where(self.step > 0, np.roll(numbers, 1), numbers)
            changed = (numbers != before) & ~(np.isnan(numbers) & np.isnan(before))
            features += [numbers[self.firsts], numbers[self.firsts + self.counts - 1], self._mean(changed)]
            if self.variables[at].is_quantity:
                change = np.where(self.step > 0, numbers - before, np.nan)
                spread = pd.Series(numbers).groupby(self.person).std().to_numpy()
                features += [self._mean(numbers), spread, self._mean(np.abs(change)), self._mean(change > 0)]
        return np.stack(features, 1).astype(float)

    def _mean(self, numbers: np.ndarray) -> np.ndarray:
        return pd.Series(numbers, dtype=float).groupby(self.person).mean().to_numpy()

    def points(self, real: "Histories") -> np.ndarray:
        """The summaries as ranks among those of the real people, from 0 to 1."""
        return ranks_among(self.summaries, real.summaries)
