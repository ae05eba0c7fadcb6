"""Pairs of values that nobody has are avoided, unless a condition asks for them."""

import logging

import numpy as np
import pandas as pd
import pytest
from logic import found_in


@pytest.fixture(scope="module")
def households():
    rng = np.random.default_rng(0)
    sex, age = rng.choice(["F", "M"], 2000), rng.uniform(0, 80, 2000).round(1)
    spouse = np.where(sex == "F", "wife", "husband")
    return pd.DataFrame(
        {"sex": sex, "age": age, "role": np.where((age > 20) & (rng.random(2000) < 0.6), spouse, "child")}
    )


def test_pairs_that_nobody_has_are_avoided_and_shares_stay(households, quick):
    model = quick(households, steps=2)
    fake = model.sample(4000)
    assert ["sex", "role"] in model.describe()["exclusions"]
    assert fake.query("sex == 'M' and role == 'wife' or age < 14 and role != 'child'").empty
    assert fake.age.mean() == pytest.approx(households.age.mean(), abs=1)
    assert (fake.role == "child").mean() == pytest.approx((households.role == "child").mean(), abs=0.02)
    assert set(model.impute(pd.DataFrame({"sex": [None] * 9, "age": 40.0, "role": "wife"})).sex) == {"F"}


def test_a_condition_may_ask_for_a_pair_that_nobody_has(households, quick, caplog):
    with caplog.at_level(logging.INFO, "rowmint"):
        fake = quick(households).sample(20, where="sex == 'M' and role == 'wife'")
    assert len(fake) == 20 and "20 rows have a pair of values that no real row has" in caplog.text


def test_exclusions_seldom_turn_away_unseen_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(3000, 1)) + 0.5 * rng.normal(size=(3000, 25))).round(3)
    schema, rules, _ = found_in(table[:1500])
    assert rules.exclusions.pairs
    assert rules.enforce(schema.parse(table[1500:]), {}, schema, 1500).mean() > 0.9
