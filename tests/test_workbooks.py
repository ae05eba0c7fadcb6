"""What a sheet shows is what is read, and what it cannot hold is never lost in silence."""

import datetime as dt
import tempfile
import zipfile

import pandas as pd
import pytest
import xlsxwriter
from conftest import SALES

from rowmint import RowmintError, read_table
from rowmint.sources import Style, check_table_output, write_table

MOMENTS = pd.Series(
    pd.to_datetime(["2024-01-31 10:00:00.250", "2024-02-13 23:59:59.999", "2024-03-01"], format="ISO8601")
)


@pytest.mark.parametrize(
    "values",
    [
        pd.to_datetime(["1850-06-01", "1900-01-15", "1900-03-01", "1975-02-02"]),
        pd.to_datetime(["1899-12-31 08:30", "1950-01-01 09:15"]),
        MOMENTS,
        MOMENTS + pd.Timedelta(7, "us"),
        pd.to_timedelta(["1.25s", "26h 0.5s", "-90s"]),
        [2**60 + 1, 7],
        ["x" * 32_767, "=1+1"],
    ],
)
def test_values_survive_a_workbook(values, tmp_path):
    write_table([pd.DataFrame({"value": values, "n": 1})], tmp_path / "t.xlsx", Style())
    assert read_table(tmp_path / "t.xlsx").value.tolist() == list(values)


def test_a_time_of_day_keeps_its_fraction(tmp_path):
    write_table([pd.DataFrame({"at": [dt.time(9, 30, 1, 500_000), dt.time(10)]})], tmp_path / "t.xlsx", Style())
    assert read_table(tmp_path / "t.xlsx")["at"].tolist() == [pd.Timedelta("9:30:01.5"), pd.Timedelta("10h")]


def test_zeros_that_a_format_shows_are_read(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(1, 1, ["zip", "ssn", "n"])
        for at, code in enumerate(["00000", r"000\-00\-0000", "0.00"], 1):
            sheet.write_column(2, at, [2116, 10001], book.add_format({"num_format": code}))
    expected = {"zip": ["02116", "10001"], "ssn": ["000-00-2116", "000-01-0001"], "n": [2116, 10001]}
    assert read_table(tmp_path / "t.xlsx").to_dict("list") == expected


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ([pd.DataFrame({"note": ["x" * 32_768]})], "'note' has a cell of more than 32,767"),
        ([pd.DataFrame({"n": range(600_000)})] * 2, "at most 1,048,575 rows"),
    ],
)
def test_what_a_sheet_cannot_hold_is_refused_and_leaves_nothing(tables, message, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with pytest.raises(RowmintError, match=message):
        write_table(tables, tmp_path / "t.xlsx", Style())
    assert not list(tmp_path.iterdir())


def test_too_many_rows_can_be_refused_before_any_is_drawn(tmp_path):
    check_table_output(tmp_path / "t.csv", rows=2_000_000)
    with pytest.raises(RowmintError, match="at most"):
        check_table_output(tmp_path / "t.xlsx", rows=2_000_000)


def test_a_sheet_must_be_chosen_among_several(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        SALES.to_excel(book, sheet_name="First", index=False)
        SALES[["shop"]].to_excel(book, sheet_name="Second", index=False)
    with pytest.raises(RowmintError, match=r"several sheets \(First, Second\)"):
        read_table(tmp_path / "book.xlsx")
    assert (
        list(read_table(tmp_path / "book.xlsx", sheet="Second"))
        == list(read_table(tmp_path / "book.xlsx", sheet=2))
        == ["shop"]
    )


def test_formulas_stay_text_in_a_workbook(quick, tmp_path):
    real = pd.DataFrame({"=A1": ["=1+1", "{=SUM(A1)}", "@cmd"] * 10})
    quick(real).sample_to(tmp_path / "out.xlsx")
    assert b"<f" not in zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert set(read_table(tmp_path / "out.xlsx")["=A1"]) == set(real["=A1"])


def test_times_in_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["at", "took"])
        for row, at in enumerate([45000.0, 45000.5], 1):
            sheet.write(row, 0, at, book.add_format({"num_format": "yyyy-mm-dd hh:mm"}))
            sheet.write(row, 1, row * 0.75, book.add_format({"num_format": "[h]:mm"}))
    table = read_table(tmp_path / "book.xlsx")
    assert table["at"].tolist() == [pd.Timestamp("2023-03-15"), pd.Timestamp("2023-03-15 12:00")]
    assert table.took.tolist() == [pd.Timedelta("18h"), pd.Timedelta("36h")]


def test_a_cell_merged_downwards_holds_for_each_row(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range(0, 0, 0, 1, "Title")
        sheet.write_row(1, 0, ["team", "score"])
        sheet.merge_range(2, 0, 4, 0, "red")
        sheet.write_column(2, 1, [1, 2, 3])
    assert read_table(tmp_path / "book.xlsx").to_dict("list") == {"team": ["red"] * 3, "score": [1, 2, 3]}
