"""Where a quantity's range is cut in two."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rowmint.columns import Column
from rowmint.rules.calendar import FUNCTIONS
from rowmint.rules.expressions import Comparison
from rowmint.rules.terms import Cell, Fixed


class Cut(NamedTuple):
    at: int | float
    belongs_above: bool  # whether a value equal to it does

    def above(self, column: Column) -> Comparison:
        order: Any = ">=" if self.belongs_above else ">"
        return Comparison(left=Cell(name=column.name), order=order, right=Fixed(constant=self.at))


def cut_between(column: Column, below: Any, above: Any) -> Cut:
    """The roundest value that parts two real ones, so that it is likely the true limit and tells of neither."""
    at = _roundest_number(below, above) if column.form.type == "number" else _roundest_time(column, below, above)
    return Cut(at, bool(at != below))


def _roundest_number(low: float, high: float) -> int | float:
    for power in range(math.ceil(math.log10(max(abs(low), abs(high)))), -330, -1):
        for step in (10.0**power, 10.0**power / 2):
            if low <= (number := round(math.floor(round(high / step, 9)) * step, 1 - power)) <= high:
                return int(number) if number % 1 == 0 and abs(number) < 2**53 else float(number)
    return float(high)


def _roundest_time(column: Column, low: int, high: int) -> int:
    """The first of a month if there is one between them, or else the middle."""
    positions = column.positions(pd.Series([low, high], dtype="Int64"))
    middle = int(column.at(np.ceil([positions.mean()]))[0])
    day, times = FUNCTIONS["day"], np.array([high])
    first = int(day.move(times, 1 - day.value(times))[0])
    return first if column.form.type == "date" and low < first else min(max(middle, int(low)), int(high))
