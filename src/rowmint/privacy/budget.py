"""A differential privacy guarantee, and the record of how its budget was spent."""

from numbers import Real
from typing import Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from rowmint.errors import RowmintError
from rowmint.privacy.entity import Entity, Name

Purpose = Literal["people", "categories", "ranges", "patterns", "shares", "lookups", "selection", "marginals"]


MIN_EPSILON, MAX_EPSILON = 0.01, 100
MIN_DELTA, MAX_DELTA = 1e-10, 0.01  # OpenDP cannot reckon a threshold for a far smaller one
ONE_TABLE_ONLY = "--epsilon covers one table, and this is a database. Pick one with --table, or join them into one."


def check_budget(epsilon: object, delta: object, protect: bool) -> None:
    def is_within(value: object, low: float, high: float) -> bool:
        return isinstance(value, Real) and not isinstance(value, bool) and low <= float(value) <= high

    if not is_within(epsilon, MIN_EPSILON, MAX_EPSILON):
        raise RowmintError(f"Epsilon must be a number from {MIN_EPSILON} to {MAX_EPSILON}, such as 1; got {epsilon!r}.")
    if delta is not None and not is_within(delta, MIN_DELTA, MAX_DELTA):
        raise RowmintError(f"Delta must be a number from {MIN_DELTA} to {MAX_DELTA}, such as 1e-7; got {delta!r}.")
    if not protect:
        raise RowmintError("--no-protect would break the guarantee of --epsilon. Say what is public with --keep.")


class Noisy(NamedTuple):
    """Counts that have been paid for, and may be used at will."""

    counts: np.ndarray
    sigma: float  # the standard deviation of each one's noise

    @property
    def shares(self) -> np.ndarray:
        """The counts as probabilities. Noise alone rules none of them out."""
        counts = self.counts.clip(self.sigma / 5)
        return counts / counts.sum()


class Expense(BaseModel):
    """One release, and its cost in zero-concentrated differential privacy."""

    purpose: Purpose
    about: list[Name]
    rho: float
    delta: float = 0


class Guarantee(BaseModel):
    epsilon: float
    delta: float
    rho: float  # the whole budget, which converts to epsilon and delta
    rows_per_person: int  # at most so many were read
    expenses: list[Expense]
    declared: list[str] = []  # what the user has said is public
    assumed: list[str] = []  # what was read from the table for free

    @property
    def shares(self) -> dict[str, float]:
        """The share of the budget that each purpose took."""
        purposes = dict.fromkeys(each.purpose for each in self.expenses)
        return {name: sum(each.rho for each in self.expenses if each.purpose == name) / self.rho for name in purposes}

    def people(self, entity: Entity) -> str:
        """Who the people are taken to be, and what became of their rows."""
        if not entity.columns:
            return f"About {entity.describe()}"
        told_apart = entity.model_copy(update={"has_histories": True}).describe()
        read = f"{self.rows_per_person} rows of each are" if self.rows_per_person > 1 else "one row of each is"
        return f"About {told_apart}. At most {read} read, and new rows are independent, with no histories"

    def describe(self) -> list[str]:
        lines = [f"Differentially private for each person, at epsilon {self.epsilon:g} and delta {self.delta:g}."]
        if self.assumed:
            lines.append(f"Read from the table and treated as public: {'; '.join(self.assumed)}.")
        if self.declared:
            lines.append(f"Public, as you declared: {'; '.join(self.declared)}.")
        return lines
