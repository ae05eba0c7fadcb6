"""Fitting with differential privacy, as its users see it. The noise has no seed, so every margin is many sigmas."""

import copy
import json
import logging
import sqlite3
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import make_people
from pandas.testing import assert_frame_equal

import rowmint
from rowmint import Marginals, RowmintError, Synthesizer
from rowmint.privacy.accountant import Accountant
from rowmint.privacy.budget import Noisy
from rowmint.private.density import clear_cells
from rowmint.private.people import Census

HASTY = Marginals(components=8, steps=5)


def fitted(table, epsilon=10, **choices):
    return Synthesizer(HASTY, epsilon=epsilon, seed=0, **choices).fit(table)


def spent(model, purpose):
    return sum(each["rho"] for each in model.describe()["guarantee"]["expenses"] if each["purpose"] == purpose)


def make_visits(rows, seed=0):
    """A column of every kind, as text in a file would spell it."""
    rng = np.random.default_rng(seed)
    days = pd.bdate_range("2019-01-01", "2022-12-31")
    start = days[rng.integers(len(days), size=rows)]
    return pd.DataFrame(
        {
            "visit id": [f"V-{each:05}" for each in rng.permutation(10 * rows)[:rows]],
            "email": [f"user{each}@clinic.org" for each in range(rows)],
            "notes": [f"seen about case {each} and sent home" for each in range(rows)],
            "day": start.strftime("%d/%m/%Y"),
            "arrived": (start + pd.to_timedelta(rng.integers(8 * 60, 17 * 60, rows), "min")).astype("str"),
            "fee": [f"${each:,.2f}" for each in rng.lognormal(6, 1, rows)],
            "latitude": rng.normal(40.75, 0.02, rows).round(5),
            "change": pd.Series(rng.normal(0, 1e-3, rows)).mask(rng.random(rows) < 0.2),
            "year": rng.integers(1990, 2000, rows),
            "ward": rng.choice(["north", "south", "east"], rows),
            "urgent": rng.random(rows) < 0.2,
        }
    )


def test_the_command_needs_no_other_setting(command, people):
    people.to_csv("real.csv", index=False)
    status, _, said = command("synth", "real.csv", "-o", "fake.csv", "--epsilon", 3, "--save", "m.rowmint")
    fake = pd.read_csv("fake.csv")
    assert status == 0 and fake.dtypes.to_dict() == pd.read_csv("real.csv").dtypes.to_dict()
    assert len(fake) == pytest.approx(len(people), rel=0.1)
    assert "epsilon 3 and delta 1e-06" in said and "their kinds; their formats; who the person is" in said

    shown = command("inspect", "m.rowmint")[1]
    assert all(word in shown for word in ("Budget spent on", "ranges", "categories", "marginals", "selection"))
    guarantee = json.loads(command("inspect", "m.rowmint", "--json")[1])["guarantee"]
    assert 0.999 * guarantee["rho"] < sum(each["rho"] for each in guarantee["expenses"]) <= guarantee["rho"]


def test_every_kind_of_column_comes_back_like_the_real_one(tmp_path):
    real = make_visits(4000)
    real.to_csv(tmp_path / "real.csv", index=False)
    fitted(tmp_path / "real.csv").sample_to(tmp_path / "fake.csv", 2000)
    fake = pd.read_csv(tmp_path / "fake.csv")

    assert fake["visit id"].str.fullmatch(r"V-\d{6}").all() and fake["visit id"].is_unique
    assert fake.email.str.endswith(".example").all() and not fake.notes.str.contains("sent home").any()
    days, arrived = pd.to_datetime(fake.day, format="%d/%m/%Y"), pd.to_datetime(fake.arrived)
    assert days.between("2018-10-01", "2023-04-01").mean() > 0.97 and (days.dt.day_of_week < 5).mean() > 0.95
    assert arrived.dt.hour.between(8, 16).mean() > 0.93 and not arrived.dt.second.any()
    assert fake.fee.str.fullmatch(r"\$[\d,]+\.\d\d").all()
    assert fake.latitude.quantile([0.1, 0.9]).tolist() == pytest.approx([40.724, 40.776], abs=0.01)
    assert fake.change.quantile([0.1, 0.9]).tolist() == pytest.approx([-1.28e-3, 1.28e-3], abs=3e-4)
    assert fake.change.isna().mean() == pytest.approx(0.2, abs=0.05)
    assert fake.year.between(1990, 1999).mean() > 0.97
    assert set(fake.ward) >= {"north", "south", "east"} and fake.urgent.dtype == bool


def test_values_that_many_people_share_stay_exact():
    rng = np.random.default_rng(0)
    amounts = np.select(
        [rng.random(8000) < 0.05, rng.random(8000) < 0.03], [1234, 999_999], rng.integers(5000, size=8000)
    )
    fake = Synthesizer(epsilon=10, entity="none").fit(pd.DataFrame({"amount": amounts})).sample().amount
    assert [(fake == 1234).mean(), (fake == 999_999).mean()] == pytest.approx([0.05, 0.0285], abs=0.012)
    assert fake.between(6000, 999_998).mean() < 0.005


def test_old_dates_and_the_day_that_stands_for_never_come_back():
    days = pd.Series(np.datetime64("1520-01-01") + np.arange(6000) % 2000).dt.strftime("%Y-%m-%d")
    real = pd.DataFrame(
        {"born": days, "ended": days.str.replace("15", "20", n=1).mask(days.index % 5 < 2, "9999-12-31")}
    )
    fake = Synthesizer(epsilon=10, entity="none").fit(real).sample()
    assert fake.born.between("1519", "1527").mean() > 0.95
    assert [(fake.ended == "9999-12-31").mean(), fake.ended.between("2019", "2027").mean()] == pytest.approx(
        [0.4, 0.6], abs=0.05
    )


def test_noise_does_not_follow_from_the_seed(people):
    first, second = (fitted(people, epsilon=1) for _ in range(2))
    assert not first.sample(500).equals(second.sample(500))
    assert_frame_equal(first.sample(50, seed=1), first.sample(50, seed=1))


@pytest.mark.parametrize(("epsilon", "holders"), [(1, 6), (100, 1)])
def test_a_value_or_an_extreme_of_a_few_people_is_nowhere(people, tmp_path, epsilon, holders):
    real = people[["job", "pay"]].copy()
    real.iloc[:holders] = "astronaut", 7_654_321.0
    model = fitted(real, epsilon=epsilon)
    model.save(tmp_path / "model")
    assert b"astronaut" not in (tmp_path / "model").read_bytes()
    assert not model.sample(20_000).pay.between(4e6, 9e6).any()


def test_each_persons_rows_are_capped_and_new_rows_are_independent(caplog):
    rng = np.random.default_rng(0)
    patient = np.r_[np.repeat(np.arange(1500), 4), np.full(3000, 1500)]
    real = pd.DataFrame({"patient_id": patient, "ward": np.where(patient < 1500, rng.choice(["a", "b"], 9000), "own")})
    with caplog.at_level(logging.INFO, "rowmint"):
        model = fitted(real, entity="patient_id")
    assert "At most 4 rows of each are read, and new rows are independent" in caplog.text
    fake = model.sample()
    assert "own" not in set(fake.ward) and fake.patient_id.is_unique
    assert len(fake) == pytest.approx(6000, rel=0.1)
    assert model.describe()["people"]["count"] == pytest.approx(1500, rel=0.1)


def test_noise_makes_up_no_people_with_many_rows():
    person = np.repeat(np.arange(1500), 4)
    budget = Accountant(2, 1e-6)
    censuses = [Census.take(person, True, copy.deepcopy(budget)) for _ in range(300)]
    assert {each.cap for each in censuses} == {4} and max(each.unread_rows for each in censuses) < len(person)


def test_the_cap_is_about_the_upper_quartile_and_unread_rows_still_count():
    sizes = np.arange(8000) % 40 + 1
    census = Census.take(np.repeat(np.arange(8000), sizes), True, Accountant(10, 1e-6))
    assert census.cap == 32 and census.unread_rows == pytest.approx((sizes - 32).clip(0).sum(), abs=3000)


def test_no_spread_of_times_can_use_up_the_budget(monkeypatch):
    monkeypatch.setattr("rowmint.private.scales.CROWDED", 0)  # every histogram calls for another
    model = fitted(make_visits(1500)[["arrived"]].assign(left=lambda table: table.arrived), epsilon=1, entity="none")
    assert spent(model, "marginals") > 0.2 * model.describe()["guarantee"]["rho"]


def test_noise_seldom_passes_for_values_far_from_the_real_ones():
    counts = np.random.default_rng(0).normal(size=(5000, 185))
    counts[:, 100] += 50
    far = sum(np.delete(clear_cells(Noisy(each, 1)), np.s_[90:111]).any() for each in counts)
    assert far <= 1


@pytest.mark.parametrize(("rows", "delta"), [(1000, 1e-6), (30_000, 1e-7), (300_000, 1e-8)])
def test_delta_is_far_below_one_over_the_people(rows, delta):
    real = pd.DataFrame({"yes": np.arange(rows) % 3 == 0})
    assert fitted(real, entity="none").describe()["guarantee"]["delta"] == delta


def test_what_is_declared_is_used_and_costs_less(people):
    real = people.assign(job=people.job.mask(people.index == 0, "spy"))
    free, declared = fitted(real), fitted(real, keep="job", bounds={"age": (30, 60), "pay": "0..500"})
    assert spent(declared, "categories") < 0.6 * spent(free, "categories")
    assert spent(declared, "marginals") > spent(free, "marginals")
    assert declared.describe()["guarantee"]["declared"][1] == "every real value, however rare, of 'job'"
    assert declared.sample().age.between(30, 60).all()
    assert set(declared.sample(5, where="job == 'spy'").job) == {"spy"}
    assert set(fitted(real, categories={"job": ["clerk", "nurse"]}).sample().job) == {"clerk", "nurse"}


def test_a_plan_can_declare_everything(command):
    make_visits(1000).to_csv("real.csv", index=False)
    status, shown, _ = command(
        "inspect", "real.csv", "--epsilon", 10, "--bounds", "year=1990..1999", "--plan", "plan.toml"
    )
    assert status == 0 and "learnt through noise" in shown and "Relations" not in shown
    status, _, said = command("synth", "real.csv", "-o", "fake.csv", "--plan", "plan.toml", "--set", "steps=5")
    assert status == 0 and "epsilon 10" in said and "treated as public" not in said and "bounds of 'year'" in said
    assert pd.read_csv("fake.csv").fee.str.startswith("$").all()


def test_declared_rules_hold_although_the_real_rows_break_them(people):
    model = fitted(people, rules=["pay <= age", "job -> rich"])
    fake = model.sample()
    assert (fake.pay <= fake.age).all() and (fake.groupby("job").rich.nunique() == 1).all()
    assert set(fake.rich[fake.job == "clerk"]) == {"no"}
    assert model.describe()["relations"] == ["pay <= age", "job -> rich"]


def test_no_relation_is_searched_for(people):
    assert fitted(people.assign(double=2 * people.age)).describe()["relations"] == []


@pytest.mark.parametrize(("rows", "is_warned"), [(12, True), (150, True), (20_000, False)])
def test_a_table_that_is_too_small_is_said_to_be(rows, is_warned, caplog):
    real = make_people(rows)
    assert list(fitted(real, epsilon=1, target="rich").sample(20)) == list(real)
    assert ("too small for epsilon 1" in caplog.text) == is_warned
    assert sum(each.levelno == logging.WARNING for each in caplog.records) <= 2 * is_warned


def test_the_report_says_that_it_is_outside_the_guarantee(command, people, tmp_path):
    people.to_csv("real.csv", index=False)
    arguments = "--epsilon", 10, "--set", "steps=5", "--report", "report.html"
    status, _, said = command("synth", "real.csv", "-o", "fake.csv", "--save", "m.rowmint", *arguments)
    assert status == 0 and "outside the guarantee" in said
    assert "This report is outside that guarantee" in (tmp_path / "report.html").read_text()
    assert len(pd.read_csv("fake.csv")) == rowmint.inspect("m.rowmint")["rows"] == pytest.approx(len(people), 0.05)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"engine": "compact", "epsilon": 1}, "compact engine is not differentially private"),
        ({"engine": "marginals"}, "Give one with --epsilon"),
        *(({"epsilon": each}, "Epsilon must be") for each in (0, -1, float("inf"), float("nan"), "1", True)),
        *(({"epsilon": 1, "delta": each}, "Delta must be") for each in (0, 1)),
        ({"delta": 1e-7}, "Add --epsilon"),
        ({"bounds": {"age": (0, 9)}}, "Add --epsilon"),
        ({"epsilon": 1, "protect": False}, "would break the guarantee"),
        *(({"epsilon": 1, "bounds": {"age": each}}, "LOW..HIGH") for each in ("9..1", "a..b", "5", (0, np.inf))),
        ({"epsilon": 1, "bounds": {"job": "a..b"}}, "no number or date"),
        ({"epsilon": 1, "bounds": {"aeg": "0..9"}}, "Did you mean 'age'"),
        ({"epsilon": 1, "categories": {"member": ["maybe"]}}, "in the column's format"),
        ({"epsilon": 1, "formats": {"age": {"type": "number"}}}, "format of 'age': dtype"),
        ({"epsilon": 1, "formats": {"age": {"type": "number", "dtype": "int64", "decimals": ","}}}, "'age': decimals"),
    ],
)
def test_mistakes_are_named(people, choices, message):
    with pytest.raises(RowmintError, match=message):
        Synthesizer(**choices).fit(people)


def test_an_empty_table_is_refused(people):
    with pytest.raises(RowmintError, match="is empty"):
        fitted(people[:0])


def test_a_database_and_a_checkpoint_are_refused(command, people, tmp_path):
    with sqlite3.connect("real.db") as database:
        people.to_sql("people", database)
        people.to_sql("others", database)
    assert "this is a database" in command("synth", "real.db", "-o", "fake.csv", "--epsilon", 1)[2]
    with pytest.raises(RowmintError, match="this is a database"):
        fitted({"people": people, "others": people})
    with pytest.raises(RowmintError, match="cannot resume"):
        Synthesizer(epsilon=1).fit(people, checkpoint="state", resume=True)
    Synthesizer(HASTY, epsilon=1).fit(people, checkpoint="state")
    assert not (tmp_path / "state").exists()


def test_without_opendp_a_model_still_opens_and_a_fit_says_how_to_install_it(people, tmp_path, monkeypatch):
    fitted(people).save(tmp_path / "model")
    for name in [name for name in sys.modules if name.startswith(("rowmint.private.model", "rowmint.privacy.acc"))]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "opendp", None)
    assert len(rowmint.load(tmp_path / "model").sample(5)) == 5
    with pytest.raises(RowmintError, match=r"pip install 'rowmint\[dp\]'"):
        fitted(people)
