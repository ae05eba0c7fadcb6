"""A tree over a category's codes, or over the pieces of some numbers."""

from typing import Self

import numpy as np

from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays
from rowmint.related.pieces import Pieces
from rowmint.related.tree import MIN_LEAF, Tree

MAX_TARGETS = 8
FREQUENT, MAX_FREQUENT = 0.08, 3  # values with this share of the rows are targets of their own
WAVES = 3


class Numbers(WithArrays):
    tree: Tree
    pieces: Pieces | None

    @classmethod
    def fit(
        cls,
        cells: np.ndarray,
        size: int,
        features: np.ndarray,
        sizes: np.ndarray,
        protection: Protection,
        min_leaf: int = MIN_LEAF,
    ) -> Self:
        """`size` is the number of a category's codes, or 0. `Tree.fit` explains the others."""
        pieces = None if size else Pieces.measure(cells, protection)
        codes = cells.astype(int) if pieces is None else pieces.find(cells)
        targets = _class_targets(size) if pieces is None else _rank_targets(pieces)
        return cls(tree=Tree.fit(features, sizes, codes, targets, protection, min_leaf), pieces=pieces)

    def draw(self, leaves: np.ndarray, rng: np.random.Generator, evenly: bool = False) -> np.ndarray:
        codes = self.tree.draw(leaves, rng, evenly)
        return codes if self.pieces is None else self.pieces.draw(codes, rng)


def _class_targets(size: int) -> np.ndarray:
    """Indicators of the codes or, if they are many, random directions, which keep distances between shares."""
    if size <= 2 * MAX_TARGETS:
        return np.eye(size)
    return np.random.default_rng(0).choice([-1.0, 1.0], (size, MAX_TARGETS))


def _rank_targets(pieces: Pieces) -> np.ndarray:
    """Waves over the ranks let a tree split on spread and shape, and not only on the mean."""
    shares = pieces.counts / pieces.counts.sum()
    if pieces.are_few:  # they may be codes, whose order means little
        waves, frequent = [], list(np.argsort(-shares)[: MAX_TARGETS - 1])
    else:
        waves = [np.cos(np.pi * order * pieces.ranks) / order**0.5 for order in range(2, WAVES + 1)]
        frequent = [at for at in np.argsort(-shares)[:MAX_FREQUENT] if shares[at] >= FREQUENT]
    return np.stack([pieces.scores, *waves, *(2.0 * (np.arange(len(shares)) == at) for at in frequent)], 1)
