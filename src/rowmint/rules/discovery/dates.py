"""Guesses at numbers that follow from dates: a month, an age, a length of stay."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowmint.columns import Column, Name
from rowmint.columns.forms.ticks import DAY, HOUR
from rowmint.rules.calendar import FUNCTIONS, Function
from rowmint.rules.discovery.cuts import cut_between
from rowmint.rules.discovery.guess import Guess
from rowmint.rules.discovery.search import Search
from rowmint.rules.terms import Arithmetic, Call, Cell, Fixed, Term
from rowmint.schema import Values, take

ROWS, MIN_FITS = 400, 0.95
NEIGHBOURS = 8  # the later dates that a date is paired with
# Of more candidates than the fewest, only those are tried that rise or fall most closely with some number.
FEWEST_TRIED, MOST_TRIED, CLOSELY = 30, 300, 0.9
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
    ticks = np.stack([each.to_numpy(float, na_value=np.nan) for each in probe.values()])  # (times, rows)
    slack = np.array([each.precision or 0 for each in results])[:, None] / 2 + 1e-6
    for term, computes in _terms(times, _pairs(times, ticks, numbers), probe):
        misses = np.abs(numbers - term.value(probe).to_numpy(float, na_value=np.nan))
        fits, known = (misses <= slack).sum(1), np.isfinite(misses).sum(1)
        for at in np.flatnonzero((fits >= MIN_FITS * known) & (known > 0)):
            yield Guess.of(results[at], Cell(name=results[at].name), term, computes)
    could_be_ages = np.outer([each.form.type == "date" for each in times], [each.precision == 1 for each in results])
    places = np.argwhere(could_be_ages)
    for time, result in places[_closest(-_correlations(ticks, numbers)[could_be_ages])]:
        date, age = times[time], results[result]
        if (day := _day_of_ages(date, age, search)) is not None:
            yield Guess.of(age, Cell(name=age.name), Call.of("years", date, day))


def _pairs(times: list[Column], ticks: np.ndarray, numbers: np.ndarray) -> list[tuple[Column, Column]]:
    """The times between which some number may measure the span."""
    near = [(at, later) for at in range(len(times)) for later in range(at + 1, min(at + NEIGHBOURS + 1, len(times)))]
    places = np.array([(at, later) for at, later in near if times[at].form.type == times[later].form.type])
    if not len(places):
        return []
    closeness = np.abs(_correlations(ticks[places[:, 1]] - ticks[places[:, 0]], numbers)).max(1)
    return [(times[at], times[later]) for at, later in places[_closest(closeness)]]


def _correlations(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Spearman's, between the rows of two arrays. A missing value counts as a middling one."""

    def scores(numbers: np.ndarray) -> np.ndarray:
        ranks = pd.DataFrame(numbers.T).rank()
        centred = (ranks - ranks.mean()).fillna(0).to_numpy()
        return centred / (np.linalg.norm(centred, axis=0) + 1e-12)

    return scores(some).T @ scores(others)


def _closest(correlations: np.ndarray) -> np.ndarray:
    count = np.clip((correlations >= CLOSELY).sum(), FEWEST_TRIED, MOST_TRIED)
    return np.sort(np.argsort(-correlations)[:count])


def _terms(
    times: list[Column], pairs: list[tuple[Column, Column]], probe: Values
) -> Iterator[tuple[Term, Name | None]]:
    """Each with the date to move, where that keeps the number as it was drawn."""
    for column in times:
        yield from ((Call.of(part, column), None) for part in PARTS if column.form.type == "date")
    for pair in pairs:
        for start, end in (pair, pair[::-1]):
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
