"""Limits such as <1.0 and 90+ stay in a column of numbers, and remarks do not spoil it."""

import numpy as np
import pandas as pd
import pytest

import rowmint

ROWS = 800


@pytest.fixture(scope="module")
def lab():
    rng = np.random.default_rng(0)
    sick = rng.random(ROWS) < 0.3
    crp, age = pd.Series(rng.lognormal(np.where(sick, 3, 0.3), 0.8).round(1)), pd.Series(rng.integers(18, 99, ROWS))
    table = pd.DataFrame({"sick": sick, "crp": crp.astype(str).mask(crp < 1, "<1.0")})
    table["age"] = age.astype(str).mask(age > 89, "90+")
    table.loc[:2, "crp"] = ">20.5"
    return table


@pytest.fixture(scope="module")
def model(lab):
    return rowmint.Synthesizer(seed=0).fit(lab)


def kind_of(cells):
    return rowmint.inspect(pd.DataFrame({"x": cells}), entity="none")["columns"][0]["kind"]


def test_common_limits_keep_their_share_and_their_ties(lab, model):
    fake = model.sample(4000)
    assert (fake.age == "90+").mean() == pytest.approx((lab.age == "90+").mean(), abs=0.01)
    shares, real_shares = ((each.crp == "<1.0").groupby(each.sick).mean() for each in (fake, lab))
    assert shares.tolist() == pytest.approx(real_shares.tolist(), abs=0.04)
    assert fake.crp[fake.crp != "<1.0"].astype(float).min() == 1 and fake.dtypes.equals(lab.dtypes)


def test_a_rare_limit_is_not_stored(model, tmp_path):
    model.save(tmp_path / "model")
    assert rowmint.load(tmp_path / "model")._model.metadata.schema.by_name["crp"].form.limits == ["<1.0"]


def test_conditions_and_given_cells_understand_limits(model):
    assert set(model.sample(50, where="crp < 1").crp) == {"<1.0"}
    assert "90+" in set(model.sample(200, where="age > 85").age)
    assert model.sample(given=pd.DataFrame({"crp": ["<1.0", "<0.5"] * 50})).sick.mean() < 0.1


def test_limits_come_back_from_a_file(lab, command, tmp_path, caplog):
    lab.to_csv(tmp_path / "lab.csv", index=False)
    assert rowmint.read_table(tmp_path / "lab.csv").age.tolist() == lab.age.tolist()
    assert "stays text, since it holds '90+'" in caplog.text
    for name, read in (("fake.csv", pd.read_csv), ("fake.parquet", pd.read_parquet)):
        command("synth", "lab.csv", "-o", name, "--set", "steps=10")
        assert (read(tmp_path / name).crp == "<1.0").mean() == pytest.approx((lab.crp == "<1.0").mean(), abs=0.02)


@pytest.mark.parametrize(
    ("spelling", "limit"),
    [("{},5", "< 0,5"), ("${},000", "$99,000+"), ("{} kg", "≥99 kg"), ("{}", "<=0"), ("-{}", "<-98")],
)
def test_limits_are_written_as_they_were(spelling, limit, quick):
    real = pd.DataFrame({"x": [*map(spelling.format, [*range(1, 51)] * 3), *[limit] * 50]})
    fake = quick(real, entity="none").sample(400).x
    assert (fake == limit).mean() == pytest.approx(0.25, abs=0.02)


def test_a_number_is_written_as_most_of_its_rows_are(quick):
    real = pd.DataFrame({"x": [*map(str, range(40))] * 8 + ["<1"] * 6 + ["39+"] * 20})
    assert {"0", "<1", "39", "39+"} & set(quick(real, entity="none").sample(2000).x) == {"0", "39+"}


def test_a_limit_leaves_the_decimals_as_they_are(quick):
    real = pd.DataFrame({"x": [f"{at / 20:.2f}" for at in range(20, 200)] * 2 + ["<1"] * 40})
    assert quick(real, entity="none").sample().x.str.fullmatch(r"\d\.\d\d|<1").all()


def test_numbers_are_imputed_as_numbers(lab, model):
    gaps = lab.assign(crp=pd.to_numeric(lab.crp, errors="coerce"))
    assert model.impute(gaps, draw=True).crp.min() == 0.9


@pytest.mark.parametrize(
    "bands",
    [
        ["0", "1", "2", "3+"],
        ["0", *(f"{10 * at}+" for at in range(1, 30))],
        [f"{at}{sign}" for at in range(3, 12) for sign in ("-", "", "+")],
    ],
)
def test_bands_and_grades_are_categories(bands):
    assert kind_of(bands * 10) == "category"


def test_a_limit_with_the_other_decimal_mark_is_a_stray():
    assert kind_of([f"{at},3" for at in range(50)] * 4 + ["<0.5"] * 20) == "number"


@pytest.mark.parametrize(
    ("stray", "kind"), [("about {}", "number"), ("{}?", "number"), ("V{}", "category"), ("web-{}", "category")]
)
def test_a_few_in_a_hundred_may_be_remarks_but_not_codes(stray, kind):
    assert kind_of([*map(str, range(100, 400, 2)), *map(stray.format, range(10))] * 2) == kind


@pytest.mark.parametrize("first", [10_000, 2_128_066_000])
def test_a_key_or_phone_with_a_remark_is_not_blanked(first, quick):
    cells = [*map(str, range(first, first + 150)), *(f"{first + at} ext 4" for at in range(10))]
    assert quick(pd.DataFrame({"x": cells}), entity="none").sample().x.notna().all()


def test_the_labels_of_a_summary_in_capitals_are_remarks():
    assert kind_of([f"{at / 8}" for at in range(200)] + ["AVG", "MEDIAN", "STD", "MIN", "MAX", "N"]) == "number"
