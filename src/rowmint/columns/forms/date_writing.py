"""Writing timestamps by a pattern, many times faster than `strftime` and in more ways."""

import re

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowmint.columns.forms.date_names import HALVES, MONTHS, WEEKDAYS, Names
from rowmint.sources.cells import from_arrow


def write_times(times: pd.Series, pattern: str, names: Names, unpadded: str, fraction: int) -> pd.Series:
    """`unpadded` lists the directives that have no leading zero, and `fraction` counts the digits of %f."""

    def number(directive: str, values: pd.Series, width: int) -> pa.Array:
        return pc.ascii_lpad(
            pa.array(values.to_numpy("int64")).cast("string"), 1 if directive in unpadded else width, "0"
        )

    def name(own: list[str], english: tuple[str, ...], values: pd.Series, is_short: bool) -> pa.Array:
        return pa.array(own or [each[:3] if is_short else each for each in english]).take(values.to_numpy("int64"))

    def field(directive: str) -> pa.Array:
        match directive:
            case "b" | "B":
                return name(names.months, MONTHS, times.dt.month - 1, directive.islower())
            case "a" | "A":
                return name(names.weekdays, WEEKDAYS, times.dt.day_of_week, directive.islower())
            case "p":
                return name(names.halves, HALVES, times.dt.hour // 12, False)
            case "d" if names.ordinal:
                return pa.array([_ordinal(day) for day in range(32)]).take(times.dt.day.to_numpy())
            case "f":
                return pc.utf8_slice_codeunits(pc.ascii_rpad(number("f", times.dt.microsecond, 6), 9, "0"), 0, fraction)
            case "y":
                return number("y", times.dt.year % 100, 2)
            case "I":
                return number("H", (times.dt.hour - 1) % 12 + 1, 2)
            case "G" | "V" | "u":
                part, width = {"G": ("year", 4), "V": ("week", 2), "u": ("day", 1)}[directive]
                return number(directive, times.dt.isocalendar()[part], width)
        part = {"Y": "year", "m": "month", "d": "day", "H": "hour", "M": "minute", "S": "second"}[directive]
        return number(directive, getattr(times.dt, part), 4 if directive == "Y" else 2)

    pieces = [field(piece) if at % 2 else piece for at, piece in enumerate(re.split("%(.)", pattern))]
    return from_arrow(pc.binary_join_element_wise(*pieces, ""), times.index)


def _ordinal(day: int) -> str:
    return f"{day}{'th' if 11 <= day <= 13 else {1: 'st', 2: 'nd', 3: 'rd'}.get(day % 10, 'th')}"
