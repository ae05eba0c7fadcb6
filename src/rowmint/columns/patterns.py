"""Two ways to make fresh, unique values that look like the real ones."""

import math
import string
from collections import Counter
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns.base import Observed
from rowmint.columns.invented import SCRAMBLE_LIMIT, pick, scramble
from rowmint.privacy import MIN_HOLDERS

SLOTS = 64  # common variants are listed this many times in all, in proportion to their shares
ALPHABETS = [
    *(string.digits[1:], string.digits, string.digits + "abcdef", string.digits + "ABCDEF"),
    *(string.ascii_uppercase, string.ascii_lowercase, string.ascii_letters),
    *(string.digits + letters for letters in (string.ascii_uppercase, string.ascii_lowercase, string.ascii_letters)),
]


class Serial(BaseModel):
    """A common head and a number from the widest stretch that no real value occupies."""

    type: Literal["serial"] = "serial"
    heads: list[str]
    width: int  # zero-padded to this
    start: int
    room: int
    overflow: int  # where numbers go on once the stretch is used up
    scattered: bool

    @classmethod
    def fit(cls, seen: Observed) -> "Serial | None":
        heads, width, top = [""], 0, 2**64
        if seen.is_text:
            digits = seen.distinct.str.replace(r"(?s)^.*\D", "", regex=True)
            fronts = seen.distinct.str.replace(r"\d+$", "", regex=True)
            heads = _common(fronts)
            if not digits.str.fullmatch("[0-9]{1,18}").all() or fronts.isin(heads).mean() < 0.9:
                return None
            width = int(digits.str.len().max()) if digits.str.startswith("0").any() else 0
            numbers = digits.astype("int64").to_numpy("uint64")
        else:
            numbers = seen.distinct.abs().to_numpy("uint64")
            held = seen.dtype if seen.dtype.kind in "iu" else seen.values.dtype
            top = np.iinfo(getattr(held, "numpy_dtype", held)).max if held.kind in "iu" else 2**53
        taken = np.unique(numbers)
        length = max(width, len(str(taken[-1])))
        floor = 0 if width else 10 ** (length - 1)
        ceiling = max(min(10**length, top), int(taken[-1]) + 1)
        edges = np.r_[np.uint64(floor), taken[taken >= floor], np.uint64(ceiling - 1)]
        dense = len(taken) > (int(taken[-1]) - int(taken[0])) / 10
        widest = len(edges) - 2 if dense else np.diff(edges).argmax()
        below, above = int(edges[widest]), int(edges[widest + 1])
        coarse = 10 ** max(1, len(str(above - below)) - 2)  # round ends do not disclose the real neighbours
        start = (below // coarse + 1) * coarse
        room = max(0, (above if widest < len(edges) - 2 else ceiling) // coarse * coarse - start)
        room = min(room, SCRAMBLE_LIMIT)
        return cls(heads=heads, width=width, start=start, room=room, overflow=ceiling % 2**64, scattered=not dense)

    def values(self, holders: np.ndarray, key: int, as_text: bool) -> pd.Series:
        inside = scramble(holders, self.room, key) if self.scattered and self.room else holders
        beyond = (holders - self.room).clip(0).astype("uint64") + np.uint64(self.overflow)
        numbers = np.where(holders < self.room, inside.astype("uint64") + np.uint64(self.start), beyond)
        if not as_text:
            return pd.Series(pd.array(numbers.view("int64") if numbers.max(initial=0) < 2**63 else numbers))
        digits = pd.Series(numbers, dtype="uint64[pyarrow]").astype("str").str.zfill(self.width)
        return pd.Series(pick(self.heads, holders, key), dtype="str") + digits


class Template(BaseModel):
    """For each common layout, the characters that each place may hold."""

    type: Literal["template"] = "template"
    layouts: list[list[str]]
    slots: list[int]

    @classmethod
    def fit(cls, seen: Observed) -> "Template":
        shapes = seen.distinct.str.replace(r"[^\x00-\x7f]|[0-9A-Za-z]", "x", regex=True)
        slots = _common(shapes)
        common = list(dict.fromkeys(slots))
        layouts = [_layout(seen.distinct[shapes == shape]) for shape in common]
        if not layouts:
            return cls(layouts=[[ALPHABETS[-1]] * int(np.clip(shapes.str.len().median(), 8, 64))], slots=[0])
        return cls(layouts=layouts, slots=[common.index(shape) for shape in slots])

    def values(self, holders: np.ndarray, key: int, as_text: bool) -> pd.Series:
        chosen = pick(self.slots, holders, key)
        parts = []
        for at, layout in enumerate(self.layouts):
            rows = np.flatnonzero(chosen == at)
            parts.append(pd.Series(_fill(layout, holders[rows], key), rows, "str"))
        return pd.concat(parts).sort_index()


def fit_pattern(seen: Observed) -> Serial | Template:
    return Serial.fit(seen) or Template.fit(seen)


def _common(variants: pd.Series) -> list[str]:
    counts = variants.value_counts()
    counts = counts[counts >= MIN_HOLDERS][:SLOTS]
    return counts.index.repeat(np.ceil(counts / counts.sum() * SLOTS).astype(int)).tolist()


def _layout(values: pd.Series) -> list[str]:
    """Each place's own characters if all are common, unless so few values would fit that real ones came up again."""
    places = [Counter(place) for place in zip(*values[:2000])]
    classes = [next((each for each in ALPHABETS if place.keys() <= set(each)), ALPHABETS[-1]) for place in places]
    tight = [
        "".join(sorted(place)) if min(place.values()) >= MIN_HOLDERS else each for place, each in zip(places, classes)
    ]
    if math.prod(map(len, tight)) > 100 * len(values) ** 2:
        return tight
    return [own if len(own) == 1 and not own.isdigit() else each for own, each in zip(tight, classes)]


def _fill(layout: list[str], holders: np.ndarray, key: int) -> np.ndarray:
    """The last places spell the holder's number, which makes values unique; the others are as if random."""
    sizes = [len(alphabet) for alphabet in layout]
    counted = next(at for at in range(len(sizes) + 1) if math.prod(sizes[at:]) <= SCRAMBLE_LIMIT)
    room = math.prod(sizes[counted:])
    number, letters = scramble(holders, room, key), np.empty((len(holders), len(layout)), "U1")
    for at in reversed(range(len(layout))):
        if at >= counted:
            number, digit = np.divmod(number, sizes[at])
            letters[:, at] = np.array(list(layout[at]))[digit]
        else:
            letters[:, at] = pick(list(layout[at]), holders, key + at + 1)
    words = letters.view(f"U{len(layout)}")[:, 0]
    return np.where(holders < room, words, np.strings.add(words, (holders // room).astype(str)))
