"""A column's domain is a plain value: it can be measured, or written down with no data."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from rowmint.columns import Draw
from rowmint.columns.binning import measure_scale
from rowmint.columns.category import Categories, Category
from rowmint.columns.forms import NumberForm, TextForm
from rowmint.columns.number import Number
from rowmint.columns.scale import Scale
from rowmint.privacy import Protection

numbers = st.lists(st.integers(-5, 5) | st.integers(-(10**9), 10**9), min_size=1, max_size=80)


@given(numbers, st.sampled_from([1, 100, 7]), st.booleans())
def test_a_scale_stays_in_the_real_range_and_decodes_into_the_bin_it_came_from(integers, divisor, protect):
    values = pd.Series(integers) / divisor
    scale, _ = measure_scale(values, Protection(5 if protect else 1))
    codes = np.arange(scale.size).repeat(3)
    decoded = scale.decode(codes, np.tile([0, 0.5, 0.999], scale.size))
    assert decoded.between(values.min(), values.max()).all()
    assert sum(scale.counts) == len(values)
    assert (scale.encode(decoded) == codes).all()


def test_declared_domains_encode_and_decode():
    scale = Scale(
        dtype="Int64", decimals=0, origin=0, low=[0, 50], high=[49, 99], grain=[1, 1], counts=[1, 1], starts=[0, 1]
    )
    age = Number(name="age", form=NumberForm(dtype="int64", plain_dtype="Int64"), has_missing=False, domain=scale)
    labels = Categories(dtype="str", labels=["no", "yes"])
    answer = Category(name="answer", form=TextForm(dtype="str"), has_missing=True, domain=labels)
    assert age.encode(pd.Series([3, 50, 140], dtype="Int64"))[:, 0].tolist() == [0, 1, 1]
    assert set(age.decode(np.ones((2000, 1), int), Draw(np.random.default_rng(0)))) == set(range(50, 100))
    assert answer.encode(pd.Series(["yes", None]))[:, 0].tolist() == [1, 2]
