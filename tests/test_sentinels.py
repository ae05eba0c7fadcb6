"""Numbers that stand for an answer, such as -9 or 999, are told from measurements."""

import numpy as np
import pandas as pd
import pytest
from logic import sensors

from rowmint.columns.observed import Ranked
from rowmint.columns.sentinels import find_sentinels
from rowmint.privacy import Protection


@pytest.mark.parametrize(
    ("values", "sentinels"),
    [
        ([*range(1900, 2020)] + [0] * 50, [0]),
        ([*range(18, 80)] + [-9, -8, 999] * 9, [-9, -8, 999]),
        ([1, 2, 3, 4, 5] * 9 + [98, 99] * 5, [98, 99]),
        ([*range(40)] * 2 + [-1] * 30, [-1]),
        ([*range(18, 80)] + [-1] * 4, []),  # too few hold it
        ([*range(1, 60)] + [0] * 90, []),
        ([-2, -1, 0, 1, 2] * 20, []),
        ([*range(100)] * 5, []),
        ([0] * 500 + [*range(700, 706)], []),  # the others could not hide among each other
    ],
)
def test_sentinels(values, sentinels):
    assert find_sentinels(Ranked.of(pd.Series(values, dtype="Int64")), Protection()) == sentinels


def test_an_imputed_mean_leaves_sentinels_out(quick):
    real = sensors(np.random.default_rng(0))
    filled = quick(real).impute(pd.DataFrame({"a": [np.nan, np.nan], "b": [100, -200], "c": [100, -200], "wind": 90}))
    assert filled.a.tolist() == [pytest.approx(100, abs=15), -200]
