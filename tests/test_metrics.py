"""The metrics agree with other implementations, and with sums done by hand."""

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from rowmint.evaluation import metrics


def test_ks_leaves_out_missing_values():
    assert metrics.ks_complement(np.array([1, 2, 3, 4, np.nan]), np.array([4.0])) == 0.25


def test_density_and_coverage_agree_with_scipys_neighbours():
    rng = np.random.default_rng(0)
    real, fake = rng.normal(size=(200, 3)), rng.normal(0.5, 1, size=(150, 3))
    inside = KDTree(fake).query_ball_point(real, KDTree(real).query(real, 3)[0][:, 2], return_length=True)
    assert metrics.density_and_coverage(real, fake) == pytest.approx((inside.sum() / 300, (inside > 0).mean()))


def test_nearest_distances_agree_with_scipys():
    among = np.random.default_rng(0).random((700, 5), np.float32)
    person, distances = np.arange(700) % 40, cdist(among[:300], among)
    assert metrics.nearest(among[:300], among[200:]) == pytest.approx(distances[:, 200:].min(1), abs=1e-4)
    distances[person[:300, None] == person] = np.inf
    assert metrics.nearest(among[:300], among, person) == pytest.approx(distances.min(1), abs=1e-4)


def test_cap_by_hand():
    real, fake = np.array([[0, 1, 2], [1, 2, 3]]), np.array([[0, 0, 1], [1, 2, 2]])  # the keys, then the secrets
    assert metrics.categorical_cap(real, fake, 1) == 1 - (0.5 + 1) / 2


def test_inverse_kl_counts_values_outside_the_real_range():
    real = np.linspace(0, 1, 1000)
    assert metrics.inverse_kl(real, real, True) == 1
    assert metrics.inverse_kl(real, np.r_[real, real + 5], True) == pytest.approx(1 / (1 + np.log(2)))


def test_one_odd_row_is_no_dependence():
    joint = np.array([[25, 25, 0], [25, 25, 0], [0, 0, 1]]) / 101
    assert metrics.association(joint, 101) == 0
    assert metrics.association(np.eye(2) / 2, 10_000) == pytest.approx(1, abs=0.001)
