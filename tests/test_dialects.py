"""What separates the cells of a text file is found."""

import numpy as np
import pytest
from conftest import SALES
from pandas.testing import assert_frame_equal

from rowmint import RowmintError, read_table


@pytest.mark.parametrize(
    "content",
    [
        SALES.to_csv(index=False, sep=" "),
        SALES.to_string(index=False),
        SALES.to_csv(index=False, sep="\x01"),
        SALES.to_csv(index=False, sep="^"),
        "# Sales by shop and week\n" + SALES.to_csv(index=False, sep=" "),
        SALES.to_csv(index=False, sep=";", decimal=",").replace("\n", ";;,,\n", 1).replace("5\n", "5;;,\n")
        + ";;;;,,\n",
        SALES.to_csv(index=False, sep=";").replace("\n", ",,\n"),
        SALES.to_csv(index=False).replace("5\n", "5,,\n") + ",,\n;;;\n",
        SALES.to_csv(index=False).replace("\n", ",\n", 1),
        SALES.to_csv(index=False, sep=":"),
        SALES.to_csv(index=False, sep=":", decimal=","),
        "Exported: today\n" + SALES.to_csv(index=False),
        SALES.to_csv(index=False).replace("shop", "shop\0").replace(",9,", ",9\0\0,"),
        SALES.to_csv(index=False) + "\0" * 600,
    ],
    ids=[
        *("spaces", "aligned", "hive", "carets", "title", "saved again", "padded", "some lines", "header only"),
        *("colons", "colons and commas", "colon in a title", "stray NULs", "NULs at the end"),
    ],
)
def test_spaces_and_stray_separators(content, tmp_path, monkeypatch):
    monkeypatch.setattr("rowmint.sources.delimited.BLOCK_BYTES", 128)
    (tmp_path / "t.txt").write_text(content)
    assert_frame_equal(read_table(tmp_path / "t.txt"), SALES)


@pytest.mark.parametrize(
    "cells",
    [
        ["Ann Lee", "Bo Chen", "Cy Diaz"],
        ["red big hat", "blue old car", "tan new bag"],
        ["1 High Street", "22 Low Road"],
    ],
)
def test_one_column_of_words_is_not_split(cells, tmp_path):
    (tmp_path / "t.csv").write_text("\n".join(["full name", *cells]))
    assert read_table(tmp_path / "t.csv").to_dict("list") == {"full name": cells}


def test_a_control_character_is_text_and_a_lone_header_is_empty(tmp_path):
    (tmp_path / "t.csv").write_text(SALES.to_csv(index=False).replace("\na,", "\n\x1b[32ma,", 1))
    assert read_table(tmp_path / "t.csv").shape == SALES.shape
    (tmp_path / "t.csv").write_text("shop,units")
    with pytest.raises(RowmintError, match="is empty"):
        read_table(tmp_path / "t.csv")


def test_numbers_as_numpy_saves_them(tmp_path):
    np.savetxt(tmp_path / "t.txt", SALES[["units", "price"]], header="units price")
    assert_frame_equal(read_table(tmp_path / "t.txt"), SALES[["units", "price"]].astype(float))
