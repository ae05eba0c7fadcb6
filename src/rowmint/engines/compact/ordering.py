"""Which fields are best drawn first. Each function takes a table's own fields, with no context."""

import numpy as np
from scipy.special import entr

from rowmint.columns import Field
from rowmint.engines.dataset import Dataset
from rowmint.engines.scores import FEW_BINS, MAX_PREDICTORS, normal_scores, whitened

LARGE_PEOPLE = 10_000  # from which speed decides the order; with fewer, a table is learnt a little better in its own
VARIED_ENTROPY = 3  # in nats. Fields with more keep their order, since few rows share a prefix that has one

CLUSTER_ROWS = 10_000  # enough to see clusters in
MAX_CLUSTERS, MAX_NUMBERED_CLUSTERS = 12, 4  # a number with more values is a quantity, and is learnt no better first
MIN_SHIFT = 0.2  # of the variance of each of two numbers; a tie to one number alone makes no clusters
MIN_SEPARATION = 0.6  # of a discriminant's variance that lies between clusters, as when two are 2.4 deviations apart
RIDGE = 0.01  # only keeps collinear numbers invertible, since clusters may part along a faint direction


def own_order(data: Dataset, fields: list[Field], label: int | None, cluster: int | None) -> list[int]:
    """The field that makes clusters goes first, but the label stays last.

    A large table's other fields go by their entropy, since rows that start alike are drawn as one.
    """
    entropies = np.zeros(len(fields))
    if data.people >= LARGE_PEOPLE:
        entropies += [min(entr(counts / len(data)).sum(), VARIED_ENTROPY) for counts in data.counts(fields)]
    return sorted(range(len(fields)), key=lambda at: (at == label, at != cluster, entropies[at]))


def cluster_field(data: Dataset, fields: list[Field], rng: np.random.Generator) -> int | None:
    """The category that best splits the numbers into separate clusters, as a species does body sizes, if any does.

    A copula is one cloud. Numbers that are drawn before such a category fill the gaps between its clusters, which
    weakens or turns round the effects within them. Drawn after it, they need only a linear tilt.
    """
    numbers = [at for at, field in enumerate(fields) if field.bounds is not None and len(field.bounds) > FEW_BINS]
    categories = [
        at
        for at, field in enumerate(fields)
        if field.size <= (MAX_CLUSTERS if field.bounds is None else MAX_NUMBERED_CLUSTERS)
    ]
    if len(numbers) < 2 or not categories:
        return None
    data = data.rows(rng.permutation(len(data))[:CLUSTER_ROWS])
    counts = data.counts(fields)
    scores = np.array([normal_scores(fields[at], counts[at])[data.codes[:, at]] for at in numbers[:MAX_PREDICTORS]])
    points = whitened(scores, RIDGE)
    shifting = [at for at in categories if (np.square(_means(scores, data.codes[:, at])).sum(1) >= MIN_SHIFT).sum() > 1]
    separations = {at: _separation(points, data.codes[:, at], data.people) for at in shifting}
    best = max(shifting, key=separations.__getitem__, default=None)
    return best if best is not None and separations[best] >= MIN_SEPARATION else None


def _separation(points: np.ndarray, cluster: np.ndarray, people: int) -> float:
    """The first squared canonical correlation of whitened points (numbers, rows) with their cluster, beyond chance."""
    means = _means(points, cluster)
    by_chance = (len(points) ** 0.5 + (means.shape[1] - 1) ** 0.5) ** 2 / people  # about the most that noise gives
    return float(np.linalg.norm(means, 2) ** 2 - by_chance) / (1 - by_chance) if by_chance < 1 else 0


def _means(points: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """(numbers, clusters): each mean times the root of its cluster's share, so that squares sum to a variance."""
    sums = np.stack([np.bincount(cluster, each) for each in points])
    return sums / np.sqrt(np.bincount(cluster).clip(1) * len(cluster))
