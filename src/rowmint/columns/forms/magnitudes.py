"""Numbers that are cut short with a letter for thousands, millions or billions, such as $56.7M."""

import math
import re
from collections.abc import Sequence

from rowmint.columns.forms.words import Words

CAPITALS, SMALL = ["K", "M", "B"], ["k", "m", "bn"]
EXPONENTS = {letters: 3 * power for ladder in (CAPITALS, SMALL) for power, letters in enumerate(ladder, 1)}
MAGNITUDE = f"(?:{'|'.join(EXPONENTS)})"
DECIMALS = 3  # at most, before the letter


def magnitudes_of(words: Words, are_money: bool) -> list[str]:
    """The letters in the case that most words have, or none if they could be a unit, or the ends of codes."""
    counts = {letters: words.contain(rf"\d{letters}$").sum() for letters in EXPONENTS}
    are_sizes = are_money or (counts["k"] + counts["K"] and counts["M"])
    if sum(counts.values()) < len(words) / 2 or not are_sizes:
        return []
    return max(CAPITALS, SMALL, key=lambda ladder: sum(counts[letters] for letters in ladder))


def without_magnitude(words: Words) -> Words:
    return words.replace(rf"(\d){MAGNITUDE}$", r"\1")


def in_full(words: Words, digits: Words) -> Words:
    """The words' `digits`, with an exponent for each one's letter."""

    def scaled(number: str, word: str) -> str:
        found = re.search(rf"\d({MAGNITUDE})$", word)
        return f"{number}e{EXPONENTS[found[1]]}" if found else number

    return digits.rewritten(scaled, words)


def cut_short(number: float, magnitudes: Sequence[str]) -> tuple[float, str]:
    """What is left of a number before the largest magnitude that it reaches, and that magnitude."""
    for letters in reversed(magnitudes):
        if (size := 10 ** EXPONENTS[letters]) <= abs(number) < math.inf:
            return round(number / size, DECIMALS), letters
    return number, ""
