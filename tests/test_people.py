"""Who the people are is found from the table, and none of them comes out."""

import logging
import string

import numpy as np
import pandas as pd
import pytest
from conftest import make_people

import rowmint
from rowmint import RowmintError
from rowmint.sources import sample


def words(rng, count, length=7):
    return ["".join(each) for each in rng.choice(list(string.ascii_lowercase), (count, length))]


def days(rng, count, span=20_000):
    return (pd.Timestamp("1945-01-01") + pd.to_timedelta(rng.choice(span, count, replace=False), "D")).astype(str)


FACTS = {
    "date": days,
    "amount": lambda rng, count: rng.lognormal(10.8, 0.4, count).round(2),
    "place": lambda rng, count: rng.uniform(10, 11, count).round(6),
    "word": lambda rng, count: [word.title() for word in words(rng, count, 9)],
}
KEYS = [
    lambda rng, count: rng.permutation(count) * 3 + 70_001,
    lambda rng, count: rng.choice(9 * 10**6, count, replace=False) + 10**6,
    lambda rng, count: [f"K{rng.integers(10, 99)}-{at:04}" for at in rng.choice(9999, count, replace=False)],
    lambda rng, count: [f"{word}{rng.integers(99)}" for word in words(rng, count)],
]


def plant(seed):
    """People with a few facts of their own, and their rows, under headers that mean nothing."""
    rng = np.random.default_rng(seed)
    count = int(rng.integers(40, 300))
    has_key = seed % 3 > 0
    kinds = rng.choice(list(FACTS), rng.integers(2, 5), replace=False)
    own = [FACTS[kind](rng, count) for kind in kinds] + [KEYS[seed % 4](rng, count)] * has_key
    who = pd.DataFrame(dict(zip(words(rng, len(own)), own)))
    coarse = {name: rng.choice(list("uvwx"), count) for name in words(rng, rng.integers(3))}
    sizes = [np.full(count, 8), rng.geometric(0.2, count), rng.zipf(1.7, count).clip(1, 150)][seed // 3 % 3]
    person = np.arange(count).repeat(sizes)
    table = who.assign(**coarse).iloc[person].reset_index(drop=True)
    if seed % 5:  # otherwise a person's rows are duplicates
        table[words(rng, 1)[0]] = rng.gamma(2, 40, len(table)).round(2)
        table[words(rng, 1)[0]] = rng.choice(list("ABCD"), len(table))
    table = table.sample(frac=1, random_state=seed) if seed % 2 else table
    return who, table[rng.permutation(table.columns)]


@pytest.mark.parametrize("seed", [*range(60), 107, 214, 251])
def test_planted_people_are_counted(seed):
    who, table = plant(seed)
    assert rowmint.inspect(table)["people"]["count"] == len(who)


@pytest.mark.parametrize("seed", range(100, 112))
def test_planted_people_are_not_in_the_output_the_report_or_the_model(seed, quick, tmp_path):
    who, table = plant(seed)
    model = quick(table)
    model.save(tmp_path / "model")
    fake = model.sample()
    assert who.iloc[:, :2].merge(fake).empty
    published = rowmint.evaluate(table, fake).to_html().encode() + (tmp_path / "model").read_bytes()
    for name, values in who.items():
        by_chance = (
            len(who) * (0.05 + 2 * fake[name].nunique() / 20_000)
            if values.astype(str).str.fullmatch(r"[-\d.]+").all()
            else 0
        )
        assert values.isin(fake[name]).sum() <= by_chance
        assert sum(str(value).encode() in published for value in values) <= by_chance


def visits(who, rows_each=6, seed=0):
    rng = np.random.default_rng(seed)
    table = who.loc[who.index.repeat(rows_each)].sample(frac=1, random_state=seed).reset_index(drop=True)
    return table.assign(cost=rng.gamma(2, 40, len(table)).round(2))


def people_of(table, **options):
    return rowmint.inspect(table, **options)["people"]


@pytest.mark.parametrize("seed", range(6))
def test_rows_that_repeat_by_chance_are_different_people(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({name: rng.binomial(rng.integers(2, 12), 0.3, 3000) for name in words(rng, 2 + seed)})
    table["minutes"] = rng.normal(20, 3, 3000).round(seed % 2)
    table["charge"] = (0.17 * table.minutes).round(2)
    assert table.duplicated().any() or seed > 3
    assert people_of(table)["columns"] == []


def test_flags_of_one_hot_groups_are_no_people():
    flags = pd.get_dummies(np.random.default_rng(0).integers(20, size=600), prefix="is").astype(int)
    assert rowmint.inspect(flags)["people"]["count"] == 600


@pytest.mark.parametrize("header", ["paid", "bid", "lipid"])
def test_a_word_that_ends_in_id_is_no_key(header):
    table = make_people(600).assign(**{header: np.random.default_rng(0).gamma(2, 40, 600).round().astype(int)})
    assert rowmint.inspect(table)["people"]["columns"] == []


def test_a_stock_number_that_goes_with_an_items_name_is_no_person():
    rng = np.random.default_rng(0)
    item = rng.integers(80, size=900)
    names, costs = np.array(words(rng, 62))[np.arange(80) % 62], rng.lognormal(5, 1, 80).round(2)
    table = pd.DataFrame(
        {"nsn": [f"10{at}-00-{7 * at:03}" for at in item], "item_name": names[item], "cost": costs[item]}
    )
    assert rowmint.inspect(table.assign(weight=rng.normal(size=900)))["people"]["columns"] == []


def test_a_few_random_tokens_are_people_if_something_goes_with_them():
    rng = np.random.default_rng(0)
    who, tokens = rng.integers(3, size=600), np.array([rng.bytes(9).hex() for _ in range(12)])
    table = pd.DataFrame({"cost": rng.gamma(2, 40, 600).round(2), "shelf": np.where(rng.random(600) < 0.9, who, 0)})
    with pytest.raises(RowmintError, match="3 people, told apart by 'response_id'"):
        people_of(table.assign(response_id=tokens[who]))
    assert people_of(table.assign(response_id=rng.choice(tokens, 600)))["columns"] == ["response_id"]
    assert people_of(table.assign(variant_id=rng.choice(tokens[:2], 600)))["columns"] == []
    assert people_of(table.assign(batch_id=[f"B-{at:03}" for at in who]))["columns"] == []


def test_people_with_nothing_but_coarse_answers_are_found():
    rng = np.random.default_rng(0)
    who = pd.DataFrame({name: rng.choice(list("uvwxyz"), 150) for name in words(rng, 8)})
    assert people_of(visits(who, 10))["count"] == 150


def test_one_person_with_many_rows_counts_once(quick):
    rng = np.random.default_rng(0)
    who = pd.DataFrame({name: make(rng, 600) for name, make in FACTS.items()}).assign(job="clerk")
    who.loc[0, ["amount", "job"]] = 7_654_321, "spy"
    fake = quick(visits(who, np.r_[15, np.ones(599, int)])).sample(5000)
    assert fake.amount.max() < 10**6 and "spy" not in set(fake.job)


def test_the_few_people_who_come_back_keep_their_facts(quick):
    rng = np.random.default_rng(0)
    who = pd.DataFrame({"id": np.arange(500), "arm": rng.choice(["drug", "placebo"], 500), "entry": days(rng, 500)})
    sizes = np.r_[np.full(30, 2), np.ones(470, int)]
    fake = quick(visits(who, sizes)).sample()
    assert fake.id.duplicated().sum() > 15 and fake.groupby("id")[["arm", "entry"]].nunique().max().max() == 1
    with_duplicates = visits(who, 1).loc[who.index.repeat(sizes)]
    with_duplicates.iloc[0, -1] += 1
    assert not people_of(with_duplicates)["has_histories"]


@pytest.mark.parametrize("finer", [{"employee_id": np.arange(1200) + 5000}, {"sex": ["F", "M"] * 600}])
def test_a_key_that_different_people_share_is_a_group(finer, quick):
    rng = np.random.default_rng(0)
    unit = rng.integers(100, size=1200)
    table = pd.DataFrame({"qx": [f"U{at:03}" for at in unit], "zv": rng.choice(list("abcdef"), 100)[unit]})
    assert people_of(table.assign(pay=rng.random(1200)))["columns"] == ["qx"]
    fake = quick(table.assign(**finer)).sample()
    assert fake.merge(table.drop_duplicates()).qx.nunique() > 90


def test_an_invoice_belongs_to_its_customer_and_without_one_is_a_person():
    rng = np.random.default_rng(0)
    invoices = pd.DataFrame({"invoice_no": np.arange(300) + 5000, "customer_id": rng.integers(80, size=300) + 100.0})
    invoices.loc[:19, "customer_id"] = np.nan
    people = people_of(visits(invoices.assign(when=days(rng, 300))))
    assert (people["columns"], people["nested"], people["time"]) == (["customer_id"], ["invoice_no"], "when")
    assert people["count"] == invoices.customer_id.nunique() + 20


@pytest.mark.parametrize("header", ["day", "qz"])
def test_a_time_that_starts_at_a_baseline_of_zero_is_found(header):
    rng = np.random.default_rng(0)
    days_since = np.c_[np.zeros(100, int), rng.integers(150, 400, (100, 3)).cumsum(1)]
    table = pd.DataFrame({"patient": np.arange(400) // 4, header: days_since.ravel(), "level": rng.random(400)})
    assert people_of(table)["time"] == header


def test_the_entity_can_be_set(quick):
    table = make_people(200).assign(team=np.arange(200) % 20, customer_id=np.arange(200) // 2)
    assert [people_of(table, entity=each)["count"] for each in (None, "TEAM", "none")] == [100, 20, 200]
    assert people_of(table, entity=["team", "member"])["count"] == 40
    assert set(quick(table, entity="team").sample().team).isdisjoint(table.team)


def test_too_few_people_are_refused(quick):
    table = visits(make_people(8).assign(patient_id=np.arange(8) + 100), 50)
    with pytest.raises(RowmintError, match=r"8 people.*--entity"):
        quick(table)
    assert len(quick(table, entity="none").sample()) == 400


def test_a_dropped_key_still_tells_people_apart(quick):
    table = visits(pd.DataFrame({"patient_id": range(100), "job": ["spy"] + ["clerk"] * 99}))
    fake = quick(table.assign(nested=[[1]] * 600), drop=["patient_id", "nested"]).sample(3000)
    assert list(fake) == ["job", "cost"] and "spy" not in set(fake.job)


def test_the_threshold_can_be_set_and_a_public_column_has_none(quick):
    table = pd.DataFrame({"town": ["Ulm"] * 80 + ["Rom"] * 12 + ["Pau"] * 6 + ["Aix"] * 2, "x": np.arange(100) % 7})
    options = [{}, {"min_holders": 10}, {"min_holders": 2}, {"keep": "town"}]
    towns = [set(quick(table, **each).sample(2000).town) - {"Other"} for each in options]
    assert towns == [{"Ulm", "Rom", "Pau"}, {"Ulm", "Rom"}, set(table.town), set(table.town)]


@pytest.mark.parametrize("filled", [1, 3, 5])
@pytest.mark.parametrize("value", [187_345.5, "2021-03-17", "Snark", "AB-1234", True])
def test_a_column_that_few_people_fill_discloses_none_of_them(filled, value, quick):
    table = make_people(100).assign(secret=pd.Series([value] * filled, dtype=object))
    model = quick(table)
    assert model.sample(2000).secret.isna().all()
    assert model.describe()["columns"][-1]["lost"] == 1


def test_people_are_counted_in_a_table_larger_than_the_sample(quick, monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 1500)
    monkeypatch.setattr(sample, "BATCH_ROWS", 1000)
    who = make_people(400).assign(user_id=np.arange(400) + 1000)
    who.loc[0, "job"] = "spy"
    model = quick(visits(who, 12))
    assert model.describe()["people"]["count"] == 400
    assert "spy" not in set(model.sample(10_000).job)


def test_a_run_leads_with_the_people_and_with_every_column_that_is_lost(command):
    rng = np.random.default_rng(0)
    who = pd.DataFrame({f"c{at}": np.array(words(rng, 40))[rng.integers(40, size=100)] for at in range(12)})
    visits(who.assign(client_id=range(100))).to_csv("real.csv", index=False)
    first, *lines = command("synth", "real.csv", "-o", "fake.csv", "--set", "steps=5")[2].splitlines()
    assert "100 people" in first and "'client_id'" in first and "--entity" in first
    assert all("loses" in line and "--keep" in line for line in lines[:12])


def test_python_warns_of_a_lost_column(quick, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("rowmint"), "propagate", True)
    quick(pd.DataFrame({"answer": [f"option {chr(97 + at % 26)}" for at in range(52)]}))
    assert "'answer' loses 100%" in caplog.text


@pytest.mark.parametrize(
    ("header", "step", "is_key"), [("paid", 1, False), ("thyroid", 1, False), ("bid", 25, False), ("hhid", 1, True)]
)
def test_an_ending_in_id_needs_a_spelling_and_values_that_bear_it_out(header, step, is_key):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({header: rng.integers(1, 60, 600) * step, "x": rng.normal(size=600)})
    assert rowmint.inspect(table)["people"]["columns"] == [header] * is_key


def test_lap_times_do_not_order_a_drivers_rows():
    laps = np.random.default_rng(0).uniform(10, 59, 600)
    table = pd.DataFrame({"driver_id": np.arange(600) // 10, "best": [f"1:{each:.3f}" for each in laps]})
    assert rowmint.inspect(table, entity="driver_id")["people"]["time"] is None
