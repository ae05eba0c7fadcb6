"""A table whose numbers fall into clusters keeps the effects within them."""

import numpy as np
import pandas as pd
import pytest
from samples import make_birds

import rowmint


def depth_effects(birds):
    terms = pd.get_dummies(birds[["length", "wing", "species"]]).astype(float)
    return pd.Series(np.linalg.lstsq(terms, birds.depth)[0], terms.columns)


@pytest.fixture(scope="module")
def classifier():
    return rowmint.Synthesizer(target="species", seed=0).fit(make_birds())


@pytest.mark.parametrize(("target", "rows"), [("species", 300), ("ringed", 300), (None, 300), ("species", 12_000)])
def test_effects_within_clusters_are_kept(target, rows):
    real = make_birds(rows)
    fake = rowmint.Synthesizer(target=target, seed=0).fit(real).sample(max(rows, 3000))
    ours, theirs = depth_effects(real), depth_effects(fake)
    assert list(fake) == list(real)
    assert theirs.wing == pytest.approx(ours.wing, rel=0.25)
    assert theirs.species_c - theirs.species_a == pytest.approx(ours.species_c - ours.species_a, rel=0.15)


def test_classes_keep_their_shares_and_can_be_asked_for_and_predicted(classifier):
    real, unseen = make_birds(), make_birds(seed=1)
    shares = [each.species.value_counts(normalize=True).sort_index() for each in (real, classifier.sample(3000))]
    pd.testing.assert_series_equal(*shares, atol=0.02)
    fake = classifier.sample(300, where="species == 'b' and wing > 195")
    assert set(fake.species) == {"b"} and fake.wing.min() > 195
    assert fake.length.mean() == pytest.approx(real.query("species == 'b' and wing > 195").length.mean(), abs=1)
    assert (classifier.predict(unseen.drop(columns="species")) == unseen.species).mean() > 0.93


def test_a_rare_class_keeps_its_share():
    real = make_birds(800, seed=3)
    real.loc[:9, ["length", "depth", "wing"]] += [9, -3, -14]
    real.loc[:9, "species"] = "d"
    fake = rowmint.Synthesizer(target="species", seed=3).fit(real).sample(20_000)
    assert (fake.species == "d").mean() == pytest.approx(10 / 800, rel=0.2)


def test_a_class_that_is_asked_for_follows_its_rule_as_other_rows_do():
    rng = np.random.default_rng(0)
    z, near, other = rng.normal(size=(3, 1000))
    real = pd.DataFrame({"x": 10 * z + 50, "y": z + 0.6 * near, "w": other}).round(2)

    def grades(table):
        return np.array([*"abc"])[np.digitize(table.x + 3 * table.w, [45, 56])]

    model = rowmint.Synthesizer(target="grade", seed=0).fit(real.assign(grade=grades(real)))
    usual, asked = model.sample(6000).query("grade == 'b'"), model.sample(2500, where="grade == 'b'")
    assert model._model.engine.class_first
    assert (grades(asked) != "b").mean() == pytest.approx((grades(usual) != "b").mean(), abs=0.015)


def test_the_saved_model_draws_the_same_rows_and_takes_new_options(classifier, tmp_path):
    classifier.save(tmp_path / "birds")
    loaded = rowmint.load(tmp_path / "birds")
    pd.testing.assert_frame_equal(loaded.sample(seed=1), classifier.sample(seed=1))
    spreads = [loaded.set_options(temperature=each).sample(1000).groupby("species").depth.std() for each in (1, 0.3)]
    assert spreads[1].mean() < 0.9 * spreads[0].mean()


def test_options_for_sampling_do_not_change_what_is_learnt(classifier):
    other = rowmint.Synthesizer(rowmint.Compact(temperature=0.3, draws="independent"), target="species", seed=0)
    other.fit(make_birds()).set_options(temperature=1, draws="stratified")
    pd.testing.assert_frame_equal(other.sample(3000, seed=1), classifier.sample(3000, seed=1))


@pytest.mark.parametrize("tied", ["price", "flag"])
def test_a_quantity_of_few_values_or_a_tie_to_one_number_leaves_the_order_alone(tied, quick):
    rng = np.random.default_rng(0)
    level = rng.integers(7 if tied == "price" else 2, size=400)
    shifts = np.outer(level, [1, 1, 0] if tied == "price" else [3, 0, 0])
    real = pd.DataFrame((shifts + rng.normal(size=(400, 3))).round(2)).assign(**{tied: level})
    assert quick(real)._model.engine.fields[-1].name == tied


@pytest.mark.parametrize("numbers", [3, 40])
def test_classes_that_chance_separates_leave_the_order_alone(numbers, quick):
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.normal(size=(70, numbers)).round(2)).assign(kind=rng.choice([*"abcd"], 70))
    assert quick(real)._model.engine.fields[-1].name == "kind"
