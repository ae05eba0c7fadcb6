import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from conftest import make_people

import rowmint
from rowmint.columns import UNKNOWN, Field
from rowmint.engines.compact.network import Network
from rowmint.engines.compact.predictor import CompactPredictor
from rowmint.engines.dataset import Dataset
from rowmint.engines.draws import logit_bias, stratified
from rowmint.privacy import Protection


@pytest.mark.parametrize("n_context", [0, 2])
@pytest.mark.parametrize("shuffled", [False, True])
@torch.no_grad()
def test_training_decoding_and_querying_give_the_same_probabilities(n_context, shuffled):
    rng, generator, sizes = np.random.default_rng(0), torch.Generator().manual_seed(0), [3, 200, 2, 40, 250, 5]
    fields = [Field("x", size, list, np.zeros((size, 2)) if size > 10 else None) for size in sizes]
    ranks = (rng.random((300, 1)) + rng.random((300, len(sizes)))) / 2
    data = Dataset((ranks * sizes).astype(int), Protection(1, None), np.zeros(300, bool))
    network = Network(fields, n_context, width=16)
    network.initialise(fields, data, data, generator)
    for parameter in network.parameters():  # as if trained, since a new network leaves the copula alone
        parameter += 0.2 * torch.randn(parameter.shape, generator=generator)
    network.residual_scale.fill_(0.7)

    codes, own = torch.from_numpy(data.codes), list(range(n_context, len(sizes)))
    order = rng.permutation(own).tolist() if shuffled else own
    [in_training] = network(codes, order, torch.float32, residual_scales=[0.7])
    predictor = CompactPredictor(network, torch.float32)
    decoder, known = predictor.decoder([*range(n_context), *order], len(codes)), torch.full_like(codes, UNKNOWN)
    queries = []
    for field in [*range(n_context), *order]:
        if field >= n_context:
            for logits in (decoder.logits(), predictor.logits(known, field)):
                losses = F.cross_entropy(logits.T, codes[:, field], reduction="none")
                torch.testing.assert_close(losses, in_training[field - n_context], atol=1e-3, rtol=0)
            queries.append(known.clone())
        decoder.append(codes[:, field])
        known[:, field] = codes[:, field]

    apart = torch.cat([predictor.logits(each, order[-1]) for each in queries], 1)
    torch.testing.assert_close(predictor.logits(torch.cat(queries), order[-1]), apart, atol=1e-3, rtol=0)


def test_stratified_draws_follow_their_probabilities_and_stay_independent():
    rng = np.random.default_rng(0)
    logits = torch.tensor([0.2, 0.0, 0.5, 0.3]).log()[:, None].expand(-1, 1000)
    one, other = stratified(logits, rng).numpy(), stratified(logits, rng).numpy()
    assert np.bincount(one) == pytest.approx([200, 0, 500, 300], abs=3)
    assert abs(np.corrcoef(one, other)[0, 1]) < 0.1


@pytest.mark.parametrize("size", [2, 16, 17, 100])
def test_priorities_change_who_draws_a_code_but_not_its_share(size):
    rng = np.random.default_rng(size)
    probabilities = rng.dirichlet(np.ones(size)) * (np.arange(size) != size // 2 + 1)
    probabilities, priorities = probabilities / probabilities.sum(), rng.random(8000)
    codes = stratified(torch.tensor(probabilities).float().log()[:, None].expand(-1, 8000), rng, priorities).numpy()
    assert np.bincount(codes, minlength=size) == pytest.approx(8000 * probabilities, abs=5)
    assert probabilities[codes].all()
    assert np.corrcoef(codes, priorities)[0, 1] > 0.5


def test_drawn_labels_are_about_as_noisy_as_real_ones():
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.random((1500, 4)).round(3), columns=list("abcd"))

    def truth(rows):
        return np.sin(6 * rows.a) + 2 * rows.b * rows.c

    real["y"] = (truth(real) + rng.normal(0, 0.3, 1500)).round(2)
    fake = rowmint.Synthesizer(target="y", seed=0).fit(real).sample()
    assert (fake.y - truth(fake)).std() == pytest.approx(0.3, rel=0.15)
    assert abs(np.corrcoef(fake.y - truth(fake), fake.d)[0, 1]) < 0.08


def test_rows_do_not_depend_on_the_number_of_cores(people):
    model, cores, tables = rowmint.Synthesizer(target="rich", seed=0).fit(people), torch.get_num_threads(), []
    try:
        for count in (1, 2):
            torch.set_num_threads(count)
            tables.append(model.sample(40_000, seed=1))
            assert torch.get_num_threads() == count
    finally:
        torch.set_num_threads(cores)
    pd.testing.assert_frame_equal(*tables)


def test_a_large_table_is_drawn_from_its_least_varied_fields_on_and_keeps_its_columns(tmp_path):
    real = make_people(12_000)
    model = rowmint.Synthesizer(rowmint.Compact(steps=60), target="rich", seed=0).fit(real)
    order = [field.name for field in model._model.engine.fields]
    assert order == ["job", "member", "age", "pay", "height cm", "rich"]  # jobs make clusters of age and pay
    fake = model.sample(4000, where="age < 50", seed=1)
    assert list(fake) == list(real) and fake.age.max() < 50 and "retired" not in set(fake.job)
    pd.testing.assert_series_equal(*(each.groupby("job").pay.mean() for each in (fake, real[real.age < 50])), rtol=0.1)
    assert (model.predict(real[:500].drop(columns="rich")) == real.rich[:500]).mean() > 0.9
    model.save(tmp_path / "large.rowmint")
    pd.testing.assert_frame_equal(rowmint.load(tmp_path / "large.rowmint").sample(4000, where="age < 50", seed=1), fake)


def test_a_logit_bias_reaches_the_shares():
    logits, shares = torch.randn(3, 500, generator=torch.Generator().manual_seed(0)), torch.tensor([0.7, 0.2, 0.1])
    assert (logits + logit_bias(logits, shares)).softmax(0).mean(1).tolist() == pytest.approx(
        shares.tolist(), abs=0.005
    )


def test_labels_follow_a_rule_among_noise():
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.random((2000, 10)).round(3), columns=list("abcdefghij"))
    real["y"] = (real.a > 0.7) & (real.b < 0.5) | (real.c > 0.9)
    fake = rowmint.Synthesizer(target="y", seed=0).fit(real).sample()
    assert (fake.y == ((fake.a > 0.7) & (fake.b < 0.5) | (fake.c > 0.9))).mean() > 0.96


def test_a_label_temperature_sharpens_labels_and_keeps_their_shares(people):
    model = rowmint.Synthesizer(target="rich", seed=0).fit(people)
    usual, sharp = model.sample(10_000), model.set_options(label_temperature=0.3).sample(10_000)
    assert (model.predict(sharp) == sharp.rich).mean() > (model.predict(usual) == usual.rich).mean() + 0.01
    assert (sharp.rich == "yes").mean() == pytest.approx((people.rich == "yes").mean(), abs=0.01)


def test_a_small_table_is_not_memorised():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1200, 3)) @ rng.normal(size=(3, 12)) + rng.normal(size=(1200, 12)))
    fake = rowmint.Synthesizer(seed=0).fit(table[:600]).sample()
    figures = rowmint.evaluate(table[:600], fake, holdout=table[600:]).privacy.figures
    assert figures["membership_auc"].value < 0.56


def test_both_precisions_learn_the_same():
    real = make_people(600)
    fits = (
        rowmint.Synthesizer(rowmint.Compact(precision=each), target="rich", seed=0).fit(real)
        for each in ("bf16", "float32")
    )
    one, other = (model.predict_proba(real)["yes"] for model in fits)
    assert (one - other).abs().mean() < 0.03
