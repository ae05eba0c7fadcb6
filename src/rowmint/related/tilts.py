"""Corrections for what a tree gets wrong on the whole, such as how often a value is new to its owner.

A tilt sorts a row's candidates into a few classes, and accepts each class so often that the real shares come out.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np

from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays
from rowmint.related.past import Rows
from rowmint.related.variables import Variable

Sorting = Literal["novelty", "weekday", "schedule"]
CLASSES = 10  # at most; the last is for a missing value
ROUNDS = 12  # of iterative proportional fitting
SIGNIFICANT = 3  # standard errors
LEAST = 0.02  # acceptance of a class that occurs, since only so many candidates are drawn


class Tilt(WithArrays):
    sorting: Sorting
    acceptance: np.ndarray  # (classes,)

    @classmethod
    def fit(
        cls,
        sorting: Sorting,
        classes_of: Callable[[np.ndarray], np.ndarray],
        real: np.ndarray,
        candidates: np.ndarray,
        protection: Protection,
    ) -> "Tilt | None":
        """`candidates` is (draws, rows), and `real` is (rows,). None if the candidates are right as they are."""
        classes, drawn = classes_of(real), np.stack([classes_of(each) for each in candidates])
        is_common = protection.is_common(classes, CLASSES)
        wanted = np.bincount(classes, minlength=CLASSES) * is_common
        shares = np.stack([(drawn == each).mean(0) for each in range(CLASSES)], 1)  # (rows, classes)
        errors = np.sqrt((shares * (1 - shares)).sum(0) + 1)
        if (np.abs(wanted - shares.sum(0)) < SIGNIFICANT * errors).all():
            return None
        weights = np.ones(CLASSES)
        for _ in range(ROUNDS):
            tilted = shares * weights
            weights *= (wanted + 2) / ((tilted / tilted.sum(1, keepdims=True)).sum(0) + 2)
        weights /= weights[is_common].max(initial=1e-9)
        return cls(sorting=sorting, acceptance=np.where(is_common, weights.clip(LEAST, 1), weights.clip(0, 1)).round(2))


def sortings_for(variable: Variable, rows: Rows) -> list[Sorting]:
    wanted: dict[Sorting, bool] = {
        "novelty": variable.is_discrete and bool(rows.place.any()),
        "weekday": variable.unit == "day",
        "schedule": (variable.unit == "day" or variable.column is None) and not np.isnan(rows.dues).all(),
    }
    return [sorting for sorting, applies in wanted.items() if applies]


def classes(
    sorting: Sorting, variable: Variable, at: int, rows: Rows, which: np.ndarray, cells: np.ndarray
) -> np.ndarray:
    """The class of a candidate for each of the rows `which`."""
    if sorting == "weekday":
        found = cells % 7
    elif sorting == "schedule" and variable.column is None:  # a kind that is due, has no schedule, or is not due
        waits = rows.dues[which] - rows.today[which, None]
        own = waits[np.arange(len(cells)), np.nan_to_num(cells).astype(int)]
        found = np.nan_to_num(np.sign(own) + 1, nan=3).clip(1) + 3 * (waits == 0).any(1)
    elif sorting == "schedule":  # a day before, on or after the next that is due
        found = np.nan_to_num(np.sign(cells - np.fmin.reduce(rows.dues[which], 1)) + 1, nan=3)
    else:  # new, familiar or the same as last; early, later or late in a history
        is_familiar = (rows.familiar[which, at] & variable.bits(cells)) > 0
        found = np.where(cells == rows.last[which, at], 2, is_familiar) + 3 * np.digitize(rows.place[which], [4, 16])
    return np.where(np.isnan(cells), CLASSES - 1, found).astype(int)
