"""Column names are published, so a row of data is never taken for them. Messages point to rows and quote none."""

import numpy as np
import pandas as pd
import pytest
from faker import Faker

from rowmint import RowmintError, read_table
from rowmint.sources import Source

KINDS = ["name", "first_name", "last_name", "email", "city", "company", "phone_number", "year", "date", "sentence"]


def made_up(kinds, seed, locale="en_US"):
    faker = Faker(locale)
    faker.seed_instance(seed)
    return pd.DataFrame({kind: [getattr(faker, kind)() for _ in range(60)] for kind in kinds})


@pytest.mark.parametrize("seed", range(24))
def test_a_first_row_of_any_kinds_is_refused_unquoted(seed, tmp_path):
    rng = np.random.default_rng(seed)
    table = made_up(rng.choice(KINDS, 1 + seed % 4, replace=False), seed, ["en_US", "ru_RU", "ja_JP"][seed % 3])
    table.to_csv(tmp_path / "t.csv", index=False, header=False)
    table.to_excel(tmp_path / "t.xlsx", index=False, header=False)
    for path in tmp_path.iterdir():
        with pytest.raises(RowmintError, match=r"line 1 (looks like|could be) data") as refusal:
            read_table(path)
        assert not any(cell in str(refusal.value).removeprefix(f"Cannot read {path}") for cell in table.iloc[0])


@pytest.mark.parametrize(
    "header", [["name", "email"], ["Full Name", "E-Mail"], ["NAME", "CONTACT"], ["Имя", "Почта"], ["姓名", "邮箱"]]
)
def test_the_header_of_a_table_of_text_is_found(header, tmp_path):
    made_up(["name", "email"], 0).to_csv(tmp_path / "t.csv", index=False, header=header)
    assert list(read_table(tmp_path / "t.csv")) == header


def test_a_doubt_is_settled_by_the_caller(tmp_path):
    made_up(["first_name", "last_name"], 0).to_csv(tmp_path / "t.csv", index=False, header=["Vorname", "Nachname"])
    with pytest.raises(RowmintError, match="--header"):
        read_table(tmp_path / "t.csv")
    assert list(read_table(tmp_path / "t.csv", header=True)) == ["Vorname", "Nachname"]


def test_a_row_that_recurs_is_no_header_for_that(tmp_path):
    table = made_up(["name", "city"], 0)
    pd.concat([table] * 3).to_csv(tmp_path / "t.csv", index=False, header=False)
    with pytest.raises(RowmintError, match="line 1"):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("first", ["Ann,1950,1990", "Ann,3,50", "Ann,NA,41"])
def test_years_rising_numbers_and_gaps_do_not_make_a_header(first, tmp_path):
    rows = "".join(
        f"{name},{1950 + at % 9},{at * 67}\n" for at, name in enumerate(made_up(["first_name"], 0).first_name)
    )
    (tmp_path / "t.csv").write_text(f"{first}\n{rows}")
    with pytest.raises(RowmintError, match="looks like data"):
        read_table(tmp_path / "t.csv")


def test_a_source_knows_its_style_before_it_is_read(tmp_path):
    (tmp_path / "t.csv").write_bytes(b"a;b\r\n1;2\r\n")
    source = Source(tmp_path / "t.csv")
    assert (source.style.delimiter, source.style.newline) == (";", "\r\n")
    assert Source(tmp_path / "t.csv").holding(pd.DataFrame()).style == source.style


@pytest.mark.parametrize("header", ["0,1,2", "town,2021,2020", "town,1/31/20,2/1/20", ",0,1"])
def test_numbers_can_be_column_names(header, tmp_path):
    (tmp_path / "table.csv").write_text(header + "\n" + "".join(f"{at % 3},{at % 2},{at % 4}\n" for at in range(12)))
    assert list(read_table(tmp_path / "table.csv")) == header.split(",")


def test_a_first_row_with_one_number_is_still_data(tmp_path):
    (tmp_path / "table.csv").write_text("Ann,34\nBob,51\nCy,29\n")
    with pytest.raises(RowmintError, match="looks like data"):
        read_table(tmp_path / "table.csv")
