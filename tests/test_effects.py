"""Effects, impossible rows and a column that gives the target away."""

import numpy as np
import pandas as pd
import pytest
from samples import REAL, SECOND, UNSEEN, tables_of, visits
from scipy import stats

from rowmint.evaluation import Fidelity, Utility
from rowmint.evaluation.regression import regress


def patients(seed, effect_of_sex=0.8, rows=4000):
    rng = np.random.default_rng(seed)
    age, is_male = rng.normal(60, 10, rows).round(), rng.random(rows) < 0.5
    odds = np.exp((age - 60) / 10 + effect_of_sex * is_male - 1)
    return pd.DataFrame({"age": age, "male": is_male * 1, "died": (rng.random(rows) < odds / (1 + odds)) * 1})


def test_a_linear_regression_agrees_with_scipys():
    x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    found, expected = regress(x[:, None], x / 2 + noise, np.arange(5000), False), stats.linregress(x, x / 2 + noise)
    assert [*found.coefficients, *found.errors] == pytest.approx([expected.slope, expected.stderr], rel=0.03)


def test_a_logistic_regression_on_a_flag_gives_the_odds_ratio_and_counts_people():
    counts = np.array([3000, 1000, 1500, 2500])
    flag, outcome = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], counts, axis=0).T
    for rows_each in (1, 4):
        person = np.arange(8000).repeat(rows_each)
        found = regress(flag[person, None], outcome[person], person, True)
        assert found.coefficients[0] == pytest.approx(np.log(5), rel=0.01)
        assert found.errors[0] == pytest.approx((1 / counts).sum() ** 0.5, rel=0.01)  # Woolf's formula


@pytest.mark.parametrize(("real", "fake", "passes"), [(0.8, 0.8, True), (0.8, 0, False), (0, 0.8, False)])
def test_a_lost_or_invented_effect_is_named(real, fake, passes):
    fidelity = Fidelity(tables_of(patients(0, real), patients(1, fake), target="died"))
    assert (fidelity.verdict == "pass") == passes and ("'male = 1'" in fidelity.reason) != passes
    effect = {(each["outcome"], each["term"]): each for each in fidelity.to_dict()["effects"]}["died = 1", "male = 1"]
    assert effect["model"] == "logistic" and effect["changed"] != passes
    for role, truth in (("real", real), ("synthetic", fake)):
        coefficient, error = effect[role]["coefficient"], 0.075  # as 4,000 such patients give
        assert coefficient == pytest.approx(truth, abs=3 * error)
        assert effect[role]["interval"] == pytest.approx(coefficient + np.array([-1.96, 1.96]) * error, abs=0.01)


def orders(seed):
    rng = np.random.default_rng(seed)
    count, price, start = rng.integers(1, 9, 1500), rng.lognormal(2, 1, 1500).round(2), rng.integers(300, size=1500)
    table = pd.DataFrame({"count": count, "price": price, "total": (count * price).round(2), "start": start})
    is_collected = rng.random(1500) < 0.4
    courier = pd.Series(rng.choice(["post", "van"], 1500)).mask(is_collected)
    return table.assign(end=start + rng.integers(4, size=1500), collected=is_collected, courier=courier)


BREAKS = {
    "courier": lambda rows: rows.courier.fillna("van"),
    "end": lambda rows: rows.start - 1,
    "total": lambda rows: rows.total + 0.1,
}


@pytest.mark.parametrize("column", BREAKS)
def test_impossible_rows_are_counted(column):
    real, fake = orders(0), orders(1)
    assert Fidelity(tables_of(real, fake)).verdict == "pass"
    broken = fake.assign(**{column: fake[column].mask(fake.index < 450, BREAKS[column](fake))})
    fidelity = Fidelity(tables_of(real, broken))
    changed = broken[column].notna() & (broken[column] != fake[column])
    assert fidelity.figures["impossible_rows"].value == pytest.approx(changed.mean(), abs=0.02)
    assert fidelity.verdict != "pass" and "impossible" in fidelity.reason and f"'{column}'" in fidelity.reason


@pytest.mark.parametrize(("column", "fault"), [("salary", "'salary' changes"), ("day", "'day' repeats")])
def test_one_broken_fact_of_a_person_is_seen(column, fault):
    real, fake = visits(150, 1), visits(150, 2)
    is_second = fake.groupby("patient_id").cumcount() == 1
    fake[column] = fake[column].mask(is_second, fake[column].shift() + 10 * (column == "salary"))
    fidelity = Fidelity(tables_of(real, fake, entity="patient_id", time="day"))
    assert fidelity.verdict == "fail" and fault in fidelity.reason and fidelity.figures["broken_people"].value == 1


def test_a_column_that_gives_the_target_away_hides_no_loss():
    real, fake, unseen = (
        each.assign(tax=each.rich.map({"yes": "high", "no": "low"})) for each in (REAL, SECOND, UNSEEN)
    )
    honest = Utility(tables_of(real, fake, unseen, target="rich"), None)
    assert honest.verdict == "pass" and "'tax' alone gives 'rich' away" in honest.reason
    fake[["rich", "tax"]] = fake[["rich", "tax"]].to_numpy()[::-1]
    empty = Utility(tables_of(real, fake, unseen, target="rich"), None)
    assert empty.figures["auc"].value > 0.99 and empty.verdict == "fail" and "Without 'tax'" in empty.reason
    assert "gives" not in Utility(tables_of(REAL, SECOND, target="rich"), None).reason
