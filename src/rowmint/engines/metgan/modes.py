"""Mode-specific normalisation: a number as one of a few modes, and an offset within it."""

import warnings
from dataclasses import dataclass

import numpy as np

from rowmint.columns import Field

SPIKE = 0.05  # a single value with this share of the rows is a mode of its own
FIT_VALUES = 2000
REACH = 4  # deviations on either side of a mode that offsets from -1 to 1 cover


@dataclass
class Modes:
    mean: np.ndarray  # by mode
    reach: np.ndarray
    fixed: np.ndarray  # the code of a mode that is one value or "missing", or else -1
    cuts: np.ndarray  # between the ordered codes

    @classmethod
    def fit(
        cls, field: Field, counts: np.ndarray, most: int, ranked: bool, rng: np.random.Generator
    ) -> tuple["Modes", np.ndarray, np.ndarray]:
        """The modes; and, for training, each code's range of values and its chance of each mode."""
        assert field.bounds is not None
        ordered = len(field.bounds)
        ranges = np.zeros((field.size, 2))
        ranges[:ordered] = _ranked(counts[:ordered]) if ranked else _standardised(field.bounds, counts[:ordered])
        own = np.ones(field.size, bool)
        own[:ordered] = (field.bounds[:, 0] == field.bounds[:, 1]) & (counts[:ordered] >= SPIKE * counts.sum())

        mean, reach, chances = (_slices if ranked else _mixture)(ranges, np.where(own, 0, counts) + 1e-9, most, rng)
        chances = np.c_[chances * ~own[:, None], np.eye(field.size)[:, own]]
        modes = cls(
            mean=np.r_[mean, ranges[own].mean(1)],
            reach=np.r_[reach, np.full(own.sum(), np.inf)],
            fixed=np.r_[np.full(len(mean), -1), np.flatnonzero(own)],
            cuts=(ranges[: ordered - 1, 1] + ranges[1:ordered, 0]) / 2,
        )
        return modes, ranges, chances

    def codes(self, modes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return np.where(
            self.fixed[modes] >= 0, self.fixed[modes], np.searchsorted(self.cuts, self._values(modes, offsets))
        )

    def calibrate(self, modes: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> None:
        """Move the cuts to where they part a generator's values as the real ones are parted."""
        free = counts[: len(self.cuts) + 1] * ~np.isin(np.arange(len(self.cuts) + 1), self.fixed)
        if free.any() and (loose := self.fixed[modes] < 0).any():
            self.cuts = np.quantile(self._values(modes, offsets)[loose], free.cumsum()[:-1] / free.sum())

    def _values(self, modes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return self.mean[modes] + offsets * np.where(self.fixed < 0, self.reach, 0)[modes]


def _mixture(ranges: np.ndarray, counts: np.ndarray, most: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The paper's modes: each one's mean and reach, and each code's chance of it."""
    from sklearn.mixture import BayesianGaussianMixture

    values = rng.uniform(*ranges[rng.choice(len(counts), FIT_VALUES, p=counts / counts.sum())].T)[:, None]
    mixture = BayesianGaussianMixture(n_components=most, weight_concentration_prior=0.001, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # the mixture need not have converged
        mixture.fit(values)
    kept = mixture.weights_ > 0.005
    chances = mixture.predict_proba(ranges.mean(1, keepdims=True))[:, kept] + 1e-6
    reach = REACH * np.sqrt(mixture.covariances_[kept, 0, 0])
    return mixture.means_[kept, 0], reach, chances / chances.sum(1, keepdims=True)


def _slices(ranges: np.ndarray, counts: np.ndarray, most: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Modes that are even slices of the ranks. A mixture would lay overlapping ones over such a flat shape."""
    real = counts > 1e-6
    slices = np.unique(((counts.cumsum() - counts / 2) / counts.sum() * most).astype(int)[real], return_inverse=True)[1]
    chances = np.zeros((len(counts), slices.max(initial=0) + 1))
    chances[real, slices], chances[~real, 0] = 1, 1
    spans = np.array(
        [
            (part.min(initial=2), part.max(initial=-2))
            for part in (ranges[real][slices == at] for at in range(chances.shape[1]))
        ]
    )
    return spans.mean(1), 0.6 * np.ptp(spans, axis=1), chances


def _standardised(bounds: np.ndarray, counts: np.ndarray) -> np.ndarray:
    middles = bounds.mean(1)
    mean = np.average(middles, weights=counts + 1e-6)
    return (bounds - mean) / np.sqrt(np.average((middles - mean) ** 2, weights=counts + 1e-6))


def _ranked(counts: np.ndarray) -> np.ndarray:
    """Ranges as wide as their shares, so that a long tail cannot crowd the other values together."""
    edges = 4 * np.r_[0, np.cumsum(counts + 1e-6)] / counts.sum() - 2
    return np.c_[edges[:-1], edges[1:]]
