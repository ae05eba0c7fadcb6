"""Names, e-mail addresses, phone numbers, street addresses and the like."""

import re
import string
from typing import Any, Literal

import numpy as np
import pandas as pd

from rowmint.columns.base import Observed
from rowmint.columns.invented import Invented, pick, scramble
from rowmint.columns.patterns import Serial, Template, fit_pattern
from rowmint.columns.vocabulary import PEOPLE, THINGS, faker_words, known_names
from rowmint.privacy import Protection, Reveals

EMAIL = r"[^@\s]+@[^@\s]+\.[A-Za-z]{2,}"
URL = r"(?:https?://|www\.)\S+"
PHONE = r"\+\d[\d ().-]{7,}\d|\(?\d{3}\)?[ .-] ?\d{3}[ .-]\d{4}"
CONTACT = f"{EMAIL}|{PHONE}"  # never kept, in whatever column
STREETS = "street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|pl|terrace|square|close"
BY_VALUE = {
    "e-mail address": EMAIL,
    "URL": URL,
    "phone number": rf"(?:\+?1[ .-])?(?:{PHONE})(?: ?(?:x|ext\.?) ?\d+)?",
    "IP address": r"(?:\d{1,3}\.){3}\d{1,3}",
    "street address": rf"(?is)\d+\w? .*\b(?:{STREETS})\b.*|\D*(?:stra(?:ss|ß)e|str\.|weg|straat|gasse) \d+.*",
    "personal number": r"\d{3}-\d\d-\d{4}|[A-Z]{2}\d\d(?: ?[A-Z\d]{4}){3,7}[ A-Z\d]{0,4}|(?:\d{4}[ -]){3}\d{4}",
}
BY_HEADER = {
    "e-mail address": "e ?mail|courriel|correo",
    "IP address": "ip",
    "URL": "url|website|homepage",
    "user name": "user ?name|login|handle|nickname|screen ?name",
    "first name": "(?:first|given|middle|fore|f) ?name|vorname|prénom|prenom",
    "last name": "(?:last|family|sur|maiden|l) ?name|nachname|apellidos?",
    "phone number": "(?:tele|cell)?phone|mobile|tel|fax|telefon|teléfono|téléphone",
    "street address": "address|addr|street|adresse|anschrift|strasse|straße|dirección",
    "personal number": "ssn|social security|passport|iban|(?:credit|debit) card|card (?:number|no)|password",
}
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
NAME_WORDS = {"name", "names", "fullname", "nom", "nombre", "nome", "naam"}


class Personal(Invented):
    kind: Literal["personal"] = "personal"
    what: str
    case: Literal["lower", "upper"] | None = None
    pattern: Serial | Template | None = None  # for what has no recipe

    @classmethod
    def claim(cls, seen: Observed) -> str | None:
        found = _recognise(seen) if cls.can_hold(seen) else None
        return found and f"{found[1]}: {found[0]}"

    @classmethod
    def reveals(cls, seen: Observed) -> Reveals:
        what, _ = _recognise(seen) or ("name", "")
        if what in ("first name", "last name"):
            return "name part"
        return "contact" if what in ("URL", "phone number", "IP address", "street address") else "person"

    @classmethod
    def _learn(cls, seen: Observed, protection: Protection) -> dict[str, Any]:
        has_digits = seen.share(re.compile(r"\d").search) > 0.5
        what, _ = _recognise(seen) or ("personal number" if has_digits else _name_style(seen), "")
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


def _recognise(seen: Observed) -> tuple[str, str] | None:
    """What a column holds and how that shows, or None if it is not personal."""
    if seen.is_text:
        for what, pattern in BY_VALUE.items():
            if seen.share(re.compile(pattern).fullmatch) >= 0.5:
                return what, "by its values"
    for what, pattern in BY_HEADER.items():
        if re.search(rf"\b(?:{pattern})\b", " ".join(seen.header)) and _could_be(what, seen):
            return what, "by its name"
    if seen.is_text and len(seen.distinct) >= 2 and (how := _shows_names(seen)):
        return _name_style(seen), how
    return None


def _could_be(what: str, seen: Observed) -> bool:
    """A header's word is not enough: `email_opt_in`, `phone_brand` and `address_city` hold nothing personal."""
    if what in ("phone number", "personal number") and "password" not in seen.header:
        digits = 6 if what == "phone number" or seen.is_whole else 3
        return seen.share(lambda value: sum(map(str.isdigit, value)) >= digits) > 0.5
    if not seen.is_text or seen.header[-1] in THINGS | {"zip", "zipcode", "postcode", "code", "domain"}:
        return False
    marks = {"e-mail address": "@", "URL": r"\.", "IP address": "[.:]", "street address": r"\w \w"}
    return seen.share(re.compile(marks.get(what, r"\w")).search) > 0.3 and len(seen.distinct) > 2


def _shows_names(seen: Observed) -> str | None:
    header = set(seen.header)
    named, about_things = bool(header & NAME_WORDS), header & THINGS and not set(seen.header[-2:]) & PEOPLE
    if about_things or seen.share(lambda value: re.search(r"\d", value) or len(value.split()) > 6) > 0.2:
        return None
    if named and (header & PEOPLE or "fullname" in header or header >= {"full", "name"}):
        return "by its name"
    if header <= NAME_WORDS and named and seen.share(lambda value: len(value.split()) <= 3) > 0.7:
        return "by its name"
    several_words = seen.share(lambda value: len(value.split()) > 1 and not value.islower()) > 0.7
    if PEOPLE & set(seen.header[-1:]) and several_words and len(seen.distinct) >= 10:
        return "by its name"
    hinted = named or header & PEOPLE
    if not hinted and len(seen.distinct) < (3 if several_words else 20):
        return None

    def has_first_name(value: str) -> bool:
        words = re.findall(r"[^\W\d]{3,}", value.lower())
        return (hinted or len(words) <= 3) and not known_names("first_names").isdisjoint(words)

    return "by its values" if seen.share(has_first_name) >= (0.4 if hinted else 0.7) else None


def _name_style(seen: Observed) -> str:
    if seen.share(lambda value: "," in value) > 0.5:
        return "name, last first"
    return "name" if seen.share(lambda value: " " in value) > 0.5 or seen.uniqueness > 0.95 else "first name"
