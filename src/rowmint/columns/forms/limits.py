"""Limits among numbers, such as `<0.5` and `90+`. Each is read as the nearest number that meets it."""

import re
from decimal import Decimal

import pyarrow as pa

from rowmint.columns.forms.words import Words

BEFORE, AFTER = r"(?:[<>]=?|[≤≥]) ?", r"\+"


def limit_on(number: str) -> str:
    """The pattern of a limit, given that of a number."""
    return f"{BEFORE}(?:{number})|(?:{number}){AFTER}"


def unmarked(words: Words) -> Words:
    return words.replace(f"^{BEFORE}|{AFTER}$", "")


def nearest_meeting(words: Words, digits: Words) -> Words:
    """The words' `digits`, where a strict limit's are moved by one in their last place: `<0.5` gives 0.4."""
    if not words.any_contains("^[<>]"):
        return digits

    def moved(word: str, number: str) -> str:
        if not re.match("[<>][^=]", word) or not isinstance(place := Decimal(number).as_tuple().exponent, int):
            return number
        return str(Decimal(number) + Decimal(-1 if word[0] == "<" else 1).scaleb(place))

    cells = map(moved, words.cells.to_pylist(), digits.cells.to_pylist())
    return Words(pa.array(cells, digits.cells.type), digits.name)
