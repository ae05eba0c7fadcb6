"""What a file's name says about its format, and the style that a text file is written in."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from rowmint.errors import RowmintError

Format = Literal["delimited", "jsonl", "parquet", "workbook"]


def _open_zip(path: Path, mode: str, **text: Any) -> Any:
    """The one file in an archive, for reading."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/") and not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise RowmintError(f"it holds {len(names)} files. Unpack the one that you want.")
        return io.TextIOWrapper(archive.open(names[0]), **text) if text else archive.open(names[0])


OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zip}
FORMATS: dict[str, Format] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".psv", ".txt"], "delimited"),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook"),
}


class Style(BaseModel):
    """How a delimited file was written, so that the output can be written the same way."""

    delimiter: str = ","
    encoding: str = "utf-8"
    newline: str = "\n"
    header: list[str] | None = None  # with its padding, which column names do not have


def inner_suffix(path: Path) -> str:
    """The extension under any compression."""
    return (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()


def format_of(path: Path) -> Format | None:
    return "parquet" if path.is_dir() else FORMATS.get(inner_suffix(path))


def opener(path: Path) -> Callable[..., Any]:
    """The `open` that undoes or applies the compression in a file's name."""
    return OPENERS.get(path.suffix.lower(), open)
