"""Text and rare labels are written from what enough people used, and from nothing else."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from faker import Faker
from hypothesis import given
from hypothesis import strategies as st
from invention import redrawn

from rowmint.columns import Observed
from rowmint.columns.backoff import ESCAPE, Backoff
from rowmint.columns.companions import find_companions
from rowmint.columns.forms import NumberForm, TextForm
from rowmint.privacy import Protection

GOOD, BAD = ["lovely", "great", "perfect", "superb", "fine"], ["awful", "broken", "late", "dirty", "rude"]
NOUNS = ["room", "staff", "food", "view", "bed", "pool", "price", "bar", "lift", "garden"]
COLOURS = ["RED", "BLUE", "GREEN", "PINK", "WHITE", "BLACK", "IVORY", "MINT", "RETRO", "VINTAGE", "SMALL", "LARGE"]
MOTIFS = ["HEART", "SPOT", "STRIPE", "FLORAL", "BIRD", "SKULL", "PAISLEY", "CHERRY", "SNOW", "OWL", "FAIRY", "ROBOT"]
WARES = {"kitchen": ["MUG", "BOWL", "PLATE", "JUG"], "bags": ["TOTE", "PURSE"], "lights": ["LAMP", "CANDLE", "LANTERN"]}


def reviews(rows=1200):
    rng = np.random.default_rng(0)
    happy, topic = rng.random(rows) < 0.7, rng.choice(["hotel", "flight"], rows)

    def review(is_happy, topic):
        clauses = [f"the {rng.choice(NOUNS)} was {rng.choice(GOOD if is_happy else BAD)}" for _ in range(4)]
        return f"Our {topic}: " + " and ".join(clauses[: rng.integers(2, 5)]) + "."

    return pd.DataFrame(
        {"happy": happy, "topic": topic, "age": rng.integers(18, 80, rows), "review": map(review, happy, topic)}
    )


def products(rows=3000):
    rng = np.random.default_rng(0)
    wares = [(ware, shelf) for shelf, each in WARES.items() for ware in each]
    catalogue = [(f"{a} {b} {ware}", shelf) for a in COLOURS for b in MOTIFS for ware, shelf in wares]
    table = pd.DataFrame(catalogue, columns=["description", "shelf"]).sample(500, random_state=0)
    table["sku"] = [f"K{number}" for number in rng.choice(np.arange(10_000, 100_000), len(table), replace=False)]
    sold = table.sample(rows, replace=True, weights=1 / np.arange(5, 505), random_state=0).reset_index(drop=True)
    return sold.assign(quantity=rng.integers(1, 50, rows), weight=rng.random(rows).round(3))


events = st.lists(st.tuples(*[st.integers(0, 3)] * 3, st.integers(0, 12)), min_size=1, max_size=200)


@given(events)
def test_a_backoff_table_holds_only_what_enough_people_share(events):
    features, outcomes, person = np.hsplit(np.array(events), [2, 3])
    table = Backoff.fit(features, outcomes[:, 0], [[0, 1], [0], []], Protection(3, person[:, 0]))
    for level in table.levels:
        contexts = np.array(level.contexts, int).reshape(len(level.features), len(level.sizes)).T.repeat(level.sizes, 0)
        for context, outcome in zip(contexts, level.outcomes):
            holding = (features[:, level.features] == context).all(1) & (outcomes[:, 0] == outcome)
            assert outcome == ESCAPE or len(set(person[holding, 0])) >= 3


def test_backing_off_keeps_each_outcomes_share():
    rng = np.random.default_rng(0)
    features = rng.zipf(1.5, (4000, 1))
    outcomes = (features[:, 0] + rng.zipf(2, 4000)) % 10
    drawn = Backoff.fit(features, outcomes, [[0], []], Protection()).draw(features.repeat(20, 0), rng.random(80_000))
    assert np.bincount(drawn) / 80_000 == pytest.approx(np.bincount(outcomes) / 4000, abs=0.005)


def test_text_follows_the_rest_of_its_row_with_the_real_lengths():
    real = reviews()
    schema, fake = redrawn(real, entity="none")
    assert {cue.column for cue in schema.by_name["review"].cues} == {"happy", "topic"}
    assert (fake.review.str.contains("|".join(BAD)) != fake.happy).mean() > 0.97
    assert np.mean([topic in review for topic, review in zip(fake.topic, fake.review)]) > 0.97
    assert fake.review.str.fullmatch(r"Our \w+: the \w+ was \w+( and the \w+ was \w+)+\.").mean() > 0.9
    assert fake.review.str.len().mean() == pytest.approx(real.review.str.len().mean(), rel=0.05)


def test_a_dropped_column_has_no_say_in_text():
    schema, _ = redrawn(reviews(), entity="none", drop="topic")
    assert [cue.column for cue in schema.by_name["review"].cues] == ["happy"]


def test_no_name_number_or_address_comes_out_of_a_text():
    faker = Faker()
    faker.seed_instance(0)
    makers = (faker.first_name, faker.last_name, faker.email, faker.ssn, faker.street_address, faker.basic_phone_number)
    facts = pd.DataFrame([[make() for make in makers] for _ in range(1500)])
    notes = [f"Spoke to {a} {b} ({c}), SSN {d}, of {e}; call {f} back" for a, b, c, d, e, f in facts.to_numpy()]
    schema, fake = redrawn(pd.DataFrame({"notes": notes}), entity="none")
    shown = "\n".join(fake.notes) + schema.model_dump_json()
    assert not any(secret in shown for secret in [*(facts[0] + " " + facts[1]), *facts[2], *facts[3], *facts[4]])
    words = Counter(word for note in notes for word in set(re.findall("[A-Z][a-z]+", note)))
    assert not any(0 < words[word] < 5 for word in set(re.findall("[A-Z][a-z]+", shown)))
    assert fake.notes.str.contains(r"^Spoke to [A-Z]\w+ [A-Z]\w+ \(\w+@example\.com\), SSN 000-\d\d-\d{4}").mean() > 0.8


def test_a_word_that_one_person_repeats_stays_private():
    real = reviews().assign(patient=np.r_[[1000] * 60, np.arange(1140) // 3 + 1001])
    real.loc[:59, "review"] += " ask for zanzibar"
    schema, fake = redrawn(real, entity="patient")
    assert "zanzibar" not in "".join(fake.review) + schema.model_dump_json()


@pytest.mark.parametrize(
    ("locale", "script"), [("ru_RU", r"[А-яЁё\s.-]+"), ("zh_CN", r"[\u4e00-\u9fff.]+"), ("de_DE", r"[\w\s.]+")]
)
def test_text_keeps_its_language(locale, script):
    faker = Faker(locale)
    faker.seed_instance(0)
    real = pd.DataFrame({"comment": [faker.sentence(10) for _ in range(1000)]})
    _, fake = redrawn(real, columns={"comment": "text"})
    assert fake.comment.str.fullmatch(re.compile(script)).mean() > 0.95
    assert fake.comment.str.len().median() == pytest.approx(real.comment.str.len().median(), rel=0.15)


def test_a_text_stays_in_one_language_and_case():
    english, german = Faker("en_US"), Faker("de_DE")
    Faker.seed(0)
    real = [text for _ in range(700) for text in (english.sentence(10).upper(), german.sentence(10).lower())]
    _, fake = redrawn(pd.DataFrame({"comment": real}))
    assert fake.comment.str.isupper().mean() == pytest.approx(0.5, abs=0.06)
    assert (fake.comment.str.isupper() | fake.comment.str.islower()).mean() > 0.95


def test_a_small_table_is_filled_out_in_its_own_language():
    faker = Faker("ru_RU")
    faker.seed_instance(0)
    _, fake = redrawn(pd.DataFrame({"comment": [faker.sentence(8) for _ in range(30)]}))
    assert fake.comment.is_unique and not fake.comment.str.contains("[a-z]").any()


@pytest.mark.parametrize("texts", [["{a} }{ {0} %s \\1 {{"], ["   ", ""], ["🙂 a\tb\r\nc"], ["x" * 50_000]])
def test_odd_text_is_only_text(texts):
    real = pd.DataFrame({"note": [text + " " * (at % 3) for at in range(30) for text in texts], "n": 1})
    _, fake = redrawn(real, columns={"note": "text"}, entity="none")
    assert len(fake) == len(real) and (texts[0][0] != "{" or set(fake.note) == set(texts))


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


def test_a_text_that_describes_a_code_goes_with_it():
    real = reviews(400).assign(sku=[f"K{10_000 + 7 * at}" for at in range(400)])[["sku", "review"]]
    _, fake = redrawn(pd.concat([real, real[:80]], ignore_index=True), entity="none", columns={"sku": "category"})
    assert not fake.sku.is_unique and fake.groupby("sku").review.nunique().max() == 1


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


def test_a_wide_table_compares_each_text_with_its_neighbours_and_the_target(monkeypatch):
    monkeypatch.setattr("rowmint.columns.companions.MAX_PAIRS", 10)
    forms = [TextForm(dtype="str") if at in (5, 14) else NumberForm(dtype="int64") for at in range(20)]
    table = [Observed(at, form, pd.Series(), None, is_target=at == 19) for at, form in enumerate(forms)]
    found = find_companions(table, [seen for seen in table if not seen.is_text])
    assert [[seen.name for seen in found[name]] for name in (5, 14)] == [[3, 4, 6, 7, 19], [12, 13, 15, 16, 19]]
