"""The calendar functions of the grammar, on arrays of local times in microseconds since 1970."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from rowmint.columns.forms.ticks import DAY, HOUR, month_starts, months_of

Function = Literal["year", "month", "day", "hour", "days", "months", "years"]
MAX_YEARS = 10_000  # that a date may move, which keeps it far from overflow


class Meaning(NamedTuple):
    arguments: int
    value: Callable[..., np.ndarray]
    move: Callable[[np.ndarray, np.ndarray], np.ndarray]  # the last argument, so that the value grows by some steps
    max_steps: float


def _day_of_month(times: np.ndarray) -> np.ndarray:
    return (times - month_starts(months_of(times))) // DAY + 1


def _whole_months(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return months_of(end) - months_of(start) - (_day_of_month(end) < _day_of_month(start))


def _add_months(times: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """A day that the new month lacks becomes its last."""
    months = months_of(times) + steps
    day = np.minimum(month_starts(months) + (_day_of_month(times) - 1) * DAY, month_starts(months + 1) - DAY)
    return day + times % DAY


def _add_years(times: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return _add_months(times, 12 * steps)


def _add_days(times: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return times + steps * DAY


FUNCTIONS: dict[Function, Meaning] = {
    "year": Meaning(1, lambda times: months_of(times) // 12 + 1970, _add_years, MAX_YEARS),
    "month": Meaning(1, lambda times: months_of(times) % 12 + 1, _add_months, 12),
    "day": Meaning(1, _day_of_month, _add_days, 31),
    "hour": Meaning(1, lambda times: times % DAY // HOUR, lambda times, steps: times + steps * HOUR, 24),
    "days": Meaning(2, lambda start, end: end // DAY - start // DAY, _add_days, 366 * MAX_YEARS),
    "months": Meaning(2, _whole_months, _add_months, 12 * MAX_YEARS),
    "years": Meaning(2, lambda start, end: _whole_months(start, end) // 12, _add_years, MAX_YEARS),
}
