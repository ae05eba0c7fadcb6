"""Any table that a user may hand over, as batches of rows."""

import csv
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import clevercsv
import numpy as np
import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from rowmint.errors import RowmintError, unknown
from rowmint.sources import arrow, parquet, records, statistical, workbook
from rowmint.sources.databases.address import Server, address_of, dialect_at
from rowmint.sources.databases.catalog import spelling_of
from rowmint.sources.databases.folder import tables_in
from rowmint.sources.databases.snapshot import one_table
from rowmint.sources.delimited import DelimitedFile
from rowmint.sources.files import STANDARD_STREAM, TableFile
from rowmint.sources.formats import Style
from rowmint.sources.limits import check_width

DAMAGE = (
    OSError,
    EOFError,
    csv.Error,
    clevercsv.Error,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    NotImplementedError,  # a zip's method of compression
    RecursionError,  # JSON's nesting
    pa.ArrowException,
    CalamineError,
)

STREAMED = ("delimited", "parquet", "feather")  # their first rows come at once, whatever their size
QUICKLY_READ_BYTES = 1 << 20

TableLike = Any  # a path, a DataFrame, a two-dimensional array, or anything that Arrow can stream, such as polars


class Reading(TypedDict, total=False):
    """Answers to what a file leaves open."""

    encoding: str | None
    sheet: str | int | None
    table_name: str | None  # in a database
    decimal: Literal[".", ","] | None
    day_first: bool | None
    header: bool | None  # True if the first row names the columns, however much it looks like the others


class Source:
    """A table that can be read more than once, even if it came through a pipe."""

    shares = (1.0, 1.0)  # that it has of a larger table's rows and people, if it is to stand for that table
    origin: "Source | None" = None  # that table

    def __init__(self, table: TableLike, **reading: Unpack[Reading]) -> None:
        for option in reading.keys() - Reading.__annotations__.keys():
            raise unknown("reading option", option, Reading.__annotations__)
        if reading.get("decimal") not in (None, ".", ","):
            raise RowmintError(f"The decimal mark is '.' or ','; got {reading['decimal']!r}.")
        if isinstance(table, Source):
            vars(self).update(vars(table))
            return
        self.reading = reading
        self.path, self.file = _find(table, reading.get("table_name"))
        self.frame = pd.DataFrame() if self.file else _as_frame(table)
        # Whether the cells are text that stands for typed values.
        self.is_text = self.file is not None and self.file.format in ("delimited", "workbook")

    @cached_property
    def style(self) -> Style:
        """How the table is written, if it is delimited text."""
        if self.file is None or self.file.format != "delimited":
            return Style()
        with _explained(self.path):
            return self._delimited.style

    def with_header(self) -> "Source":
        """The same table, whose first row is known to name its columns."""
        other = Source(self)
        other.reading = self.reading | {"header": True}
        return other

    def holding(self, rows: pd.DataFrame) -> "Source":
        """Some rows that were read from this source, still known to be written as it is."""
        part = Source(self)
        part.path, part.file, part.frame, part.style = None, None, rows, self.style
        return part

    def batches(self) -> Iterator[pd.DataFrame]:
        for batch in [self.frame] if self.file is None else self._read(self.file):
            check_width(batch.shape[1])
            for name in batch.columns[batch.columns.astype("str").duplicated()]:
                raise RowmintError(f"The column name {name!r} is used twice. Give each column its own name.")
            yield batch

    def start(self, rows: int) -> pd.DataFrame | None:
        """The first rows, at least so many if there are. Where that takes long, only the width is checked."""
        if self.file and self.file.format not in STREAMED:
            with _explained(self.path):
                check_width(_declared_width(self.file, self.reading.get("encoding")))
            if self.file.path.stat().st_size > QUICKLY_READ_BYTES:
                return None
        batches = []
        for batch in self.batches():
            batches.append(batch)
            if sum(map(len, batches)) >= rows:
                break
        return pd.concat(batches or [pd.DataFrame()], ignore_index=True)

    def whole(self) -> pd.DataFrame:
        if self.file is None:
            return next(self.batches())
        return pd.concat(list(self.batches()) or [pd.DataFrame()], ignore_index=True)

    @cached_property
    def _delimited(self) -> DelimitedFile:
        assert self.file
        return DelimitedFile.open(self.file, self.reading.get("encoding"), bool(self.reading.get("header")))

    def _read(self, file: TableFile) -> Iterator[pd.DataFrame]:
        with _explained(self.path):
            match file.format:
                case "delimited":
                    yield from self._delimited.batches()
                case "json" | "jsonl":
                    yield from records.read(file, self.reading.get("encoding"))
                case "parquet":
                    yield from parquet.read(file.path)
                case "feather":
                    yield from arrow.read_feather(file.path)
                case "workbook":
                    yield from workbook.read(file, self.reading.get("sheet"), bool(self.reading.get("header")))
                case "statistical":
                    yield statistical.read(file.path, file.suffix, self.reading.get("encoding"))


def _find(table: TableLike, name: str | None) -> tuple[Path | None, TableFile | None]:
    """The path that the user knows a table by, if any, and the file to read, if it is not in memory."""
    if not isinstance(table, str | os.PathLike | Server):
        return None, table if isinstance(table, TableFile) else None
    address = address_of(table)
    if isinstance(address, Server) or dialect_at(address):
        return None, one_table(address, name)
    if name is not None and address.is_dir() and (tables := tables_in(address)):
        address = tables[spelling_of(name, tables, "table")]
    elif name is not None:
        raise RowmintError(f"{address} is no database, so --table does not apply. A workbook takes --sheet.")
    return address, _locate(address)


def _declared_width(file: TableFile, encoding: str | None) -> int:
    """Of a table that is read whole, as far as its first bytes show."""
    match file.format:
        case "workbook":
            return workbook.first_width(file)
        case "statistical":
            return statistical.width(file.path, file.suffix, encoding)
    return records.first_width(file)


def _locate(path: Path) -> TableFile:
    with _explained(path):
        if path == STANDARD_STREAM or path.exists():
            return TableFile.at(path)
    raise RowmintError(f"There is no file {path}. Check the path.")


@contextmanager
def _explained(path: Path | None) -> Iterator[None]:
    """Whatever goes wrong in reading a file, as one line that names it."""
    name = "the standard input" if path == STANDARD_STREAM else path
    try:
        yield
    except MemoryError:
        raise  # Arrow's is among its other errors, and is not the file's fault
    except (UnicodeError, LookupError) as error:
        raise RowmintError(f"Cannot read {name}: {error}. Name its encoding with --encoding.") from error
    except (RowmintError, *DAMAGE) as error:
        reason = " ".join(str(error).split()).rstrip(".")
        if reason.startswith("field larger"):
            reason = f"a cell has over {csv.field_size_limit():,} characters, or a quote is never closed. Mend it"
        hint = " Name its encoding with --encoding." if "UTF8" in reason else ""
        raise RowmintError(f"Cannot read {name}: {reason}.{hint}") from error


def _as_frame(table: TableLike) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        if isinstance(table.columns, pd.MultiIndex):
            raise RowmintError("The table has several levels of column names. Flatten them to one.")
        return arrow.with_plain_uuids(table)
    if isinstance(table, pd.Series):
        return table.to_frame()
    if hasattr(table, "__arrow_c_stream__"):
        return arrow.to_frame(pa.table(table))
    if isinstance(table, np.ndarray) and table.ndim == 2:
        return pd.DataFrame(table)
    raise RowmintError(f"Expected a path, a DataFrame, or a polars or Arrow table; got {type(table).__name__}.")
