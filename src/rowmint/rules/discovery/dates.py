"""Guesses at numbers that follow from dates: a month, an age, a length of stay."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import pandas as pd

from rowmint.columns import Column, Name
from rowmint.columns.forms.clocks import DAY, HOUR
from rowmint.rules.calendar import FUNCTIONS, Function
from rowmint.rules.discovery.cuts import cut_between
from rowmint.rules.discovery.guess import Guess
from rowmint.rules.discovery.search import Search
from rowmint.rules.terms import Arithmetic, Call, Cell, Fixed, Term
from rowmint.schema import Values, take

ROWS, MIN_FITS = 400, 0.95
NEIGHBOURS = 8  # the later dates that a date is paired with
PARTS: tuple[Function, ...] = ("year", "month", "day", "hour")
SPANS: tuple[Function, ...] = ("days", "years", "months")
DAYS_IN = (365.25, 365, 7)
TICKS_IN = (HOUR // 3600, HOUR // 60, HOUR, DAY)


def date_guesses(search: Search) -> Iterator[Guess]:
    times = [each for each in search.quantities if each.form.type != "number"]
    results = [each for each in search.quantities if each.form.type == "number"]
    if not times or not results:
        return
    probe = take({each.name: search.probe[each.name] for each in times}, slice(ROWS))
    numbers = np.stack([search.numbers(each)[:ROWS] for each in results])  # (results, rows)
    slack = np.array([each.precision or 0 for each in results])[:, None] / 2 + 1e-6
    for term, computes in _terms(times, probe):
        misses = np.abs(numbers - term.value(probe).to_numpy(float, na_value=np.nan))
        fits, known = (misses <= slack).sum(1), np.isfinite(misses).sum(1)
        for at in np.flatnonzero((fits >= MIN_FITS * known) & (known > 0)):
            yield Guess.of(results[at], Cell(name=results[at].name), term, computes)
    for date in (each for each in times if each.form.type == "date"):
        for age in (each for each in results if each.precision == 1):
            if (day := _day_of_ages(date, age, search)) is not None:
                yield Guess.of(age, Cell(name=age.name), Call.of("years", date, day))


def _terms(times: list[Column], probe: Values) -> Iterator[tuple[Term, Name | None]]:
    """Each with the date to move, where that keeps the number as it was drawn."""
    for column in times:
        yield from ((Call.of(part, column), None) for part in PARTS if column.form.type == "date")
    for (at, start), (later, end) in combinations(enumerate(times), 2):
        if later - at > NEIGHBOURS or start.form.type != end.form.type:
            continue
        for start, end in ((start, end), (end, start)):  # noqa: B020
            elapsed = Arithmetic(left=Cell(name=end.name), sign="-", right=Cell(name=start.name))
            if start.form.type == "date":
                spreads = [probe[each.name].to_numpy(float, na_value=np.nan) for each in (start, end)]
                wider = start if pd.Series(spreads[0]).std() > 1.5 * pd.Series(spreads[1]).std() else end
                days = Call.of("days", start, end)
                yield from ((Call.of(span, start, end), wider.name) for span in SPANS)
                yield Arithmetic(left=days, sign="+", right=Fixed(constant=1)), wider.name
                yield from _in_units(days, DAYS_IN)
            yield from _in_units(elapsed, TICKS_IN)


def _in_units(span: Term, units: tuple[float, ...]) -> Iterator[tuple[Term, None]]:
    """Rounded, and rounded down."""
    for unit in units:
        term = Arithmetic(left=span, sign="/", right=Fixed(constant=unit))
        yield term, None
        yield Arithmetic(left=term, sign="-", right=Fixed(constant=0.4999999)), None


def _day_of_ages(date: Column, age: Column, search: Search) -> int | None:
    """The day on which nearly everyone had their age, such as that of an export."""
    ages, born = search.numbers(age), search.probe[date.name]
    known = (np.abs(ages) < FUNCTIONS["years"].max_steps) & born.notna().to_numpy()
    if not known.any():
        return None
    birthdays = FUNCTIONS["years"].move(born[known].to_numpy("int64"), ages[known].astype("int64"))
    birthdays = np.sort(birthdays - birthdays % DAY)
    within_year = np.arange(1, len(birthdays) + 1) - np.searchsorted(birthdays, birthdays - 365 * DAY)
    last = len(birthdays) - 1 - within_year[::-1].argmax()
    if within_year[last] < MIN_FITS * len(birthdays):
        return None
    first_next = FUNCTIONS["years"].move(birthdays[[last + 1 - within_year[last]]], np.array([1]))[0]
    return int(cut_between(date, birthdays[last], max(birthdays[last], first_next - DAY)).at)
