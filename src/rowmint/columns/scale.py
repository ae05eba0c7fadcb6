"""The domain of a quantity: its range, and how that is cut into bins. `binning` measures one from values."""

from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, model_validator

EXACT = 2**53  # floats hold every integer below this


class Scale(BaseModel):
    """A row of pieces, each a common value or an even spread over several rare ones, grouped into bins.

    Pieces are measured in ticks: value = (origin + ticks) / 10**decimals. With no decimals, ticks are the values.
    """

    dtype: Literal["Int64", "UInt64", "float64"]
    decimals: int | None
    origin: int
    low: list[float]
    high: list[float]
    grain: list[float]  # the step between a piece's values, or 0 for any
    counts: list[int]
    starts: list[int]  # each bin's first piece

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not len(self.low) == len(self.high) == len(self.grain) == len(self.counts) > max(self.starts):
            raise ValueError("pieces do not match")
        return self

    @property
    def whole(self) -> bool:
        return self.dtype != "float64"

    @property
    def size(self) -> int:
        return len(self.starts)

    @property
    def step(self) -> float:
        return min(self.grain) / 10 ** (self.decimals or 0)

    @cached_property
    def bounds(self) -> np.ndarray:
        """Each bin's lowest and highest ticks."""
        return np.stack([np.array(self.low)[self.starts], np.maximum.reduceat(self.high, self.starts)], 1)

    @cached_property
    def limits(self) -> list[Any]:
        """The lowest and the highest value."""
        return self._numbers(np.array([self.low[0], self.high[-1]])).tolist()

    @property
    def medians(self) -> pd.Series:
        """The middle value of each bin."""
        return self.decode(np.arange(self.size), np.full(self.size, 0.5))

    def ticks(self, values: pd.Series) -> np.ndarray:
        if values.dtype.kind in "iu" and self.whole:
            return (values.to_numpy(values.dtype.type).view("int64") - wrapped(self.origin)).astype(float)
        numbers = values.to_numpy(float)
        return numbers if self.decimals is None else (numbers * 10**self.decimals).round() - self.origin

    def values(self, ticks: np.ndarray) -> pd.Series:
        return pd.Series(pd.array(self._numbers(ticks)) if self.whole else self._numbers(ticks))

    def _numbers(self, ticks: np.ndarray) -> np.ndarray:
        if self.whole:
            return (ticks.round().astype("int64") + wrapped(self.origin)).view(self.dtype.lower())
        return ticks if self.decimals is None else (ticks.round() + self.origin) / 10**self.decimals

    def encode(self, values: pd.Series) -> np.ndarray:
        (low, high), ticks = self.bounds.T, self.ticks(values)
        # A value between two bins goes to the nearer, but never to a common value if a spread is next to it.
        point = low == high
        lean = np.where(point[:-1] == point[1:], 0.5, np.where(point[:-1], 1e-6, 1 - 1e-6))
        return np.searchsorted(high[:-1] + lean * (low[1:] - high[:-1]), ticks)

    def decode(self, codes: np.ndarray, fractions: np.ndarray) -> pd.Series:
        """The value that lies a given fraction of the way through each bin's rows."""
        if len(self.starts) == len(self.low) and self.low == self.high:
            return self.values(self.bounds[codes, 0])
        low, high, grain, counts = (np.array(each) for each in (self.low, self.high, self.grain, self.counts))
        before = counts.cumsum() - counts
        place = before[self.starts][codes] + fractions * np.add.reduceat(counts, self.starts)[codes]
        piece = np.searchsorted(before, place, "right") - 1
        offset = (place - before[piece]) / counts[piece] * (high - low + grain)[piece]
        if self.decimals is not None:
            offset = np.floor(offset / grain[piece]) * grain[piece]
        return self.values(low[piece] + offset)

    def mean(self, probabilities: np.ndarray) -> pd.Series:
        """The expected value, moved to the nearest value that the column can hold."""
        low, high, grain, counts = (np.array(each) for each in (self.low, self.high, self.grain, self.counts))
        centres = np.add.reduceat((low + high) / 2 * counts, self.starts) / np.add.reduceat(counts, self.starts)
        ticks = probabilities @ centres
        piece = np.searchsorted((high[:-1] + low[1:]) / 2, ticks)
        if self.decimals is not None:
            ticks = (ticks / grain[piece]).round() * grain[piece]
        return self.values(ticks.clip(low[piece], high[piece]))


def wrapped(origin: int) -> np.int64:
    """Unsigned and signed integers add alike in 64 bits."""
    return np.int64(origin - 2**64 * (origin >= 2**63))


def nearest_among(rising: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """For each number, the place of the nearest among some rising ones. A tie goes to the lower."""
    return np.searchsorted((rising[1:] + rising[:-1]) / 2, numbers)
