"""Fresh identifiers look like the real ones and are none of them."""

import re
import string
import uuid

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from invention import draw, fitted

import rowmint
from rowmint.columns.identifier import Identifier
from rowmint.columns.invented import holding


def spelled(rng, mask, count):
    alphabets = {"9": string.digits, "A": string.ascii_uppercase, "x": "0123456789abcdef"}
    places = [rng.choice(list(alphabets.get(each, each)), count) for each in mask]
    return list(dict.fromkeys(map("".join, zip(*places))))


@pytest.mark.parametrize("mask", ["999A", "A9A9", "99-999", "AA-9999-A", "xxxxxx", "K99999", "099999", "AAA", "9-A"])
@pytest.mark.parametrize("count", [40, 2000])
def test_fresh_codes_are_unique_and_never_real_however_many_are_drawn(mask, count):
    real = pd.Series(spelled(np.random.default_rng(count), mask, count))
    column = fitted(pd.DataFrame({"code": real}), code=Identifier)["code"]
    for key in range(3):
        fake = draw(column, 30_000, key)
        assert fake.is_unique and not fake.isin(real).any()
    assert not any(f'"{value}"' in column.model_dump_json() for value in real)


@pytest.mark.parametrize("mask", ["999A", "99-999", "AA-9999-A", "K999999", "CN999990000"])
def test_fresh_codes_keep_their_layout_while_there_is_room(mask):
    real = pd.DataFrame({"code": spelled(np.random.default_rng(0), mask, 2000)})
    fake = draw(fitted(real, code=Identifier)["code"], 2000)
    assert fake.str.fullmatch(mask.replace("A", "[A-Z]").replace("9", r"\d")).all()


@given(st.lists(st.integers(-(2**63) + 1, 2**63 - 1) | st.integers(0, 300), min_size=1, max_size=60))
def test_any_integers_can_be_identifiers(numbers):
    fake = draw(fitted(pd.DataFrame({"n": numbers}), n=Identifier)["n"].once_each(), 500)
    assert fake.is_unique and not set(fake.tolist()) & set(numbers)


@given(st.lists(st.text("aB07-_ é٣[\\^", max_size=5), min_size=1, max_size=40), st.sampled_from([1, 5]))
@example(["[", "[0"], 1)
def test_any_text_can_be_identifiers(words, min_holders):
    table = pd.DataFrame({"t": [*words, "a?"]})
    fake = draw(fitted(table, min_holders=min_holders, t=Identifier)["t"].once_each(), 500)
    assert fake.is_unique and not fake.isin(words).any()


def test_a_fresh_number_is_no_other_column_s_identifier():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "order_id": np.arange(1500) + 1,
            "customer_id": rng.integers(1, 200, 1500),
            "former_id": rng.integers(2000, 2600, 1500),
            "note": [f"replaces order {3000 + at}." for at in range(1500)],
        }
    )
    real = {*table.order_id, *table.former_id, *range(3000, 4500)}
    for column in fitted(table, order_id=Identifier, customer_id=Identifier).values():
        assert real.isdisjoint(draw(column, 20_000))


@pytest.mark.parametrize("mask", ["999-99-9999", "C999", "9999", "AA99"])
@pytest.mark.parametrize("form", ["{}-{:03}", "CLM/{1:02}/{0}"])
def test_a_fresh_identifier_has_no_real_one_inside(mask, form):
    members = spelled(np.random.default_rng(1), mask, 150)
    table = pd.DataFrame(
        [(each, form.format(each, at)) for each in members for at in range(10)], columns=["m", "claim"]
    )
    column = fitted(table, m=Identifier, claim=Identifier)["claim"]
    inside = rf"(?:^|[-/])(?:{'|'.join(map(re.escape, members))})(?:$|[-/])"
    assert not any(draw(column, 20_000, key).str.contains(inside).any() for key in range(3))
    assert not any(f'"{each}' in column.model_dump_json() for each in members)


def test_a_head_that_few_people_have_is_not_stored():
    person = np.r_[[0] * 40, np.arange(1, 961)]
    table = pd.DataFrame({"ticket": [f"{'ZEBU' if who == 0 else 'T'}-{at:05}" for at, who in enumerate(person)]})
    assert "ZEBU" in fitted(table, ticket=Identifier)["ticket"].model_dump_json()
    assert "Z" not in fitted(table, person, ticket=Identifier)["ticket"].pattern.model_dump_json()


def test_scattered_numbers_stay_spread_over_the_real_range():
    real = pd.DataFrame({"id": np.random.default_rng(0).choice(np.arange(300_000, 700_000), 1000, replace=False)})
    fake = draw(fitted(real, id=Identifier)["id"], 3000)
    assert np.histogram(fake, 4, (300_000, 700_000))[0] == pytest.approx([750] * 4, rel=0.3)


def test_uuids_keep_their_version():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"id": [str(uuid.UUID(bytes=rng.bytes(16), version=4)) for _ in range(200)]})
    assert {uuid.UUID(each).version for each in draw(fitted(real, id=Identifier)["id"], 500)} == {4}


@given(st.lists(st.integers(1, 8) | st.integers(1, 900), min_size=5, max_size=80))
def test_no_count_of_rows_is_stored_for_fewer_than_five_holders(sizes):
    repeats = holding(np.arange(len(sizes)).repeat(sizes), 5)["repeats"]
    assert min(holders for _, holders in repeats) >= 5
    assert sum(holders for _, holders in repeats) == len(sizes)
    assert sum(rows * holders for rows, holders in repeats) == pytest.approx(sum(sizes), abs=len(sizes) / 2)


@pytest.mark.parametrize("times", [0.5, 1, 1.25, 3])
@pytest.mark.parametrize("missing", [0, 0.4])
def test_holders_grow_in_step_with_the_rows(times, missing):
    rng = np.random.default_rng(0)
    person = np.arange(400).repeat(rng.geometric(0.1, 400))
    real = pd.Series(person + 1000, dtype="Int64").mask(rng.random(400)[person] < missing)
    fake = draw(fitted(pd.DataFrame({"id": real}), id=Identifier)["id"], int(times * len(real)))
    assert fake[rng.random(len(fake)) >= real.isna().mean()].nunique() == pytest.approx(times * real.nunique(), rel=0.1)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (np.random.default_rng(0).integers(10**9, 10**10, 300), "number"),
        (1_700_000_000 + np.random.default_rng(0).choice(3000, 300, replace=False), "number"),
        (1_700_000_000_000 + np.random.default_rng(0).integers(10**9, size=300), "number"),
        (500_000_000 + np.random.default_rng(0).choice(3000, 300, replace=False), "identifier"),
        (np.random.default_rng(0).integers(10**14, 10**15, 300), "identifier"),
    ],
)
def test_large_measures_and_epoch_times_are_not_identifiers(values, kind):
    assert rowmint.inspect(pd.DataFrame({"x": values}))["columns"][0]["kind"] == kind


def test_a_key_of_the_rows_stays_unique_where_few_people_have_two(quick):
    real = pd.DataFrame({"visit_id": range(620), "patient_id": np.r_[0:600, 0:20] + 5000, "pulse": np.arange(620) % 50})
    fake = quick(real, entity="patient_id").sample()
    assert fake.visit_id.is_unique and not fake.patient_id.is_unique


def test_a_count_of_someones_visits_points_to_no_row(quick):
    real = pd.DataFrame({"id": range(1, 301), "patient_visit_number": [1] * 270 + [2] * 20 + [3] * 10})
    assert set(quick(real).sample().patient_visit_number) == {1, 2, 3}


@pytest.mark.parametrize(("extra", "pattern"), [("Plain", r"Firm [1-9]\d*"), ("Firm 7", r"(?!Firm ).*")])
def test_keys_in_words_become_numbered_labels_that_are_not_real(extra, pattern, quick):
    firms = [f"{first} {second}" for first in ("Blue", "Old Mill", "Nordic") for second in string.ascii_uppercase]
    real = pd.DataFrame({"firm_name": [*firms, extra] * 3, "year": np.repeat([2020, 2021, 2022], 79)})
    fake = quick(real, entity="firm_name", columns={"firm_name": "identifier"}).sample()
    assert all(re.fullmatch(pattern, each) for each in fake.firm_name) and fake.firm_name.nunique() == 79
