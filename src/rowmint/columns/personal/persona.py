"""An invented person, of whom several columns each show a part."""

import math
import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from rowmint.columns.base import Draw, Name
from rowmint.columns.keyed_random import hash_below, salted, scramble
from rowmint.columns.lexicon import known_names, latin, lists, locales

ENOUGH_FIRST, ENOUGH_LAST = 200, 1000  # shorter lists are filled up from countries with the same names
UNLISTED = 1e-5  # the chance of a name that a locale does not list


class Sex(BaseModel):
    """The column that says a person's sex, and how."""

    column: Name
    female: list[str | int | float]
    male: list[str | int | float]


class Persona(BaseModel):
    """Columns with equal personas show the same person for the same holder."""

    locale: str = "en_US"
    salt: int = 0
    female_share: float = 0.5
    sex: Sex | None = None

    def people(self, holders: np.ndarray, draw: Draw, use_row: bool) -> "People":
        """`use_row` is for holders with one row each. Several rows of one holder need not agree on a sex."""
        key = salted(draw.key, -1 - self.salt)
        female = hash_below(holders, 100, key) < 100 * self.female_share
        if use_row and self.sex and self.sex.column in draw.row:
            said = draw.row[self.sex.column]
            female = (female | said.isin(self.sex.female).to_numpy(bool)) & ~said.isin(self.sex.male).to_numpy(bool)
        return People(self.locale, holders, female.astype(int), key)


class Names(NamedTuple):
    """Each is (sex, name), with men first."""

    written: np.ndarray
    latin: np.ndarray


@dataclass
class People:
    """No two holders have the same first and last name. When the pairs run out, first names become double."""

    locale: str
    holders: np.ndarray
    female: np.ndarray  # 0 or 1
    key: int

    @cached_property
    def _places(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each holder's place among the first names and among the last names, and how often the pairs have run out."""
        firsts, lasts = (names.written.shape[1] for names in name_lists(self.locale))
        rounds, last = np.divmod(self.holders, lasts)
        first = scramble(rounds + hash_below(last, firsts, self.key + 1), firsts, 0)
        return first, scramble(last, lasts, self.key), rounds // firsts

    @property
    def namesake(self) -> np.ndarray:
        """A small number that tells apart the holders of one last name."""
        first, _, laps = self._places
        return first + laps * name_lists(self.locale)[0].written.shape[1]

    def first(self, script: str = "written") -> np.ndarray:
        names = getattr(name_lists(self.locale)[0], script)
        first, _, laps = self._places
        joiner = "" if self.locale[:2] in ("zh", "ja", "ko") and script == "written" else "-"
        result = names[self.female, first]
        while laps.any():
            more = np.flatnonzero(laps)
            laps = np.maximum(laps - 1, 0)
            result[more] += joiner + names[self.female[more], (first[more] + laps[more] + 1) % names.shape[1]]
            laps = laps // names.shape[1]
        return result

    def last(self, script: str = "written") -> np.ndarray:
        return getattr(name_lists(self.locale)[1], script)[self.female, self._places[1]]

    def middle(self, salt: int) -> np.ndarray:
        return self._any(_middle_names(self.locale), salt)

    def second_last(self, salt: int) -> np.ndarray:
        return self._any(name_lists(self.locale)[1], salt)

    def _any(self, names: Names, salt: int) -> np.ndarray:
        return names.written[self.female, hash_below(self.holders, names.written.shape[1], self.key + 2 + salt)]


def likeliest_locale(words: list[str]) -> str:
    """The locale whose lists explain some folded names best."""

    def log_likelihood(locale: str) -> float:
        known = known_names(locale)
        lists = [(names, 1 / len(names)) for names in (known.first, known.last)]
        return sum(math.log(UNLISTED + sum(chance for names, chance in lists if word in names)) for word in words)

    return max(usable_locales(), key=log_likelihood)


@cache
def usable_locales() -> list[str]:
    return [each for each in locales("person") if "_" in each and known_names(each).first and known_names(each).last]


@cache
def name_lists(locale: str) -> tuple[Names, Names]:
    """A locale's first names, none of which both sexes have, and its last names."""
    male, female = (_gathered(locale, f"first_names_{sex}", ENOUGH_FIRST) for sex in ("male", "female"))
    if not (male and female):
        unsorted = list(_gathered(locale, "first_names", ENOUGH_FIRST).items())
        male, female = dict(unsorted[::2]), dict(unsorted[1::2])
    both = male.keys() & female.keys()
    firsts = [{spelling: name for spelling, name in each.items() if spelling not in both} for each in (male, female)]
    lasts = [_gathered(locale, f"last_names_{sex}", ENOUGH_LAST) for sex in ("male", "female")]
    if not all(lasts):
        lasts = [_gathered(locale, "(unisex_)?last_names", ENOUGH_LAST)] * 2
    return _names(firsts), _names(lasts)


@cache
def _middle_names(locale: str) -> Names:
    """Patronymics where a locale has them, and else first names."""
    by_sex = [_spellings(locale, f"middle_names_{sex}") for sex in ("male", "female")]
    return _names(by_sex) if all(by_sex) else name_lists(locale)[0]


def _gathered(locale: str, attributes: str, enough: int) -> dict[str, str]:
    """Names of one word, by their Latin spelling."""
    names = _spellings(locale, attributes)
    if 0 < len(names) < enough:
        own = known_names(locale).first
        for other in locales("person"):
            akin = other[:3] == locale[:3] and len(own & known_names(other).first) > len(own) / 4
            if akin and len(names) < enough:
                names = _spellings(other, attributes) | names
    return names


def _spellings(locale: str, attributes: str) -> dict[str, str]:
    names = [name for name in lists("person", locale, attributes) if not re.search(r"[\s.,'’()-]", name)]
    provider = import_module(f"faker.providers.person.{locale}").Provider
    readings = {each[0]: each[-1] for part in ("first", "last") for each in getattr(provider, f"{part}_name_pairs", ())}
    spellings = latin("\n".join(readings.get(name, name) for name in names)).split("\n")
    return {spelling: name for spelling, name in reversed(list(zip(spellings, names))) if spelling}


def _names(by_sex: list[dict[str, str]]) -> Names:
    """The longer list is thinned to the length of the shorter."""
    size = min(map(len, by_sex))
    pairs = np.stack([np.array(sorted(each.items()), object)[np.arange(size) * len(each) // size] for each in by_sex])
    return Names(written=pairs[..., 1], latin=pairs[..., 0])
