"""Text is written from what enough people used, and from nothing else."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from faker import Faker
from invention import redrawn

from rowmint.columns import Observed
from rowmint.columns.companions import find_companions
from rowmint.columns.forms import NumberForm, TextForm

GOOD, BAD = ["lovely", "great", "perfect", "superb", "fine"], ["awful", "broken", "late", "dirty", "rude"]
NOUNS = ["room", "staff", "food", "view", "bed", "pool", "price", "bar", "lift", "garden"]


def reviews(rows=1200):
    rng = np.random.default_rng(0)
    happy, topic = rng.random(rows) < 0.7, rng.choice(["hotel", "flight"], rows)

    def review(is_happy, topic):
        clauses = [f"the {rng.choice(NOUNS)} was {rng.choice(GOOD if is_happy else BAD)}" for _ in range(4)]
        return f"Our {topic}: " + " and ".join(clauses[: rng.integers(2, 5)]) + "."

    return pd.DataFrame(
        {"happy": happy, "topic": topic, "age": rng.integers(18, 80, rows), "review": map(review, happy, topic)}
    )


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


def test_a_text_that_describes_a_code_goes_with_it():
    real = reviews(400).assign(sku=[f"K{10_000 + 7 * at}" for at in range(400)])[["sku", "review"]]
    _, fake = redrawn(pd.concat([real, real[:80]], ignore_index=True), entity="none", columns={"sku": "category"})
    assert not fake.sku.is_unique and fake.groupby("sku").review.nunique().max() == 1


def test_a_wide_table_compares_each_text_with_its_neighbours_and_the_target(monkeypatch):
    monkeypatch.setattr("rowmint.columns.companions.MAX_PAIRS", 10)
    forms = [TextForm(dtype="str") if at in (5, 14) else NumberForm(dtype="int64") for at in range(20)]
    table = [Observed(at, form, pd.Series(), None, is_target=at == 19) for at, form in enumerate(forms)]
    found = find_companions(table, [seen for seen in table if not seen.is_text])
    assert [[seen.name for seen in found[name]] for name in (5, 14)] == [[3, 4, 6, 7, 19], [12, 13, 15, 16, 19]]


def test_a_few_common_words_do_not_fill_a_column_of_rare_ones(quick):
    letters = np.random.default_rng(0).choice(list("BCDFGKLMNPRST"), (1500, 6))
    common = ["VEGA", "LIRA", "REGION", "ABLE", "PRIME", "DIAMOND", "PROJECT", "BAKER", "ORION"]
    real = pd.DataFrame({"title": [*map("".join, letters), *(f"{word} {at}" for word in common for at in range(5))]})
    words = quick(real, columns={"title": "text"}).sample().title.str.split().explode()
    assert words.isin(common).mean() < 0.1
