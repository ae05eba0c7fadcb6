"""Tilts give drawn rows the real effects, whatever the logits that they start from."""

import numpy as np
import pandas as pd
import pytest
import torch

import rowmint
from rowmint.columns import Field
from rowmint.engines.dataset import Dataset
from rowmint.engines.tilts import TiltFitter, tilted
from rowmint.privacy import Protection


def tilted_probabilities(codes, fields, person=None):
    """(rows, codes) of the last field, from logits that know only its shares."""
    real = Dataset(codes, Protection(5, person), np.zeros(len(codes), bool))
    drawn = torch.from_numpy(np.tile(codes, (3, 1)))
    shares = torch.tensor(real.counts(fields)[-1] / len(codes), dtype=torch.float32)
    logits = shares.log()[:, None].expand(-1, len(drawn))
    tilts = TiltFitter(real, fields).fit(len(fields) - 1, logits, drawn)
    return tilted(logits, tilts, drawn).softmax(0).T[: len(codes)].numpy()


def test_a_number_gets_its_slopes_its_residual_spread_and_its_shares():
    rng = np.random.default_rng(0)
    x, group = rng.integers(50, size=2000), rng.integers(3, size=2000)
    y = (x / 25 + 0.5 * (group == 2) + rng.normal(size=2000)).argsort().argsort() // 40
    ordered = Field("x", 50, list, np.zeros((50, 2)))
    probabilities = tilted_probabilities(np.c_[x, group, y], [ordered, Field("group", 3, list), ordered])

    design = np.c_[np.ones(2000), x / 50, group == 1, group == 2]
    real, drawn = (np.linalg.lstsq(design, each)[0] for each in (y, probabilities @ np.arange(50)))
    assert drawn == pytest.approx(real, abs=0.6)
    squares = (np.arange(50) - (design @ real)[:, None]) ** 2
    assert (probabilities * squares).sum(1).mean() == pytest.approx(np.var(y - design @ real), rel=0.04)
    assert probabilities.mean(0) == pytest.approx(1 / 50, rel=0.02)


def test_a_lookup_among_many_codes_is_learnt():
    rng = np.random.default_rng(0)
    key = rng.integers(100, size=2000)
    value = (rng.permutation(100) % 20)[key]
    probabilities = tilted_probabilities(np.c_[key, value], [Field("key", 100, list), Field("value", 20, list)])
    assert probabilities[np.arange(2000), value].mean() > 0.85


def test_a_lookup_is_not_learnt_from_few_people_however_many_rows_they_have():
    person = np.arange(600).repeat(10)
    key = np.where(person < 597, person % 30, 30)
    value = key % 15
    probabilities = tilted_probabilities(np.c_[key, value], [Field("key", 31, list), Field("value", 15, list)], person)
    right = probabilities[np.arange(len(key)), value]
    assert right[key < 30].mean() > 0.85
    assert right[key == 30].max() < 0.15


def test_a_network_that_has_hardly_trained_keeps_weak_effects_in_new_and_completed_rows():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"site": rng.choice(list("abcd"), 3000), "dose": rng.normal(size=3000).round(2)})
    real["weight"] = (real.dose + (real.site == "a") + rng.normal(size=3000)).round(2)
    real["cured"] = real.dose + 0.5 * (real.site == "b") - 0.5 * (real.site == "c") + rng.logistic(size=3000) > 0
    model = rowmint.Synthesizer(rowmint.Compact(steps=2), seed=0).fit(real)

    def effects(rows):
        design = pd.get_dummies(rows[["site", "dose", "weight"]]).to_numpy(float)
        return np.linalg.lstsq(design, rows.cured.to_numpy(float))[0]

    for fake in (model.sample(30_000), model.sample(given=pd.concat([real[["site"]]] * 10, ignore_index=True))):
        assert effects(fake) == pytest.approx(effects(real), abs=0.02)
