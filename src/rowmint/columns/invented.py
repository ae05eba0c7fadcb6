"""What identifiers, personal values and free text share: no real value is kept, and new ones follow from a number."""

from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd

from rowmint.columns.base import Column, Draw, Field
from rowmint.columns.forms import NumberForm
from rowmint.columns.keyed_random import scramble
from rowmint.columns.observed import Observed
from rowmint.privacy import Protection

ONE_UNIT = 1.2  # holders with at most so many times the rows of a unit are taken for the units themselves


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
        if rows_each <= ONE_UNIT * rows / units:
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
