"""The verdicts on a database: a second sample of people passes, and each kind of fault is seen where it is."""

import json
import re
from pathlib import Path
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pytest
from databases import frames_of, make_shop, run

import rowmint
from rowmint import RowmintError
from rowmint.evaluation.database import DatabaseFidelity, DatabasePrivacy, DatabaseUtility, hold_out_people
from rowmint.evaluation.inputs import read_inputs
from rowmint.plan import Plan
from rowmint.sources.tables import read_database

ORDERS = "order.customer_id=customer.id"


def of_customers(frames, is_kept):
    customers = frames["customer"][is_kept].drop(columns="referred_by")
    orders = frames["order"][frames["order"].customer_id.isin(customers.id)]
    rest = {name: frames[name][frames[name].order_id.isin(orders.id)] for name in ("order_line", "payment")}
    return frames | {"customer": customers, "order": orders} | rest


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    """The learnt people, a second sample and a holdout."""
    make_shop(path := tmp_path_factory.mktemp("shop") / "shop.sqlite", customers=400)
    frames, lot = frames_of(path), np.random.default_rng(0).permutation(400) % 5
    return [of_customers(frames, np.isin(lot, each)) for each in ([0, 1], [2, 3], [4])]


def databases_of(real, fake, holdout=None, **choices):
    return read_inputs(real, fake, holdout, Plan.of(**choices), {})


def changed(frames, table, **columns):
    return frames | {table: frames[table].assign(**columns)}


def shuffled(cells):
    return cells.sample(frac=1, random_state=0).array


def test_a_second_sample_of_people_passes_in_every_table_and_link(parts):
    real, second, holdout = parts
    found = rowmint.evaluate(real, second, holdout=holdout)
    assert [each.verdict for each in found.sections.values()] == ["pass"] * 3, found
    document = json.loads(json.dumps(found.to_dict(), allow_nan=False))
    assert document["fidelity"]["tables"].keys() == real.keys() and len(document["fidelity"]["links"]) == 6
    assert document["fidelity"]["links"][ORDERS]["figures"]["dependence_kept"]["value"] > 0.7
    assert document["privacy"]["tables"].keys() == {"customer", "order", "order_line", "payment"}


def test_each_fault_of_a_link_or_key_is_found_where_it_is(parts):
    real, second, _ = parts
    orders, lines = second["order"], second["order_line"]
    fake = changed(second, "order", customer_id=shuffled(orders.customer_id), total=shuffled(orders.total))
    fake = changed(fake, "order_line", product_id=lines.product_id.mask(np.arange(len(lines)) % 20 == 0, 999))
    fake = changed(fake, "payment", id=second["payment"].id // 2)
    found = DatabaseFidelity(databases_of(real, fake)).to_dict()
    faults = {
        ORDERS: "has 'placed' before 'customer.joined'",
        "order_line.order_id=order.id": "does not add up to 'order.total'",
        "order_line.product_id=product.id": "links are dead",
        "payment.order_id=order.id": "leads to two rows of customer",
        "payment": "keys repeat",
    }
    for name, words in faults.items():
        part = (found["links"] | found["tables"])[name]
        assert part["verdict"] == "fail" and words in part["reason"], (name, part["reason"])
    assert found["verdict"] == "fail" and found["links"]["product.category_id=category.id"]["verdict"] == "pass"


def clinic(seed, people=300, visits=(1, 8)):
    """No date or total ties a visit to its patient. Only the dose depends on who that is."""
    rng = np.random.default_rng(seed)
    patient = pd.DataFrame({"id": np.arange(people) + 1, "is_ill": rng.random(people) < 0.5})
    patient["weight"] = rng.normal(70, 9, people).round(1)
    patient["village"] = rng.choice([one + other for one in ascii_lowercase for other in ascii_lowercase], people)
    owner = np.repeat(np.arange(people), rng.integers(*visits, people))
    dose = (rng.normal(10, 2, len(owner)) + 8 * patient.is_ill.to_numpy()[owner]).round(2)
    visit = pd.DataFrame({"id": np.arange(len(owner)) + 1, "patient_id": owner + 1, "dose": dose})
    return {"patient": patient, "visit": visit}


@pytest.mark.parametrize(
    ("fake", "words"),
    [
        (changed(clinic(1), "visit", patient_id=lambda rows: shuffled(rows.patient_id)), "dependence is lost"),
        (clinic(1, visits=(6, 8)), "other numbers of children"),
        (clinic(1) | {"visit": clinic(1)["visit"][:0]}, "there are no rows"),
    ],
)
def test_children_who_do_not_suit_their_parents_fail(fake, words):
    found = DatabaseFidelity(databases_of(clinic(0), fake))
    assert found.verdict == "fail" and words in found.reason


def test_people_who_are_numbered_alike_and_are_twice_as_many_pass():
    found = rowmint.evaluate(clinic(0), clinic(1, people=600), holdout=clinic(2, people=100), target="visit.dose")
    assert found.fidelity.verdict == found.privacy.verdict == "pass", found


def few_customers(seed, people):
    """Their bills repeat a country, a sparsely filled state and a postcode of their own."""
    rng = np.random.default_rng(seed)
    country = rng.zipf(1.5, people) % 24
    places = {
        "country": [f"land {ascii_lowercase[each]}" for each in country],
        "state": pd.Series(rng.choice(list(ascii_lowercase), people)).mask((country != 1) ^ (rng.random(people) < 0.2)),
        "postcode": [f"{each:05}" for each in rng.integers(10**5, size=people)],
    }
    customer = pd.DataFrame({"customer_id": np.arange(people) + 100 * seed} | places)
    bill = customer.loc[customer.index.repeat(7)].assign(total=rng.integers(1, 20, 7 * people))
    return {"customer": customer, "bill": bill.reset_index(drop=True)}


@pytest.mark.parametrize("seed", range(0, 12, 3))
def test_a_second_sample_of_a_few_people_is_not_blamed_for_chance(seed):
    real, second, holdout = (few_customers(seed + at, people) for at, people in enumerate([24, 24, 11]))
    databases = databases_of(real, second, holdout)
    fidelity, utility = DatabaseFidelity(databases), DatabaseUtility(databases, None)
    assert fidelity.verdict == "pass", fidelity.reason
    assert utility.verdict in ("pass", "unknown"), utility.reason


def test_people_copied_under_new_keys_fail_privacy():
    real = clinic(0)
    fake = changed(real, "patient", id=real["patient"].id + 1000)
    fake = changed(fake, "visit", patient_id=real["visit"].patient_id + 1000, dose=real["visit"].dose + 0.01)
    found = DatabasePrivacy(databases_of(real, fake, clinic(2, people=100)), [], [])
    assert found.verdict == "fail" and found.figures["people_membership_auc"].value > 0.9


def test_a_holdout_of_learnt_people_is_not_taken_for_chance():
    found = DatabasePrivacy(databases_of(clinic(0), clinic(1), clinic(0)), [], [])
    assert found.verdict == "unknown" and "shares 300 of its 300 people" in found.reason


@pytest.mark.parametrize(("keep", "verdict"), [(None, "fail"), ("doctor", "pass")])
def test_a_few_real_staff_are_a_leak_unless_they_are_public(keep, verdict):
    doctor = pd.DataFrame({"id": [1, 2], "email": ["ann.okoro@clinic.org", "bo.lindqvist@clinic.org"]})
    real, fake, holdout = (
        changed(clinic(seed), "visit", doctor_id=lambda rows: rows.id % 2 + 1) | {"doctor": doctor} for seed in range(3)
    )
    assert DatabasePrivacy(databases_of(real, fake, holdout, keep=keep), [], []).verdict == verdict


@pytest.mark.parametrize(
    ("fake", "choices", "cause"),
    [
        ({"patient": clinic(1)["patient"]}, {}, "lacks the table 'visit'"),
        (clinic(1) | {"visit": clinic(1)["visit"][["id", "dose"]]}, {}, "lacks the column visit.patient_id"),
        (clinic(1) | {"visit": clinic(1)["visit"][["id", "patient_id"]]}, {}, "'visit'.*lacks the column 'dose'"),
        (clinic(1), {"target": "visit"}, "TABLE.COLUMN"),
        (clinic(1)["visit"], {}, "Choose one of its tables"),
    ],
)
def test_what_cannot_be_compared_is_refused_with_its_cause(fake, choices, cause):
    with pytest.raises(RowmintError, match=cause):
        rowmint.evaluate(clinic(0), fake, **choices)


def test_one_table_of_a_database_is_judged_against_a_file(shop, command):
    frames_of(shop)["order"].to_csv("copy.csv", index=False)
    status, out, _ = command("evaluate", shop, "copy.csv", "--table", "order", "--report", "r.html", "--strict")
    assert status == 3 and re.search("Privacy +fail", out) and "order in shop.sqlite" in Path("r.html").read_text()
    assert "Choose one with --table" in command("evaluate", shop, "copy.csv")[2]


def test_people_are_held_back_with_their_rows_in_every_table(shop):
    unseen, frames = hold_out_people(read_database(shop), Plan()).learnt.unseen, frames_of(shop)
    held = of_customers(frames, unseen["customer"])
    assert unseen["customer"].sum() == 30 and not unseen["product"].any()
    for name in ("order", "order_line", "payment"):
        assert np.flatnonzero(unseen[name]).tolist() == held[name].index.tolist()


def test_nothing_is_learnt_of_the_people_who_are_held_back():
    real = clinic(0)
    database = hold_out_people(read_database(real), Plan()).learnt
    real["patient"].loc[database.unseen["patient"], "weight"] = 500.0
    real["visit"].loc[database.unseen["visit"], "dose"] = 500.0
    assert database.tables["visit"].whole().dose.max() == 500
    fake = rowmint.Synthesizer(rowmint.Compact(steps=5), seed=0).fit(database).sample()
    assert len(fake["patient"]) == 300 and fake["patient"].weight.max() < 200 and fake["visit"].dose.max() < 200


def test_a_report_on_a_database_keeps_its_size_and_draws_its_schema(shop, command):
    options = ["--report", "r.html", "--save", "m.rowmint", "--seed", 0, "--set", "steps=20"]
    status, _, said = command("synth", shop, "-o", "fake.sqlite", *options)
    assert status == 0 and said.startswith("150 people") and re.search("Privacy +pass", said), said
    assert run("fake.sqlite", "SELECT count(*) FROM customer") == [(150,)]
    assert len(rowmint.load("m.rowmint").sample()["customer"]) == 150
    page = Path("r.html").read_text()
    assert "150 synthetic people against 120 real people and 30 that" in page
    assert page.count('<rect class="box') == 6 and page.count('<path class="edge') == 6
    assert not any(email in page for email in frames_of(shop)["customer"].email)


def test_the_names_of_tables_stay_text_on_the_page():
    real, fake = ({"patient": each["patient"], "<b>visit": each["visit"]} for each in (clinic(0), clinic(1)))
    page = rowmint.evaluate(real, fake).to_html()
    assert "&lt;b&gt;visit" in page and "<b>visit" not in page
