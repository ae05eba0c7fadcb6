"""Names, written as the real ones are."""

import re
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns.keyed_random import pick
from rowmint.columns.lexicon import fold, known_names, words_of
from rowmint.columns.personal.name_evidence import UNSPACED
from rowmint.columns.personal.persona import People
from rowmint.columns.recipes import fill, initials
from rowmint.columns.witnesses import common_variants

# Titles tell the sex better than first names do, as in "Mrs. John Smith".
FEMALE_TITLES = {"mrs", "miss", "ms", "mme", "mlle", "frau", "sra", "srta", "pani", "lady"}
MALE_TITLES = {"mr", "master", "herr", "pan", "sir", "rev", "jr", "ii", "iii", "iv"}
OTHER_TITLES = {"dr", "prof", "sr", "md", "phd", "dds", "dvm", "mx"}
TITLES = FEMALE_TITLES | MALE_TITLES | OTHER_TITLES
ASIDES = r"""\s*(?:\(.*?\)|".*?"|\b(?:van|von|der|den|de|del|della|di|da|do|dos|das|la|le|ten|ter)\b(?= \S))"""


class FullName(BaseModel):
    type: Literal["name"] = "name"
    recipes: tuple[list[str], list[str]]  # for men and for women

    @classmethod
    def part(cls, recipe: str) -> "FullName":
        return cls(recipes=([recipe], [recipe]))

    @classmethod
    def fit(cls, sample: pd.Series, min_holders: int) -> "FullName":
        names = sample.iloc[:1000].tolist()
        last_first = _last_comes_first(names)
        recipes = [_recipe(name, last_first) for name in names]
        sexes = [sex_of(name) for name in names]
        bare = "{last} {first}" if last_first else "{first} {last}"
        untitled = common_variants(
            (each for each in recipes if each and not re.search(r"(?:^|[ ,])\w", each)), min_holders
        )
        male, female = (
            common_variants((each for each, sex in zip(recipes, sexes) if each and sex == wanted), min_holders)
            for wanted in ("male", "female")
        )
        return cls(recipes=(male or untitled or [bare], female or untitled or [bare]))

    def values(self, people: People, key: int) -> np.ndarray:
        def part(field: str) -> np.ndarray:
            match field.rstrip("0123456789"):
                case "first":
                    return people.first()
                case "last":
                    return people.last()
                case "first_initial":
                    return initials(people.first())
                case "surname":
                    return people.second_last(int(field[-1]))
                case "initial":
                    return initials(people.middle(int(field[-1])))
            return people.middle(int(field[-1]))

        male, female = (pick(recipes, people.holders, key) for recipes in self.recipes)
        return fill(np.where(people.female, female, male), part)


def sex_of(name: str) -> str | None:
    """ "female" or "male", by a name's title or else by its first word that only one sex has."""
    known, words = known_names(), words_of(name)
    if UNSPACED.fullmatch(name) and len(words) == 1:
        words = [name, name[1:], name[2:]]
    elif "," in name:
        words = words_of(name.partition(",")[2])
    for female, male in ((FEMALE_TITLES, MALE_TITLES), (known.female, known.male)):
        for word in words:
            if (word in female) != (word in male):
                return "female" if word in female else "male"
    return None


def _last_comes_first(names: list[str]) -> bool:
    known = known_names()
    if np.mean(["," in name or bool(UNSPACED.fullmatch(name)) for name in names]) > 0.5:
        return True
    words = [each for name in names if (each := [word for word in words_of(name) if word not in known.titles])]
    leading = sum((each[0] in known.last) - (each[0] in known.first) for each in words)
    return leading > len(words) / 3


def _recipe(name: str, last_first: bool) -> str | None:
    """ "Dr. Ann B. Lee" gives "Dr. {first} {initial1}. {last}". None if no recipe can write the name."""
    if UNSPACED.fullmatch(name):
        return "{last} {first}" if len(name.split()) > 1 else "{last}{first}"
    known = known_names()
    pieces = re.split(r"([\s,.]+)", re.sub(ASIDES, "", name).strip().lstrip("-*"))
    titles = [at for at in range(0, len(pieces), 2) if _is_title(fold(pieces[at]))]
    places = [at for at in range(0, len(pieces), 2) if pieces[at] and at not in titles]
    if not 2 <= len(places) <= 5:
        return None
    last = places[0] if last_first else places[-1]
    comma = next((at for at in range(1, len(pieces), 2) if "," in pieces[at] and last_first), last)
    first = next((at for at in places if at > comma), places[1]) if last_first else places[0]
    for number, at in enumerate(places):
        word = fold(pieces[at])
        if at in (first, last):
            pieces[at] = "{last}" if at == last else "{first}" if len(word) > 1 else "{first_initial}"
        else:
            is_surname = at < first or (word in known.last and word not in known.first)
            pieces[at] = f"{{{'initial' if len(word) == 1 else 'surname' if is_surname else 'middle'}{number}}}"
    return "".join(pieces)


def _is_title(word: str) -> bool:
    known = known_names()
    return word in TITLES or (
        len(word) > 1 and word in known.titles and word not in known.first and word not in known.last
    )
