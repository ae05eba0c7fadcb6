"""Each kind of logic is found by itself, and holds in every row of an engine that has hardly trained."""

import logging
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import rowmint
from rowmint.columns.observed import Ranked
from rowmint.columns.sentinels import find_sentinels
from rowmint.plan import Plan
from rowmint.privacy import Protection
from rowmint.rules import find_rules
from rowmint.rules.grammar import parse
from rowmint.schema import Schema
from rowmint.sources import Source

ROWS = 600


def days(rng, start, span):
    return pd.Series(pd.Timestamp(start) + pd.to_timedelta(rng.integers(span, size=ROWS), "D"))


def whole_years(start, end):
    return end.dt.year - start.dt.year - (end.dt.strftime("%m%d") < start.dt.strftime("%m%d"))


def amounts(rng, mean=100):
    return pd.Series(rng.gamma(9, mean / 9, ROWS).round(2))


def skip_logic(rng):
    home, age = rng.choice(["rents", "owns", "with family"], ROWS), rng.integers(5, 80, ROWS)
    note = pd.Series([f"ref-{at:05}" for at in rng.permutation(ROWS)])
    table = pd.DataFrame({"rent": amounts(rng).where(home == "rents"), "home": home, "age": age})
    return table.assign(deposit=amounts(rng).where(home == "rents"), pay=amounts(rng).where(age >= 16)).assign(
        deed=note.where(home == "owns")
    )


def sensors(rng):
    is_down = rng.random(ROWS) < 0.1
    return pd.DataFrame({name: amounts(rng).mask(is_down, -200) for name in "abc"}).assign(wind=amounts(rng))


def smokers(rng):
    smokes = rng.random(ROWS) < 0.3
    habit = np.where(smokes, "now", rng.choice(["never", "once"], ROWS))
    return pd.DataFrame({"habit": habit, "daily": rng.integers(1, 40, ROWS) * smokes})


def renovations(rng):
    built = rng.integers(1900, 2000, ROWS)
    renovated = np.where(rng.random(ROWS) < 0.25, rng.integers(built, 2001), 0)
    return pd.DataFrame({"built": built, "renovated": renovated})


def dummies(rng):
    choices = pd.DataFrame({"zone": rng.choice([*"abcde"], ROWS), "trade": rng.choice([*"abcd"], ROWS)})
    flags = pd.get_dummies(choices).drop(columns="trade_a")
    return flags[rng.permutation(flags.columns)].assign(spend=amounts(rng))


def bands(rng):
    table = pd.DataFrame({"weight": rng.normal(75, 12, ROWS).round(1), "height": rng.normal(1.7, 0.1, ROWS).round(2)})
    table["bmi"] = (table.weight / table.height**2).round(1)
    return table.assign(band=np.select([table.bmi < 20, table.bmi < 30], ["low", "mid"], "high"))


def ages(rng):
    table = pd.DataFrame({"born": days(rng, "1940-01-01", 15_000), "seen": days(rng, "2015-01-01", 3000)})
    return table.assign(age=whole_years(table.born, table.seen), month=table.seen.dt.month)


def ages_at_export(rng):
    born = days(rng, "1940-01-01", 20_000)
    return pd.DataFrame({"born": born, "age": whole_years(born, pd.Series(pd.Timestamp("2024-03-01"), born.index))})


def stays(rng):
    start = days(rng, "2020-01-01", 900) + pd.to_timedelta(rng.integers(24 * 60, size=ROWS), "min")
    table = pd.DataFrame({"start": start, "nights": rng.geometric(0.2, ROWS)})
    end = start.dt.normalize() + pd.to_timedelta(table.nights, "D") + pd.to_timedelta(rng.integers(8, 12, ROWS), "h")
    return table.assign(start=start.dt.tz_localize("Asia/Tokyo"), end=end.dt.tz_localize("Asia/Tokyo"))


def deadlines(rng):
    due = days(rng, "2023-01-10", 300)
    early = pd.to_timedelta(rng.geometric(0.3, ROWS) - 1, "D") - pd.to_timedelta(rng.integers(8, 22, ROWS), "h")
    return pd.DataFrame({"sent": due - early, "due": due})


def wages(rng):
    table = pd.DataFrame({"plan": rng.choice(["hourly", "agency", "fixed"], ROWS), "hours": rng.integers(5, 50, ROWS)})
    table["rate"] = amounts(rng, 20)
    return table.assign(pay=(table.hours * table.rate).round(2).where(table.plan != "fixed", amounts(rng, 500)))


def matches(rng):
    table = pd.DataFrame({"home": rng.poisson(4, ROWS), "away": rng.poisson(4, ROWS)})
    return table.assign(result=np.select([table.home > table.away, table.home < table.away], ["won", "lost"], "drawn"))


def typing_errors(rng):
    table = pd.DataFrame({"school": rng.integers(6, 19, ROWS), "work": rng.integers(45, size=ROWS)})
    table["age"] = table.school + table.work + 6
    table.loc[[3, 17], "age"] += 40
    return table


def questionnaire(rng):
    items = pd.DataFrame(rng.integers(4, size=(ROWS, 20))).add_prefix("q")
    return items.assign(score=items.sum(axis="columns"), mood=items.iloc[:, :3].mean(axis="columns").round(2))


def temperatures(rng):
    celsius = rng.normal(15, 8, ROWS).round(1)
    return pd.DataFrame({"celsius": celsius, "fahrenheit": (1.8 * celsius + 32).round(1)})


def staff(rng):
    title = rng.integers(40, size=ROWS)
    department = (title + rng.integers(2, size=ROWS) * (title % 2)) % 20
    return pd.DataFrame({"title": [f"{each}th clerk" for each in title], "unit": [*map(chr, 97 + department)]})


def is_near(one, other, slack=0.0051):
    return (one - other).abs() <= slack


class Kind(NamedTuple):
    make: Callable
    found: str
    holds: Callable


KINDS = [
    Kind(
        skip_logic,
        "if age <= 15 then pay is missing",
        lambda t: (
            (t.rent.notna() == (t.home == "rents"))
            & (t.deposit.isna() == t.rent.isna())
            & (t.pay.isna() == (t.age < 16))
            & (t.deed.notna() == (t.home == "owns"))
        ),
    ),
    Kind(sensors, "if a == -200 then c == -200", lambda t: t.eq(-200).sum(axis="columns").isin([0, 3])),
    Kind(smokers, "if habit in ('never', 'once') then daily == 0", lambda t: (t.habit == "now") == (t.daily > 0)),
    Kind(
        renovations,
        "if renovated != 0 then built <= renovated",
        lambda t: (t.renovated == 0) | (t.renovated >= t.built),
    ),
    Kind(
        dummies,
        "exactly one of zone_",
        lambda t: t.filter(like="zone").sum(axis="columns").eq(1) & t.filter(like="trade").sum(axis="columns").le(1),
    ),
    Kind(
        bands,
        "bmi -> band (cut at 20, 30)",
        lambda t: (
            is_near(t.bmi, t.weight / t.height**2, 0.0501)
            & (t.band == np.select([t.bmi < 20, t.bmi < 30], ["low", "mid"], "high"))
        ),
    ),
    Kind(
        ages,
        "age == years(born, seen)",
        lambda t: (t.age == whole_years(t.born, t.seen)) & (t.month == t.seen.dt.month),
    ),
    Kind(
        ages_at_export,
        "age == years(born, '2024-03-01",
        lambda t: t.age == whole_years(t.born, pd.Series(pd.Timestamp("2024-03-01"), t.index)),
    ),
    Kind(
        stays,
        "nights == days(start, end)",
        lambda t: t.nights == (t.end.dt.normalize() - t.start.dt.normalize()).dt.days,
    ),
    Kind(deadlines, "days(sent, due) >= 0", lambda t: (t.due - t.sent.dt.normalize()).dt.days.between(0, 30)),
    Kind(
        wages,
        "if plan in ('agency', 'hourly') then pay == hours * rate",
        lambda t: (t.plan == "fixed") | is_near(t.pay, t.hours * t.rate),
    ),
    Kind(
        matches,
        "if result == 'won' then away < home",
        lambda t: np.sign(t.home - t.away) == t.result.map({"won": 1, "drawn": 0, "lost": -1}),
    ),
    Kind(typing_errors, "age == school + work + 6 (2 real rows break it)", lambda t: t.age == t.school + t.work + 6),
    Kind(
        questionnaire,
        "mood == (q0 + q1 + q2) / 3",
        lambda t: (t.score == t.filter(like="q").sum(axis="columns")) & is_near(t.mood, (t.q0 + t.q1 + t.q2) / 3),
    ),
    Kind(
        temperatures, "fahrenheit == 1.8 * celsius + 32", lambda t: is_near(t.fahrenheit, 1.8 * t.celsius + 32, 0.0501)
    ),
]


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


def found_in(table):
    schema, values, protection = Schema.fit(table, Source(table), Plan())
    return *find_rules(schema, values, [], protection), values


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
def households():
    rng = np.random.default_rng(0)
    sex, age = rng.choice(["F", "M"], 2000), rng.uniform(0, 80, 2000).round(1)
    spouse = np.where(sex == "F", "wife", "husband")
    return pd.DataFrame(
        {"sex": sex, "age": age, "role": np.where((age > 20) & (rng.random(2000) < 0.6), spouse, "child")}
    )


def test_pairs_that_nobody_has_are_avoided_and_shares_stay(households, quick):
    model = quick(households, steps=2)
    fake = model.sample(4000)
    assert ["sex", "role"] in model.describe()["exclusions"]
    assert fake.query("sex == 'M' and role == 'wife' or age < 14 and role != 'child'").empty
    assert fake.age.mean() == pytest.approx(households.age.mean(), abs=1)
    assert (fake.role == "child").mean() == pytest.approx((households.role == "child").mean(), abs=0.02)
    assert set(model.impute(pd.DataFrame({"sex": [None] * 9, "age": 40.0, "role": "wife"})).sex) == {"F"}


def test_a_condition_may_ask_for_a_pair_that_nobody_has(households, quick, caplog):
    with caplog.at_level(logging.INFO, "rowmint"):
        fake = quick(households).sample(20, where="sex == 'M' and role == 'wife'")
    assert len(fake) == 20 and "20 rows have a pair of values that no real row has" in caplog.text


def test_exclusions_seldom_turn_away_unseen_rows():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(3000, 1)) + 0.5 * rng.normal(size=(3000, 25))).round(3)
    schema, rules, _ = found_in(table[:1500])
    assert rules.exclusions.pairs
    assert rules.enforce(schema.parse(table[1500:]), {}, schema, 1500).mean() > 0.9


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
