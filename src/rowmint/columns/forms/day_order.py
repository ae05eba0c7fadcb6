"""Whether 03/04/2024 is in April or in March."""

import re

import numpy as np
import pandas as pd

from rowmint.columns.forms.date_patterns import is_day_first, read_times
from rowmint.columns.forms.words import Words
from rowmint.errors import RowmintError

NUMBER, ABOVE_12 = r"\d\d?[-/.]", r"(?:1[3-9]|[2-9]\d)[-/.]"


def day_orders(words: Words) -> list[bool]:
    """Which of day-first (True) and month-first (False) can read a column."""
    if not words.first.all_fit(rf"{NUMBER}{NUMBER}\d\d(?s:.*)") or words.any_contains(r"^(?:\d+\D)?00?\D"):
        return []
    months = {True: f"^{NUMBER}{ABOVE_12}", False: f"^{ABOVE_12}"}
    return [day_first for day_first, impossible in months.items() if not words.any_contains(impossible)]


def settle_day_order(words: Words, patterns: list[str]) -> list[str]:
    """Patterns that were found month-first where they could be, or else the same day-first. A doubt is refused."""
    swapped = [*map(_swapped, patterns)]
    if set(swapped) == set(patterns) or np.isnat(other := read_times(words, swapped)).any():
        return patterns
    times = pd.DatetimeIndex(read_times(words, patterns))
    if "." in words.sample[0][:3] or (times == other).all():
        return swapped  # dots go with day-first dates
    if (times.month == 1).all() or (times.day == 1).all():  # the first of each month
        return swapped if (times.month == 1).all() else patterns
    raise RowmintError(
        f"The dates in {words.name!r}, such as {words[times != other].sample[0]!r}, could be day-first or month-first. "
        "Say which with --day-first or --month-first (day_first= in Python)."
    )


def _swapped(pattern: str) -> str:
    if is_day_first(pattern) is None:
        return pattern
    return re.sub("%[dm]", lambda directive: "%m" if directive[0] == "%d" else "%d", pattern)
