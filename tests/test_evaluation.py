"""The figures and the verdicts can fail, and say why."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from samples import REAL, SECOND, UNSEEN, tables_of, verdicts
from sklearn.svm import LinearSVC

import rowmint
from rowmint.evaluation import Fidelity, Utility


def test_a_second_real_sample_passes():
    assert verdicts(SECOND)[0] == {"fidelity": "pass", "utility": "pass", "privacy": "pass"}


@pytest.mark.parametrize("target", ["rich", "pay"])
def test_shuffled_columns_fail_fidelity_and_utility(target):
    rng = np.random.default_rng(0)
    found, details = verdicts(
        SECOND.apply(lambda values: values.iloc[rng.permutation(1200)].reset_index(drop=True)), target=target
    )
    assert found == {"fidelity": "fail", "utility": "fail", "privacy": "pass"}
    assert "'job'" in details["fidelity"]["reason"] + details["utility"]["reason"]


def test_swapped_shares_score_badly():
    real, fake = (pd.DataFrame({"side": ["a"] * count + ["b"] * (1000 - count)}) for count in (900, 100))
    fidelity = rowmint.evaluate(real, fake).to_dict()["fidelity"]
    assert fidelity["verdict"] == "fail" and "'side'" in fidelity["reason"]
    assert fidelity["figures"]["column_distance"]["value"] == pytest.approx(0.8)
    assert fidelity["figures"]["inverse_kl"]["value"] == pytest.approx(1 / (1 + 0.8 * np.log(9)))


def test_what_cannot_be_computed_says_why():
    found, details = verdicts(SECOND, holdout=None, target=None)
    assert found == {"fidelity": "pass", "utility": "unknown", "privacy": "unknown"}
    assert "no holdout" in details["utility"]["reason"]
    assert details["privacy"]["figures"]["membership_auc"]["value"] is None
    assert all(
        figure["why"]
        for section in details.values()
        for figure in section["figures"].values()
        if figure["value"] is None
    )


def test_another_estimator_and_attacks_on_named_columns():
    _, details = verdicts(SECOND, estimator=LinearSVC(), keys=["age", "job"], sensitive="pay")
    assert details["utility"]["figures"]["accuracy"]["value"] > 0.9
    for name in ("categorical_cap", "numerical_lr"):
        figure = details["privacy"]["figures"][name]
        assert figure["value"] == pytest.approx(figure["reference"], abs=0.02)


def test_f1_is_of_the_rarer_class_whichever_number_stands_for_it():
    def f1(numbers):
        real, fake, unseen = (each[:400].assign(rich=each.rich.map(numbers)) for each in (REAL, SECOND, UNSEEN))
        return Utility(tables_of(real, fake, unseen, target="rich"), None).figures["f1"].value

    assert f1({"yes": 0.5, "no": 1.5}) == f1({"yes": 1.5, "no": 0.5}) == pytest.approx(f1({"yes": "y", "no": "n"}))


def test_another_generators_odd_output_is_judged():
    odd = SECOND.drop(columns="id").assign(age=SECOND.age + 0.5, job="astronaut", rich="no", **{"height cm": np.nan})
    evaluation = rowmint.evaluate(REAL, odd[::-1], holdout=UNSEEN, target="rich")
    assert evaluation.fidelity.verdict == evaluation.utility.verdict == "fail"
    assert "astronaut" not in evaluation.to_html()
    with pytest.raises(rowmint.RowmintError, match="lacks the column 'pay'"):
        rowmint.evaluate(REAL, SECOND.drop(columns="pay"))


def test_evaluation_does_not_import_torch():
    program = "import sys, rowmint; rowmint.evaluate(*sys.argv[1:] * 2).to_html(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program, "examples/penguins.csv"]).returncode == 0


def test_columns_are_predicted_in_turn_without_a_target():
    found, details = verdicts(SECOND, target=None)
    assert found["utility"] == "pass" and len(details["utility"]["figures"]) == 3
    rng = np.random.default_rng(0)
    assert verdicts(SECOND.apply(lambda values: rng.permutation(values)), target=None)[0]["utility"] == "fail"


def shops(seed, east=0.0, share=0.5):
    rng = np.random.default_rng(seed)
    places = [f"POINT ({x:.5f} {y:.5f})" for x, y in rng.normal((13 + east, 52), 0.1, (500, 2))]
    goods = np.array(["tea", "jam", "oil", "rye", "figs", "salt", "rice", "nuts"])
    sold = [";".join(rng.permutation(goods[rng.random(8) < [share, *[0.5] * 7]])) or None for _ in places]
    return pd.DataFrame({"place": places, "sells": sold})


@pytest.mark.parametrize(("change", "part"), [({}, None), ({"east": 0.2}, "place: x"), ({"share": 0.05}, "sells: tea")])
def test_points_and_sets_are_compared_by_their_parts(change, part):
    fidelity = Fidelity(tables_of(shops(0), shops(1, **change))).to_dict()
    assert fidelity["verdict"] == ("fail" if part else "pass")
    assert part is None or fidelity["columns"][0]["name"] == part


def with_towns(table, seed):
    """Most towns have under five people, so protection would erase them."""
    towns = np.array([a + b + "ton" for a in "abcdefghijklmnopqrst" for b in "abcdefghijklmnopqrstuvwxy"])
    return table.assign(town=np.random.default_rng(seed).choice(towns, len(table)))


@pytest.mark.parametrize("stand_in", ["Other", None, "scrambled"])
def test_a_column_of_rare_values_can_be_lost(stand_in):
    real, fake = with_towns(REAL, 0), with_towns(SECOND, 1)
    assert rowmint.evaluate(real, fake).fidelity.verdict == "pass"
    fake["town"] = fake.town.str[::-1] if stand_in == "scrambled" else stand_in
    fidelity = rowmint.evaluate(real, fake).to_dict()["fidelity"]
    assert fidelity["verdict"] == "fail" and "'town' lost" in fidelity["reason"]
    assert next(each["lost"] for each in fidelity["columns"] if each["name"] == "town") > 0.85


def test_filler_is_lost_and_what_is_not_compared_is_named():
    def with_notes(table, words):
        return table.assign(
            notes=[" ".join(each) for each in np.random.default_rng(len(words)).choice(words, (1200, 8))]
        )

    words = ["called", "about", "the", "late", "order", "again", "today", "refund"]
    real = with_notes(REAL, words)
    fidelity = rowmint.evaluate(real, with_notes(SECOND, words * 2).assign(extra=1)).to_dict()["fidelity"]
    assert fidelity["verdict"] == "pass" and fidelity["not_compared"] == ["id", "email", "extra"]
    assert "Not compared: 'id'" in fidelity["reason"]
    fidelity = rowmint.evaluate(real, with_notes(SECOND, ["lorem", "ipsum", "dolor"])).fidelity
    assert fidelity.verdict == "warn" and "'notes' is lost to filler" in fidelity.reason
