"""Growing one oblivious tree from histograms of the gradient and the hessian."""

import numpy as np

L2 = 3.0  # the penalty on a leaf's value, as the hessian of that many people
SEARCH_ROWS, SEARCH_FEATURES = 4096, 16  # a sample finds nearly as good a split, at a cost that does not grow


def choose_splits(
    ranked: np.ndarray, gradient: np.ndarray, hessian: np.ndarray, depth: int, rng: np.random.Generator
) -> np.ndarray:
    """(depth, 2): for each level, the feature and threshold with the greatest gain over all of its nodes.

    `ranked` is (features, rows), and the derivatives are (outputs, rows).
    """
    rows = rng.integers(ranked.shape[1], size=min(SEARCH_ROWS, ranked.shape[1]))
    features = rng.permutation(len(ranked))[: _searched_count(len(ranked))]
    # One output leads the search. Those with the largest gradients do so most often.
    output = (gradient[:, rows] ** 2 * rng.random((len(gradient), 1))).sum(1).argmax()
    ranked = ranked[features][:, rows]
    gradients = np.tile(gradient[output, rows].astype(float), len(features))  # (features * rows,)
    hessians = np.tile(hessian[output, rows].astype(float), len(features))

    # The histograms of all features lie end to end, with a bin for each rank, and each node has such a row of bins.
    sizes = ranked.max(1).astype(int) + 1
    first_bin, bins = sizes.cumsum() - sizes, sizes.sum()
    feature_of_bin = np.repeat(np.arange(len(features)), sizes)
    cells = ranked + first_bin[:, None]  # (features, rows): node * bins + bin

    def left_and_right(weights: np.ndarray, nodes: int) -> tuple[np.ndarray, np.ndarray]:
        """(nodes, bins): the sums on either side of a split after each bin."""
        cumulative = np.bincount(cells.ravel(), weights, nodes * bins).reshape(nodes, bins).cumsum(1)
        total = cumulative[:, -1:] / len(features)  # each feature's bins add up to the node's total
        left = cumulative - total * feature_of_bin
        return left, total - left

    splits = []
    for level in range(depth):
        nodes = 2**level
        left_gradient, right_gradient = left_and_right(gradients, nodes)
        left_hessian, right_hessian = left_and_right(hessians, nodes)
        gain = left_gradient**2 / (left_hessian + L2) + right_gradient**2 / (right_hessian + L2)
        best = gain.sum(0).argmax()
        feature = feature_of_bin[best]
        threshold = best - first_bin[feature]
        splits.append((features[feature], threshold))
        cells += (ranked[feature] > threshold) * (nodes * bins)
    return np.array(splits)


def _searched_count(features: int) -> int:
    """Two thirds of few features, so that trees differ, and a quarter of many, so that none is long overlooked."""
    return max(min(SEARCH_FEATURES, 2 * features // 3 + 1), features // 4)
