import numpy as np
import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from conftest import make_people

from rowmint import MeTGAN, Synthesizer
from rowmint.columns import Field
from rowmint.engines.metgan.encoding import Encoding
from rowmint.engines.metgan.modes import LOOSE, Modes
from rowmint.engines.metgan.networks import Critic
from rowmint.engines.metgan.real import RealRows


def test_the_critic_alone_teaches_a_dependence():
    """The paper's preset has no moment loss, calibration or trees to do the generator's work."""
    options = MeTGAN.paper(steps=250, batch=100, pack=2, critic_steps=2, rate=1e-3)
    fake = Synthesizer(options, seed=0).fit(make_people(400)[["job", "rich"]]).sample(2000)
    rich = (fake.rich == "yes").groupby(fake.job).mean()
    assert rich.pilot > 0.85 > rich.nurse > 0.1 > rich.clerk  # untrained, each is about 0.2


def test_the_paper_preset_takes_no_shortcuts():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"kind": ["common"] * 570 + ["rare"] * 30, "stars": rng.integers(1, 6, 600)})
    real = real.assign(once=pd.Series([7.0] * 300))
    models = [Synthesizer(options, seed=0).fit(real) for options in (MeTGAN.paper(steps=1), MeTGAN(steps=1))]
    assert [model._model.engine.encoding.numeric for model in models] == [[1], []]
    untrained, started_at_real_shares = ((model.sample(2000).kind == "rare").mean() for model in models)
    assert untrained > 0.3 and started_at_real_shares < 0.1


def test_the_penalty_is_that_of_a_critic_on_one_hot_conditions():
    random, critic = torch.Generator().manual_seed(0), Critic(Encoding([np.ones(3), np.ones(4)], {}, 0), pack=2)
    critic.initialise(random)
    rows = torch.rand(6, 7, generator=random).requires_grad_()
    conditions = torch.randint(7, (6,), generator=random)
    one_hot = F.one_hot(conditions, 7).float().view(3, -1).requires_grad_()
    dense = torch.cat([critic.rows(rows.view(3, -1)), one_hot @ critic.conditions.weight + critic.conditions.bias], 1)
    torch.testing.assert_close(critic.project(rows, conditions), dense)
    at_rows, at_conditions, gradient = torch.autograd.grad(critic(dense, random).sum(), [rows, one_hot, dense])
    at_inputs = torch.cat([at_rows.view(3, -1), at_conditions], 1)
    torch.testing.assert_close(critic.input_gradient_norm(gradient), at_inputs.norm(dim=1))


def test_training_samples_by_log_frequency_and_drawing_by_true_frequency():
    real = pd.DataFrame({"kind": ["common"] * 990 + ["rare"] * 10})
    model = Synthesizer(MeTGAN(epochs=120, calibrate=False, average=False), seed=0).fit(real)
    codes = (real.kind == "rare").to_numpy(int)[:, None]
    conditions, rows = RealRows(model._model.engine.encoding, codes).conditioned(20_000, np.random.default_rng(0))
    assert (rows[:, 0] == conditions).all()
    assert conditions.mean() == pytest.approx(np.log(11) / (np.log(11) + np.log(991)), abs=0.01)
    assert (model.sample(5000).kind == "rare").mean() == pytest.approx(0.01, abs=0.005)


@pytest.mark.parametrize("ranked", [False, True])
def test_modes_find_two_humps_a_spike_and_missing_values(ranked):
    lows = np.r_[0, np.linspace(10, 12, 20), np.linspace(50, 52, 20)]
    field = Field("x", 42, list, np.c_[lows, lows + 0.1 * (lows > 0)])
    modes = Modes.fit(field, np.r_[500, [25] * 40, 100], 10, ranked, np.random.default_rng(0))
    responsibilities = modes.responsibilities
    assert modes.fixed[modes.fixed != LOOSE].tolist() == ([0, 41] if ranked else [41])  # a mixture takes in spikes
    assert set(responsibilities[1:21].argmax(1)).isdisjoint(responsibilities[21:41].argmax(1))
    assert modes.codes(responsibilities.argmax(1), np.zeros(42))[[0, 41]].tolist() == [0, 41]


def test_the_layers_do_not_grow_with_a_vocabulary():
    def last_layer(categories):
        real = pd.DataFrame({"shop": np.arange(4000) % categories, "x": np.arange(4000) % 3})
        model = Synthesizer(MeTGAN(epochs=1), columns={"shop": "category"}, protect=False).fit(real)
        return model._model.engine.generator.output.weight.shape

    assert last_layer(200) == last_layer(2000)
