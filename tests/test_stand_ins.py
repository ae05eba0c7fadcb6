"""A category's rare labels give way to invented ones, which agree with the rest of their row."""

import re

import numpy as np
import pandas as pd
import pytest
from faker import Faker
from invention import redrawn

COLOURS = ["RED", "BLUE", "GREEN", "PINK", "WHITE", "BLACK", "IVORY", "MINT", "RETRO", "VINTAGE", "SMALL", "LARGE"]
MOTIFS = ["HEART", "SPOT", "STRIPE", "FLORAL", "BIRD", "SKULL", "PAISLEY", "CHERRY", "SNOW", "OWL", "FAIRY", "ROBOT"]
WARES = {"kitchen": ["MUG", "BOWL", "PLATE", "JUG"], "bags": ["TOTE", "PURSE"], "lights": ["LAMP", "CANDLE", "LANTERN"]}


def products(rows=3000):
    rng = np.random.default_rng(0)
    wares = [(ware, shelf) for shelf, each in WARES.items() for ware in each]
    catalogue = [(f"{a} {b} {ware}", shelf) for a in COLOURS for b in MOTIFS for ware, shelf in wares]
    table = pd.DataFrame(catalogue, columns=["description", "shelf"]).sample(500, random_state=0)
    table["sku"] = [f"K{number}" for number in rng.choice(np.arange(10_000, 100_000), len(table), replace=False)]
    sold = table.sample(rows, replace=True, weights=1 / np.arange(5, 505), random_state=0).reset_index(drop=True)
    return sold.assign(quantity=rng.integers(1, 50, rows), weight=rng.random(rows).round(3))


def test_an_invented_product_is_new_and_keeps_one_name_and_shelf():
    real = products()
    schema, fake = redrawn(real, entity="none")
    rare = real[real.groupby("sku").sku.transform("size") < 5]
    invented = fake[~fake.sku.isin(real.sku)]
    assert len(invented) == len(rare)
    assert invented.sku.nunique() == pytest.approx(rare.sku.nunique(), rel=0.2)
    assert (invented.groupby("sku")[["description", "shelf"]].nunique() == 1).all(axis=None)
    assert set(" ".join(invented.description).split()) <= set(" ".join(real.description).split())
    assert (
        np.mean([name.split()[-1] in WARES[shelf] for name, shelf in zip(invented.description, invented.shelf)]) > 0.85
    )
    shown = fake.to_csv() + schema.model_dump_json()
    assert not any(re.search(f'[",]{value}[",]', shown) for value in {*rare.sku, *rare.description})


def test_invented_labels_take_no_outside_words_where_the_columns_own_suffice():
    rng = np.random.default_rng(0)
    ranks = ["Senior", "Associate", "Principal", "Assistant", "Acting", "Deputy", "Trainee", "Regional"]
    fields = [
        "Software",
        "Support",
        "Network",
        "Payroll",
        "Security",
        "Logistics",
        "Training",
        "Product",
        "Quality",
        "Facilities",
    ]
    roles = [
        "Engineer",
        "Analyst",
        "Designer",
        "Manager",
        "Producer",
        "Technician",
        "Planner",
        "Officer",
        "Auditor",
        "Consultant",
    ]
    titles = pd.Series([" ".join(map(rng.choice, (ranks, fields, roles))) for _ in range(300)])
    titles[::5] += [" " + "".join(rng.choice(list("abcdefgh"), 6)) for _ in titles[::5]]
    _, fake = redrawn(pd.DataFrame({"title": titles}), entity="none", columns={"title": "category"})
    assert fake.title.nunique() > 100
    assert np.mean([set(title.split()) <= {*ranks, *fields, *roles} for title in fake.title]) > 0.95


@pytest.mark.parametrize("entity", ["none", "customer"])
def test_every_product_keeps_one_name_whatever_an_engine_draws(entity, quick):
    real = products().assign(customer=np.random.default_rng(0).integers(1000, 1300, 3000))
    real.loc[::200, "description"] = "damaged"
    fake = quick(real, entity=entity).sample()
    assert fake.groupby("sku").description.nunique().max() == 1


def test_rare_states_become_other_states():
    states = ["CA", "WA", "NY", "NV", "FL", "MA", "IL", "WI", "AZ", "TX", "UT", "SP", "RJ", "QC", "ON", "NSW", "Dublin"]
    _, fake = redrawn(pd.DataFrame({"state": [*states, "CA", "SP"]}), entity="none")
    assert fake.state.str.fullmatch("[A-Z]{2}").all() and not fake.state.isin(states).any()


def test_an_invented_town_has_one_state_and_its_postcodes():
    faker, rng = Faker(), np.random.default_rng(0)
    faker.seed_instance(0)
    towns = pd.DataFrame(
        {"city": [faker.unique.city() for _ in range(400)], "state": rng.choice(["MA", "NJ", "VT"], 400)}
    )
    towns["zip"] = towns.state.map({"MA": "01", "NJ": "07", "VT": "05"}) + [
        f"{at:03}" for at in rng.permutation(999)[:400]
    ]
    real = towns.sample(1500, replace=True, random_state=0).assign(income=rng.normal(5e4, 9e3, 1500))
    _, fake = redrawn(real, entity="none")
    assert "Other" not in set(fake.city) and fake.city.nunique() > 250
    assert fake.groupby("city").state.nunique().max() == fake.groupby("zip").city.nunique().max() == 1
    assert (fake.zip.str[:2].map({"01": "MA", "07": "NJ", "05": "VT"}) == fake.state).mean() > 0.98


def test_a_few_odd_answers_are_other():
    real = pd.DataFrame({"gender": ["Female", "Male"] * 100 + ["Agender", "unsure", "Two spirit"], "n": range(203)})
    assert set(redrawn(real)[1].gender) == {"Female", "Male", "Other"}


@pytest.mark.parametrize(
    ("template", "first", "second"),
    [("{}/{}", (100, 170), (60, 99)), ("{}-{}", (1, 13), (1, 29)), ("{:02}h{:02}%", (0, 24), (0, 60))],
)
def test_each_number_of_an_invented_code_is_in_its_range(template, first, second, quick):
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"x": [template.format(rng.integers(*first), rng.integers(*second)) for _ in range(500)]})
    fake = quick(real, entity="none", columns={"x": "category"}).sample().x
    numbers = fake.str.extract(r"(\d+)\D(\d+)").astype(int)
    assert numbers[0].isin(range(*first)).all() and numbers[1].isin(range(*second)).all() and fake.nunique() > 100
    assert fake.tolist() == [template.format(*each) for each in numbers.to_numpy()]


def test_an_invented_range_rises_and_has_nobodys_extreme(quick):
    lows = np.random.default_rng(0).integers(20, 80, 400)
    real = pd.DataFrame({"days": [f"{low}-{low + 1 + at % 19}" for at, low in enumerate(lows)] + ["10-99"] * 4})
    ends = quick(real, entity="none").sample(2000).days.str.split("-", expand=True).astype(int)
    assert (ends[0] <= ends[1]).all() and ends[0].min() >= 20 and ends[1].max() < 99
