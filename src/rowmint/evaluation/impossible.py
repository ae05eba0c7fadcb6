"""Rows that no real person could have: a retired child, an end before its start, a total that does not add up.

What is impossible is read off the real rows here, apart from the generator's rules, so the two share no blind spot.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations, permutations

import numpy as np

from rowmint.evaluation.chance import Rate, chance_rate, shared_codes
from rowmint.evaluation.findings import Evidence, Figure, listing, severity
from rowmint.evaluation.metrics import evenly_spaced, shares
from rowmint.evaluation.rows import Rows
from rowmint.evaluation.tables import Tables
from rowmint.evaluation.variables import BINS

PAIRED, ORDERED, COMPUTED = 60, 40, 20  # columns, at most
EXPECTED = 10  # something is impossible if chance would give it so many times and no real row has it
PROBE_ROWS = 30  # that an equation is tried on first


@dataclass
class Law:
    """Something that every real row obeys."""

    columns: tuple[int, ...]
    is_broken: Callable[[Rows], np.ndarray]  # by each of a table's sampled rows


class ImpossibleRows(Evidence):
    def __init__(self, tables: Tables) -> None:
        super().__init__()
        self.tables, real = tables, tables.real
        # Real rows that break what all other people obey tell how often a new person would break a law.
        self.is_alone = np.zeros(len(real.numbers), bool)
        quantities = np.flatnonzero([each.is_quantity for each in tables.variables])
        laws = [*self._pairs(), *self._orders(quantities), *self._equations(quantities)]

        def broken(rows: Rows) -> tuple[np.ndarray, list[float]]:
            """Which rows break any law, and the share that breaks each."""
            any_law, by_law = np.zeros(len(rows.numbers), bool), []
            for law in laws:
                hits = law.is_broken(rows)
                any_law |= hits
                by_law.append(hits.mean())
            return any_law, by_law

        hits, by_law = broken(tables.fake)
        unseen = None if tables.holdout is None else broken(tables.holdout)[0]
        rate, chance = Rate.of(hits, tables.fake), chance_rate(tables, self.is_alone, unseen)
        meaning = "Share of rows with a pair of values, an order, a sum or a product that real rows clearly never have"
        self.figures["impossible_rows"] = Figure("Impossible rows", meaning, rate.value, chance.value)
        if hits.any():
            names = listing(tables.names[at] for at in laws[int(np.argmax(by_law))].columns)
            text = f"{rate.value:.1%} of its rows are impossible ({chance.value:.1%} by chance), above all in {names}"
            self.faults.append((severity(rate.beyond(chance), 0.03 + chance.value / 2, 0.25 + chance.value), text))

    def _pairs(self) -> Iterator[Law]:
        real = self.tables.real
        person = real.person[: len(real.numbers)]
        margins = [shares(bins, BINS) for bins in real.bins]
        for one, two in combinations(evenly_spaced(len(margins), PAIRED), 2):
            expected = np.outer(margins[one], margins[two]).ravel() * real.effective_sizes[[one, two]].min()
            cells = _cells(real, one, two)
            is_expected = expected >= EXPECTED
            self.is_alone |= (is_expected & ~shared_codes(cells, BINS**2, person))[cells]
            if (never := is_expected & (np.bincount(cells, minlength=BINS**2) == 0)).any():
                yield Law((one, two), partial(_has_pair, never, one, two))

    def _orders(self, quantities: np.ndarray) -> Iterator[Law]:
        real = self.tables.real
        cells = np.ascontiguousarray(real.numbers.T)
        for low, high in permutations(_some(quantities, ORDERED), 2):
            breaks = cells[low] > cells[high]
            by_chance = (cells[low] > np.roll(cells[high], 1)).mean()  # the rows are in random order
            if by_chance * real.effective_sizes[[low, high]].min() < EXPECTED:
                continue
            if not breaks.any():
                yield Law((low, high), partial(_is_above, low, high))
            elif np.ptp(real.person[: len(breaks)][breaks]) == 0:
                self.is_alone |= breaks

    def _equations(self, quantities: np.ndarray) -> Iterator[Law]:
        real, chosen = self.tables.real, _some(quantities, COMPUTED)
        for result in chosen:
            tolerance = max(self.tables.variables[result].column.precision or 0, 1e-9)
            for one, two in combinations(chosen[chosen != result], 2):
                for operation in (np.add, np.multiply):
                    differs = partial(_differs, operation, tolerance)
                    if differs(*real.numbers[:PROBE_ROWS, [result, one, two]].T).any():
                        continue
                    cells = real.numbers[:, [result, one, two]].T
                    if differs(*cells).any():
                        continue
                    by_chance = differs(np.roll(cells[0], 1), *cells[1:]) & ~np.isnan(cells[0])
                    if by_chance.mean() * real.effective_sizes[result] >= EXPECTED:
                        yield Law((result, one, two), partial(_in_columns, differs, [result, one, two]))


def _some(places: np.ndarray, most: int) -> np.ndarray:
    return places[evenly_spaced(len(places), most)] if len(places) else places


def _cells(rows: Rows, one: int, two: int) -> np.ndarray:
    return rows.bins[one] * BINS + rows.bins[two]


def _has_pair(is_wanted: np.ndarray, one: int, two: int, rows: Rows) -> np.ndarray:
    return is_wanted[_cells(rows, one, two)]


def _is_above(low: int, high: int, rows: Rows) -> np.ndarray:
    return rows.numbers[:, low] > rows.numbers[:, high]


def _differs(operation: np.ufunc, tolerance: float, result: np.ndarray, one: np.ndarray, two: np.ndarray) -> np.ndarray:
    """Beyond rounding. A row with a missing value does not."""
    return np.abs(result - operation(one, two)) > tolerance + 1e-6 * np.abs(result)


def _in_columns(test: Callable[..., np.ndarray], columns: list[int], rows: Rows) -> np.ndarray:
    return test(*rows.numbers[:, columns].T)
