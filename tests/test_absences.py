"""Words such as "Refused" among numbers and dates come back, each in the rows that it belongs in."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pytest

import rowmint
from rowmint.sources import sample
from rowmint.table import sampling

ROWS = 1200
WORDS = ["Not applicable", "Refused", "Don't know", "60 or more", "n/a"]


@pytest.fixture(scope="module")
def survey():
    rng = np.random.default_rng(0)
    smokes, chance = rng.random(ROWS) < 0.7, rng.random(ROWS)
    cigarettes = pd.Series(rng.integers(1, 60, ROWS)).astype(str)
    for word, limit in zip(WORDS[1:], (0.35, 0.2, 0.12, 0.05)):
        cigarettes[chance < limit] = word
    cigarettes[:3] = "ask my wife"
    left = pd.Series(np.datetime64("2020-01-01") + rng.integers(900, size=ROWS)).astype(str)
    state = rng.choice(["gone", "here", "lost"], ROWS, p=[0.6, 0.3, 0.1])
    return pd.DataFrame(
        {
            "smokes": np.where(smokes, "yes", "no"),
            "cigarettes": cigarettes.where(smokes, WORDS[0]),
            "state": state,
            "left": left.mask(state == "here", "ongoing").mask(state == "lost"),
        }
    )


@pytest.fixture(scope="module")
def model(survey):
    return rowmint.Synthesizer(seed=0, target="smokes").fit(survey)


def shares(cells):
    return [(cells == word).mean() for word in WORDS]


def assert_like(fake, real):
    assert shares(fake.cigarettes) == pytest.approx(shares(real.cigarettes), abs=0.03)
    assert ((fake.cigarettes == WORDS[0]) == (fake.smokes == "no")).mean() > 0.98
    assert ((fake.left == "ongoing") == (fake.state == "here")).mean() > 0.98


def test_each_word_keeps_its_share_and_its_rows(survey, model, tmp_path):
    model.save(tmp_path / "model")
    fake = rowmint.load(tmp_path / "model").sample(3000)
    assert_like(fake, survey)
    assert fake.dtypes.equals(survey.dtypes) and fake.cigarettes.str.fullmatch("|".join([r"\d+", *WORDS])).all()
    assert fake.left[fake.state == "lost"].isna().mean() > 0.95


def test_a_large_table_keeps_its_words_from_batch_to_batch(survey, monkeypatch, tmp_path):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 600)
    monkeypatch.setattr(sample, "BATCH_ROWS", 500)
    monkeypatch.setattr(sampling, "BATCH_CELLS", 5000)
    survey.to_csv(tmp_path / "survey.csv", index=False)
    assert_like(rowmint.Synthesizer(seed=0).fit(tmp_path / "survey.csv").sample(3000), survey)


def test_every_engine_writes_the_words(survey, hasty_engine):
    fake = rowmint.Synthesizer(hasty_engine, seed=0).fit(survey[:300][["smokes", "cigarettes"]]).sample()
    assert list(fake) == ["smokes", "cigarettes"] and len(set(fake.cigarettes) & set(WORDS)) > 1


def test_the_hidden_column_is_not_described_and_holds_no_rare_word(survey, model):
    assert [each["name"] for each in model.describe()["columns"]] == list(survey)
    assert [each["kind"] for each in model.describe()["columns"]][1::2] == ["number", "datetime"]
    assert "wife" not in str(model._model.metadata.save())


def test_a_condition_on_the_number_gives_numbers(model):
    assert model.sample(200, where="cigarettes > 50").cigarettes.astype(int).min() > 50


def test_given_words_count(survey, model):
    assert (model.predict(survey) == survey.smokes).mean() > 0.98
    fake = model.sample(given=survey[["smokes"]])
    assert list(fake) == list(survey) and (fake.cigarettes[fake.smokes == "no"] == WORDS[0]).mean() > 0.97


@pytest.mark.parametrize("draw", [False, True])
def test_imputing_fills_blanks_and_leaves_answers(survey, model, draw, tmp_path):
    model.impute_to(tmp_path / "filled.csv", survey, draw=draw)
    for filled in (model.impute(survey, draw=draw), pd.read_csv(tmp_path / "filled.csv", dtype=str)):
        is_gap = survey.cigarettes == "n/a"
        assert filled.cigarettes[is_gap].str.isdigit().all()
        assert filled.cigarettes[~is_gap].tolist() == survey.cigarettes[~is_gap].tolist()
        assert (filled.left == "ongoing").equals(survey.left == "ongoing")


@pytest.mark.parametrize("name", ["fake.csv", "fake.parquet", "fake.xlsx"])
def test_words_come_back_from_a_file(survey, command, name):
    survey.to_csv("survey.csv", index=False)
    assert command("synth", "survey.csv", "-o", name, "--set", "steps=10")[0] == 0
    assert set(WORDS) <= set(rowmint.read_table(name).cigarettes)


@pytest.mark.parametrize("dtype", [object, "category", "string", pd.SparseDtype(object)])
def test_words_come_back_in_the_callers_dtype(survey, quick, dtype):
    real = survey[["cigarettes"]].astype(dtype)
    fake = quick(real).sample().cigarettes
    assert fake.dtype.name == real.cigarettes.dtype.name and set(WORDS) <= set(fake)


def test_a_categoricals_one_word_is_a_level(quick):
    real = pd.DataFrame({"floor": pd.Categorical(["1", "2", "3", "unknown"] * 25)})
    assert quick(real).sample().floor.value_counts().unknown == pytest.approx(25, abs=5)


@pytest.mark.parametrize("words", [["out"], ["out", "banned"], ["none", "unknown"], ["out", "banned", "ill", "late"]])
def test_no_word_is_written_in_place_of_another(words):
    real = pd.DataFrame({"place": [*map(str, range(1, 61))] * 9 + words * 26})
    fake = rowmint.Synthesizer(seed=0, entity="none").fit(real).sample().place
    assert [(fake == word).sum() for word in words] == pytest.approx([26] * len(words), abs=6)


def test_a_word_is_kept_only_if_enough_people_hold_it(quick):
    real = pd.DataFrame({"patient": np.arange(600) // 10, "dose": np.random.default_rng(0).integers(90, size=600)})
    real["dose"] = real.dose.astype(str).mask(real.patient < 2, "in prison").mask(real.index % 10 == 9, "skipped")
    fake = quick(real, entity="patient").sample().dose
    assert "skipped" in set(fake) and "in prison" not in set(fake)


def test_a_persons_word_stays_the_same_in_all_their_rows(survey):
    real = survey[:500].rename_axis("patient").reset_index().loc[np.arange(1500) // 3]
    real["visit"] = np.arange(1500) % 3
    model = rowmint.Synthesizer(seed=0, entity="patient").fit(real)
    fake = model.sample()
    assert list(fake) == list(real) and fake.groupby("patient").cigarettes.nunique(dropna=False).max() == 1
    assert shares(fake.cigarettes) == pytest.approx(shares(real.cigarettes), abs=0.04)
    completed = model.sample(given=real[["patient", "visit"]][:90])
    assert completed.groupby("patient").cigarettes.nunique(dropna=False).max() == 1


def test_words_come_back_in_a_database_where_no_cell_may_be_null(survey, tmp_path):
    with closing(sqlite3.connect(tmp_path / "real.sqlite")) as real:
        cells = "smokes TEXT, cigarettes TEXT NOT NULL, state TEXT, left TEXT NOT NULL"
        real.execute(f"CREATE TABLE person (id INTEGER PRIMARY KEY, {cells})")
        real.execute(f"CREATE TABLE call (person_id INTEGER REFERENCES person (id), {cells})")
        survey.fillna("").to_sql("person", real, index=False, if_exists="append")
        calls = survey.fillna("").assign(person_id=np.random.default_rng(0).integers(1, ROWS, ROWS))
        calls.to_sql("call", real, index=False, if_exists="append")
    rowmint.Synthesizer(seed=0).fit(tmp_path / "real.sqlite").sample_to(tmp_path / "fake.sqlite")
    with closing(sqlite3.connect(tmp_path / "fake.sqlite")) as fake:
        for table in ("person", "call"):
            assert_like(pd.read_sql(f"SELECT * FROM {table}", fake), survey)


@pytest.mark.parametrize(
    ("header", "cell", "kind"),
    [
        ("email", "ann{}@mail.org", "personal"),
        ("ticket", "TK-{:05}", "identifier"),
        ("memo", "{0} or {0} of it", "text"),
    ],
)
@pytest.mark.parametrize("words", [["NA"], ["NA", "none", None]])
def test_a_blank_word_among_invented_values_is_missing(header, cell, kind, words, command):
    cells = [*map(cell.format, range(100)), *words * (300 // len(words))]
    real = pd.DataFrame({header: cells, "has": ["yes"] * 100 + ["no"] * 300})
    model = rowmint.Synthesizer(seed=0).fit(real)
    model.sample_to("fake.csv")
    assert model.describe()["columns"][0]["kind"] == kind and model.describe()["people"]["count"] == 400
    for fake in (model.sample().fillna(""), pd.read_csv("fake.csv", keep_default_na=False)):
        counts = [(fake[header] == (word or "")).sum() for word in words]
        assert counts == pytest.approx([300 / len(words)] * len(words), abs=12)
        assert (fake[header].isin(["NA", "none", ""]) == (fake.has == "no")).all()


def test_a_blank_word_is_a_label_where_labels_are_kept(quick):
    codes = [first + second for first in "KLMNO" for second in "ABCDEFG"]
    real = pd.DataFrame({"country": codes * 6, "user_id": [*map("U{}".format, range(200)), *["NA"] * 10]})
    fake = quick(real, keep="user_id", entity="none").sample(20, where="country == 'NA' and user_id == 'NA'")
    assert set(fake.country) == set(fake.user_id) == {"NA"}


def test_a_column_that_too_few_people_fill_keeps_its_word_for_missing(quick):
    real = pd.DataFrame({"n": range(100), "email": ["a@b.org", "c@d.org", "e@f.org", *["NA"] * 97]})
    assert set(quick(real).sample().email) == {"NA"}


@pytest.mark.parametrize("key", ["NA", "Null"])
def test_a_person_whose_key_is_a_blank_word_is_one_person(key, quick):
    real = pd.DataFrame({"patient_id": np.repeat([key, *map("P{}".format, range(10, 58))], 12)})
    real["illness"] = np.where(real.patient_id == key, "rare", np.tile(["cold", "flu"], 294))
    model = quick(real, entity="patient_id")
    assert model.describe()["people"]["count"] == 49 and "rare" not in set(model.sample(scale=3).illness)


def test_a_predicted_missing_value_has_its_own_word(survey, quick):
    real = survey.assign(cigarettes=survey.cigarettes.mask(survey.smokes == "yes", survey.index % 59 + 1).astype(str))
    real.loc[(real.smokes == "yes") & (real.index % 5 < 3), "cigarettes"] = "Refused"
    predicted = quick(real, steps=100, target="cigarettes").predict(real)
    assert set(predicted[real.smokes == "no"]) == {WORDS[0]}


def test_words_in_an_integer_column_go_to_a_stricter_database(survey, tmp_path):
    with closing(sqlite3.connect(tmp_path / "real.sqlite")) as real:
        real.execute("CREATE TABLE person (id INTEGER PRIMARY KEY, cigarettes INTEGER)")
        real.execute("CREATE TABLE call (person_id INTEGER REFERENCES person (id))")
        survey[["cigarettes"]].to_sql("person", real, index=False, if_exists="append")
    rowmint.Synthesizer(seed=0).fit(tmp_path / "real.sqlite").sample_to(tmp_path / "fake.duckdb")
    with duckdb.connect(tmp_path / "fake.duckdb") as fake:
        assert set(WORDS) <= {word for (word,) in fake.sql("SELECT cigarettes FROM person").fetchall()}


def test_a_row_without_a_parent_keeps_its_word(quick):
    codes = [f"K-{at:03}" for at in range(200)]
    fake = quick(pd.DataFrame({"code": codes, "parent": ["NA"] * 120 + codes[:40] * 2})).sample()
    assert (fake.parent == "NA").mean() == pytest.approx(0.6, abs=0.05)
    assert fake.parent[fake.parent != "NA"].isin(fake.code).all()


@pytest.mark.parametrize("draw", [False, True])
def test_nothing_is_imputed_from_a_number_that_was_refused(draw, quick):
    real = pd.DataFrame(np.random.default_rng(0).integers(90, size=(600, 2)), columns=["a", "b"])
    real["total"] = (real.a + real.b).mask(real.index % 5 == 0)
    real["a"] = real.a.astype(str).mask(real.total.isna(), "Refused")
    assert quick(real, entity="none").impute(real, draw=draw).total.isna().equals(real.total.isna())
