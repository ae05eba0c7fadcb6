"""The privacy verdict sees each kind of leak, and takes no coincidence for one."""

import numpy as np
import pandas as pd
import pytest
from faker.providers.person.en_US import Provider as Names
from samples import REAL, SECOND, UNSEEN, profiles, tables_of, visits, with_people

import rowmint
from rowmint.evaluation import Privacy


def privacy(real, fake, holdout=None, **choices):
    return Privacy(tables_of(real, fake, holdout, **choices), keys=(), sensitive=())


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
    assert privacy(REAL, COPIES[name], holdout).verdict == "fail"


@pytest.mark.parametrize(("copied", "verdict"), [(0, "pass"), (500, "fail")])
def test_meeting_real_rows_on_a_grid_is_no_copying(copied, verdict):
    """There is one real row for each shop and week, and a closed shop's row holds nothing else."""
    rng = np.random.default_rng(0)

    def rows(cells):
        sales = pd.Series(rng.lognormal(8, 1, len(cells)).round(2)).mask(cells % 50 < 5)
        return pd.DataFrame({"shop": cells % 50, "week": cells // 50, "sales": sales})

    real = rows(rng.permutation(5000))
    fake = pd.concat([rows(rng.integers(5000, size=4000 - copied)), real[:copied]])
    assert privacy(real[:4000], fake, real[4000:]).verdict == verdict


def answers(rows, columns, levels, seed, name="answer"):
    cells = np.random.default_rng(seed).choice(list("abcdefgh"[:levels]), (rows, columns))
    return pd.DataFrame(cells).add_prefix(name)


def test_a_copy_of_coarse_columns_among_noise_fails():
    real, unseen = answers(600, 8, 6, 0), answers(200, 8, 6, 1)
    tables = [each.join(answers(len(each), 20, 4, 2 + at, "noise")) for at, each in enumerate((real, real, unseen))]
    found = privacy(*tables)
    assert found.verdict == "fail" and found.figures["exact_copies"].value == 0


def test_near_copies_among_noise_fail():
    rng = np.random.default_rng(0)
    real, fake, unseen = rng.normal(size=(3, 600, 20))
    fake[:120, :8] = real[:120, :8] + rng.normal(0, 0.01, (120, 8))
    found = privacy(real, fake, unseen[:200])
    assert found.verdict == "fail" and "repeat much of one real row" in found.reason


@pytest.mark.parametrize("rows_each", [1, 8])
def test_real_combinations_fail_though_nobody_is_recognised(rows_each):
    def table(people, seed):
        rows = people.loc[people.index.repeat(rows_each)].reset_index(drop=True)
        return rows.join(answers(len(rows), 10, 5, seed))

    real, strangers, unseen = profiles(200, 0), profiles(200, 1), table(profiles(100, 2), 2)
    assert privacy(table(real, 0), table(strangers, 1), unseen, entity="none").verdict == "pass"
    found = privacy(
        table(real, 0), table(pd.concat([real[:80], strangers[80:]], ignore_index=True), 1), unseen, entity="none"
    )
    assert found.verdict == "fail" and "'born', 'salary'" in found.reason


def test_a_holdout_of_the_same_people_is_no_control():
    table = visits(150, 1).sample(frac=1, random_state=0)
    real, holdout = table[200:], table[:200]
    holdout = holdout[holdout.patient_id.isin(real.patient_id)]
    honest = privacy(real, visits(150, 2), holdout, entity="patient_id")
    assert honest.verdict == "unknown" and "shares people" in honest.reason
    copied = real.assign(patient_id=real.patient_id + 500_000, ward="A", day=1)
    assert privacy(real, copied, holdout, entity="patient_id").verdict == "fail"


@pytest.mark.parametrize("columns", [["age", "job", "pay", "height cm"], list(REAL)], ids=["cells", "identifiers"])
def test_real_rows_in_the_holdout_are_left_out(columns):
    evaluation = rowmint.evaluate(REAL[columns], SECOND[columns], holdout=pd.concat([UNSEEN, REAL[:200]])[columns])
    assert len(evaluation.tables.holdout) == 400 and "200 of its 600 rows" in evaluation.privacy.notes[0]


def test_tables_that_each_number_their_people_from_one_share_nobody():
    real, fake, unseen = (visits(150, seed).eval("patient_id = patient_id % 10000") for seed in (1, 2, 3))
    found = privacy(real, fake, unseen, entity="patient_id")
    assert found.verdict == "pass" and "shares" not in " ".join(found.notes)


def test_copied_people_fail_membership_by_person():
    real = visits(150, 1)
    found = privacy(real, real.assign(patient_id=real.patient_id + 500_000), visits(50, 2), entity="patient_id")
    assert found.verdict == "fail" and found.figures["people_membership_auc"].value > 0.95


def test_common_names_are_invented_by_chance_but_odd_ones_are_not():
    rng = np.random.default_rng(0)
    common = rng.permutation(list(Names.last_names))
    real, fake, unseen = REAL[:400], SECOND[:400], UNSEEN[:100].assign(last_name=common[400:500])
    fresh = fake.assign(last_name=rng.choice(common, 400))
    assert privacy(real.assign(last_name=common[:400]), fresh, unseen).verdict == "pass"
    odd = [name + "wick" for name in common[:400]]
    assert privacy(real.assign(last_name=odd), fake.assign(last_name=odd), unseen).verdict == "fail"
    on_their_own_rows = fake.assign(last_name=common[:400], pay=real.pay)
    assert privacy(real.assign(last_name=common[:400]), on_their_own_rows, unseen).verdict == "fail"


def test_kept_and_dropped_columns_are_no_leak():
    fake = SECOND.assign(email=REAL.email)
    assert privacy(REAL, fake, UNSEEN, drop="email").verdict == "pass"
    assert privacy(REAL, fake, UNSEEN, keep="email").verdict == "pass"


@pytest.mark.parametrize(("share", "low", "high"), [(0, 0, 0.08), (0.5, 0.25, 0.6), (1, 0.95, 1)])
def test_each_risk_follows_the_share_of_people_who_are_copied(share, low, high):
    rng = np.random.default_rng(0)
    real, fake, unseen = rng.normal(size=(3, 1000, 6))
    fake[: int(share * 1000)] = real[: int(share * 1000)]
    figures = privacy(real, fake, unseen[:400]).figures
    for name in ("singling_out", "linkability", "inference"):
        assert low <= figures[name].value <= high


@pytest.mark.parametrize(("copies", "verdict"), [(0, "pass"), (60, "warn")])
def test_a_few_near_copies_warn_though_noise_takes_them_off_the_grid(copies, verdict):
    rng = np.random.default_rng(0)
    cells = np.c_[rng.normal(size=(3000, 3)).round(3), rng.integers(5, size=(3000, 2)) / 2]
    real, second, holdout = (pd.DataFrame(each, columns=list("abcde")) for each in np.split(cells, 3))
    noisy = real[:copies] + rng.normal(size=(copies, 5)) * [0.03, 0.03, 0.03, 0.1, 0.1]
    assert privacy(real, pd.concat([noisy, second[copies:]]), holdout).verdict == verdict
