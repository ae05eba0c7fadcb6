"""Codes as points on a bell curve, so that a network knows which codes are neighbours."""

import numpy as np
from scipy.special import ndtr, ndtri

from rowmint.columns import Field

TAIL = 6  # degrees of freedom of the Student curves that are laid over scores
WAVES = 10
COARSE_BINS = 6


def normal_scores(field: Field, counts: np.ndarray) -> np.ndarray:
    """Each code's score, with mean 0 and deviation 1. Missing gets 0, as do all codes of an unordered field."""
    scores = np.zeros(field.size)
    ordered = 2 if field.size == 2 else 0 if field.bounds is None else len(field.bounds)
    if ordered > 1:
        shares = (counts[:ordered] + 0.1) / (counts[:ordered] + 0.1).sum()
        centred = ndtri(shares.cumsum() - shares / 2)
        centred -= centred @ shares
        scores[:ordered] = centred / np.sqrt(centred**2 @ shares)
    return scores


def all_scores(fields: list[Field], counts: list[np.ndarray], rows: np.ndarray) -> list[np.ndarray]:
    """Normal scores, and for an unordered field those that the ordered fields predict best."""
    scores = [normal_scores(field, each) for field, each in zip(fields, counts)]
    ordered = [each[column] for each, column in zip(scores, rows.T) if each.any()][-64:]
    if not ordered:
        return scores
    centred = np.array(ordered) - np.mean(ordered, 1, keepdims=True)
    variances, axes = np.linalg.eigh(centred @ centred.T / len(rows))
    whitened = (axes / np.sqrt(variances + 0.3)).T @ centred
    for at in [at for at, each in enumerate(scores) if not each.any()]:
        seen = np.bincount(rows[:, at], minlength=fields[at].size)
        means = np.stack([np.bincount(rows[:, at], each, len(seen)) for each in whitened], 1) / (seen[:, None] + 10)
        best = main_axis(means, seen)
        best -= best @ seen / len(rows)
        scores[at] = (best / np.sqrt(best**2 @ seen / len(rows) + 1e-12)).clip(-4, 4)
    return scores


def main_axis(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each point's place along the direction in which they differ most."""
    return points @ np.linalg.eigh(points.T @ (points * weights[:, None]))[1][:, -1]


def smooth_basis(scores: np.ndarray) -> np.ndarray:
    """For each code, its score and slow waves over its rank. Embeddings built on these vary smoothly."""
    waves = np.arange(1, WAVES)
    return np.c_[scores, np.cos(np.pi * ndtr(scores)[:, None] * waves) / waves**0.5] * (scores != 0)[:, None]


def freedom(field: Field, counts: np.ndarray) -> np.ndarray:
    """How far each code's embedding may leave the smooth one. A code of few rows has little to tell on its own."""
    free = counts / (counts + 40)
    if field.bounds is not None and len(field.bounds) > 8:
        bins = counts[: len(field.bounds)]
        free[: len(bins)] = 0.5 * bins / (bins + 200)
    return free


def coarse_flags(rows: np.ndarray, counts: list[np.ndarray]) -> np.ndarray:
    """For each row and field, which of a few bins of about equal share it is in."""
    middles = [(each.cumsum() - each / 2) / (each.sum() + 1e-6) for each in counts]
    bins = np.stack([(middle * COARSE_BINS).astype(int)[column] for middle, column in zip(middles, rows.T)], 1)
    return np.eye(COARSE_BINS, dtype=np.float32)[bins].reshape(len(rows), -1)


def dependence(rows: np.ndarray, counts: list[np.ndarray]) -> np.ndarray:
    """How strongly each pair of fields is tied, in any shape: the root of chi-squared by row, less chance."""
    flags, count = coarse_flags(rows, counts), len(counts)
    shares = flags.mean(0)
    flags = (flags - shares) / np.sqrt(shares * len(rows) + 1e-9)
    squares = np.square(flags.T @ flags).reshape(count, COARSE_BINS, count, COARSE_BINS).sum((1, 3))
    degrees = (shares > 0).reshape(count, -1).sum(1) - 1
    beyond_chance = (squares - np.outer(degrees, degrees) / len(rows)).clip(0) * (1 - np.eye(count))
    return np.sqrt(beyond_chance + 10 / len(rows))
