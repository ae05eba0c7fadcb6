"""Values are read however they are spelled, and written the same way."""

import numpy as np
import pandas as pd
import pytest

from rowmint.columns.forms import Habits, infer_form
from rowmint.privacy import Protection

DAYS = pd.Series(pd.date_range("2021-01-03 08:05:09", periods=60, freq="293h"))


@pytest.mark.parametrize(
    ("usual", "rare", "spelling"),
    [
        ([f"{at}.5" for at in range(60)], ["refused"] * 12, "refused"),
        ([f"{at}.5" for at in range(60)], [f"{at}.25 zł" for at in range(12)], "zł"),
        (
            [f"{day}+01:00" for day in DAYS],
            [f"2021-03-{day} 10:00:00+05:45" for day in range(10, 22)],
            "+05:45",
        ),
    ],
)
def test_a_spelling_is_kept_only_if_enough_people_hold_it(usual, rare, spelling):
    raw = pd.Series(usual + rare)
    form = infer_form(raw, Habits(), from_file=True)
    two_people = np.r_[2 + np.arange(len(usual)), np.arange(len(rare)) % 2]
    assert spelling in form.protected(raw, Protection(5)).model_dump_json()
    assert spelling not in form.protected(raw, Protection(5, two_people)).model_dump_json()
    assert form.protected(raw, Protection(5, two_people)).parse(raw).equals(form.parse(raw))
