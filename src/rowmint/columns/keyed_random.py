"""Random choices that are functions of a number and a key, as in a counter-based generator.

So a holder gets the same value in every batch and on every machine, and nothing has to be remembered.
"""

import hashlib
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

SCRAMBLE_LIMIT = 2**31  # so that the product of two numbers below it fits 64 bits
GOLDEN = (5**0.5 - 1) / 2  # steps of this share of a range spread most evenly over it


def salted(key: int, salt: int) -> int:
    """An unrelated key for each salt."""
    return (key + salt * int(GOLDEN * 2**62 + 1)) % 2**62


def scramble(numbers: np.ndarray, size: int, key: int) -> np.ndarray:
    """A one-to-one shuffle of range(size), for sizes up to SCRAMBLE_LIMIT. Larger numbers wrap."""
    stride = next(each for each in range(int(size * GOLDEN) + 1, 2 * size + 2) if math.gcd(each, size) == 1)
    return (numbers % size * stride + key % size) % size


def hash_below(holders: np.ndarray, size: int, salt: int) -> np.ndarray:
    """A number below `size` for each holder, as if at random."""
    hashes = pd.util.hash_array(pd.util.hash_array(holders) ^ np.uint64(salt % 2**64))
    return (hashes % np.uint64(size)).astype(np.int64)


def uniform(holders: np.ndarray, salt: int) -> np.ndarray:
    """A number from 0 to below 1 for each holder, as if at random."""
    return hash_below(holders, 2**53, salt) / 2**53


def pick(options: Any, holders: np.ndarray, salt: int) -> np.ndarray:
    """One of the options for each holder, as if at random."""
    return np.asarray(options)[hash_below(holders, len(options), salt)]


def deal(slots: list[int], holders: np.ndarray, key: int) -> tuple[np.ndarray, np.ndarray]:
    """For each holder the variant in one of the slots, and a number from 0 that no other holder of that variant has."""
    variants = pd.Series(slots)
    rounds, place = np.divmod(holders, len(slots))
    place = scramble(place + hash_below(rounds, len(slots), key), len(slots), 0)
    alike = variants.groupby(variants)
    ranks = rounds * alike.transform("size").to_numpy()[place] + alike.cumcount().to_numpy()[place]
    return variants.to_numpy()[place], ranks


def secret_rng(real: Iterable[str]) -> np.random.Generator:
    """Randomness that only the holder of the real values can replay, so nobody else learns what was passed over."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256("\n".join(real).encode(errors="replace")).digest()))
