"""A file as people save it gives the clean table, or an error that names the cause."""

import gzip
import unicodedata
import zipfile

import numpy as np
import pandas as pd
import pytest
from conftest import SALES
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from rowmint import RowmintError, read_table

CLEAN = """\
town,zip,price,sold,open
Zürich,02116,1234.5,2024-01-31,true
"Rome, IT",10001,20.25,2024-02-13,false
NA,00501,,,true
"""
TABLE = pd.DataFrame(
    {
        "town": ["Zürich", "Rome, IT", "NA"],
        "zip": ["02116", "10001", "00501"],
        "price": [1234.5, 20.25, np.nan],
        "sold": pd.to_datetime(["2024-01-31", "2024-02-13", None]).as_unit("us"),
        "open": [True, False, True],
    }
)
GERMAN = """\
town;zip;price;sold;open
Zürich;02116;1.234,5;31.01.2024;TRUE
Rome, IT;10001;20,25;13.02.2024;FALSE
NA;00501;;;TRUE
"""
VARIANTS = {
    "clean": CLEAN.encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "german": GERMAN.encode(),
    "tabs": GERMAN.replace(";", "\t").encode(),
    "pipes": GERMAN.replace(";", "|").encode(),
    "hint": f"sep=;\n{GERMAN}".encode(),
    "title": f"Sales report\nExported,2024-03-01\n\n{CLEAN}".encode(),
    "padded title": f"Sales report,,,,\n,,,,\n{CLEAN}".encode(),
    "blank rows": (CLEAN.replace("\nNA", "\n\n,,,,\n  \nNA") + "\n\n").encode(),
    "empty columns": CLEAN.replace("\n", ",,\n").encode(),
    "header again": CLEAN.replace("\nNA", "\ntown,zip,price,sold,open\nNA").encode(),
    "spaces": GERMAN.replace(";", " ; ").encode(),
    "blank words": CLEAN.replace(",,,", ",N/A,null,").encode(),
    "american": CLEAN.replace("2024-01-31", "1/31/2024").replace("2024-02-13", "2/13/2024").encode(),
    "mixed dates": CLEAN.replace("2024-01-31", "31 Jan 2024").encode(),
    "decomposed": unicodedata.normalize("NFD", CLEAN).encode(),
    "money": CLEAN.replace("1234.5", '"$1,234.50"').replace("20.25", "$20.25").encode(),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_variants_of_a_csv(name, tmp_path):
    (tmp_path / "table.CSV").write_bytes(VARIANTS[name])
    assert_frame_equal(read_table(tmp_path / "table.CSV"), TABLE)


def test_other_formats(tmp_path):
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    with zipfile.ZipFile(tmp_path / "table.zip", "w") as archive:
        archive.writestr("table.csv", CLEAN)
    TABLE.to_parquet(tmp_path / "table.parquet")
    TABLE.to_excel(tmp_path / "table.xlsx", index=False, startrow=2, startcol=1)
    for path in tmp_path.iterdir():
        assert_frame_equal(read_table(path), TABLE)


def test_json_lines_keep_large_integers_beside_nulls(tmp_path):
    (tmp_path / "table.jsonl").write_text('{"n": 9007199254740993, "s": "02116"}\n\n{"n": null}\n')
    table = read_table(tmp_path / "table.jsonl")
    assert (table.n[0], table.s[0], table.n.isna().tolist()) == (9007199254740993, "02116", [False, True])


def test_reading_options(tmp_path):
    (tmp_path / "table.csv").write_bytes('город,n,day\nЯ,"1,234",01/02/2024\nЮ,"2,500",03/04/2024\n'.encode("cp1251"))
    table = read_table(tmp_path / "table.csv", encoding="cp1251", decimal=",", day_first=True)
    assert table.iloc[0].to_dict() == {"город": "Я", "n": 1.234, "day": pd.Timestamp("2024-02-01")}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", CLEAN + "Oslo,1\n", "line 5 has 2 cells"),
        ("a.csv", CLEAN + "Oslo,1,2,,true,extra\n", "has 6 cells"),
        ("a.csv", CLEAN + "Total,,1254.75,,\n", "last row looks like a total"),
        ("a.csv", CLEAN + "Made by the sales team,,,,\n", "looks like a total or a note"),
        ("a.csv", CLEAN.split("\n", 1)[1], "looks like data"),
        ("a.csv", CLEAN.replace("price", "zip"), "'zip' is used twice"),
        ("a.csv", CLEAN.replace("price", ""), "column 3 holds values but has no name"),
        ("a.csv", CLEAN.replace('IT"', "IT"), "line 4 has 1 cells"),
        ("a.csv.gz", CLEAN, "gzip"),
        ("a.parquet", CLEAN, "Parquet"),
        ("a.xlsx", CLEAN, "Cannot read"),
        ("a.jsonl", '{"a": 1}\n[1]\n', "line 2 is not a JSON object"),
    ],
)
def test_faults_are_named(name, content, message, tmp_path):
    (tmp_path / name).write_text(content, encoding="utf-8")
    with pytest.raises(RowmintError, match=message):
        read_table(tmp_path / name)


def test_output_is_written_as_the_input_was(command, tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        f"{rng.integers(1, 29):02}.03.2024;{rng.integers(1, 9)}.{rng.integers(100, 999)},50 €;0211{at % 3};Köln"
        for at in range(99)
    ]
    (tmp_path / "in.csv").write_bytes("\r\n".join(["Tag; Preis;PLZ;Ort", *rows, ""]).encode("cp1252"))
    assert command("synth", "in.csv", "-o", "out.csv", "--set", "steps=1")[0] == 0
    header, *lines, end = (tmp_path / "out.csv").read_bytes().decode("cp1252").split("\r\n")
    assert (header, len(lines), end) == ("Tag; Preis;PLZ;Ort", 99, "")
    assert pd.Series(lines).str.fullmatch(r"\d\d\.03\.2024;\d\.\d{3},\d\d €;0211\d;Köln").all()


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("files") / "table.csv"


cells = st.text(" ab,;\"\n'é", max_size=6).map(lambda text: f"x{text}x")


@given(
    rows=st.lists(st.tuples(cells, st.integers(-(10**6), 10**6), cells), min_size=5, max_size=12),
    delimiter=st.sampled_from(",;\t|"),
)
def test_what_pandas_writes_is_read_back(rows, delimiter, scratch):
    table = pd.DataFrame(rows, columns=["first", "number", "last"])
    table.to_csv(scratch, sep=delimiter, index=False)
    assert_frame_equal(read_table(scratch), table)


@given(content=st.binary(max_size=60) | st.text('a1,;."\n\r -/:e$', max_size=60).map(str.encode))
def test_any_bytes_give_a_table_or_one_clear_line(content, scratch):
    scratch.write_bytes(content)
    try:
        assert len(read_table(scratch).columns)
    except RowmintError as error:
        assert "\n" not in str(error)


def test_exports_that_are_only_named_xls(tmp_path):
    SALES.to_csv(path := tmp_path / "t.xls", sep="\t", index=False)
    assert_frame_equal(read_table(path), SALES)
    SALES.to_html(path)
    with pytest.raises(RowmintError, match="web page"):
        read_table(path)
