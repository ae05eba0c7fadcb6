"""The page, and the command that writes it."""

import os
import re
import shutil
import subprocess
from datetime import date
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import make_people
from samples import REAL, SECOND, UNSEEN, visits

import rowmint
from rowmint.evaluation import hold_out
from rowmint.plan import Plan
from rowmint.report import charts, signoff, trajectories
from rowmint.report.disclosure import hidden_cells
from rowmint.report.row_map import row_map
from rowmint.sources import Source


def test_a_report_keeps_rows_out_of_training(command):
    make_people(300).to_csv("real.csv", index=False)
    options = ["--target", "rich", "--report", "r.html", "--key", "age", "--sensitive", "pay", "--seed", 0]
    stderr = command("synth", "real.csv", "-o", "fake.csv", *options)[2]
    assert "Privacy   pass" in stderr and "60 of the people" in stderr
    assert "300 synthetic rows against 240 real rows and 60 that" in Path("r.html").read_text()
    page = Path("r.html").read_text()
    facts = ["real.csv", date.today().isoformat(), version("rowmint"), "240 people", "seed=0", "min_holders=5"]
    assert all(fact in page for fact in facts) and "Name the key" not in page


def test_people_are_held_back_with_all_their_rows():
    table = visits(100, 1)
    parts = hold_out(Source(table), Plan.of(entity="patient_id"))
    assert parts.held == parts.holdout.whole().patient_id.nunique() == 20
    assert set(parts.learnt.whole().patient_id).isdisjoint(parts.holdout.whole().patient_id)


@pytest.mark.parametrize("table", [make_people(150), visits(100, 1)], ids=["one row each", "histories"])
def test_a_model_that_is_saved_beside_a_report_has_the_whole_table_s_size(command, table):
    table.to_csv("real.csv", index=False)
    options = ["--report", "r.html", "--save", "m.rowmint", "--set", "steps=5"]
    stderr, fake = command("synth", "real.csv", "-o", "fake.csv", *options)[2], rowmint.load("m.rowmint").sample()
    people = [each.patient_id.nunique() if "patient_id" in each else len(each) for each in (table, fake)]
    assert stderr.startswith(f"{people[0]} people") and people[1] == people[0]
    assert len(fake) == len(pd.read_csv("fake.csv")) == len(table)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--key", "age"], "Add --report"),
        (["--report", "r.html", "--key", "agee"], "'agee'"),
        (["--report", "r.html", "--sensitive", "email"], "'email' is personal"),
    ],
)
def test_an_attack_that_cannot_run_is_refused_before_training(command, options, cause):
    REAL[:100].to_csv("real.csv", index=False)
    status, _, stderr = command("synth", "real.csv", "-o", "fake.csv", *options)
    assert status and cause in stderr and not Path("fake.csv").exists()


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


def test_a_few_synthetic_rows_are_shown_unless_they_may_be_real(hostile):
    examples = signoff.example_rows(hostile.tables, hostile.privacy)
    emails = [row[examples["names"].index("email")] for row in examples["rows"]]
    assert len(emails) == 5 and set(emails) <= set(SECOND.email) and emails[0] in hostile.to_html()
    copy = rowmint.evaluate(REAL, REAL)
    assert signoff.example_rows(copy.tables, copy.privacy) is None


def test_a_copied_rare_value_is_hidden_in_a_shown_row():
    real, fake = REAL.copy(), SECOND.copy()
    real.loc[0, ["job", "pay", "email"]] = "wombatologist", 33.333, "quixotewick@corp.io"
    fake.loc[0, ["job", "pay", "email"]] = "wombatologist", 33.333, "Quixotewick.2@example.com"
    tables = rowmint.evaluate(real, fake).tables
    hidden = hidden_cells(tables, np.flatnonzero(tables.fake.position == 0))
    assert hidden["job"] and hidden["pay"] and hidden["email"] and not hidden["age"] and not hidden["id"]


@pytest.mark.parametrize("threshold", [5, 12])
def test_no_bar_label_or_dot_stands_for_few_people(threshold):
    real = visits(120, 1)
    few = real.patient_id.isin(real.patient_id.unique()[: threshold - 1])
    real.loc[few, ["ward", "weight"]] = "Snark", np.nan
    real["scans"] = np.where(few, 3, real.patient_id % 3)
    found = rowmint.evaluate(
        real, real, entity="patient_id", target="ward", holdout=visits(40, 2).assign(scans=0), min_holders=threshold
    )
    assert "Snark" not in found.to_html()
    bars = {each.title: each for each in charts.columns(found.tables, found.fidelity)}
    assert "missing" not in bars["weight"].note
    assert [bars["ward"].real.sum(), bars["ward"].fake.sum()] == pytest.approx([1 - few.mean()] * 2)
    assert bars["scans"].real == pytest.approx(np.bincount(real.scans.clip(upper=2)) / len(real))  # the tail is pooled
    dots = [dot for side in row_map(found.tables)["sides"].values() for dot in side]
    assert min(round(share * 120) for *_, share in dots) >= threshold


def test_lines_of_histories_end_where_few_people_are_left():
    real = visits(150, 1)
    real = pd.concat([real, real[real.patient_id == 10_000].sample(30, replace=True, random_state=0)])
    evaluation = rowmint.evaluate(real, visits(150, 2), entity="patient_id")
    lines = trajectories.trajectories(evaluation.tables)
    assert lines and max(each.steps for each in lines) <= 11
    assert evaluation.to_html().count("<polyline") > 6
