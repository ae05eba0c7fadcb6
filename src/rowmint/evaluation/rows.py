"""One table in the forms that figures need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rowmint.columns import Name
from rowmint.evaluation.variables import BINS, Variable, bins_of
from rowmint.schema import Values

SAMPLE_ROWS = 50_000  # that figures rest on, unless they say otherwise


@dataclass
class Rows:
    """The rows are in random order, so the first of them are a fair sample."""

    values: Values
    codes: dict[Name, np.ndarray]  # equal for equal values in every table; -1 is missing
    person: np.ndarray  # a number from 0 for each row's person
    position: np.ndarray  # of each row in the table as it was given
    variables: list[Variable]

    def __len__(self) -> int:
        return len(self.person)

    @cached_property
    def people(self) -> int:
        return int(self.person.max(initial=-1)) + 1

    def take(self, selection: np.ndarray) -> "Rows":
        values = {name: each.iloc[selection].reset_index(drop=True) for name, each in self.values.items()}
        codes = {name: each[selection] for name, each in self.codes.items()}
        person = np.unique(self.person[selection], return_inverse=True)[1]
        return Rows(values, codes, person, self.position[selection], self.variables)

    def numbers_of(self, variable: Variable, rows: int | None = None) -> np.ndarray:
        return variable.numbers(self.values[variable.name].iloc[:rows], self.codes[variable.name][:rows])

    def numbers_at(self, positions: np.ndarray, variables: Sequence[Variable]) -> np.ndarray:
        """(positions, variables), for rows by their place in the table as it was given."""
        rows = self.position.argsort()[positions]
        columns = [each.numbers(self.values[each.name].iloc[rows], self.codes[each.name][rows]) for each in variables]
        return np.stack(columns, 1)

    @cached_property
    def numbers(self) -> np.ndarray:
        """(sampled rows, variables)"""
        return np.stack([self.numbers_of(each, SAMPLE_ROWS) for each in self.variables], 1)

    @cached_property
    def features(self) -> np.ndarray:
        """(sampled rows, variables)"""
        return np.stack([each.features(numbers) for each, numbers in zip(self.variables, self.numbers.T)], 1)

    @cached_property
    def bins(self) -> np.ndarray:
        """(variables, sampled rows)"""
        return bins_of(self.variables, self.numbers)

    def points(self, rows: int, variables: Sequence[Variable] = ()) -> np.ndarray:
        """(rows, dimensions), of some variables or of all."""
        return np.hstack([each.coordinates(self.numbers_of(each, rows)) for each in variables or self.variables])

    def effective_size(self, rows: int) -> float:
        """How many independent rows the first ones are worth, if a person's rows are all alike (Kish's formula)."""
        counts = np.bincount(self.person[:rows])
        return float(counts.sum() ** 2 / (counts**2).sum())

    @cached_property
    def effective_sizes(self) -> np.ndarray:
        """For each variable, how many independent rows the sampled ones are worth, given how alike a person's are."""
        return effective_sizes(self.bins, self.person[: self.bins.shape[1]])


def effective_sizes(bins: np.ndarray, group: np.ndarray) -> np.ndarray:
    """For bins that are (variables, rows), how many independent rows they are worth if the groups are independent."""
    rows, group = len(group), np.unique(group, return_inverse=True)[1]
    counts, sizes = np.bincount(group), np.full(len(bins), float(rows))
    for at, own in enumerate(bins if len(counts) < rows else []):
        by_group = np.bincount(group * BINS + own, minlength=len(counts) * BINS).reshape(-1, BINS)
        shares = by_group.sum(0) / rows
        clustered = ((by_group - np.outer(counts, shares)) ** 2).sum()
        independent = rows * (shares * (1 - shares)).sum()
        if clustered > independent:
            sizes[at] *= independent / clustered
    return sizes
