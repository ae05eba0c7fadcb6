"""Whether a column holds street addresses, and of which country."""

import re
from functools import cache

from rowmint.columns.lexicon import fold, lists, locales, words_of
from rowmint.columns.observed import Observed

# What Faker's lists lack: abbreviations, and the words of countries for which it lists only whole names.
MORE_STREET_WORDS = {
    "en_US": "st rd ave av ln dr blvd ct pl hwy pkwy cir ter",
    "en_GB": "close mews",
    "en_IN": "marg nagar chowk ganj zila road street path circle",
    "de_DE": "damm ufer",
    "de_CH": "strasse gasse weg",
    "fr_FR": "allee impasse place quai route bd av",
    "es_ES": "avda plaza carrer",
    "nl_NL": "gracht plein kade",
    "da_DK": "vej gade alle",
    "fi_FI": "katu tie kuja polku",
    "pl_PL": "ul al pl os",
    "sl_SI": "ulica cesta",
    "th_TH": "ถนน ซอย ถ ซ",
    "ru_RU": "ул д кв",
}
UNSPACED_STREETS = {
    "ja_JP": "丁目|番地",
    "zh_CN": "[路街道巷].*[号座]",
    "zh_TW": "[路街道巷].*號",
    "ko_KR": r"[로길가리] \d",
}
ENGLISH = re.compile(r"(?is)\d+\w? .*\b(?:street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd)\b.*")
MIN_ADDRESSES = 10  # fewer may have a street's word by chance, as "4-Wheel Drive" has
MIN_ENDING = 3  # letters in a street word that is joined to the name, as in "Hauptweg"


def are_addresses(seen: Observed) -> bool:
    if seen.share(ENGLISH.fullmatch) >= 0.5:
        return True
    if seen.cardinality < MIN_ADDRESSES or seen.share(lambda value: len(value.split()) > 14) > 0.2:
        return False
    numbered = seen.share(lambda value: re.search(r"(?:^|[\s,])\d", value) and re.search(r"[^\W\d]{3}", value))
    if numbered < 0.4 and seen.share(str.isascii) > 0.5:
        return False
    # Numbered things, such as "Station 12" and "Route 66", all have the same words.
    if len({tuple(words_of(value)) for value in seen.examples}) < max(MIN_ADDRESSES, len(seen.examples) / 10):
        return False
    shares = street_shares(seen.examples[:60])
    locale = max(shares, key=shares.__getitem__)
    return shares[locale] >= 0.65 and (numbered >= 0.4 or locale in UNSPACED_STREETS)


def street_shares(addresses: list[str]) -> dict[str, float]:
    """For each locale, the share of the addresses that name a street in its words."""
    parts = [_parts(address) for address in addresses]
    hits = {
        locale: sum(not _street_words(locale).isdisjoint(each) for each in parts)
        for locale in locales("address")
        if "_" in locale and locale not in UNSPACED_STREETS
    }
    hits |= {
        locale: sum(bool(re.search(mark, each)) for each in addresses) for locale, mark in UNSPACED_STREETS.items()
    }
    return {locale: count / len(addresses) for locale, count in hits.items()}


def street_ending(word: str, locale: str) -> str | None:
    """The word if it is a kind of street, or its ending if that is."""
    kinds = _street_kinds(locale)
    if " ".join(words_of(word)) in kinds:
        return word
    endings = (word[cut:] for cut in range(2, len(word) - MIN_ENDING + 1))
    return next((ending for ending in endings if "-" + fold(ending).strip("-.") in kinds), None)


def _parts(text: str) -> set[str]:
    """Each word, each ending with a hyphen before it, and the words before the first number."""
    words = words_of(text)
    endings = ("-" + word[cut:] for word in words for cut in range(3, len(word) - MIN_ENDING + 1))
    return {*words, *endings, " ".join(words_of(re.split(r"\d", text)[0]))}


@cache
def _street_words(locale: str) -> frozenset[str]:
    names = lists("address", locale, "streets|street_titles|street_names|localities")
    units = {"apt", "suite", "box", "flat"} if locale.startswith("en") else set()
    return _street_kinds(locale) | {" ".join(words_of(name)) for name in names} | units


@cache
def _street_kinds(locale: str) -> frozenset[str]:
    """Such as `rue` and `straße`. With a hyphen before it, one may end a longer word."""
    kinds = words_of(" ".join(lists("address", locale, r"(street|road)_(prefixes|suffixes)(_long|_short)?")))
    words = {word for word in kinds if len(word) > 1} | {*MORE_STREET_WORDS.get(locale, "").split()}
    joins = locale[:2] in ("de", "nl", "da", "no", "sv", "fi")
    return frozenset(words | {"-" + word for word in words if joins})
