"""Corrections for what a tree misses, since it can only split on a few features before its rows run out.

The tree proposes several candidates for a row, and one is chosen in proportion to its weight. A tilt is a table of log
weights, by one feature and one view of the candidate. Tilts are added greedily, each where the chosen values are
furthest from the real ones, and are fitted by iterative proportional fitting.
"""

from collections.abc import Iterator, Mapping
from typing import Literal

import numpy as np
from scipy import sparse
from scipy.special import softmax, xlogy

from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays

View = Literal["value", "change", "repeat", "wanted", "weekday", "schedule"]
MAX_TILTS = 10
MAX_VALUES, QUANTILES = 40, 10  # a bin for each value if there are so few; else so many bins
MIN_BIN = 20  # rows
MIN_MISFIT = 25  # the deviance that a table must explain beyond what its cells would by chance
PRIOR, ROUNDS = 3, 3  # rows that pull each weight towards none, and rounds of fitting


class Tilt(WithArrays):
    view: View
    feature: int
    view_edges: np.ndarray
    feature_edges: np.ndarray
    weights: np.ndarray  # (feature bins, view bins)

    def __call__(self, features: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """The log weights of candidates that look like `seen` (rows, candidates). `features` is one column."""
        return self.weights[self.feature_edges.searchsorted(features)[:, None], self.view_edges.searchsorted(seen)]


def fit_tilts(
    features: np.ndarray,
    real: Mapping[View, np.ndarray],
    candidates: Mapping[View, np.ndarray],
    weights: np.ndarray,
    protection: Protection,
) -> Iterator[Tilt]:
    """`real` has each view of the real values (rows,). `candidates` and their log `weights` are (rows, candidates)."""
    rows, edges = len(features), [_edges(column) for column in features.T]
    bins = np.stack([each.searchsorted(column) for each, column in zip(edges, features.T)], 1)
    starts = np.cumsum([0, *(len(each) + 1 for each in edges)])
    places = (bins + starts[:-1]).ravel()
    in_bin = sparse.csc_array((np.ones(len(places)), places, np.arange(rows + 1) * len(edges)), (starts[-1], rows))
    view_edges = {view: _edges(seen) for view, seen in real.items()}
    real_bins, drawn_bins = (
        {view: view_edges[view].searchsorted(seen) for view, seen in each.items()} for each in (real, candidates)
    )
    sizes = {view: len(each) + 1 for view, each in view_edges.items()}
    observed = {view: in_bin @ np.eye(sizes[view])[real_bins[view]] for view in real}

    def table(row_bins: np.ndarray, count: int, view: View, chances: np.ndarray) -> np.ndarray:
        cells = (row_bins[:, None] * sizes[view] + drawn_bins[view]).ravel()
        return np.bincount(cells, chances.ravel(), count * sizes[view]).reshape(count, -1)

    is_unused = {view: np.ones(len(edges), bool) for view in real}
    for _ in range(MAX_TILTS):
        chances, misfits = softmax(weights, 1), {}
        for view in real:
            expected = in_bin @ table(np.arange(rows), rows, view, chances)
            misfits[view] = np.add.reduceat(_misfit(observed[view], expected).sum(1), starts[:-1]) * is_unused[view]
        view = max(misfits, key=lambda view: misfits[view].max())
        if misfits[view][feature := int(misfits[view].argmax())] < MIN_MISFIT:
            return
        is_unused[view][feature] = False
        wanted, own = observed[view][starts[feature] : starts[feature + 1]], bins[:, feature]
        is_common = protection.is_common(own * sizes[view] + real_bins[view], wanted.size).reshape(wanted.shape)
        # Of a cell that few people are in, only that is used, and not whether there are any.
        wanted = np.where(
            is_common, wanted, np.minimum(table(own, len(wanted), view, chances), protection.min_holders / 4)
        )
        tilt = np.zeros(wanted.shape)
        for _ in range(ROUNDS):
            expected = table(own, len(wanted), view, softmax(weights + tilt[own[:, None], drawn_bins[view]], 1))
            tilt += np.log((wanted + PRIOR) / (expected + PRIOR))
        weights = weights + tilt[own[:, None], drawn_bins[view]]
        yield Tilt(
            view=view,
            feature=feature,
            view_edges=view_edges[view],
            feature_edges=edges[feature],
            weights=tilt.round(2).astype(np.float32),
        )


def _misfit(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Each cell's Poisson deviance, less what chance gives it. One that no candidate falls in cannot be mended."""
    deviance = 2 * (xlogy(observed + 1, (observed + 1) / (expected + 1)) - observed + expected)
    return np.where(expected > 0.5, deviance - 1, 0)


def _edges(numbers: np.ndarray) -> np.ndarray:
    """The top of each bin. Missing values fall past the last."""
    known = np.sort(numbers[~np.isnan(numbers)])
    tops = known[np.flatnonzero(np.diff(known))]
    if len(tops) >= MAX_VALUES:
        tops = np.unique(known[(np.r_[0.02, np.arange(1, QUANTILES) / QUANTILES, 0.98] * len(known)).astype(int)])
    below = known.searchsorted(tops, "right")
    is_filled = (np.diff(below // MIN_BIN, prepend=0) > 0) & (below <= len(known) - MIN_BIN)
    return np.append(tops[is_filled], np.inf).astype(numbers.dtype)
