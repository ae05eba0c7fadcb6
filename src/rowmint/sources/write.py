"""A stream of tables to one file."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from rowmint.errors import RowmintError
from rowmint.sources import delimited, typed, workbook
from rowmint.sources.atomic import atomic_path, check_output
from rowmint.sources.formats import Style, format_of, inner_suffix, opener


def check_table_output(path: Path, *others: Path | None) -> None:
    check_output(path, *others)
    compressions = (".gz", ".bz2", ".xz") if format_of(path) in ("delimited", "jsonl") else ()
    known = format_of(path) in ("delimited", "jsonl", "parquet") or inner_suffix(path) == ".xlsx"
    if not known or path.suffix.lower() not in (inner_suffix(path), *compressions):
        raise RowmintError(f"Cannot tell how to write {path}. End its name with .csv, .tsv, .parquet, .xlsx or .jsonl.")


def is_spelled(path: Path) -> bool:
    """Whether a file's cells are spelled out, not typed."""
    return format_of(path) == "delimited"


def write_table(tables: Iterable[pd.DataFrame], path: Path, style: Style) -> None:
    """Write batch by batch, atomically. The batches hold text if the file does."""
    check_table_output(path)
    with atomic_path(path) as partial:
        match format_of(path):
            case "parquet":
                typed.write_parquet(tables, partial)
            case "workbook":
                workbook.write(tables, partial)
            case "jsonl":
                with opener(path)(partial, "wt", encoding="utf-8", newline="") as file:
                    typed.write_jsonl(tables, file)
            case _:
                if inner_suffix(path) in (".tsv", ".tab"):
                    style = style.model_copy(update={"delimiter": "\t"})
                try:
                    with opener(path)(partial, "wt", encoding=style.encoding, newline="") as file:
                        delimited.write(tables, file, style)
                except UnicodeEncodeError as error:
                    raise RowmintError(f"Cannot write {path}: {error}. Write .parquet or .xlsx instead.") from error
