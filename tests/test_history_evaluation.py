"""Where people have several rows, fidelity is judged by people too."""

import numpy as np
import pandas as pd
import pytest
from samples import tables_of, visits

import rowmint
from rowmint.evaluation.people import PeopleFidelity


@pytest.mark.parametrize("seed", [1, 4, 7])
def test_a_second_sample_of_people_with_several_rows_passes(seed):
    real, fake, unseen = visits(150, seed), visits(150, seed + 1), visits(50, seed + 2)
    found = rowmint.evaluate(real, fake, holdout=unseen, entity="patient_id")
    assert found.fidelity.verdict == found.privacy.verdict == "pass" and found.utility.verdict in ("pass", "unknown")
    assert found.fidelity.figures["discriminator"].value < 0.62  # it would learn people who spanned its folds


def test_rows_that_are_shuffled_among_people_fail_fidelity():
    real, fake = visits(150, 1), visits(150, 2)
    fake["patient_id"] = np.random.default_rng(0).permutation(fake.patient_id)
    fidelity = rowmint.evaluate(real, fake, entity="patient_id").fidelity
    assert fidelity.verdict == "fail" and fidelity.figures["people_discriminator"].value > 0.95
    assert "follow from their earlier ones" in fidelity.reason and fidelity.figures["row_counts"].value < 0.15


def test_shuffling_fails_where_people_have_no_fixed_fact():
    def purchases(seed):
        rng = np.random.default_rng(seed)
        customer = rng.integers(60, size=3000)
        amount = (rng.normal(size=60)[customer] + rng.normal(size=3000)).round(2)
        return pd.DataFrame({"customer": customer + 100 * seed, "day": rng.integers(900, size=3000), "amount": amount})

    real, fake = purchases(1), purchases(2)
    shuffled = fake.assign(customer=fake.customer.to_numpy()[::-1])
    for table, fails in ((fake, False), (shuffled, True)):
        faults = PeopleFidelity(tables_of(real, table, entity="customer", time="day")).faults
        assert any(level >= 2 and "follow from" in text for level, text in faults) == fails


def test_people_with_too_few_rows_fail_fidelity():
    fidelity = rowmint.evaluate(
        visits(150, 1), visits(400, 2).groupby("patient_id").head(2), entity="patient_id"
    ).fidelity
    assert fidelity.verdict == "fail" and "other numbers of rows" in fidelity.reason
