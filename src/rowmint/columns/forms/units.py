"""A word that follows most of a column's numbers, as in `12 visits` or `5.4 mg/dL`."""

import re
from collections import Counter

import pandas as pd
from pydantic import BaseModel

from rowmint.columns.forms.words import Words

NUMBER_AND_UNIT = re.compile(r"(\W{0,2}\d[\d.,]*\+?)( [^\W\d]\D{0,19})")


class Unit(BaseModel):
    ending: str  # with the space before it
    singular: str  # after a 1

    @classmethod
    def of(cls, words: Words) -> "Unit | None":
        """None where numbers have several units, since those are not one scale."""
        found = [each.groups() for each in map(NUMBER_AND_UNIT.fullmatch, words.sample) if each]
        endings = Counter(ending for number, ending in found if number != "1")
        if len(endings) != 1 or len(found) <= len(words.sample) / 2:
            return None
        [ending] = endings
        singular, *others = [each for number, each in found if number == "1"] or [ending]
        return cls(ending=ending, singular=singular) if ending.startswith(singular) and not others else None

    def taken_from(self, words: Words) -> Words:
        return words.replace(re.escape(self.ending) + "$", "").replace(f"^1{re.escape(self.singular)}$", "1")

    def put_after(self, numbers: pd.Series) -> pd.Series:
        return (numbers + self.ending).mask(numbers == "1", "1" + self.singular)


def without_unit(words: Words, unit: Unit | None) -> Words:
    return unit.taken_from(words) if unit else words
