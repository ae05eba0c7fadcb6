"""Faker's lists of names, places and words, for every locale that it has. They are loaded only when needed."""

import pkgutil
import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

PLACEHOLDERS = {"John", "Jane", "Doe", "Street"}  # what a locale inherits where it has no list of its own


@cache
def locales(provider: str) -> list[str]:
    """American English comes first, so that it wins ties."""
    found = [each.name for each in pkgutil.iter_modules(import_module(f"faker.providers.{provider}").__path__)]
    return sorted(found, key=lambda locale: locale != "en_US")


def lists(provider: str, locale: str, attributes: str) -> list[str]:
    """The entries of a locale's lists whose names match a pattern."""
    source: Any = import_module(f"faker.providers.{provider}.{locale}").Provider
    entries: list[str] = []
    for attribute in filter(re.compile(attributes).fullmatch, dir(source)):
        held = getattr(source, attribute)
        if isinstance(held, list | tuple | dict) and not PLACEHOLDERS.issuperset(map(str, held)):
            entries += [entry for entry in held if isinstance(entry, str)]
    return list(dict.fromkeys(entries))


def fold(text: str) -> str:
    """Text without case and accents."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text.casefold())))


def words_of(text: str) -> list[str]:
    """Folded words. Not all the marks that the scripts of India and Thailand write are letters to a pattern."""
    return re.findall(r"[^\s\d!-/:-@\[-`{-~]+", fold(text))


def _folded(entries: list[str]) -> frozenset[str]:
    return frozenset(fold("\n".join(entries)).split("\n")) - {""}


@dataclass(frozen=True)
class KnownNames:
    """Folded names."""

    female: frozenset[str]
    male: frozenset[str]
    first: frozenset[str]
    last: frozenset[str]
    titles: frozenset[str]


@cache
def known_names(locale: str | None = None) -> KnownNames:
    """Those of one locale, or of all."""
    if locale is None:
        each = [vars(known_names(locale)).values() for locale in locales("person")]
        return KnownNames(*(frozenset().union(*same) for same in zip(*each)))
    female, male, unsorted, last = (
        _folded(lists("person", locale, attributes))
        for attributes in (
            "first_names_female",
            "first_names_male",
            "first_names(_unisex)?",
            r"\w*last_names(_\w*male)?",
        )
    )
    titles = frozenset(words_of(" ".join(lists("person", locale, r"(academic_)?prefixes\w*"))))
    return KnownNames(female, male, female | male | unsorted, last, titles)


def latin(text: str) -> str:
    """Names as an e-mail address spells them."""
    return re.sub("[^a-z\n]", "", import_module("faker.decode").unidecode(text).lower())


@cache
def latin_names() -> tuple[frozenset[str], frozenset[str]]:
    """All first names and all last names, as `latin` spells them."""
    known = known_names()
    first, last = (frozenset(latin("\n".join(names)).split()) for names in (known.first, known.last))
    return first, last


@cache
def known_places() -> frozenset[str]:
    """Folded names of countries, their regions and their towns."""
    attributes = "countries|states|provinces|regions|counties|cities|city_names"
    return _folded([place for locale in locales("address") for place in lists("address", locale, attributes)])


@cache
def english_nouns() -> list[str]:
    return list(import_module("faker.providers.lorem.en_US").Provider.parts_of_speech["noun"])


def faker_for(locale: str) -> Any:
    """A generator that gives the same values each time."""
    from faker import Faker

    faker = Faker(locale)
    faker.seed_instance(0)
    return faker
