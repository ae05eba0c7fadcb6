"""Flags that together spell one category."""

from typing import Literal

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.rules.relations.base import Relation
from rowmint.rules.repair import Repair
from rowmint.rules.terms import Constant
from rowmint.schema import Values


class OneHot(Relation):
    """At most one of the members is on, or exactly one if the group is complete."""

    kind: Literal["one-hot"] = "one-hot"
    members: list[Name]
    off_on: list[tuple[Constant, Constant]]  # each member's two values
    shares: list[float]  # of the rows in which each is on
    is_complete: bool

    @property
    def names(self) -> list[Name]:
        return self.members

    @property
    def outputs(self) -> list[Name]:
        return self.members

    def holds(self, values: Values) -> np.ndarray:
        count = self._flags(values).sum(1)
        return (count == 1) | ((count == 0) & ~(self.applies(values) & self.is_complete))

    def holds_unprotected(self, values: Values) -> np.ndarray:
        """A real row may have a member on that is too rare to be among these."""
        return self._flags(values).sum(1) <= 1

    def mend(self, repair: Repair, rows: np.ndarray) -> None:
        """A locked member that is on wins; or else any that is on; or else one that is drawn by its share."""
        is_on = self._flags(repair.values)  # (rows, members), as are the next two
        is_open = np.stack([repair.is_open(name) for name in self.members], 1)
        weights = np.where(is_on.any(1, keepdims=True), is_on, is_open * np.array(self.shares))
        race = weights / repair.rng.exponential(size=weights.shape)
        winner = np.where(is_on & ~is_open, np.inf, race).argmax(1)
        for at, (name, off_on) in enumerate(zip(self.members, self.off_on)):
            old = repair.values[name]
            new = pd.Series(pd.array(off_on, old.dtype)[(winner == at).astype(int)], old.index)
            repair.put(name, rows & is_open[:, at] & old.notna().to_numpy(), new)

    def _flags(self, values: Values) -> np.ndarray:
        flags = [values[name] == on for name, (_, on) in zip(self.members, self.off_on)]
        return np.stack([each.to_numpy(bool, na_value=False) for each in flags], 1)
