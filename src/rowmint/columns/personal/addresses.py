"""Street addresses in the form of the real ones, on streets that are named after nobody who lives there."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns.base import Name
from rowmint.columns.keyed_random import hash_below, pick, scramble
from rowmint.columns.lexicon import faker_for, lists, words_of
from rowmint.columns.observed import Observed, as_text
from rowmint.columns.personal.address_recipes import (
    MAX_RECIPES,
    POSTCODE,
    address_locale,
    address_recipes,
    most_exact,
    state_codes,
    street_recipes,
    tokens_of,
    without_cells,
)
from rowmint.columns.personal.persona import People, name_lists, usable_locales
from rowmint.columns.personal.street_evidence import UNSPACED_STREETS
from rowmint.columns.recipes import escaped, fill
from rowmint.columns.witnesses import common_variants

ANY_ZIP = 501, 99950  # the lowest and the highest in use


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
        locale = address_locale(sample.iloc[:100].tolist())
        values, repeated = without_cells(sample.iloc[:1500], others)
        if locale in UNSPACED_STREETS:
            return cls(locale=locale, recipes=_fakers_recipes(locale), streets=["{name}"], houses=30)
        addresses = [tokens for value in values if (tokens := tokens_of(value, locale))]
        forms = [street_recipes(token.text, locale) for each in addresses for token in each if token.kind == "street"]
        houses = [int(re.findall(r"\d+", text)[0][:5]) for each in addresses for kind, text in each if kind == "house"]
        states = set(_places(locale, "state"))
        highest = 2 * np.median(houses) if len(houses) >= 2 * min_holders else 100
        named = [each for each in forms if each[0] != "{name}"]
        forms = named if len(named) > len(forms) / 3 else [each for each in forms if each[0] == "{name}"]
        return cls(
            locale=locale,
            recipes=most_exact(address_recipes(addresses, locale, min_holders), min_holders) or ["{house} {street}"],
            streets=most_exact(forms, min_holders) or ["{name} {kind}"],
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
                    low, high = np.reshape([ranges.get(state, ANY_ZIP) for state in part("state")], (-1, 2)).T
                    return np.strings.zfill((low + hash_below(town, 10**5, key) % (high - low + 1)).astype(str), 5)
                case "cell":
                    cells = row.get(self.repeated[int(field[4:])])
                    if cells is None:
                        return part("town")
                    return as_text(cells.dropna()).reindex(cells.index).fillna("").to_numpy(object)
            alphabet = {"lead": "123456789", "digit": "0123456789"}.get(field.rstrip("0123456789"), "ABEGHJLNPRSTWXZ")
            place = int(re.sub(r"\D", "", field))
            return pick(list(alphabet), town if place // 10 == POSTCODE else holders, key + 3 + place)

        # A street without a number is unique only as long as no other holder lives there.
        numbered = [recipe for recipe in self.recipes if "{house}" in recipe] or self.recipes
        return fill(np.where(rounds, pick(numbered, holders, key), pick(self.recipes, holders, key)), part)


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
        return state_codes(locale)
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
