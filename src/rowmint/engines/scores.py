"""Normal scores: codes as points on a bell curve, so that a network knows which codes are neighbours."""

import numpy as np
from scipy.special import ndtr, ndtri

from rowmint.columns import Field

STUDENT_DF = 6  # degrees of freedom of the densities that are laid over scores; heavy tails forgive outliers
BASIS_SIZE = 10  # smooth functions of a score; few enough that they cannot single out a bin
MAX_PREDICTORS = 64  # ordered fields that place an unordered one's codes; it bounds the cost on wide tables
WHITENING_RIDGE = 0.3  # keeps their faintest directions from being blown up
MEAN_SHRINKAGE = 10  # rows at 0 that each code's mean is averaged with
MAX_SCORE = 4  # a rare category is placed no further out than a number's rarest bin
SHARE_PSEUDOCOUNT, SCORE_PSEUDOCOUNT = 0.01, 0.1  # rows added to each code, so that an unseen one stays finite
ASSOCIATION_ROWS = 5000  # enough to tell which pairs of fields matter most
ASSOCIATION_FLOOR_ROWS = 10  # over the rows, about phi squared's standard error; it keeps any pair from being ruled out
COARSE_BINS = 6  # few enough that the cells of a pair of fields are filled in a small table

# A code that this many people hold gets half of its own vector. Bins have their neighbours to learn from, so they
# need more people, and never get more than half.
HALF_SCALE_HOLDERS, HALF_SCALE_BIN_HOLDERS, MAX_BIN_SCALE = 40, 200, 0.5
FEW_BINS = 8  # up to this many are each learnt on their own, as categories are


def log_shares(counts: np.ndarray) -> np.ndarray:
    """(codes,): finite even for a code that no row has."""
    return np.log((counts + SHARE_PSEUDOCOUNT) / counts.sum())


def normal_scores(field: Field, counts: np.ndarray) -> np.ndarray:
    """(codes,): with mean 0 and deviation 1. Missing gets 0, as do all codes of an unordered field."""
    scores = np.zeros(field.size)
    ordered = 0 if field.bounds is None else len(field.bounds)
    if field.size == 2:  # two codes are in order either way
        ordered = 2
    if ordered > 1:
        smoothed = counts[:ordered] + SCORE_PSEUDOCOUNT
        shares = smoothed / smoothed.sum()
        centred = ndtri(shares.cumsum() - shares / 2)
        centred -= centred @ shares
        scores[:ordered] = centred / np.sqrt(centred**2 @ shares)
    return scores


def all_scores(fields: list[Field], counts: list[np.ndarray], codes: np.ndarray) -> list[np.ndarray]:
    """Each field's normal scores. An unordered field gets those that the ordered fields predict best."""
    scores = [normal_scores(field, each) for field, each in zip(fields, counts)]
    ordered = [each[column] for each, column in zip(scores, codes.T) if each.any()][-MAX_PREDICTORS:]
    if not ordered:
        return scores
    predictors = whitened(np.array(ordered), WHITENING_RIDGE)
    return [
        each if each.any() else _discriminant_scores(column, len(each), predictors)
        for each, column in zip(scores, codes.T)
    ]


def whitened(predictors: np.ndarray, ridge: float) -> np.ndarray:
    """(predictors, rows): the same, centred, and turned and scaled to be uncorrelated with variances near 1."""
    centred = predictors - predictors.mean(1, keepdims=True)
    variances, axes = np.linalg.eigh(centred @ centred.T / centred.shape[1])
    return (axes / np.sqrt(variances + ridge)).T @ centred


def _discriminant_scores(column: np.ndarray, size: int, predictors: np.ndarray) -> np.ndarray:
    """(codes,): each code's place on the first linear discriminant of the whitened predictors, standardised."""
    counts = np.bincount(column, minlength=size)
    sums = np.stack([np.bincount(column, predictor, size) for predictor in predictors], 1)  # (codes, predictors)
    scores = first_component(sums / (counts[:, None] + MEAN_SHRINKAGE), counts)
    scores -= scores @ counts / len(column)
    return (scores / np.sqrt(scores**2 @ counts / len(column) + 1e-12)).clip(-MAX_SCORE, MAX_SCORE)


def first_component(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(points,): the projection of weighted points (points, dimensions) on their first principal axis."""
    _, axes = np.linalg.eigh(points.T @ (points * weights[:, None]))
    return points @ axes[:, -1]


def smooth_basis(scores: np.ndarray) -> np.ndarray:
    """(codes, BASIS_SIZE): each code's score, and slow cosines of its rank. Embeddings built on these vary smoothly."""
    frequencies = np.arange(1, BASIS_SIZE)
    cosines = np.cos(np.pi * ndtr(scores)[:, None] * frequencies) / frequencies**0.5
    return np.c_[scores, cosines] * (scores != 0)[:, None]


def per_code_scale(field: Field, holders: np.ndarray) -> np.ndarray:
    """(codes,): how far each code's embedding may leave the smooth one. A code of few people would memorise them."""
    scale = holders / (holders + HALF_SCALE_HOLDERS)
    if field.bounds is not None and len(field.bounds) > FEW_BINS:
        bins = holders[: len(field.bounds)]
        scale[: len(bins)] = MAX_BIN_SCALE * bins / (bins + HALF_SCALE_BIN_HOLDERS)
    return scale


def coarse_one_hot(codes: np.ndarray, counts: list[np.ndarray]) -> np.ndarray:
    """(rows, fields * COARSE_BINS): for each field, which of a few bins of about equal share a row is in."""
    ranks = [(each.cumsum() - each / 2) / (each.sum() + 1e-6) for each in counts]
    bins = np.stack([(rank * COARSE_BINS).astype(int)[column] for rank, column in zip(ranks, codes.T)], 1)
    return np.eye(COARSE_BINS, dtype=np.float32)[bins].reshape(len(codes), -1)


def association(codes: np.ndarray, counts: list[np.ndarray]) -> np.ndarray:
    """(fields, fields): the phi coefficient of each pair's coarse bins, which sees dependence of any shape."""
    rows, fields = codes.shape
    one_hot = coarse_one_hot(codes, counts)
    shares = one_hot.mean(0)
    residuals = (one_hot - shares) / np.sqrt(shares * rows + 1e-9)
    phi_squared = np.square(residuals.T @ residuals).reshape(fields, COARSE_BINS, fields, COARSE_BINS).sum((1, 3))
    degrees = (shares > 0).reshape(fields, -1).sum(1) - 1
    corrected = (phi_squared - np.outer(degrees, degrees) / rows).clip(0) * (1 - np.eye(fields))
    return np.sqrt(corrected + ASSOCIATION_FLOOR_ROWS / rows)
