"""The contract that every engine keeps."""

import copy
import pickle
import random
import time

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import make_people
from pandas.testing import assert_frame_equal

import rowmint
from rowmint import RowmintError, Synthesizer


@pytest.fixture(scope="module", params=["compact", "pred-llm", "metgan", "marginals"])
def trained(request, people):
    engine = request.param
    if engine == "marginals":
        return Synthesizer(target="rich", seed=0, epsilon=30).fit(people)
    if engine == "pred-llm":
        engine = rowmint.PredLLM(model=request.getfixturevalue("tiny_llm"), rate=2e-3, batch=128)
    return Synthesizer(engine, target="rich", seed=0).fit(people)


def test_output_has_the_real_columns_and_dtypes(trained, people):
    fake = trained.sample()
    noise = 0.02 if trained.epsilon else 0
    assert fake.shape == (pytest.approx(len(people), rel=noise), people.shape[1])
    assert fake.dtypes.to_dict() == people.dtypes.to_dict()
    assert list(fake) == list(people)
    assert trained.sample(0).dtypes.to_dict() == people.dtypes.to_dict()


def test_columns_keep_their_shares(trained, people):
    fake = trained.sample(5000)
    assert fake.job.value_counts(normalize=True).to_dict() == pytest.approx(
        people.job.value_counts(normalize=True).to_dict(), abs=0.03
    )
    assert fake["height cm"].isna().mean() == pytest.approx(people["height cm"].isna().mean(), abs=0.03)
    assert fake.pay.median() == pytest.approx(people.pay.median(), rel=0.06)


def test_columns_depend_on_each_other(trained):
    fake = trained.sample(3000)
    pay, rich = fake.groupby("job").pay.median(), (fake.rich == "yes").groupby(fake.job).mean()
    assert pay.retired < pay.clerk < pay.nurse < pay.pilot
    assert rich.pilot > 0.7 > 0.2 > rich.clerk


def test_conditions_hold_and_move_the_other_columns(trained):
    fake = trained.sample(300, where="rich == 'yes' and age < 50")
    assert len(fake) == 300
    assert (fake.rich == "yes").all() and (fake.age < 50).all()
    assert fake.pay.median() > 50


def test_balance(trained):
    assert trained.sample(400, balance="job").job.value_counts().tolist() == [100] * 4


def test_supplied_rows_are_completed_or_refused(trained, people):
    given = people[["job", "rich"]][:200]
    if trained.describe()["engine"] == "metgan":
        for call in (
            lambda: trained.sample(given=given),
            lambda: trained.impute(people),
            lambda: trained.predict(people),
        ):
            with pytest.raises(RowmintError, match="cannot complete, impute or predict"):
                call()
        return
    completed = trained.sample(given=given)
    assert_frame_equal(completed[["job", "rich"]], given)
    nurses = completed[completed.job == "nurse"].groupby("rich").pay.mean()
    assert nurses["yes"] > nurses["no"] + 4
    assert trained.impute(people[:100]).notna().all(axis=None)
    assert (trained.predict(people) == people.rich).mean() > 0.88


def test_a_loaded_model_samples_as_the_saved_one(trained, tmp_path):
    trained.save(tmp_path / "model.rowmint")
    loaded = rowmint.load(tmp_path / "model.rowmint")
    assert_frame_equal(loaded.sample(50), trained.sample(50))
    assert loaded.describe() == trained.describe()
    assert_frame_equal(pickle.loads(pickle.dumps(trained)).sample(50), trained.sample(50))


def test_calls_differ_unless_they_share_a_seed(trained):
    assert not trained.sample(20).equals(trained.sample(20))
    assert_frame_equal(trained.sample(20, seed=3), trained.sample(20, seed=3))


def test_independent_draws_vary_as_chance_has_it(trained):
    def spread(draws):
        """Of a share over seeds, in standard errors."""
        model = copy.deepcopy(trained).set_options(draws=draws)
        seeds = range(200 if trained.epsilon else 40)  # a private model is another one in each run
        shares = np.array([(model.sample(100, seed=seed).job == "clerk").mean() for seed in seeds])
        return shares.std() / np.sqrt(shares.mean() * (1 - shares.mean()) / 100)

    assert 0.75 < spread("independent") < 1.3
    if trained.describe()["engine"] == "compact":
        assert spread("stratified") < 0.5


def test_a_seed_repeats_a_fit_and_leaves_global_state_alone(hasty_engine):
    def global_state():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    table, before = make_people(120), global_state()
    one, same, other, another = (
        Synthesizer(hasty_engine, seed=seed).fit(table).sample() for seed in (1, 1, None, None)
    )
    assert global_state() == before
    assert_frame_equal(one, same)
    assert not other.equals(another)


AWKWARD = {
    "twelve rows": make_people(12),
    "one column": make_people(60)[["pay"]],
    "one category column": make_people(60)[["job"]],
    "only numbers": make_people(200)[["age", "pay", "height cm"]],
    "only constants": pd.DataFrame({"a": [1] * 20, "b": ["x"] * 20, "c": [np.nan] * 20}),
    "integer labels": make_people(60).set_axis(range(6), axis="columns"),
    "odd text": pd.DataFrame(
        {"a, b is": ["x, y is z", "", " ", "名前", "a\nb"] * 12, "is": [" is ", ",", "x", "x,"] * 15}
    ),
}


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("has_target", [False, True])
def test_awkward_tables(hasty_engine, name, has_target):
    real = AWKWARD[name]
    fake = Synthesizer(hasty_engine, target=real.columns[0] if has_target else None, seed=0).fit(real).sample(40)
    assert len(fake) == 40
    assert list(fake.dtypes.items()) == list(real.dtypes.items())
    for column in real.select_dtypes("str"):
        assert set(fake[column]) <= {*real[column], "Other"}


def test_a_spike_keeps_its_share(hasty_engine):
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"gain": rng.lognormal(8, 1, 3000).round() * (rng.random(3000) < 0.2), "x": rng.random(3000)})
    fake = Synthesizer(hasty_engine, seed=0).fit(real).sample()
    assert (fake.gain == 0).mean() == pytest.approx(0.8, abs=0.03)


def test_large_vocabularies(hasty_engine, tmp_path):
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"shop": rng.integers(600, size=6000), "x": rng.random(6000)})
    Synthesizer(hasty_engine, columns={"shop": "category"}, protect=False, seed=0).fit(real).save(tmp_path / "model")
    model = rowmint.load(tmp_path / "model")
    assert 550 < model.sample().shop.nunique() <= 600
    assert set(model.sample(20, where="shop == 17").shop) == {17}


@pytest.mark.parametrize("classes", [60, 300])
def test_a_classifier_gives_a_label_of_many_classes(hasty_engine, classes, tmp_path):
    if hasty_engine.name == "compact":
        pytest.skip("it has no such option")
    shelf, row = np.random.default_rng(0).integers([[classes // 10], [10]], size=(2, 10 * classes))
    real = pd.DataFrame({"shelf": shelf, "row": row, "place": [f"p{each}" for each in 10 * shelf + row]})
    parameters = {"target": "place", "columns": {"place": "category"}, "protect": False, "entity": "none", "seed": 0}
    Synthesizer(hasty_engine.changed(label="classifier"), **parameters).fit(real).save(tmp_path / "model")
    engine = rowmint.load(tmp_path / "model")._model.engine
    drawn = engine.draw(300, np.random.default_rng(0))  # from the engine, since a relation would mend the rows
    shelves, _, places = (np.array(field.labels())[column] for field, column in zip(engine.fields, drawn.T))
    assert np.mean([int(place[1:]) // 10 == int(shelf) for shelf, place in zip(shelves, places)]) > 0.6


def test_max_time_stops_training(hasty_engine, monkeypatch):
    endless = hasty_engine.changed(**{"steps" if hasty_engine.name == "compact" else "epochs": 10**7})
    clock = iter(range(10**6))
    monkeypatch.setattr(time, "monotonic", lambda: next(clock) / 100)
    assert len(Synthesizer(endless, max_time=0.5).fit(make_people(100)).sample()) == 100


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rowmint.Compact(step=3), "Did you mean 'steps'"),
        (lambda: rowmint.Compact(temperature=0), "temperature cannot be 0"),
        (lambda: rowmint.PredLLM(label="tree"), "label cannot be 'tree'"),
        (lambda: Synthesizer("ctgan").fit(make_people(20)), "no engine 'ctgan'"),
        (lambda: Synthesizer(device="tpu").fit(make_people(20)), "device 'tpu'"),
        (lambda: Synthesizer(seed=-1).fit(make_people(20)), "seed"),
        (lambda: Synthesizer().sample(), "Call fit first"),
    ],
)
def test_bad_options(make, message):
    with pytest.raises(RowmintError, match=message):
        make()
