"""A summary of an owner's rows that is drawn before them, so that a long history keeps its length and its levels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rowmint.privacy import Protection
from rowmint.related.variables import Variable

LONG = 20  # rows for each owner, from which small errors in each step would add up; short histories do better without
MAX_LEVELS = 12


def profile_of(
    variables: Sequence[Variable], cells: np.ndarray, owner: np.ndarray, owners: int, times: int, protection: Protection
) -> tuple[list[Variable], np.ndarray]:
    """The variables of the summary, and their cells (owners, variables): the duration, and each quantity's mean score.

    The first `times` of the rows' variables are their time. `protection` is that of the owners.
    """

    def by_owner(numbers: np.ndarray, summary: str) -> np.ndarray:
        return pd.Series(numbers).groupby(owner).agg(summary).reindex(range(owners)).to_numpy()

    found: list[tuple[str, int | None, np.ndarray]] = []
    if len(cells) >= LONG * owners:
        for time in variables[: min(1, times)]:
            duration = by_owner(cells[:, 0], "max") - by_owner(cells[:, 0], "min")
            found.append(("duration", time.decimals, time.rounded(duration)))
        for at in [at for at in range(times, len(variables)) if variables[at].pieces][:MAX_LEVELS]:
            found.append(("level", 2, by_owner(variables[at].score(cells[:, at]), "mean").round(2)))
    profile = [Variable.quantity(None, "whole", unit, decimals, each, protection) for unit, decimals, each in found]
    return profile, np.array([each for _, _, each in found]).reshape(len(found), owners).T
