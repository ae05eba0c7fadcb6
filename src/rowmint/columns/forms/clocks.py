"""Times of day and durations. The plain value is microseconds."""

import re
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rowmint.columns.forms.base import Form, Habits
from rowmint.columns.forms.ticks import DAY, HOUR, MINUTE, SECOND, as_times
from rowmint.columns.forms.words import Words, by_row
from rowmint.sources.cells import TEXT

CLOCK = (
    r"(?:(?P<days>-?\d{1,6}) days?,? \+?)?(?P<sign>-)?(?P<hours>\d{1,5}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d)(?:\.(?P<fraction>\d+))?)?(?P<half> ?[AaPp][Mm])?"
)
DOTTED = r"(?:[01]?\d|2[0-4])\.[0-5]\d\.[0-5]\d"  # without the seconds it would be a number
LAP, SPLIT = r"[0-5]?\d:[0-5]\d\.\d+", r"[0-5]?\d\.\d+"  # a stopwatch's minutes, and the seconds that may be among them


class ClockForm(Form):
    type: Literal["clock"] = "clock"
    days: bool = False  # written "2 days 03:00:00"
    padded: bool = True  # hours have a leading zero
    mark: Literal[":", "."] = ":"
    leads_with: Literal["hours", "minutes", "seconds"] = "hours"  # larger units are left out where they are 0
    seconds: bool = True
    fraction: int = 0  # digits of a second
    halves: tuple[str, str] | None = None  # AM and PM, as written
    holder: Literal["timedelta", "time"] = "timedelta"

    @classmethod
    def read(cls, words: Words, habits: Habits) -> "ClockForm | None":
        dotted = words.all_fit(DOTTED) and words.contain(r"\.0").any()  # as a version number has not
        words = words.replace(r"\.", ":") if dotted else words
        form = cls(dtype="timedelta64[us]", mark="." if dotted else ":")
        if words.any_contains(f"^{LAP}$"):
            form.leads_with = "seconds" if words.any_contains(f"^{SPLIT}$") else "minutes"
        written, words = words, form._with_hours(words)
        if not words.all_fit(CLOCK):
            return None
        form.days, form.seconds = bool(words.contain("day").any()), bool(words.contain(r":\d\d:").any())
        form.padded = bool(written.contain(r"^[^:]*\d\d:").all())
        form.fraction = min(6, max(map(len, re.findall(r"\.(\d+)", " ".join(words.sample))), default=0))
        for half in re.findall(" ?[AaPp][Mm]", "\n".join(words.sample))[:1]:
            form.halves = (half.replace("P", "A").replace("p", "a"), half.replace("A", "P").replace("a", "p"))
        return form

    def parse(self, raw: pd.Series) -> pd.Series:
        if raw.dtype.kind == "m":
            return (raw.astype("timedelta64[us]").astype("int64").astype("Int64")).mask(raw.isna())
        words, places = Words.indexed(raw)
        words = self._with_hours(words.replace(r"^(\d\d?)\.(\d\d)\.(\d\d)$", r"\1:\2:\3"))
        fits = words.fit(CLOCK)
        places, words = self._readable(words, places, fits, "a time such as 14:30"), words[fits]
        parts = pc.extract_regex(words.cells, f"^{CLOCK}$")
        days, hours, minutes, seconds = (
            pc.ascii_lpad(parts.field(unit), 1, "0").cast("int64").to_numpy()
            for unit in ("days", "hours", "minutes", "seconds")
        )
        fraction = pc.utf8_slice_codeunits(pc.ascii_rpad(parts.field("fraction"), 6, "0"), 0, 6).cast("int64")
        hours = np.where(words.contain("[Mm]$"), hours % 12 + 12 * words.contain("[Pp][Mm]$"), hours)
        clock = hours * HOUR + minutes * MINUTE + seconds * SECOND + fraction.to_numpy()
        return by_row(days * DAY + np.where(words.contain(r"-\d+:"), -clock, clock), places, raw)

    def typed(self, values: pd.Series) -> pd.Series:
        return as_times(values, "timedelta64[us]")

    def words(self, values: pd.Series) -> pd.Series:
        return pd.Series([self._word(value) for value in values.tolist()], dtype=TEXT)

    def _held(self, values: pd.Series) -> pd.Series:
        return as_times(values).dt.time if self.holder == "time" else self.typed(values)

    def _with_hours(self, words: Words) -> Words:
        if self.leads_with == "hours":
            return words
        for short, start in ((r"\d", "0"), (r"\d\d", "0:"), (r"\d:\d\d", "0"), (r"\d\d:\d\d", "0:")):
            words = words.replace(rf"^({short}(?:\.\d+)?)$", rf"{start}\1")
        return words

    def _word(self, value: int) -> str:
        before, after = "-" * (value < 0), ""
        if self.days:
            before, value = f"{value // DAY} days {'+' * (value < 0)}", value % DAY
        hours, rest = divmod(abs(value), HOUR)
        if self.halves:
            hours, after = (hours - 1) % 12 + 1, self.halves[hours >= 12]
        parts = [hours, *divmod(rest // SECOND, 60)][: 2 + self.seconds]
        for _ in range(["hours", "minutes", "seconds"].index(self.leads_with)):
            parts = parts if parts[0] else parts[1:]
        clock = self.mark.join([f"{parts[0]:0{1 + self.padded}}", *(f"{part:02}" for part in parts[1:])])
        fraction = f".{rest % SECOND:06}"[: self.fraction + 1] * bool(self.fraction)
        return f"{before}{clock}{fraction}{after}"
