"""What a sheet shows is what is read, and what it cannot hold is never lost in silence."""

import datetime as dt
import tempfile

import pandas as pd
import pytest
import xlsxwriter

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
