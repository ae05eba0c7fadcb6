"""A class that is a range of a quantity, as a grade is of a score."""

import numpy as np
import pandas as pd

from rowmint.columns import Column
from rowmint.rules.discovery.cuts import cut_between
from rowmint.rules.discovery.search import Search
from rowmint.rules.expressions import present
from rowmint.rules.grammar import quoted
from rowmint.rules.relations import Ranges
from rowmint.rules.relations.base import most_errors
from rowmint.rules.wording import literal
from rowmint.wording import open_list

MAX_CLASSES = 128
VALUES_PER_RANGE = 3  # on average; with fewer, a lookup says the same
SCREEN_CELLS, MIN_SCREEN_ROWS = 20_000_000, 300
SHOWN_CUTS = 6


def find_ranges(search: Search) -> None:
    """Along a source's order, a result that follows its ranges seldom changes."""
    results = [each for each in search.columns if search.distinct[each.name] <= MAX_CLASSES]
    if not results or not search.quantities:
        return
    rows = max(MIN_SCREEN_ROWS, SCREEN_CELLS // (len(results) * len(search.quantities)))
    codes = np.stack([pd.factorize(search.probe[each.name][:rows])[0] for each in results], 1)  # (rows, results)
    classes = np.array([search.distinct[each.name] for each in results])
    by_chance = _changes(codes)
    for source in sorted(search.quantities, key=lambda each: -search.distinct[each.name]):
        in_order = codes[search.probe[source.name][:rows].dropna().sort_values(kind="stable").index]
        changes = _changes(in_order)
        is_steady = (changes <= 2 * classes + 4 * most_errors(len(in_order))) & (2 * changes < by_chance)
        is_coarser = classes * VALUES_PER_RANGE <= search.distinct[source.name]
        for at in np.flatnonzero(is_coarser & is_steady):
            result = results[at]
            if result.name in search.settled or search.are_related(source.name, result.name):
                continue
            if (ranges := _ranges(source, result, search)) and (ranges := search.confirmed(ranges, [source.name])):
                search.add(ranges)


def _changes(codes: np.ndarray) -> np.ndarray:
    """For each column, how often a value differs from the one in the row before."""
    return ((codes[1:] != codes[:-1]) & (codes[1:] >= 0) & (codes[:-1] >= 0)).sum(0)


def _ranges(source: Column, result: Column, search: Search) -> Ranges | None:
    """Runs of the source's values with the same commonest result. Runs of too few people give way to the others."""
    names = [source.name, result.name]
    rows = present(names, search.values)
    place, values = pd.factorize(search.values[source.name][rows], sort=True)
    label, labels = pd.factorize(search.values[result.name][rows])
    if len(labels) < 2:
        return None
    pairs, counts = np.unique(place.astype(np.int64) * len(labels) + label, return_counts=True)
    pairs = pairs[counts.argsort(kind="stable")]
    commonest = np.zeros(len(values), int)
    commonest[pairs // len(labels)] = pairs % len(labels)

    run = np.r_[0, (np.diff(commonest) != 0).cumsum()]  # of each value
    agrees = label == commonest[place]
    protection = search.protection_of(names).rows(rows).rows(agrees)
    is_common = protection.holders(run[place[agrees]], run[-1] + 1) >= max(protection.min_holders, 2)
    kept = np.flatnonzero(is_common[run] & result.permits(pd.Series(labels))[commonest])
    steps = np.flatnonzero(np.diff(commonest[kept]))
    entries = np.r_[commonest[kept[:1]], commonest[kept[steps + 1]]]
    if not 1 < len(entries) <= min(len(set(entries)) + 1, len(values) / VALUES_PER_RANGE):
        return None  # only one class may come twice, as "abnormal" does at both ends

    cuts = [cut_between(source, values[kept[step]], values[kept[step + 1]]) for step in steps]
    shown = open_list((literal(cut.at, source) for cut in cuts), SHOWN_CUTS)
    return Ranges(
        text=f"{quoted(source.name)} -> {quoted(result.name)} (cut at {shown})",
        source=source.name,
        result=result.name,
        entries=labels[entries].tolist(),
        cuts=[cut.at for cut in cuts],
        belongs_above=[cut.belongs_above for cut in cuts],
    )
