"""Input past a limit is refused before torch is loaded."""

import io

import pytest
from conftest import SALES

from rowmint.sources import Style, write_table


@pytest.fixture
def refusal(command, monkeypatch):
    """What a command says on failing, with no model to be had."""
    monkeypatch.setattr("rowmint.Synthesizer", None)
    monkeypatch.setattr("rowmint.load", None)

    def run(*arguments):
        status, _, stderr = command(*arguments)
        assert status == 1
        return stderr

    return run


@pytest.mark.parametrize("name", ["t.csv", "export", "-"])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1," + "y" * 200_000, "a cell has over"),
        ("a,b\n" + "1,y\n" * 300 + "1," + "y" * 100_001, "'b' has a cell of more than"),
        (",".join(f"c{at}" for at in range(2001)), "2,001 columns"),
        ("a,b\n1,2\n", "1 rows, too few"),
    ],
    ids=["early cell", "late cell", "columns", "rows"],
)
def test_text_past_a_limit(name, content, message, refusal, tmp_path, monkeypatch):
    (tmp_path / name).write_text(content)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert message in refusal("synth", name, "-o", "fake.csv")


@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
def test_too_many_columns_in_a_folder(suffix, refusal, tmp_path, monkeypatch):
    (tmp_path / "folder").mkdir()
    for name in ("part-0", "part-1"):
        write_table([SALES.astype(str)], tmp_path / "folder" / f"{name}{suffix}", Style())
    monkeypatch.setattr("rowmint.sources.limits.MAX_COLUMNS", 2)
    assert "3 columns" in refusal("fit", "folder", "-o", "model")


@pytest.mark.parametrize("arguments", ["synth t.csv", "synth t.csv --scale 0.9", "sample model --rows 21"])
def test_more_rows_than_a_sheet_holds(arguments, refusal, tmp_path, monkeypatch):
    SALES.to_csv(tmp_path / "t.csv", index=False)
    monkeypatch.setattr("rowmint.sources.xlsx.MAX_ROWS", 20)
    assert "at most 20 rows" in refusal(*arguments.split(), "-o", "fake.xlsx")


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.feather", "t.json", "t.jsonl.gz", "t.dta", "t.csv.gz"])
def test_too_many_columns_in_any_format(name, refusal, tmp_path, monkeypatch):
    if name == "t.dta":
        SALES.to_stata(tmp_path / name, write_index=False)
    else:
        write_table([SALES.astype(str)], tmp_path / name, Style())
    monkeypatch.setattr("rowmint.sources.limits.MAX_COLUMNS", 2)
    assert "3 columns" in refusal("fit", name, "-o", "model")
