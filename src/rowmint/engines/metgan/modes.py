"""Mode-specific normalisation: a number as one of a few modes, and an offset within it."""

from dataclasses import dataclass, replace

import numpy as np

from rowmint.columns import Field
from rowmint.quiet import quietly

SPIKE = 0.05  # beside slices, a single value with this share of the rows is a mode of its own
MAX_FIT_VALUES = 100_000  # a mixture takes seconds on this many
WEIGHT_PRIOR, MIN_WEIGHT = 0.001, 0.005  # of a mixture's modes, as CTGAN has them
SLICE_REACH = 0.6  # of a slice's width; over a half, so that its ends need no saturated offset
MAX_OFFSET = 0.99  # a tanh cannot reach 1
LOOSE = -1  # in place of the code of a mode that spans many
REACH = 4  # deviations on either side of a mixture's mode that offsets from -1 to 1 cover

Found = tuple[np.ndarray, np.ndarray, np.ndarray]  # each mode's mean and reach, and the responsibilities


@dataclass(frozen=True)
class Modes:
    mean: np.ndarray  # (modes,)
    reach: np.ndarray  # (modes,) the distance from the mean that an offset of 1 stands for
    fixed: np.ndarray  # (modes,) the code of a mode that is one value or "missing", or else LOOSE
    ranges: np.ndarray  # (codes, 2) the lowest and highest value
    responsibilities: np.ndarray  # (codes, modes)
    cuts: np.ndarray  # (bins - 1,) between the ordered codes, for generated values

    @classmethod
    def fit(cls, field: Field, counts: np.ndarray, most: int, ranked: bool, rng: np.random.Generator) -> "Modes":
        assert field.bounds is not None
        ordered = len(field.bounds)
        ranges, own = np.zeros((field.size, 2)), np.ones(field.size, bool)
        ranges[:ordered] = _ranked(counts[:ordered]) if ranked else _standardised(field.bounds, counts[:ordered])
        is_spike = (field.bounds[:, 0] == field.bounds[:, 1]) & (counts[:ordered] >= SPIKE * counts.sum())
        own[:ordered] = is_spike & ranked
        others = np.where(own, 0, counts) + 1e-9
        mean, reach, responsibilities = _slices(ranges, others, most) if ranked else _mixture(ranges, others, most, rng)
        return cls(
            mean=np.r_[mean, ranges[own].mean(1)],
            reach=np.r_[reach, np.full(own.sum(), np.inf)],
            fixed=np.r_[np.full(len(mean), LOOSE), np.flatnonzero(own)],
            ranges=ranges,
            responsibilities=np.c_[responsibilities * ~own[:, None], np.eye(field.size)[:, own]],
            cuts=(ranges[: ordered - 1, 1] + ranges[1:ordered, 0]) / 2,
        )

    def normalised(self, codes: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A mode and an offset for each code."""
        for_mode, for_value = rng.random((2, len(codes)))
        modes = (self.responsibilities.cumsum(1)[codes, :-1] < for_mode[:, None]).sum(1)
        low, high = self.ranges[codes].T
        values = low + for_value * (high - low)
        return modes, ((values - self.mean[modes]) / self.reach[modes]).clip(-MAX_OFFSET, MAX_OFFSET)

    def codes(self, modes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        fixed = self.fixed[modes]
        return np.where(fixed != LOOSE, fixed, np.searchsorted(self.cuts, self._values(modes, offsets)))

    def calibrated(self, modes: np.ndarray, offsets: np.ndarray, counts: np.ndarray) -> "Modes":
        """With cuts that part a generator's values as the real ones are parted."""
        free = counts[: len(self.cuts) + 1] * ~np.isin(np.arange(len(self.cuts) + 1), self.fixed)
        if free.any() and (loose := self.fixed[modes] == LOOSE).any():
            return replace(self, cuts=np.quantile(self._values(modes, offsets)[loose], free.cumsum()[:-1] / free.sum()))
        return self

    def _values(self, modes: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        return self.mean[modes] + offsets * np.where(self.fixed == LOOSE, self.reach, 0)[modes]


def _mixture(ranges: np.ndarray, counts: np.ndarray, most: int, rng: np.random.Generator) -> Found:
    """The paper's modes. Their prior makes them narrower the more values they see, so they see one for each row."""
    from sklearn.mixture import BayesianGaussianMixture

    size = int(np.clip(counts.sum(), most + 1, MAX_FIT_VALUES))
    values = rng.uniform(*ranges[rng.choice(len(counts), size, p=counts / counts.sum())].T)[:, None]
    mixture = BayesianGaussianMixture(n_components=most, weight_concentration_prior=WEIGHT_PRIOR, random_state=0)
    with quietly():  # the mixture need not have converged
        mixture.fit(values)
    kept = mixture.weights_ > MIN_WEIGHT
    responsibilities = mixture.predict_proba(ranges.mean(1, keepdims=True))[:, kept] + 1e-6
    reach = REACH * np.sqrt(mixture.covariances_[kept, 0, 0])
    return mixture.means_[kept, 0], reach, responsibilities / responsibilities.sum(1, keepdims=True)


def _slices(ranges: np.ndarray, counts: np.ndarray, most: int) -> Found:
    """Even slices of the ranks. A mixture would lay overlapping modes over so flat a shape."""
    used = counts >= min(1, counts.max())
    middles = (counts.cumsum() - counts / 2) / counts.sum()
    slices = np.zeros(len(counts), int)
    slices[used] = np.unique((middles[used] * most).astype(int), return_inverse=True)[1]
    parts = [ranges[used & (slices == at)] for at in range(slices.max() + 1)]
    low, high = np.array([(part.min(), part.max()) for part in parts]).T
    return (low + high) / 2, SLICE_REACH * (high - low) + 1e-9, np.eye(len(parts))[slices]


def _standardised(bounds: np.ndarray, counts: np.ndarray) -> np.ndarray:
    middles = bounds.mean(1)
    mean = np.average(middles, weights=counts + 1e-6)
    return (bounds - mean) / np.sqrt(np.average((middles - mean) ** 2, weights=counts + 1e-6))


def _ranked(counts: np.ndarray) -> np.ndarray:
    """Ranges as wide as their shares, so that a long tail cannot crowd the others. They span -2 to 2."""
    edges = 4 * np.r_[0, np.cumsum(counts + 1e-6)] / counts.sum() - 2
    return np.c_[edges[:-1], edges[1:]]
