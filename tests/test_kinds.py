"""Codes, sets of answers and coordinates are told from what they resemble, and keep what makes them so."""

import numpy as np
import pandas as pd
import pytest
from invention import redrawn
from scipy.spatial import KDTree

import rowmint
from rowmint.columns.answers import Listing

N = 3000
rng = np.random.default_rng(0)
APPS = ["Signal", "Email", "Maps (offline, paid)", "Radio", "Bank", "Chess"]


@pytest.fixture(autouse=True)
def same_draws_in_any_order():
    rng.bit_generator.state = np.random.default_rng(0).bit_generator.state


def among(values):
    return rng.choice(values, N)


def listed(given, answers, separator):
    return pd.Series([separator.join(np.array(answers)[row]) or None for row in given])


def kind_of(values, name="x"):
    return rowmint.inspect(pd.DataFrame({name: values}), entity="none")["columns"][0]["kind"]


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("x", among(rng.choice(np.arange(100_000, 400_000), 200)), "category"),
        ("x", among(np.r_[rng.integers(11_000, 11_200, 30), rng.integers(64_000, 64_300, 30)]), "category"),
        ("x", among(31_001 + 2 * rng.choice(200, 40)), "category"),
        ("zip", among(rng.integers(10_000, 99_999, 50)), "category"),
        ("product_id", among(np.arange(1, 400)), "category"),
        ("x", among(rng.normal(55_000, 9000, 200).round()), "number"),
        ("x", among(rng.lognormal(10, 1, 200).round()), "number"),
        ("x", among(np.arange(30_000, 90_000, 500)), "number"),
        ("x", among(np.arange(1900, 2020)), "number"),
        ("x", rng.normal(101_300, 300, N).round(), "number"),
        ("x", rng.integers(10**9, 10**10, N), "number"),
        ("x", np.sort(rng.integers(1_600_000_000, 1_700_000_000, N)), "number"),
        ("x", among(rng.integers(1_600_000_000, 1_610_000_000, 200)), "number"),
        ("x", rng.integers(1_600_000_000_000, 1_700_000_000_000, N), "number"),
        ("x", [f"{a}, {b}" for a, b in zip(among(APPS[:2] + APPS[3:]), among(["MA", "NJ", "VT"]))], "category"),
        ("x", [f"{a}, {b}" for a, b in zip(among(range(5)), among(range(5)))], "category"),
        ("x", sorted({"".join(rng.choice(list("ABCDEFGHKLMNP"), 3)) for _ in range(200)}), "identifier"),
        ("x", among([f"POINT (13.4{at}7 52.5{at}1)" for at in range(30)]), "category"),
    ],
)
def test_kinds_are_told_from_their_lookalikes(name, values, kind):
    assert kind_of(values, name) == kind


def test_codes_are_not_interpolated():
    codes = rng.choice(np.arange(100_000, 400_000), 200, replace=False)
    real = pd.DataFrame({"role": np.r_[among(codes), rng.integers(100_000, 400_000, 200)], "n": rng.random(N + 200)})
    _, fake = redrawn(real, entity="none")
    assert fake.role.isin(codes).mean() == pytest.approx(real.role.isin(codes).mean(), abs=0.01)
    assert fake.role.nunique() == pytest.approx(real.role.nunique(), rel=0.15)


@pytest.mark.parametrize("separator", [", ", ";", " | "])
def test_a_set_comes_back_as_it_was_written(separator):
    real = pd.DataFrame({"apps": listed(rng.random((N, 6)) < 0.4, APPS, separator)})
    real.loc[:3, "apps"] = f"Email{separator}Zanzibar"
    schema, fake = redrawn(real, entity="none")
    assert schema.columns[0].kind == "set" and "Zanzibar" not in schema.model_dump_json()
    assert fake.apps[4:].equals(real.apps[4:])
    assert all(set(cell.split(separator)) == {"Email", "Other"} for cell in fake.apps[:4])


@pytest.mark.parametrize(
    "answers",
    [["a) Email", "b) Maps", "c) Radio"], ["Sad :(", "Calm", "Chess"], ["Calm", "Maps (free, old (v1))", "Ok :)"]],
)
def test_only_paired_parentheses_hold_an_answer_together(answers):
    assert Listing(separator=", ").split(pd.Series([", ".join(answers)])).tolist() == answers


def test_lettered_answers_are_a_set():
    lettered = [f"{letter}) {app}" for letter, app in zip("abcdef", APPS)]
    assert kind_of(listed(rng.random((N, 6)) < 0.4, lettered, "; ")) == "set"


def test_many_tags_keep_their_shares_and_brackets():
    tags = np.array([f"tag{chr(97 + at // 26)}{chr(97 + at % 26)}" for at in range(80)])
    given = rng.random((N, 80)) < 0.6 / np.arange(1, 81) ** 0.8
    real = pd.DataFrame({"tags": [str(rng.permutation(tags[row]).tolist()) for row in given]})
    _, fake = redrawn(real, entity="none")
    assert fake.tags.str.fullmatch(r"\[('tag..'(, 'tag..')*)?\]").all()
    assert [fake.tags.str.contains(tag).mean() for tag in tags] == pytest.approx(given.mean(0), abs=0.003)


def test_answers_keep_their_ties_and_can_be_asked_for(quick):
    young = rng.random(N) < 0.5
    given = np.c_[rng.random(N) < np.where(young, 0.9, 0.1), rng.random((N, 5)) < 0.5]
    model = quick(pd.DataFrame({"young": young, "apps": listed(given, APPS, ", ")}), steps=150, entity="none")
    fake = model.sample()
    assert fake.apps.str.contains("Signal").groupby(fake.young).mean().tolist() == pytest.approx([0.1, 0.9], abs=0.07)
    assert set(model.sample(20, where="apps == 'Signal, Bank'").apps) == {"Signal, Bank"}


def shore():
    """Homes around a lake, in four districts. Four people share a remote farm."""
    angle, radius = rng.uniform(0, 2 * np.pi, N), rng.normal(0.2, 0.004, N)
    table = pd.DataFrame({"a": 47.3 + radius * np.sin(angle), "b": 8.5 + radius * np.cos(angle)}).round(5)
    table.loc[:3, ["a", "b"]] = 47.31234, 8.51234
    return table.assign(district=np.array(list("NESW"))[(angle // (np.pi / 2)).astype(int)], rent=rng.random(N))


@pytest.mark.parametrize("written", ["named", "unnamed", "POINT ({b} {a})", "({a:.5f}, {b:.5f})"])
def test_points_stay_where_real_ones_are_and_in_their_area(written):
    homes = shore()
    real = homes.rename(columns={"a": "home_lat", "b": "home_lng"}) if written == "named" else homes
    if "{" in written:
        real = homes.assign(a=[written.format(a=a, b=b) for a, b in zip(homes.a, homes.b)]).drop(columns="b")
    schema, fake = redrawn(real, shuffled=True, entity="none")  # even if an engine learns nothing
    points = fake.iloc[:, :2].to_numpy()
    if "{" in written:
        assert fake.a.str.fullmatch(r"POINT \(8\.\d+ 47\.\d+\)|\(47\.\d{5}, 8\.\d{5}\)").all()
        points = np.sort(fake.a.str.extract(r"([\d.]+)\D+([\d.]+)").astype(float))[:, ::-1]
    distances, nearest = KDTree(homes[["a", "b"]]).query(points)
    assert np.quantile(distances, 0.99) < 0.006 and distances.max() < 0.04 and (distances == 0).mean() < 0.002
    assert (homes.district.to_numpy()[nearest] == fake.district).mean() > 0.9
    centres = np.array([ellipse[:2] for area in schema.ties[0].patches for ellipse in area.ellipses])
    assert nearest.min() > 3 and np.hypot(centres.max(1) - 47.31234, centres.min(1) - 8.51234).min() > 0.1


def test_a_condition_on_one_coordinate_holds(quick):
    fake = quick(shore(), entity="none").sample(300, where="a > 47.4 and district == 'N'")
    assert (fake.a > 47.4).all() and (fake.district == "N").all()
    assert (np.hypot(fake.a - 47.3, fake.b - 8.5) > 0.17).mean() > 0.9


def test_a_person_with_many_rows_keeps_one_home_on_the_map(quick):
    real = shore()[:400].assign(patient=range(1000, 1400)).loc[np.arange(400).repeat(3)].assign(rent=rng.random(1200))
    fake = quick(real.rename(columns={"a": "lat", "b": "lon"})).sample()
    assert fake.groupby("patient")[["lat", "lon"]].nunique().max(axis=None) == 1
    assert (np.hypot(fake.lat - 47.3, fake.lon - 8.5) > 0.15).mean() > 0.95


def test_two_measures_are_no_map():
    real = pd.DataFrame(rng.normal([50, 20], 2, (N, 2)).round(5), columns=["a", "b"])
    assert redrawn(real.assign(A=rng.random(N)))[0].ties == []


def test_nested_lists_keep_their_brackets_whole_and_a_lone_answer_stays_alone(quick):
    rng = np.random.default_rng(0)
    fillings = ["Rice", "Beans", "Cheese", "Lettuce", "Corn", "Tofu [new]"]
    picks = [rng.choice(fillings, rng.integers(2, 5), replace=False) for _ in range(200)]
    cells = [f"[{first}, [{', '.join(rest)}]]" for first, *rest in picks] + ["NULL"] * 60
    fake = quick(pd.DataFrame({"choice": cells}), entity="none").sample(400).choice
    assert "NULL" in set(fake) and fake[fake != "NULL"].str.fullmatch(r"\[.*\]").all()
    assert {answer for cell in fake[fake != "NULL"] for answer in cell[1:-1].split(", ")} - {""} == set(fillings)
