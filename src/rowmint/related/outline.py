"""What is drawn of an owner before any of its rows: how many there are, and then its profile."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays
from rowmint.related.features import count_score
from rowmint.related.numbers import Numbers
from rowmint.related.tree import MIN_LEAF
from rowmint.related.variables import Variable

PROFILE_LEAF = 30  # owners in a leaf: many summaries from small leaves would together portray a real one
MOST_LOST = 0.05  # the share of all rows that drawing in the highest counts may cost


class Outline(WithArrays):
    counts: Numbers
    profile: list[Numbers]
    most_rows: int  # that an owner can have

    @classmethod
    def fit(
        cls, variables: Sequence[Variable], cells: np.ndarray, start: int, counts: np.ndarray, protection: Protection
    ) -> Self:
        """`variables` and `cells` (owners, variables) are the owners' own, and from `start` on their profile's."""

        def fit(values: np.ndarray, width: int, counts: np.ndarray | None) -> Numbers:
            features, sizes = _features(variables, cells[:, :width], counts)
            known = ~np.isnan(values)
            return Numbers.fit(
                values[known],
                0,
                features[known],
                sizes,
                protection.rows(known),
                MIN_LEAF if counts is None else PROFILE_LEAF,
            )

        count_model = fit(_with_top_pooled(counts, protection), start, None)
        assert count_model.pieces
        profile = [fit(cells[:, at], at, counts) for at in range(start, cells.shape[1])]
        return cls(counts=count_model, profile=profile, most_rows=int(count_model.pieces.high[-1]))

    @property
    def mean_rows(self) -> float:
        pieces = self.counts.pieces
        assert pieces
        return float(np.average(((pieces.low + pieces.high) / 2).clip(max=self.most_rows), weights=pieces.counts))

    def draw(
        self, variables: Sequence[Variable], cells: np.ndarray, counts: np.ndarray | None, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """For owners with the given cells: their counts, unless those are given, and their cells with a profile."""

        if counts is None:
            counts = self.draw_counts(variables, cells, rng)
        for numbers in self.profile:
            leaves = numbers.tree.leaves(_features(variables, cells, counts)[0])
            cells = np.column_stack([cells, numbers.draw(leaves, rng)])
        return counts, cells

    def draw_counts(
        self, variables: Sequence[Variable], cells: np.ndarray, rng: np.random.Generator, evenly: bool = False
    ) -> np.ndarray:
        leaves = self.counts.tree.leaves(_features(variables, cells, None)[0])
        return self.counts.draw(leaves, rng, evenly).round().clip(0, self.most_rows).astype(int)


def _with_top_pooled(counts: np.ndarray, protection: Protection) -> np.ndarray:
    """Where a few people hold many of the rows, the highest counts all become their mean, which keeps the total.

    The pool has twice as many people as a common value needs, so that it shows none of them.
    """
    highest = protection.highest(counts, 2 * protection.min_holders)
    edge = highest[: protection.min_holders][-1]
    if not protection.on or (counts - edge).clip(0).sum() <= MOST_LOST * counts.sum() or highest[-1] < 1:
        return counts.astype(float)
    order = np.argsort(-counts, kind="stable")
    top = order[: protection.first_places(order)[len(highest) - 1] + 1]
    pooled = counts.astype(float)
    pooled[top] = counts[top].mean().round()
    return pooled


def _features(
    variables: Sequence[Variable], cells: np.ndarray, counts: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Of the cells that are known so far, with the sizes of those that are categorical."""
    scores = [np.zeros(len(cells)) if counts is None else count_score(counts)]
    scores += [variable.score(each) for variable, each in zip(variables, cells.T)]
    sizes = [0, *(variable.classes for variable in variables[: cells.shape[1]])]
    return np.stack(scores, 1, dtype=np.float32), np.array(sizes)
