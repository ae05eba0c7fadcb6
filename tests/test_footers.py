"""Totals, means and units are never learnt as rows, and rows are not taken for them."""

import pytest
from conftest import SALES

from rowmint import RowmintError, read_table


@pytest.mark.parametrize("last", [",1395,", ',,"17,658.75"', "Итого,1395,17658.75", "all,1395,12.5"])
def test_a_total_is_found_by_its_sum(last, tmp_path):
    (tmp_path / "t.csv").write_text(SALES.to_csv(index=False) + last, encoding="utf-8")
    with pytest.raises(RowmintError, match="looks like a total"):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("last", [",93,", "a,99999,99999.5"])
def test_a_last_row_with_gaps_or_large_numbers_is_data(last, tmp_path):
    (tmp_path / "t.csv").write_text(SALES.to_csv(index=False) + last)
    assert len(read_table(tmp_path / "t.csv")) == 31


def test_a_row_of_units_is_refused_but_one_of_gaps_is_not(tmp_path):
    header, rows = SALES.to_csv(index=False).split("\n", 1)
    (tmp_path / "t.csv").write_text(f"{header}\na,NA,n/a\n{rows}")
    assert len(read_table(tmp_path / "t.csv")) == 31
    for units in ("name,pieces,(EUR)", ",,EUR", ",-,$"):
        (tmp_path / "t.csv").write_text(f"{header}\n{units}\n{rows}")
        with pytest.raises(RowmintError, match="looks like units"):
            read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("last", [",46.5,588.625", "Mittel,46.5,588.63", ",,588.63", "a,46.5,588.625"])
def test_a_lone_row_of_means_is_found(last, tmp_path):
    (tmp_path / "t.csv").write_text(SALES.to_csv(index=False) + last)
    with pytest.raises(RowmintError, match="means"):
        read_table(tmp_path / "t.csv")


def test_the_centre_of_a_designed_experiment_is_data(tmp_path):
    (tmp_path / "t.csv").write_text("heat,time\n" + "100,10\n100,30\n200,10\n200,30\n" * 3 + "150,20\n")
    assert len(read_table(tmp_path / "t.csv")) == 13


def test_a_total_may_lead_the_table_or_have_a_mean_below_it(tmp_path):
    header, rows = SALES.to_csv(index=False).split("\n", 1)
    for content in (f"{header}\n,1395,\n{rows}", f"{header}\n{rows},1395,\n,46.5,\n"):
        (tmp_path / "t.csv").write_text(content)
        with pytest.raises(RowmintError, match="looks like a total"):
            read_table(tmp_path / "t.csv")
