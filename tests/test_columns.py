"""Every kind of column comes back right."""

import datetime as dt
import re
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import rowmint
from rowmint import RowmintError
from rowmint.columns import KINDS

N = 300
rng = np.random.default_rng(0)
DAYS = pd.Series(pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(700, size=N), "D"))
MOMENTS = DAYS + pd.to_timedelta(rng.integers(9 * 60, 17 * 60, N), "min")
AMOUNTS = pd.Series(rng.lognormal(7, 1, N).round(2))
FIRST, LAST = (
    ["Anna", "James", "Maria", "Peter", "Laura", "David"],
    [f"Zq{a}{b}ski" for a in "abcdefgh" for b in "aeiouy"],
)


def some(*values, dtype=None):
    return pd.Series([values[at] for at in rng.integers(len(values), size=N)], dtype=dtype)


def like(pattern):
    return lambda fake: all(re.fullmatch(pattern, value) for value in fake.dropna())


# name: real values, their kind, and what must be true of new ones
CASES = {
    "whole": (pd.Series(rng.integers(90, size=N, dtype="int16")), "number", lambda x: x.between(0, 89).all()),
    "cents": (AMOUNTS, "number", lambda x: (x == x.round(2)).all() and (x != x.round(1)).any()),
    "single": (AMOUNTS.astype("float32"), "number", lambda x: x.astype(str).str.fullmatch(r"\d+\.\d\d?").all()),
    "precise": (pd.Series(rng.random(N)), "number", lambda x: (x != x.round(14)).mean() > 0.9),
    "tiny": (pd.Series(rng.random(N) * 1e-20), "number", lambda x: x.nunique() > 100 and x.max() < 1e-20),
    "steps": (pd.Series(250 * rng.integers(100, size=N)), "number", lambda x: (x % 250 == 0).all()),
    "huge": (
        pd.Series(2**60 + rng.integers(100, size=N)),
        "number",
        lambda x: (x - 2**60).between(0, 99).all() and x.nunique() > 50,
    ),
    "unsigned": (
        pd.Series(np.uint64(2**63) + rng.integers(50, size=N, dtype="uint64")),
        "number",
        lambda x: x.min() >= 2**63 and x.nunique() > 20,
    ),
    "far apart": (some(2**62 + 1, -(2**62) - 1, 7), "category", lambda x: set(x) == {2**62 + 1, -(2**62) - 1, 7}),
    "nullable": (some(1, 2, 3, None, dtype="Int64"), "number", lambda x: set(x.dropna()) == {1, 2, 3}),
    "arrow": (some(1, 2, None, dtype="int32[pyarrow]"), "number", lambda x: set(x.dropna()) == {1, 2}),
    "decimal": (
        AMOUNTS.map(lambda x: Decimal(f"{x:.2f}")),
        "number",
        lambda x: {v.as_tuple().exponent for v in x} == {-2},
    ),
    "money": (AMOUNTS.map("${:,.2f}".format), "number", like(r"\$\d{1,3}(,\d{3})*\.\d\d")),
    "euros": (
        AMOUNTS.map(lambda x: f"{x:,.2f} €".translate({44: 46, 46: 44})),
        "number",
        like(r"\d{1,3}(\.\d{3})*,\d\d €"),
    ),
    "losses": ((AMOUNTS - 1000).map(lambda x: f"({-x:.0f})" if x < 0 else f"{x:.0f}"), "number", like(r"\d+|\(\d+\)")),
    "percent": (AMOUNTS.map(lambda x: f"{x % 100:.1f}%"), "number", like(r"\d+\.\d%")),
    "weight": (AMOUNTS.map("{:.1f} kg".format), "number", like(r"\d+\.\d kg")),
    "scientific": (AMOUNTS.map("{:.2e}".format), "number", like(r"\d\.\d\de\+0\d")),
    "pending": (AMOUNTS.astype(str).mask(AMOUNTS < 500, "pending"), "number", like(r"pending|\d+\.\d+")),
    "constant": (some(7.5), "number", lambda x: (x == 7.5).all()),
    "empty": (some(np.nan), "category", lambda x: x.isna().all()),
    "nothing": (some(None, dtype=object), "category", lambda x: x.isna().all()),
    "no dates": (some(None, dtype="datetime64[ns]"), "category", lambda x: x.isna().all()),
    "flag": (some(True, False), "category", lambda x: set(x) == {True, False}),
    "maybe": (some(True, False, None, dtype="boolean"), "category", lambda x: set(x.dropna()) == {True, False}),
    "boxed": (some(True, False, None, dtype=object), "category", lambda x: set(x) == {True, False, None}),
    "string": (some("a", "b", None, dtype="string"), "category", lambda x: set(x.dropna()) == {"a", "b"}),
    "words": (some("None", "NA", "x", None), "category", lambda x: set(x.dropna()) == {"None", "NA", "x"}),
    "zip": (some("02116", "10001", "94105"), "category", lambda x: set(x) == {"02116", "10001", "94105"}),
    "size": (
        some("S", "M", "L", dtype=pd.CategoricalDtype(["S", "M", "L", "XL"], True)),
        "category",
        lambda x: x.max() == "L",
    ),
    "grade": (some(1, 2, None, dtype=pd.CategoricalDtype([1, 2])), "category", lambda x: set(x.dropna()) == {1, 2}),
    "band": (pd.cut(AMOUNTS, [0, 500, 2000, 10**6]), "category", lambda x: x.nunique() == 3),
    "period": (DAYS.dt.to_period("Q"), "category", lambda x: x.nunique() == 8),
    "day": (DAYS.mask(AMOUNTS < 500), "datetime", lambda x: (x.dropna() == x.dropna().dt.normalize()).all()),
    "date": (DAYS.dt.date, "datetime", lambda x: {type(v) for v in x} == {dt.date}),
    "workday": (DAYS + pd.offsets.BDay(), "datetime", lambda x: x.dt.day_of_week.max() == 4),
    "monthly": (DAYS + pd.offsets.MonthEnd(), "datetime", lambda x: x.dt.is_month_end.all()),
    "office": (
        MOMENTS.astype("datetime64[ns]"),
        "datetime",
        lambda x: x.dt.hour.between(9, 16).all() and not x.dt.second.any(),
    ),
    "zoned": (MOMENTS.dt.tz_localize("Europe/Paris"), "datetime", lambda x: x.dt.hour.between(9, 16).all()),
    "compact": (
        DAYS.dt.strftime("%Y%m%d").astype(int),
        "datetime",
        lambda x: pd.to_datetime(x.astype(str), format="%Y%m%d").notna().all(),
    ),
    "day first": (DAYS.dt.strftime("%d/%m/%Y"), "datetime", like(r"[0-3]\d/(0\d|1[012])/202[23]")),
    "american": (
        MOMENTS.map(lambda t: f"{t.month}/{t.day}/{t:%Y %I:%M %p}".replace(" 0", " ")),
        "datetime",
        like(r"[1-9]\d?/[1-9]\d?/202\d [1-9]\d?:\d\d [AP]M"),
    ),
    "offsets": (
        MOMENTS.dt.strftime("%Y-%m-%dT%H:%M:%S") + some("+02:00", "-05:00"),
        "datetime",
        lambda x: set(x.str[19:]) == {"+02:00", "-05:00"},
    ),
    "millis": (MOMENTS.dt.strftime("%Y-%m-%d %H:%M:%S.250Z"), "datetime", like(r".{17}00\.250Z")),
    "clock": (MOMENTS.dt.strftime("%H:%M"), "datetime", like(r"(09|1[0-6]):\d\d")),
    "time": (MOMENTS.dt.time, "datetime", lambda x: all(9 <= v.hour <= 16 for v in x)),
    "duration": (MOMENTS - DAYS, "datetime", lambda x: x.between("9h", "17h").all()),
    "row": (pd.Series(range(1, N + 1)), "identifier", lambda x: x.is_unique and x.min() > N),
    "id": (
        pd.Series(rng.choice(np.arange(10**5, 10**6), N, replace=False)),
        "identifier",
        lambda x: x.is_unique and x.between(10**5, 10**6).all(),
    ),
    "invoice": (
        pd.Series([f"INV-{at:05}" for at in range(N)]),
        "identifier",
        lambda x: x.is_unique and like(r"INV-\d{5}")(x),
    ),
    "token": (
        pd.Series([str(uuid.UUID(bytes=rng.bytes(16), version=4)) for _ in range(N)]),
        "identifier",
        lambda x: x.is_unique and all(uuid.UUID(v).version == 4 for v in x),
    ),
    "guest": (some(*FIRST) + " " + some(*LAST), "personal", like(r"[A-Z]\w+ [A-Z]\w+")),
    "contact": (some(*LAST) + "@corp.io", "personal", like(r"[a-z]+\.[a-z]+\d+@example\.com")),
    "Phone No": (
        pd.Series([f"(555) {n}-{m}" for n, m in rng.integers([100, 1000], [999, 9999], (N, 2))]),
        "personal",
        like(r"\(\d{3}\) \d{3}-\d{4}"),
    ),
    "home": (some(*map(str, range(99))) + " " + some(*LAST) + " Road", "personal", like(r"\d+ \w+ \w+")),
    "apps": (
        pd.Series([", ".join(np.array(FIRST)[row]) or None for row in rng.random((N, 6)) < 0.5]),
        "set",
        lambda x: set(x.str.split(", ").explode().dropna()) == set(FIRST),
    ),
    "spot": (
        pd.Series([f"POINT ({x:.4f} {y:.4f})" for x, y in rng.normal([13.4, 52.5], 0.05, (N, 2))]),
        "point",
        like(r"POINT \(13\.\d{4} 52\.\d{4}\)"),
    ),
    "remark": (some(*LAST) + " said that " + some(*LAST) + " was late", "text", like(r"\w+( \w+){5}")),
}


@pytest.mark.parametrize("name", CASES)
def test_round_trip(name, quick, tmp_path):
    values, kind, check = CASES[name]
    quick(pd.DataFrame({name: values})).save(tmp_path / "model")
    model = rowmint.load(tmp_path / "model")
    fake = model.sample(10 * N)[name]
    assert model.describe()["columns"][0]["kind"] == kind
    assert fake.dtype == values.dtype
    assert fake.isna().mean() == pytest.approx(values.isna().mean(), abs=0.02)
    assert check(fake), fake.tolist()[:10]


def test_the_round_trip_covers_every_kind():
    assert {kind for _, kind, _ in CASES.values()} == set(KINDS)


@pytest.mark.parametrize(("entity", "suffixes"), [("guest", [".csv"]), ("none", [".parquet", ".xlsx", ".jsonl"])])
def test_every_kind_can_be_written_and_read_again(entity, suffixes, quick, tmp_path):
    real = pd.DataFrame({name: values for name, (values, _, _) in CASES.items()})
    model = quick(real, steps=1, entity=entity)
    for suffix in suffixes:
        model.sample_to(tmp_path / f"fake{suffix}", 50)
        assert rowmint.read_table(tmp_path / f"fake{suffix}").shape == (50, len(CASES))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("paid", some("yes", "no")),
        ("email_opt_in", some("yes", "no", "later")),
        ("phone_brand", some("Acme", "Bolt", "Core")),
        ("product_name", some("Red Mug", "Blue Mug", "Tea Pot")),
        ("customer", some("New", "Returning")),
        ("state", some("Georgia", "Virginia", "Ohio", "Texas", "Utah")),
        ("product_id", some(*(f"P{at}" for at in range(30)))),
    ],
)
def test_categories_that_only_sound_personal(name, values):
    assert rowmint.inspect(pd.DataFrame({name: values}))["columns"][0]["kind"] == "category"


def test_a_kind_can_be_overridden(quick):
    real = pd.DataFrame({"id": range(N), "n": some(1, 5, 9), "c": some(*LAST), "d": DAYS.dt.strftime("%Y%m%d")})
    kinds = {"id": "number", "n": "identifier", "c": "personal", "d": "number"}
    model = quick(real, columns=kinds)
    assert {column["name"]: column["kind"] for column in model.describe()["columns"]} == kinds
    assert model.sample().dtypes.equals(real.dtypes)


@pytest.mark.parametrize(
    ("table", "parameters", "message"),
    [
        (pd.DataFrame({"a": some("x", "y")}), {"columns": {"a": "number"}}, "cannot be read as number"),
        (pd.DataFrame({"a": some("x", "y")}), {"columns": {"a": "categorical"}}, "Did you mean 'category'"),
        (pd.DataFrame({"a": some("x", "y")}), {"columns": {"b": "text"}}, "no column 'b'"),
        (pd.DataFrame({"a": some("01/02/2024", "03/04/2024")}), {}, "day-first or month-first"),
        (pd.DataFrame({"a": some([1], [2])}), {}, "lists, records or bytes"),
        (pd.DataFrame({"a": ["x" * 200_000] * 10}), {}, "more than 100,000 characters"),
        (pd.DataFrame({"a": range(9)}), {}, "too few to protect"),
        (pd.DataFrame(np.zeros((10, 2001))), {}, "the limit is 2,000"),
        (pd.DataFrame([[1, 2]] * 10, columns=["a", "a"]), {}, "used twice"),
        (pd.DataFrame({"email": some(*LAST) + "@corp.io"}), {"target": "email"}, "its values are invented"),
    ],
)
def test_bad_columns(table, parameters, message, quick):
    with pytest.raises(RowmintError, match=message):
        quick(table, **parameters)
