"""Street addresses in the form of the real ones, on streets that are named after nobody who lives there."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns.base import Name
from rowmint.columns.keyed_random import hash_below, pick, scramble
from rowmint.columns.lexicon import faker_for, lists, words_of
from rowmint.columns.observed import Observed, as_text
from rowmint.columns.personal.persona import People, name_lists, usable_locales
from rowmint.columns.personal.street_evidence import UNSPACED_STREETS, street_ending, street_shares
from rowmint.columns.recipes import escaped, fill
from rowmint.columns.witnesses import common_variants

# A code has a digit or is a few capitals. A phrase is the words between codes, commas and line ends.
CODE = r"[^\s,]*\d[^\s,]*|\b[A-Z]{2,3}\b(?=\s*(?:$|[,)\n]|\S*\d))"
TOKEN = re.compile(rf"(?P<code>{CODE})|(?P<phrase>[^\s,]+(?: (?!{CODE})[^\s,]+)*)|(?P<gap>[\s,]+)")
MAX_RECIPES = 256
CELLS, MAX_CELLS = "[\ue000-\ue003]", 4  # private characters, which stand for the values of other columns
POSTCODE = 99  # in the name of a field, for the place of its code
USUAL = 0.05  # a phrase in this share of the addresses, such as "Apt.", is part of their form


class Token(NamedTuple):
    kind: str  # "street", "house", "code", "phrase" or "gap"
    text: str


class Address(BaseModel):
    type: Literal["address"] = "address"
    locale: str
    recipes: list[str]
    streets: list[str]  # recipes, such as "rue de {name}"
    houses: int  # on one street
    states: list[str] = []  # of the invented towns, in proportion; none for any
    repeated: list[Name] = []  # the columns, such as the town, whose values the addresses repeat

    @classmethod
    def fit(cls, sample: pd.Series, others: Sequence[Observed], min_holders: int) -> "Address":
        """`sample` has the index of its rows in `others`."""
        locale = _likeliest_locale(sample.iloc[:100].tolist())
        values, repeated = _without_cells(sample.iloc[:1500], others)
        if locale in UNSPACED_STREETS:
            return cls(locale=locale, recipes=_fakers_recipes(locale), streets=["{name}"], houses=30)
        addresses = [tokens for value in values if (tokens := _tokens(value, locale))]
        forms = [_street_forms(token.text, locale) for each in addresses for token in each if token.kind == "street"]
        houses = [int(re.findall(r"\d+", text)[0][:5]) for each in addresses for kind, text in each if kind == "house"]
        states = set(_places(locale, "state"))
        highest = 2 * np.median(houses) if len(houses) >= 2 * min_holders else 100
        named = [each for each in forms if each[0] != "{name}"]
        forms = named if len(named) > len(forms) / 3 else [each for each in forms if each[0] == "{name}"]
        return cls(
            locale=locale,
            recipes=_most_exact(_recipes(addresses, locale, min_holders), min_holders) or ["{house} {street}"],
            streets=_most_exact(forms, min_holders) or ["{name} {kind}"],
            houses=max(20, int(float(f"{highest:.1g}"))),
            states=common_variants(
                (text for each in addresses for _, text in each if text in states), min_holders, MAX_RECIPES
            ),
            repeated=repeated,
        )

    def values(self, people: People, key: int, row: Mapping[Name, pd.Series]) -> np.ndarray:
        holders = people.holders
        usual, spare = _street_names(self.locale, bare=self.streets[0] == "{name}")
        rounds, street = np.divmod(holders, len(usual))
        town = hash_below(holders, len(_places(self.locale, "town")), key + 2)

        def part(field: str) -> np.ndarray:
            match field.rstrip("0123456789"):
                case "street":
                    return fill(pick(self.streets, holders, key + 1), part)
                case "name":
                    at = scramble(street, len(usual), key)
                    is_own = np.strings.find(usual[at].astype(str), people.last().astype(str)) >= 0
                    return np.where(is_own, spare[at], usual[at])
                case "house":
                    house = scramble(rounds + hash_below(street, self.houses, key), self.houses, 0)
                    return (1 + house + rounds // self.houses * self.houses).astype(str)
                case "number":
                    return (holders + 1).astype(str)
                case "kind" | "ending":
                    return pick(_places(self.locale, field), holders, key + 2)
                case "town":
                    return np.array(_places(self.locale, field))[town]
                case "state":
                    return pick(self.states or _places(self.locale, field), town, key)
                case "zip":
                    ranges = _zip_ranges()
                    low, high = np.transpose([ranges.get(state, (501, 99950)) for state in part("state")]).reshape(
                        2, -1
                    )
                    return np.strings.zfill((low + hash_below(town, 10**5, key) % (high - low + 1)).astype(str), 5)
                case "cell":
                    cells = row.get(self.repeated[int(field[4:])])
                    return (
                        part("town")
                        if cells is None
                        else as_text(cells.dropna()).reindex(cells.index).fillna("").to_numpy(object)
                    )
            alphabet = {"lead": "123456789", "digit": "0123456789"}.get(field.rstrip("0123456789"), "ABEGHJLNPRSTWXZ")
            place = int(re.sub(r"\D", "", field))
            return pick(list(alphabet), town if place // 10 == POSTCODE else holders, key + 3 + place)

        # A street without a number is unique only as long as no other holder lives there.
        numbered = [recipe for recipe in self.recipes if "{house}" in recipe] or self.recipes
        return fill(np.where(rounds, pick(numbered, holders, key), pick(self.recipes, holders, key)), part)


def _likeliest_locale(addresses: list[str]) -> str:
    """Countries of one language share their words for streets. Towns tell them apart, or else the main one wins."""
    shares = street_shares(addresses)
    phrases = {match[0] for address in addresses for match in TOKEN.finditer(address) if match.lastgroup == "phrase"}

    def evidence(locale: str) -> tuple[bool, bool, float]:
        towns = phrases.intersection(lists("address", locale, "cities|city_names"))
        return len(towns) > len(addresses) / 5, locale == "en_US" or locale[:2].upper() == locale[3:], shares[locale]

    return max((locale for locale, share in shares.items() if share >= 0.85 * max(shares.values())), key=evidence)


def _has_kind(phrase: str, locale: str) -> bool:
    """Whether a phrase has a kind of street and something more: "Flat" alone is no street."""
    return any(street_ending(word, locale) not in (None, phrase) for word in phrase.split())


def _tokens(address: str, locale: str) -> list[Token]:
    """An address in pieces, of which one is the street. The number beside that is the house."""
    tokens = [Token(str(match.lastgroup), match[0]) for match in TOKEN.finditer(address.strip())]
    phrases = [at for at, token in enumerate(tokens) if token.kind == "phrase"]
    if not phrases:
        return []
    typed = [at for at in phrases if _has_kind(tokens[at].text, locale)]
    street = (typed or phrases)[0]
    words = tokens[street].text.split()
    # "Elm Road Suite": the street ends with its kind, unless it starts with that.
    ends = [at for at, word in enumerate(words[:4], 1) if at > 1 and street_ending(word, locale)]
    end = ends[-1] if ends else len(words)
    rest = [Token("gap", " "), Token("phrase", " ".join(words[end:]))] if words[end:] else []
    tokens[street : street + 1] = [Token("street", " ".join(words[:end])), *rest]
    for at in (street - 2, street + 2, street + 4):
        if 0 <= at < len(tokens) and tokens[at].kind == "code" and re.search(r"\d", tokens[at].text):
            tokens[at] = Token("house", tokens[at].text)
            break
    return tokens


def _street_forms(street: str, locale: str) -> list[str]:
    """Recipes for a street, from the most exact: "Kerkstraat" gives "{name}straat" and "{name}{ending}"."""
    words = street.split()
    first, last = street_ending(words[0], locale), street_ending(words[-1], locale)
    if last and last != words[-1]:
        return ["{name}" + escaped(last), "{name}{ending}"]
    if len(words) > 1 and last and not (first and not locale.startswith("en")):
        return ["{name} " + escaped(last), "{name} {kind}"]
    if len(words) > 1 and first:
        particle = f" {words[1]}" if words[1] in ("de", "di", "da", "do") else ""
        return [escaped(words[0]) + particle + " {name}", "{kind} {name}"]
    return ["{name}", "{name}"]


def _recipes(addresses: list[list[Token]], locale: str, min_holders: int) -> list[list[str]]:
    """For each address: with its town and postcode; with only its common phrases; and with only the usual ones."""
    counts = Counter(text for tokens in addresses for kind, text in set(tokens) if kind in ("phrase", "code"))
    states = set(_places(locale, "state"))

    def recipe(tokens: list[Token], least: float, keep_codes: bool) -> str:
        pieces = []
        for at, (kind, text) in enumerate(tokens):
            kept = counts[text] >= least and (keep_codes or not re.search(r"\d", text))
            if kind in ("street", "house"):
                pieces.append(f"{{{kind}}}")
            elif text in states and "{town}" in pieces:
                pieces.append("{state}")
            elif kind == "gap" or kept:
                pieces.append(re.sub(CELLS, lambda mark: f"{{cell{ord(mark[0]) - ord(CELLS[1])}}}", escaped(text)))
            elif locale == "en_US" and "{state}" in pieces and re.fullmatch(r"\d{5}", text):
                pieces.append("{zip}")
            else:
                pieces.append("{town}" if kind == "phrase" else "{state}" if text in states else _mask(text, at))
        return "".join(pieces)

    usual = max(min_holders, USUAL * len(addresses))
    levels = [(min_holders, True), (min_holders, False), (usual, False)]
    return [[recipe(tokens, *level) for level in levels] for tokens in addresses]


def _without_cells(addresses: pd.Series, others: Sequence[Observed]) -> tuple[list[str], list[Name]]:
    """The addresses with a mark for each value that most of them repeat from another column, and those columns."""
    marked, repeated = addresses.tolist(), list[Name]()
    for seen in others:
        if (seen.is_text or seen.is_whole) and len(repeated) < MAX_CELLS:
            cells = as_text(seen.values[addresses.index].dropna()).reindex(addresses.index).fillna("")
            mark = chr(ord(CELLS[1]) + len(repeated))
            new = [_last_replaced(address, cell, mark) for address, cell in zip(marked, cells)]
            if sum(mark in address for address in new) > 0.8 * len(marked):
                marked = new
                repeated.append(seen.name)
    return marked, repeated


def _last_replaced(address: str, words: str, mark: str) -> str:
    before, found, after = address.rpartition(words) if len(words) > 1 else ("", "", address)
    is_whole = found and before and not before[-1].isalnum() and not after[:1].isalnum()
    return before + mark + after if is_whole else address


def _mask(code: str, place: int) -> str:
    """A postcode is the same for all of a town."""
    place = POSTCODE if 4 <= len(code) <= 10 else place

    def field(at: int, character: str) -> str:
        kind = "letter" if character.isalpha() else "digit" if at else "lead"
        return f"{{{kind}{place}{at}}}" if character.isalnum() else escaped(character)

    return "".join(field(at, character) for at, character in enumerate(code))


def _most_exact(options: list[list[str]], min_holders: int) -> list[str]:
    """Of each witness's recipes, the first that enough of those without a better one share."""
    chosen: list[str] = []
    for level in range(len(options[0]) if options else 0):
        counts = Counter(each[level] for each in options)
        chosen += [each[level] for each in options if counts[each[level]] >= min_holders]
        options = [each for each in options if counts[each[level]] < min_holders]
    return common_variants(chosen, min_holders, MAX_RECIPES)


@cache
def _street_names(locale: str, bare: bool) -> tuple[np.ndarray, np.ndarray]:
    """Two lists of equal length. Streets are named after people, unless the locale writes no kind of street."""
    names = lists("address", locale, "streets|street_titles|localities") if bare else []
    names = [name for name in names if words_of(name) and not re.search(r"\d", name)]
    if not names:
        akin = [each for each in usable_locales() if each == locale or each[:2] == locale[:2]] or ["en_US"]
        names = list(name_lists(locale if locale in akin else akin[0])[1].written[0])
    half = len(names) // 2
    mixed = np.array(names, object)[scramble(np.arange(2 * half), 2 * half, 0)]
    return mixed[:half], mixed[half:]


@cache
def _places(locale: str, field: str) -> list[str]:
    if field == "state":
        return lists("address", locale, r"\w*(states|provinces|territories)_abbr")
    if field == "town":
        faker = faker_for(locale)
        return sorted({faker.city() for _ in range(300)})
    kinds = lists("address", locale, r"street_(prefixes|suffixes)(_long)?") or ["Street"]
    return [kind.lower() for kind in kinds] if field == "ending" else kinds


def _zip_ranges() -> dict[str, tuple[int, int]]:
    return import_module("faker.providers.address.en_US").Provider.states_postcode


def _fakers_recipes(locale: str) -> list[str]:
    """For scripts without spaces, in which the parts of a real address cannot be told apart."""
    faker = faker_for(locale)
    addresses = [escaped(faker.address()) for _ in range(MAX_RECIPES)]
    return [re.sub(r"(?<!\d)\d{1,4}(?!\d)|[A-Za-z](?=座)", "{number}", each, count=1) for each in addresses]
