"""Numbers that no real value has, described without storing one."""

import zlib

import numpy as np
from pydantic import BaseModel, NonNegativeInt, PositiveInt

from rowmint.columns.keyed_random import SCRAMBLE_LIMIT, hash_below, scramble

MAX_CELLS = 1024  # a few kilobytes in a model file
# Only one empty cell in this many is listed. Most unlisted cells are then empty too, so none points to a real value.
LISTED = 4

Stretch = tuple[int, int]  # its first number, and how many there are


class Vacancy(BaseModel):
    """A range is cut into equal cells, and these are some in which no real number lies."""

    origin: NonNegativeInt
    cell: PositiveInt  # the numbers in each
    steps: list[NonNegativeInt]  # from the origin to the first cell, and from each to the next

    @classmethod
    def fit(cls, taken: np.ndarray, low: int, high: int) -> "Vacancy":
        """Between `low` and `high`, with cells of the size that leaves the most room. `taken` is sorted."""
        inside = taken[(taken >= low) & (taken < high)].astype(np.uint64) - np.uint64(low)
        if not len(inside):
            return cls(origin=low, cell=high - low, steps=[0])
        rng = np.random.default_rng(zlib.crc32(inside.tobytes()))
        best = cls(origin=low, cell=1, steps=[])
        cell = 1 << max(0, (high - low).bit_length() - MAX_CELLS.bit_length())
        while cell and cell * MAX_CELLS > best.cell * len(best.steps):
            empty = np.ones((high - low) // cell + 1, bool)
            empty[inside // np.uint64(cell)] = False
            cells = np.flatnonzero(empty[:-1])
            count = min(MAX_CELLS, len(cells) // LISTED)
            if cell * count > best.cell * len(best.steps):
                listed = np.sort(rng.choice(cells, count, replace=False))
                best = cls(origin=low, cell=cell, steps=np.diff(listed, prepend=0).tolist())
            cell //= 2
        return best

    @property
    def room(self) -> int:
        return len(self.steps) * self._used

    @property
    def _used(self) -> int:
        """How many numbers of each cell are given out."""
        return min(self.cell, SCRAMBLE_LIMIT // max(1, len(self.steps)))

    def take(self, ranks: np.ndarray, key: int) -> np.ndarray:
        """Another number for each rank below `room`."""
        within, which = np.divmod(scramble(ranks, self.room, key), len(self.steps))
        spread = self.cell // self._used
        within = within.astype(np.uint64) * np.uint64(spread) + hash_below(ranks, spread, key).astype(np.uint64)
        return np.cumsum(self.steps).astype(np.uint64)[which] * np.uint64(self.cell) + within + np.uint64(self.origin)


def free_stretches(taken: np.ndarray, digits: int, step: int, top: int, padded: bool = False) -> list[Stretch]:
    """For each length from `digits` on, the numbers above all that are taken. Shorter ones are the last resort.

    A stretch starts at a multiple of `step` or of a hundredth of its size, so as not to disclose the highest real one.
    """
    stretches: list[Stretch] = []
    for length in [*range(digits, len(str(top)) + 1), *range(digits - 1, 0, -1)]:
        start, end = 0 if padded and length == digits else 10 ** (length - 1), min(10**length, top)
        inside = taken[(taken >= start) & (taken < end)]
        if len(inside):
            coarse = step if length == digits else max(step, 10 ** (length - 2))
            start = (int(inside[-1]) // coarse + 1) * coarse
        if start < end and not (padded and length < digits):
            stretches.append((start, end - start))
        if sum(size for _, size in stretches) > 16 * SCRAMBLE_LIMIT:
            break
    return stretches


def count_through(stretches: list[Stretch], ranks: np.ndarray) -> np.ndarray:
    """The number at each rank of the stretches laid end to end."""
    numbers = np.zeros(len(ranks), np.uint64)
    for start, size in stretches:
        reached = ranks >= 0
        numbers[reached] = ranks[reached].astype(np.uint64) + np.uint64(start)
        ranks = np.where(reached, ranks - min(size, 2**62), -1)
    return numbers
