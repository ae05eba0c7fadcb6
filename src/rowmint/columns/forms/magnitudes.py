"""Numbers that are cut short with a letter for thousands, millions or billions, such as $56.7M."""

import re
from collections.abc import Sequence

import pyarrow as pa

from rowmint.columns.forms.words import Words

SPELLINGS = [("K", "k"), ("M", "m", "mn"), ("B", "bn")]  # of each power of 1,000
EXPONENTS = {letters: 3 * power for power, spellings in enumerate(SPELLINGS, 1) for letters in spellings}
MAGNITUDE = f"(?:{'|'.join(EXPONENTS)})"
DECIMALS = 3  # at most, before the letter


def magnitudes_of(words: Words, are_money: bool) -> list[str]:
    """How each power of 1,000 is written, or nothing if the letters could be a unit, or the ends of codes."""
    counts = {letters: words.contain(rf"\d{letters}$").sum() for letters in EXPONENTS}
    powers = {EXPONENTS[letters] for letters, count in counts.items() if count}
    if sum(counts.values()) < len(words) / 2 or (len(powers) < 2 and not are_money):
        return []
    return [max(spellings, key=counts.__getitem__) for spellings in SPELLINGS]


def without_magnitude(words: Words) -> Words:
    return words.replace(rf"(\d){MAGNITUDE}$", r"\1")


def in_full(words: Words, digits: Words) -> Words:
    """The words' `digits`, with an exponent for each one's letter."""

    def scaled(word: str, number: str) -> str:
        found = re.search(rf"\d({MAGNITUDE})$", word)
        return f"{number}e{EXPONENTS[found[1]]}" if found else number

    cells = map(scaled, words.cells.to_pylist(), digits.cells.to_pylist())
    return Words(pa.array(cells, digits.cells.type), digits.name)


def cut_short(number: float, magnitudes: Sequence[str]) -> tuple[float, str]:
    """What is left of a number before the largest magnitude that it reaches, and that magnitude."""
    for letters in reversed(magnitudes):
        if abs(number) >= (size := 10 ** EXPONENTS[letters]):
            return round(number / size, DECIMALS), letters
    return number, ""
