"""Boosted oblivious trees, as arrays. All nodes of a level share a split, so a row's leaf is its answers as bits.

Every drawn row passes through them, so they are made for prediction. On ten public tables, scikit-learn's histogram
boosting reached the same held-out log loss at best (0.307), and took 16 times as long to predict from saved arrays.
Its leaves also count rows, where these must count people.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from rowmint.engines.scores import STUDENT_DF

LEAVES_AT_ONCE = 250_000  # rows times trees; their lookups stay within the processor's cache
MAX_RANDOM_TREES = 100  # each is one more pass over the drawn rows
COARSE_RANKS = 4  # neighbouring ranks that make one group


@dataclass(frozen=True)
class Trees:
    """A classifier has an output for each class. A regressor has one, and each code of the label has a value on it.

    Codes are (rows, fields), with the label last; it is never read.
    """

    log_prior: np.ndarray  # (label codes,)
    label_values: np.ndarray  # (label codes,) for a regressor, and empty for a classifier
    linear: np.ndarray  # (features, codes) what each code adds to a regressor's output before any tree
    ranks: np.ndarray  # (features, codes) the order in which splits see the codes
    splits: np.ndarray  # (trees, depth, 2) a feature, and the rank that a row must exceed to go right
    leaves: np.ndarray  # (trees, 2**depth, outputs)
    error_scale: np.ndarray  # () of the Student density around a regressor's output

    @property
    def is_regressor(self) -> bool:
        return len(self.label_values) > 0

    def logits(self, codes: np.ndarray) -> np.ndarray:
        """(label codes, rows)"""
        outputs = self.outputs(codes)
        if not self.is_regressor:
            return (outputs + self.log_prior[:, None]).astype(np.float32)
        # A code's share, times the density of its value around this output, over that around a typical row's.
        typical = logsumexp(self._log_density(self.label_values) + self.log_prior, axis=1)
        return (self.log_prior - typical).astype(np.float32)[:, None] + self._log_density(outputs[0])

    def outputs(self, codes: np.ndarray) -> np.ndarray:
        """(outputs, rows): the sum over all trees."""
        trees, size, outputs = self.leaves.shape
        ranked, sums = self.ranked(codes), self.initial_outputs(codes).T.copy()
        for some in np.array_split(np.arange(trees), min(trees, 1 + trees * len(codes) // LEAVES_AT_ONCE)):
            leaves = leaves_of(ranked, self.splits[some]) + size * some[:, None]
            sums += self.leaves.reshape(-1, outputs).take(leaves, axis=0).sum(0)
        return sums.T

    def initial_outputs(self, codes: np.ndarray) -> np.ndarray:
        """(outputs, rows): before any tree."""
        if not self.is_regressor:
            return np.zeros((len(self.log_prior), len(codes)), np.float32)
        return np.sum([linear[column] for linear, column in zip(self.linear, codes.T)], 0)[None]

    def ranked(self, codes: np.ndarray) -> np.ndarray:
        """(features, rows)"""
        return np.stack([ranks[column] for ranks, column in zip(self.ranks, codes.T)])

    def groupings(self, codes: np.ndarray, most: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Ways (rows,) in which a model might group rows: by random trees, by these trees, and by single features."""
        ranked = self.ranked(codes)
        features = rng.integers(len(ranked), size=(min(most, MAX_RANDOM_TREES), self.splits.shape[1]))
        thresholds = ranked[features, rng.integers(len(codes), size=features.shape)]
        splits = np.concatenate([np.stack([features, thresholds], 2), self.splits[:most][::-1]])
        return [*leaves_of(ranked, splits), *ranked[:most] // COARSE_RANKS, *ranked[:most]]

    def _log_density(self, outputs: np.ndarray) -> np.ndarray:
        """(label codes, rows), up to a constant."""
        errors = (self.label_values.astype(np.float32)[:, None] - outputs) / np.float32(self.error_scale)
        return -(STUDENT_DF + 1) / 2 * np.log1p(errors**2 / STUDENT_DF)


def leaves_of(ranked: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """(trees, rows): the leaf that each row of `ranked` (features, rows) ends in."""
    leaves = np.zeros((len(splits), ranked.shape[1]), np.uint8)
    for features, thresholds in splits.transpose(1, 2, 0):  # a level of every tree at once
        goes_right = ranked[features] > thresholds.astype(ranked.dtype)[:, None]
        leaves += leaves
        leaves += goes_right.view(np.uint8)
    return leaves
