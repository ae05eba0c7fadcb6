"""The domains of numbers and times."""

import math
from typing import Any

import numpy as np
import pandas as pd

from rowmint.columns.binning import MAX_DECIMALS
from rowmint.columns.datetime import (
    Calendar,
    Datetime,
    Unit,
    count_units,
    from_local,
    to_local,
    unit_starts,
    weekday_of,
)
from rowmint.columns.forms import Form, NumberForm
from rowmint.columns.forms.ticks import DAY, HOUR, MINUTE, SECOND
from rowmint.columns.number import Number
from rowmint.columns.scale import EXACT, Scale
from rowmint.errors import RowmintError
from rowmint.privacy.budget import Noisy
from rowmint.private.density import Density, clear_cells
from rowmint.private.measured import Measured, has_missing
from rowmint.private.public import Public
from rowmint.private.scales import (
    FIRST_SHARE,
    LAST_SHARE,
    Ruler,
    edges_within,
    octave_edges,
    octaves,
    present,
    scale_of,
)

Bounds = tuple[float, float]  # in plain values

DIGITS = 7  # at most, of a number with decimals
# Precisions from the coarsest: the timeline's unit, and the step of the time of day in microseconds.
MONTHS: list[tuple[Unit, int]] = [("month", DAY), ("month end", DAY)]
STEPS: list[tuple[Unit, int]] = [("day", step) for step in (DAY, HOUR, MINUTE, SECOND, 1000)]
# Where the cells of a date's first histogram start. The far ones give the days that stand for "never" their own.
NEAR_DAYS = [str(year) for year in (1678, 1800, *range(1900, 2000, 20), *range(2000, 2050, 10), 2100, 2262)]
ALL_DAYS = ["0001-01-01", "0001-01-02", "1000", "1400", *NEAR_DAYS, "9999-12-31", "10000-01-01"]
WAY_OUT = "--bounds declares its range"
DRAWN_IN = "the tails are drawn in"


def declared_bounds(public: Public, given: Any) -> Bounds:
    """From "LOW..HIGH" or a pair. Numbers are as Python writes them, dates in ISO 8601, durations as the column's."""
    ends = given.split("..") if isinstance(given, str) else [str(each) for each in np.ravel(given)]
    try:
        if public.form.type == "number":
            low, high = map(float, ends)
        else:
            times = pd.Series([*map(pd.Timestamp, ends)]) if public.form.type == "date" else pd.Series(ends)
            low, high = public.parse(times).to_numpy(float, na_value=np.nan)
    except ValueError:
        low = high = np.nan
    if public.kind not in (Number, Datetime):
        raise RowmintError(f"The column {public.name!r} is no number or date, so it has no bounds. Try --keep.")
    if not -EXACT < low <= high < EXACT:
        raise RowmintError(f"Cannot use {'..'.join(ends)} as the bounds of {public.name!r}. Give LOW..HIGH, in order.")
    return low, high


def measure_number(public: Public, values: pd.Series, bounds: Bounds | None, ruler: Ruler) -> Measured:
    assert isinstance(public.form, NumberForm)
    numbers, is_whole = values.to_numpy(float, na_value=np.nan), public.form.plain_dtype != "float64"
    if bounds:
        decimals = _decimals(public.form, numbers, max(map(abs, bounds)), bounds[1] - bounds[0], ruler)
        low, high = math.ceil(round(bounds[0] * 10**decimals, 3)), math.floor(round(bounds[1] * 10**decimals, 3))
        density, census = _within(low, max(low, high), (numbers * 10**decimals).round(), ruler)
    else:
        powers, cells = octaves(numbers, 1 if is_whole else 0)
        census = ruler.sorted_into(cells, 2 * len(powers) - 1, numbers, FIRST_SHARE)
        kept = clear_cells(present(census), zero=len(powers) - 1)
        if not kept.any():
            return Measured.empty(public, census, WAY_OUT)
        reach = np.abs(np.flatnonzero(kept) - len(powers) + 1).max()
        top = powers[reach] if reach else 1
        decimals = _decimals(public.form, numbers, top, top, ruler)
        density = Density.found(octave_edges(powers, 10**decimals), present(census), kept)

    least, most = bounds or (-EXACT / 10**decimals, EXACT / 10**decimals)
    spikes = [round(each * 10**decimals) for each in ruler.common if least <= each < most]
    density, sigma = ruler.refined(density, (numbers * 10**decimals).round(), spikes)
    scale, counts = scale_of(density, sigma, dtype=public.form.plain_dtype, decimals=decimals)
    column = Number(**public.attributes(has_missing(census)), domain=scale, protection=DRAWN_IN)
    return Measured.of(column, [counts], census)


def measure_datetime(public: Public, values: pd.Series, bounds: Bounds | None, ruler: Ruler) -> Measured:
    filled, local = values.notna().to_numpy(), to_local(public.form, values.fillna(0))
    is_date = public.form.type == "date"

    def numbers(counts: np.ndarray) -> np.ndarray:
        return np.where(filled, counts, np.nan)

    unit, step = _precision(local, filled, is_date, ruler)
    unit, line_step = (unit, 1) if is_date else ("microsecond", step)

    ticks = numbers(count_units(local, unit) // line_step)
    if bounds:
        low, high = count_units(to_local(public.form, pd.Series(bounds).astype("Int64")), unit) // line_step
        density, census = _within(low, high, ticks, ruler)
    else:
        edges = _date_edges(public.form, unit) if is_date else octave_edges(2.0 ** np.arange(40), 1)
        census = ruler.between(edges, ticks, FIRST_SHARE)
        kept = clear_cells(present(census), None if is_date else len(edges) // 2 - 1)
        if not kept.any():
            return Measured.empty(public, census, WAY_OUT)
        density = Density.found(edges, present(census), kept)
    timeline, counts = scale_of(*ruler.refined(density, ticks), line_step, dtype="Int64", decimals=0)

    singles, weekdays, clock = [counts], list[int](), None
    first, last = unit_starts(np.array(timeline.limits, "int64"), unit)
    if unit == "day" and (timeline.bounds[:, 0] < timeline.bounds[:, 1]).any():
        weekdays, by_weekday = _weekdays(numbers(weekday_of(local // DAY)), ruler)
        singles += [by_weekday] * bool(weekdays)
    if unit == "day" and step < DAY:
        clock, by_time = _clock(numbers(local % DAY // step), step, ruler)
        singles, last = [*singles, by_time], last + DAY - 1
    limits = from_local(public.form, np.array([first, last])).tolist()
    domain = Calendar(unit=unit, timeline=timeline, weekdays=weekdays, clock=clock, limits=limits)
    column = Datetime(**public.attributes(has_missing(census)), domain=domain, protection=DRAWN_IN)
    return Measured.of(column, singles, census)


def _date_edges(form: Form, unit: Unit) -> np.ndarray:
    """Nanoseconds and time zones cannot reach the far days."""
    days = NEAR_DAYS if "[ns" in form.dtype or getattr(form, "zone", None) else ALL_DAYS
    return np.unique(count_units(np.array(days, "datetime64[us]").view("int64"), unit)).astype(float)


def _precision(local: np.ndarray, filled: np.ndarray, is_date: bool, ruler: Ruler) -> tuple[Unit, int]:
    """The finest that clearly some times need. With no evidence, days for a date and minutes for a clock."""
    precisions = MONTHS + STEPS if is_date else STEPS
    fits = [unit_starts(count_units(local, unit), unit) == local for unit, _ in MONTHS if is_date]
    fits += [local % step == 0 for _, step in STEPS[:-1]]
    level = ruler.finest(np.argmax([*fits, filled], 0), len(precisions), np.where(filled, 0, np.nan))
    return ("day", DAY if is_date else MINUTE) if level is None else precisions[level]


def _decimals(form: NumberForm, numbers: np.ndarray, top: float, span: float, ruler: Ruler) -> int:
    """The format's, or else the most that clearly some values have. With no evidence, a thousandth of the span."""
    if form.plain_dtype != "float64":
        return 0
    whole_digits = math.ceil(math.log10(top or 1))
    most = int(np.clip(max(DIGITS - whole_digits, min(2, 14 - whole_digits)), 0, MAX_DECIMALS))
    if form.places is not None and not form.exponent:
        return min(form.places, most)
    with np.errstate(over="ignore", invalid="ignore"):
        fits = [np.isclose(numbers.round(places), numbers, rtol=1e-13, atol=0) for places in range(most)]
    level = ruler.finest(np.argmax([*fits, np.ones(len(numbers), bool)], 0), most + 1, numbers)
    if level is None or (level == 0 and span < 1):
        return int(np.clip(3 - math.ceil(math.log10(span or 1)), 0, most))
    return level


def _within(low: float, high: float, ticks: np.ndarray, ruler: Ruler) -> tuple[Density, Noisy]:
    """Declared bounds need no search, so the first histogram can be a cheap one."""
    edges = edges_within(low, high)
    census = ruler.between(edges, ticks, FIRST_SHARE / 2)
    kept = clear_cells(present(census)) if len(edges) > 3 else np.ones(len(edges) - 1, bool)
    if not kept.any():
        return Density(np.array([low, high + 1], float), np.array([max(1, census.counts[:-1].sum())])), census
    return Density.found(edges, present(census), kept), census


def _weekdays(days: np.ndarray, ruler: Ruler) -> tuple[list[int], Noisy]:
    """The weekdays that occur and their counts; none where noise hides the difference between a day and no day."""
    counts, sigma = present(ruler.between(np.arange(8), days, LAST_SHARE / 2))
    if counts.mean() < 3 * sigma:
        return [], Noisy(counts, sigma)
    occurs = counts > min(2 * sigma, counts.mean() / 3)
    return np.flatnonzero(occurs).tolist(), Noisy(counts[occurs], sigma)


def _clock(ticks: np.ndarray, step: int, ruler: Ruler) -> tuple[Scale, Noisy]:
    density, _ = _within(0, DAY // step - 1, ticks, ruler)
    return scale_of(*ruler.refined(density, ticks), step, dtype="Int64", decimals=0)
