"""`Oversampler` takes what imbalanced-learn's over-samplers take, and gives classes of the same sizes."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import RandomOverSampler

import rowmint

Y = pd.Series(["b"] * 15 + ["a"] * 60 + ["c"] * 30, name="label")
X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(Y)).round(2)})


def oversampler(strategy, seed=0):
    return rowmint.Oversampler(rowmint.Compact(steps=1), sampling_strategy=strategy, random_state=seed)


@pytest.mark.parametrize(
    "strategy",
    ["auto", "minority", "not minority", "not majority", "all", {"b": 40}, {"a": 60}, lambda y: {"c": len(y)}],
)
def test_strategies_agree_with_imbalanced_learn(strategy):
    rows, labels = oversampler(strategy).fit_resample(X, Y)
    assert Counter(labels) == Counter(RandomOverSampler(sampling_strategy=strategy).fit_resample(X, Y)[1])
    assert len(rows) == len(labels) and rows[: len(X)].equals(X)


def test_a_share_a_frame_of_labels_and_a_random_state():
    _, labels = oversampler(0.75, np.random.RandomState(0)).fit_resample(X, Y.to_frame())
    assert Counter(labels.label) == {"a": 60, "b": 45, "c": 45}


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        ({"d": 9}, "no class 'd'"),
        ("minorty", "Did you mean 'minority'"),
        (-1, "a share above 0"),
        ({"a": 0.5}, "whole"),
    ],
)
def test_a_bad_strategy_is_refused(strategy, message):
    with pytest.raises(rowmint.RowmintError, match=message):
        oversampler(strategy).fit_resample(X, Y)
