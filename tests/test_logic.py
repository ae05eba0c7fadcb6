"""Each kind of logic is found by itself, and holds in every row of an engine that has hardly trained."""

import numpy as np
import pandas as pd
import pytest
from logic import (
    KINDS,
    ROWS,
    ages_at_export,
    bands,
    days,
    deadlines,
    found_in,
    is_near,
    renovations,
    sensors,
    skip_logic,
    staff,
    wages,
)

import rowmint
from rowmint.rules.grammar import parse


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.make.__name__)
def test_logic_is_found_and_kept(kind, quick, tmp_path):
    real = kind.make(np.random.default_rng(0))
    assert kind.holds(real).mean() > 0.99
    quick(real).save(tmp_path / "model")
    model = rowmint.load(tmp_path / "model")
    assert any(each.startswith(kind.found) for each in model.describe()["relations"]), model.describe()["relations"]
    fake = model.sample(1500, seed=0)
    assert kind.holds(fake).all()
    assert fake.dtypes.equals(real.dtypes)
    assert fake.isna().mean().tolist() == pytest.approx(real.isna().mean().tolist(), abs=0.05)

    sound = real[kind.holds(real)][:60]
    for name in (real.columns[0], real.columns[-1]):
        assert kind.holds(model.sample(given=sound[[name]], seed=0)).mean() > 0.95
    holes = np.random.default_rng(1).random(sound.shape) < 0.25
    assert kind.holds(model.impute(sound.convert_dtypes().mask(holes), seed=0).astype(real.dtypes)).mean() > 0.95


@pytest.mark.parametrize("make", [skip_logic, sensors, renovations, ages_at_export, deadlines, wages, bands])
def test_a_formula_reads_back_as_a_rule(make):
    schema, rules, values = found_in(make(np.random.default_rng(0)))
    formulas = [each for each in rules.relations if each.text and each.kind in ("formula", "consequence")]
    scrambled = {
        name: each.sample(frac=1, random_state=at, ignore_index=True) for at, (name, each) in enumerate(values.items())
    }
    assert formulas
    for formula in formulas:
        [test] = parse(formula.text, schema)
        assert np.array_equal(~test.negation().holds(scrambled), formula.holds(scrambled))
        assert not formula.holds(scrambled).all()


def test_tendencies_are_not_taken_for_logic():
    rng = np.random.default_rng(0)
    age, group = rng.uniform(10, 90, 3000).round(1), rng.integers(30, size=3000)
    table = pd.DataFrame(
        {"age": age, "group": [f"g{each}" for each in group], "other": rng.normal(80, 12, 3000).round(1)}
    )
    table["fading"] = pd.Series(rng.normal(size=3000)).mask(rng.logistic(40, 5, 3000) > age)
    table["sparse"] = pd.Series(rng.normal(size=3000)).mask(rng.random(3000) < 0.9)
    table["counts"] = rng.poisson(0.1 + group / 30)
    assert rowmint.inspect(table)["relations"] == []


def test_a_clock_reading_is_its_hour_and_minute_and_no_sum_is_fitted_to_rounding(quick):
    rng = np.random.default_rng(0)
    hour, minute, delay = rng.integers(5, 24, 3000), rng.integers(60, size=3000), rng.exponential(40, 3000).round()
    late = (delay + rng.normal(0, 4, 3000) - minute / 15).round()
    table = pd.DataFrame({"clock": 100 * hour + minute, "delay": delay, "late": late, "hour": hour})
    [relation] = rowmint.inspect(table)["relations"]
    assert relation.startswith("clock -> hour (cut at 600, 700")
    table["minute"] = minute
    assert rowmint.inspect(table)["relations"] == ["clock == 100 * hour + minute"]
    fake = quick(table).sample(1000)
    assert (fake.clock // 100 == fake.hour).all() and (fake.clock % 100 == fake.minute).all()


@pytest.mark.parametrize("formula", ["gross - 2 * fee", "gross - fee - tax"])
def test_a_rounded_difference_stays_the_result(formula):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform([100, 0, 0], [500, 30, 50], (800, 3)).round(2), columns=["gross", "fee", "tax"])
    table["net"] = table.eval(formula).round()
    assert rowmint.inspect(table)["relations"] == [f"net == {formula}"]


def test_a_total_that_hardly_varies_is_drawn_and_a_part_follows_from_it(hasty_engine):
    """Otherwise nearly every drawn row misses the total's range, and the rows of zeros take their place."""
    rng = np.random.default_rng(0)
    sand = rng.uniform(10, 90, 1500).round(3)
    table = pd.DataFrame({"sand": sand, "clay": (100 - sand + rng.normal(0, 0.05, 1500)).round(3)})
    table[rng.random(1500) < 0.1] = 0
    table["total"] = (table.sand + table.clay).round(3)
    fake = rowmint.Synthesizer(hasty_engine, seed=0).fit(table).sample(1500)
    assert np.allclose(fake.total, fake.sand + fake.clay)
    assert (fake.total == 0).mean() == pytest.approx(0.1, abs=0.04)
    assert fake.total[fake.total > 0].std() == pytest.approx(0.05, abs=0.015)


def test_an_order_under_a_condition_leaves_out_the_class_of_its_exceptions():
    rng = np.random.default_rng(0)
    is_up, is_manual = rng.random((2, 1200)) < [[0.5], [0.03]]
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(60 * 86_400, size=1200), "s")
    seconds = rng.integers(60, 9 * 86_400, 1200) * np.where(is_up, 1, -1)
    seconds[np.flatnonzero(is_up & is_manual)[:5]] = -3600
    table = pd.DataFrame({"way": np.where(is_up, "up", "down"), "entry": np.where(is_manual, "manual", "auto")})
    relations = rowmint.inspect(table.assign(a=start, b=start + pd.to_timedelta(seconds, "s")))["relations"]
    assert "if way == 'up' and entry != 'manual' then a < b" in relations


def test_the_years_of_dates_are_not_multiplied():
    """Where three years are mostly the same, one is the square of the second over the third."""
    rng = np.random.default_rng(0)
    ordered = days(rng, "2003-01-01", 880)
    shipped, due = (ordered + pd.to_timedelta(rng.integers(*span, ROWS), "D") for span in ((1, 5), (6, 9)))
    relations = rowmint.inspect(pd.DataFrame({"ordered": ordered, "due": due, "shipped": shipped}))["relations"]
    assert relations and not any("year(" in each for each in relations), relations


def test_exceptions_that_a_label_marks_are_no_typing_errors(quick):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"before": rng.integers(500, 9000, 2000), "spent": rng.integers(500, size=2000)})
    table["fraud"] = np.arange(2000) < 16
    table["after"] = table.before - table.spent * ~table.fraud
    fake = quick(table).sample(4000)
    assert (fake.after == fake.before - fake.spent)[~fake.fraud].all()
    assert (fake.after == fake.before - fake.spent)[fake.fraud].mean() < 0.5


def test_categories_keep_their_real_pairs_and_shares(quick):
    real = staff(np.random.default_rng(0))
    fake = quick(real).sample(3000)
    pairs = set(zip(real.title, real.unit))
    assert np.mean([each in pairs for each in zip(fake.title, fake.unit)]) > 0.97
    for name in real:
        assert real[name].value_counts(normalize=True).sub(fake[name].value_counts(normalize=True)).abs().sum() < 0.25


def test_a_label_that_is_spread_over_all_keys_keeps_its_share(quick):
    towns = np.repeat([f"{letter}{other}ton" for letter in "ABCDEFGHIJ" for other in "aeiou"], 12)
    real = pd.DataFrame({"born": towns, "lives": np.where(np.arange(600) % 12 < 4, "abroad", towns)})
    fake = quick(real, entity="none").sample()
    assert (fake.lives == "abroad").mean() == pytest.approx(1 / 3, abs=0.05)
    assert ((fake.lives == fake.born) | (fake.lives == "abroad")).all()


def test_only_pairs_that_enough_people_hold_are_stored():
    real = staff(np.random.default_rng(0))
    real.loc[:3, ["title", "unit"]] = "0th clerk", "k"
    [pairs] = found_in(real)[1].relations
    for family in pairs.families:
        held = (real.title == pairs.keys[family.key]) & real.unit.isin(pairs.labels[family.start : family.stop])
        assert held.sum() >= 5


def test_a_cut_is_no_real_value():
    rng = np.random.default_rng(0)
    pay = rng.uniform(20_000, 90_000, ROWS).round(2)
    [ranges] = found_in(pd.DataFrame({"pay": pay, "high": pay > 51_234.56}))[1].relations
    assert ranges.cuts[0] % 10 == 0 and ranges.cuts[0] not in pay


@pytest.fixture(scope="module")
def invoices():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"quantity": rng.integers(1, 9, ROWS), "price": rng.uniform(1, 99, ROWS).round(2)})
    table["net"] = (table.quantity * table.price).round(2)
    table["tax"] = (0.19 * table.net).round(2)
    table["total"] = (table.net + table.tax).round(2)
    return table, rowmint.Synthesizer(rowmint.Compact(steps=60), seed=0).fit(table)


def adds_up(t):
    return is_near(t.net, t.quantity * t.price) & is_near(t.tax, 0.19 * t.net) & is_near(t.total, t.net + t.tax)


def test_steering_the_end_of_a_chain(invoices):
    real, model = invoices
    fake = model.sample(300, where="total > 400")
    assert adds_up(fake).all() and fake.total.min() > 400
    assert fake.total.median() == pytest.approx(real.total[real.total > 400].median(), rel=0.1)
    completed = model.sample(given=real[["total"]][:100])
    assert adds_up(completed).mean() > 0.95 and completed.total.equals(real.total[:100])


def test_rows_without_a_solution_are_counted(invoices, caplog):
    real, model = invoices
    given = real[["net", "tax"]][:50].assign(tax=lambda t: t.tax.mask(t.index < 3, 1.0))
    completed = model.sample(given=given)
    assert f"In {(~adds_up(completed)).sum()} of 50 rows" in caplog.text
    assert "3 break 'tax == 0.19 * net'" in caplog.text
    assert is_near(completed.total, completed.net + completed.tax).all()


@pytest.mark.parametrize(
    ("rule", "query"),
    [
        ("if kind == 'a' then x < 3", "kind != 'a' or x < 3"),
        ("if kind == 'b' then z == x + y and w is missing", "kind != 'b' or (z == x + y and w.isna())"),
        ("kind != 'b' or z == x + y", "kind != 'b' or z == x + y"),
        ("not (kind == 'a' and x >= 3)", "kind != 'a' or x < 3"),
    ],
)
def test_users_conditional_rules_are_kept(rule, query, quick):
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.integers(9, size=(24, 4)), columns=[*"xyzw"]).assign(kind=[*"abc"] * 8)
    real.loc[real.kind == "a", "x"] %= 3
    real = real.assign(z=real.z.mask(real.kind == "b", real.x + real.y), w=real.w.mask(real.kind == "b"))
    fake = quick(real, rules=[rule]).sample(300)
    assert len(fake.query(query, engine="python")) == 300 and set(fake.kind) == {"a", "b", "c"}


def test_a_sum_of_parts_that_were_each_rounded_is_kept(quick):
    home, away, spent = np.random.default_rng(0).normal(10, 4, (3, 600))
    real = pd.DataFrame({"total": home + away, "home": home, "away": away, "spent": spent, "left": home + away - spent})
    fake = quick(real.round(1)).sample()
    assert (fake.total - fake.home - fake.away).abs().max() < 0.11
    assert (fake.total - fake.spent - fake.left).abs().max() < 0.11


def test_a_sum_that_errs_on_one_side_is_no_rounded_one():
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.integers(300, size=(600, 2)), columns=["a", "b"])
    real["total"] = real.a + real.b - (rng.random(600) < 0.3)
    assert not any("==" in each for each in rowmint.inspect(real, entity="none")["relations"])
