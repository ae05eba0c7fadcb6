"""Finding the pairs of values that chance would give often and no person has."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import scipy

from rowmint.columns import Column, Field
from rowmint.rules.discovery.search import PROBE_ROWS, Search
from rowmint.rules.exclusions import Exclusion, Exclusions, Partition

MIN_EXPECTED = 10  # people that chance would put in an empty region
EXPECTED_PER_ERROR = 200  # a cell with a few rows and this many times as many expected holds typing errors
MAX_LABELS = 48  # values that have a cell of their own
RANGES = 16  # that a quantity with more values is cut into
MAX_PAIRS, MAX_CELLS = 3000, 500_000_000  # of columns, and those times the rows
MAX_RISK = 0.06  # the share of unseen real rows that all exclusions together may turn away
BLUR, STRAY = 1.0, 0.02  # how an engine errs: by this many cells along a scale, and at random in this share of rows


class Axis(NamedTuple):
    partition: Partition
    ordered: int  # how many of its first cells are in order
    of_row: np.ndarray


class Candidate(NamedTuple):
    first: int
    second: int
    is_excluded: np.ndarray  # (first's cells, second's cells)
    spill: float  # rows that a slightly blurred copy of the table would have there
    at_risk: np.ndarray  # the real rows that would be excluded had they not been seen

    @property
    def margin(self) -> float:
        """More rows to reckon with, since a pair is picked for having few at risk, which may be luck."""
        return 0.25 + 1.5 * len(self.at_risk) ** 0.5


def find_exclusions(search: Search) -> Exclusions:
    """An empty region may just be thinly peopled. Leaving each row out in turn shows how often that would turn a new
    one away, so the pairs that exclude the most for the least such risk are taken until the risk is used up.
    """
    columns = [each for each in search.schema.by_name.values() if not each.invented]
    axes = [axis for column in columns for axis in _axes(column, search) if axis.partition.size > 1]
    candidates = [each for pair in _pairs(axes, search) if (each := _candidate(axes, *pair, search))]
    at_risk, margin, chosen = np.zeros(search.rows, bool), 0.0, []
    for each in sorted(candidates, key=lambda each: (len(each.at_risk) + each.margin) / each.spill):
        if at_risk.sum() + (~at_risk[each.at_risk]).sum() + margin + each.margin <= MAX_RISK * search.rows:
            at_risk[each.at_risk], margin = True, margin + each.margin
            chosen.append(each)
    used = sorted({at for each in chosen for at in (each.first, each.second)})
    pairs = [
        Exclusion(
            first=used.index(each.first),
            second=used.index(each.second),
            cells=np.flatnonzero(np.pad(each.is_excluded, (0, 1))).tolist(),
        )
        for each in chosen
    ]
    return Exclusions(partitions=[axes[at].partition for at in used], pairs=pairs)


def _axes(column: Column, search: Search) -> list[Axis]:
    codes, axes = column.encode(search.values[column.name]), []
    for at, field in enumerate(column.fields):
        cells = _cells(field, np.bincount(codes[:, at].clip(0), minlength=field.size))
        partition = Partition(name=column.name, field=at, cell_of_code=cells.tolist())
        ordered = 0 if field.bounds is None else cells[len(field.bounds) - 1] + 1
        axes.append(Axis(partition, ordered, partition.cells(codes).astype(np.int16)))
    return axes


def _cells(field: Field, counts: np.ndarray) -> np.ndarray:
    """Frequent codes stand alone. Other bins are gathered into ranges, and other labels into one cell."""
    if field.size <= MAX_LABELS:
        return np.arange(field.size)
    if field.bounds is None:
        return (-counts).argsort(kind="stable").argsort().clip(max=MAX_LABELS)
    bins = counts[: len(field.bounds)]
    is_frequent = bins >= bins.sum() / RANGES
    slot = (bins.cumsum() - bins / 2) * RANGES // max(1, bins.sum())
    starts = np.r_[(np.diff(slot) > 0) | is_frequent[1:] | is_frequent[:-1], np.ones(field.size - len(bins), bool)]
    return np.r_[0, starts.cumsum()]


def _pairs(axes: list[Axis], search: Search) -> list[tuple[int, int]]:
    """All pairs of axes, or of a wide table the most correlated ones."""
    most = min(MAX_PAIRS, MAX_CELLS // search.rows)
    if len(axes) * (len(axes) - 1) / 2 <= most:
        return list(combinations(range(len(axes)), 2))
    with np.errstate(all="ignore"):
        correlation = np.corrcoef([each.of_row[search.shuffled_rows[:PROBE_ROWS]] for each in axes])
    strongest = np.argsort(-np.triu(np.nan_to_num(np.abs(correlation)), 1), axis=None)[:most]
    return [(int(first), int(second)) for first, second in zip(*np.divmod(strongest, len(axes))) if first < second]


def _candidate(axes: list[Axis], first: int, second: int, search: Search) -> Candidate | None:
    one, other = axes[first], axes[second]
    names = {one.partition.name, other.partition.name}
    if any(each.is_equation and not each.is_partial and set(each.names) == names for each in search.relating(*names)):
        return None
    height, width = one.partition.size + 1, other.partition.size + 1
    cell_of_row = one.of_row * np.int32(width) + other.of_row
    counts = np.bincount(cell_of_row, minlength=height * width).reshape(height, width)[:-1, :-1]
    expected = np.outer(counts.sum(1), counts.sum(0)) / search.rows * search.people_per_row
    is_empty = (counts == 0) | ((counts < search.protection.min_holders) & (counts * EXPECTED_PER_ERROR <= expected))
    if expected[is_empty].sum() < MIN_EXPECTED:
        return None
    is_excluded = _regions(is_empty, expected, one.ordered, other.ordered)
    if not is_excluded.any():
        return None
    is_fringe = (counts == 1) & _regions(is_empty | (counts == 1), expected, one.ordered, other.ordered)
    at_risk = np.flatnonzero(np.pad(is_fringe | is_excluded, (0, 1)).ravel()[cell_of_row])
    blurred = scipy.ndimage.gaussian_filter(
        counts.astype(float), (BLUR * bool(one.ordered), BLUR * bool(other.ordered))
    )
    return Candidate(first, second, is_excluded, (blurred + STRAY * expected)[is_excluded].sum(), at_risk)


def _regions(is_empty: np.ndarray, expected: np.ndarray, down: int, across: int) -> np.ndarray:
    """The empty cells that are large enough alone, or with their empty neighbours along the first `down` rows or the
    first `across` columns, which are in order.
    """
    is_large = is_empty & (expected >= MIN_EXPECTED)
    is_large[:, :across] |= _long_runs(is_empty[:, :across], expected[:, :across])
    is_large[:down] |= _long_runs(is_empty[:down].T, expected[:down].T).T
    return is_large


def _long_runs(is_empty: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Along each row."""
    run = (~is_empty).cumsum(1) + (is_empty.shape[1] + 1) * np.arange(len(is_empty))[:, None]
    return is_empty & (np.bincount(run.ravel(), (expected * is_empty).ravel())[run] >= MIN_EXPECTED)
