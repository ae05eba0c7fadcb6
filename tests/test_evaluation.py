"""The figures can fail, and agree with other implementations."""

import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from conftest import make_people
from scipy import stats
from scipy.spatial import KDTree
from sklearn.svm import LinearSVC

import rowmint
from rowmint.evaluation import metrics


def with_people(table, start):
    numbers = np.arange(start, start + len(table))
    return table.assign(id=numbers, email=[f"p{at}@corp.io" for at in numbers])


REAL, UNSEEN, SECOND = (
    with_people(make_people(rows, seed), seed * 10_000) for rows, seed in ((1200, 1), (400, 2), (1200, 3))
)


def verdicts(fake, **choices):
    found = rowmint.evaluate(REAL, fake, **{"holdout": UNSEEN, "target": "rich"} | choices).to_dict()
    json.dumps(found, allow_nan=False)
    return {name: section["verdict"] for name, section in found.items()}, found


def test_a_second_real_sample_passes():
    assert verdicts(SECOND)[0] == {"fidelity": "pass", "utility": "pass", "privacy": "pass"}


COPIES = {
    "copy": REAL,
    "noisy copy": with_people(REAL.assign(pay=REAL.pay + np.random.default_rng(0).normal(0, 0.2, 1200)), 50_000),
    "copy with fresh identifiers": with_people(REAL, 50_000),
    "a tenth copied": with_people(pd.concat([REAL[:120], SECOND[120:]]), 50_000),
    "real addresses": SECOND.assign(email=REAL.email),
}


@pytest.mark.parametrize("name", COPIES)
@pytest.mark.parametrize("holdout", [UNSEEN, None], ids=["holdout", "alone"])
def test_copies_fail_privacy(name, holdout):
    assert verdicts(COPIES[name], holdout=holdout, target=None)[0]["privacy"] == "fail"


@pytest.mark.parametrize(("copied", "verdict"), [(0, "pass"), (500, "fail")])
def test_meeting_real_rows_on_a_grid_is_no_copying(copied, verdict):
    """There is one real row for each shop and week, and a closed shop's row holds nothing else."""
    rng = np.random.default_rng(0)

    def rows(cells):
        sales = pd.Series(rng.lognormal(8, 1, len(cells)).round(2)).mask(cells % 50 < 5)
        return pd.DataFrame({"shop": cells % 50, "week": cells // 50, "sales": sales})

    real = rows(rng.permutation(5000))
    fake = pd.concat([rows(rng.integers(5000, size=4000 - copied)), real[:copied]])
    assert rowmint.evaluate(real[:4000], fake, holdout=real[4000:]).privacy.verdict == verdict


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
    assert "no target" in details["utility"]["reason"]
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


def test_another_generators_odd_output_is_judged():
    odd = SECOND.drop(columns="id").assign(age=SECOND.age + 0.5, job="astronaut", rich="no", **{"height cm": np.nan})
    evaluation = rowmint.evaluate(REAL, odd[::-1], holdout=UNSEEN, target="rich")
    assert evaluation.fidelity.verdict == evaluation.utility.verdict == "fail"
    assert "astronaut" not in evaluation.to_html()
    with pytest.raises(rowmint.RowmintError, match="lacks the column 'pay'"):
        rowmint.evaluate(REAL, SECOND.drop(columns="pay"))


def test_ks_agrees_with_scipy():
    real, fake = REAL.age.to_numpy(float), SECOND.pay.to_numpy()
    assert metrics.ks_complement(real, fake) == pytest.approx(1 - stats.ks_2samp(real, fake).statistic)


def test_density_and_coverage_agree_with_scipys_neighbours():
    rng = np.random.default_rng(0)
    real, fake = rng.normal(size=(200, 3)), rng.normal(0.5, 1, size=(150, 3))
    inside = KDTree(fake).query_ball_point(real, KDTree(real).query(real, 3)[0][:, 2], return_length=True)
    assert metrics.density_and_coverage(real, fake) == pytest.approx((inside.sum() / 300, (inside > 0).mean()))


def test_cap_by_hand():
    real = pd.DataFrame({"key": ["a", "b", "c"], "secret": [1, 2, 3]})
    fake = pd.DataFrame({"key": ["a", "a", "b"], "secret": [1.0, 2.0, 2.0]})
    assert metrics.categorical_cap(real, fake, 1) == 1 - (0.5 + 1) / 2


def test_inverse_kl_counts_values_outside_the_real_range():
    real = np.linspace(0, 1, 1000)
    assert metrics.inverse_kl(real, real, True) == 1
    assert metrics.inverse_kl(real, np.r_[real, real + 5], True) == pytest.approx(1 / (1 + np.log(2)))


def test_evaluation_does_not_import_torch():
    program = "import sys, rowmint; rowmint.evaluate(*sys.argv[1:] * 2).to_html(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program, "examples/penguins.csv"]).returncode == 0


@pytest.fixture(scope="module")
def hostile():
    attack = '"><script>document.title="owned"</script>'
    real, fake, unseen = (
        each.rename(columns={"pay": attack}).replace({"yes": "<img src=x>"}) for each in (REAL, SECOND, UNSEEN)
    )
    return rowmint.evaluate(real, fake, holdout=unseen, target="rich")


def test_the_page_escapes_text_and_needs_nothing_else(hostile):
    page = hostile.to_html()
    assert "&lt;script&gt;" in page and "&lt;img src=x&gt;" in page
    assert not re.search(r"<script|<img|<link|https?://|url\(", page)
    assert hostile._repr_html_().startswith("<iframe sandbox")
    assert re.match(r"Fidelity +pass", str(hostile))


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_page_loads_in_a_browser(hostile, tmp_path):
    hostile.to_html(tmp_path / "report.html")
    flags = [
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--dump-dom",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "report.html").as_uri()]
    page = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert "<title>Synthetic data report</title>" in page
    assert page.count("<svg") >= 9 and page.count('class="card verdict pass"') == 3


def test_one_odd_row_is_no_dependence():
    joint = np.array([[25, 25, 0], [25, 25, 0], [0, 0, 1]]) / 101
    assert metrics.association(joint, 101) == 0
    assert metrics.association(np.eye(2) / 2, 10_000) == pytest.approx(1, abs=0.001)
