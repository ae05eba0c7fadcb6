"""Under differential privacy no cell may change how another is read, or stop the fit."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_series_equal

from rowmint.columns.datetime import to_local
from rowmint.columns.forms import BooleanForm, ClockForm, DateForm, NumberForm, TextForm
from rowmint.columns.forms.number_patterns import NUMBER
from rowmint.private.cells import plain_values
from rowmint.private.people import row_hashes

FORMS = {
    "decimals": NumberForm(dtype="float64"),
    "decimal comma": NumberForm(dtype="float64", decimal=","),
    "keys": NumberForm(dtype="int64", plain_dtype="Int64"),
    "packed dates": DateForm(dtype="int64", formats=["%Y%m%d"], holder="integer"),
    "zoned times": DateForm(dtype="object", zone="America/New_York"),
    "clock": ClockForm(dtype="timedelta64[us]"),
    "boolean": BooleanForm(dtype="bool"),
    "text": TextForm(dtype="str", trim=True),
}
# Columns of objects, as JSON gives them.
USUAL = [
    ["1", "2.5", "9007199254740993", "a", "10:30", "2020-01-01 10:00:00", "1500-01-01", None],
    [20200101, 9007199254740993],
    [True, False],
    [dt.datetime(2020, 1, 1)],
]
ODD = ["--5", "(-5)", "1,00,000", "1e999", "-9223372036854775809", "a\0b", "\ud800", b"\xff", 10**400, 1.5, [1]]
ODD += ["2020-01-01 10:00:00.123456789", "9999-12-31 23:59:59", dt.datetime(2020, 1, 1, tzinfo=dt.UTC)]
ODD += ["<0.5", ">9223372036854775807", "<0", "<inf", "5+"]


def read(form, cells):
    values = plain_values(form, pd.Series(cells, dtype=object), is_quantity=False)
    if form.type == "date":
        values = pd.Series(to_local(form, values.fillna(0)))
    return values.to_frame("value").assign(hash=row_hashes({0: values}, np.arange(len(values))))


@pytest.mark.parametrize("name", FORMS)
def test_an_odd_cell_leaves_the_others_as_they_were(name):
    for usual in USUAL:
        alone = read(FORMS[name], usual)
        for odd in ODD:
            assert read(FORMS[name], [odd, *usual])[1:].reset_index(drop=True).equals(alone), odd


@pytest.mark.parametrize("decimal", ".,")
@settings(max_examples=25)
@given(st.data())
def test_whatever_passes_for_a_number_is_read_as_one(decimal, data):
    words = data.draw(st.lists(st.from_regex(NUMBER[decimal].replace(r"\d", "[0-9]"), fullmatch=True), max_size=3))
    assert not NumberForm(dtype="float64", decimal=decimal).parse(pd.Series(words, dtype="str")).hasnans


def test_a_whole_number_is_the_same_key_with_a_decimal_point():
    keys = plain_values(FORMS["keys"], pd.Series(["12", "12.0", "12.5", "9007199254740993"]), is_quantity=False)
    assert_series_equal(keys, pd.Series([12, 12, None, 9007199254740993], dtype="Int64"))
