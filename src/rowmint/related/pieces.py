"""A protected range of numbers as bare arrays, since a long history looks values up thousands of times."""

from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from rowmint.columns.binning import measure_scale
from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays

FEW = 32


class Pieces(WithArrays):
    """Each piece is a common value or an even spread over several rare ones. All arrays are (pieces,)."""

    low: np.ndarray
    high: np.ndarray
    grain: np.ndarray  # the step between a piece's values, or 0 for any
    counts: np.ndarray

    @classmethod
    def measure(cls, numbers: np.ndarray, protection: Protection) -> Self:
        scale, _ = measure_scale(pd.Series(numbers), protection)
        low, high = (scale.values(np.array(ticks)).to_numpy(float) for ticks in (scale.low, scale.high))
        grain = np.array(scale.grain) / 10 ** (scale.decimals or 0)
        return cls(low=low, high=high, grain=grain, counts=np.array(scale.counts))

    @cached_property
    def are_points(self) -> bool:
        """Whether nearly all values are common ones."""
        return bool(np.average(self.low == self.high, weights=self.counts) > 0.95)

    @property
    def are_few(self) -> bool:
        return self.are_points and len(self.low) <= FEW

    @cached_property
    def ranks(self) -> np.ndarray:
        """The share of the values that lie below the middle of each piece."""
        return (self.counts.cumsum() - self.counts / 2) / self.counts.sum()

    @cached_property
    def scores(self) -> np.ndarray:
        """Where each piece would lie if the values were standard normal."""
        return ndtri(self.ranks)

    @cached_property
    def _edges(self) -> np.ndarray:
        return (self.high[:-1] + self.low[1:]) / 2

    def find(self, numbers: np.ndarray) -> np.ndarray:
        """The piece that is nearest to each number."""
        return self._edges.searchsorted(numbers)

    def draw(self, pieces: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        low, grain = self.low[pieces], self.grain[pieces]
        return low + _floor(rng.random(len(pieces)) * (self.high[pieces] - low + grain), grain)

    def covers(self, numbers: np.ndarray) -> np.ndarray:
        return ~((numbers < self.low[0]) | (numbers > self.high[-1]))

    def nearest(self, numbers: np.ndarray) -> np.ndarray:
        """The nearest values that `draw` could give."""
        pieces = self.find(numbers)
        low, grain = self.low[pieces], self.grain[pieces]
        return low + _floor(numbers.clip(low, self.high[pieces]) - low + grain / 2, grain)

    def within(self, numbers: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The numbers, with each that is out of bounds moved to the nearest value inside. A NaN bound is none."""
        above, below = (
            self.high.searchsorted(low).clip(max=len(self.low) - 1),
            (self.low.searchsorted(high, "right") - 1).clip(0),
        )
        grain = np.full(len(numbers), self.grain.min())
        least = np.maximum(self.low[above], self.low[0] - _floor(self.low[0] - low + grain / 1e3, grain))
        most = np.minimum(self.high[below], self.low[0] + _floor(high - self.low[0] + grain / 1e3, grain))
        return np.where(numbers < low, least, np.where(numbers > high, most, numbers))


def _floor(numbers: np.ndarray, grain: np.ndarray) -> np.ndarray:
    return np.floor(numbers / grain) * grain if grain.all() else numbers
