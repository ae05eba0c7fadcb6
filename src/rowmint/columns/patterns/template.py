"""Identifiers that are letters, digits and punctuation in a few common stencils."""

import string
from collections import Counter
from collections.abc import Iterator
from itertools import count, pairwise
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns.keyed_random import deal
from rowmint.columns.observed import InTable
from rowmint.columns.patterns.stencil import Span, Stencil, joined
from rowmint.columns.witnesses import common_variants

DIGITS, UPPER, LOWER = string.digits, string.ascii_uppercase, string.ascii_lowercase
# Letters alone come first. A place for letters that also took digits would let two stencils spell the same value.
LETTERS = ["abcdef", UPPER, LOWER, UPPER + LOWER]
ALPHABETS = [DIGITS, *LETTERS, DIGITS + "abcdef", DIGITS + "ABCDEF", DIGITS + UPPER, DIGITS + LOWER]
ANY = DIGITS + UPPER + LOWER
MAX_LENGTH = 128
MIN_PART = 3  # characters in a real identifier that must not turn up inside a fresh one; shorter ones are everywhere
SPARE = 1.5  # a stencil is loosened until it has room for this many times its real values


class Template(BaseModel):
    type: Literal["template"] = "template"
    stencils: list[Stencil]
    slots: list[int]

    @classmethod
    def fit(cls, seen: InTable, sample: pd.Series, min_holders: int) -> "Template":
        sample = sample[sample.str.len().between(1, MAX_LENGTH)]
        shapes, slots = _common_shapes(sample, min_holders)
        if not slots:
            length = int(np.clip(sample.str.len().median() // 4 * 4, 12, 64)) if len(sample) else 32
            return cls(stencils=[Stencil.fit([ANY] * length, seen.taken)], slots=[0])
        distinct, stencils = list(dict.fromkeys(slots)), []
        for shape in distinct:
            needed = SPARE * seen.cardinality * slots.count(shape) / len(slots)
            stencils.append(_roomy_stencil(list(_loosenings(sample[shapes == shape], min_holders)), seen.taken, needed))
        # A stencil that was loosened or lengthened may spell another's values, and then gives way to that one.
        first = [next(at for at, other in enumerate(stencils) if stencil.overlaps(other)) for stencil in stencils]
        for at in range(len(first)):
            first[at] = first[first[at]]
        return cls(stencils=stencils, slots=[first[distinct.index(shape)] for shape in slots])

    def values(self, holders: np.ndarray, key: int, as_text: bool) -> pd.Series:
        chosen, ranks = deal(self.slots, holders, key)
        longest = max(len(stencil.places) for stencil in self.stencils)
        values = np.empty(len(holders), object)
        for at, stencil in enumerate(self.stencils):
            own = ranks[chosen == at]
            words = joined(stencil.letters(own, key))
            if (own >= stencil.room).any():
                # Once a stencil is used up, its values get a number that makes them longer than those of any stencil.
                width = longest - len(stencil.places) + 1  # NumPy 2.0's zfill would cut what is wider
                laps = pd.Series(own // stencil.room).astype("str").str.zfill(width).to_numpy(str)
                mark = f"{at:02}" if len(self.stencils) > 1 else ""
                words = np.where(own < stencil.room, words, words + laps + mark)
            values[chosen == at] = words
        return pd.Series(values, dtype="str")


def _common_shapes(sample: pd.Series, min_holders: int) -> tuple[pd.Series, list[str]]:
    """Each value's shape, and the common ones. Shapes tell letters from digits, unless those mix as in a hash."""
    fine = sample.str.replace(r"[^\x00-\x7f]|[A-Za-z]", "x", regex=True).str.replace("[0-9]", "9", regex=True)
    coarse = fine.str.replace("9", "x")
    fine_slots, coarse_slots = common_variants(fine, min_holders), common_variants(coarse, min_holders)
    if fine.isin(fine_slots).sum() >= 0.6 * coarse.isin(coarse_slots).sum():
        return fine, fine_slots
    return coarse, coarse_slots


def _loosenings(values: pd.Series, min_holders: int) -> Iterator[list[str]]:
    """Alphabets for the places of values of one shape: the common characters, and then more and more whole classes."""
    places = [Counter(place) for place in zip(*values)]
    classes = [_class_of(place, min_holders) for place in places]
    if "0" not in places[0] and classes[0] == DIGITS:
        classes[0] = DIGITS[1:]
    tight = []
    for place, whole in zip(places, classes):
        usual = sorted(each for each, held in place.items() if held >= min_holders)
        tight.append("".join(usual) if sum(map(place.__getitem__, usual)) >= 0.95 * len(values) else whole)
    yield tight
    for is_kept in (lambda own: True, lambda own: not own.isdigit(), lambda own: not own.isalnum()):
        yield [own if len(own) == 1 and is_kept(own) else whole for own, whole in zip(tight, classes)]


def _class_of(place: Counter[str], min_holders: int) -> str:
    """The smallest alphabet that leaves out only a few witnesses."""
    few = min(min_holders - 1, place.total() // 4)
    for alphabet in ALPHABETS:
        if sum(held for each, held in place.items() if each not in alphabet) <= few:
            return alphabet
    return ANY if any(each.isdigit() for each in place) else UPPER


def _roomy_stencil(options: list[list[str]], taken: pd.Series, needed: float) -> Stencil:
    """The tightest stencil with enough room, or else a longer one."""
    parts = _parts(options[0])
    for places in dict.fromkeys(map(tuple, options)):
        if (stencil := Stencil.fit(list(places), taken, parts)).room >= needed:
            return stencil
    # A part whose every spelling is somebody's identifier cannot be avoided, and tells nothing.
    parts = [part for part in parts if Stencil.fit(options[2], taken, [part]).room] if stencil.room == 0 else parts
    longer = (Stencil.fit(options[2] + [DIGITS] * more, taken, parts if more < 10 else []) for more in count(1))
    return next(stencil for stencil in longer if stencil.room >= needed)


def _parts(places: list[str]) -> list[Span]:
    """The spans between punctuation, or between letters and digits, at which another identifier could stand."""
    kinds = ["9" if each.isdigit() else "x" if each.isalpha() else "*" if each.isalnum() else "-" for each in places]
    edges = [0, *(at for at, (before, after) in enumerate(pairwise(kinds), 1) if before != after), len(places)]
    spans = [(start, end) for start in edges for end in edges if MIN_PART <= end - start < len(places)]
    return [span for span in spans if not _is_year(places[slice(*span)])]


def _is_year(places: list[str]) -> bool:
    return len(places) == 4 and places[:2] in (["1", "9"], ["2", "0"])
