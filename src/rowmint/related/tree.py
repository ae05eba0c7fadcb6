"""The distribution of one code given some features: a regression tree whose leaves hold real codes.

A tree alone cannot add up many small effects, so it may also split on a linear model's predictions.
"""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays

BELOW_ALL = -1e4  # what a tree sees of a missing feature
SCREEN_ROWS = 3000  # a first tree on so few rows chooses the features, since the time goes into sorting each
MAX_INPUTS, MAX_FEATURES = 160, 16  # of the linear model, and of a large tree
MAX_DEPTH = 24
MIN_LEAF, LEAF_EXPONENT = 12, 0.3  # rows and people in a leaf: fewer copy them, and more blur what follows
NOISE_GAIN = 6  # in variances of one row: what the best split on noise gains
RIDGE, SHRINKAGE = 10.0, 10.0  # in rows: of the linear model's weights, and of each category's effect


class Linear(WithArrays):
    """Ridge regression on the numeric features, plus an effect for each code of the categorical ones."""

    means: np.ndarray  # (features,)
    weights: np.ndarray  # (features, targets)
    effects: list[tuple[int, np.ndarray]]  # a feature, and (codes + 1, targets) with the last row for a missing one

    @classmethod
    def fit(cls, features: np.ndarray, sizes: np.ndarray, targets: np.ndarray, protection: Protection) -> Self:
        is_known = ~np.isnan(features)
        means = np.where(is_known, features, 0).sum(0, float) / is_known.sum(0).clip(1)
        means[is_known.sum(0) < MIN_LEAF] = np.nan  # a mean of so few could be one person's value
        centred = np.nan_to_num(features - means.astype(np.float32))
        gram = (centred.T @ centred).astype(float)
        gram += np.diag(RIDGE * gram.diagonal() / len(features) + 1e-3)
        codes = {int(at): _codes(features[:, at], sizes[at]) for at in np.flatnonzero(sizes > 2)}
        common = {at: protection.is_common(each, sizes[at] + 1) for at, each in codes.items()}
        effects = {at: np.zeros((sizes[at] + 1, targets.shape[1]), np.float32) for at in codes}
        weights = np.zeros((features.shape[1], targets.shape[1]), np.float32)
        residuals = targets - targets.mean(0)
        for _ in range(2 if codes else 1):  # backfitting
            step = np.linalg.solve(gram, centred.T @ residuals).astype(np.float32)
            weights, residuals = weights + step, residuals - centred @ step
            for at, each in codes.items():
                residuals += effects[at][each]
                sums = np.stack([np.bincount(each, column, sizes[at] + 1) for column in residuals.T], 1)
                effects[at][:] = sums * (common[at] / (np.bincount(each, None, sizes[at] + 1) + SHRINKAGE))[:, None]
                residuals -= effects[at][each]
        return cls(means=means.astype(np.float32), weights=weights, effects=list(effects.items()))

    def predict(self, features: np.ndarray) -> np.ndarray:
        centred = features - self.means
        centred[np.isnan(centred)] = 0
        predictions = centred @ self.weights
        for at, effects in self.effects:
            predictions += effects[_codes(features[:, at], len(effects) - 1)]
        return predictions.round(3)


class Tree(WithArrays):
    """Arrays are by node, and a leaf is its own child. Every leaf is shared by enough people."""

    used: np.ndarray  # the features that it looks at
    linear: Linear | None  # its predictions come after those
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray  # (nodes, 2)
    depth: int
    starts: np.ndarray  # (nodes + 1,) of each leaf's codes
    codes: np.ndarray  # sorted within a leaf, so that nothing ties them to another tree's

    @classmethod
    def fit(
        cls,
        features: np.ndarray,
        sizes: np.ndarray,
        codes: np.ndarray,
        targets: np.ndarray,
        protection: Protection,
        min_leaf: int = MIN_LEAF,
    ) -> Self:
        """`features` is (rows, features), and `sizes` gives the number of codes of each that is categorical, else 0.
        Splits make the rows of a leaf alike in `targets`, which is (codes, targets).
        """
        leaf_rows = max(min_leaf, round(len(codes) ** LEAF_EXPONENT))
        tree: dict[str, Any] = {
            "feature": np.zeros(1, int),
            "threshold": np.zeros(1),
            "children": np.zeros((1, 2), int),
        }
        used, linear, depth = np.zeros(0, int), None, 0
        if len(codes) >= 2 * leaf_rows and features.shape[1] and np.ptp(codes):
            wanted = targets[codes].astype(np.float32)
            used = _promising(features, sizes, wanted)
            linear = Linear.fit(features[:, used], sizes[used], wanted, protection)
            tree, depth = _grow(_inputs(features[:, used], linear), wanted, leaf_rows, protection)
        fitted = cls(used=used, linear=linear, **tree, depth=depth, starts=np.zeros(0), codes=np.zeros(0))
        leaves = fitted.leaves(features)
        fitted.starts = np.r_[0, np.bincount(leaves, minlength=len(fitted.feature)).cumsum()].astype(np.int32)
        fitted.codes = codes[np.lexsort([codes, leaves])].astype(np.min_scalar_type(len(targets)))
        return fitted

    def leaves(self, features: np.ndarray) -> np.ndarray:
        nodes = np.zeros(len(features), int)
        if self.linear is not None:
            inputs, children = _inputs(features[:, self.used], self.linear), self.children.ravel()
            row_starts, flat = np.arange(len(inputs)) * inputs.shape[1], inputs.ravel()
            for _ in range(self.depth):
                nodes = children[2 * nodes + (flat[row_starts + self.feature[nodes]] > self.threshold[nodes])]
        return nodes

    def draw(self, leaves: np.ndarray, rng: np.random.Generator, evenly: bool = False) -> np.ndarray:
        """`evenly` stratifies each leaf's draws, so that together they have its distribution with little noise."""
        start, fractions = self.starts[leaves], rng.random(len(leaves))
        if evenly:
            turns = pd.Series(fractions).groupby(leaves)
            fractions = ((turns.rank("first") - 1 + rng.random(len(leaves))) / turns.transform("size")).to_numpy()
        return self.codes[start + (fractions * (self.starts[leaves + 1] - start)).astype(int)].astype(int)


def _promising(features: np.ndarray, sizes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The features that vary. Of a wide table, only those that are most correlated with a target."""
    varying = np.flatnonzero(np.ptp(np.fmax(features, BELOW_ALL), axis=0))
    if len(varying) <= MAX_INPUTS:
        return varying
    some = slice(None, None, len(features) // SCREEN_ROWS + 1)
    inputs, wanted = np.fmax(features[some], BELOW_ALL), targets[some] - targets[some].mean(0)
    inputs = np.where(inputs > BELOW_ALL, inputs, -3)[:, varying]
    strength = np.abs(wanted.T @ inputs).max(0) / (inputs.std(0) + 1e-9) * np.where(sizes[varying] > 2, 2, 1)
    return np.sort(varying[np.argsort(-strength)[:MAX_INPUTS]])


def _codes(feature: np.ndarray, size: int) -> np.ndarray:
    return np.fmin(feature, size).astype(int)


def _inputs(features: np.ndarray, linear: Linear) -> np.ndarray:
    return np.fmax(np.hstack([features, linear.predict(features)]), BELOW_ALL)


def _grow(
    inputs: np.ndarray, targets: np.ndarray, leaf_rows: int, protection: Protection
) -> tuple[dict[str, Any], int]:
    """A tree's nodes, and its depth."""
    from sklearn.tree import DecisionTreeRegressor

    chosen = np.arange(inputs.shape[1])
    grower = DecisionTreeRegressor(min_samples_leaf=leaf_rows, max_depth=MAX_DEPTH, random_state=0)
    if len(inputs) > SCREEN_ROWS and len(chosen) > MAX_FEATURES:
        some = np.random.default_rng(0).permutation(len(inputs))[:SCREEN_ROWS]
        chosen = np.argsort(-grower.fit(inputs[some], targets[some]).feature_importances_)[:MAX_FEATURES]
    grown = grower.fit(inputs[:, chosen], targets).tree_
    children = np.stack([grown.children_left, grown.children_right], 1)
    people = grown.n_node_samples
    if protection.person is not None and protection.on:
        rows_of = sparse.csr_array((np.ones(len(inputs)), (protection.person, np.arange(len(inputs)))))
        people = np.bincount((rows_of @ grower.decision_path(inputs[:, chosen])).indices, minlength=len(children))
    fewest = max(protection.min_holders, min(MIN_LEAF, people[0] // 10)) if protection.on else 1
    kept, children = _prune(children, (people >= fewest) & _is_telling(grown, children))
    is_split = children[:, 0] != np.arange(len(kept))
    feature, threshold = chosen[grown.feature[kept].clip(0)] * is_split, grown.threshold[kept] * is_split
    return {"feature": feature, "threshold": threshold, "children": children}, grown.max_depth


def _is_telling(grown: Any, children: np.ndarray) -> np.ndarray:
    """Which nodes are worth having: their parent's split, or one below it, gains more than the best split on noise.

    Splitting on noise adds no realism. It only ties values to those of the same real rows.
    """
    squares, is_telling = grown.impurity * grown.n_node_samples, np.ones(len(children), bool)
    gains = np.where(children[:, 0] >= 0, squares - squares[children].sum(1), 0)
    is_worth = (gains > NOISE_GAIN * grown.impurity).tolist()
    for node, (left, right) in reversed(list(enumerate(children.tolist()))):  # children come after their parent
        if left >= 0:
            is_telling[left] = is_telling[right] = is_worth[node] = is_worth[node] or is_worth[left] or is_worth[right]
    return is_telling


def _prune(children: np.ndarray, is_shared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes that are left, and their children, once each split that sets too few people apart is skipped."""
    shared = [[child for child in pair if child >= 0 and is_shared[child]] for pair in children.tolist()]

    def resolved(node: int) -> int:
        while len(shared[node]) == 1:
            [node] = shared[node]
        return node

    kept, pruned = [resolved(0)], []
    for at, node in enumerate(kept):
        pruned.append([len(kept), len(kept) + 1] if shared[node] else [at, at])
        kept += map(resolved, shared[node])
    return np.array(kept), np.array(pruned)
