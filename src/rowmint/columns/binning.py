"""Measuring a quantity's `Scale`, so that it holds no value of a few people and none of the most extreme ones."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rowmint.columns.scale import EXACT, Scale, wrapped
from rowmint.privacy import MIN_HOLDERS, Protection

MAX_DECIMALS = 12
MAX_PIECES = 1000  # of common values, and about as many of spreads
CLOSE = 10  # steps between two common values that are filled evenly
GRAIN_WINDOW = 4  # neighbours on either side whose common divisor is a spread's step
# Bins grow slowly with the rows. Fewer blur a regression's target, and more are too thin for a small table to learn.
MIN_BINS, MAX_BINS, BIN_FACTOR, BIN_EXPONENT = 110, 160, 4, 0.42
TAIL_HALVINGS = 7  # the outermost bin is halved this often, since that is where values lie far apart


class Pieces(NamedTuple):
    """Each is one common value or an even spread over several rare ones. All arrays are (pieces,), in ticks."""

    low: np.ndarray
    high: np.ndarray
    grain: np.ndarray
    counts: np.ndarray


def measure_scale(values: pd.Series, protection: Protection) -> tuple[Scale, bool]:
    """The scale of values that are all present, and whether extreme ones were drawn in."""
    decimals, origin, real = _to_ticks(values)
    is_gridded, ticks = decimals is not None, real
    if protection.on:
        ticks = _draw_in_top(ticks, protection, is_gridded)
        ticks = -_draw_in_top(-ticks, protection, is_gridded)
    bins = min(max(MIN_BINS, int(BIN_FACTOR * len(ticks) ** BIN_EXPONENT)), MAX_BINS)
    pieces = _pieces(ticks, protection, is_gridded, bins)
    lists = {name: array.tolist() for name, array in pieces._asdict().items()}
    starts = _bin_starts(pieces, bins).tolist()
    scale = Scale(dtype=values.dtype.name, decimals=decimals, origin=origin, starts=starts, **lists)
    return scale, bool((ticks != real).any())


def _to_ticks(values: pd.Series) -> tuple[int | None, int, np.ndarray]:
    """The decimals, the origin and the ticks. The origin keeps huge integers exact, and odd numbers odd."""
    if values.dtype.kind in "iu":
        decimals, integers = 0, values.to_numpy(values.dtype.type)
    else:
        numbers = values.to_numpy(float)
        fitting = (each for each in _possible_decimals(numbers[:100]) if _has_decimals(numbers, each))
        if (found := next(fitting, None)) is None:
            return None, 0, numbers
        decimals, integers = found, (numbers * 10**found).round().astype("int64")
    distinct = np.unique(integers)
    middle = int(distinct[len(distinct) // 2])
    # The step between a handful of values would give them away.
    step = (int(np.gcd.reduce(np.diff(distinct))) or 1) if len(distinct) > 2 * MIN_HOLDERS else 1
    origin = middle % step
    if abs(middle) >= EXACT // 2:
        origin += middle - middle % (1000 * step)
    return decimals, origin, (integers.view("int64") - wrapped(origin)).astype(float)


def _possible_decimals(numbers: np.ndarray) -> list[int]:
    """The counts of decimals that some numbers do not rule out at a glance."""
    scaled = numbers.clip(-EXACT, EXACT) * 10.0 ** np.arange(MAX_DECIMALS + 1)[:, None]  # (counts, numbers)
    return np.flatnonzero((np.abs(scaled.round() - scaled) <= 1e-13 * np.abs(scaled)).all(1)).tolist()


def _has_decimals(numbers: np.ndarray, places: int) -> bool:
    if np.abs(numbers).max() >= (1e13 / 10**places if places else EXACT):
        return False
    return bool((np.abs(numbers.round(places) - numbers) <= 1e-14 * np.abs(numbers)).all())


def _draw_in_top(ticks: np.ndarray, protection: Protection, is_gridded: bool) -> np.ndarray:
    """Replace the values of the highest few people with a tail that the people below them could have had."""
    top = protection.highest(ticks, 4 * protection.min_holders)
    few = min(protection.min_holders, max(1, len(top) // 3))
    edge = top[few - 1]
    extreme = np.flatnonzero(ticks > edge)
    if not len(extreme):
        return ticks
    fence = edge + 2 * (edge - top[min(3 * few, len(top)) - 1])  # an outlier counts as if it stood here
    reach = np.minimum(top[:few], fence).mean() - edge
    steps = reach * (1 + ticks[extreme].argsort().argsort()) / len(extreme)
    if is_gridded:
        grain = _gcd(np.unique(ticks[ticks <= edge])[-2 * MIN_HOLDERS :]) or 1
        steps = steps // grain * grain
    drawn_in = ticks.copy()
    drawn_in[extreme] = edge + steps
    return drawn_in


def _gcd(ticks: np.ndarray) -> int:
    return int(np.gcd.reduce(ticks.astype("int64")))


def _pieces(ticks: np.ndarray, protection: Protection, is_gridded: bool, bins: int) -> Pieces:
    """Arrays are (distinct values,) unless they are named after runs or pieces."""
    distinct, codes, counts = np.unique(ticks, return_inverse=True, return_counts=True)
    holders = protection.holders(codes, len(distinct)) if protection.on else counts
    enough = protection.min_holders if protection.on or len(distinct) <= bins else MIN_HOLDERS
    is_common = holders >= enough
    is_common[holders.argsort(kind="stable")[:-MAX_PIECES]] = False
    step = (_gcd(distinct) or 1) if is_gridded else 0

    # A run is one common value, or all the rare values between two common ones.
    starts_run = np.append(True, is_common[1:] | is_common[:-1])
    run, run_starts = starts_run.cumsum() - 1, np.flatnonzero(starts_run)
    below, above = distinct[np.maximum(run_starts - 1, 0)][run], distinct[np.append(run_starts[1:], -1)][run]
    is_inner = (run > 0) & (run < run[-1])
    is_thin = ~is_common & is_inner & (np.bincount(run, holders)[run] < enough)
    is_lone = is_thin & (above - below > CLOSE * step)
    if is_lone.any():  # too few to spread and too far apart to fill the gap, so they join the nearer common value
        nearer = np.where(distinct - below < above - distinct, below, above)
        return _pieces(np.where(is_lone, nearer, distinct)[codes], protection, is_gridded, bins)

    first = _piece_starts(run, holders, max(enough, MIN_HOLDERS), len(ticks))
    low, high = _spread_ends(distinct, is_common, first)
    grain = np.zeros(len(first))
    if is_gridded:
        fills_gap, grain = is_thin[first], _grains(distinct, first)
        low = np.where(fills_gap, below[first] + step, np.minimum(distinct[first], (low // grain + 1) * grain))
        high = np.where(fills_gap, above[first] - step, high // grain * grain)
        grain = np.where(fills_gap, step, grain)
    low, high = (np.where(is_common[first], distinct[first], end) for end in (low, high))
    return Pieces(low, high, grain, np.add.reduceat(counts, first))


def _piece_starts(run: np.ndarray, holders: np.ndarray, fewest: int, rows: int) -> np.ndarray:
    """Cut each run into pieces of `fewest` holders in the tails, where values lie far apart, and of more inside."""
    from_nearer_end = np.minimum(holders.cumsum(), holders[::-1].cumsum()[::-1])
    piece_size = (from_nearer_end / 3).clip(fewest, max(fewest, rows / MAX_PIECES))
    shares = holders / piece_size  # of a piece
    run_shares = np.bincount(run, shares)
    before_run = run_shares.cumsum() - run_shares
    place_in_run = (shares.cumsum() - shares / 2 - before_run[run]) / run_shares[run]
    pieces_of_run = np.maximum(1, np.floor(run_shares + 1e-6))
    piece_in_run = (place_in_run * pieces_of_run[run]).astype(int)
    return np.flatnonzero(np.append(True, (run[1:] > run[:-1]) | (piece_in_run[1:] > piece_in_run[:-1])))


def _spread_ends(distinct: np.ndarray, is_common: np.ndarray, first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A spread reaches half way to the next rare value. Towards a common one, it reaches no further than inwards."""
    last = np.append(first[1:], len(distinct)) - 1
    gaps = np.concatenate([[0], distinct[1:] - distinct[:-1], [0]])
    gap_below, gap_above = gaps[:-1], gaps[1:]
    least_gap = np.minimum(gap_below, gap_above)
    down = np.where(is_common[first - 1], least_gap[first], gap_below[first])
    up = np.where(np.append(is_common, False)[last + 1], least_gap[last], gap_above[last])
    return distinct[first] - down / 2, distinct[last] + up / 2


def _grains(distinct: np.ndarray, first: np.ndarray) -> np.ndarray:
    """The step that each piece's values and their neighbours share: large amounts are often rounder than small ones."""
    integers = distinct.astype("int64")
    nearby = integers.take(first[:, None] + np.arange(-GRAIN_WINDOW, GRAIN_WINDOW + 1), mode="clip")
    return np.maximum(np.gcd(np.gcd.reduceat(integers, first), np.gcd.reduce(nearby, axis=1)), 1.0)


def _bin_starts(pieces: Pieces, bins: int) -> np.ndarray:
    """Quantile bins. A frequent value has a bin of its own, and bins narrow towards both tails."""
    counts, is_point = pieces.counts, pieces.low == pieces.high
    if len(counts) <= bins:
        return np.arange(len(counts))
    is_frequent = is_point & (counts >= counts.sum() / (8 * bins))
    if is_frequent.sum() > bins / 2:
        is_frequent = is_point & (counts >= counts.sum() / bins)
    tail = 0.5 ** np.arange(1, TAIL_HALVINGS + 1) / bins
    edges = np.sort(np.r_[np.arange(1, bins) / bins, tail, 1 - tail])
    slot = np.searchsorted(edges, (counts.cumsum() - counts / 2) / counts.sum())
    return np.flatnonzero(np.r_[True, (np.diff(slot) > 0) | is_frequent[1:] | is_frequent[:-1]])
