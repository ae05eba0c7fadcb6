"""Boosted oblivious trees that predict the label from the other codes. They are arrays, so they save without pickle."""

import time
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from rowmint.columns import Field
from rowmint.engines.scores import TAIL, normal_scores

MAX_CLASSES = 32
MAX_ROWS = 100_000
MIN_TREES, MAX_TREES = 10, 300
SEARCH_ROWS, SEARCH_FIELDS = 4096, 16  # looked at to choose one tree's splits
RATE, RIDGE, PATIENCE = 0.2, 3.0, 15


@dataclass
class Trees:
    """Every node of a level asks the same question, so a row's leaf is just its answers read as bits."""

    ranks: np.ndarray  # by field and code: the order in which splits see the codes
    splits: np.ndarray  # by tree and level: a field, and the rank that rows must exceed
    leaves: np.ndarray  # by tree, leaf and output
    prior: np.ndarray  # the label's log shares
    scores: np.ndarray  # of an ordered label, whose score is then the one output; empty for classes
    spread: np.ndarray  # the error of that output

    @staticmethod
    def suit(fields: list[Field]) -> bool:
        return len(fields) > 1 and (fields[-1].bounds is not None or fields[-1].size <= MAX_CLASSES)

    @classmethod
    def fit(
        cls, train: np.ndarray, held: np.ndarray, fields: list[Field], rng: np.random.Generator, deadline: float
    ) -> "Trees":
        """Add trees while they help on the held-back rows."""
        train, label = train[:MAX_ROWS], fields[-1]
        counts = np.bincount(train[:, -1], minlength=label.size) + 0.5
        ordered = label.bounds is not None and label.size > 4
        scores = normal_scores(label, counts) if ordered else np.zeros(0)
        ranks, empty = _ranks(train, fields, scores if ordered else np.arange(label.size)), np.zeros(0)
        trees = cls(ranks, empty, empty, np.log(counts / counts.sum()), scores, empty)

        depth = int(np.clip(np.log2(len(train)) - 5.5, 3, 7))
        rows = np.concatenate([train, held])
        ranked, labels, known = trees._ranked(rows), rows[:, -1], len(train)
        sums = np.zeros((1 if ordered else label.size, len(rows)), np.float32)
        splits, leaves, losses = [], [], []
        for _ in range(MAX_TREES):
            slope, curve = trees._gradients(sums[:, :known], labels[:known])
            splits.append(_choose_splits(ranked[:, :known], slope, curve, depth, rng))
            leaf = _leaf(ranked, splits[-1])
            leaves.append(_leaf_values(leaf[:known], slope, curve, 2**depth))
            sums += leaves[-1].T[:, leaf]
            losses.append(trees._loss(sums[:, known:], labels[known:]))
            if len(losses) - np.argmin(losses) > PATIENCE or time.monotonic() > deadline:
                break
        best = max(int(np.argmin(losses)) + 1, MIN_TREES)
        trees.splits, trees.leaves = np.array(splits[:best]), np.array(leaves[:best])
        trees.spread = np.array(np.sqrt(min(losses) + 1e-4))
        return trees

    def refit(self, rows: np.ndarray) -> None:
        """Keep the splits, and set the leaves again from more rows."""
        ranked, sums = self._ranked(rows), np.zeros((self.leaves.shape[2], len(rows)), np.float32)
        for splits, leaves in zip(self.splits, self.leaves):
            leaf = _leaf(ranked, splits)
            leaves[:] = _leaf_values(leaf, *self._gradients(sums, rows[:, -1]), len(leaves))
            sums += leaves.T[:, leaf]

    def logits(self, codes: np.ndarray) -> np.ndarray:
        """A row for each label code, a column for each table row."""
        ranked, sums = self._ranked(codes), np.zeros((len(codes), self.leaves.shape[2]), np.float32)
        for splits, leaves in zip(self.splits, self.leaves):
            sums += leaves.take(_leaf(ranked, splits), axis=0)
        if not len(self.scores):
            return (sums.T + self.prior[:, None]).astype(np.float32)
        scores = self.scores[:, None].astype(np.float32)
        away = np.log1p(((scores - sums.T) / np.float32(self.spread)) ** 2 / TAIL) - np.log1p(scores**2 / TAIL)
        return self.prior[:, None].astype(np.float32) - (TAIL + 1) / 2 * away

    def _ranked(self, codes: np.ndarray) -> np.ndarray:
        return np.stack([ranks[column] for ranks, column in zip(self.ranks, codes.T)])

    def _gradients(self, sums: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(self.scores):
            return self.scores[labels] - sums, np.ones_like(sums)
        chances = softmax(sums + self.prior[:, None].astype(np.float32), 0)
        return (np.arange(len(sums))[:, None] == labels) - chances, 2 * chances * (1 - chances)

    def _loss(self, sums: np.ndarray, labels: np.ndarray) -> float:
        slope, _ = self._gradients(sums, labels)
        return float((slope**2).mean() if len(self.scores) else -np.log(1.0001 - slope.max(0)).mean())


def _ranks(rows: np.ndarray, fields: list[Field], label_values: np.ndarray) -> np.ndarray:
    """Ordered codes keep their order, and categories are sorted by their mean label."""
    ranks = np.tile(np.arange(max(field.size for field in fields), dtype=np.int16), (len(fields) - 1, 1))
    centred = label_values[rows[:, -1]] - label_values[rows[:, -1]].mean()
    for at, field in enumerate(fields[:-1]):
        if field.bounds is None:
            counts = np.bincount(rows[:, at], minlength=field.size)
            means = np.bincount(rows[:, at], centred, field.size) / (counts + 20)
            ranks[at, : field.size] = means.argsort().argsort()
    return ranks


def _choose_splits(
    ranked: np.ndarray, slope: np.ndarray, curve: np.ndarray, depth: int, rng: np.random.Generator
) -> np.ndarray:
    """Level by level, the question that best separates the slopes, among some rows and some fields."""
    rows = rng.integers(ranked.shape[1], size=min(SEARCH_ROWS, ranked.shape[1]))
    chosen = rng.permutation(len(ranked))[: max(SEARCH_FIELDS, len(ranked) // 4)]
    output = (slope[:, rows] ** 2 * rng.random((len(slope), 1))).sum(1).argmax()
    ranked = ranked[chosen][:, rows]
    sizes = ranked.max(1).astype(int) + 1
    ends = sizes.cumsum()
    owner, cells = np.repeat(np.arange(len(chosen)), sizes), ranked + (ends - sizes)[:, None]
    weights = [np.tile(each[output, rows].astype(float), len(chosen)) for each in (slope, curve)]
    splits = []
    for level in range(depth):
        running = [
            np.bincount(cells.ravel(), each, ends[-1] << level).reshape(1 << level, -1).cumsum(1) for each in weights
        ]
        totals = [each[:, -1:] / len(chosen) for each in running]  # every field's bins add up to the leaf's total
        left_slope, left_curve = (each - total * owner for each, total in zip(running, totals))
        gain = left_slope**2 / (left_curve + RIDGE) + (totals[0] - left_slope) ** 2 / (totals[1] - left_curve + RIDGE)
        best = gain.sum(0).argmax()
        field, rank = owner[best], best - (ends - sizes)[owner[best]]
        splits.append((chosen[field], rank))
        cells += (ranked[field] > rank) * (ends[-1] << level)
    return np.array(splits)


def _leaf(ranked: np.ndarray, splits: np.ndarray) -> np.ndarray:
    leaf = np.zeros(ranked.shape[1], np.uint8)
    for field, rank in splits.tolist():
        leaf += leaf
        leaf += (ranked[field] > rank).view(np.uint8)
    return leaf.astype(np.intp)


def _leaf_values(leaf: np.ndarray, slope: np.ndarray, curve: np.ndarray, size: int) -> np.ndarray:
    steps = [np.bincount(leaf, g, size) / (np.bincount(leaf, h, size) + RIDGE) for g, h in zip(slope, curve)]
    return RATE * np.stack(steps, 1).astype(np.float32)
