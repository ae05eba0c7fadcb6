"""Boosted oblivious trees that predict the label from the other codes. They are arrays, so they save without pickle."""

import time
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from rowmint.columns import Field
from rowmint.engines.dataset import Dataset
from rowmint.engines.scores import TAIL, normal_scores

MAX_CLASSES = 32
MAX_ROWS = 100_000
TRIAL_TREES, MAX_TREES = 40, 300
SEARCH_ROWS, SEARCH_FIELDS = 4096, 16  # looked at to choose one tree's splits
LEAVES_AT_ONCE = 250_000  # of rows times trees
RATE, RIDGE, PATIENCE = 0.14, 3.0, 20


@dataclass
class Trees:
    """Every node of a level asks the same question, so a row's leaf is just its answers read as bits."""

    prior: np.ndarray  # the label's log shares
    points: np.ndarray  # where an ordered label's codes lie on the one output; empty for classes
    start: np.ndarray  # by field and code: what it adds to that output before any tree
    ranks: np.ndarray  # by field and code: the order in which splits see the codes
    splits: np.ndarray  # by tree and level: a field, and the rank that rows must exceed
    leaves: np.ndarray  # by tree, leaf and output
    spread: np.ndarray  # the error of an ordered label's output

    @staticmethod
    def suit(fields: list[Field]) -> bool:
        return len(fields) > 1 and (fields[-1].bounds is not None or fields[-1].size <= MAX_CLASSES)

    @classmethod
    def fit(
        cls, data: Dataset, held_back: Dataset, fields: list[Field], rng: np.random.Generator, deadline: float
    ) -> "Trees":
        """A number is tried on two scales: its ranks, which suit long tails, and its values, which suit sums."""
        data = data.head(MAX_ROWS)
        train, held = data.codes, held_back.codes[:5000]
        label, empty = fields[-1], np.zeros(0)
        counts = np.bincount(train[:, -1], minlength=label.size) + 0.5
        zeros = np.zeros((len(fields) - 1, max(field.size for field in fields)), np.float32)
        scales = [(empty, zeros)]
        if label.bounds is not None and label.size > 4:
            values = _standard_values(label, counts)
            scales = [(normal_scores(label, counts), zeros), (values, _linear(train, fields, values))]

        def grown(points: np.ndarray, start: np.ndarray, most: int) -> "Trees":
            ranks = _ranks(train, fields, points if len(points) else np.arange(label.size))
            trees = cls(np.log(counts / counts.sum()), points, start, ranks, empty, empty, empty)
            return trees._grow(data, held, most, rng, deadline)

        def likelihood(scale: tuple[np.ndarray, np.ndarray]) -> float:
            return log_softmax(grown(*scale, TRIAL_TREES).logits(held), 0)[held[:, -1], range(len(held))].sum()

        return grown(*(max(scales, key=likelihood) if len(scales) > 1 else scales[0]), MAX_TREES)

    def _grow(self, data: Dataset, held: np.ndarray, most: int, rng: np.random.Generator, deadline: float) -> Self:
        """Add trees while they help on the held-back rows."""
        train = data.codes
        depth, rows, known = int(np.clip(np.log2(data.people) - 4.5, 3, 8)), np.concatenate([train, held]), len(train)
        ranked, labels, sums = self._ranked(rows), rows[:, -1], self._started(rows)
        splits, leaves, losses = [], [], []
        for _ in range(most):
            slope, curve = self._gradients(sums[:, :known], labels[:known])
            splits.append(_choose_splits(ranked[:, :known], slope, curve, depth, rng))
            [leaf] = _leaves(ranked, splits[-1][None]).astype(int)
            leaves.append(_leaf_values(leaf[:known], slope, curve, 2**depth, data))
            sums += leaves[-1].T[:, leaf]
            losses.append(self._loss(sums[:, known:], labels[known:]))
            if len(losses) - np.argmin(losses) > PATIENCE or time.monotonic() > deadline:
                break
        self.splits, self.leaves = np.array(splits), np.array(leaves)
        self.spread = np.array(np.sqrt(losses[-1] * (TAIL - 2) / TAIL + 1e-4))
        return self

    def refit(self, data: Dataset) -> None:
        """Keep the splits, and set the leaves again from more rows."""
        rows = data.codes
        ranked, sums = self._ranked(rows), self._started(rows)
        for splits, leaves in zip(self.splits, self.leaves):
            [leaf] = _leaves(ranked, splits[None])
            leaves[:] = _leaf_values(leaf, *self._gradients(sums, rows[:, -1]), len(leaves), data)
            sums += leaves.T[:, leaf]

    def logits(self, codes: np.ndarray) -> np.ndarray:
        """A row for each label code, a column for each table row."""
        ranked, sums = self._ranked(codes), self._started(codes).T.copy()
        trees, size, outputs = self.leaves.shape
        for some in np.array_split(np.arange(trees), min(trees, 1 + trees * len(codes) // LEAVES_AT_ONCE)):
            places = _leaves(ranked, self.splits[some]) + size * some[:, None]
            sums += self.leaves.reshape(-1, outputs).take(places, axis=0).sum(0)
        if not len(self.points):
            return (sums.T + self.prior[:, None]).astype(np.float32)
        # A code's share, times how near the output is to it, over how near a typical row's is.
        crowding = logsumexp(self._nearness(self.points) + self.prior, axis=1)
        return (self.prior - crowding).astype(np.float32)[:, None] + self._nearness(sums[:, 0])

    def groupings(self, codes: np.ndarray, most: int, rng: np.random.Generator) -> list[np.ndarray]:
        """Ways in which a model might group rows: by random questions, by these trees, and by single fields."""
        ranked = self._ranked(codes)
        fields = rng.integers(len(ranked), size=(min(most, 100), self.splits.shape[1]))
        random = np.stack([fields, ranked[fields, rng.integers(len(codes), size=fields.shape)]], 2)
        leaves = _leaves(ranked, np.concatenate([random, self.splits[:most][::-1]]))
        return [*leaves, *ranked[:most] // 4, *ranked[:most]]

    def _nearness(self, outputs: np.ndarray) -> np.ndarray:
        away = (self.points.astype(np.float32)[:, None] - outputs) / np.float32(self.spread)
        return -(TAIL + 1) / 2 * np.log1p(away**2 / TAIL)

    def _started(self, codes: np.ndarray) -> np.ndarray:
        if not len(self.points):
            return np.zeros((len(self.prior), len(codes)), np.float32)
        return np.sum([start[column] for start, column in zip(self.start, codes.T)], 0)[None]

    def _ranked(self, codes: np.ndarray) -> np.ndarray:
        return np.stack([ranks[column] for ranks, column in zip(self.ranks, codes.T)])

    def _gradients(self, sums: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(self.points):
            return self.points[labels] - sums, np.ones_like(sums)
        chances = softmax(sums + self.prior[:, None].astype(np.float32), 0)
        return (np.arange(len(sums))[:, None] == labels) - chances, 2 * chances * (1 - chances)

    def _loss(self, sums: np.ndarray, labels: np.ndarray) -> float:
        slope, _ = self._gradients(sums, labels)
        return float((slope**2).mean() if len(self.points) else -np.log(1.0001 - slope.max(0)).mean())


def _standard_values(field: Field, counts: np.ndarray) -> np.ndarray:
    """The middle of each bin, with mean 0 and deviation 1. Missing gets 0."""
    assert field.bounds is not None
    middles, weights = field.bounds.mean(1), counts[: len(field.bounds)] + 1e-9
    middles = middles - np.average(middles, weights=weights)
    middles /= np.abs(middles).max() or 1  # squares of huge or tiny values would overflow or vanish
    return np.pad(middles / np.sqrt(np.average(middles**2, weights=weights) + 1e-12), (0, field.size - len(middles)))


def _linear(rows: np.ndarray, fields: list[Field], label_values: np.ndarray) -> np.ndarray:
    """Ridge regression on the numbers' values, as what each code adds. Trees could only climb a slope in steps."""
    table = np.zeros((len(fields) - 1, max(field.size for field in fields)), np.float32)
    for at, field in enumerate(fields[:-1]):
        if field.bounds is not None:
            table[at, : field.size] = _standard_values(field, np.bincount(rows[:, at], minlength=field.size))
    rows = rows[: max(SEARCH_ROWS, 5 * len(fields))]
    features = np.array([values[column] for values, column in zip(table, rows.T)], float)
    weights = np.linalg.solve(features @ features.T + np.eye(len(table)), features @ label_values[rows[:, -1]])
    return table * weights[:, None].astype(np.float32)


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
    chosen = rng.permutation(len(ranked))[: max(min(SEARCH_FIELDS, 2 * len(ranked) // 3 + 1), len(ranked) // 4)]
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


def _leaves(ranked: np.ndarray, splits: np.ndarray) -> np.ndarray:
    """The leaf that each row ends in, by tree."""
    leaves = np.zeros((len(splits), ranked.shape[1]), np.uint8)
    for fields, ranks in splits.transpose(1, 2, 0):
        leaves += leaves
        leaves += (ranked[fields] > ranks.astype(ranked.dtype)[:, None]).view(np.uint8)
    return leaves


def _leaf_values(leaf: np.ndarray, slope: np.ndarray, curve: np.ndarray, size: int, data: Dataset) -> np.ndarray:
    ridge, common = RIDGE * len(data) / data.people, data.protection.is_common(leaf, size)
    steps = [common * np.bincount(leaf, g, size) / (np.bincount(leaf, h, size) + ridge) for g, h in zip(slope, curve)]
    return RATE * np.stack(steps, 1).astype(np.float32)
