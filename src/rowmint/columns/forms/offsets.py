"""The UTC offsets that timestamps end with."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rowmint.columns.forms.ticks import MINUTE
from rowmint.columns.forms.words import Words
from rowmint.privacy import Protection

ZONED = r"^(?P<local>.*:\d\d[^-+]*?)(?P<offset> ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))$"
SLOTS = 16  # an offset's share of a month is kept to one part in this many


def split_offsets(words: Words) -> tuple[Words, np.ndarray]:
    """The words without their offsets, and each one's offset or an empty text."""
    if not words.contain(ZONED).any():
        return words, np.full(len(words), "", object)
    local, offsets = pc.extract_regex(words.cells, ZONED).flatten()
    return Words(pc.coalesce(local, words.cells), words.name), offsets.fill_null("").to_numpy(zero_copy_only=False)


def offset_ticks(offsets: np.ndarray) -> np.ndarray:
    def minutes(offset: str) -> int:
        digits = re.sub(r"\D", "", offset).ljust(4, "0")
        return (int(digits[:2]) * 60 + int(digits[2:])) * (-1 if "-" in offset else 1)

    codes, distinct = pd.factorize(offsets)
    return np.array([minutes(offset) * MINUTE for offset in distinct], "int64")[codes]


def offsets_by_month(offsets: np.ndarray, times: np.ndarray, protection: Protection) -> list[list[str]]:
    """Each month's common offsets, repeated in proportion, so that summer time stays in summer."""

    def slots(rows: np.ndarray) -> list[str]:
        codes, distinct = pd.factorize(offsets[rows], sort=True)
        common = np.sort(codes[protection.rows(rows).is_common(codes, len(distinct))[codes]])
        middles = (np.arange(SLOTS) + 0.5) / SLOTS * len(common)
        return distinct[common[middles.astype(int)]].tolist() if len(common) else []

    zoned, months = offsets != "", times.astype("datetime64[M]").view("int64") % 12
    all_year = slots(zoned) or ["+00:00"] * SLOTS
    return [slots(zoned & (months == month)) or all_year for month in range(12)]
