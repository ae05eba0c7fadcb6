"""Values are read however they are spelled, and written the same way."""

import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from babel.dates import format_datetime

import rowmint
from rowmint.columns.forms import Habits, infer_form
from rowmint.columns.forms.infer import READERS
from rowmint.columns.forms.ticks import DAY
from rowmint.privacy import Protection

DAYS = pd.Series(pd.date_range("2021-01-03 08:05:09", periods=60, freq="293h"))
ORDINALS = {1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}


@pytest.mark.parametrize(
    ("usual", "rare", "spelling"),
    [
        ([f"{at}.5" for at in range(60)], ["unknown"] * 12, "unknown"),
        ([f"{at}.5" for at in range(60)], [f"{at}.25 zł" for at in range(12)], "zł"),
        (
            [f"{day}+01:00" for day in DAYS],
            [f"2021-03-{day} 10:00:00+05:45" for day in range(10, 22)],
            "+05:45",
        ),
    ],
)
def test_a_spelling_is_kept_only_if_enough_people_hold_it(usual, rare, spelling):
    raw = pd.Series(usual + rare)
    form = infer_form(raw, Habits(), from_file=True)
    two_people = np.r_[2 + np.arange(len(usual)), np.arange(len(rare)) % 2]
    assert spelling in form.protected(raw, Protection(5)).model_dump_json()
    assert spelling not in form.protected(raw, Protection(5, two_people)).model_dump_json()
    assert form.protected(raw, Protection(5, two_people)).parse(raw).equals(form.parse(raw))


def in_language(pattern, locale):
    return [format_datetime(day, pattern, locale=locale) for day in DAYS]


SPELLINGS = {
    **{
        pattern: DAYS.dt.strftime(pattern).tolist()
        for pattern in [
            *("%Y-%m-%d", "%d.%m.%y", "%m/%d/%Y %I:%M %p", "%d-%b-%y", "%B %d, %Y", "%a, %d %b %Y %H:%M:%S GMT"),
            *("%Y年%m月%d日", "%Y年%m月%d日 %H時%M分%S秒", "%Y년 %m월 %d일", "%Y. %m. %d.", "%Y:%m:%d %H:%M:%S"),
            *("%d/%b/%Y:%H:%M:%S +0000", "[%d/%b/%Y:%H:%M:%S -0700]", "%a %b %d %H:%M:%S %Y", "%d.%m.%Y %H.%M.%S"),
            *("%a %b %d %H:%M:%S +0000 %Y", "%Y-%m-%d %H:%M:%S CET", "%Y-%m-%d %H:%M:%S,%f", "%Y-%m-%d_%H-%M-%S"),
            *("%G-W%V-%u", "%GW%V%u", "%Y%m%d", "%d%m%Y", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S", "%Y%m%d%H%M%S%f"),
            *("%Y%m%dT%H%M%SZ", "%Y%m%d%H%M%S.%f", "%Y%m%d_%H%M", "%B %d, %Y at %I:%M %p", "%d/%m/%Y %Hh%M"),
            "%Y_%m_%d",
        ]
    },
    **{
        f"{pattern} in {locale}": in_language(pattern, locale)
        for pattern, locale in [
            *(("d MMMM y", locale) for locale in ("fr", "it", "pl", "tr", "nl", "uk", "el", "hi")),
            *(("d. MMMM y", "de"), ("EEEE, d. MMMM y", "de"), ("d 'de' MMMM 'de' y", "es"), ("d MMM y", "fr")),
            *(("d MMMM y 'г'.", "ru"), ("y. MMMM d.", "hu"), ("EEEE d MMMM y 'à' HH:mm", "fr"), ("dd-MMM-yy", "es")),
            *(("y年M月d日", "ja"), ("y/M/d ah:mm:ss", "zh"), ("y. M. d a h:mm:ss", "ko"), ("d MMM y", "en_GB")),
            *(("M/d/y H:mm", "en"), ("M/d/yy HH:mm", "en"), ("y-M-d", "en"), ("y年M月d日 EEEE", "zh")),
        ]
    },
    "capitals": DAYS.dt.strftime("%d%b%Y:%H:%M:%S").str.upper().tolist(),
    "ordinals": [f"{day.day}{ORDINALS.get(day.day, 'th')} {day:%B %Y}" for day in DAYS],
    "milliseconds": DAYS.dt.strftime("%Y%m%d%H%M%S250").tolist(),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_dates_are_read_and_written_as_they_are_spelled(name):
    raw = pd.Series(SPELLINGS[name])
    form = infer_form(raw, Habits(), from_file=True)
    form = type(form).model_validate_json(form.model_dump_json())
    assert form.type == "date"
    assert form.to_local(form.parse(raw)).floordiv(DAY).tolist() == (DAYS - pd.Timestamp(0)).dt.days.tolist()
    assert form.spell(form.parse(raw)).tolist() == raw.tolist()


@pytest.mark.parametrize(
    ("words", "first"),
    [
        (DAYS.dt.strftime("%G-W%V"), "2020-12-28"),
        (DAYS.dt.strftime("Week %V %G"), "2020-12-28"),
        (DAYS.dt.to_period("Q").astype(str), "2021-01-01"),
        (DAYS.dt.strftime("%Y年%m月"), "2021-01-01"),
        (in_language("LLLL y", "cs"), "2021-01-01"),
        (pd.period_range("2019-03", periods=40, freq="M").strftime("%Y%m"), "2019-03-01"),
    ],
)
def test_a_span_of_days_stands_for_its_first(words, first):
    raw = pd.Series(words)
    form = infer_form(raw, Habits(), from_file=True)
    assert form.typed(form.parse(raw))[0] == pd.Timestamp(first)
    assert form.spell(form.parse(raw)).tolist() == raw.tolist()


@pytest.mark.parametrize(
    "words",
    [
        [f"INV-2021-01-{day:02}" for day in range(1, 29)],
        [f"2021-01-05-{serial:03}" for serial in range(40)],
        [f"01.02.03.{at % 20:02}.{at:02}" for at in range(40)],
        [f"{at} Baker Street, 20{at:02}" for at in range(40)],
        [f"Round {at % 30 + 1}, {1980 + at}" for at in range(40)],
        [str(202101 + at) for at in range(40)],
        [str(20210105000000 + 7 * at) for at in range(40)],
        [f"{2000 + at}.{at % 12 + 1:02}" for at in range(40)],
        [f"{2000 + at}-{at + 1:02}" for at in range(40)],
    ],
)
def test_what_only_resembles_dates_is_neither_read_as_dates_nor_refused(words):
    assert infer_form(pd.Series(words), Habits(), True, READERS).type != "date"


@pytest.mark.parametrize(
    "words",
    [
        [f"令和{day.year - 2018}年{day.month}月{day.day}日" for day in DAYS],
        in_language("d MMMM y", "sw"),
        *(in_language(pattern, locale) for pattern, locale in [("d MMMM G y", "th"), ("d MMMM, y", "vi")]),
        DAYS.dt.strftime("%b %d %H:%M:%S").tolist(),
        [*DAYS.dt.strftime("%Y-%m-%d"), *(f"2021-02-{day}" for day in range(30, 38))],
    ],
)
def test_dates_that_cannot_be_read_are_refused_by_name_but_can_be_looked_at(words, tmp_path):
    pd.DataFrame({"seen": words, "n": 1}).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(rowmint.RowmintError, match="'seen' holds dates"):
        rowmint.inspect(tmp_path / "t.csv")
    assert rowmint.inspect(tmp_path / "t.csv", columns={"seen": "category"})["columns"][0]["kind"] == "category"
    assert rowmint.read_table(tmp_path / "t.csv").seen.tolist() == words


def test_a_narrow_space_in_a_date_is_a_space():
    raw = DAYS.dt.strftime("%m/%d/%Y, %I:%M:%S\u202f%p")
    form = infer_form(raw, Habits(), from_file=True)
    assert form.typed(form.parse(raw)).tolist() == DAYS.tolist()


def test_arrows_uuids_come_back_as_uuids(quick):
    held = pd.arrays.ArrowExtensionArray(pa.array([token.bytes for token in TOKENS], pa.uuid()))
    fake = quick(pd.DataFrame({"token": held, "n": COUNTS})).sample().token
    assert {type(value) for value in fake} == {uuid.UUID} and not set(fake) & set(TOKENS)


def test_one_impossible_date_is_a_stray():
    raw = pd.Series(["2021-02-30", *DAYS.dt.strftime("%Y-%m-%d")])
    assert infer_form(raw, Habits(), True, READERS).parse(raw).isna().tolist() == [True] + [False] * len(DAYS)


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        (["1.1", "1.9", "1.10"], "text"),
        (["3.8", "3.9", "3.10", "3.11"], "text"),
        (["1.5", "1.50", "2.25"], "number"),
        (["1.10", "1.20", "1.30"], "number"),
        (["1.1", "1.10", "1.05"], "number"),
        (["18.00.00", "09.30.15"], "clock"),
        (["1:26.572", "12:05.010", "0:59.900"], "clock"),
        (["01:26.5", "00:09.0"], "clock"),
        (["9.580", "26.898", "1:00.000", "1:02:03.400"], "clock"),
        (["1:26.572", "75.300"], "text"),
        (["1.44.22", "2.15.31"], "text"),
    ],
)
def test_versions_numbers_and_clocks_are_told_apart(words, kind):
    form = infer_form(pd.Series(words), Habits(), from_file=True)
    assert form.type == kind
    assert kind == "number" or form.spell(form.parse(pd.Series(words))).tolist() == words


rng = np.random.default_rng(0)
TOKENS = [uuid.UUID(bytes=rng.bytes(16), version=4) for _ in range(120)]
COUNTS = rng.integers(1, 99, 120) * (rng.random(120) < 0.3)
HELD = {
    "months": pd.period_range("2000-01", periods=120, freq="M"),
    "weeks": pd.Series(pd.period_range("2000-01", periods=120, freq="W")).mask(COUNTS > 50),
    "fiscal": pd.period_range("1990-01", periods=120, freq="Q-MAR"),
    "hours": pd.period_range("2000-01", periods=120, freq="h"),
    "counts": pd.arrays.SparseArray(COUNTS),
    "gaps": pd.arrays.SparseArray(np.where(COUNTS, COUNTS / 4, np.nan)),
    "zeros": pd.arrays.SparseArray(COUNTS / 4, fill_value=0.0),
    "flags": pd.arrays.SparseArray(COUNTS > 0),
    "token": TOKENS,
    "shop": [TOKENS[at % 3 if at > 3 else at + 3] for at in range(120)],
    "amount": [Decimal(f"{count}.10{'0' * 16}") for count in COUNTS],
}


def test_periods_sparse_columns_uuids_and_decimals_come_back_as_such(quick, tmp_path):
    real = pd.DataFrame(HELD)
    quick(real, entity="none").save(tmp_path / "model")
    model = rowmint.load(tmp_path / "model")
    fake = model.sample()
    assert fake.dtypes.tolist() == real.dtypes.tolist()
    assert fake.months.between(real.months.min(), real.months.max()).all() and fake.months.nunique() > 30
    assert {type(value) for value in [*fake.token, *fake.shop]} == {uuid.UUID}
    assert not set(fake.token) & set(TOKENS)
    assert all(value * 100 % 1 == 0 for value in fake.amount)
    assert model.impute(real).dtypes.tolist() == real.dtypes.tolist()
    for name in ("t.csv", "t.parquet", "t.xlsx", "t.json", "t.feather"):
        model.sample_to(tmp_path / name)
        assert rowmint.read_table(tmp_path / name).shape == real.shape
        assert quick(tmp_path / name, steps=1, entity="none").sample().shape == real.shape


@pytest.mark.parametrize("strays", [[], ["####", "?!"], ["11111"]])
def test_a_spreadsheets_day_numbers_are_read_among_dates(strays):
    dates = [f"6/{day}/2015" for day in range(11, 31)]
    raw = pd.Series([*map(str, range(42165, 42200)), *dates, *strays])
    form = infer_form(raw, Habits(), from_file=True)
    assert form.spell(form.parse(raw))[[0, 20, 35]].tolist() == ["6/10/2015", "6/30/2015", "6/11/2015"]


def test_numbers_of_other_years_are_no_days():
    raw = pd.Series([*map(str, range(10001, 10030)), *(f"6/{day}/2015" for day in range(11, 31))])
    assert infer_form(raw, Habits(), from_file=True).type == "text"


def test_one_number_of_another_year_is_a_stray_among_dates():
    raw = pd.Series([*DAYS.dt.strftime("%Y-%m-%d"), "11111"])
    assert infer_form(raw, Habits(), True, READERS).parse(raw).isna().tolist() == [False] * len(DAYS) + [True]


def test_a_stopwatch_counts_minutes_and_seconds():
    raw = pd.Series(["9.58", "59", "1:26.50", "1:27", "1:00:00.25"])
    assert (infer_form(raw, Habits(), from_file=True).parse(raw) / 1e6).tolist() == [9.58, 59, 86.5, 87, 3600.25]
