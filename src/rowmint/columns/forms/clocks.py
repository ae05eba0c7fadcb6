"""Times of day and durations. The plain value is microseconds."""

from typing import Literal

import pandas as pd

from rowmint.columns.forms.base import Form, Habits, cast, without_blanks
from rowmint.columns.forms.dates import MINUTE, as_times

SECOND, HOUR, DAY = MINUTE // 60, 60 * MINUTE, 24 * 60 * MINUTE
CLOCK = (
    r"^(?:(?P<days>-?\d{1,6}) days?,? \+?)?(?P<sign>-)?(?P<hours>\d{1,5}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d)(?:\.(?P<fraction>\d+))?)?(?P<half> ?[AaPp][Mm])?$"
)


class ClockForm(Form):
    type: Literal["clock"] = "clock"
    days: bool = False  # written "2 days 03:00:00"
    padded: bool = True  # hours have a leading zero
    seconds: bool = True
    fraction: int = 0  # digits of a second
    halves: tuple[str, str] | None = None  # AM and PM, as written
    holder: Literal["timedelta", "time"] = "timedelta"

    @classmethod
    def read(cls, words: pd.Series, habits: Habits) -> "ClockForm | None":
        if not all(part.str.match(CLOCK).all() for part in (words[:50], words)):
            return None
        parts = words.str.extract(CLOCK)
        form = cls(dtype="timedelta64[us]", days=parts.days.notna().any(), seconds=parts.seconds.notna().any())
        form.padded = bool((parts.hours.str.len() > 1).all())
        form.fraction = min(6, int(parts.fraction.str.len().fillna(0).max()))
        for half in parts.half.dropna()[:1]:
            form.halves = (half.replace("P", "A").replace("p", "a"), half.replace("A", "P").replace("a", "p"))
        return form

    def parse(self, raw: pd.Series) -> pd.Series:
        if raw.dtype.kind == "m":
            return (raw.astype("timedelta64[us]").astype("int64").astype("Int64")).mask(raw.isna())
        words = without_blanks(raw.astype("str"))
        parts = words.str.extract(CLOCK)
        self._refuse_unread(words, parts.hours, "a time such as 14:30")
        days, hours, minutes, seconds = (
            parts[unit].astype("Int64") for unit in ("days", "hours", "minutes", "seconds")
        )
        hours = hours.mask(parts.half.notna(), hours % 12 + 12 * parts.half.str.lower().str.contains("p"))
        fraction = parts.fraction.fillna("").str[:6].str.ljust(6, "0").astype("Int64")
        clock = hours * HOUR + minutes * MINUTE + seconds.fillna(0) * SECOND + fraction
        return (days.fillna(0) * DAY + clock.mask(parts.sign.notna(), -clock)).rename(raw.name)

    def typed(self, values: pd.Series) -> pd.Series:
        return as_times(values, "timedelta64[us]")

    def restore(self, values: pd.Series) -> pd.Series:
        return cast(as_times(values).dt.time, self.dtype) if self.holder == "time" else super().restore(values)

    def words(self, values: pd.Series) -> pd.Series:
        return pd.Series([self._word(value) for value in values.tolist()], dtype="str")

    def _word(self, value: int) -> str:
        before, after = "-" * (value < 0), ""
        if self.days:
            before, value = f"{value // DAY} days {'+' * (value < 0)}", value % DAY
        hours, rest = divmod(abs(value), HOUR)
        if self.halves:
            hours, after = (hours - 1) % 12 + 1, self.halves[hours >= 12]
        seconds = f":{rest % MINUTE // SECOND:02}" * self.seconds
        fraction = f".{rest % SECOND:06}"[: self.fraction + 1] * bool(self.fraction)
        return f"{before}{hours:0{1 + self.padded}}:{rest // MINUTE:02}{seconds}{fraction}{after}"
