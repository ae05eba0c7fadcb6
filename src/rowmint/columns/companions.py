"""The columns that a column of words is compared with, to find those that bear on what it says."""

from collections.abc import Sequence

import numpy as np

from rowmint.columns.base import Name
from rowmint.columns.observed import Observed

MAX_PAIRS = 3000  # in one table, since their count grows with the square of its width
MIN_COMPANIONS = 4


def find_companions(table: Sequence[Observed], learnt: Sequence[Observed]) -> dict[Name, Sequence[Observed]]:
    """For each column of words, all the learnt ones or, if that makes too many pairs, the target and the nearest."""
    worded = [seen.name for seen in table if seen.is_text]
    most = max(MIN_COMPANIONS, MAX_PAIRS // max(1, len(worded)))
    place = {seen.name: at for at, seen in enumerate(table)}
    places = np.array([place[seen.name] for seen in learnt])
    is_other = np.array([not seen.is_target for seen in learnt])  # the target counts as nearest of all
    nearest = {name: np.argsort(np.abs(places - place[name]) * is_other, kind="stable")[:most] for name in worded}
    return {name: [learnt[at] for at in sorted(chosen)] for name, chosen in nearest.items()}
