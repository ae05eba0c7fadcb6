"""Dates over many years keep their place in the year, though a bin of the timeline spans several months."""

import numpy as np
import pandas as pd
import pytest

import rowmint

DAYS = pd.Series(pd.date_range("1970-03-10", "2019-10-20")).sample(1000, random_state=0, ignore_index=True)


@pytest.mark.parametrize("unit", ["D", "M"])
def test_what_follows_the_season_still_does(unit):
    days = DAYS.dt.to_period(unit).dt.to_timestamp()
    noise = np.random.default_rng(0).normal(0, 3, len(days))
    real = pd.DataFrame({"day": days, "degrees": (10 - 10 * np.cos(days.dt.month / 1.91) + noise).round(1)})
    fake = rowmint.Synthesizer(seed=0, entity="none").fit(real).sample()
    assert fake.degrees.corr(-np.cos(fake.day.dt.month / 1.91)) > 0.85
    assert fake.day.between(days.min(), days.max()).all() and fake.day.dt.year.nunique() > 45


def test_no_date_falls_out_of_season(quick):
    days = pd.Series(pd.date_range("1960-01-01", "2019-12-31"))
    real = pd.DataFrame({"day": days[days.dt.month.isin([12, 1, 2])].sample(600, random_state=0)})
    model = quick(real, entity="none")
    assert model.sample().day.dt.month.isin([12, 1, 2]).mean() > 0.95
    assert model.sample(50, where="day >= '2015-01-01'").day.min() >= pd.Timestamp("2015-01-01")


def test_a_few_people_keep_every_month(quick):
    fake = quick(pd.DataFrame({"born": DAYS[:50]}), entity="none").sample(1000)
    assert fake.born.dt.month.nunique() == 12


def test_the_month_does_not_blur_the_date():
    count = (DAYS - DAYS.min()).dt.days + np.random.default_rng(0).normal(0, 20, len(DAYS)).round()
    real = pd.DataFrame({"count": count, "day": DAYS})
    model = rowmint.Synthesizer(seed=0, entity="none", target="day").fit(real)
    assert (model.predict(real) - real.day).abs().mean().days < 90
