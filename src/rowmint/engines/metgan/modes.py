"""Mode-specific normalisation: a number as one of a few modes, and an offset within it."""

import warnings
from dataclasses import dataclass

import numpy as np

from rowmint.columns import Field

SPIKE = 0.05  # a single value with this share of the rows is a mode of its own
FIT_VALUES = 2000
REACH = 4  # deviations on either side of a mixture's mode that offsets from -1 to 1 cover

Found = tuple[np.ndarray, np.ndarray, np.ndarray]  # each mode's mean and reach, and each code's chance of it


@dataclass
class Modes:
    mean: np.ndarray  # by mode, as are the next two
    reach: np.ndarray
    fixed: np.ndarray  # the code of a mode that is one value or "missing", or else -1
    ranges: np.ndarray  # by code: its lowest and highest value
    chances: np.ndarray  # by code and mode
    cuts: np.ndarray  # between the ordered codes, for generated values

    @classmethod
    def fit(cls, field: Field, counts: np.ndarray, most: int, ranked: bool, rng: np.random.Generator) -> "Modes":
        assert field.bounds is not None
        ordered = len(field.bounds)
        ranges, own = np.zeros((field.size, 2)), np.ones(field.size, bool)
        ranges[:ordered] = _ranked(counts[:ordered]) if ranked else _standardised(field.bounds, counts[:ordered])
        own[:ordered] = (field.bounds[:, 0] == field.bounds[:, 1]) & (counts[:ordered] >= SPIKE * counts.sum())
        others = np.where(own, 0, counts) + 1e-9
        mean, reach, chances = _slices(ranges, others, most) if ranked else _mixture(ranges, others, most, rng)
        return cls(
            mean=np.r_[mean, ranges[own].mean(1)],
            reach=np.r_[reach, np.full(own.sum(), np.inf)],
            fixed=np.r_[np.full(len(mean), -1), np.flatnonzero(own)],
            ranges=ranges,
            chances=np.c_[chances * ~own[:, None], np.eye(field.size)[:, own]],
            cuts=(ranges[: ordered - 1, 1] + ranges[1:ordered, 0]) / 2,
        )

    def normalised(self, codes: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A mode and an offset for each code."""
        (low, high), (luck, place) = self.ranges[codes].T, rng.random((2, len(codes)))
        modes = (self.chances.cumsum(1)[codes, :-1] < luck[:, None]).sum(1)
        return modes, ((low + place * (high - low) - self.mean[modes]) / self.reach[modes]).clip(-0.99, 0.99)

    def codes(self, modes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        fixed = self.fixed[modes]
        return np.where(fixed >= 0, fixed, np.searchsorted(self.cuts, self._values(modes, offsets)))

    def calibrate(self, modes: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> None:
        """Move the cuts to where they part a generator's values as the real ones are parted."""
        free = counts[: len(self.cuts) + 1] * ~np.isin(np.arange(len(self.cuts) + 1), self.fixed)
        if free.any() and (loose := self.fixed[modes] < 0).any():
            self.cuts = np.quantile(self._values(modes, offsets)[loose], free.cumsum()[:-1] / free.sum())

    def _values(self, modes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return self.mean[modes] + offsets * np.where(self.fixed < 0, self.reach, 0)[modes]


def _mixture(ranges: np.ndarray, counts: np.ndarray, most: int, rng: np.random.Generator) -> Found:
    """The paper's modes."""
    from sklearn.mixture import BayesianGaussianMixture

    values = rng.uniform(*ranges[rng.choice(len(counts), FIT_VALUES, p=counts / counts.sum())].T)[:, None]
    mixture = BayesianGaussianMixture(n_components=most, weight_concentration_prior=0.001, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # the mixture need not have converged
        mixture.fit(values)
    kept = mixture.weights_ > 0.005
    chances = mixture.predict_proba(ranges.mean(1, keepdims=True))[:, kept] + 1e-6
    reach = REACH * np.sqrt(mixture.covariances_[kept, 0, 0])
    return mixture.means_[kept, 0], reach, chances / chances.sum(1, keepdims=True)


def _slices(ranges: np.ndarray, counts: np.ndarray, most: int) -> Found:
    """Even slices of the ranks. A mixture would lay overlapping modes over so flat a shape."""
    used = counts >= min(1, counts.max())
    middles = (counts.cumsum() - counts / 2) / counts.sum()
    slices = np.zeros(len(counts), int)
    slices[used] = np.unique((middles[used] * most).astype(int), return_inverse=True)[1]
    parts = [ranges[used & (slices == at)] for at in range(slices.max() + 1)]
    low, high = np.array([(part.min(), part.max()) for part in parts]).T
    return (low + high) / 2, 0.6 * (high - low) + 1e-9, np.eye(len(parts))[slices]


def _standardised(bounds: np.ndarray, counts: np.ndarray) -> np.ndarray:
    middles = bounds.mean(1)
    mean = np.average(middles, weights=counts + 1e-6)
    return (bounds - mean) / np.sqrt(np.average((middles - mean) ** 2, weights=counts + 1e-6))


def _ranked(counts: np.ndarray) -> np.ndarray:
    """Ranges as wide as their shares, so that a long tail cannot crowd the other values together."""
    edges = 4 * np.r_[0, np.cumsum(counts + 1e-6)] / counts.sum() - 2
    return np.c_[edges[:-1], edges[1:]]
