"""Numbers in text files are read as their authors meant them, or asked about."""

import re

import numpy as np
import pandas as pd
import pytest

from rowmint import RowmintError, inspect, read_table


def test_a_stray_among_numbers_is_named_and_does_not_spoil_the_column(quick, tmp_path, caplog):
    (tmp_path / "table.csv").write_text("amount,n\nabout 12,1\n" + "".join(f"{at * 7.5},1\n" for at in range(60)))
    assert read_table(tmp_path / "table.csv").amount[0] == "about 12"
    assert "stays text, since it holds 'about 12'" in caplog.text
    model = quick(tmp_path / "table.csv")
    assert model.sample().amount.dtype == float
    assert "rare stray text is read as missing" in model.describe()["columns"][0]["protection"]


@pytest.mark.parametrize(("sign", "letters"), [("", ["K", "M", "B"]), ("$", ["k", "m", "bn"])])
def test_numbers_that_are_cut_short_are_learnt_in_full_and_written_short(sign, letters, quick, tmp_path):
    cells = [f"{sign}{at / 10:g}{letter}" for letter in letters for at in range(11, 900, 13)] + [f"{sign}950"] * 9
    (tmp_path / "real.csv").write_text("\n".join(["gross", *cells]))
    assert read_table(tmp_path / "real.csv").gross[[0, 69, 138, 207]].tolist() == [1100, 1.1e6, 1.1e9, 950]
    quick(tmp_path / "real.csv").sample_to(tmp_path / "fake.csv")
    fake = (tmp_path / "fake.csv").read_text().split()[1:]
    assert {re.fullmatch(rf"{re.escape(sign)}\d{{1,3}}(?:\.\d{{1,3}})?(\D*)", each)[1] for each in fake} == {
        "",
        *letters,
    }


@pytest.mark.parametrize("others", [[], ["5k", "10k"], ["7K", *map(str, range(100, 200))]])
def test_a_letter_that_could_be_a_unit_or_end_a_code_is_no_magnitude(others, tmp_path):
    (tmp_path / "t.csv").write_text("\n".join(["x", *(f"{at}m" for at in range(1, 30)), *others]))
    assert read_table(tmp_path / "t.csv").x[0] == "1m"


def test_thousands_of_thousands_are_left_as_text(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f'"${at:,}K",0.5\n' for at in range(100, 5000, 77)))
    assert read_table(tmp_path / "t.csv").x.iloc[-1] == "$4,951K"


@pytest.mark.parametrize("grouped", [1, 90])
def test_thousands_are_marked_if_most_real_ones_are(grouped, quick, tmp_path):
    cells = [f'"{1234 * at:,}"' if at <= grouped else str(1234 * at) for at in range(1, 101)]
    (tmp_path / "t.csv").write_text("x,y\n" + "".join(f"{cell},0.5\n" for cell in cells))
    quick(tmp_path / "t.csv").sample_to(tmp_path / "fake.csv")
    assert ('"' in (tmp_path / "fake.csv").read_text()) == (grouped == 90)


def test_a_common_sign_for_a_withheld_number_is_written_again(quick, tmp_path):
    (tmp_path / "t.csv").write_text("\n".join(["x", *map(str, range(0, 900, 9)), *["**"] * 25]))
    quick(tmp_path / "t.csv", entity="none").sample_to(tmp_path / "fake.csv")
    assert (tmp_path / "fake.csv").read_text().count("**") == pytest.approx(25, abs=2)


@pytest.mark.parametrize(
    ("cells", "options", "numbers"),
    [
        (["$4,000", "$2,700"], {}, [4000, 2700]),
        (["1,250", "800"], {}, [1250, 800]),
        (["1,250", "800"], {"decimal": ","}, [1.25, 800]),
        (["1,250", "0,800"], {}, [1.25, 0.8]),
        (["1,5-", "2"], {}, [-1.5, 2]),
    ],
)
def test_numbers_between_semicolons(cells, options, numbers, tmp_path):
    (tmp_path / "t.csv").write_text("a;b\n" + "".join(f"{cell};x\n" for cell in cells))
    assert read_table(tmp_path / "t.csv", **options).a.tolist() == numbers


@pytest.mark.parametrize(
    ("delimiter", "cells", "other", "numbers"),
    [
        ("\t", ["1,042", "2,317"], "3,5", [1.042, 2.317]),
        (";", ["1,042", "2,317"], "3.5", [1042, 2317]),
        (";", ["1.042", "987"], "3,5", [1042, 987]),
        ("\t", ["1,042", "98"], "x", [1042, 98]),
        ("\t", ["1.042", "2.317"], "x", [1.042, 2.317]),
        ("\t", ["1,042", "2,317"], "x", None),
        (";", ["1,042", "987"], "x", None),
        (";", ["1,042", "987"], "3,5", None),
        (";", ["1.250", "800"], "3.5", None),
    ],
)
def test_three_digits_after_a_mark_are_settled_by_the_file_or_asked_about(delimiter, cells, other, numbers, tmp_path):
    (path := tmp_path / "t.txt").write_text(
        f"a{delimiter}b\n" + "".join(f"{cell}{delimiter}{other}\n" for cell in cells)
    )
    if numbers:
        assert read_table(path).a.tolist() == numbers
    else:
        with pytest.raises(RowmintError, match="--decimal"):
            read_table(path)
        assert read_table(path, decimal=",").a[0] in (1.042, 1250)


@pytest.mark.parametrize(
    ("cells", "are_versions"),
    [
        (["1.1", "1.2", "1.100"], True),
        (["1.98", "1.99", "1.100"], True),
        ([f"2.{minor}" for minor in range(350)], True),
        (["1.5", "1.500", "2.25"], False),
        (["1.100", "1.101", "1.110"], False),
        (["1.5", "1.50", "1.99"], False),
    ],
)
def test_long_versions_stay_apart(cells, are_versions, tmp_path):
    (tmp_path / "t.csv").write_text("\n".join(["release", *cells]))
    assert read_table(tmp_path / "t.csv").release.tolist() == (cells if are_versions else list(map(float, cells)))


@pytest.mark.parametrize("unit", [" visits", " mg/dL", " kB (packed)", " Jahre", " kg"])
def test_any_unit_is_set_aside_and_written_again(unit, quick):
    numbers = pd.Series(np.random.default_rng(0).integers(2, 90, 400))
    real = pd.DataFrame({"n": numbers, "text": numbers.astype(str) + unit})
    fake = quick(real).sample()
    assert fake.text.equals(fake.n.astype(str) + unit)


def test_a_limit_may_have_a_unit(quick):
    real = pd.DataFrame({"age": [f"{at} yrs" for at in range(20, 90)] * 4 + ["90+ yrs"] * 20})
    assert set(quick(real).sample(50, where="age > 89").age) == {"90+ yrs"}


def test_cents_keep_their_last_zero_beside_whole_amounts(quick):
    real = pd.DataFrame({"fee": [f"${at / 4:.2f}".removesuffix(".00") for at in range(40, 400)]})
    fees = quick(real).sample().fee
    assert fees.str.fullmatch(r"\$\d+(\.\d\d)?").all() and fees.str.endswith(".50").any()
    assert not fees.str.endswith(".00").any()


def test_a_unit_has_its_singular_and_stays_in_a_file_read_whole(quick, tmp_path):
    cells = ["1 visit"] * 30 + [f"{at} visits" for at in range(2, 40)] * 6
    (tmp_path / "real.csv").write_text("\n".join(["seen", *cells]))
    assert read_table(tmp_path / "real.csv").seen.tolist() == cells
    assert set(quick(tmp_path / "real.csv").sample(20, where="seen < 2").seen) == {"1 visit"}


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("header", "usual", "others", "kind"),
    [
        ("x", "{} visits", [*map(str, range(60))], "number"),
        ("x", "{} million", [f"{at}.5 billion" for at in range(10)], "category"),
        ("x", "{}", ["XS", "S", "M", "L", "XL"] * 10, "category"),
        ("address", "{} Elm Street", [], "personal"),
    ],
)
def test_only_one_scale_is_a_number(header, usual, others, kind, step):
    cells = [*map(usual.format, range(100, 700, 2)), *others] * 2
    assert inspect(pd.DataFrame({header: cells[::step]}), entity="none")["columns"][0]["kind"] == kind
