"""The privacy argument, checked on neighbouring tables.

A fit is private if all that it gives out follows from the noisy answers, and if one person moves each question's exact
answer by no more than its noise was scaled for. So one table is fitted while its answers are recorded, and a neighbour
is fitted with those answers in place of its own.
"""

import logging
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.stats import norm

import rowmint
from rowmint import Marginals, RowmintError, Synthesizer
from rowmint.evaluation import hold_out
from rowmint.plan import Plan
from rowmint.privacy import accountant
from rowmint.privacy.accountant import Accountant
from rowmint.private import model as private_model
from rowmint.private import quantities
from rowmint.private.survey import Survey
from rowmint.sources import Source

PEOPLE = 700


class Leak(AssertionError):
    pass


@dataclass
class Release:
    mechanism: Any
    exact: Any
    distance: Any  # as stated
    answer: Any


@dataclass
class Fit:
    releases: list[Release] = field(default_factory=list)
    published: dict[str, Any] = field(default_factory=dict)


@pytest.fixture
def fit(monkeypatch, tmp_path, caplog, recwarn):
    """Fits a table, with its own noisy answers or those of an earlier fit, and collects all that the fit gives out."""

    def run(table, choices, replaying=None):
        made = Fit()

        def answer(mechanism, exact, distance):
            if replaying and len(made.releases) == len(replaying.releases):
                raise Leak("more questions are asked")
            earlier = replaying and replaying.releases[len(made.releases)]
            if earlier and (distance, mechanism.map(distance)) != (earlier.distance, earlier.mechanism.map(distance)):
                raise Leak("the noise differs")
            if earlier and not isinstance(exact, dict) and len(exact) != len(earlier.exact):
                raise Leak("the question differs")
            made.releases.append(Release(mechanism, exact, distance, earlier.answer if earlier else mechanism(exact)))
            return made.releases[-1].answer

        monkeypatch.setattr(accountant, "_answer", answer)
        table.to_csv(tmp_path / "real.csv", index=False)
        caplog.clear()
        recwarn.clear()
        with caplog.at_level(logging.INFO, "rowmint"):
            model = Synthesizer(Marginals(components=4, steps=2), seed=0, **choices).fit(tmp_path / "real.csv")
        model.save(tmp_path / "model")
        model.sample_to(tmp_path / "fake.csv")
        made.published = {name: (tmp_path / name).read_bytes() for name in ("model", "fake.csv")}
        overflows = [str(each.message) for each in recwarn if each.category is RuntimeWarning]
        made.published["messages"] = caplog.messages + overflows
        return made

    return run


def audit(fit, table, neighbour, choices):
    """Raises `Leak`, or gives the largest share of a stated sensitivity that the neighbour reached."""
    first = fit(table, choices)
    second = fit(neighbour, choices, replaying=first)
    for name, content in first.published.items():
        if content != second.published[name]:
            raise Leak(f"{name} differs")
    reached = max(map(share_of_sensitivity, first.releases, second.releases))
    if reached > 1 + 1e-9:
        raise Leak(f"a sensitivity is exceeded {reached:.2f} times")
    return reached


def share_of_sensitivity(one, other):
    if isinstance(one.exact, dict):
        change = pd.Series(one.exact, dtype=float).sub(pd.Series(other.exact, dtype=float), fill_value=0).abs()
        norms = np.count_nonzero(change), np.linalg.norm(change), np.max(change.to_numpy(), initial=0)
        return max(np.divide(norms, one.distance))
    order = np.inf if "LInf" in str(one.mechanism.input_metric) else 2
    return np.linalg.norm(one.exact - other.exact, order) / one.distance


def make_clinic(rows_each):
    rng, rows = np.random.default_rng(0), PEOPLE * rows_each
    age = np.repeat(rng.integers(20, 80, PEOPLE), rows_each)
    return pd.DataFrame(
        {
            "patient_id": np.repeat([f"P{each:04}" for each in range(PEOPLE)], rows_each),
            "email": np.repeat([f"p{each}@clinic.org" for each in range(PEOPLE)], rows_each),
            "age": age,
            "band": np.where(age > 50, "older", "younger"),
            "dose": pd.Series(rng.lognormal(1, 0.5, rows).round(1)).mask(rng.random(rows) < 0.3),
            "seen": (pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(10**6, size=rows), "min")).astype("str"),
            "ward": rng.choice(["north", "south"], rows),
            "cured": rng.integers(2, size=rows),
        }
    )


USUAL = {"patient_id": "P9999", "email": "new@clinic.org", "age": 30, "band": "younger", "dose": 2.5}
USUAL |= {"seen": "2020-06-01 10:00:00", "ward": "north", "cured": 1}
# Each is one more person, by what sets them apart.
EXTRA = {
    "unique and extreme": {"age": 119, "band": "ancient", "dose": 1e9, "seen": "1999-12-31 23:59:00", "ward": "own"},
    "the only gaps": dict.fromkeys(["email", "age", "band", "seen", "ward", "cured"]),
    "breaks the rules": {"age": 1, "band": "older", "dose": 50.5},
}
# These would change what is read for free, so they are covered only where a plan declares it.
ODD = {"patient_id": "x_y", "email": "none", "age": "12.5", "dose": "1,5 ml", "seen": "3 May 2020", "cured": "?!"}
OUTLANDISH = {"age": "--5", "dose": "1e308", "seen": "9999-12-31 23:59:59.999999999", "cured": "9" * 30}


def with_person(table, cells, rows=1):
    """In the middle, so that every later row moves."""
    person = pd.DataFrame([USUAL | cells] * rows, dtype=object)
    return pd.concat([table[:100], person, table[100:]], ignore_index=True)


@pytest.mark.parametrize(("extra", "epsilon"), [*((each, 5) for each in EXTRA), ("unique and extreme", 50)])
def test_one_more_row_changes_nothing_but_the_exact_answers(fit, extra, epsilon):
    table = make_clinic(1)
    choices = {"epsilon": epsilon, "target": "cured", "rules": ["dose <= age", "ward -> band"]}
    assert audit(fit, with_person(table, EXTRA[extra]), table, choices) == pytest.approx(1)


@pytest.mark.parametrize("cells", [{}, EXTRA["unique and extreme"]])
def test_nor_does_one_more_person_with_many_rows(fit, cells):
    table = make_clinic(3)
    table = table.drop(index=table.index[table.index % 7 == 0])
    longer = table[:600].assign(ward="south", dose=9.5)  # some people are over the cap
    table = pd.concat([table, longer[::3]], ignore_index=True)
    choices = {"epsilon": 5, "entity": "patient_id", "bounds": {"age": "0..100", "seen": "2020-01-01..2022-01-01"}}
    assert audit(fit, table, with_person(table, cells, rows=200), choices) == pytest.approx(1)


@pytest.mark.parametrize("cells", [ODD, OUTLANDISH])
def test_with_a_whole_plan_nor_does_a_row_in_other_formats(fit, tmp_path, cells):
    table, plan = make_clinic(1), tmp_path / "plan.toml"
    table.to_csv(tmp_path / "first.csv", index=False)
    rowmint.inspect(tmp_path / "first.csv", epsilon=5, plan=plan)
    audit(fit, table, with_person(table, cells), {"plan": plan})


@pytest.mark.parametrize("key", ["P-77", "0077"])
def test_nor_do_the_many_rows_of_a_person_whose_key_is_in_another_format(fit, key):
    table = pd.DataFrame({"patient_id": np.arange(PEOPLE).repeat(2), "ward": ["north", "south"] * PEOPLE})
    neighbour = with_person(table, {"patient_id": key}, rows=200)[list(table)]
    formats = {"patient_id": {"type": "number", "dtype": "int64", "plain_dtype": "Int64"}}
    choices = {"entity": "patient_id", "columns": {"patient_id": "identifier"}, "formats": formats}
    audit(fit, table, neighbour, choices | {"epsilon": 5})


def test_nor_do_a_few_people_in_another_time_zone(fit):
    table = make_clinic(1)[["seen", "ward"]].assign(seen=lambda table: table.seen + "+01:00")
    abroad = pd.DataFrame({"seen": [f"2020-06-0{day} 10:00:00+09:00" for day in range(1, 9)], "ward": "north"})
    first = fit(table, choices := {"epsilon": 5, "entity": "none"})
    assert fit(pd.concat([table, abroad]), choices, replaying=first).published == first.published


def test_a_format_does_not_say_whether_anyone_has_a_gap(tmp_path):
    whole = pa.table({"beds": pa.array([1, 2] * 10, pa.int16()), "cured": [True, False] * 10})
    pq.write_table(whole, tmp_path / "whole.parquet")
    pq.write_table(pa.concat_tables([whole, pa.Table.from_pylist([{}], whole.schema)]), tmp_path / "gap.parquet")
    for name in ("whole", "gap"):
        rowmint.inspect(tmp_path / f"{name}.parquet", epsilon=1, entity="none", plan=tmp_path / f"{name}.toml")
    assert (tmp_path / "whole.toml").read_text() == (tmp_path / "gap.toml").read_text()


def test_who_is_held_back_for_a_report_bears_on_nothing_public_and_no_cell_stops_it(monkeypatch):
    """Half the people are held back, so each kept value is missing from the learnt rows with a chance of a half."""
    monkeypatch.setattr("rowmint.evaluation.holdout.HELD_SHARE", 0.5)
    table = pd.DataFrame({"town": [f"t{each}" for each in range(40)], "age": ["30", "unsure"] * 20})
    choices = {"epsilon": 1, "keep": "town", "entity": "none", "columns": {"town": "category", "age": "number"}}
    choices["formats"] = {"age": {"type": "number", "dtype": "float64"}}
    learnt = hold_out(Source(table), Plan.of(**choices)).learnt
    model = Synthesizer(Marginals(components=4, steps=2), **choices).fit(learnt)
    assert len(learnt.whole()) < 40 and set(model.sample(400, balance="town").town) == set(table.town)


def plant_range_from_the_data(monkeypatch):
    def measure(public, values, bounds, ruler):
        return quantities.measure_number(public, values, (values.min(), values.max()), ruler)

    monkeypatch.setattr("rowmint.private.columns.measure_number", measure)


def plant_exact_row_count(monkeypatch):
    def measure(columns, values, *rest):
        rows = len(next(iter(values.values())))
        monkeypatch.setattr(private_model, "total_of", lambda _: rows)
        return original(columns, values, *rest)

    original = private_model.measure_columns
    monkeypatch.setattr(private_model, "measure_columns", measure)


def plant_uncapped_rows(monkeypatch):
    monkeypatch.setattr(private_model, "capped", lambda hashes, person, cap: np.ones(len(person), bool))


def plant_unsplit_votes(monkeypatch):
    monkeypatch.setattr("rowmint.private.survey._votes", lambda person: np.full(len(person), 1000))


@pytest.mark.parametrize(
    "plant", [plant_range_from_the_data, plant_exact_row_count, plant_uncapped_rows, plant_unsplit_votes]
)
def test_a_planted_fault_is_caught(fit, monkeypatch, plant):
    plant(monkeypatch)
    table = make_clinic(1)[["patient_id", "age", "band", "ward"]]
    neighbour = with_person(table, EXTRA["unique and extreme"], rows=3)[list(table)]
    with pytest.raises(Leak):
        audit(fit, table, neighbour, {"epsilon": 5, "entity": "patient_id"})


def test_the_releases_compose_to_the_stated_guarantee(fit, tmp_path):
    """By the costs of the mechanisms that really ran, and a conversion that is not OpenDP's."""
    made = fit(make_clinic(2), {"epsilon": 2, "delta": 1e-7, "entity": "patient_id"})
    costs = [np.append(each.mechanism.map(each.distance), 0)[:2] for each in made.releases]
    rho, threshold_delta = np.sum(costs, axis=0)
    order = np.linspace(1.01, 200, 10**5)  # Canonne, Kamath and Steinke (2020), corollary 13
    log_delta = (order - 1) * (order * rho - 2) + order * np.log1p(-1 / order) - np.log(order - 1)
    assert 0.9e-7 < np.exp(log_delta.min()) + threshold_delta <= 1e-7
    assert len(rowmint.inspect(tmp_path / "model")["guarantee"]["expenses"]) == len(made.releases)


def test_the_noise_is_as_large_as_its_cost_says():
    noisy = Accountant(1, 1e-6).counts(np.zeros(5000), sensitivity=3, rho=0.01, purpose="shares")
    assert noisy.sigma == pytest.approx(3 / np.sqrt(0.02))
    assert noisy.counts.std() == pytest.approx(noisy.sigma, rel=0.06)


def test_a_word_of_one_person_passes_the_threshold_no_more_often_than_delta():
    budget, people = Accountant(5, 0.01), 20_000
    words = {"own": pd.Series(np.arange(people)).astype("str")}
    found = Survey(budget, np.arange(people), 1, 1).common_words(words, budget.rho / 2, 0.002, "categories")["own"]
    expected = people * sum(each.delta for each in budget.expenses)
    assert 0 < len(found) < expected + norm.isf(1e-7) * np.sqrt(expected) and expected <= people * 0.002


def test_the_budget_cannot_be_overspent():
    budget = Accountant(1, 1e-6)
    budget.counts(np.zeros(1), 1, 0.6 * budget.rho, "shares")
    with pytest.raises(RowmintError, match="cannot pay"):
        budget.counts(np.zeros(1), 1, 0.6 * budget.rho, "shares")
    with pytest.raises(RowmintError, match="cannot pay"):
        budget.common_keys({}, 1, 1, 0, 0.1 * budget.rho, 1e-6, "categories")
    assert len(budget.expenses) == 1
