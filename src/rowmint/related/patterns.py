"""Exact relations between neighbouring rows of one owner: how each is found, and which values it allows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays
from rowmint.related.past import Operand, Rows
from rowmint.related.pieces import Pieces
from rowmint.related.variables import Variable

EVIDENCE = 12  # rows that would break a relation if it were chance
MAX_STATES = 32
MAX_KEYS = 3
SLACK = 2  # steps that a value in pace with time may be out by: one for rounding, and one for the date of the visit


@dataclass
class Real:
    """The real rows that patterns are found in."""

    rows: Rows
    variables: Sequence[Variable]
    protection: Protection

    def is_evidence(self, which: np.ndarray) -> bool:
        return int(which.sum()) >= EVIDENCE and self.protection.has_enough(which)


class Trend(WithArrays):
    """A quantity that only ever moves one way, or a category that never goes back to an earlier state."""

    variable: int
    sign: int = 1
    strict: bool = False
    since: Operand = "last"
    ranks: list[int] = []  # of a category's codes

    @classmethod
    def find(cls, at: int, real: Real, is_time: bool) -> "Trend | None":
        variable = real.variables[at]
        since: Operand = "same day" if variable.part == "clock" and is_time else "last"
        now, last = real.rows.now[:, at], real.rows.operand(since, at)
        moves = np.abs(now - last) > 0
        if not (is_time or real.is_evidence(moves)):
            return None
        if variable.pieces is None:
            ranks = _ranks(last[moves], now[moves], variable.size)
            return None if ranks is None else cls(variable=at, ranks=ranks)
        signs = np.unique(np.sign(now - last)[moves])
        strict = not (now == last).any() and moves.any()
        return (
            cls(variable=at, sign=signs[0] if len(signs) else 1, strict=strict, since=since) if len(signs) < 2 else None
        )

    def bounds(self, rows: Rows, variable: Variable) -> tuple[np.ndarray | float, np.ndarray | float]:
        edge = rows.operand(self.since, self.variable) + self.sign * self.strict * variable.grain
        return (np.nan, np.nan) if self.ranks else (edge, np.nan) if self.sign > 0 else (np.nan, edge)

    def allows(self, cells: np.ndarray, last: np.ndarray) -> np.ndarray:
        if not self.ranks:
            return np.ones(len(cells), bool)
        ranks = np.append(self.ranks, np.nan)
        now, before = (ranks[np.fmin(each, len(self.ranks)).astype(int)] for each in (cells, last))
        return ~(now < before)

    def text(self, variables: Sequence[Variable]) -> str:
        ways = {(1, True): "always rises", (1, False): "never falls", (-1, True): "always falls"}
        way = "never goes back to an earlier value" if self.ranks else ways.get((self.sign, self.strict), "never rises")
        return f"{variables[self.variable].text} {way}"


class Pace(WithArrays):
    """A quantity that moves in step with time, as an age does: an owner's `value - slope * time` hardly varies."""

    variable: int
    time: int
    slope: float
    width: float  # of the band that it stays in

    @classmethod
    def find(
        cls, at: int, time: int, cells: np.ndarray, owner: np.ndarray, variable: Variable, protection: Protection
    ) -> "Pace | None":
        known = ~np.isnan(cells[:, [at, time]]).any(1)
        if variable.pieces is None or known.sum() < EVIDENCE:
            return None
        starts = np.flatnonzero(np.diff(owner[known], prepend=-1))
        sizes, protection = np.diff(starts, append=known.sum()), protection.rows(np.flatnonzero(known)[starts])
        values, times = (each - each[starts].repeat(sizes) for each in cells[known][:, [at, time]].T)

        def spans(numbers: np.ndarray) -> np.ndarray:
            return np.maximum.reduceat(numbers, starts) - np.minimum.reduceat(numbers, starts)

        def width(slope: float) -> float:  # the most extreme few are left out, as they are of any range
            return float(protection.highest(spans(values - slope * times), protection.min_holders)[-1])

        movers = spans(values) > (SLACK + 1) * variable.grain
        if movers.sum() < EVIDENCE or movers.sum() < 0.1 * (sizes > 1).sum() or not times @ values:
            return None
        if np.ptp(np.delete(np.diff(values), starts[1:] - 1)) < variable.grain / 2:  # a counter, whatever the time
            return None
        fitted = times @ values / (times @ times)
        if width(fitted) > min((SLACK + 0.5) * variable.grain, np.quantile(spans(values)[movers], 0.9) / 3):
            return None
        slopes = [
            each
            for digits in range(6)
            for each in (float(f"{fitted:.{digits}e}"), 1 / float(f"{1 / fitted:.{digits}e}"))
        ]
        widths = np.array([width(slope) for slope in slopes]) / variable.grain
        is_tight, is_near = widths <= widths.min() + 0.01, np.isclose(slopes, fitted, rtol=0.005, atol=0)
        best = int(np.argmax(2 * is_tight + is_near))  # the roundest slope that does as well as any
        return cls(
            variable=at, time=time, slope=slopes[best], width=np.ceil(widths[best] * 20 - 1e-6) / 20 * variable.grain
        )

    def bounds(self, rows: Rows, variable: Variable) -> tuple[np.ndarray, np.ndarray]:
        moved, width = self.slope * rows.now[:, self.time], self.width + 1e-3 * variable.grain
        return moved + rows.fastest[:, self.variable] - width, moved + rows.slowest[:, self.variable] + width

    def text(self, variables: Sequence[Variable]) -> str:
        return f"{variables[self.variable].text} moves in step with {variables[self.time].text}"


class Ending(WithArrays):
    """Values that no row ever follows, such as a death or a closed account."""

    variable: int
    values: list[float]

    @classmethod
    def find(cls, at: int, real: Real) -> "Ending | None":
        cells, goes_on = real.rows.now[:, at], real.rows.left > 0
        states = np.unique(cells[~np.isnan(cells)])
        if len(states) > MAX_STATES or not goes_on.any():
            return None
        final = [each for each in np.setdiff1d(states, cells[goes_on]) if real.is_evidence(cells == each)]
        final = [each for each in final if (1 - goes_on.mean()) ** (cells == each).sum() < 0.5**EVIDENCE]
        return cls(variable=at, values=final) if final else None


class Span(WithArrays):
    """The owner's values that the time stays between, such as the day that an account was opened."""

    variable: int
    floors: list[int]
    ceilings: list[int]
    duration: int | None  # the profile's
    least_gap: float  # between two rows, so that the rows still to come are left enough time

    @classmethod
    def find(cls, at: int, real: Real, duration: int | None) -> "Span":
        now, time = real.rows.now, real.variables[at]
        shuffled = np.random.default_rng(0).permutation(now[:, at])
        alike = [other for other in range(at) if real.variables[other].unit == time.unit]
        floors, ceilings = (
            [
                other
                for other in alike
                if not (sign * (now[:, other] - now[:, at]) > 0).any()
                and real.is_evidence(sign * (now[:, other] - shuffled) > 0)
            ]
            for sign in (1, -1)
        )
        gaps = time.rounded(now[:, at] - real.rows.last[:, at])
        known = ~np.isnan(gaps)
        least = Pieces.measure(gaps[known], real.protection.rows(known)).low[0] if real.is_evidence(known) else 0
        return cls(variable=at, floors=floors, ceilings=ceilings, duration=duration, least_gap=max(0, least))

    def bounds(self, rows: Rows, variable: Variable) -> tuple[np.ndarray, np.ndarray]:
        assert variable.pieces
        low = np.fmax.reduce(rows.now[:, self.floors], 1, initial=variable.pieces.low[0])
        high = np.fmin.reduce(rows.now[:, self.ceilings], 1, initial=variable.pieces.high[-1])
        if self.duration is not None:
            duration = np.maximum(rows.now[:, self.duration], (rows.place + rows.left) * self.least_gap)
            high = np.where(
                np.isnan(rows.start),
                np.maximum(low, high - duration) + rows.left * self.least_gap,
                np.minimum(high, rows.start + duration),
            )
        soonest = np.fmax(low, rows.last[:, self.variable] + self.least_gap)
        latest = high - rows.left * self.least_gap
        if self.least_gap and variable.pieces.are_points:  # such as the waves of a survey, which skip some years
            latest = np.minimum(latest, variable.pieces.high[(variable.pieces.find(high) - rows.left).clip(0)])
        return low, np.minimum(high, np.maximum(soonest, latest))

    def texts(self, variables: Sequence[Variable]) -> list[str]:
        pairs = [(each, self.variable) for each in self.floors] + [(self.variable, each) for each in self.ceilings]
        return [f"{variables[low].text} <= {variables[high].text}" for low, high in pairs]


class Patterns(WithArrays):
    trends: list[Trend] = []
    paces: list[Pace] = []
    endings: list[Ending] = []
    spans: list[Span] = []
    keys: list[list[int]] = []  # variables whose values no two rows of one owner share

    @cached_property
    def _bounding(self) -> list[Trend | Pace | Span]:
        return [*self.trends, *self.paces, *self.spans]

    def bounds(self, at: int, rows: Rows, variable: Variable) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most that a variable may be in each row; NaN where it is free."""
        low, high = np.full((2, len(rows)), np.nan)
        for pattern in self._bounding:
            if pattern.variable == at:
                least, most = pattern.bounds(rows, variable)
                low, high = np.fmax(low, least), np.fmin(high, most)
        return low, high

    def allows(self, at: int, cells: np.ndarray, last: np.ndarray, left: np.ndarray) -> np.ndarray:
        """What `bounds` cannot say of a variable's values."""
        allowed = [trend.allows(cells, last) for trend in self.trends if trend.variable == at]
        allowed += [(left == 0) | ~np.isin(cells, each.values) for each in self.endings if each.variable == at]
        return np.logical_and.reduce([np.ones(len(cells), bool), *allowed])


def find_keys(real: Real, time: list[int], others: Sequence[int]) -> Iterator[list[int]]:
    """A variable, alone or with the time, that chance would repeat within an owner and that never repeats."""
    rows, rng = real.rows, np.random.default_rng(0)

    def repeats(*columns: np.ndarray) -> np.ndarray:
        cells = np.stack([rows.owner, *columns], 1)
        return pd.Series(fingerprints(cells)).duplicated().to_numpy() & ~np.isnan(cells).any(1)

    times = [rows.now[:, at] for at in time]
    bases: list[list[int]] = [[], time] if time and repeats(*times).any() else [[]]
    for at in others:
        for base in bases:
            beside = [rows.now[:, each] for each in base]
            if not repeats(*beside, rows.now[:, at]).any():
                if real.is_evidence(repeats(*beside, rng.permutation(rows.now[:, at]))):
                    yield [*base, at]
                break


def fingerprints(cells: np.ndarray) -> np.ndarray:
    """A hash of each row."""
    prints = np.zeros(len(cells), np.uint64)
    for column in cells.T:
        prints = pd.util.hash_array(prints ^ (column + 0.0).view(np.uint64))
    return prints


def _ranks(sources: np.ndarray, results: np.ndarray, size: int) -> list[int] | None:
    """An order of the codes in which every change goes forwards, if there is one."""
    if size > MAX_STATES:
        return None
    graph = {code: set(sources[results == code].astype(int).tolist()) for code in range(size)}
    try:
        return np.argsort(list(TopologicalSorter(graph).static_order())).tolist()
    except CycleError:
        return None
