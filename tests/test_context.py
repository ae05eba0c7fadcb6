"""An engine on its own: codes in and codes out, given a context and the person of each row."""

import numpy as np
import pytest

import rowmint
from rowmint.columns import UNKNOWN, Field
from rowmint.engines.base import Engine
from rowmint.table.model import split_by_person
from rowmint.training import Hardware, Run

CPU = Hardware.choose("cpu", "float32")


def category(size):
    return Field("category", size, lambda: [str(code) for code in range(size)])


def number(size):
    return Field("number", size, list, np.c_[np.arange(size), np.arange(size)].astype(float))


def fitted(fields, codes, context_fields=(), context=None, person=None, has_label=False, options=None, min_holders=5):
    person = np.arange(len(codes)) if person is None else person
    engine = Engine.of(options or rowmint.Compact(), fields, has_label, CPU, context_fields)
    engine.fit(split_by_person(codes, person, min_holders, np.random.default_rng(0)), Run(CPU, 0), context)
    return engine


CONTEXT = [number(40), category(8), category(1), category(600), *[number(10)] * 30]
FIELDS = [number(40), category(1), category(8), category(3), category(2)]


def make_rows(rows, seed):
    """A number that follows one, a category that follows one, one that follows a large one, and a rule as label."""
    rng = np.random.default_rng(seed)
    context = np.stack([rng.integers(field.size, size=rows) for field in CONTEXT], 1)
    near = (context[:, 0] + rng.integers(-2, 3, rows)).clip(0, 39)
    label = (context[:, 4] > 4) & (context[:, 5] < 7)
    return np.c_[near, np.zeros(rows, int), (3 * context[:, 1] + 1) % 8, context[:, 3] % 3, label], context


@pytest.fixture(scope="module")
def engine():
    codes, context = make_rows(8000, 0)
    return fitted(FIELDS, codes, CONTEXT, context, has_label=True)


def test_each_drawn_row_follows_its_own_context(engine):
    truth, context = make_rows(2 * engine.batch_rows, 1)
    drawn = engine.draw(len(context), np.random.default_rng(0), context=context)
    assert drawn.shape == truth.shape
    assert (drawn[:, 0] - context[:, 0]).std() < 2.5
    assert (drawn == truth)[:, 1:].mean(0).min() > 0.95


def test_completion_conditions_and_probabilities_take_a_context(engine):
    truth, context = make_rows(500, 2)
    rng, known = np.random.default_rng(0), np.full_like(truth, UNKNOWN)
    known[:, 0] = truth[:, 0]
    completed = engine.complete(known, rng, {}, context)
    assert (completed[:, 0] == truth[:, 0]).all() and (completed == truth).mean(0).min() > 0.9
    assert (engine.probabilities(truth, 4, context).argmax(1) == truth[:, 4]).mean() > 0.98
    drawn = engine.draw(500, rng, {0: 1.0 * (np.arange(40) >= 10), 4: np.array([0.0, 1.0])}, context)
    assert drawn[:, 0].min() == 10 and drawn[:, 4].all() and (drawn[:, 2] == truth[:, 2]).mean() > 0.9


def test_a_loaded_engine_draws_the_same(engine):
    loaded, context = Engine.of(engine.options, FIELDS, True, CPU, CONTEXT), make_rows(50, 3)[1]
    loaded.load(*engine.save())
    one, other = (each.draw(50, np.random.default_rng(0), context=context) for each in (engine, loaded))
    assert (one == other).all()


@pytest.mark.parametrize("context", [None, np.zeros((3, len(CONTEXT)), int), np.full((5, len(CONTEXT)), UNKNOWN)])
def test_a_context_must_be_whole(engine, context):
    with pytest.raises(ValueError, match="context"):
        engine.draw(5, np.random.default_rng(0), context=context)


@pytest.mark.parametrize("has_label", [False, True])
def test_a_lone_field_of_many_codes_can_repeat_its_context(has_label):
    rng = np.random.default_rng(0)
    context = rng.integers(400, size=(6000, 1))
    engine = fitted([category(400)], context, [category(400)], context, None, has_label, rowmint.Compact(steps=10))
    assert (engine.draw(6000, rng, context=context) == context).mean() > 0.98


def test_an_engine_that_takes_no_context_says_so():
    with pytest.raises(rowmint.RowmintError, match="Use the compact engine"):
        Engine.of(rowmint.MeTGAN(), FIELDS, False, CPU, CONTEXT)


def test_people_are_held_back_with_all_their_rows():
    person = np.random.default_rng(0).integers(100, size=50_000) * 7
    held_back = split_by_person(person[:, None], person, 5, np.random.default_rng(0)).held_back
    assert len(set(person[held_back])) == 12 and set(person[held_back]).isdisjoint(person[~held_back])


@pytest.mark.parametrize("has_label", [False, True])
def test_people_with_many_rows_are_not_memorised(has_label):
    profiles = np.random.default_rng(0).integers(6, size=(150, 8))
    person = np.repeat(np.arange(150), 20)
    engine = fitted([category(6)] * 8, profiles[person], person=person, has_label=has_label)
    drawn, as_number = engine.draw(150_000, np.random.default_rng(0)), 6 ** np.arange(8)
    assert np.isin(drawn @ as_number, profiles @ as_number).mean() <= 2 / 3000  # chance gives 0.3 / 3000
    own_answer = engine.probabilities(profiles, 7)[np.arange(150), profiles[:, 7]]
    assert own_answer.mean() < 0.25  # chance gives 0.17, and taking each row for a person over 0.9


def test_a_large_vocabulary_keeps_a_dependence_that_is_not_exact():
    rng = np.random.default_rng(0)
    zips, state_of = rng.integers(3000, size=12_000), rng.integers(30, size=3000)
    codes = np.c_[np.where(rng.random(12_000) < 0.01, 0, state_of[zips]), zips]
    states, zips = fitted([category(30), category(3000)], codes, min_holders=1).draw(12_000, rng).T
    assert (states == state_of[zips]).mean() > 0.95
    assert len(set(zips)) > 2500
