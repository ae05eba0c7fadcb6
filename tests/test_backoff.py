"""A table of counts keeps each share, and holds only what enough people have."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowmint.columns.backoff import ESCAPE, Backoff
from rowmint.privacy import Protection

events = st.lists(st.tuples(*[st.integers(0, 3)] * 3, st.integers(0, 12)), min_size=1, max_size=200)


@given(events)
def test_a_backoff_table_holds_only_what_enough_people_share(events):
    features, outcomes, person = np.hsplit(np.array(events), [2, 3])
    table = Backoff.fit(features, outcomes[:, 0], [[0, 1], [0], []], Protection(3, person[:, 0]))
    for level in table.levels:
        contexts = np.array(level.contexts, int).reshape(len(level.features), len(level.sizes)).T.repeat(level.sizes, 0)
        for context, outcome in zip(contexts, level.outcomes):
            holding = (features[:, level.features] == context).all(1) & (outcomes[:, 0] == outcome)
            assert outcome == ESCAPE or len(set(person[holding, 0])) >= 3


def test_backing_off_keeps_each_outcomes_share():
    rng = np.random.default_rng(0)
    features = rng.zipf(1.5, (4000, 1))
    outcomes = (features[:, 0] + rng.zipf(2, 4000)) % 10
    drawn = Backoff.fit(features, outcomes, [[0], []], Protection()).draw(features.repeat(20, 0), rng.random(80_000))
    assert np.bincount(drawn) / 80_000 == pytest.approx(np.bincount(outcomes) / 4000, abs=0.005)
