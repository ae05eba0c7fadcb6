"""The label's boosted trees and their blend with a network."""

import numpy as np
import pytest
import torch

from rowmint.columns import Field
from rowmint.engines.dataset import Dataset
from rowmint.engines.label.blend import blend_weights
from rowmint.engines.label.boosting import fit_trees, refit_leaves
from rowmint.engines.label.splits import L2, choose_splits
from rowmint.engines.label.trees import leaves_of
from rowmint.privacy import Protection

FIELDS = [Field("x", size, list, np.c_[np.arange(size), np.arange(size)].astype(float)) for size in (12, 12, 12, 30)]


def fitted(label_size, rows_per_person=1):
    rng = np.random.default_rng(0)
    features = rng.integers(12, size=(200, 3))
    codes = np.c_[features, features.sum(1) * label_size // 34].repeat(rows_per_person, 0)
    person = np.arange(200).repeat(rows_per_person)
    data = Dataset(codes, Protection(5, person), person < 40)
    trained, held_back = data.split(rng)
    fields = [*FIELDS[:3], FIELDS[3] if label_size == 30 else Field("class", label_size, list)]
    return fit_trees(trained, held_back.codes, fields, rng, np.inf), trained


def test_each_level_takes_the_split_that_a_search_of_all_finds():
    rng = np.random.default_rng(0)
    ranked, gradient, hessian = rng.integers(6, size=(3, 60)), rng.normal(size=60), rng.random(60)
    rows = np.random.default_rng(1).integers(60, size=60)  # the sample that the search draws

    def gain(splits):
        [leaf] = leaves_of(ranked[:, rows], np.array([splits]))
        return (np.bincount(leaf, gradient[rows]) ** 2 / (np.bincount(leaf, hessian[rows]) + L2)).sum()

    splits = choose_splits(ranked, gradient[None], hessian[None], 4, np.random.default_rng(1)).tolist()
    for level in range(4):
        best = max(gain([*splits[:level], [feature, rank]]) for feature in range(3) for rank in range(6))
        assert gain(splits[: level + 1]) == pytest.approx(best)


@pytest.mark.parametrize("label_size", [2, 3, 30])
def test_refitting_on_the_same_rows_gives_the_same_trees(label_size):
    trees, trained = fitted(label_size)
    assert np.corrcoef(trees.logits(trained.codes).argmax(0), trained.codes[:, -1])[0, 1] > 0.8
    np.testing.assert_allclose(refit_leaves(trees, trained).leaves, trees.leaves, atol=1e-5)


def test_a_leaf_of_few_people_holds_nothing_however_many_rows_they_have():
    trees, trained = fitted(2, rows_per_person=10)
    leaves = leaves_of(trees.ranked(trained.codes), trees.splits)
    people = np.array([np.bincount(leaf, minlength=trees.leaves.shape[1]) for leaf in leaves]) // 10
    few = (people > 0) & (people < 5)
    assert few.any() and not trees.leaves[few].any() and trees.leaves[people >= 5].all()


def test_a_blend_finds_the_weights_that_labels_were_drawn_with():
    generator = torch.Generator().manual_seed(0)
    evidence, prior = torch.randn(2, 3, 20_000, generator=generator), torch.tensor([[0.0], [1.0], [-1.0]])
    probabilities = (prior + 0.2 * evidence[0] + 1.1 * evidence[1]).softmax(0)
    labels = torch.multinomial(probabilities.T, 1, generator=generator)[:, 0]
    assert blend_weights(evidence, prior, labels, 1).tolist() == pytest.approx([0.2, 1.1], abs=0.04)
