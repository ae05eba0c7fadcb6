"""Which words are numbers, and which mark is the decimal one."""

import re

from rowmint.columns.forms.base import Habits
from rowmint.columns.forms.limits import limit_on
from rowmint.columns.forms.magnitudes import MAGNITUDE
from rowmint.columns.forms.words import Words
from rowmint.errors import RowmintError

CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|kr\.?|zł)"
UNITS = "kg|km/h|km|cm|mm|ml|mg|mph|months|min|lbs|years|hours|g|m|l|h|s"
SPACE = "[ \u00a0\u202f]"
PREFIX, SUFFIX = f"{CURRENCY}{SPACE}?", f"(?:{SPACE}?(?:%|{CURRENCY})|{SPACE}(?:{UNITS}))"
GROUPING = {".": "[, \u00a0\u202f'’]", ",": "[. \u00a0\u202f'’]"}


def _pattern(decimal: str) -> str:
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    whole = rf"(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:{GROUPING[decimal]}\d{{3}})+{lakhs})"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d{{1,3}})?"
    amount = rf"{digits}(?:{SUFFIX})?"
    sign = rf"[-−+]?(?:{PREFIX})?|{PREFIX}[-−]"
    return rf"(?:(?:{sign}){amount}|{digits}-|\((?:{PREFIX})?{amount}\)|[-+]?[iI]nf(?:inity)?)"


NUMBER = {mark: _pattern(mark) for mark in ".,"}
LIMIT = {mark: limit_on(NUMBER[mark]) for mark in ".,"}
CUT_SHORT = {mark: rf"-?(?:{PREFIX})?\d{{1,3}}(?:[{mark}]\d+)?{MAGNITUDE}" for mark in ".,"}
MAX_MINOR = 40  # the second part of a version is seldom higher, while cents run to 99
MAX_LONG_MINOR = 199  # likewise once it has passed 99, while thousandths run to 999
MANY_MINORS = 60  # of so many fractions, some would start with a zero


def decimal_marks(words: Words) -> list[str]:
    """The decimal marks under which every word is a number. A leading zero makes a code, not a number."""
    return [mark for mark in ".," if words.all_fit(NUMBER[mark])]


def are_versions(words: Words) -> bool:
    """Whether 1.10 comes after 1.9 here: the digits after the point count up, and some end in a zero that matters."""
    if not words.all_fit(r"\d+\.(?:0|[1-9]\d{0,3})"):
        return False
    versions = {tuple(map(int, word.split("."))) for word in words.sample}
    minors = {minor for _, minor in versions}
    highest = max(minors)
    is_counted = highest <= MAX_MINOR or 100 <= highest <= MAX_LONG_MINOR or len(minors) >= MANY_MINORS
    if not is_counted or len(str(min(minors))) == len(str(highest)):
        return False
    tens = [(major, minor) for major, minor in versions if minor and minor % 10 == 0]
    return any(
        (major, other) in versions
        for major, minor in tens
        for other in (int(str(minor).rstrip("0")), minor // 10, minor - 1, minor + 1)
    )


def choose_mark(words: Words, marks: list[str], habits: Habits) -> str:
    """The table's habit, unless the column itself speaks against it. Where neither settles 1,042, the user must."""
    usual = habits.decimal if habits.decimal in marks else marks[0]
    if len(marks) == 1 or habits.decimal_from == "option" or not (marked := words.contain(r"\d[.,]\d")).any():
        return usual
    if words.contain(r"^\W?[$£]\d+,").any():
        return "."
    example = words[marked].sample[0]
    has_comma = bool(re.search(r"\d,\d", example))
    as_thousands = "." if has_comma else ","
    # Fractions that are written to three places would be 800,000, and those that are cut short would be 1,25.
    has_hundreds = words.fit(r"\D*[1-9]\d\d\D*").any()
    looks_grouped = has_hundreds and words.contain(r"[.,]\d\d0").any()
    if looks_grouped and (usual == as_thousands or habits.decimal_from != "numbers"):
        return as_thousands
    is_open = habits.decimal_from == "nothing" and marked.all()
    if looks_grouped or (has_comma and (is_open or (has_hundreds and usual != as_thousands))):
        raise RowmintError(
            f"The column {words.name!r} holds {example!r}, which may be above a thousand or have decimals. "
            "Name the decimal mark with --decimal (decimal= in Python)."
        )
    return usual
