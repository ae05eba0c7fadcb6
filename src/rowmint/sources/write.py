"""A stream of tables to one file."""

import bz2
import codecs
import gzip
import lzma
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import pandas as pd

from rowmint.errors import RowmintError
from rowmint.sources import arrow, delimited, parquet, records, xlsx
from rowmint.sources.destination import check_output, is_outlet, output_file
from rowmint.sources.formats import COMPRESSIONS, FORMATS, TEXT_FORMATS, Format, Style


def check_table_output(path: Path, *others: Path | None, rows: int | None = None) -> None:
    """Refuse, before any work is done, a file that cannot be written or cannot hold so many rows."""
    check_output(path, *others)
    if is_sheet(path):
        xlsx.check_height(rows or 0)


def is_sheet(path: Path) -> bool:
    return _format(path) == "workbook"


def is_spelled(path: Path) -> bool:
    """Whether a file's cells are spelled out, not typed."""
    return _format(path) == "delimited"


def write_table(tables: Iterable[pd.DataFrame], path: Path, style: Style) -> None:
    """Write batch by batch, atomically. The batches hold text if the file does."""
    check_table_output(path)
    with output_file(path) as target, _compressed(target, path) as file:
        match _format(path):
            case "parquet":
                parquet.write(tables, file)
            case "feather":
                arrow.write_feather(tables, file)
            case "workbook":
                xlsx.write(tables, file)
            case "json":
                file.writelines(codecs.iterencode(records.as_array(tables), "utf-8"))
            case "jsonl":
                file.writelines(codecs.iterencode(records.as_lines(tables), "utf-8"))
            case _:
                if _unpacked(path).suffix.lower() in (".tsv", ".tab"):
                    style = style.model_copy(update={"delimiter": "\t"})
                try:
                    file.writelines(codecs.iterencode(delimited.as_text(tables, style), style.encoding))
                except UnicodeEncodeError as error:
                    raise RowmintError(f"Cannot write {path}: {error}. Write .parquet or .xlsx instead.") from error


def _unpacked(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def _format(path: Path) -> Format:
    suffix = _unpacked(path).suffix.lower()
    format_ = FORMATS.get(suffix, "delimited" if is_outlet(path.expanduser()) else None)
    is_written = format_ in ("parquet", "feather") or suffix == ".xlsx"
    if format_ and (format_ in TEXT_FORMATS or (is_written and path == _unpacked(path))):
        return format_
    raise RowmintError(
        f"Cannot tell how to write {path}. End its name with .csv, .tsv, .parquet, .feather, .xlsx, .json or .jsonl."
    )


@contextmanager
def _compressed(file: IO[bytes], path: Path) -> Iterator[Any]:
    """Compressed as the name says. What is unpacked from it has the rest of the name."""
    name = _unpacked(path).name
    match path.suffix.lower():
        case ".gz":
            with gzip.GzipFile(name, "wb", fileobj=file, mtime=0) as packed:
                yield packed
        case ".bz2" | ".xz" as suffix:
            with (bz2.open if suffix == ".bz2" else lzma.open)(file, "wb") as stream:
                yield stream
        case ".zip":
            member = zipfile.ZipInfo(name, datetime.now().timetuple()[:6])
            member.compress_type = zipfile.ZIP_DEFLATED
            with zipfile.ZipFile(file, "w") as archive, archive.open(member, "w", force_zip64=True) as entry:
                yield entry
        case _:
            yield file
