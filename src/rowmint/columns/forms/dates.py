"""Dates and timestamps. The plain value is microseconds since 1970, in UTC where there is a zone."""

import re
from typing import Literal, Self

import numpy as np
import pandas as pd

from rowmint.columns.forms.base import Form, Habits
from rowmint.columns.forms.date_names import Names
from rowmint.columns.forms.date_patterns import find_patterns, read_times
from rowmint.columns.forms.date_screen import BARE_NUMBER, DATE_LIKE, TOO_LONG, could_be_dates
from rowmint.columns.forms.date_writing import write_times
from rowmint.columns.forms.day_order import settle_day_order
from rowmint.columns.forms.dtypes import holds_text
from rowmint.columns.forms.offsets import offset_ticks, offsets_by_month, split_offsets
from rowmint.columns.forms.serial_days import SERIAL, days_of, lie_among, serials_among
from rowmint.columns.forms.ticks import as_ticks, as_times
from rowmint.columns.forms.words import Words, by_row
from rowmint.privacy import MIN_HOLDERS, Protection
from rowmint.sources.cells import TEXT

LAST_ZONED = np.datetime64("9999-12-01")  # a zone could take a later time past the last year that Python has


class DateForm(Form):
    type: Literal["date"] = "date"
    formats: list[str] = ["%Y-%m-%d %H:%M:%S"]  # the patterns that the text is in; the first is written
    names: Names = Names()
    unpadded: str = ""  # the directives that have no leading zero
    fraction: int = 6  # digits of a second
    offsets: list[list[str]] = []  # for each month of the year, the UTC offsets that the text ends with
    serials: bool = False  # some cells are a spreadsheet's numbers of days
    zone: str | None = None
    holder: Literal["timestamp", "date", "integer", "period"] = "timestamp"

    @property
    def is_day(self) -> bool:
        """Whether it is written without a time of day."""
        return not any(re.search("%[HI]", each) for each in self.formats)

    @classmethod
    def read(cls, words: Words, habits: Habits) -> "DateForm | None":
        if (is_serial := serials_among(words)).any():
            form = cls.read(dates := words[~is_serial], habits)
            is_read = form and lie_among(words[is_serial], form._local_times(dates)[0]).all()
            return form.model_copy(update={"serials": True}) if form and is_read else None
        if not could_be_dates(words):
            return None
        local, offsets = split_offsets(words)
        names = Names.find(local)
        local = names.in_english(local)
        formats, unread = find_patterns(local, bool(habits.day_first))
        if unread.any():
            return None
        if habits.day_first is None:
            formats = settle_day_order(local, formats)
        form = cls(dtype="datetime64[us]", formats=formats, names=names)
        form.unpadded, form.fraction = _unpadded(local, formats[0]), _fraction(local)
        if (offsets != "").any():
            by_rows = Protection(min(MIN_HOLDERS, np.unique_counts(offsets[offsets != ""]).counts.max()))
            form.zone, form.dtype = "UTC", "datetime64[us, UTC]"
            form.offsets = offsets_by_month(offsets, read_times(local, formats), by_rows)
        return form

    @classmethod
    def strays(cls, words: Words) -> np.ndarray:
        if (is_serial := serials_among(words)).any():
            unread = is_serial.copy()
            unread[~is_serial] = cls.strays(words[~is_serial])
            if unread[~is_serial].mean() < 0.5 and (form := cls.read(words[~unread], Habits(day_first=False))):
                unread[is_serial] = ~lie_among(words[is_serial], form._local_times(words[~unread])[0])
            return unread
        unread = ~words.contain(DATE_LIKE) | words.contain(TOO_LONG)
        if unread.mean() < 0.5 and words.fit(BARE_NUMBER).mean() < 0.5:  # numbers are never nearly dates
            local, _ = split_offsets(words[~unread])
            unread[~unread] = find_patterns(Names.find(local).in_english(local), day_first=False)[1]
        return unread

    def parse(self, raw: pd.Series) -> pd.Series:
        if isinstance(raw.dtype, pd.PeriodDtype):
            raw = raw.dt.to_timestamp()
        if holds_text(raw) or raw.dtype.kind in "iuf" or (raw.dtype == object and self.offsets):
            words, places = Words.indexed(raw.astype("Int64") if raw.dtype.kind == "f" else raw)
            times, offsets = self._local_times(words)
            fits = ~np.isnat(times) if self.zone in (None, "UTC") else times < LAST_ZONED
            places = self._readable(words, places, fits, f"a date written as {self.formats[0]}")
            ticks, offsets = times[fits].view("int64"), offsets[fits]
            if self.zone or (offsets != "").any():
                unzoned = self.from_local(pd.Series(ticks)).to_numpy("int64")
                ticks = np.where(offsets == "", unzoned, ticks - offset_ticks(offsets))
            return by_row(ticks, places, raw)
        times = pd.to_datetime(raw if isinstance(raw.dtype, np.dtype | pd.DatetimeTZDtype) else raw.astype(object))
        return as_ticks(times.dt.tz_convert(None)) if times.dt.tz else self.from_local(as_ticks(times))

    def protected(self, raw: pd.Series, protection: Protection) -> Self:
        form = super().protected(raw, protection)
        if not self.offsets or raw.dtype.kind == "M":  # a dtype's zone is no one's own
            return form
        words, places = Words.indexed(raw)
        times, offsets = (each[places[places >= 0]] for each in self._local_times(words))
        return form.model_copy(update={"offsets": offsets_by_month(offsets, times, protection.rows(places >= 0))})

    def to_local(self, values: pd.Series) -> pd.Series:
        """What the clock on the wall showed."""
        return as_ticks(self.typed(values).dt.tz_localize(None)) if self.zone else values

    def from_local(self, values: pd.Series) -> pd.Series:
        if not self.zone:
            return values
        summer = np.ones(len(values), bool)
        zoned = as_times(values).dt.tz_localize(self.zone, ambiguous=summer, nonexistent="shift_forward")
        return as_ticks(zoned.dt.tz_convert(None))

    def typed(self, values: pd.Series) -> pd.Series:
        return as_times(values).dt.tz_localize("UTC").dt.tz_convert(self.zone) if self.zone else as_times(values)

    def words(self, values: pd.Series) -> pd.Series:
        if self.holder == "period":
            return self._held(values).astype(TEXT)
        times, endings = self.typed(values), ""
        if self.offsets:
            picks = pd.util.hash_array(values.to_numpy("int64")) % np.uint64(len(self.offsets[0]))
            offsets = np.array(self.offsets, object)[times.dt.month - 1, picks]
            times, endings = as_times(values + offset_ticks(offsets)), pd.Series(offsets, values.index, TEXT)
        return write_times(times, self.formats[0], self.names, self.unpadded, self.fraction) + endings

    def _held(self, values: pd.Series) -> pd.Series:
        match self.holder:
            case "integer":
                return self.spell(values).astype("Int64")
            case "date":
                return self.typed(values).dt.date
            case "period":
                return self.typed(values).dt.to_period(pd.PeriodDtype(self.dtype).freq)
        if self.offsets and self.dtype == "object":
            return self.spell(values).astype(object).map(pd.Timestamp, na_action="ignore")
        return self.typed(values)

    def _local_times(self, words: Words) -> tuple[np.ndarray, np.ndarray]:
        local, offsets = split_offsets(words)
        times = read_times(self.names.in_english(local), [*self.formats, "ISO8601"])
        if self.serials:
            is_serial = words.fit(SERIAL)
            times[is_serial] = days_of(words[is_serial])
        return times, offsets


def _unpadded(words: Words, pattern: str) -> str:
    """The directives of the date, and of the clock, if more than a few words have a lone digit there."""
    clock = r"\d\d?(?::\d\d)+(?:[.,]\d+)?|\d\d? ?[時时点시].*"
    dates = words.first.replace(clock, "")
    lone_in_date = dates.contain(r"(?:^|\D)\d(?:\D|$)").any() and "%u" not in pattern
    lone_in_clock = words.first.contain(r"(?:^|\D)\d(?::\d\d| ?[時时点시])").any()
    return "dmV" * bool(lone_in_date) + "H" * bool(lone_in_clock)


def _fraction(words: Words) -> int:
    digits = re.findall(r"(?:\d\d\D?\d\d\D?\d\d[.,]|^\d{14})(\d+)", "\n".join(words.sample), re.MULTILINE)
    return min(9, max(map(len, digits), default=0))
