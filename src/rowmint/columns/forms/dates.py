"""Dates and timestamps. The plain value is microseconds since 1970, in UTC where there is a zone."""

import datetime as dt
import re
from typing import Literal, Self

import numpy as np
import pandas as pd

from rowmint.columns.forms.base import Form, Habits, cast, holds_text, without_blanks
from rowmint.errors import RowmintError
from rowmint.privacy import MIN_HOLDERS, Protection
from rowmint.sources.cells import TEXT

MINUTE = 60_000_000
OFFSET = r"( ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))$"
YEARS = ("%Y", "%y")
DAY_FIRST = [f"%d{mark}%m{mark}{year}" for mark in "/.-" for year in YEARS]
MONTH_FIRST = [f"%m{mark}%d{mark}{year}" for mark in "/.-" for year in YEARS]
DATES = [
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", *DAY_FIRST, *MONTH_FIRST, "%Y%m%d", "%Y-%m", "%Y/%m", "%m/%Y"),
    *(f"%d{mark}{month}{mark}{year}" for mark in " -/" for month in ("%b", "%B") for year in YEARS),
    *(f"{month} {rest}" for month in ("%b", "%B") for rest in ("%d, %Y", "%d %Y", "%Y")),
    *("%d%b%Y", "%b-%Y", "%b-%y", "%a, %d %b %Y", "%A, %B %d, %Y", "%A, %d %B %Y"),
]
CLOCKS = ["%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M %p", "%I:%M%p"]
FORMATS = DATES + [date + gap + clock for date in DATES for gap in (" ", "T", ", ") for clock in CLOCKS if "%d" in date]
DATE_LIKE = (
    r"(?:19|20)\d{6}(?:[T ].*)?|\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}.*|\d{4}[-/]\d\d|\d\d/\d{4}|.*[A-Za-z]{3}.*\d\d.*"
)
MAX_FORMATS = 4
OFFSET_SLOTS = 16  # an offset's share of a month is kept to one part in this many


class DateForm(Form):
    type: Literal["date"] = "date"
    formats: list[str] = ["%Y-%m-%d %H:%M:%S"]  # those that the text is in; the first is written
    padded: bool = True  # days and months have leading zeros
    fraction: int = 6  # digits of a second
    offsets: list[list[str]] = []  # for each month of the year, the UTC offsets that the text ends with
    zone: str | None = None
    holder: Literal["timestamp", "date", "integer"] = "timestamp"

    @classmethod
    def read(cls, words: pd.Series, habits: Habits) -> "DateForm | None":
        if not words[:50].str.fullmatch(DATE_LIKE).all() or words.str.len().max() > 50:
            return None
        local, offsets = _split_offsets(words)
        formats = _find_formats(local, habits)
        if not formats:
            return None
        form = cls(dtype="datetime64[us]", formats=formats)
        form.padded = not (len(formats[0]) > 6 and local.str.contains(r"(?:^|[/. -])\d(?:[/., -]|$)").mean() > 0.05)
        form.padded |= "%f" in formats[0]
        form.fraction = int(local[:1000].str.extract(r":\d\d\.(\d+)")[0].str.len().fillna(0).max())
        if offsets.notna().any():
            form.zone, form.dtype = "UTC", "datetime64[us, UTC]"
            by_rows = Protection(min(MIN_HOLDERS, offsets.value_counts().max()))
            form.offsets = _offsets_by_month(offsets, _strptime(local, formats).dt.month, by_rows)
        return form

    def parse(self, raw: pd.Series) -> pd.Series:
        if holds_text(raw) or raw.dtype.kind in "iuf" or (raw.dtype == object and self.offsets):
            codes, distinct = pd.factorize(raw.astype("Int64" if raw.dtype.kind == "f" else raw.dtype).astype("str"))
            words = without_blanks(pd.Series(distinct, name=raw.name))
            local, offsets = _split_offsets(words)
            times = _strptime(local, [*self.formats, "ISO8601"])
            self._refuse_unread(words, times, f"a date written as {self.formats[0]}")
            shifted = _micros(times) - offsets.map(_minutes, na_action="ignore").astype("Int64") * MINUTE
            values = shifted.fillna(self.from_local(_micros(times)))
            return pd.Series(values.array.take(codes, allow_fill=True), raw.index, name=raw.name)
        times = raw if isinstance(raw.dtype, np.dtype | pd.DatetimeTZDtype) else raw.astype(object)
        times = pd.to_datetime(times)
        return _micros(times.dt.tz_convert(None)) if times.dt.tz else self.from_local(_micros(times))

    def protected(self, raw: pd.Series, protection: Protection) -> Self:
        form = super().protected(raw, protection)
        if not self.offsets or raw.dtype.kind == "M":  # a dtype's zone is no one's own
            return form
        local, offsets = _split_offsets(without_blanks(raw.astype(TEXT)).reset_index(drop=True))
        months = _strptime(local, [*self.formats, "ISO8601"]).dt.month
        return form.model_copy(update={"offsets": _offsets_by_month(offsets, months, protection)})

    def to_local(self, values: pd.Series) -> pd.Series:
        """What the clock on the wall showed."""
        return _micros(self._zoned(values).dt.tz_localize(None)) if self.zone else values

    def from_local(self, values: pd.Series) -> pd.Series:
        if not self.zone:
            return values
        summer = np.ones(len(values), bool)
        zoned = as_times(values).dt.tz_localize(self.zone, ambiguous=summer, nonexistent="shift_forward")
        return _micros(zoned.dt.tz_convert(None))

    def typed(self, values: pd.Series) -> pd.Series:
        return self._zoned(values) if self.zone else as_times(values)

    def restore(self, values: pd.Series) -> pd.Series:
        if self.holder == "integer":
            return cast(self.spell(values).astype("Int64"), self.dtype)
        if self.holder == "date":
            return cast(self.typed(values).dt.date, self.dtype)
        if self.offsets and self.dtype == "object" and not self.as_text:
            return self.spell(values).astype(object).map(pd.Timestamp, na_action="ignore").astype(object)
        return super().restore(values)

    def words(self, values: pd.Series) -> pd.Series:
        endings = pd.Series("", values.index, "str")
        times = self.typed(values)
        if self.offsets:
            picks = pd.util.hash_array(values.to_numpy("int64")) % np.uint64(len(self.offsets[0]))
            endings[:] = np.array(self.offsets)[times.dt.month - 1, picks]
            times = as_times(values + endings.map({each: _minutes(each) for each in set(endings)}) * MINUTE)
        text = times.dt.strftime(self.formats[0])
        if "%f" in self.formats[0]:
            text = text.str.replace(rf"(:\d\d\.\d{{0,{self.fraction}}})\d*", r"\1", regex=True)
        if not self.padded:
            text = text.str.replace(r"(^|[/. -])0(\d[/., :-])", r"\1\2", regex=True)
            text = text.str.replace(r"([/. -])0(\d[/., -])", r"\1\2", regex=True)
        return text + endings

    def _zoned(self, values: pd.Series) -> pd.Series:
        return as_times(values).dt.tz_localize("UTC").dt.tz_convert(self.zone)


def as_times(values: pd.Series, dtype: str = "datetime64[us]") -> pd.Series:
    return pd.Series(values.to_numpy("int64", na_value=np.iinfo("int64").min).view(dtype), values.index)


def _micros(times: pd.Series) -> pd.Series:
    ticks = times.dt.as_unit("us").to_numpy().view("int64")
    return pd.Series(pd.arrays.IntegerArray(ticks, times.isna().to_numpy()), times.index, name=times.name)


def day_orders(words: pd.Series) -> list[bool]:
    """Which of day-first (True) and month-first (False) can read a column of dates such as 03/04/2024."""
    if not words[:50].str.match(r"\d\d?[-/.]\d\d?[-/.]\d\d").all():
        return []
    parts = words.str.extract(r"^(\d\d?)[-/.](\d\d?)[-/.]\d\d").astype(float)
    return [day_first for day_first, month in ((True, 1), (False, 0)) if parts[month].max() <= 12]


def _find_formats(words: pd.Series, habits: Habits) -> list[str]:
    """Guess a format on one word, confirm it on all, and go on with the words that are left."""
    orders = day_orders(words)
    day_first = orders[0] if len(orders) == 1 else habits.day_first
    candidates = sorted(FORMATS, key=lambda each: each.startswith(tuple(MONTH_FIRST if day_first else DAY_FIRST)))
    counts: dict[str, int] = {}
    left = words
    while len(left) and len(counts) < MAX_FORMATS:
        fitting = [each for each in candidates if _fits(left.iloc[0], each)]
        if not fitting:
            return []
        unread = {each: left[_strptime(left, [each]).isna()] for each in fitting}
        best = min(fitting, key=lambda each: len(unread[each]))
        if len(unread[best]) == len(left):
            return []
        counts[best], left = len(left) - len(unread[best]), unread[best]
    if len(left) or ("%Y%m%d" in counts and not words.str.match(r"(19|20)\d{6}").all()):
        return []
    if len(orders) == 2 and day_first is None:
        return _find_formats(words, Habits(day_first=_settle_day_order(words)))
    return sorted(counts, key=lambda each: ("%M" not in each, -counts[each]))  # midnight may be left unwritten


def _settle_day_order(words: pd.Series) -> bool:
    first, second = (words.str.extract(r"^(\d+)\D(\d+)")[part].astype(int) for part in (0, 1))
    if "." in words.iloc[0][:3] or (first == second).all():
        return True  # dots go with day-first dates
    if (first == 1).all() or (second == 1).all():
        return bool((first == 1).all())  # the first of each month
    raise RowmintError(
        f"The dates in {words.name!r}, such as {words[first != second].iloc[0]!r}, could be day-first or month-first. "
        "Say which with --day-first or --month-first (day_first= in Python)."
    )


def _fits(word: str, pattern: str) -> bool:
    if re.sub(r"%.|[^-/.:,]", "", pattern) != re.sub(r"[^-/.:,]", "", word):
        return False  # other punctuation; this spares compiling hundreds of patterns
    try:
        dt.datetime.strptime(re.sub(r"(\.\d{6})\d+", r"\1", word), pattern)
    except ValueError:
        return False
    return True


def _strptime(words: pd.Series, formats: list[str]) -> pd.Series:
    times = pd.Series(pd.NaT, words.index, "datetime64[us]", name=words.name)
    for pattern in formats:
        left = words[times.isna() & words.notna()]
        times = times.fillna(pd.to_datetime(left, format=pattern, errors="coerce").dt.as_unit("us"))
    return times


def _split_offsets(words: pd.Series) -> tuple[pd.Series, pd.Series]:
    zoned = words.str.contains(":\\d\\d[^-+]*" + OFFSET.replace("(", "(?:", 1))
    offsets = words[zoned].str.extract(OFFSET)[0].reindex(words.index)
    return words.mask(zoned, words.str.replace(OFFSET, "", regex=True)), offsets


def _minutes(offset: str) -> int:
    digits = re.sub(r"\D", "", offset).ljust(4, "0")
    return (int(digits[:2]) * 60 + int(digits[2:])) * (-1 if "-" in offset else 1)


def _offsets_by_month(offsets: pd.Series, months: pd.Series, protection: Protection) -> list[list[str]]:
    """Each month's common offsets, repeated in proportion, so that summer time stays in summer."""

    def common(rows: pd.Series) -> np.ndarray:
        held = (rows & offsets.notna()).to_numpy()
        codes, distinct = pd.factorize(offsets[held], sort=True)
        return distinct.to_numpy()[np.sort(codes[protection.rows(held).is_common(codes, len(distinct))[codes]])]

    def slots(ordered: np.ndarray) -> list[str]:
        return np.repeat(ordered, OFFSET_SLOTS)[len(ordered) // 2 :: len(ordered) or 1].tolist()

    all_year = slots(common(offsets.notna())) or ["+00:00"] * OFFSET_SLOTS
    return [slots(common(months == month)) or all_year for month in range(1, 13)]
