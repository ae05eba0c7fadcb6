"""Values of one length, with an alphabet for each place."""

import math
import re

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns.keyed_random import SCRAMBLE_LIMIT, hash_below, scramble
from rowmint.columns.patterns.vacancy import Vacancy

VAST = 2**100  # among so many values, no output of any size meets a real one
Span = tuple[int, int]


class Guard(BaseModel):
    """Places that together spell only numbers of a vacancy."""

    start: int
    end: int
    vacancy: Vacancy


class Stencil(BaseModel):
    places: list[str]
    guards: list[Guard] = []

    @classmethod
    def fit(cls, places: list[str], taken: pd.Series, parts: list[Span] | None = None) -> "Stencil":
        """A stencil that spells no taken value, nor the start of one, and has none at the spans in `parts`."""
        whole = (0, len(places))
        lengths = taken.str.len() if parts else None
        found = {span: _fitting(places[slice(*span)], taken[lengths == span[1] - span[0]]) for span in parts or []}
        found[whole] = _fitting(places, taken)
        found = {span: values for span, values in found.items() if len(values)}
        guards: list[Guard] = []
        # Shortest first. A guard also keeps out every longer value around it, by keeping out that part of it.
        for start, end in sorted(found, key=lambda span: span[1] - span[0]):
            if all(end <= guard.start or guard.end <= start for guard in guards):
                around = [
                    values.str[start - first : end - first]
                    for (first, last), values in found.items()
                    if first <= start and end <= last
                ]
                guards.append(_guard(places, start, end, pd.concat(around)))
        return cls(places=places, guards=guards)

    @property
    def room(self) -> int:
        return min(SCRAMBLE_LIMIT, math.prod(size for _, size in self._digits()))

    def overlaps(self, other: "Stencil") -> bool:
        """Whether some value fits the places of both."""
        pairs = zip(self.places, other.places)
        return len(self.places) == len(other.places) and all(set(ours) & set(theirs) for ours, theirs in pairs)

    def _digits(self) -> list[tuple[int | Guard, int]]:
        """Each free place and each guard, with how many things it can spell."""
        guarded = {at for guard in self.guards for at in range(guard.start, guard.end)}
        free: list[tuple[int | Guard, int]] = [
            (at, len(each)) for at, each in enumerate(self.places) if at not in guarded
        ]
        return free + [(guard, guard.vacancy.room) for guard in self.guards]

    def letters(self, ranks: np.ndarray, key: int) -> np.ndarray:
        """(ranks, places) characters, in which ranks below `room` all differ."""
        letters = np.empty((len(ranks), len(self.places)), "U1")
        number, weight = scramble(ranks, self.room, key), 1
        for at, (where, size) in enumerate(reversed(self._digits())):
            # Shifting a digit by a hash of the lower ones keeps values unique, and fills places that no rank reaches.
            digit = (number // weight + hash_below(number % weight, size, key + at)) % size
            weight = min(weight * size, SCRAMBLE_LIMIT)
            if isinstance(where, Guard):
                spelled = where.vacancy.take(digit, key).astype(np.int64)
                for place in reversed(range(where.start, where.end)):
                    spelled, digit = np.divmod(spelled, len(self.places[place]))
                    letters[:, place] = np.array(list(self.places[place]))[digit]
            else:
                letters[:, where] = np.array(list(self.places[where]))[digit]
        return letters


def joined(letters: np.ndarray) -> np.ndarray:
    """Each row of characters as one text."""
    return np.ascontiguousarray(letters).view(f"U{letters.shape[1]}")[:, 0]


def _fitting(places: list[str], values: pd.Series) -> pd.Series:
    """The values whose start the places could spell by chance."""
    if math.prod(map(len, places)) > VAST:
        return values.iloc[:0]
    classes = ("[" + re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", alphabet) + "]" for alphabet in places)
    return values[values.str.match("".join(classes))]


def _guard(places: list[str], start: int, end: int, taken: pd.Series) -> Guard:
    """`taken` holds what must not be spelled from `start` to `end`. The last places that fit 62 bits see to it."""
    first = next(at for at in range(start, end) if math.prod(map(len, places[at:end])) < 2**62)
    codes = taken.str[first - start :].to_numpy(f"U{end - first}").view(np.uint32).reshape(len(taken), -1)
    numbers = np.zeros(len(taken), np.int64)
    for alphabet, column in zip(places[first:end], codes.T):
        numbers = numbers * len(alphabet) + pd.Index([ord(each) for each in alphabet]).get_indexer(column)
    size = math.prod(map(len, places[first:end]))
    return Guard(start=first, end=end, vacancy=Vacancy.fit(np.unique(numbers), 0, size))
