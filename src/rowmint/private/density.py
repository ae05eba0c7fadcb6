"""An estimate of where a quantity's values lie, which noisy histograms refine. It never sees a value."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.interpolate import PchipInterpolator

from rowmint.privacy.budget import Noisy

# In sigmas, the evidence that a cell holds rows. The bar rises with each cell's distance from the fullest, since there
# are some hundred cells, and a false one far out would stretch the range and cost the decimals.
BESIDE, ALONE, FAR_OUT, RISE = 2, 4.2, 5.5, 0.05
CELL_SIGMAS, MAX_CELLS = 5, 40  # of a histogram that refines
TAIL_REACH = 3  # an outer cell is at most so many times as wide as it would be at its neighbour's density
LEAST_TRUST = 0.4  # the weight of a noisy count against the earlier estimate


@dataclass(frozen=True)
class Density:
    """Rows spread over pieces of the whole numbers. A piece holds its lower edge, and not its upper one."""

    edges: np.ndarray  # (pieces + 1,)
    counts: np.ndarray  # (pieces,)

    @classmethod
    def found(cls, edges: np.ndarray, noisy: Noisy, kept: np.ndarray) -> "Density":
        """From the kept cells of a histogram. A cell between them is no denser than they are."""
        edges, cells = np.unique(edges, return_inverse=True)  # a cell that holds no whole number joins the next
        cells = cells[:-1].clip(max=len(edges) - 2)
        counts, is_kept = np.bincount(cells, noisy.counts * kept), np.bincount(cells, kept) > 0
        widths, places = np.diff(edges), np.flatnonzero(is_kept)
        for before, after in pairwise(places):
            gap = slice(before + 1, after)
            most = widths[gap] * min(counts[before] / widths[before], counts[after] / widths[after])
            counts[gap] = np.minimum(most, np.bincount(cells, noisy.counts)[gap].clip(noisy.sigma / 2))
        own = slice(places[0], places[-1] + 1)
        return cls(edges[places[0] : places[-1] + 2], counts[own].clip(1e-3))

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    @property
    def is_point(self) -> np.ndarray:
        return np.diff(self.edges) == 1

    def before(self, places: np.ndarray) -> np.ndarray:
        """How many rows lie below each place, by a smooth curve through the edges."""
        curve = PchipInterpolator(self.edges - self.edges[0], np.append(0, self.counts.cumsum()))
        return curve(places.clip(self.edges[0], self.edges[-1]) - self.edges[0])

    def cut(self, edges: np.ndarray) -> "Density":
        """The same rows in more pieces."""
        edges = np.union1d(self.edges, edges)
        return Density(edges, np.diff(self.before(edges)).clip(1e-6))

    def split(self, parts: int) -> "Density":
        return self.cut(np.linspace(self.edges[:-1], self.edges[1:], parts, endpoint=False).round().ravel())

    def quantile_edges(self, least: float, most_cells: int) -> np.ndarray:
        """The edges of cells with like counts of about `least` or more. A value with so many is a cell of its own."""
        size = max(least, self.total / most_cells)
        for _ in range(2):  # such values leave more cells for the others
            size = max(least, self.counts[~self.is_point | (self.counts < size)].sum() / most_cells)
        points = np.flatnonzero(self.is_point & (self.counts >= size / 2))
        fixed = np.unique(np.r_[self.edges[[0, -1]], self.edges[points], self.edges[points + 1]])
        fine = self.split(16).edges
        below, edges = self.before(fine), [fixed]
        for low, high in zip(self.before(fixed[:-1]), self.before(fixed[1:])):
            levels = np.linspace(low, high, max(1, round((high - low) / size)) + 1)[1:-1]
            edges.append(np.interp(levels, below, fine).round())
        return np.unique(np.concatenate(edges))

    def cells(self, sigma: float, spikes: np.ndarray) -> np.ndarray:
        """The edges of the next histogram, under noise of this scale. Each of the spikes is a cell of its own."""
        return np.unique(np.r_[self.quantile_edges(CELL_SIGMAS * sigma, MAX_CELLS), spikes, spikes + 1])

    def updated(self, edges: np.ndarray, noisy: Noisy) -> "Density":
        """In the light of a histogram over the whole range. Outer cells that noise could explain are given up."""
        finer = self.cut(edges)
        cell = np.searchsorted(edges, finer.edges[:-1], "right") - 1
        expected = np.bincount(cell, finer.counts)
        surprise = noisy.counts - expected
        trust = max(LEAST_TRUST, 1 - len(expected) * noisy.sigma**2 / (surprise @ surprise + 1e-9))  # James-Stein
        counts = (expected + trust * surprise).clip(1e-3)
        clear = np.flatnonzero(noisy.counts >= min(BESIDE * noisy.sigma, noisy.counts.max()))
        scaled = Density(finer.edges, finer.counts * (counts / expected)[cell])
        return scaled.with_tails_drawn_in(edges[clear[0] : clear[-1] + 2])

    def with_tails_drawn_in(self, edges: np.ndarray) -> "Density":
        """Only the rows between some edges. An outer cell that is far thinner than the next is a tail, so is short."""
        own = np.flatnonzero((self.edges >= edges[0]) & (self.edges <= edges[-1]))
        moved, counts, widths = self.edges[own], np.diff(self.before(edges)), np.diff(edges)
        for outer, inner, anchor in ((0, 1, 1), (-1, -2, -2)) if len(widths) > 1 else ():
            if widths[inner] > 1:
                factor = min(1, TAIL_REACH * counts[outer] / widths[outer] / (counts[inner] / widths[inner] + 1e-300))
                beyond = (moved - edges[anchor]) * (edges[outer] - edges[anchor]) > 0
                reach = (moved[beyond] - edges[anchor]) * factor
                moved[beyond] = edges[anchor] + np.sign(reach) * np.ceil(np.abs(reach))
        moved, piece = np.unique(moved, return_inverse=True)
        return Density(moved, np.bincount(piece[:-1].clip(max=len(moved) - 2), self.counts[own[:-1]]))


def clear_cells(noisy: Noisy, zero: int | None = None) -> np.ndarray:
    """Which cells of a sparse histogram hold rows. Little evidence will do next to another, unless that is `zero`."""
    scores = noisy.counts / noisy.sigma
    with_neighbours = np.convolve(scores, np.ones(3), "same") / np.sqrt(3)
    bar = (ALONE + RISE * np.abs(np.arange(len(scores)) - scores.argmax())).clip(max=FAR_OUT)
    kept = (scores > bar) | ((with_neighbours > bar) & (scores > BESIDE))
    while True:
        spreading = kept & (np.arange(len(kept)) != zero)
        beside = np.convolve(spreading, np.ones(3), "same") > 0
        if zero is not None:
            beside[zero + 1] |= kept[zero]
        grown = kept | (beside & (scores > BESIDE))
        if (grown == kept).all():
            return kept
        kept = grown
