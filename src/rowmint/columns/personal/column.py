"""Names, e-mail addresses, phone numbers, street addresses and the like."""

import re
import string
from typing import Any, Literal

import numpy as np
import pandas as pd

from rowmint.columns.base import Observed
from rowmint.columns.invented import Invented, pick, scramble
from rowmint.columns.patterns import Serial, Template, fit_pattern
from rowmint.columns.personal.recognition import recognise
from rowmint.columns.vocabulary import faker_words
from rowmint.privacy import Protection, Reveals

RECIPES = {
    "name": "{first} {last}",
    "name, last first": "{last}, {first}",
    "first name": "{first}",
    "last name": "{last}",
    "e-mail address": "{first}.{last}{number}@example.com",
    "user name": "{first}_{last}{number}",
    "URL": "https://example.com/{last}/{number}",
    "IP address": "10.{octets}",
    "street address": "{house} {last} {street}",
}
CONTACTS = ("URL", "phone number", "IP address", "MAC address", "street address", "licence plate")


class Personal(Invented):
    kind: Literal["personal"] = "personal"
    what: str
    case: Literal["lower", "upper"] | None = None
    pattern: Serial | Template | None = None  # for what has no recipe

    @classmethod
    def claim(cls, seen: Observed) -> str | None:
        found = recognise(seen) if cls.can_hold(seen) else None
        return found and f"{found[1]}: {found[0]}"

    @classmethod
    def reveals(cls, seen: Observed) -> Reveals:
        what, _ = recognise(seen) or ("name", "")
        if what in ("first name", "last name"):
            return "name part"
        return "contact" if what in CONTACTS else "person"

    @classmethod
    def _learn(cls, seen: Observed, protection: Protection) -> dict[str, Any]:
        has_digits = seen.share(re.compile(r"\d").search) > 0.5
        what, _ = recognise(seen) or ("personal number" if has_digits else _name_style(seen), "")
        what = _name_style(seen) if what == "name" else what
        lower = what in ("e-mail address", "user name", "URL") or seen.share(str.islower) > 0.8
        return super()._learn(seen, protection) | {
            "what": what,
            "case": "upper" if seen.share(str.isupper) > 0.8 else "lower" if lower else None,
            "pattern": None if what in RECIPES and seen.is_text else fit_pattern(seen),
            "protection": f"each {what.split(',')[0]} is invented",
        }

    def invent(self, holders: np.ndarray, key: int) -> pd.Series:
        if self.pattern:
            return self.pattern.values(holders, key, self.form.type == "text")
        text = pd.Series("", range(len(holders)), "str")
        for literal, part, _, _ in string.Formatter().parse(RECIPES[self.what]):
            text = text + literal + (_part(part, holders, key) if part else "")
        return getattr(text.str, self.case)() if self.case else text


def _part(part: str, holders: np.ndarray, key: int) -> pd.Series:
    """One part of a recipe. A holder has the same first and last name in every column."""
    firsts, lasts = faker_words("person", "first_names"), faker_words("person", "last_names")
    name = scramble(holders, len(firsts) * len(lasts), key)
    match part:
        case "first":
            return pd.Series(pd.array(firsts, "str").take(name % len(firsts)))
        case "last":
            return pd.Series(pd.array(lasts, "str").take(name // len(firsts)))
        case "street":
            return pd.Series(pick(faker_words("address", "street_suffixes"), holders, key), dtype="str")
        case "house":
            return pd.Series(pick(np.arange(1, 10_000), holders, key + 1)).astype("str")
        case "octets":
            a, b, c = (pd.Series(scramble(holders, 2**24, key) >> shift & 255).astype("str") for shift in (16, 8, 0))
            return a + "." + b + "." + c
    return pd.Series(100 * (holders // (len(firsts) * len(lasts))) + pick(range(100), holders, key)).astype("str")


def _name_style(seen: Observed) -> str:
    if seen.share(lambda value: "," in value) > 0.5:
        return "name, last first"
    return "name" if seen.share(lambda value: " " in value) > 0.5 or seen.uniqueness > 0.95 else "first name"
