"""Planted values never reach the output, the report or the model file."""

import json
import struct

import numpy as np
import pandas as pd
import pytest

import rowmint
from rowmint import storage

SALARY = 31_415_926
SECRETS = [
    "Zebulon",
    "Quixotewick",
    "secret.person",
    "Wombatology",
    "Snarkhunting",
    "blackmailed",
    "4155550199",
    str(SALARY),
]


@pytest.fixture(scope="module")
def planted():
    rng, rows = np.random.default_rng(0), 600
    person = np.r_[[0] * 20, [1] * 30, rng.integers(2, 300, rows - 50)]
    table = pd.DataFrame(
        {
            "name": [
                f"Anna Person{'abcdefghij'[at % 10]}{'klmnopqrst'[at // 10 % 10]}{'uvw'[at // 100]}" for at in person
            ],
            "email": [f"user{at}@corp.io" for at in person],
            "mobile": 4155551000 + person,
            "hobby": rng.choice(["chess", "golf", "yoga"], rows),
            "club": pd.Categorical(rng.choice(["north", "south", "Snarkhunting"], rows, p=[0.5, 0.5, 0])),
            "salary": rng.lognormal(11, 0.3, rows).round(),
            "born": pd.Timestamp("1980-01-01") + pd.to_timedelta(rng.integers(7000, size=rows), "D"),
            "notes": [f"called about order {at} on a rainy day" for at in range(rows)],
        }
    )
    table.loc[599, ["name", "mobile", "born"]] = "Zebulon Quixotewick", 4155550199, pd.Timestamp("1901-02-03")
    table.loc[:19, "email"] = "secret.person@corp.io"
    table.loc[[100, 200], "hobby"] = "Wombatology"
    table.loc[20:49, ["hobby", "salary"]] = "Snarkhunting", SALARY
    table["club"] = table.club.cat.add_categories("Snarkhunting").mask(table.hobby == "Snarkhunting", "Snarkhunting")
    table.loc[300, "notes"] = "is being blackmailed by a neighbour"
    return table


def test_no_planted_value_gets_out(planted, hasty_engine, tmp_path):
    model = rowmint.Synthesizer(hasty_engine, seed=0).fit(planted)
    model.save(tmp_path / "model")
    fake = model.sample(3000)
    page = rowmint.evaluate(planted, fake[:600]).to_html()
    saved = (tmp_path / "model").read_bytes()
    for secret in SECRETS:
        assert secret not in fake.to_csv() + page + json.dumps(model.describe()) + str(fake.dtypes.tolist())
        assert secret.encode() not in saved
    assert struct.pack("d", SALARY) not in saved
    assert fake.salary.max() < planted.salary[50:].max()
    assert fake.born.min().year >= 1979
    assert "1901" not in page


def test_without_protection_real_values_come_through(planted, quick):
    fake = quick(planted, protect=False).sample(6000)
    assert {"Wombatology", "Snarkhunting"} <= set(fake.hobby)
    assert fake.salary.max() == SALARY
    assert set(fake.email) <= set(planted.email)


def test_people_repeat_as_the_real_ones_do_and_keep_their_details(quick):
    customer = np.random.default_rng(0).zipf(1.5, 500) % 200
    real = pd.DataFrame({"customer_id": customer + 1000, "email": [f"c{at}@corp.io" for at in customer]})
    fake = quick(real).sample()
    true, drawn = (table.customer_id.value_counts().to_numpy() for table in (real, fake))
    assert (drawn[:5] == true[:5].mean()).all()  # the busiest five hide among each other
    assert len(drawn) == pytest.approx(len(true), abs=1) and (drawn == 1).sum() == pytest.approx(
        (true == 1).sum(), abs=1
    )
    assert (fake.groupby("customer_id").email.nunique() == 1).all()
    assert set(fake.customer_id).isdisjoint(real.customer_id)


@pytest.mark.parametrize("as_text", [True, False])
def test_a_rare_code_stays_in_its_area(as_text, quick, tmp_path):
    codes = pd.Series([10001] * 100 + list(range(94100, 94160, 2)) + list(range(60601, 60699, 4)))
    model = quick(pd.DataFrame({"zip": codes.astype(str) if as_text else codes}), columns={"zip": "category"})
    fake = model.sample(1000).zip.astype(int)
    assert set(fake // 100) == {100, 941, 606}
    assert fake.nunique() > codes.nunique() and set(fake) & set(codes) == {10001}
    model.save(tmp_path / "model")
    with storage.opened(tmp_path / "model", "model") as (document, _):
        assert "94102" not in json.dumps(document)


def test_a_targets_rare_classes_are_protected_unless_they_are_public(quick):
    real = pd.DataFrame({"x": np.arange(100) % 7, "y": ["a"] * 98 + ["b"] * 2})
    assert set(quick(real, target="y", keep="y").sample(1000).y) == {"a", "b"}
    assert set(quick(real, target="y").sample(1000).y) == {"a", "Other"}


def test_an_address_among_categories_is_never_kept(quick):
    real = pd.DataFrame({"source": ["web", "shop", "fair", "boss@corp.io"] * 20})
    assert set(quick(real).sample().source) == {"web", "shop", "fair", "Other"}


@pytest.mark.parametrize("rows", [12, 50, 1000])
def test_the_most_extreme_numbers_are_never_written(rows, quick):
    real = pd.DataFrame({"x": np.random.default_rng(rows).standard_cauchy(rows).round(4)})
    fake = quick(real).sample(5000).x
    assert real.x.min() < fake.min() and fake.max() < real.x.max()
    assert {*real.x.nlargest(3), *real.x.nsmallest(3)}.isdisjoint([fake.min(), fake.max()])
