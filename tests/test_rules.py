import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rowmint
from rowmint import RowmintError
from rowmint.plan import Plan
from rowmint.rules.grammar import parse
from rowmint.schema import Schema
from rowmint.sources import Source


@pytest.fixture(scope="module")
def orders():
    rng, rows = np.random.default_rng(0), 800
    table = pd.DataFrame({"level": rng.choice(["low", "mid", "high"], rows), "quantity": rng.integers(1, 9, rows)})
    table["level-num"] = table.level.map({"low": 1, "mid": 5, "high": 9})
    table["unit cost"] = rng.uniform(1, 50, rows).round(2)
    table["total"] = (table.quantity * table["unit cost"]).round(2).mask(rng.random(rows) < 0.1)
    table["start"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1400, size=rows), "D")
    table["end"] = (table.start + pd.to_timedelta(rng.integers(5, size=rows), "D")).mask(rng.random(rows) < 0.2)
    table["men"], table["women"] = rng.integers(500, size=(2, rows))
    table["all"] = table.men + table.women
    return table


FOUND = {"total == quantity * unit cost", "all == men + women", "level -> level-num", "start <= end"}


def test_relations_are_found(orders):
    found = set(rowmint.inspect(orders)["relations"])
    assert found >= FOUND
    assert found - FOUND <= {"unit cost <= total", "quantity <= total", "quantity < total"}


def test_relations_hold_in_every_row_of_every_engine(orders, hasty_engine, tmp_path):
    rowmint.Synthesizer(hasty_engine, seed=0).fit(orders).save(tmp_path / "model")
    fake = rowmint.load(tmp_path / "model").sample(2000)
    assert (fake["all"] == fake.men + fake.women).all()
    assert not ((fake.total - fake.quantity * fake["unit cost"]).abs() > 0.0051).any()
    assert (fake["level-num"] == fake.level.map({"low": 1, "mid": 5, "high": 9})).all()
    assert (fake.end - fake.start).dropna().dt.days.between(0, 4).all()
    assert fake["all"].max() < orders["all"].max()  # protection wins over a computed value
    assert fake.dtypes.equals(orders.dtypes)


def test_rules_leave_missing_values_alone(orders, quick):
    fake = quick(orders, steps=150).sample(4000)
    assert fake.isna().mean().tolist() == pytest.approx(orders.isna().mean().tolist(), abs=0.03)


def test_longer_sums_multiples_and_percentages_are_found():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(1, 900, size=(300, 6)), columns=list("abcdef"))
    table = table.assign(
        total=table.a + table.b + table.c, charge=(table.d * 0.17).round(2), rate=(100 * table.e / table.f).round(1)
    )
    assert {"total == a + b + c", "charge == 0.17 * d", "rate == 100 * e / f"} <= set(
        rowmint.inspect(table)["relations"]
    )


def test_a_span_and_an_age_are_found_among_many_dates():
    rng = np.random.default_rng(0)
    days = pd.DataFrame(rng.integers(15_000, size=(200, 14))).add_prefix("d")
    table = days.apply(pd.to_datetime, unit="D").join(pd.DataFrame(rng.integers(900, size=(200, 4))).add_prefix("n"))
    table["stay"], table["age"] = days.d11 - days.d9, 2019 - table.d12.dt.year
    table["d12"] = table.d12.mask(rng.random(200) < 0.4)
    found = rowmint.inspect(table)["relations"]
    assert "stay == days(d9, d11)" in found and any("age" in each and "d12" in each for each in found)


@pytest.mark.parametrize("rows", [12, 40, 1000])
def test_nothing_is_found_by_chance(rows):
    rng = np.random.default_rng(rows)
    table = pd.DataFrame(rng.integers([2, 3, 5, 50, 10**4, 2], size=(rows, 6)))
    table["rare"], table["id"], table["apart"] = np.arange(rows) < 6, range(rows), rng.integers(10**6, 10**7, rows)
    assert rowmint.inspect(table)["relations"] == []


@pytest.mark.parametrize("rules", [*itertools.permutations(["c == a + b", "d == 2 * c - 1", "a <= e"])])
def test_users_rules_compose_in_any_order(rules, quick):
    rng = np.random.default_rng(0)
    real = (
        pd.DataFrame({"a": rng.integers(50, size=25), "b": rng.integers(50, size=25)})
        .eval("c = a + b")
        .eval("d = 2 * c - 1")
    )
    real["e"] = real.a + rng.integers(40, size=25)
    fake = quick(real, rules=rules).sample(300)
    assert fake.eval("c == a + b and d == 2 * c - 1 and a <= e").all()


def test_a_rule_that_the_data_breaks_shows_the_count(orders, quick):
    count = (orders.men > orders.women).sum()
    with pytest.raises(RowmintError, match=f"broken by {count} of 800 real rows"):
        quick(orders, rules=["men <= women"])
    with pytest.raises(RowmintError, match="broken by"):
        quick(orders, rules=["level -> quantity"])


def test_relations_fix_conditioned_and_imputed_values(orders, quick):
    model = quick(orders, steps=100)
    fake = model.sample(100, where="all == 600 and end >= '2023-01-01' and level-num > 5")
    assert (fake.men + fake.women == 600).all() and (fake.end >= fake.start).all() and (fake.level == "high").all()
    gaps = orders[:50].assign(men=np.nan)
    assert model.impute(gaps).men.tolist() == model.impute(gaps, draw=True).men.tolist() == orders.men[:50].tolist()
    with pytest.raises(RowmintError, match="'level', 'level-num'"):
        model.sample(10, where="level == 'low' and level-num == 9")


@pytest.fixture(scope="module")
def fitted(orders):
    return Schema.fit(orders, Source(orders), Plan())[:2]


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("men >= 100 and level == 'low'", "men >= 100 and level == 'low'"),
        ('LEVEL = "mid" AND 100 < men <= 200', "level == 'mid' and 100 < men <= 200"),
        ("(men > 9) & (level not in ['low', 'mid'])", "men > 9 and level == 'high'"),
        ("unit cost between 5 and 10.5", "5 <= `unit cost` <= 10.5"),
        ("`level-num` in (1, 9) and end is missing", "`level-num` != 5 and end.isna()"),
        ("(men - women) * 2 > -all / 4", "(men - women) * 2 > -`all` / 4"),
        ("start < '2021-06-01' and total is not null", "start < '2021-06-01' and total.notna()"),
        ("total != 5", "total.notna()"),
        ("men < 50 or level == 'low' and women > 400", "men < 50 or (level == 'low' and women > 400)"),
        ("not (men < 50 | total > 100)", "men >= 50 and total <= 100"),
        ("if total > 100 then men < 50 and women < 400", "~(total > 100) or (men < 50 and women < 400)"),
        ("men not between 10 and 400 or end is missing", "men < 10 or men > 400 or end.isna()"),
        ("-men ^ 2 < -900 and men ** 0.5 < 10", "30 < men < 100"),
        ("year(start) == 2021 and month(start) in (1, 2)", "'2021-01-01' <= start < '2021-03-01'"),
        ("days(start, end) == 0 or years(start, '2024-06-30') > 3", "start == end or start <= '2020-06-30'"),
    ],
)
def test_the_grammar_means_what_pandas_does(text, query, fitted, orders):
    schema, values = fitted
    holds = np.logical_and.reduce([test.holds(values) for test in parse(text, schema)])
    assert orders.index[holds].equals(orders.query(query, engine="python").index)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("__import__('os').system('true')", "no column '__import__'"),
        ("level == low", "Text values go in quotes"),
        ("men > 1 or level -> men", "cannot stand under"),
        ("if men > 1", "expected 'then'"),
        ("years(men, start) > 1", "takes two dates"),
        ("men ^ men > 1", "exponent must be a number"),
        ("men >", "at the end"),
        ("level + 1 > 2", "arithmetic needs numbers"),
        ("start > 'soon'", "not a date"),
        ("1 < 2", "needs a column"),
        ("(" * 5000 + "men", "too long"),
    ],
)
def test_bad_expressions(text, message, fitted):
    with pytest.raises(RowmintError, match=message):
        parse(text, fitted[0])


WORDS = [
    "men",
    "level",
    "start",
    "total",
    "'low'",
    "''",
    "0",
    "1.5",
    "1e99",
    "9" * 19,
    "and",
    "in",
    "not",
    "is",
    "missing",
    "between",
    *"()[],+-*/<=`'",
    "==",
    "!=",
    "true",
    "or",
    "if",
    "then",
    "^",
    "year(",
    "days(",
]
operands = st.sampled_from(WORDS[:10])
likely = st.tuples(
    operands,
    st.sampled_from("+-*/<"),
    operands,
    st.sampled_from(["==", "<", "in ("]),
    operands,
    st.sampled_from(["", ")"]),
)


@given(words=st.lists(st.sampled_from(WORDS), max_size=9) | likely)
def test_any_expression_is_evaluated_or_refused(words, fitted):
    schema, values = fitted
    try:
        tests = parse(" ".join(words), schema)
    except RowmintError as error:
        assert "\n" not in str(error)
    else:
        assert all(test.holds(values).shape == (800,) for test in tests)


def test_a_determination_survives_rare_values(quick):
    item = np.random.default_rng(0).choice(60, 900, p=np.r_[[0.09] * 10, [0.002] * 50])
    group = np.where(item < 57, item % 4, item)
    real = pd.DataFrame({"item": [f"item {at}" for at in item], "group": [f"group {at}" for at in group]})
    real["title"] = "the " + real.group
    model = quick(real)
    fake = model.sample(3000)
    assert "group -> title" in model.describe()["relations"]
    assert (fake.title == ("the " + fake.group).replace("the Other", "Other")).all()
    assert (~fake.item.isin(real.item)).mean() == pytest.approx(np.mean(np.bincount(item)[item] < 5), abs=0.02)
