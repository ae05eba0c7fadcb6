"""Newton boosting of the label's trees, which stops early on held-back rows."""

import time
from dataclasses import replace

import numpy as np
from scipy.special import log_softmax, softmax

from rowmint.columns import Field
from rowmint.engines.dataset import Dataset
from rowmint.engines.label.splits import L2, choose_splits
from rowmint.engines.label.trees import Trees, leaves_of
from rowmint.engines.scores import STUDENT_DF, normal_scores

LEARNING_RATE, MAX_TREES = 0.14, 300  # large steps and few trees, since every drawn row passes through all of them
PATIENCE = 20  # trees in a row that may fail to lower the held-back loss
TRIAL_TREES = 40  # enough to tell which scale suits a number
LOG2_LEAF_PEOPLE = 4.5  # a tree is as deep as leaves of about 23 people allow
MIN_DEPTH, MAX_DEPTH = 3, 8  # a leaf's number is one byte
MAX_TREE_VALUES = 8192  # leaves times classes; it keeps the trees of a many-class label to a few megabytes
FEW_VALUES = 4  # a number with no more codes is learnt as classes
MEAN_SHRINKAGE = 20  # rows at the mean that each category's mean label is averaged with
LINEAR_ROWS, LINEAR_ROWS_PER_FIELD = 4096, 5  # enough for a ridge regression
PSEUDOCOUNT = 0.5  # Jeffreys' prior on the label's codes
MIN_PROBABILITY, MIN_VARIANCE = 1e-4, 1e-4  # floors that keep a perfect fit, or one wild row, from giving infinities


def fit_trees(
    trained: Dataset, held_back: np.ndarray, fields: list[Field], rng: np.random.Generator, deadline: float
) -> Trees:
    """`held_back` holds codes (rows, fields). Where there are two ways to start, a short trial chooses."""

    def trial_likelihood(start: Trees) -> float:
        logits = _boost(start, trained, held_back, TRIAL_TREES, rng, deadline).logits(held_back)
        return log_softmax(logits, 0)[held_back[:, -1], np.arange(len(held_back))].sum()

    starts = _starts(trained.codes, fields)
    best = max(starts, key=trial_likelihood) if len(starts) > 1 else starts[0]
    return _boost(best, trained, held_back, MAX_TREES, rng, deadline)


def refit_leaves(trees: Trees, data: Dataset) -> Trees:
    """The same splits, with leaves that are fitted again on other rows."""
    ranked, outputs = trees.ranked(data.codes), trees.initial_outputs(data.codes)
    leaves = []
    for splits in trees.splits:
        [leaf] = leaves_of(ranked, splits[None])
        gradient, hessian = _derivatives(trees, outputs, data.codes[:, -1])
        leaves.append(_leaf_values(leaf, gradient, hessian, 2 ** len(splits), data))
        outputs += leaves[-1].T[:, leaf]
    return replace(trees, leaves=np.array(leaves))


def _boost(
    start: Trees, trained: Dataset, held_back: np.ndarray, most: int, rng: np.random.Generator, deadline: float
) -> Trees:
    """Add trees while they help on the held-back rows."""
    depth = int(np.clip(np.log2(trained.people) - LOG2_LEAF_PEOPLE, MIN_DEPTH, MAX_DEPTH))
    if not start.is_regressor:
        depth = min(depth, int(np.log2(MAX_TREE_VALUES / len(start.log_prior))))
    codes = np.concatenate([trained.codes, held_back])
    in_training, held = slice(len(trained)), slice(len(trained), None)
    ranked, labels, outputs = start.ranked(codes), codes[:, -1], start.initial_outputs(codes)
    splits, leaves, losses = [], [], []
    for _ in range(most):
        gradient, hessian = _derivatives(start, outputs[:, in_training], labels[in_training])
        splits.append(choose_splits(ranked[:, in_training], gradient, hessian, depth, rng))
        [leaf] = leaves_of(ranked, splits[-1][None]).astype(int)
        leaves.append(_leaf_values(leaf[in_training], gradient, hessian, 2**depth, trained))
        outputs += leaves[-1].T[:, leaf]
        losses.append(_loss(start, outputs[:, held], labels[held]))
        if len(losses) - np.argmin(losses) > PATIENCE or time.monotonic() > deadline:
            break
    error_scale = np.sqrt(losses[-1] * (STUDENT_DF - 2) / STUDENT_DF + MIN_VARIANCE)  # gives the held-back variance
    return replace(start, splits=np.array(splits), leaves=np.array(leaves), error_scale=np.array(error_scale))


def _derivatives(trees: Trees, outputs: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and the hessian (outputs, rows) of the squared error or of the cross-entropy."""
    if trees.is_regressor:
        return outputs - trees.label_values[labels], np.ones_like(outputs)
    probabilities = softmax(outputs + trees.log_prior[:, None].astype(np.float32), 0)
    one_hot = np.arange(len(outputs))[:, None] == labels
    return probabilities - one_hot, 2 * probabilities * (1 - probabilities)  # doubled, since all classes step at once


def _loss(trees: Trees, outputs: np.ndarray, labels: np.ndarray) -> float:
    gradient, _ = _derivatives(trees, outputs, labels)
    if trees.is_regressor:
        return float((gradient**2).mean())
    true_probability = 1 + gradient.min(0)  # only the true class has a gradient below 0
    return float(-np.log(true_probability + MIN_PROBABILITY).mean())


def _leaf_values(leaf: np.ndarray, gradient: np.ndarray, hessian: np.ndarray, size: int, data: Dataset) -> np.ndarray:
    """(leaves, outputs): a Newton step. A leaf is a combination of values, so one of too few people stays at 0."""
    l2 = L2 * len(data) / data.people
    steps = [-np.bincount(leaf, g, size) / (np.bincount(leaf, h, size) + l2) for g, h in zip(gradient, hessian)]
    common = data.protection.is_common(leaf, size)
    return LEARNING_RATE * np.where(common[:, None], np.stack(steps, 1), 0).astype(np.float32)


def _starts(codes: np.ndarray, fields: list[Field]) -> list[Trees]:
    """Models with no trees yet. A number has two: on its ranks, for long tails, and on its values, for sums."""
    label, empty = fields[-1], np.zeros(0)
    counts = np.bincount(codes[:, -1], minlength=label.size) + PSEUDOCOUNT
    no_linear = np.zeros((len(fields) - 1, max(field.size for field in fields)), np.float32)

    def start(label_values: np.ndarray, linear: np.ndarray) -> Trees:
        ranks = _ranks(codes, fields, label_values if len(label_values) else np.arange(label.size))
        log_prior = np.log(counts / counts.sum())
        return Trees(log_prior, label_values, linear, ranks, splits=empty, leaves=empty, error_scale=empty)

    if label.bounds is None or label.size <= FEW_VALUES:
        return [start(empty, no_linear)]
    values = _standardised_values(label, counts)
    return [start(normal_scores(label, counts), no_linear), start(values, _ridge(codes, fields, values))]


def _standardised_values(field: Field, counts: np.ndarray) -> np.ndarray:
    """(codes,): the middle of each bin, with mean 0 and deviation 1. Missing gets 0."""
    assert field.bounds is not None
    middles, weights = field.bounds.mean(1), counts[: len(field.bounds)] + 1e-9
    middles = middles - np.average(middles, weights=weights)
    middles /= np.abs(middles).max() or 1  # squares of huge or tiny values would overflow or vanish
    return np.pad(middles / np.sqrt(np.average(middles**2, weights=weights) + 1e-12), (0, field.size - len(middles)))


def _ridge(codes: np.ndarray, fields: list[Field], label_values: np.ndarray) -> np.ndarray:
    """(features, codes): a ridge regression on the numbers' values. Trees could only follow a line in steps."""
    values = np.zeros((len(fields) - 1, max(field.size for field in fields)), np.float32)
    for at, field in enumerate(fields[:-1]):
        if field.bounds is not None:
            values[at, : field.size] = _standardised_values(field, np.bincount(codes[:, at], minlength=field.size))
    codes = codes[: max(LINEAR_ROWS, LINEAR_ROWS_PER_FIELD * len(fields))]
    design = np.array([each[column] for each, column in zip(values, codes.T)], float)  # (features, rows)
    coefficients = np.linalg.solve(design @ design.T + np.eye(len(design)), design @ label_values[codes[:, -1]])
    return values * coefficients[:, None].astype(np.float32)


def _ranks(codes: np.ndarray, fields: list[Field], label_values: np.ndarray) -> np.ndarray:
    """(features, codes): ordered codes keep their order, and categories are sorted by their mean label."""
    most = max(field.size for field in fields)
    ranks = np.tile(np.arange(most, dtype=np.min_scalar_type(most - 1)), (len(fields) - 1, 1))
    centred = label_values[codes[:, -1]] - label_values[codes[:, -1]].mean()
    for at, field in enumerate(fields[:-1]):
        if field.bounds is None:
            counts = np.bincount(codes[:, at], minlength=field.size)
            means = np.bincount(codes[:, at], centred, field.size) / (counts + MEAN_SHRINKAGE)
            ranks[at, : field.size] = means.argsort().argsort()
    return ranks
