"""Rows that the caller supplies are read as the caller says, even where the real table was written otherwise."""

import numpy as np
import pandas as pd
import pytest

import rowmint

DAYS = pd.Series(pd.date_range("2023-01-01", "2023-12-31").repeat(2))
QUERY = pd.DataFrame({"day": ["02/11/2023", "11/02/2023", None], "amount": ["1,250", "1,750", None]})


@pytest.fixture(scope="module", params=["%m/%d/%Y", "%Y-%m-%d"])
def model(request):
    amount = np.random.default_rng(0).uniform(1, 2, len(DAYS)).round(3)
    half = np.where(DAYS.dt.month > 6, "late", "early")
    real = pd.DataFrame({"day": DAYS.dt.strftime(request.param), "amount": amount, "half": half})
    return rowmint.Synthesizer(rowmint.Compact(steps=60), target="half", seed=0, entity="none").fit(real)


def test_predict(model):
    assert model.predict(QUERY[:2], day_first=True, decimal=",").tolist() == ["late", "early"]
    assert model.predict(QUERY[:2], day_first=False, decimal=",").tolist() == ["early", "late"]


def test_impute_fills_gaps_in_the_tables_own_spelling(model):
    filled = model.impute(QUERY.assign(half=[None, None, "late"]), day_first=True, decimal=",")
    assert filled.half.tolist() == ["late", "early", "late"] and filled[:2][list(QUERY)].equals(QUERY[:2])
    assert pd.to_datetime(filled.day[2], format="%d/%m/%Y").month > 6
    assert filled.amount.str.fullmatch(r"1,\d{3}").all()


def test_given(model, command):
    model.save("model.rowmint")
    QUERY.loc[[0] * 20, ["day"]].to_csv("given.csv", index=False)
    assert (
        command("sample", "model.rowmint", "-o", "out.csv", "--given", "given.csv", "--day-first", "--seed", 0)[0] == 0
    )
    out = pd.read_csv("out.csv")
    assert set(out.day) == {"02/11/2023"} and (out.half == "late").mean() > 0.7
