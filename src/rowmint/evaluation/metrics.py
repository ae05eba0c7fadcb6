"""The papers' metrics, as functions of plain arrays."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors

from rowmint.evaluation.findings import Undefined


def shares(bins: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(bins, minlength=size) / len(bins)


def total_variation(real: np.ndarray, fake: np.ndarray) -> float:
    """Between two sets of shares."""
    return float(np.abs(real - fake).sum() / 2)


def association(joint: np.ndarray, rows: int) -> float:
    """Cramér's V of a table of shares, less what chance would give. Values of a few rows would sway it, so they go."""
    joint = joint[joint.sum(1) * rows > 4.5][:, joint.sum(0) * rows > 4.5]
    joint = joint[joint.sum(1) > 0][:, joint.sum(0) > 0]
    if min(joint.shape) < 2:
        return 0
    joint = joint / joint.sum()
    apart = np.outer(joint.sum(1), joint.sum(0))
    chance = (joint.shape[0] - 1) * (joint.shape[1] - 1) / rows
    return float(np.sqrt(max(0, ((joint - apart) ** 2 / apart).sum() - chance) / (min(joint.shape) - 1)))


def ks_complement(real: np.ndarray, fake: np.ndarray) -> float:
    """One minus the largest gap between the two distribution functions."""
    real, fake = (np.sort(each[~np.isnan(each)]) for each in (real, fake))
    if not len(real) or not len(fake):
        return 0
    both = np.r_[real, fake]
    return 1 - float(
        np.abs(
            np.searchsorted(real, both, "right") / len(real) - np.searchsorted(fake, both, "right") / len(fake)
        ).max()
    )


def chi_squared(real: np.ndarray, fake: np.ndarray) -> float:
    """The p-value of the test on shares in place of counts, as MeTGAN's paper has it."""
    expected, observed = _paired_shares(real, fake)
    return float(stats.chi2.sf(((observed - expected) ** 2 / expected.clip(1e-6)).sum(), max(1, len(expected) - 1)))


def inverse_kl(real: np.ndarray, fake: np.ndarray, is_quantity: bool) -> float:
    """1 / (1 + KL(real, fake)). A quantity has ten even bins over the real range, and one on either side of it."""
    if is_quantity:
        edges = np.linspace(np.nanmin(real), np.nanmax(real), 11)
        real, fake = (
            np.where(np.isnan(each), -1, np.searchsorted(edges[:-1], each, "right") + (each > edges[-1]))
            for each in (real, fake)
        )
    expected, observed = _paired_shares(real, fake)
    return 1 / (1 + float(stats.entropy(expected, np.maximum(observed, (expected > 0) * 0.5 / len(fake)))))


def _paired_shares(real: np.ndarray, fake: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    distinct, codes = np.unique(np.r_[real, fake], return_inverse=True)
    return shares(codes[: len(real)], len(distinct)), shares(codes[len(real) :], len(distinct))


def nearest(points: np.ndarray, among: np.ndarray, rank: int = 1) -> np.ndarray:
    """Each point's distance to its nearest, or its second nearest, among others."""
    index = NearestNeighbors(n_neighbors=min(rank, len(among)), algorithm="brute").fit(among)
    return index.kneighbors(points)[0][:, -1].round(4)


def density_and_coverage(real: np.ndarray, fake: np.ndarray, k: int = 2) -> tuple[float, float]:
    """Of Naeem et al.: how many real rows' neighbourhoods a synthetic row is in, and how many of them hold one."""
    real, fake = real.astype(float), fake.astype(float)
    radius = np.partition(pairwise_distances(real), k, axis=1)[:, k, None]
    inside = pairwise_distances(real, fake).round(6) < radius.round(6)
    return float(inside.sum() / (k * len(fake))), float(inside.any(1).mean())


def categorical_cap(real: pd.DataFrame, fake: pd.DataFrame, keys: int) -> float:
    """One minus the chance of guessing a real row's other columns from the synthetic rows with its first `keys`."""
    real_key, fake_key, real_all, fake_all = (
        row_hashes(part) for part in (real.iloc[:, :keys], fake.iloc[:, :keys], real, fake)
    )
    matches = real_key.map(fake_key.value_counts())
    if matches.isna().all():
        raise Undefined("No synthetic row has the key values of a real row.")
    return 1 - float((real_all.map(fake_all.value_counts()).fillna(0) / matches).mean())


def numerical_lr(
    real_keys: np.ndarray, real_secret: np.ndarray, fake_keys: np.ndarray, fake_secret: np.ndarray
) -> float:
    """The squared error, in ranks, of a linear guess at a real row's secret that is learnt from the synthetic rows."""
    known, wanted = ~np.isnan(fake_secret), ~np.isnan(real_secret)
    if not known.any() or not wanted.any():
        raise Undefined("The sensitive column has no values.")
    centre, spread = np.nan_to_num(np.nanmean(real_keys, 0)), np.nan_to_num(np.nanstd(real_keys, 0)) + 1e-12
    real_keys, fake_keys = (np.nan_to_num((each - centre) / spread) for each in (real_keys, fake_keys))
    guess = LinearRegression().fit(fake_keys[known], fake_secret[known]).predict(real_keys[wanted])
    rank = stats.ecdf(real_secret[wanted]).cdf.evaluate
    return float(((rank(guess) - rank(real_secret[wanted])) ** 2).mean())


def row_hashes(table: pd.DataFrame) -> pd.Series:
    """Equal for equal rows, whether their numbers are held as integers or as floats."""
    alike = table.apply(lambda values: values.astype(float) + 0.0 if values.dtype.kind in "iuf" else values)
    return pd.util.hash_pandas_object(alike, index=False)
