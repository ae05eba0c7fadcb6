"""Other towns, states and countries, for a column whose labels are such."""

import re
from functools import cache

from rowmint.columns.lexicon import faker_for, fold, lists, locales
from rowmint.columns.observed import Observed

TOWN_HEADERS = {"city", "town", "village"}
STATE_HEADERS = {"state", "province"}
LISTS = {"country": "countries", "town": "cities|city_names", "state": "states_abbr|provinces_abbr"}  # Faker's
KNOWN = 0.4  # the share of the labels that one list must have
TOWNS = 4000  # that are tried


def invented_places(seen: Observed) -> list[str]:
    """Names of the labels' kind, language and case, or none if they are no places."""
    match kind_of_place(seen):
        case "country" | "state" as kind, locale:
            return _cased(lists("address", locale, LISTS[kind]), seen)
        case "town", locale:
            faker = faker_for(locale)
            return _cased(sorted({faker.city() for _ in range(min(TOWNS, 20 * seen.cardinality))}), seen)
    return []


def kind_of_place(seen: Observed) -> tuple[str, str] | None:
    """One of `LISTS`, and the locale whose list has most of the labels."""
    if seen.share(lambda label: len(label.split()) > 4 or re.search(r"[\d,]", label)) > 0.2:
        return None
    labels = {fold(label) for label in seen.examples}
    for kind, attributes in LISTS.items():
        known = {locale: len(labels & _folded(locale, attributes)) / len(labels) for locale in locales("address")}
        locale = max(known, key=known.__getitem__)
        if kind == "state":  # any two letters may be some state's, so the header must agree
            if STATE_HEADERS & set(seen.header[-2:]) and known[locale] >= KNOWN / 2:
                return kind, locale
        elif known[locale] >= KNOWN or (kind == "town" and TOWN_HEADERS & set(seen.header[-2:])):
            return kind, locale if known[locale] >= KNOWN / 4 else "en_US"
    return None


@cache
def _folded(locale: str, attributes: str) -> frozenset[str]:
    return frozenset(map(fold, lists("address", locale, attributes)))


def _cased(names: list[str], seen: Observed) -> list[str]:
    for has_case, to_case in ((str.isupper, str.upper), (str.islower, str.lower)):
        if seen.share(has_case) > 0.8:
            return [*map(to_case, names)]
    return names
