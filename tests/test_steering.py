import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from conftest import make_people
from imblearn.pipeline import make_pipeline
from pandas.testing import assert_frame_equal, assert_series_equal
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier

import rowmint
from rowmint import RowmintError

POPULATION = make_people(100_000, seed=1)


@pytest.fixture(scope="module")
def plain_rows(model):
    return model.sample(100_000, seed=1)


@pytest.mark.parametrize(
    "where",
    [
        "age >= 70",
        "pay > 60",
        "rich == 'yes'",
        "job in ('nurse', 'clerk') and rich == 'yes'",
        "30 < pay < 40 and age > 55",
        "job == 'pilot' and age < 25",
        "pay > 2 * age",
    ],
)
def test_a_condition_gives_the_conditional_distribution(model, plain_rows, where):
    """Against the truth, the error of a model of 2,000 rows counts too. Against its own plain rows, it does not."""
    fake = model.sample(3000, where=where, seed=0)
    assert len(fake.query(where)) == len(fake) == 3000
    for table, tolerance in ((POPULATION, 0.13), (plain_rows, 0.08)):
        matching = table.query(where)
        shares = [each.job.value_counts(normalize=True) for each in (fake, matching)]
        assert shares[0].sub(shares[1], fill_value=0).abs().sum() / 2 < tolerance
        assert fake.pay.median() == pytest.approx(matching.pay.median(), rel=0.1)


def test_a_rare_condition_is_about_as_true_as_a_filter(model):
    """Most people over 60 are retired, but none of the retired are rich. Drawing the label first makes half so."""
    condition = "rich == 'yes' and age > 60"
    drawn, filtered = model.sample(3000, where=condition, seed=0), model.sample(60_000, seed=0).query(condition)
    assert (drawn.job == "retired").mean() < min(0.04, (filtered.job == "retired").mean() + 0.02)


def test_exact_and_missing_values_as_conditions(model):
    assert set(model.sample(20, where="pay == 41.37").pay) == {41.37}
    assert (
        model.sample(20, where="height cm is missing and member == true")
        .eval("`height cm`.isna() and member", engine="python")
        .all()
    )


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("age > 200", "'age': its values run from 18 to 79"),
        ("age > 50 and age < 40", "'age'"),
        ("job == 'Pilot'", "'job': its values are 'clerk'"),
        ("age is missing", "never missing"),
        ("age > pay + 100", "'age', 'pay'"),
    ],
)
def test_a_condition_that_cannot_be_met_names_its_column(model, where, message):
    with pytest.raises(RowmintError, match=message):
        model.sample(10, where=where)


def test_given_values_come_back_exactly(model):
    given = pd.DataFrame(
        {"pay": [91.123456, 1e6, np.nan], "job": ["pilot", "astronaut", "retired"]}, index=["x", "y", "z"]
    )
    completed = model.sample(given=given)
    assert_frame_equal(completed[["pay", "job"]], given)
    assert list(completed) == list(POPULATION)
    assert completed.rich.tolist() == ["yes", "yes", "no"]
    with pytest.raises(RowmintError, match="no column 'wage'"):
        model.sample(given=given.rename(columns={"pay": "wage"}))
    with pytest.raises(RowmintError, match="rows cannot be set too"):
        model.sample(7, given=given)


@pytest.mark.parametrize("draw", [False, True])
def test_impute_fills_only_the_gaps(model, draw):
    truth = POPULATION[:6000].set_axis(range(6000, 0, -1)).assign(extra="mine", job=lambda t: t.job.astype("category"))
    hidden = pd.DataFrame(np.random.default_rng(0).random(truth.shape) < 0.2, truth.index, truth.columns).assign(
        extra=False
    )
    gappy = truth.mask(hidden)
    filled = model.impute(gappy, draw=draw)
    assert filled.notna().all(axis=None)
    assert filled.dtypes.equals(gappy.dtypes)
    assert ((filled == gappy) | gappy.isna()).all(axis=None)
    assert (filled.job == truth.job)[hidden.job].mean() > 0.7
    assert (filled.pay - truth.pay)[hidden.pay].std() < (0.7 if draw else 0.5) * truth.pay.std()


def test_stated_shares(model):
    fake = model.sample(1000, balance="job", shares={"pilot": 0.7, "clerk": 0.3}, where="age < 40")
    assert fake.job.value_counts().to_dict() == {"pilot": 700, "clerk": 300}
    assert (fake.age < 40).all() and 0.5 < (fake.job[:100] == "pilot").mean() < 0.9
    with pytest.raises(RowmintError, match="Cannot balance 'pay'"):
        model.sample(10, balance="pay")


def test_predictions(model):
    rows = POPULATION[:2000].set_axis(range(5, 2005))
    labels, chances = model.predict(rows), model.predict_proba(rows.drop(columns="rich"))
    assert (labels == rows.rich).mean() > 0.91
    assert list(chances) == ["no", "yes"]
    assert np.allclose(chances.sum(axis="columns"), 1)
    assert_series_equal(chances.idxmax(axis="columns"), labels, check_names=False)
    assert labels.equals(model.predict(rows.assign(rich="no")))  # a label that is there is not looked at
    with pytest.raises(RowmintError, match="lacks the column 'pay'"):
        model.predict(rows.drop(columns="pay"))


def test_regression(people):
    model = rowmint.Synthesizer(target="pay", seed=0).fit(people)
    rows = POPULATION[:1000]
    assert (model.predict(rows) - rows.pay).std() < 0.45 * rows.pay.std()
    with pytest.raises(RowmintError, match="no classes"):
        model.predict_proba(rows)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_tables(convert, model, quick):
    rows = POPULATION[:100]
    assert quick(convert(rows)).sample().dtypes.equals(rows.dtypes)
    assert model.predict(convert(rows)).equals(model.predict(rows))


def test_clone(model):
    copy = clone(
        rowmint.Synthesizer(rowmint.Compact(steps=3), target="rich", rules=["age > 0"], columns={"age": "category"})
    )
    assert copy.set_params(seed=4).get_params() == copy.get_params() | {
        "seed": 4,
        "target": "rich",
        "rules": ["age > 0"],
    }
    with pytest.raises(RowmintError, match="Call fit first"):
        clone(model).sample()


def test_the_oversampler_goes_where_smote_would():
    X, y = POPULATION[:600].drop(columns="rich").astype({"job": "category"}), POPULATION.rich[:600]
    sampler = rowmint.Oversampler(rowmint.Compact(steps=60), random_state=0)
    more_x, more_y = sampler.fit_resample(X, y)
    assert more_y.value_counts().tolist() == [(y == "no").sum()] * 2
    assert_frame_equal(more_x[:600], X)
    pipeline = clone(make_pipeline(sampler, HistGradientBoostingClassifier(max_iter=20))).fit(X, y)
    assert pipeline.score(X, y) > 0.9
    arrays = sampler.set_params(sampling_strategy={1: 300}).fit_resample(
        X[["age", "pay"]].to_numpy(), (y == "yes").to_numpy(int)
    )
    assert arrays[0].shape == (len(arrays[1]), 2) and arrays[1].sum() == 300
