"""What personal value a column holds. Check digits, shapes and lists of names decide; a header is the last resort."""

import ipaddress
import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from rowmint.columns.codes import NARROW
from rowmint.columns.observed import Observed
from rowmint.columns.personal.name_evidence import are_user_names, name_part
from rowmint.columns.personal.phones import PHONE, are_phone_numbers
from rowmint.columns.personal.schemes import NINO, SSN, compact, find_scheme, is_card, is_iban, mostly_valid
from rowmint.columns.personal.street_evidence import are_addresses
from rowmint.columns.vocabulary import IDENTIFIERS, THINGS

EMAIL = r"[^@\s]+@[^@\s]+\.[^\W\d]{2,}"
CONTACT = f"{EMAIL}|{PHONE}"  # never kept, in whatever column
NUMBER_SHAPES = [  # personal whether or not a check digit holds
    SSN,
    NINO,
    r"[0-3]\d[01]\d{3}[-A]\d{3}[\dA-Y]",  # Denmark and Finland
    r"(?:\d{3}\.){2}\d{3}-\d\d",  # Brazil
    r"[A-Z]{3}P[A-Z]\d{4}[A-Z]",  # India
    r"(?:[\d*Xx]{4}[ -]){3}\d{4}",  # cards
    r"[A-Z]{2}\d\d(?: [A-Z\d]{4}){3,7}[ A-Z\d]{0,4}",  # bank accounts
]
BY_SHAPE = {
    "e-mail address": EMAIL,
    "URL": r"(?:https?://|www\.)\S+",
    "MAC address": r"(?i)[0-9a-f]{2}([:-])(?:[0-9a-f]{2}\1){4}[0-9a-f]{2}|(?:[0-9a-f]{4}\.){2}[0-9a-f]{4}",
    "personal number": "|".join(NUMBER_SHAPES),
}
BY_HEADER = {
    "e-mail address": "e ?mail|courriel|correo",
    "IP address": "ip",
    "URL": "url|website|homepage",
    "user name": "user ?name|login|handle|nickname|screen ?name",
    "first name": "(?:first|given|middle|fore|f) ?name|vorname|prénom|prenom|voornaam",
    "last name": "(?:last|family|sur|maiden|l) ?name|nachname|familienname|apellidos?|cognome|achternaam",
    "phone number": "(?:tele|cell)?phone|mobile|tel|fax|tel[eé]f[oó]n[a-z]*|téléphone",
    "street address": "address|addr|street|adresse|anschrift|strasse|straße|dirección",
    "licence plate": "plate",
    "personal number": "ssn|social security|passport|iban|(?:credit|debit) card|card (?:number|no)|password",
}
PLATE = re.compile(r"(?=.*\d)(?=.*[^\W\d])[^\W_a-z]{1,7}(?:[ ·•-][^\W_a-z]{1,6}){0,3}")
UNBROKEN_PLATE = re.compile(
    r"[A-Z]{2}\d\d[A-Z]{3}|[A-Z]{2}\d{3,4}[A-Z]{2}|\d{4}[B-Z]{3}|\d[A-Z]{3}\d{3}|[A-Z]{3}\d[A-Z]\d\d"
)
POSTCODE = re.compile(r"[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d|\d{4} ?[A-Z]{2}")
MIN_PLATES = 20
IN_TURN = 0.5  # of the rows, by which steps one way outnumber those the other way


class Finding(NamedTuple):
    what: str
    how: str


def recognise(seen: Observed) -> Finding | None:
    """What a column holds and how that shows, or None if it is not personal."""
    if what := _by_check_digits(seen):
        return Finding(what, "by its check digits")
    if what := _by_shape(seen):
        return Finding(what, "by its values")
    header = re.sub(r"\bname (\w+)$", r"name \1 name", " ".join(seen.header))  # `nameLast` is a last name
    for what, pattern in BY_HEADER.items():
        if re.search(rf"\b(?:{pattern})\b", header) and _could_be(what, seen):
            return Finding(what, "by its name")
    what = _by_words(seen) if seen.is_text else None
    return Finding(what, "by its values") if what else None


def what_it_holds(seen: Observed) -> str:
    """For a column that is known to be personal, if only because the user says so."""
    if found := recognise(seen):
        return found.what
    if not seen.is_text or seen.share(re.compile(r"\d").search) > 0.5:
        return "personal number"
    return "name" if seen.share(lambda value: " " in value) > 0.5 or seen.uniqueness > 0.95 else "first name"


def spelled(seen: Observed) -> list[str]:
    """Some of the distinct values, with whole numbers as bare digits."""
    return seen.examples if seen.is_text else [example.removesuffix(".0") for example in seen.examples]


def _by_check_digits(seen: Observed) -> str | None:
    if not seen.is_text and (seen.ranked.distinct < 10**7).all():
        return None
    numbers = [compact(value) for value in spelled(seen)]
    if mostly_valid(numbers, is_iban, least=2):
        return "IBAN"
    if find_scheme(numbers):
        return "personal number"
    return "card number" if mostly_valid(numbers, is_card, least=5) else None


def _by_shape(seen: Observed) -> str | None:
    if seen.is_text:
        for what, pattern in BY_SHAPE.items():
            if seen.share(re.compile(pattern).fullmatch) >= 0.5:
                return what
        if seen.share(_is_ip_address) >= 0.5:
            return "IP address"
    elif (seen.ranked.distinct < 10**9).all() or _are_numbered_in_turn(seen):
        return None
    return "phone number" if are_phone_numbers(spelled(seen)) else None


def _are_numbered_in_turn(seen: Observed) -> bool:
    """Identifiers that are handed out in turn start alike, so that all are valid phone numbers if one is."""
    is_narrow = seen.highest < (1 + NARROW) * seen.lowest
    is_sorted = seen.uniqueness == 1 and abs(np.sign(np.diff(seen.ranked.codes)).sum()) > IN_TURN * seen.cardinality
    return bool(IDENTIFIERS & set(seen.header[-1:])) and is_narrow and is_sorted


def _is_ip_address(value: str) -> bool:
    if not re.fullmatch(r"(?i)[\d.]{7,15}|[\da-f]{0,4}:[\da-f:.]+", value) or re.match(r"\d\.\d\d?\.", value):
        return False  # the latter is how versions start
    try:
        return ipaddress.ip_address(value) is not None
    except ValueError:
        return False


def _by_words(seen: Observed) -> str | None:
    if are_addresses(seen):
        return "street address"
    if _are_plates(seen):
        return "licence plate"
    return "user name" if are_user_names(seen) else name_part(seen)


def _are_plates(seen: Observed) -> bool:
    """Plates are short groups of capitals and digits, dealt as if at random. Other codes share their letters."""
    if seen.cardinality < MIN_PLATES or THINGS & set(seen.header[-2:]) or seen.share(POSTCODE.fullmatch) > 0.5:
        return False
    plates = [value for value in seen.examples[:100] if PLATE.fullmatch(value) and 5 <= len(compact(value)) <= 10]
    if len(plates) < 0.7 * len(seen.examples[:100]):
        return False
    grouped = sum(not plate.isalnum() or bool(UNBROKEN_PLATE.fullmatch(plate)) for plate in plates)
    letters, digits = (Counter(re.sub(other, "", plate) for plate in plates) for other in (r"[\d\W]", r"\D"))
    return grouped > 0.25 * len(plates) and len(letters) > 0.6 * len(plates) and len(digits) > 0.35 * len(plates)


def _could_be(what: str, seen: Observed) -> bool:
    """A header's word is not enough: `email_opt_in`, `phone_brand` and `address_city` hold nothing personal."""
    if what in ("phone number", "personal number") and "password" not in seen.header:
        digits = 6 if what == "phone number" or seen.is_whole else 3
        return sum(sum(map(str.isdigit, value)) >= digits for value in spelled(seen)) > len(seen.examples) / 2
    if not seen.is_text or seen.header[-1] in THINGS | {"zip", "zipcode", "postcode", "code", "domain"}:
        return False
    if what == "licence plate":
        return seen.cardinality >= MIN_PLATES and seen.share(lambda value: 5 <= len(compact(value)) <= 10) > 0.7
    if what == "user name" and seen.share(lambda value: " " in value) > 0.5:
        return False
    is_varied = seen.cardinality > 2 or seen.cardinality == len(seen.values)  # as in a table of two rows
    marks = {"e-mail address": "@", "URL": r"\.", "IP address": "[.:]", "street address": r"\w \w"}
    return seen.share(re.compile(marks.get(what, r"\w")).search) > 0.3 and is_varied
