"""Every format and reading option that the docs list is read, and written, at least once."""

import bz2
import gzip
import io
import lzma
import os
import re
import sqlite3
import subprocess
import sys
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import pyreadstat
import pytest
from pandas.testing import assert_frame_equal
from typer.main import get_command

import rowmint
from rowmint import RowmintError, read_table
from rowmint.cli.app import app
from rowmint.sources import Reading
from rowmint.sources.formats import COMPRESSIONS, FORMATS

FILES = Path(__file__).parent / "files"
DOCS = (Path(__file__).parent.parent / "docs" / "files.md").read_text(encoding="utf-8")
TABLE = pd.DataFrame({"town": ["Bern", "Oslo", "Rome"] * 4, "n": range(5, 41, 3), "price": [1.5, 2.25] * 6})
CSV = TABLE.to_csv(index=False).encode()


def text(separator):
    return lambda path: TABLE.to_csv(path, sep=separator, index=False)


def copy_of(name):
    """For the formats that no library here writes."""
    return lambda path: path.write_bytes((FILES / name).read_bytes())


def zipped(name, content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(name, content)
        archive.writestr("__MACOSX/._table", "")
    return packed.getvalue()


PACKERS = {".gz": gzip.compress, ".bz2": bz2.compress, ".xz": lzma.compress, ".zip": lambda raw: zipped("t", raw)}
MAKERS = {
    ".csv": text(","),
    ".tsv": text("\t"),
    ".tab": text("\t"),
    ".psv": text("|"),
    ".txt": text(" "),
    ".json": lambda path: TABLE.to_json(path, orient="records", indent=2),
    **dict.fromkeys([".jsonl", ".ndjson"], lambda path: TABLE.to_json(path, orient="records", lines=True)),
    **dict.fromkeys([".parquet", ".pq"], TABLE.to_parquet),
    **dict.fromkeys([".feather", ".arrow"], TABLE.to_feather),
    **dict.fromkeys([".xlsx", ".xlsm"], lambda path: TABLE.to_excel(path, index=False, engine="openpyxl")),
    **{suffix: copy_of(f"table{suffix}") for suffix in (".xls", ".xlsb", ".ods", ".sas7bdat")},
    ".dta": lambda path: TABLE.to_stata(path, write_index=False),
    ".sav": lambda path: pyreadstat.write_sav(TABLE, path),
    ".zsav": lambda path: pyreadstat.write_sav(TABLE, path, compress=True),
    ".por": lambda path: pyreadstat.write_por(TABLE, path),
    ".xpt": lambda path: pyreadstat.write_xport(TABLE, path),
}


def documented(column):
    rows = [line.split("|") for line in DOCS.split("\n## ")[1].splitlines() if line.startswith("|")]
    return sorted({suffix for row in rows for suffix in re.findall(r"`(\.\w+)`", row[column])})


def assert_is_the_table(table):
    assert_frame_equal(table.rename(columns=str.lower), TABLE, check_dtype=False)
    assert [dtype.kind for dtype in table.dtypes] == ["O", "i", "f"]


def test_the_docs_list_every_format_and_option():
    assert documented(2) == sorted(FORMATS) == sorted(MAKERS)
    assert all(f"`{suffix}`" in DOCS for suffix in COMPRESSIONS) and sorted(PACKERS) == sorted(COMPRESSIONS)
    assert set(re.findall(r"^\| `(\w+)=` ", DOCS, re.MULTILINE)) == set(Reading.__annotations__) == set(OPTIONS)


@pytest.mark.parametrize("suffix", documented(2))
def test_each_format_is_read_bare_and_zipped_and_refused_when_cut(suffix, tmp_path):
    MAKERS[suffix](path := tmp_path / f"t{suffix}")
    (tmp_path / "t.zip").write_bytes(zipped(f"export/{path.name}", path.read_bytes()))
    assert_is_the_table(read_table(path))
    assert_is_the_table(read_table(tmp_path / "t.zip"))
    if FORMATS[suffix] != "delimited":
        path.write_bytes(path.read_bytes()[:150])
        with pytest.raises(RowmintError, match="Cannot read"):
            read_table(path)


@pytest.mark.parametrize("suffix", [".csv", ".json", ".jsonl", ".parquet", ".feather", ".xlsx", ".sav"])
@pytest.mark.parametrize("packing", ["", *PACKERS])
def test_a_format_and_a_compression_are_known_without_a_name(suffix, packing, tmp_path, monkeypatch):
    MAKERS[suffix](path := tmp_path / f"t{suffix}")
    content = PACKERS.get(packing, bytes)(path.read_bytes())
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert_is_the_table(read_table("-"))


@pytest.fixture(scope="module")
def small():
    return rowmint.Synthesizer(rowmint.Compact(steps=1), seed=0, protect=False).fit(TABLE)


@pytest.mark.parametrize("name", [*documented(3), *(f"{text}{each}" for text in (".csv", ".json") for each in PACKERS)])
def test_each_format_is_written(name, small, tmp_path):
    small.sample_to(tmp_path / f"t{name}", 40, seed=0)
    assert_frame_equal(read_table(tmp_path / f"t{name}"), small.sample(40, seed=0), check_dtype=False)
    assert [path.name for path in tmp_path.iterdir()] == [f"t{name}"]


@pytest.mark.parametrize("name", ["t.sav", "t.ods", "t.parquet.gz", "t.gz", "t"])
def test_any_other_output_is_refused(name, small, tmp_path):
    with pytest.raises(RowmintError, match="Cannot tell how to write"):
        small.sample_to(tmp_path / name)


def test_what_is_unpacked_has_the_files_own_name(small, tmp_path):
    small.sample_to(tmp_path / "fake.csv.gz")
    small.sample_to(tmp_path / "fake.csv.zip")
    assert (tmp_path / "fake.csv.gz").read_bytes()[10:19] == b"fake.csv\0"
    assert zipfile.ZipFile(tmp_path / "fake.csv.zip").namelist() == ["fake.csv"]


def two_sheets():
    with pd.ExcelWriter(book := io.BytesIO()) as writer:
        TABLE.to_excel(writer, sheet_name="First", index=False)
        TABLE[["n"]].to_excel(writer, sheet_name="Second", index=False)
    return book.getvalue()


def two_tables():
    with closing(sqlite3.connect(":memory:")) as database:
        TABLE.to_sql("first", database, index=False)
        TABLE[["n"]].to_sql("second", database, index=False)
        return database.serialize()


# option: its value, a file that needs it, and the first cell that it gives
OPTIONS = {
    "encoding": ("cp850", "a,b\nZürich,1\n".encode("cp850"), "Zürich"),
    "sheet": ("Second", two_sheets(), 5),
    "table_name": ("second", two_tables(), 5),
    "decimal": (",", b'a,b\n"1,234",1\n', 1.234),
    "day_first": (True, b"a,b\n01/02/2024,1\n03/04/2024,1\n", pd.Timestamp("2024-02-01")),
    "header": (True, b"7,3\n5,1\n2,9\n", 5),
}


@pytest.mark.parametrize("option", OPTIONS)
def test_each_reading_option(option, tmp_path):
    value, content, first = OPTIONS[option]
    (tmp_path / "table").write_bytes(content)
    assert read_table(tmp_path / "table", **{option: value}).iloc[0, 0] == first


@pytest.mark.parametrize("name", ["synth", "fit", "sample", "impute", "predict", "inspect", "evaluate"])
def test_each_command_has_each_reading_option(name):
    flags = re.findall(r"`(--[-\w]+)`", DOCS.split("## Reading options")[1].split("They also hold")[0])
    options = get_command(app).commands[name].params
    assert set(flags) <= {flag for each in options for flag in each.opts + each.secondary_opts}
    assert set(OPTIONS) <= {each.name for each in options}


def test_a_doubtful_header_can_be_vouched_for_in_the_command(command, tmp_path):
    (tmp_path / "t.csv").write_text("7,3\n" + "".join(f"{at % 9},{at % 4}\n" for at in range(30)))
    assert "--header" in command("inspect", "t.csv")[2]
    assert command("synth", "t.csv", "-o", "fake.csv", "--header", "--set", "steps=1", "--report", "r.html")[0] == 0
    assert (tmp_path / "fake.csv").read_text().startswith("7,3\n")


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_json_as_pandas_lays_it_out(orient, tmp_path):
    TABLE.to_json(tmp_path / "t.json", orient=orient)
    assert_is_the_table(read_table(tmp_path / "t.json")[list(TABLE)])


@pytest.mark.parametrize("content", ['{"ann@a.io": {"n": 1}, "bo@b.io": {"n": 2}}', '[["Ann", 1], ["Bo", 2]]', "3"])
def test_json_whose_keys_or_first_row_may_be_data_is_refused(content, tmp_path):
    (tmp_path / "t.json").write_text(content)
    with pytest.raises(RowmintError, match="not an array of objects"):
        read_table(tmp_path / "t.json")


def test_a_key_that_first_occurs_late_is_in_every_batch(tmp_path, monkeypatch):
    monkeypatch.setattr("rowmint.sources.records.BATCH_ROWS", 2)
    (tmp_path / "t.json").write_text('{"a": 1}\n' * 4 + '{"a": 1, "b": 2}\n')
    assert [list(batch) for batch in rowmint.sources.Source(tmp_path / "t.json").batches()] == [["a", "b"]] * 3


def test_a_nested_column_can_be_dropped(tmp_path):
    TABLE.assign(tags=[["a", "b"]] * 12).to_json(tmp_path / "t.json", orient="records")
    TABLE.assign(tags=[{"a": 1}] * 12).to_parquet(tmp_path / "t.parquet")
    for path in tmp_path.iterdir():
        with pytest.raises(RowmintError, match=r"'tags' holds lists.*--drop"):
            rowmint.inspect(path)
        assert [column["name"] for column in rowmint.inspect(path, drop="tags")["columns"]] == list(TABLE)


def test_value_labels(tmp_path):
    codes = pd.DataFrame({"sex": [1, 2, None, 3], "mood": [1, 3, 5, 2]})
    labels = {"sex": {1: "man", 2: "woman", 3: "woman", 9: "refused"}, "mood": {1: "low", 5: "high"}}
    pyreadstat.write_sav(codes, tmp_path / "t.sav", variable_value_labels=labels)
    pyreadstat.write_dta(codes, tmp_path / "t.dta", variable_value_labels=labels)
    for path in tmp_path.iterdir():
        assert read_table(path).fillna("").to_dict("list") == {
            "sex": ["man", "woman", "", "woman"],
            "mood": [1, 3, 5, 2],
        }


def test_spss_without_its_extra_says_how_to_get_it(tmp_path, monkeypatch):
    MAKERS[".sav"](tmp_path / "t.sav")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(RowmintError, match=r"rowmint\[formats\]"):
        read_table(tmp_path / "t.sav")


def test_standard_input_to_standard_output(tmp_path):
    arguments = [sys.executable, "-m", "rowmint", "synth", "-", "-o", "-", "--set", "steps=1"]
    done = subprocess.run(arguments, input=CSV.replace(b",", b";"), capture_output=True, cwd=tmp_path, check=True)
    assert done.stdout.splitlines()[0] == b"town;n;price" and len(done.stdout.splitlines()) == 13
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="Windows has no named pipes of this kind")
def test_a_named_pipe_is_written_and_read_and_stays_a_pipe(small, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.parquet")
    threading.Thread(target=small.sample_to, args=(pipe, 30), daemon=True).start()
    assert read_table(pipe).shape == (30, 3) and pipe.is_fifo()


def test_a_tilde_is_the_home_folder(small, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    small.save("~/model.rowmint")
    rowmint.load("~/model.rowmint").sample_to("~/fake.csv")
    rowmint.evaluate(TABLE, "~/fake.csv").to_html("~/report.html")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fake.csv", "model.rowmint", "report.html"]


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (MemoryError(), "not enough memory"),
        (RuntimeError("DefaultCPUAllocator: can't allocate memory"), "not enough memory"),
        (ModuleNotFoundError("No module named 'tokenizers'"), "missing.*tokenizers"),
        (KeyError("width"), "intact.*width"),
    ],
)
def test_an_intact_model_is_not_called_damaged(failure, message, small, tmp_path, monkeypatch):
    def fail(*arguments):
        raise failure

    small.save(tmp_path / "model")
    monkeypatch.setattr(rowmint.Synthesizer, "_import", fail)
    with pytest.raises(RowmintError, match=message):
        rowmint.load(tmp_path / "model")
