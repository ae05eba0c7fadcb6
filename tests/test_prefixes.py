"""Rows that start alike are drawn as one, and come out as if each had been drawn by itself."""

import numpy as np
import pandas as pd
import pytest
import torch

import rowmint
from rowmint.engines.autoregressive import prefixes
from rowmint.engines.draws import Draws

ORDER = [0, 1, 2, 3, 4]


@pytest.fixture(scope="module")
def sampler():
    rng = np.random.default_rng(0)
    walk = rng.integers(2, size=(1500, 4)).cumsum(1)
    real = pd.DataFrame(walk, columns=list("abcd")).assign(e=(walk[:, 3] + rng.normal(size=1500)).round(2))
    return rowmint.Synthesizer(rowmint.Compact(steps=40), seed=0).fit(real)._model.engine.sampler


@pytest.fixture(autouse=True)
def inference_mode():
    with torch.inference_mode():
        yield


def singly(monkeypatch, draw):
    with monkeypatch.context() as patch:
        patch.setattr(prefixes, "MAX_DISTINCT_SHARE", 0)
        return draw()


@pytest.mark.parametrize("method", ["stratified", "independent"])
def test_runs_of_any_length_follow_their_probabilities(method):
    rng, shares = np.random.default_rng(0), np.array([0, 0.07, 0.6, 0, 0.33, 0])
    counts = rng.permutation(np.repeat([1, 2, 7, 500], 2000))
    logits = torch.tensor(shares).float().log()[:, None].expand(-1, len(counts))
    codes = Draws(method).codes_of_runs(logits, counts, rng).numpy()
    assert shares[codes].all()
    for count in np.unique(counts):
        drawn = np.bincount(codes[counts.repeat(counts) == count], minlength=len(shares)) / (2000 * count)
        assert drawn == pytest.approx(shares, abs=0.003 if method == "stratified" else 0.04)
    of_long_runs = (codes[counts.repeat(counts) == 500] == 2).reshape(-1, 500).sum(1)
    assert of_long_runs.var() / (500 * 0.6 * 0.4) == pytest.approx(int(method == "independent"), abs=0.1)


@pytest.mark.parametrize("rows", [1, 40, 30_000])
def test_shared_rows_are_like_single_ones_wherever_they_stand(sampler, monkeypatch, rows):
    rng = np.random.default_rng(0)
    single = singly(monkeypatch, lambda: sampler.draw(30_000, rng).numpy())
    shared = np.vstack([sampler.draw(rows, rng)[: 1 + rows // 2] for _ in range(min(300, 30_000 // rows))])
    error = 4 / len(shared) ** 0.5
    assert (shared.mean(0) - single.mean(0)) / single.std(0) == pytest.approx(0, abs=error)
    assert np.corrcoef(shared.T) == pytest.approx(np.corrcoef(single.T), abs=error)


def test_each_row_keeps_its_known_cells_its_weight_and_its_likelihood(sampler, monkeypatch):
    rng, allowed = np.random.default_rng(0), {2: torch.tensor([[0.0], [0], [1], [1]])}
    whole, known = sampler.draw(2000, rng), sampler.blank(2000)
    known[:, :2] = whole[:, :2]
    filled = known.clone()
    weights = sampler.fill_(filled, ORDER, rng, allowed)
    assert (filled[:, :2] == known[:, :2]).all() and filled[:, 2].min() == 2 and weights.std() > 0.1
    assert weights == pytest.approx(singly(monkeypatch, lambda: sampler.fill_(known, ORDER, rng, allowed)), abs=1e-4)
    alone = torch.cat([sampler.log_likelihood(row, ORDER) for row in whole[:30].split(1)])
    torch.testing.assert_close(sampler.log_likelihood(whole, ORDER)[:30], alone, atol=1e-3, rtol=0)


def test_a_draw_is_not_tied_to_a_known_cell_that_comes_after_it(sampler):
    codes = sampler.blank(4000)
    codes[:, 1] = torch.arange(4000) % 3
    sampler.fill_(codes, ORDER, np.random.default_rng(0))
    assert abs(np.corrcoef(codes[:, :2].T)[0, 1]) < 0.06


def test_rows_that_are_allowed_no_code_get_no_weight(sampler):
    assert not sampler.fill_(sampler.blank(50), ORDER, np.random.default_rng(0), {2: torch.zeros(4, 1)}).any()
