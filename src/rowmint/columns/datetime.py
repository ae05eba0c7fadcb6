"""Dates, timestamps, times of day and durations."""

import calendar
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns.base import Axis, Column, Draw, Field
from rowmint.columns.binning import measure_scale
from rowmint.columns.forms import ClockForm, DateForm
from rowmint.columns.forms.ticks import DAY, HOUR, month_starts, months_of
from rowmint.columns.number import DRAWN_IN
from rowmint.columns.observed import Observed
from rowmint.columns.scale import Scale
from rowmint.privacy import Protection

Unit = Literal["microsecond", "day", "month", "month end"]
MONTH_DAYS = 28  # a bin of so many days or more blurs the month
BLURRED = 0.25  # the share of rows in such bins from which the month of the year is a field
MOST_IN_RARE_MONTHS = 0.02  # of the rows; a month that too few people have is written as the next
THURSDAY = 3  # the weekday of 1 January 1970


class Calendar(BaseModel):
    """A domain of times: a place on the timeline and, where bins would blur them, its places in the calendar."""

    unit: Unit  # of the timeline, which counts from 1970 in local time
    timeline: Scale
    months: list[int] = []  # those of the year that occur, from 0, if they are a field
    weekdays: list[int] = []  # likewise
    clock: Scale | None = None
    limits: tuple[int, int]  # the first and the last plain value


class Datetime(Column):
    readers = [DateForm, ClockForm]
    forgives_strays = True

    kind: Literal["datetime"] = "datetime"
    domain: Calendar

    @classmethod
    def can_hold(cls, seen: Observed) -> bool:
        return seen.form.type in ("date", "clock") and not seen.present.empty

    @classmethod
    def claim(cls, seen: Observed) -> str | None:
        if not cls.can_hold(seen) or isinstance(seen.dtype, pd.CategoricalDtype):
            return None
        return "every value is a " + ("date" if seen.form.type == "date" else "time of day or a duration")

    @classmethod
    def _learn(cls, seen: Observed, protection: Protection) -> dict[str, Any]:
        local = to_local(seen.form, seen.present)
        unit = _unit_of(local) if seen.form.type == "date" else "microsecond"
        timeline, drawn_in = measure_scale(_integers(count_units(local, unit)), protection)
        first, last = unit_starts(np.array(timeline.limits), unit)
        weekdays, clock = [], None
        if unit == "day" and (timeline.bounds[:, 0] < timeline.bounds[:, 1]).any():
            weekdays = np.flatnonzero(protection.is_common(weekday_of(local // DAY), 7)).tolist()
        if unit == "day" and (local % DAY).any():
            clock, _ = measure_scale(_integers(local % DAY), protection)
            last += DAY - 1
        limits = from_local(seen.form, np.array([first, last])).tolist()
        months = _months_to_learn(local, unit, timeline, protection)
        domain = Calendar(unit=unit, timeline=timeline, months=months, weekdays=weekdays, clock=clock, limits=limits)
        return {"domain": domain, "protection": DRAWN_IN if drawn_in else ""}

    def _fields(self) -> list[Field]:
        def dates() -> list[str]:
            local = unit_starts(self.domain.timeline.medians.to_numpy("int64"), self.domain.unit)
            return self.form.words(from_local(self.form, local)).tolist()

        fields = [Field(str(self.name), self.domain.timeline.size, dates, self.domain.timeline.bounds)]
        if self.domain.months:
            months = [calendar.month_name[month + 1] for month in self.domain.months]
            fields.append(Field(f"{self.name} month", len(months), lambda: months))
        if self.domain.weekdays:
            names = [calendar.day_name[day] for day in self.domain.weekdays]
            fields.append(Field(f"{self.name} weekday", len(names), lambda: names))
        if clock := self.domain.clock:
            times = ClockForm(dtype="str").words(clock.medians).tolist()
            fields.append(Field(f"{self.name} time", clock.size, lambda: times, clock.bounds))
        return fields

    def _encode(self, values: pd.Series) -> list[np.ndarray]:
        local = to_local(self.form, values)
        codes = [self.domain.timeline.encode(_integers(count_units(local, self.domain.unit)))]
        if self.domain.months:
            codes.append(np.searchsorted(self.domain.months, months_of(local) % 12) % len(self.domain.months))
        if self.domain.weekdays:
            codes.append(np.searchsorted(self.domain.weekdays, weekday_of(local // DAY)) % len(self.domain.weekdays))
        if self.domain.clock:
            codes.append(self.domain.clock.encode(_integers(local % DAY)))
        return codes

    def _decode(self, codes: np.ndarray, draw: Draw) -> pd.Series:
        counts = self.domain.timeline.decode(codes[:, 0], draw.rng.random(len(codes))).to_numpy("int64")
        if self.domain.months:
            counts = self._in_months(counts, np.array(self.domain.months)[codes[:, 1]], codes[:, 0])
        if self.domain.weekdays:
            weekdays = np.array(self.domain.weekdays)[codes[:, 1 + bool(self.domain.months)]]
            counts = self._on_weekdays(counts, weekdays, codes[:, 0])
        local = unit_starts(counts, self.domain.unit)
        if self.domain.clock:
            local = local + self.domain.clock.decode(codes[:, -1], draw.rng.random(len(codes))).to_numpy("int64")
        return from_local(self.form, local)

    def _in_months(self, counts: np.ndarray, months: np.ndarray, bins: np.ndarray) -> np.ndarray:
        """Each place moves to the nearest in its bin that has its month. It leaves the bin only if out of season."""
        unit, timeline = self.domain.unit, self.domain.timeline
        low, high = (timeline.bounds[bins] + timeline.origin).astype("int64").T
        own, first, last = (months_of(unit_starts(each, unit)) for each in (counts, low, high))
        moved = own + (months - own + 6) % 12 - 6
        moved += 12 * ((moved < first) & (moved + 12 <= last)) - 12 * ((moved > last) & (moved - 12 >= first))
        is_in_bin = (first <= moved) & (moved <= last)
        if unit == "day":  # as far into the new month as into its own
            start, end, own_start, own_end = (month_starts(each) // DAY for each in (moved, moved + 1, own, own + 1))
            moved = start + (counts - own_start) * (end - start) // (own_end - own_start)
        may_move = is_in_bin | ((low < high) & ~np.isin(own % 12, self.domain.months))
        return np.where(may_move, moved.clip(*timeline.limits), counts)

    def _on_weekdays(self, days: np.ndarray, weekdays: np.ndarray, bins: np.ndarray) -> np.ndarray:
        """Each day moves to the nearest that has its weekday and is on the timeline, unless its bin is that one day."""
        first, last = self.domain.timeline.limits
        moved = days + (weekdays - weekday_of(days) + 3) % 7 - 3
        moved += 7 * (moved < first) - 7 * (moved > last)
        low, high = self.domain.timeline.bounds[bins].T
        return np.where((low < high) & (moved >= first) & (moved <= last), moved, days)

    def _typical(self, probabilities: list[np.ndarray], draw: Draw) -> pd.Series:
        middle = self.domain.timeline.encode(self.domain.timeline.mean(probabilities[0]))
        return self._decode(np.stack([middle, *(each.argmax(1) for each in probabilities[1:])], 1), draw)

    def permits(self, values: pd.Series) -> np.ndarray:
        allowed = values.between(*self.domain.limits).to_numpy(bool, na_value=False, copy=True)
        if self.domain.weekdays:
            allowed[allowed] = np.isin(weekday_of(to_local(self.form, values[allowed]) // DAY), self.domain.weekdays)
        return allowed

    def conform(self, values: pd.Series) -> pd.Series:
        return values if values.dtype.kind == "i" else values.round().astype("Int64")

    def extent(self) -> str:
        first, last = self.form.words(_integers(np.array(self.domain.limits)))
        return f"its values run from {first} to {last}, and {super().extent()}"

    @property
    def precision(self) -> float:
        return 1

    @property
    def _finest_unit(self) -> Unit:
        return "microsecond" if self.domain.clock else self.domain.unit

    @cached_property
    def axis(self) -> Axis:
        low, high = self.positions(_integers(np.array(self.domain.limits)))
        return Axis(self._finest_unit, low, high, decimals=0, period=DAY if self.domain.clock else 0)

    def positions(self, values: pd.Series) -> np.ndarray:
        counts = count_units(to_local(self.form, values.fillna(0)), self._finest_unit)
        return np.where(values.isna(), np.nan, counts)

    def at(self, positions: np.ndarray) -> pd.Series:
        counts = np.nan_to_num(positions).round().astype("int64")
        return from_local(self.form, unit_starts(counts, self._finest_unit)).mask(np.isnan(positions))

    def cycles(self, positions: np.ndarray) -> list[np.ndarray]:
        """The time of day in hours, the weekday, the day of the month, the days left in it, and the month."""
        local = unit_starts(np.nan_to_num(positions).astype("int64"), self._finest_unit)
        days, months = local // DAY, count_units(local, "month")
        first, last = unit_starts(months, "month") // DAY, unit_starts(months, "month end") // DAY
        return [local % DAY // HOUR, weekday_of(days), days - first, last - days, months % 12]


def _integers(numbers: np.ndarray) -> pd.Series:
    return pd.Series(pd.arrays.IntegerArray(numbers, np.zeros(len(numbers), bool)))


def to_local(form: object, values: pd.Series) -> np.ndarray:
    return (form.to_local(values) if isinstance(form, DateForm) else values).to_numpy("int64")


def from_local(form: object, local: np.ndarray) -> pd.Series:
    return form.from_local(_integers(local)) if isinstance(form, DateForm) else _integers(local)


def weekday_of(days: np.ndarray) -> np.ndarray:
    return (days + THURSDAY) % 7


def _months_to_learn(local: np.ndarray, unit: Unit, timeline: Scale, protection: Protection) -> list[int]:
    """None where the bins show the season, or where so few people fill the months that some would be lost."""
    if unit == "microsecond":
        return []
    bins = timeline.encode(_integers(count_units(local, unit)))
    is_blurred = np.ptp(timeline.bounds, axis=1)[bins] >= (MONTH_DAYS if unit == "day" else 1)
    months = months_of(local) % 12
    is_common = protection.is_common(months, 12)
    is_worth_it = is_blurred.mean() >= BLURRED and (~is_common[months]).mean() <= MOST_IN_RARE_MONTHS
    return np.flatnonzero(is_common).tolist() if is_worth_it else []


def _unit_of(local: np.ndarray) -> Unit:
    units: tuple[Unit, ...] = ("month", "month end")
    for unit in units:
        if (unit_starts(count_units(local, unit), unit) == local).all():
            return unit
    return "day" if np.ptp(local) >= 7 * DAY or not (local % DAY).any() else "microsecond"


def count_units(local: np.ndarray, unit: Unit) -> np.ndarray:
    """Whole units since 1970."""
    if unit.startswith("month"):
        return months_of(local)
    return local // DAY if unit == "day" else local


def unit_starts(counts: np.ndarray, unit: Unit) -> np.ndarray:
    """The inverse of `count_units`."""
    if unit == "month":
        return month_starts(counts)
    if unit == "month end":
        return month_starts(counts + 1) - DAY
    return counts * DAY if unit == "day" else counts
