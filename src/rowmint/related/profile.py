"""A summary of an owner's rows that is drawn before them, and that a long history is then steered towards."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns import Name
from rowmint.privacy import Protection
from rowmint.related.variables import Variable

LONG = 20  # rows for each owner, from which small errors in each step would add up; short histories do better without
MAX_LEVELS = 12


class Profile(BaseModel):
    """Where its variables are: after the owner's, and before the rows' own."""

    start: int
    duration: int | None = None
    shares: list[int] = []  # of each kind of row
    levels: list[tuple[int, int]] = []  # a quantity among the rows' own variables, counted from 0, and its mean score
    bands: list[tuple[int, int, int]] = []  # likewise a running total, and its least and its most

    @classmethod
    def measure(
        cls,
        start: int,
        variables: Sequence[Variable],
        cells: np.ndarray,
        owner: np.ndarray,
        counts: np.ndarray,
        times: int,
        kinds: int,
        totals: Collection[Name],
        protection: Protection,
    ) -> tuple["Profile", list[Variable], np.ndarray]:
        """The profile, its variables, and their cells (owners, variables).

        Of the rows' own `variables`, the first `times` are the time, and the next has so many `kinds`.
        `totals` are the columns that keep a running total.
        """
        profile, measured, columns = cls(start=start), list[Variable](), list[np.ndarray]()

        def add(unit: str, decimals: int | None, by_owner: np.ndarray) -> int:
            columns.append(by_owner if decimals is None else by_owner.round(decimals))
            measured.append(Variable.quantity(None, "whole", unit, decimals, columns[-1], protection))
            return start + len(columns) - 1

        def of(numbers: np.ndarray, summary: str) -> np.ndarray:
            return pd.Series(numbers, dtype=float).groupby(owner).agg(summary).reindex(range(len(counts))).to_numpy()

        if len(cells) >= LONG * len(counts):
            if times:
                profile.duration = add(
                    "duration", variables[0].decimals, of(cells[:, 0], "max") - of(cells[:, 0], "min")
                )
            profile.shares = [add("share", 3, of(cells[:, times] == kind, "mean")) for kind in range(kinds)]
            for at in [at for at in range(times, len(variables)) if variables[at].pieces][:MAX_LEVELS]:
                profile.levels.append((at, add("level", 2, of(variables[at].score(cells[:, at]), "mean"))))
                if variables[at].column in totals:
                    low, high = (add("band", variables[at].decimals, of(cells[:, at], end)) for end in ("min", "max"))
                    profile.bands.append((at, low, high))
        return profile, measured, np.array(columns).reshape(len(columns), len(counts)).T
