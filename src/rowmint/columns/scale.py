"""The distribution of a quantity, stored without its rare values and cut into bins."""

from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, model_validator

from rowmint.privacy import MIN_HOLDERS, Protection

EXACT = 2**53  # floats hold every integer below this
MAX_PIECES = 1000
CLOSE = 10  # steps between two common values that are filled evenly


class Scale(BaseModel):
    """A row of pieces, each a common value or an even spread over several rare ones, grouped into bins.

    Pieces are measured in ticks: value = (origin + ticks) / 10**decimals. With no decimals, ticks are the values.
    """

    plain: Literal["Int64", "UInt64", "float64"]
    decimals: int | None
    origin: int
    low: list[float]
    high: list[float]
    grain: list[float]  # the step between a piece's values, or 0 for any
    counts: list[int]
    starts: list[int]  # each bin's first piece
    trimmed: int = 0  # rows whose extreme value was replaced

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not len(self.low) == len(self.high) == len(self.grain) == len(self.counts) > max(self.starts):
            raise ValueError("pieces do not match")
        return self

    @classmethod
    def fit(cls, values: pd.Series, protection: Protection) -> "Scale":
        decimals, origin, ticks = _to_ticks(values)
        gridded, real = decimals is not None, ticks
        if protection.on:
            ticks = -_tame_top(-_tame_top(ticks, protection, gridded), protection, gridded)
        bins = int(np.clip(4 * len(ticks) ** 0.42, 110, 160))
        low, high, grain, counts = _pieces(ticks, protection, gridded, bins)
        return cls(
            plain=values.dtype.name,
            decimals=decimals,
            origin=origin,
            low=low.tolist(),
            high=high.tolist(),
            grain=grain.tolist(),
            counts=counts.tolist(),
            starts=_bin_starts(counts, low == high, bins).tolist(),
            trimmed=int((ticks != real).sum()),
        )

    @property
    def whole(self) -> bool:
        return self.plain != "float64"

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
    def limits(self) -> pd.Series:
        return self.values(np.array([self.low[0], self.high[-1]]))

    def ticks(self, values: pd.Series) -> np.ndarray:
        if values.dtype.kind in "iu" and self.whole:
            return (values.to_numpy(values.dtype.type).view("int64") - _wrapped(self.origin)).astype(float)
        numbers = values.to_numpy(float)
        return numbers if self.decimals is None else (numbers * 10**self.decimals).round() - self.origin

    def values(self, ticks: np.ndarray) -> pd.Series:
        if self.whole:
            numbers = ticks.round().astype("int64") + _wrapped(self.origin)
            return pd.Series(pd.array(numbers.view("uint64") if self.plain == "UInt64" else numbers))
        return pd.Series(ticks if self.decimals is None else (ticks.round() + self.origin) / 10**self.decimals)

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

    def mean(self, chances: np.ndarray) -> pd.Series:
        """The expected value, moved to the nearest value that the column can hold."""
        low, high, grain, counts = (np.array(each) for each in (self.low, self.high, self.grain, self.counts))
        centres = np.add.reduceat((low + high) / 2 * counts, self.starts) / np.add.reduceat(counts, self.starts)
        ticks = chances @ centres
        piece = np.searchsorted((high[:-1] + low[1:]) / 2, ticks)
        if self.decimals is not None:
            ticks = (ticks / grain[piece]).round() * grain[piece]
        return self.values(ticks.clip(low[piece], high[piece]))


def _wrapped(origin: int) -> np.int64:
    """Unsigned and signed integers add alike in 64 bits."""
    return np.int64(origin - 2**64 * (origin >= 2**63))


def _to_ticks(values: pd.Series) -> tuple[int | None, int, np.ndarray]:
    """The decimals, the origin and the ticks. The origin keeps huge integers exact, and odd numbers odd."""
    if values.dtype.kind in "iu":
        decimals, integers = 0, values.to_numpy(values.dtype.type)
    else:
        numbers = values.to_numpy(float)
        places = (each for each in range(13) if _has_decimals(numbers[:100], each) and _has_decimals(numbers, each))
        if (found := next(places, None)) is None:
            return None, 0, numbers
        decimals, integers = found, (numbers * 10**found).round().astype("int64")
    distinct = np.unique(integers)
    middle, step = int(distinct[len(distinct) // 2]), int(np.gcd.reduce(np.diff(distinct))) or 1
    origin = middle % step if len(distinct) > 2 * MIN_HOLDERS else 0
    if abs(middle) >= EXACT // 2:
        origin += middle - middle % (1000 * step if len(distinct) > 2 * MIN_HOLDERS else 1000)
    return decimals, origin, (integers.view("int64") - _wrapped(origin)).astype(float)


def _has_decimals(numbers: np.ndarray, places: int) -> bool:
    if np.abs(numbers).max() >= (1e13 / 10**places if places else EXACT):
        return False
    return bool(np.allclose(numbers.round(places), numbers, rtol=1e-14, atol=0))


def _tame_top(ticks: np.ndarray, protection: Protection, gridded: bool) -> np.ndarray:
    """Replace the highest few values with a tail that the values below them could have had."""
    top = protection.highest(ticks, 4 * MIN_HOLDERS)
    few = int(np.clip(len(top) // 3, 1, MIN_HOLDERS))
    edge = top[few - 1]
    extreme = np.flatnonzero(ticks > edge)
    if not len(extreme):
        return ticks
    fence = edge + 2 * (edge - top[min(3 * few, len(top)) - 1])
    reach = np.minimum(top[:few], fence).mean() - edge
    steps = reach * (1 + ticks[extreme].argsort().argsort()) / len(extreme)
    if gridded:
        grain = _gcd(np.unique(ticks[ticks <= edge])[-2 * MIN_HOLDERS :]) or 1
        steps = steps // grain * grain
    tamed = ticks.copy()
    tamed[extreme] = edge + steps
    return tamed


def _gcd(ticks: np.ndarray) -> int:
    return int(np.gcd.reduce(ticks.astype("int64")))


def _pieces(ticks: np.ndarray, protection: Protection, gridded: bool, bins: int) -> tuple[np.ndarray, ...]:
    """Each piece's low, high, grain and count."""
    distinct, codes, counts = np.unique(ticks, return_inverse=True, return_counts=True)
    holders = protection.holders(codes, len(distinct))
    common = holders >= (MIN_HOLDERS if protection.on or len(distinct) > bins else 1)
    common &= holders.argsort(kind="stable")[::-1].argsort() < MAX_PIECES if common.sum() > MAX_PIECES else True
    step = (_gcd(distinct) or 1) if gridded else 0

    # A run is one common value, or all the rare values between two common ones.
    run = np.r_[0, np.cumsum(common[1:] | common[:-1])]
    run_holders, firsts = np.bincount(run, holders), np.flatnonzero(np.diff(run, prepend=-1))
    below, above = distinct[np.maximum(firsts - 1, 0)], distinct[np.r_[firsts[1:], -1]]
    thin = ~common & (run_holders[run] < MIN_HOLDERS) & (run > 0) & (run < run[-1])
    lone = thin & (above - below > CLOSE * step)[run]
    if lone.any():  # too few to spread, so they join the nearer common value
        nearer = np.where(distinct - below[run] < above[run] - distinct, below[run], above[run])
        return _pieces(np.where(lone, nearer, distinct)[codes], protection, gridded, bins)

    # Spreads are narrowest in the tails, where values lie far apart.
    inward = np.minimum(holders.cumsum(), holders[::-1].cumsum()[::-1])
    weights = holders / (inward / 3).clip(MIN_HOLDERS, max(MIN_HOLDERS, len(ticks) / MAX_PIECES))
    run_weights = np.bincount(run, weights)
    within = (weights.cumsum() - weights / 2 - (run_weights.cumsum() - run_weights)[run]) / run_weights[run]
    part = (within * np.maximum(1, np.floor(run_weights + 1e-6))[run]).astype(int)
    first = np.flatnonzero(np.r_[True, (np.diff(run) > 0) | (np.diff(part) > 0)])
    last = np.r_[first[1:], len(distinct)] - 1

    # A spread reaches half way to the next rare value, and as far again towards a common one.
    gap = np.diff(distinct, prepend=distinct[0], append=distinct[-1])
    down = np.where(common[first - 1], np.minimum(gap[first], gap[first + 1]), gap[first]) / 2
    up = np.where(np.r_[common, False][last + 1], np.minimum(gap[last + 1], gap[last]), gap[last + 1]) / 2
    low, high, grain = distinct[first] - down, distinct[last] + up, np.zeros(len(first))
    if gridded:
        nearby = np.lib.stride_tricks.sliding_window_view(np.pad(distinct.astype("int64"), 4, "edge"), 9)
        grain = np.gcd(np.gcd.reduceat(nearby[:, 4], first), np.gcd.reduce(nearby[first], axis=1)).clip(1).astype(float)
        grain = np.where(thin[first], step, grain)
        low = np.where(thin[first], below[run[first]] + step, np.minimum(distinct[first], (low // grain + 1) * grain))
        high = np.where(thin[first], above[run[first]] - step, high // grain * grain)
    low, high = (np.where(common[first], distinct[first], edge) for edge in (low, high))
    return low, high, grain, np.add.reduceat(counts, first)


def _bin_starts(counts: np.ndarray, point: np.ndarray, bins: int) -> np.ndarray:
    """Quantile bins. A frequent value has a bin of its own, and bins narrow towards both tails."""
    if len(counts) <= bins:
        return np.arange(len(counts))
    rows = counts.sum()
    frequent = point & (counts >= rows / (8 * bins))
    if frequent.sum() > bins / 2:
        frequent = point & (counts >= rows / bins)
    tail = 0.5 ** np.arange(1, 8) / bins
    edges = np.sort(np.r_[np.arange(1, bins) / bins, tail, 1 - tail])
    slot = np.searchsorted(edges, (counts.cumsum() - counts / 2) / rows)
    return np.flatnonzero(np.r_[True, (np.diff(slot) > 0) | frequent[1:] | frequent[:-1]])
