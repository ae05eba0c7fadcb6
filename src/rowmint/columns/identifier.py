"""Keys, serial numbers and other values that only tell rows or people apart."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd

from rowmint.columns.base import Observed
from rowmint.columns.invented import Invented
from rowmint.columns.patterns import Serial, Template, fit_pattern
from rowmint.columns.safety import Safety
from rowmint.columns.vocabulary import IDENTIFIERS, MEASURES, NUMBERED, PEOPLE, THINGS

MIN_ROWS = 20  # fewer values are distinct by chance
UUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24,}")


class Identifier(Invented):
    kind: Literal["identifier"] = "identifier"
    pattern: Serial | Template

    @classmethod
    def claim(cls, seen: Observed) -> str | None:
        if seen.is_target or not cls.can_hold(seen) or len(seen.distinct) < 3:
            return None
        header, unique = set(seen.header), seen.uniqueness > 0.95
        if seen.is_text and seen.share(re.compile(r"^\S*\d\S*$|^[-A-Z\d /.]*\d[-A-Z\d /.]*$").match) < 0.8:
            wordlike = not (unique and seen.share(lambda word: " " not in word) > 0.9)
            if wordlike and not (header & PEOPLE):
                return None
        joined = len(seen.header) == 1 and seen.header[0].endswith("id") and seen.header[0][:-2] in PEOPLE | THINGS
        if joined or IDENTIFIERS & {*seen.header[:1], *seen.header[-1:]}:
            about = {seen.header[0][:-2]} if joined else header
            if unique or about & PEOPLE or (len(seen.distinct) > MIN_ROWS and not about & THINGS):
                return "its name says that it identifies"
        if header & MEASURES:
            return None
        if NUMBERED & set(seen.header[-1:]) and (unique or (header & PEOPLE and len(seen.distinct) > MIN_ROWS)):
            return "its name says that it numbers rows or people"
        if seen.is_text:
            coded = unique and len(seen.present) >= MIN_ROWS / 2 and seen.share(re.compile(r"\S*\d\S*").fullmatch) > 0.8
            return "its values are codes that tell rows apart" if coded or seen.share(UUID.fullmatch) > 0.8 else None
        low, high = int(seen.present.min()), int(seen.present.max())
        if seen.uniqueness == 1 and len(seen.present) >= MIN_ROWS / 2 and high - low < 1.5 * len(seen.present):
            return "its values count the rows"
        if unique and len(seen.present) >= MIN_ROWS and low >= 10**8 and len(str(low)) == len(str(high)):
            return "its values are long numbers that tell rows apart"
        return "its values are too long to be quantities" if unique and high - low >= 2**53 else None

    @classmethod
    def _learn(cls, seen: Observed, safety: Safety) -> dict[str, Any]:
        return super()._learn(seen, safety) | {"pattern": fit_pattern(seen), "protection": "fresh identifiers"}

    def _invent(self, holders: np.ndarray, key: int) -> pd.Series:
        return self.pattern.values(holders, key, self.form.type == "text")
