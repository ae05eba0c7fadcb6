"""Ordered codes as points on a bell curve, so that a network knows which codes are neighbours."""

import numpy as np
from scipy.special import ndtr, ndtri

from rowmint.columns import Field
import os

TAIL = float(os.environ.get("TAIL", 6))  # degrees of freedom of the Student curves that are laid over scores
WAVES = 10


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


def smooth_basis(scores: np.ndarray) -> np.ndarray:
    """For each code, its score and slow waves over its rank. Embeddings built on these vary smoothly."""
    waves = np.arange(1, WAVES)
    return np.c_[scores, np.cos(np.pi * ndtr(scores)[:, None] * waves) / waves**0.5] * (scores != 0)[:, None]


def freedom(field: Field, counts: np.ndarray) -> np.ndarray:
    """How far each code's embedding may leave the smooth one. A bin of few rows has little to tell on its own."""
    free = counts / (counts + float(os.environ.get("FC", 10)))
    if field.bounds is not None and len(field.bounds) > 8:
        bins = counts[: len(field.bounds)]
        free[: len(bins)] = 0.5 * bins / (bins + float(os.environ.get("FN", 200)))
    return free
