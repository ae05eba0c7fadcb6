"""A column's distinct cells, from which its form is found and its values are parsed."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowmint.sources.cells import from_arrow, to_arrow

BLANK_WORDS = {
    *("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "nil", "\\n", "missing", "unknown"),
    *("-", "--", "–", "—", ".", "..", "?", "#div/0!", "#value!", "#ref!", "#num!"),
}
_BLANKS = pc.SetLookupOptions(pa.array([None, *sorted(BLANK_WORDS)], pa.large_string()))
_NOWHERE = pa.scalar(-1, pa.int32())
FEW = 100  # Python searches this many words in the time that Arrow takes to compile a pattern
SAMPLE_WORDS = 2000
FEW_WORDS = 20  # a column with no more distinct values than this does well as categories


@dataclass(frozen=True)
class Words:
    """Trimmed cells, none of which is missing or a word for "no value"."""

    cells: pa.Array
    name: Any = None  # of the column
    had_blanks: bool = False  # the column that `of` was given has other cells too

    @classmethod
    def of(cls, raw: pd.Series) -> "Words":
        cells = pc.utf8_trim_whitespace(to_arrow(raw)).unique()
        is_blank = _is_blank(cells)
        return cls(cells.filter(~is_blank), raw.name, True) if is_blank.any() else cls(cells, raw.name)

    @classmethod
    def indexed(cls, raw: pd.Series) -> tuple["Words", np.ndarray]:
        """A column's distinct words, and each row's place among them, which is -1 if it has none."""
        encoded = pc.utf8_trim_whitespace(to_arrow(raw)).dictionary_encode()
        is_word = ~_is_blank(encoded.dictionary)
        places = pc.coalesce(encoded.indices, _NOWHERE).to_numpy()
        return cls(encoded.dictionary, raw.name)[is_word], among(is_word, places)

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, mask: np.ndarray) -> "Words":
        return self if mask.all() else Words(self.cells.filter(mask), self.name)

    @cached_property
    def first(self) -> "Words":
        """Enough words to show, at little cost, that a column is not of some form."""
        return self if len(self) <= FEW else Words(self.cells[:FEW], self.name)

    @cached_property
    def sample(self) -> list[str]:
        """Words from all over the column; all of them if they are not many."""
        return (self.cells if len(self) <= FEW else self.cells[:: len(self) // SAMPLE_WORDS + 1]).to_pylist()

    def contain(self, pattern: str) -> np.ndarray:
        """Which words have a match. The pattern must mean the same to Python and to RE2."""
        if len(self) > FEW:
            return pc.match_substring_regex(self.cells, pattern).to_numpy(zero_copy_only=False)
        return np.fromiter(map(bool, map(_compiled(pattern).search, self.sample)), bool, len(self))

    def any_contains(self, pattern: str) -> bool:
        if len(self) > FEW:
            return bool(self.contain(pattern).any())
        return any(map(_compiled(pattern).search, self.sample))

    def fit(self, pattern: str) -> np.ndarray:
        return self.contain(f"^(?:{pattern})$")

    def all_fit(self, pattern: str) -> bool:
        first_fit = all(map(_compiled(f"^(?:{pattern})$").search, self.first.sample))
        return first_fit and (self.first is self or bool(self.fit(pattern).all()))

    def replace(self, pattern: str, replacement: str) -> "Words":
        if not self.any_contains(pattern):
            return self
        return Words(pc.replace_substring_regex(self.cells, pattern, replacement), self.name)

    def rewritten(self, rewrite: Callable[[str, str], str], beside: "Words") -> "Words":
        """Each word as a function of itself and of the one at its place among other words."""
        cells = map(rewrite, self.cells.to_pylist(), beside.cells.to_pylist())
        return Words(pa.array(cells, self.cells.type), self.name)


def by_row(values: np.ndarray, places: np.ndarray, raw: pd.Series) -> pd.Series:
    """Each row's value from that of its word. Integers come back nullable, and are missing where a place is -1."""
    if values.dtype.kind == "f":
        return pd.Series(np.append(values, np.nan)[places], raw.index, name=raw.name, copy=False)
    integers = pd.arrays.IntegerArray(np.append(values, 0)[places], places < 0)
    return pd.Series(integers, raw.index, name=raw.name, copy=False)


def among(kept: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Rows' places among the words that are kept."""
    if kept.all():
        return places
    return np.append(np.where(kept, kept.cumsum() - 1, -1), -1)[places]


def without_blanks(text: pd.Series) -> pd.Series:
    """Trimmed text in which the words for "no value" are missing."""
    cells = pc.utf8_trim_whitespace(to_arrow(text))
    return from_arrow(pc.if_else(_is_blank(cells), None, cells), text.index, text.name)


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def _is_blank(cells: pa.Array) -> np.ndarray:
    if len(cells) <= FEW:
        return np.array([cell is None or cell.lower() in BLANK_WORDS for cell in cells.to_pylist()], bool)
    return pc.is_in(pc.ascii_lower(cells), options=_BLANKS).to_numpy(zero_copy_only=False)


def cased_like(example: str) -> Callable[[str], str]:
    """What gives another word the example's letter case."""
    return str.upper if example.isupper() else str.lower if example.islower() else str.title
