"""Metrics, as functions of plain arrays."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import NearestNeighbors

from rowmint.evaluation.findings import Undefined

CACHED_CELLS = 100_000  # of float32, which stay in a core's cache
SEARCH_BLOCK = 256  # rows


def evenly_spaced(count: int, most: int) -> np.ndarray:
    """At most so many of range(count)."""
    return np.unique(np.linspace(0, count - 1, most).round().astype(int))


def shares(bins: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(bins, minlength=size) / len(bins)


def total_variation(real: np.ndarray, fake: np.ndarray) -> float:
    """Between two sets of shares."""
    return float(np.abs(real - fake).sum() / 2)


def association(joint: np.ndarray, rows: float, deviations: float = 0) -> float:
    """Cramér's V of a table of shares, less what chance would give, and less so many standard deviations of that.

    Values of fewer than five rows would sway it, so they go.
    """
    joint = joint[joint.sum(1) * rows > 4.5][:, joint.sum(0) * rows > 4.5]
    joint = joint[joint.sum(1) > 0][:, joint.sum(0) > 0]
    if min(joint.shape) < 2:
        return 0
    joint = joint / joint.sum()
    apart = np.outer(joint.sum(1), joint.sum(0))
    freedom = (joint.shape[0] - 1) * (joint.shape[1] - 1)
    chance = (freedom + deviations * (2 * freedom) ** 0.5) / rows
    return float(np.sqrt(max(0, ((joint - apart) ** 2 / apart).sum() - chance) / (min(joint.shape) - 1)))


def ks_complement(real: np.ndarray, fake: np.ndarray) -> float:
    """One minus the largest gap between the two distribution functions."""
    real, fake = (each[~np.isnan(each)] for each in (real, fake))
    if not len(real) or not len(fake):
        return 0
    with np.errstate(all="ignore"):  # the p-value, which is not used, has no meaning for one value
        return 1 - float(stats.ks_2samp(real, fake, method="asymp").statistic)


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


def ranks_among(features: np.ndarray, real: np.ndarray) -> np.ndarray:
    """Each feature's mid-rank among the real rows', from 0 to 1. Missing values come last."""
    columns = [
        (np.searchsorted(ours, theirs, "left") + np.searchsorted(ours, theirs, "right")) / (2 * len(ours))
        for ours, theirs in zip(np.sort(real, axis=0).T, features.T)
    ]
    return np.stack(columns, 1).astype(np.float32)


def nearest(points: np.ndarray, among: np.ndarray, person: np.ndarray | None = None) -> np.ndarray:
    """Each point's distance to its nearest among others.

    If `person` gives each of the others' person, the points are the first of them, and skip their own person's.
    """
    # |p - a|² - |p|² is one matrix product. In float32, and by blocks that stay in the cache, it is several times as
    # fast as scikit-learn's search in float64. It only picks the nearest, whose distance is then taken exactly.
    queries, everyone = np.c_[-2 * points, np.ones(len(points), points.dtype)], np.arange(len(points))
    best, found = np.full(len(points), np.inf), np.zeros(len(points), int)
    for start in range(0, len(among), SEARCH_BLOCK):
        block = among[start : start + SEARCH_BLOCK]
        scores = queries @ np.c_[block, (block**2).sum(1)].T  # (points, block)
        if person is not None:
            people = person[start : start + SEARCH_BLOCK]
            own = np.flatnonzero(np.isin(person[: len(points)], people))
            scores[own] = np.where(person[own, None] == people, np.inf, scores[own])
        places = scores.argmin(1)
        is_nearer = scores[everyone, places] < best
        best[is_nearer], found[is_nearer] = scores[everyone, places][is_nearer], start + places[is_nearer]
    return np.where(np.isinf(best), np.inf, np.linalg.norm(points - among[found], axis=1).astype(float).round(4))


def neighbours(points: np.ndarray, among: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The distances and places of each point's nearest among others, as (points, count)."""
    return NearestNeighbors(n_neighbors=count, algorithm="brute").fit(among).kneighbors(points)


def best_match(rows: np.ndarray, among: np.ndarray, person: np.ndarray | None = None) -> np.ndarray:
    """For each row, the log probability that a random row would agree with it as well as its best match does.

    As in record linkage, agreement on a rare value counts for much, and disagreement for nothing, so columns of noise
    do not hide a copy. Both arrays are (rows, columns, 2): each cell's rank from 0 to 1 or its category's code, and
    the share of rows with just that value. `person` is as for `nearest`.
    """
    places, ties = np.ascontiguousarray(among.transpose(2, 1, 0))  # (columns, among)
    best, step = np.empty(len(rows)), max(1, CACHED_CELLS // places.size)
    for start in range(0, len(rows), step):
        chances = np.abs(rows[start : start + step, :, :1] - places)  # (step, columns, among)
        chances *= 2  # a value as near may lie on either side
        chances += ties
        scores = np.log(np.minimum(chances, 1, out=chances), out=chances).sum(1)
        if person is not None:
            scores[person[start : start + len(scores), None] == person] = 0
        best[start : start + step] = scores.min(1)
    return best.round(3)


def density_and_coverage(real: np.ndarray, fake: np.ndarray, k: int = 2) -> tuple[float, float]:
    """Of Naeem et al.: how many real rows' neighbourhoods a synthetic row is in, and how many of them hold one."""
    real, fake = real.astype(float), fake.astype(float)
    radius = np.partition(pairwise_distances(real), k, axis=1)[:, k, None]
    inside = pairwise_distances(real, fake).round(6) < radius.round(6)
    return float(inside.sum() / (k * len(fake))), float(inside.any(1).mean())


def categorical_cap(real: Sequence[np.ndarray], fake: Sequence[np.ndarray], keys: int) -> float:
    """One minus the chance of guessing a real row's other columns from the synthetic rows with its first `keys`."""
    real_key, fake_key, real_all, fake_all = (
        pd.Series(row_hashes(part)) for part in (real[:keys], fake[:keys], real, fake)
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


def row_hashes(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Equal for rows that have equal codes in all the columns."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for codes in columns:
        hashes = pd.util.hash_array(hashes + codes.astype(np.uint64) + np.uint64(2))
    return hashes
