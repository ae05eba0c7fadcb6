"""Numbers with a structure: national numbers, cards, bank accounts, phone numbers and MAC addresses."""

import re
import string
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns.keyed_random import deal, pick
from rowmint.columns.observed import InTable
from rowmint.columns.patterns.stencil import Stencil, joined
from rowmint.columns.personal.phones import NORTH_AMERICAN_KIND, phone_parts, unassigned_masks
from rowmint.columns.personal.schemes import (
    ACCOUNT_CHECKS,
    IBAN,
    NINO,
    SCHEMES,
    SSN,
    alphabets,
    compact,
    complete,
    find_scheme,
)
from rowmint.columns.witnesses import common_variants

# No social security number starts with 9, and no taxpayer number, which does, has a middle group below 50.
SSN_MASK = "9##[0-4]#####"
NINO_MASK = "QQ######[A-D]"  # Q is never the letter of a British national insurance number
MAC_MASK = "02" + "[0-9A-F]" * 10  # locally administered, so built into no device
# The prefixes of the card networks' published test numbers, by how real numbers start.
TEST_CARDS = {
    "4": "400000",
    "5": "555555",
    "2": "222300",
    "34": "343434",
    "37": "378282",
    "35": "353011",
    "3": "305693",
    "6": "601111",
    "": "900000",
}


class Range(BaseModel):
    """Numbers of one length. Each stencil is used up before the next."""

    stencils: list[Stencil]
    check: str | None = None  # how check digits are added; see `complete`
    spellings: list[str]  # with # for each of the number's characters, and % for any digit

    @classmethod
    def fit(cls, masks: Iterable[str], taken: pd.Series, spellings: list[str], check: str | None = None) -> "Range":
        stencils = [Stencil.fit(alphabets(mask), taken) for mask in masks]
        return cls(stencils=[stencil for stencil in stencils if stencil.room], check=check, spellings=spellings)

    def values(self, ranks: np.ndarray, key: int) -> np.ndarray:
        laps, left = np.divmod(ranks, sum(stencil.room for stencil in self.stencils))
        letters = np.empty((len(ranks), len(self.stencils[0].places)), "U1")
        for stencil in self.stencils:
            rows = (left >= 0) & (left < stencil.room)
            letters[rows] = stencil.letters(left[rows], key)
            left = left - stencil.room
        if self.check:
            letters = complete(self.check, letters)
        values, chosen = np.empty(len(ranks), object), pick(self.spellings, ranks, key)
        for spelling in set(self.spellings):
            rows, marks = chosen == spelling, np.array(list(spelling))
            written = np.tile(marks, (rows.sum(), 1))
            written[:, marks == "#"] = letters[rows]
            for at in np.flatnonzero(marks == "%"):
                written[:, at] = pick(list(string.digits[1:]), ranks[rows], key + 1 + int(at))
            values[rows] = joined(written)
        values[laps > 0] += laps[laps > 0].astype(str).astype(object)  # longer than any real one, but unique
        return values


class Numbers(BaseModel):
    type: Literal["numbers"] = "numbers"
    ranges: list[Range]
    slots: list[int]

    @classmethod
    def fit(cls, what: str, seen: InTable, sample: pd.Series, min_holders: int, region: str) -> "Numbers | None":
        """None if the values have no structure that is known here. `region` is a guess at where people live."""
        taken = seen.taken.str.replace(r"[^0-9A-Za-z]", "", regex=True).str.upper()
        if what == "phone number":
            kinds, ranges = _phone_ranges(sample.iloc[:500], taken, min_holders, region)
        else:
            kinds, ranges = _other_ranges(what, seen, sample, taken, min_holders)
        ranges = {kind: each for kind, each in ranges.items() if each.stencils}
        slots = [list(ranges).index(kind) for kind in kinds if kind in ranges]
        return cls(ranges=list(ranges.values()), slots=slots) if slots else None

    def values(self, holders: np.ndarray, key: int, as_text: bool) -> pd.Series:
        distinct, places = np.unique(holders, return_inverse=True)
        chosen, ranks = deal(self.slots, distinct, key)
        values = np.empty(len(distinct), object)
        for at in np.unique(chosen):
            values[chosen == at] = self.ranges[at].values(ranks[chosen == at], key)
        text = pd.Series(values[places], dtype="str")
        if as_text:
            return text
        # An integer cannot hold a check letter.
        return text.str.replace("[A-Z]", "0", regex=True).astype("int64[pyarrow]").astype("Int64")


def _other_ranges(
    what: str, seen: InTable, sample: pd.Series, taken: pd.Series, min_holders: int
) -> tuple[list[str], dict[str, Range]]:
    """The common masks, each listed in proportion to its share, and the range of each."""
    numbers = sample.map(compact)
    spellings = sample.str.replace("[0-9A-Za-z]", "#", regex=True)
    check: str | None = None
    if what == "MAC address":
        masks = [MAC_MASK]
    elif what == "IBAN" or _mostly(numbers, IBAN):
        check, taken = "IBAN", taken.str[:2] + taken.str[4:]
        masks = common_variants(numbers.map(_iban_mask), min_holders) or ["XX" + "#" * 18 + "??"]
    elif what == "card number" or _mostly(sample, r"\d{4}(?:[ -]\d{4}){3}"):
        check, masks = "Luhn", common_variants(numbers.map(_card_mask), min_holders) or [_card_mask("4" * 16)]
    elif _mostly(sample, SSN) or ({"ssn", "social"} & {*seen.header} and _mostly(numbers, r"\d{8,9}")):
        masks = [SSN_MASK]
    elif check := find_scheme(numbers.iloc[:300].tolist()):
        masks = [SCHEMES[check].mask]
    else:
        masks = [NINO_MASK] if _mostly(sample, NINO) else []

    def fit(mask: str) -> Range:
        length = len(alphabets(mask)) + mask.count("?")
        usual = common_variants(spellings[spellings.str.count("#") == length], min_holders, most=16)
        return Range.fit([mask], taken, usual or ["#" * length], check)

    return masks, {mask: fit(mask) for mask in dict.fromkeys(masks)}


def _mostly(values: pd.Series, pattern: str) -> bool:
    return bool(values.str.fullmatch(pattern).mean() > 0.5)


def _card_mask(number: str) -> str:
    prefix = next(test for start, test in TEST_CARDS.items() if number.startswith(start))
    return prefix.ljust(int(np.clip(len(number), 12, 19)) - 1, "#") + "?"


def _iban_mask(number: str) -> str:
    """The country and the account, with a made-up bank. The check digits are moved into place later."""
    account = re.sub("[0-9]", "#", re.sub("[A-Z]", "@", number[4:]))
    letters = re.match("@*", account).end()  # type: ignore[union-attr]
    bank = "Z" * letters if letters > 1 else account[:letters] + "999"
    places = list(bank.ljust(len(account), "#"))
    if number[:2] in ACCOUNT_CHECKS:
        checked = ACCOUNT_CHECKS[number[:2]][0]
        places[checked] = "0" * len(places[checked])
    return number[:2] + "".join(places) + "??"


def _phone_ranges(
    sample: pd.Series, taken: pd.Series, min_holders: int, region: str
) -> tuple[list[str], dict[str, Range]]:
    parts = phone_parts(sample.tolist(), region)
    if len(parts) <= len(sample) / 2:
        return [], {}
    kinds = common_variants((part.kind for part in parts), min_holders) or [NORTH_AMERICAN_KIND]  # too few share any
    ranges = {}
    for kind in dict.fromkeys(kinds):
        country, length, first = kind.split()
        alike = [part.spelling for part in parts if part.kind.startswith(f"{country} {length} ")]
        bare = "#" * int(length)
        spellings = common_variants(alike, min_holders, most=16) or [
            bare if sample.str.isdigit().all() else f"+{country} {bare}"
        ]
        # A real number may be written with any prefix, and with an extension after it.
        national = pd.concat([taken.str[skipped : skipped + int(length)] for skipped in range(7)])
        ranges[kind] = Range.fit(unassigned_masks(int(country), int(length), first), national, spellings)
    return kinds, ranges
