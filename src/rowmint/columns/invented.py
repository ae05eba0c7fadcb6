"""What identifiers, personal values and free text share: no real value is kept, and new ones follow from a number."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from rowmint.columns.base import Column, Draw, Field, Observed
from rowmint.columns.forms import NumberForm
from rowmint.privacy import Protection

SCRAMBLE_LIMIT = 2**31
GOLDEN = (5**0.5 - 1) / 2


class Invented(Column):
    """Each row belongs to a numbered holder, and a holder always gets the same value."""

    readers = [NumberForm]
    invented = True

    repeats: list[tuple[int, int]]  # (rows of one holder, holders with that many)

    @classmethod
    def can_hold(cls, seen: Observed) -> bool:
        return (seen.is_text or seen.is_whole) and not seen.present.empty

    @classmethod
    def _learn(cls, seen: Observed, protection: Protection) -> dict[str, Any]:
        return {"repeats": sorted(seen.present.value_counts().value_counts().items())}

    @property
    def is_unique(self) -> bool:
        return self.repeats[-1][0] == 1

    def invent(self, holders: np.ndarray, key: int) -> pd.Series:
        raise NotImplementedError

    def _fields(self) -> list[Field]:
        return [Field(str(self.name), 1, lambda: ["present"])]

    def _encode(self, values: pd.Series) -> list[np.ndarray]:
        return [np.zeros(len(values), int)]

    def _decode(self, codes: np.ndarray, draw: Draw) -> pd.Series:
        holders = draw.start + np.arange(len(codes))
        if not self.is_unique:  # every stretch as long as the real table repeats exactly as the real table does
            pattern = _holder_pattern(tuple(self.repeats), draw.key)
            holders = holders // len(pattern) * (pattern.max() + 1) + pattern[holders % len(pattern)]
        return self.invent(holders, draw.key)


@lru_cache(maxsize=8)
def _holder_pattern(repeats: tuple[tuple[int, int], ...], key: int) -> np.ndarray:
    rng = np.random.default_rng(key)
    sizes = rng.permutation(np.repeat(*np.transpose(repeats).tolist()))
    return rng.permutation(np.repeat(np.arange(len(sizes)), sizes))


def scramble(numbers: np.ndarray, size: int, key: int) -> np.ndarray:
    """A one-to-one shuffle of range(size), for sizes up to SCRAMBLE_LIMIT. Larger numbers wrap."""
    stride = next(each for each in range(int(size * GOLDEN) + 1, 2 * size + 2) if math.gcd(each, size) == 1)
    return (numbers % size * stride + key % size) % size


def pick(options: Any, holders: np.ndarray, salt: int) -> np.ndarray:
    """One of the options for each holder, as if at random."""
    noise = pd.util.hash_array(pd.util.hash_array(holders) ^ np.uint64(salt % 2**64))
    return np.asarray(options)[noise % np.uint64(len(options))]
