"""A file as people save it gives the clean table, or an error that names the cause."""

import gzip
import unicodedata
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from rowmint import RowmintError, read_table
from rowmint.sources import Style, write_table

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


def test_an_accent_far_down_a_windows_file(tmp_path):
    (tmp_path / "table.csv").write_bytes(("a,b\n" + "x,1\n" * 100_000 + "é,2\n").encode("cp1252"))
    assert read_table(tmp_path / "table.csv").a.iloc[-1] == "é"


def test_reading_options(tmp_path):
    (tmp_path / "table.csv").write_bytes('город,n,day\nЯ,"1,234",01/02/2024\nЮ,"2,500",03/04/2024\n'.encode("cp1251"))
    table = read_table(tmp_path / "table.csv", encoding="cp1251", decimal=",", day_first=True)
    assert table.iloc[0].to_dict() == {"город": "Я", "n": 1.234, "day": pd.Timestamp("2024-02-01")}


def test_a_sheet_must_be_chosen_among_several(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        TABLE.to_excel(book, sheet_name="First", index=False)
        TABLE[["zip"]].to_excel(book, sheet_name="Second", index=False)
    with pytest.raises(RowmintError, match=r"several sheets \(First, Second\)"):
        read_table(tmp_path / "book.xlsx")
    assert (
        list(read_table(tmp_path / "book.xlsx", sheet="Second"))
        == list(read_table(tmp_path / "book.xlsx", sheet=2))
        == ["zip"]
    )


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


def test_a_stray_among_numbers_is_named_and_does_not_spoil_the_column(quick, tmp_path, caplog):
    (tmp_path / "table.csv").write_text("amount,n\nabout 12,1\n" + "".join(f"{at * 7.5},1\n" for at in range(60)))
    assert read_table(tmp_path / "table.csv").amount[0] == "about 12"
    assert "stays text, since it holds 'about 12'" in caplog.text
    model = quick(tmp_path / "table.csv")
    assert model.sample().amount.dtype == float
    assert "stray text is read as missing" in model.describe()["columns"][0]["protection"]


def test_a_cell_merged_downwards_holds_for_each_row(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range(0, 0, 0, 1, "Title")
        sheet.write_row(1, 0, ["team", "score"])
        sheet.merge_range(2, 0, 4, 0, "red")
        sheet.write_column(2, 1, [1, 2, 3])
    assert read_table(tmp_path / "book.xlsx").to_dict("list") == {"team": ["red"] * 3, "score": [1, 2, 3]}


@pytest.mark.parametrize("header", ["0,1,2", "town,2021,2020", "town,1/31/20,2/1/20", ",0,1"])
def test_numbers_can_be_column_names(header, tmp_path):
    (tmp_path / "table.csv").write_text(header + "\n" + "".join(f"{at % 3},{at % 2},{at % 4}\n" for at in range(12)))
    assert list(read_table(tmp_path / "table.csv")) == header.split(",")


def test_a_first_row_with_one_number_is_still_data(tmp_path):
    (tmp_path / "table.csv").write_text("Ann,34\nBob,51\nCy,29\n")
    with pytest.raises(RowmintError, match="looks like data"):
        read_table(tmp_path / "table.csv")


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1250", ["Łódź", "Kraków", "Gdańsk"]),
        ("cp1251", ["Москва", "Казань", "Омск"]),
        ("gbk", ["北京市", "上海市", "广州市"]),
        ("cp1252", ["Århus", "Tromsø", "São Paulo"]),
        ("cp1252", ["£5 a day", "£7 a week", "£12"]),
        ("cp1252", ["Temp (°C)", "Dust (µg/m³)", "Area (m²)"]),
        ("cp1252", ["20°C", "£5", "µg/m³"]),
        ("cp1252", ["Temp °F", "Dew point °F", "Direction °"]),
        ("cp1252", ["±2", "3 × 4", "½ cup"]),
        ("cp1250", ["Michał", "Paweł", "Łukasz Wałęsa"]),
    ],
)
def test_encodings_are_found(encoding, towns, tmp_path):
    pd.DataFrame({"town": towns * 40, "n": range(120)}).to_csv(tmp_path / "t.csv", index=False, encoding=encoding)
    assert read_table(tmp_path / "t.csv").town[:3].tolist() == towns


def test_an_unclear_encoding_is_asked_for(tmp_path):
    (tmp_path / "t.csv").write_text("town,n\nМосква,0\nКазань,1\nОмск,2\n", encoding="cp866")
    with pytest.raises(RowmintError, match="--encoding"):
        read_table(tmp_path / "t.csv")


SALES = pd.DataFrame({"shop": list("abc") * 10, "units": range(3, 93, 3), "price": np.arange(30) * 40.25 + 5})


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


def test_a_control_character_is_text_and_a_lone_header_is_empty(tmp_path):
    (tmp_path / "t.csv").write_text(SALES.to_csv(index=False).replace("\na,", "\n\x1b[32ma,", 1))
    assert read_table(tmp_path / "t.csv").shape == SALES.shape
    (tmp_path / "t.csv").write_text("shop,units")
    with pytest.raises(RowmintError, match="is empty"):
        read_table(tmp_path / "t.csv")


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


@pytest.mark.parametrize(
    ("content", "message"),
    [("a,b\n1," + "y" * 200_000, "a cell has over"), (",".join(f"c{at}" for at in range(2001)), "2,001 columns")],
    ids=["cell", "columns"],
)
def test_input_past_a_limit_is_refused_before_a_model_is_made(content, message, command, tmp_path, monkeypatch):
    (tmp_path / "t.csv").write_text(content)
    monkeypatch.setattr("rowmint.Synthesizer", None)
    status, _, stderr = command("synth", "t.csv", "-o", "fake.csv")
    assert status == 1 and message in stderr


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.feather", "t.json", "t.jsonl.gz", "t.dta", "t.csv.gz"])
def test_too_many_columns_in_any_format_are_refused_before_a_model_is_made(name, command, tmp_path, monkeypatch):
    if name == "t.dta":
        SALES.to_stata(tmp_path / name, write_index=False)
    else:
        write_table([SALES.astype(str)], tmp_path / name, Style())
    monkeypatch.setattr("rowmint.sources.limits.MAX_COLUMNS", 2)
    monkeypatch.setattr("rowmint.Synthesizer", None)
    status, _, stderr = command("fit", name, "-o", "model")
    assert status == 1 and "3 columns" in stderr


def test_numbers_as_numpy_saves_them(tmp_path):
    np.savetxt(tmp_path / "t.txt", SALES[["units", "price"]], header="units price")
    assert_frame_equal(read_table(tmp_path / "t.txt"), SALES[["units", "price"]].astype(float))


def test_exports_that_are_only_named_xls(tmp_path):
    SALES.to_csv(path := tmp_path / "t.xls", sep="\t", index=False)
    assert_frame_equal(read_table(path), SALES)
    SALES.to_html(path)
    with pytest.raises(RowmintError, match="web page"):
        read_table(path)
