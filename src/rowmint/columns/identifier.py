"""Keys, serial numbers and other values that only tell rows or people apart."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd

from rowmint.columns.base import Draw
from rowmint.columns.codes import CODE_WORD, are_acronyms, are_epoch_times
from rowmint.columns.invented import Invented
from rowmint.columns.keyed_random import salted
from rowmint.columns.observed import InTable, Observed
from rowmint.columns.patterns import Serial, Template, fit_pattern
from rowmint.columns.scale import EXACT
from rowmint.columns.vocabulary import IDENTIFIERS, MEASURES, NUMBERED, PEOPLE, THINGS
from rowmint.privacy import Protection

MIN_ROWS = 20  # fewer values are distinct by chance
UNIQUE = 0.95  # the share of distinct values that a few duplicate rows would leave
LONG, TOO_LONG = 10**8, 10**14  # an amount may be the former, but nothing is measured to so many digits as the latter
# A measure has about half as many ties as values that are 1 apart. With this many of those and no tie, it is none.
MIN_NEIGHBOURS = 12
CODE, TOKEN = re.compile(r"\S*\d\S*|[-A-Z\d /.]*\d[-A-Z\d /.]*"), re.compile(r"\S+")
WORDS = re.compile(r"\D*[^\W\d_]{3}\D*")
UUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24,}")


class Identifier(Invented):
    kind: Literal["identifier"] = "identifier"
    pattern: Serial | Template
    is_reference: bool = False  # its values are those of the table's key, whose pattern and salt it has

    @classmethod
    def claim(cls, seen: Observed) -> str | None:
        if seen.is_target or not cls.can_hold(seen) or seen.cardinality < 3:
            return None
        by_values = None if MEASURES & set(seen.header) else (_codes if seen.is_text else _serials)(seen)
        return _named(seen) or by_values

    @classmethod
    def _learn(cls, seen: Observed, protection: Protection) -> dict[str, Any]:
        pattern = _numbered_label(seen) or fit_pattern(seen, protection)
        return super()._learn(seen, protection) | {"pattern": pattern, "protection": "fresh identifiers"}

    def _decode(self, codes: np.ndarray, draw: Draw) -> pd.Series:
        """A reference points to an earlier row of its batch, so the row is there and there is no loop."""
        if not self.is_reference:
            return super()._decode(codes, draw)
        rows = np.arange(len(codes))
        parents = np.minimum(self._holders(rows, draw.key), rows - 1)
        return self.invent(draw.start + parents.clip(0), draw).mask((parents < 0) & self.has_missing)

    def invent(self, holders: np.ndarray, draw: Draw) -> pd.Series:
        return self.pattern.values(holders, salted(draw.key, self.salt), self.form.type == "text")


def _numbered_label(seen: Observed) -> Serial | None:
    """Keys in words, such as the names of firms, become `Firm 1`, `Firm 2`. Random letters would be unreadable."""
    if seen.share(WORDS.fullmatch) < 0.7 or seen.share(lambda value: " " in value) < 0.2:
        return None
    *_, subject = "item", *(word for word in seen.header if word not in IDENTIFIERS | NUMBERED | {"name"})
    head = subject.capitalize() + " "
    if InTable.of(seen).taken.str.fullmatch(rf"(?i){head}\d+").any():
        return None
    return Serial(heads=[head], width=0, vacancy=None, stretches=[(1, 2**62)])


def _named(seen: Observed) -> str | None:
    """A repeating identifier of a thing, such as `product_id`, is left to be a category."""
    words, unique, many = seen.header, seen.uniqueness > UNIQUE, seen.cardinality > MIN_ROWS
    if len(words) == 1 and words[0].endswith("id") and words[0][:-2] in PEOPLE | THINGS:
        words = [words[0][:-2], "id"]
    of_people, of_things = bool(PEOPLE & set(words)), bool(THINGS & set(words))
    tokens = not seen.is_text or seen.share(CODE.fullmatch) >= 0.8 or (unique and seen.share(TOKEN.fullmatch) > 0.9)
    if not (tokens or of_people):
        return None
    if IDENTIFIERS & {*words[:1], *words[-1:]} and (unique or of_people or (many and not of_things)):
        return "its name says that it identifies"
    if NUMBERED & set(words[-1:]) and not MEASURES & set(words) and (unique or (of_people and many)):
        return "its name says that it numbers rows or people"
    return None


def _codes(seen: Observed) -> str | None:
    distinct = seen.uniqueness > UNIQUE and len(seen.present) >= MIN_ROWS / 2
    are_codes = distinct and (seen.share(CODE_WORD.fullmatch) > 0.8 or are_acronyms(seen))
    if are_codes or seen.share(UUID.fullmatch) > 0.8:
        return "its values are codes that tell rows apart"
    return None


def _serials(seen: Observed) -> str | None:
    low, high, rows = int(seen.lowest), int(seen.highest), len(seen.present)
    if seen.uniqueness == 1 and rows >= MIN_ROWS / 2 and high - low < 1.5 * rows:
        return "its values count the rows"
    if seen.uniqueness <= UNIQUE or are_epoch_times(low, high):
        return None
    too_long = high - low >= EXACT or (rows >= MIN_ROWS and low >= TOO_LONG and len(str(low)) == len(str(high)))
    if too_long or (low >= LONG and seen.uniqueness == 1 and _neighbours(seen) >= MIN_NEIGHBOURS):
        return "its values are long numbers that tell rows apart"
    return None


def _neighbours(seen: Observed) -> int:
    return int((np.diff(seen.ranked.distinct) == 1).sum())
