import numpy as np
import pandas as pd
import pytest
from histories import make_ledger, make_orders, make_visits
from hypothesis import given
from hypothesis import strategies as st

import rowmint
from rowmint import Compact, Oversampler, RowmintError, Synthesizer
from rowmint.privacy import Protection
from rowmint.related import quota
from rowmint.related.quota import Quota
from rowmint.related.tree import Tree

QUICK = Compact(steps=40)


def fit(table, **options):
    return Synthesizer(QUICK, seed=0, **options).fit(table)


@pytest.fixture(scope="module")
def visits():
    return make_visits()


@pytest.fixture(scope="module")
def clinic(visits):
    return fit(visits, target="stage")


@pytest.fixture(scope="module")
def invented(clinic):
    return clinic.sample(seed=1)


def test_the_output_has_as_many_rows_and_people_and_none_of_the_real_ones(visits, invented):
    assert (len(invented), invented.patient.nunique()) == (len(visits), visits.patient.nunique())
    assert not invented.patient.isin(visits.patient).any()
    assert list(invented.dtypes.items()) == list(visits.dtypes.items())


def test_relations_between_neighbouring_rows_are_kept(invented):
    people = invented.groupby("patient")
    assert people.sex.nunique().max() == 1
    assert (people.date.diff().dropna() > pd.Timedelta(0)).all()
    assert (invented.visit == people.cumcount() + 1).all()
    stage = invented.stage.map({"mild": 0, "moderate": 1, "severe": 2})
    assert stage.groupby(invented.patient).diff().min() == 0
    assert invented.discharged.any() and not people.discharged.shift(fill_value=False).any()
    born = invented.date.astype("datetime64[s]").astype("int64") / 86400 / 365.25 - invented.age
    assert born.groupby(invented.patient).agg(np.ptp).max() < 1.06


def test_values_follow_from_earlier_ones(visits, invented):
    real, fake = (each.groupby("patient") for each in (visits, invented))
    assert fake.weight.diff().std() == pytest.approx(real.weight.diff().std(), rel=0.25)
    assert fake.weight.mean().std() == pytest.approx(real.weight.mean().std(), rel=0.15)
    assert fake.ward.nunique().mean() == pytest.approx(real.ward.nunique().mean(), rel=0.1)
    assert fake.date.diff().median().days == pytest.approx(real.date.diff().median().days, rel=0.15)
    assert fake.size().std() == pytest.approx(real.size().std(), rel=0.15)


def test_inspect_lists_the_relations_with_and_without_training(visits, clinic, tmp_path):
    clinic.save(tmp_path / "clinic.rowmint")
    listed = rowmint.inspect(visits, target="stage")["histories"]
    assert listed == clinic.describe()["histories"] == rowmint.inspect(tmp_path / "clinic.rowmint")["histories"]
    assert set(listed) >= {
        "fixed for each person: sex",
        "visit == last visit + 1",
        "age moves in step with date",
        "date always rises",
        "stage never goes back to an earlier value",
        "no row follows one where discharged is true",
    }


def test_a_saved_model_draws_the_same_people(clinic, invented, tmp_path):
    clinic.save(tmp_path / "clinic.rowmint")
    pd.testing.assert_frame_equal(rowmint.load(tmp_path / "clinic.rowmint").sample(seed=1), invented)


@pytest.mark.parametrize("count", [0, 1, 7, 500])
def test_sizes_are_exact(clinic, count):
    assert len(clinic.sample(count)) == count
    assert clinic.sample(people=count).patient.nunique() == count


def test_a_scale_sizes_rows_and_people(visits, clinic):
    fake = clinic.sample(scale=2)
    assert (len(fake), fake.patient.nunique()) == (2 * len(visits), 2 * visits.patient.nunique())
    for wrong in ({"scale": 2, "people": 3}, {"scale": -1}, {"people": 1.5}):
        with pytest.raises(RowmintError, match=r"scale|people"):
            clinic.sample(**wrong)


@pytest.mark.parametrize("size", [{}, {"rows": 900}, {"people": 170}])
def test_shards_add_up_to_the_whole_and_split_nobody(clinic, size, monkeypatch):
    monkeypatch.setattr(quota, "BATCH_ROWS", 400)
    monkeypatch.setattr(quota, "MIN_BATCH_PEOPLE", 1)
    whole, shards = clinic.sample(**size, seed=3), [clinic.sample(**size, seed=3, shard=(at, 3)) for at in (1, 2, 3)]
    pd.testing.assert_frame_equal(pd.concat(shards, ignore_index=True), whole)
    assert sum(each.patient.nunique() for each in shards) == whole.patient.nunique() == (whole.visit == 1).sum()


def test_each_call_gives_other_people(clinic):
    assert not clinic.sample(people=30).patient.isin(clinic.sample(people=30).patient).any()


def test_a_condition_on_facts_picks_whole_people_and_one_on_rows_keeps_some(clinic):
    women = clinic.sample(people=60, where="sex == 'F'")
    assert set(women.sex) == {"F"} and (women.visit == women.groupby("patient").cumcount() + 1).all()
    heavy = clinic.sample(200, where="weight > 90 and visit > 1")
    assert len(heavy) == 200 and heavy.weight.min() > 90 and heavy.visit.min() > 1


@pytest.mark.parametrize("column", ["sex", "stage"])
def test_classes_are_balanced(clinic, column):
    fake = clinic.sample(600, balance=column)
    assert fake[column].value_counts().nunique() == 1 and fake.groupby("patient").sex.nunique().max() == 1


def test_supplied_rows_keep_their_persons_facts(visits, clinic):
    completed = clinic.sample(given=visits[["patient", "date"]][:300])
    assert completed.groupby("patient").sex.nunique().max() == 1
    assert clinic.sample(given=visits[["weight"]][:300]).patient.is_unique
    gaps = visits[:300].assign(sex=visits.sex.where(visits.visit == 1))
    assert clinic.impute(gaps).sex.equals(visits.sex[:300])
    assert clinic.impute(gaps.assign(sex=None), draw=True).groupby("patient").sex.nunique().max() == 1
    assert set(clinic.predict(visits[:50])) <= set(visits.stage)


def test_oversampling(visits):
    _, labels = Oversampler(QUICK, random_state=0).fit_resample(visits.drop(columns="stage"), visits.stage)
    assert labels.value_counts().nunique() == 1


def test_every_engine_draws_whole_people(hasty_engine):
    fake = Synthesizer(hasty_engine, seed=0).fit(make_visits(60)).sample(people=40)
    assert fake.groupby("patient").sex.nunique().max() == 1 and not fake.duplicated(["patient", "date"]).any()


def test_a_ledger_keeps_its_balance_and_its_schedules():
    fake = fit(make_ledger()).sample()
    signed = fake.amount.where(fake.purpose == "wage", -fake.amount)
    assert (fake.groupby("account").balance.diff() - signed).abs().max() < 0.005
    rents = fake[fake.purpose == "rent"]
    repeats = rents.assign(day=rents.date.dt.day).groupby("account")[["day", "amount"]].diff().dropna() == 0
    assert repeats.mean().min() > 0.8


def test_a_period_starts_where_the_last_one_ended():
    rng = np.random.default_rng(0)
    person = np.arange(150).repeat(rng.integers(1, 7, 150))
    stop = pd.Series(rng.integers(5, 300, len(person))).groupby(person).cumsum()
    real = pd.DataFrame({"id": person, "start": stop.groupby(person).shift(fill_value=0), "stop": stop})
    fake = fit(real, entity="id", time="start").sample()
    assert fake.start.equals(fake.groupby("id").stop.shift(fill_value=0)) and (fake.start < fake.stop).all()


def test_invented_values_stay_as_long_as_real_ones_do():
    rng = np.random.default_rng(0)
    person = np.arange(200).repeat(6)
    spell = (np.diff(person, prepend=-1).astype(bool) | (rng.random(1200) < 0.2)).cumsum()
    real = pd.DataFrame({"id": person, "year": np.tile(np.arange(2010, 2016), 200), "pay": rng.normal(size=1200)})
    real["email"], real["employer"] = [f"u{each}@corp.io" for each in spell], [f"F{each % 350:04}" for each in spell]
    fake = fit(real, entity="id", columns={"employer": "category"}).sample()
    for name in ("email", "employer"):
        assert fake.groupby("id")[name].nunique().mean() == pytest.approx(
            real.groupby("id")[name].nunique().mean(), rel=0.2
        )
    assert fake.groupby("email").id.nunique().max() == 1


def test_nested_keys_are_taken_apart_and_joined_again():
    real = make_orders()
    fake = fit(real).sample()
    invoices = fake.groupby("invoice_no")
    assert invoices[["customer_id", "country", "time"]].nunique(dropna=False).max().max() == 1
    assert fake.groupby("customer_id").country.nunique().max() == 1
    assert invoices.ngroups == pytest.approx(real.invoice_no.nunique(), rel=0.15)
    assert fake.customer_id.isna().any() and not fake.invoice_no.isin(real.invoice_no).any()
    assert not fake.duplicated(["invoice_no", "product"]).any()
    assert np.allclose(fake.total, fake["count"] * fake.price) and fake.groupby("product").price.nunique().max() == 1
    assert fake.time.dt.hour.between(9, 16).all()


TIMES = {
    "none": None,
    "waves": lambda rng, count: np.sort(rng.choice([2001, 2002, 2004, 2008, 2009, 2013, 2014, 2020], count, False)),
    "ties": lambda rng, count: np.sort(rng.integers(5, size=count)),
    "months": lambda rng, count: pd.date_range(f"2020-{rng.integers(1, 13)}-01", periods=count, freq="MS"),
    "minutes": lambda rng, count: (
        pd.Timestamp("2020-01-01 23:40") + pd.to_timedelta(1440 * rng.integers(30) + 5 * np.arange(count), "min")
    ),
    "moments": lambda rng, count: (
        pd.Timestamp("2020-01-01", tz="Europe/Oslo") + pd.to_timedelta(np.sort(rng.choice(10**7, count, False)), "s")
    ),
}


@pytest.mark.parametrize("seed, time", list(enumerate(TIMES)))
def test_random_panels_keep_their_facts_and_their_keys(seed, time):
    rng = np.random.default_rng(seed)
    counts = rng.integers(1, 9, 150)
    person = np.arange(150).repeat(counts)
    real = pd.DataFrame(
        {
            "who": [f"p{each:03}" for each in person],
            "fact": pd.Series(rng.normal(size=150)).mask(rng.random(150) < 0.2).to_numpy()[person],
            "value": pd.Series(rng.normal(size=len(person))).mask(rng.random(len(person)) < 0.3),
            "label": rng.choice(["a", "b", None], len(person)),
        }
    )
    if TIMES[time]:
        real["when"] = pd.concat([pd.Series(TIMES[time](rng, count)) for count in counts], ignore_index=True)
    fake = fit(real.sample(frac=1, random_state=0), entity="who", time="when" if TIMES[time] else None).sample()
    assert (len(fake), fake.who.nunique()) == (len(real), 150)
    assert fake.groupby("who").fact.nunique(dropna=False).max() == 1
    assert fake.isna().mean().to_numpy() == pytest.approx(real.isna().mean().to_numpy(), abs=0.12)
    if TIMES[time]:
        assert fake.groupby("who").when.is_monotonic_increasing.all()
        assert fake.duplicated(["who", "when"]).any() == real.duplicated(["who", "when"]).any()
    if time == "minutes":
        assert set(fake.groupby("who").when.diff().dropna()) == {pd.Timedelta("5min")}
    if time in ("waves", "months"):
        assert set(fake.when) <= set(real.when)


def test_one_person_with_most_rows_is_not_reproduced():
    rng = np.random.default_rng(0)
    person = np.arange(80).repeat([900] + [3] * 79)
    real = pd.DataFrame({"who": person, "value": rng.normal(size=len(person)) + 500 * (person == 0)})
    fake = fit(real, entity="who").sample()
    assert (len(fake), fake.who.nunique()) == (len(real), 80) and fake.value.max() < 10
    assert fake.groupby("who").size().max() == round((900 + 9 * 3) / 10)


def test_every_leaf_is_shared_by_enough_people():
    rng = np.random.default_rng(0)
    person = rng.integers(40, size=3000)
    features = rng.normal(size=(40, 3)).astype(np.float32)[person]
    tree = Tree.fit(features, np.zeros(3, int), person % 8, np.eye(8), Protection(5, person))
    people = pd.Series(person).groupby(tree.leaves(features)).nunique()
    assert len(people) > 2 and people.min() >= 5


@given(st.lists(st.integers(1, 30), min_size=20, max_size=60), st.integers(10, 60), st.sampled_from([None, 10]))
def test_a_quota_is_never_exceeded_and_is_met_if_it_can_be(sizes, rows, people):
    sizes, wanted = np.array(sizes), Quota(rows, people, room=rows)
    kept = wanted.choose(sizes)
    assert (kept <= sizes).all() and kept.sum() <= rows
    assert wanted.is_met(kept) or sizes[: people or len(sizes)].sum() < rows


@pytest.mark.parametrize("seed", range(5))
def test_a_few_long_histories_add_up_without_being_cut(seed):
    sizes = np.random.default_rng(seed).integers(1, 5000, 75)
    quota = Quota(rows=90_000, people=40, room=90_000)
    kept = quota.choose(sizes)
    assert quota.is_met(kept) and ((kept == 0) | (kept == sizes)).all()


def test_a_large_table_is_learnt_from_some_whole_people(visits, monkeypatch):
    monkeypatch.setattr("rowmint.table.metadata.HISTORY_CELLS", visits.size // 2)
    monkeypatch.setattr("rowmint.table.metadata.HISTORY_PEOPLE", 10)
    monkeypatch.setattr("rowmint.related.children.MAX_FEATURE_CELLS", 20_000)
    fake = rowmint.Synthesizer(rowmint.Compact(steps=1), seed=0).fit(visits).sample()
    people = fake.groupby("patient")
    assert (len(fake), people.ngroups) == (len(visits), visits.patient.nunique())
    assert people.sex.nunique().max() == 1 and (fake.visit == people.cumcount() + 1).all()
