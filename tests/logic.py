"""Tables that each follow one kind of logic."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowmint.plan import Plan
from rowmint.rules import find_rules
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


def weather(rng):
    low = rng.integers(10, 70, ROWS)
    high = low + rng.integers(3, 25, ROWS)
    return pd.DataFrame({"mean": (low + high + 1) // 2, "low": low, "high": high})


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
    Kind(weather, "mean == (high + low) / 2", lambda t: is_near(t["mean"], (t.low + t.high) / 2, 0.501)),
]


def found_in(table):
    schema, values, protection = Schema.fit(table, Source(table), Plan())
    return *find_rules(schema, values, [], protection), values
