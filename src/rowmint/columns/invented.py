"""What identifiers, personal values and free text share: no real value is kept, and new ones follow from a number."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd

from rowmint.columns.base import Column, Draw, Field, Observed
from rowmint.columns.forms import NumberForm
from rowmint.privacy import Protection

SCRAMBLE_LIMIT = 2**31
GOLDEN = (5**0.5 - 1) / 2
MAX_WITNESSES = 3000  # enough to find every stencil that one value in a few hundred has
SLOTS = 64  # common variants are listed about this many times in all, in proportion to their shares


class Invented(Column):
    """Each row belongs to a numbered holder, and a holder always gets the same value."""

    readers = [NumberForm]
    invented = True

    repeats: list[tuple[int, int]]  # (rows of one holder, holders with that many)
    filled: float = 1  # the share of the rows that have a holder
    is_scattered: bool = False  # a holder's rows do not follow one another
    salt: int = 0  # tells a table's invented columns apart, so that two of one pattern differ

    @classmethod
    def can_hold(cls, seen: Observed) -> bool:
        return (seen.is_text or seen.is_whole) and seen.cardinality > 0

    @classmethod
    def _learn(cls, seen: Observed, protection: Protection) -> dict[str, Any]:
        return holding(pd.factorize(seen.values)[0], protection.min_holders)

    @property
    def is_unique(self) -> bool:
        return self.repeats[-1][0] == 1

    def once_each(self) -> Self:
        """A copy in which every row is another holder, numbered from `Draw.start`."""
        return self.model_copy(update={"repeats": [(1, sum(holders for _, holders in self.repeats))], "filled": 1})

    def for_units(self, units: int, rows: int) -> Self:
        sizes, holders = np.transpose(self.repeats)
        rows_each = sizes @ holders / holders.sum()
        if rows_each <= 1.2 * rows / units:
            return self.once_each()
        shared = np.maximum(1, np.round(sizes * units / rows)).astype(int)
        return self.model_copy(update={"repeats": list(zip(shared.tolist(), holders.tolist())), "is_scattered": True})

    def invent(self, holders: np.ndarray, draw: Draw) -> pd.Series:
        raise NotImplementedError

    def _fields(self) -> list[Field]:
        return [Field(str(self.name), 1, lambda: ["present"])]

    def _encode(self, values: pd.Series) -> list[np.ndarray]:
        return [np.zeros(len(values), int)]

    def _decode(self, codes: np.ndarray, draw: Draw) -> pd.Series:
        holders = self._holders(draw.start + np.arange(len(codes)), draw.key)
        if self.is_scattered and not self.is_unique:  # columns with the same holders are shuffled alike
            np.random.default_rng([draw.key, draw.start, *np.ravel(self.repeats)]).shuffle(holders)
        return self.invent(holders, draw)

    def _holders(self, rows: np.ndarray, key: int) -> np.ndarray:
        if self.is_unique:
            return rows
        ends = _last_rows(tuple(self.repeats), key)
        laps, places = np.divmod((rows * self.filled).astype(np.int64), ends[-1])
        return laps * len(ends) + np.searchsorted(ends, places, side="right")


@dataclass
class InTable(Observed):
    """A real column, with what the rest of its table adds."""

    taken: pd.Series = field(default_factory=pd.Series)  # the real identifiers of every column, as text
    learnt: Sequence[Observed] = ()  # the columns whose values `Draw.row` will hold

    @classmethod
    def of(cls, seen: Observed, taken: pd.Series | None = None, learnt: Sequence[Observed] = ()) -> Self:
        if isinstance(seen, cls):
            return seen
        taken = as_text(seen.distinct) if taken is None else taken
        placed = cls(seen.name, seen.form, seen.values, seen.dtype, taken=taken, learnt=learnt)
        vars(placed).update(vars(seen))  # with the views that are already made
        return placed


def as_text(values: pd.Series) -> pd.Series:
    """Text as it is, and whole numbers as bare digits."""
    if values.dtype.kind == "f":
        return pd.Series([f"{value:.0f}" for value in values], values.index, "str")
    return values.astype("str")


def witnesses(seen: Observed, protection: Protection) -> pd.Series:
    """Some distinct values as text, each of another person. What many of these have in common, as many people have.

    `protection` is that of the present values.
    """
    rows = np.random.default_rng(0).permutation(len(seen.present))[: 30 * MAX_WITNESSES]
    if protection.person is not None:
        rows = rows[~pd.Series(protection.person[rows]).duplicated().to_numpy()]
    return as_text(seen.present.iloc[rows].drop_duplicates().iloc[:MAX_WITNESSES])


def common(variants: Any, min_holders: int, most: int = SLOTS) -> list[Any]:
    """The variants that enough witnesses have, each listed in proportion to its share."""
    counts = pd.Series(list(variants), dtype=object).value_counts()
    counts = counts[counts >= min_holders].iloc[:most]
    if len(counts) < 2:
        return counts.index.tolist()
    return counts.index.repeat(np.ceil(counts / counts.sum() * most).astype(int)).tolist()


def holding(holder: np.ndarray, min_holders: int) -> dict[str, Any]:
    """An invented column's `repeats`, `filled` and `is_scattered`, from each row's holder or -1.

    A count of rows that too few holders have is averaged with the next lower ones (microaggregation).
    """
    sizes = np.sort(np.unique(holder[holder >= 0], return_counts=True)[1])[::-1]
    start, pooled = 0, np.empty_like(sizes)
    while start < len(sizes):
        end = start + max(min_holders, int((sizes[start:] == sizes[start]).sum()))
        end = len(sizes) if len(sizes) - end < min_holders else end
        pooled[start:end] = round(sizes[start:end].mean())
        start = end
    repeats = list(zip(*(each.tolist() for each in np.unique(pooled, return_counts=True))))
    held = holder[holder >= 0]
    is_scattered = np.count_nonzero(np.diff(held) == 0) < (len(held) - len(sizes)) / 2
    return {"repeats": repeats, "filled": float(f"{(holder >= 0).mean():.2g}"), "is_scattered": bool(is_scattered)}


@lru_cache(maxsize=8)
def _last_rows(repeats: tuple[tuple[int, int], ...], key: int) -> np.ndarray:
    """Where each holder's rows end. They lie together, and the sizes are mixed evenly, so that any stretch of rows has
    its share of the holders.
    """
    sizes = np.repeat(*np.transpose(repeats).tolist())
    return sizes[scramble(np.arange(len(sizes)), len(sizes), key)].cumsum()


def secret_rng(real: Iterable[str]) -> np.random.Generator:
    """Randomness that only the holder of the real values can replay, so nobody else learns what was passed over."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256("\n".join(real).encode(errors="replace")).digest()))


def salted(key: int, salt: int) -> int:
    """An unrelated key for each salt."""
    return (key + salt * int(GOLDEN * 2**62 + 1)) % 2**62


def scramble(numbers: np.ndarray, size: int, key: int) -> np.ndarray:
    """A one-to-one shuffle of range(size), for sizes up to SCRAMBLE_LIMIT. Larger numbers wrap."""
    stride = next(each for each in range(int(size * GOLDEN) + 1, 2 * size + 2) if math.gcd(each, size) == 1)
    return (numbers % size * stride + key % size) % size


def noise(holders: np.ndarray, size: int, salt: int) -> np.ndarray:
    """A number below `size` for each holder, as if at random."""
    hashes = pd.util.hash_array(pd.util.hash_array(holders) ^ np.uint64(salt % 2**64))
    return (hashes % np.uint64(size)).astype(np.int64)


def uniform(holders: np.ndarray, salt: int) -> np.ndarray:
    """A number from 0 to below 1 for each holder, as if at random."""
    return noise(holders, 2**53, salt) / 2**53


def pick(options: Any, holders: np.ndarray, salt: int) -> np.ndarray:
    """One of the options for each holder, as if at random."""
    return np.asarray(options)[noise(holders, len(options), salt)]


def deal(slots: list[int], holders: np.ndarray, key: int) -> tuple[np.ndarray, np.ndarray]:
    """For each holder the variant in one of the slots, and a number from 0 that no other holder of that variant has."""
    variants = pd.Series(slots)
    rounds, place = np.divmod(holders, len(slots))
    place = scramble(place + noise(rounds, len(slots), key), len(slots), 0)
    alike = variants.groupby(variants)
    ranks = rounds * alike.transform("size").to_numpy()[place] + alike.cumcount().to_numpy()[place]
    return variants.to_numpy()[place], ranks
