"""A quantity's bins, by zooming in on its values with noisy histograms."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rowmint.columns import UNKNOWN, Name
from rowmint.columns.scale import Scale
from rowmint.privacy.accountant import sigma_for
from rowmint.privacy.budget import Noisy
from rowmint.private.density import BESIDE, Density
from rowmint.private.survey import CLEAR, Survey

# Shares of a column's budget.
FIRST_SHARE, PRECISION_SHARE, ZOOM_SHARE, LAST_SHARE = 0.4, 0.15, 0.15, 0.45
MAX_ZOOMS = 4
CROWDED = 0.25  # the share of the rows in one piece that calls for another zoom
BIN_SIGMAS = 5  # rows in a bin, at least
USUAL_BINS, MAX_BINS, BIN_FACTOR = 14, 28, 0.6  # there are more than usual where the rows far outnumber the noise
POWERS = 2.0 ** np.arange(-40, 53)


@dataclass(frozen=True)
class Ruler:
    """Asks about one column's numbers, which are NaN where a value is missing."""

    survey: Survey
    name: Name
    rho: float
    common: Sequence[float] = ()  # values that a threshold has found many people to have

    def sorted_into(self, cells: np.ndarray, size: int, numbers: np.ndarray, share: float) -> Noisy:
        """The counts of `size` cells, and last that of the missing values."""
        codes = np.where(np.isnan(numbers), size, cells)
        noisy = self.survey.histogram(codes, size + 1, share * self.rho, "ranges", self.name)
        return Noisy(noisy.counts, self._sigma(share))

    def between(self, edges: np.ndarray, numbers: np.ndarray, share: float) -> Noisy:
        """As `sorted_into`. A number beyond the edges counts in the outer cell."""
        return self.sorted_into(np.searchsorted(edges[1:-1], numbers, "right"), len(edges) - 1, numbers, share)

    def finest(self, levels: np.ndarray, size: int, numbers: np.ndarray) -> int | None:
        """The highest of the levels from 0 that clearly some rows have."""
        noisy = present(self.sorted_into(levels, size, numbers, PRECISION_SHARE))
        clear = np.flatnonzero(noisy.counts > CLEAR * noisy.sigma)
        return int(clear[-1]) if len(clear) else None

    def refined(self, density: Density, ticks: np.ndarray, spikes: Sequence[float] = ()) -> tuple[Density, float]:
        """A better estimate, and the noise of its last histogram. `spikes` are ticks that many people have."""
        for _ in range(MAX_ZOOMS):
            if (density.counts[~density.is_point] < CROWDED * density.total).all():
                break
            density = self._zoom(density, ticks, ZOOM_SHARE, spikes)[0]
        return self._zoom(density, ticks, LAST_SHARE, spikes)

    def _sigma(self, share: float) -> float:
        """However large the budget, the rows of fewer than `min_holders` people count as noise."""
        return max(sigma_for(self.survey.cap, share * self.rho), self.survey.cap * self.survey.min_holders / BESIDE)

    def _zoom(
        self, density: Density, ticks: np.ndarray, share: float, spikes: Sequence[float]
    ) -> tuple[Density, float]:
        sigma = self._sigma(share)
        edges = density.cells(sigma, np.array(spikes, float))
        if len(edges) == 2:
            return density, sigma
        return density.updated(edges, present(self.between(edges, ticks, share))), sigma


def present(noisy: Noisy) -> Noisy:
    return Noisy(noisy.counts[:-1], noisy.sigma)


def octaves(numbers: np.ndarray, least: float) -> tuple[np.ndarray, np.ndarray]:
    """The powers of two from `least` on, and each number's cell among their negatives, zero and themselves."""
    powers = POWERS[least <= POWERS]
    size = np.searchsorted(powers, np.abs(numbers), "right")
    cells = len(powers) - 1 + np.where(numbers < 0, -size, size)
    return powers, np.where(size == len(powers), UNKNOWN, cells)


def octave_edges(powers: np.ndarray, per_unit: float) -> np.ndarray:
    """The edges of those cells in ticks."""
    ticks = np.ceil(powers * per_unit)
    return np.r_[1 - ticks[::-1], ticks]


def edges_within(low: float, high: float) -> np.ndarray:
    """A first histogram for declared bounds in ticks: even cells, and finer ones towards the lower end or zero."""
    start = np.clip(0, low, high)
    near = (high - low) / 8 / 4.0 ** np.arange(1, 6)
    edges = np.r_[np.linspace(low, high + 1, 9), start, start + 1, start + near, start - near].round()
    return np.unique(edges.clip(low, high + 1))


def scale_of(density: Density, sigma: float, step: int = 1, **attributes: Any) -> tuple[Scale, Noisy]:
    """The scale whose ticks are `step` times the density's numbers, and each bin's count."""
    most_bins = int(np.clip(BIN_FACTOR * np.sqrt(density.total / sigma), USUAL_BINS, MAX_BINS))
    bins = density.quantile_edges(BIN_SIGMAS * sigma, most_bins)
    pieces = density.cut(bins).split(3)
    starts = np.searchsorted(pieces.edges, bins[:-1])
    scale = Scale(
        origin=0,
        low=(pieces.edges[:-1] * step).tolist(),
        high=((pieces.edges[1:] - 1) * step).tolist(),
        grain=[step] * len(pieces.counts),
        counts=np.ceil(10 * pieces.counts).astype(int).tolist(),
        starts=starts.tolist(),
        **attributes,
    )
    return scale, Noisy(np.add.reduceat(pieces.counts, starts), sigma)
