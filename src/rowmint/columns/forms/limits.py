"""Limits among numbers, such as `<0.5` and `90+`. Each is read as a number that just meets it."""

import re
from decimal import Decimal

from rowmint.columns.forms.words import Words

BEFORE, AFTER = r"(?:[<>]=?|[≤≥]) ?", r"\+"
MAX_PLUSES = 3  # a scale has one top. More are grades, such as 7+


def limit_on(number: str) -> str:
    """The pattern of a limit, given that of a number."""
    return f"{BEFORE}(?:{number})|(?:{number}){AFTER}"


def are_limits(words: Words, among: int) -> bool:
    """Whether some marked words are limits, and not the grades or bands that a column of so many words consists of."""
    is_countable = not words.any_contains(r"\d{16}")
    return 0 < len(words) < among / 2 and words.contain(AFTER + "$").sum() <= MAX_PLUSES and is_countable


def unmarked(words: Words) -> Words:
    return words.replace(f"^{BEFORE}|{AFTER}$", "")


def just_meeting(words: Words, digits: Words) -> Words:
    """The words' `digits`, where a strict limit's are moved by one in their last place: `<0.5` gives 0.4."""
    if not words.any_contains("^[<>]"):
        return digits

    def moved(number: str, word: str) -> str:
        if not re.match("[<>][^=]", word) or not isinstance(place := Decimal(number).as_tuple().exponent, int):
            return number
        return str(Decimal(number) + Decimal(-1 if word[0] == "<" else 1).scaleb(place))

    return digits.rewritten(moved, words)
