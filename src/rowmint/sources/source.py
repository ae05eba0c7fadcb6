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
from rowmint.sources import typed, workbook
from rowmint.sources.delimited import DelimitedFile
from rowmint.sources.formats import Style, format_of
from rowmint.sources.limits import check_width

DAMAGE = (
    OSError,
    EOFError,
    csv.Error,
    clevercsv.Error,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    pa.ArrowException,
    CalamineError,
)

TableLike = Any  # a path, a DataFrame, a two-dimensional array, or anything that Arrow can stream, such as polars


class Reading(TypedDict, total=False):
    """Answers to what a file leaves open."""

    encoding: str | None
    sheet: str | int | None
    decimal: Literal[".", ","] | None
    day_first: bool | None
    header: bool | None


class Source:
    """A table that can be read more than once."""

    def __init__(self, table: TableLike, **reading: Unpack[Reading]) -> None:
        for option in reading.keys() - Reading.__annotations__.keys():
            raise unknown("reading option", option, Reading.__annotations__)
        if isinstance(table, Source):
            vars(self).update(vars(table))
            return
        self.reading = reading
        self.path = Path(table).expanduser() if isinstance(table, str | os.PathLike) else None
        self.frame = pd.DataFrame() if self.path else _as_frame(table)
        # Whether the cells are text that stands for typed values.
        self.is_text = self.path is not None and format_of(self.path) not in ("parquet", "jsonl")
        if self.path and not self.path.exists():
            raise RowmintError(f"There is no file {self.path}. Check the path.")
        if reading.get("decimal") not in (None, ".", ","):
            raise RowmintError(f"The decimal mark is '.' or ','; got {reading['decimal']!r}.")

    @cached_property
    def style(self) -> Style:
        """How the table is written, if it is delimited text."""
        if self.path is None or format_of(self.path) not in ("delimited", None):
            return Style()
        with _explained(self.path):
            return self._delimited(self.path).style

    def with_reading(self, **reading: Unpack[Reading]) -> "Source":
        """The same table, with more of what it leaves open answered."""
        other = Source(self)
        other.reading = self.reading | reading
        return other

    def holding(self, rows: pd.DataFrame) -> "Source":
        """Some rows that were read from this source, still known to be written as it is."""
        part = Source(self)
        part.path, part.frame, part.style = None, rows, self.style
        return part

    def batches(self) -> Iterator[pd.DataFrame]:
        for batch in [self.frame] if self.path is None else self._read(self.path):
            check_width(batch.shape[1])
            for name in batch.columns[batch.columns.astype("str").duplicated()]:
                raise RowmintError(f"The column name {name!r} is used twice. Give each column its own name.")
            yield batch

    def whole(self) -> pd.DataFrame:
        if self.path is None:
            return next(self.batches())
        return pd.concat(list(self.batches()) or [pd.DataFrame()], ignore_index=True)

    def _delimited(self, path: Path) -> DelimitedFile:
        return DelimitedFile.open(path, self.reading.get("encoding"), bool(self.reading.get("header")))

    def _read(self, path: Path) -> Iterator[pd.DataFrame]:
        with _explained(path):
            match format_of(path):
                case "parquet":
                    yield from typed.read_parquet(path)
                case "jsonl":
                    yield from typed.read_jsonl(path, self.reading.get("encoding"))
                case "workbook":
                    yield from workbook.read(path, self.reading.get("sheet"), bool(self.reading.get("header")))
                case _:
                    yield from self._delimited(path).batches()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    """Whatever goes wrong in reading a file, as one line that names it."""
    try:
        yield
    except (UnicodeError, LookupError) as error:
        raise RowmintError(f"Cannot read {path}: {error}. Name its encoding with --encoding.") from error
    except (RowmintError, *DAMAGE) as error:
        reason = " ".join(str(error).split()).rstrip(".")
        hint = " Name its encoding with --encoding." if "UTF8" in reason else ""
        raise RowmintError(f"Cannot read {path}: {reason}.{hint}") from error


def _as_frame(table: TableLike) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        if isinstance(table.columns, pd.MultiIndex):
            raise RowmintError("The table has several levels of column names. Flatten them to one.")
        return table
    if isinstance(table, pd.Series):
        return table.to_frame()
    if hasattr(table, "__arrow_c_stream__"):
        return typed.from_arrow(pa.table(table))
    if isinstance(table, np.ndarray) and table.ndim == 2:
        return pd.DataFrame(table)
    raise RowmintError(f"Expected a path, a DataFrame, or a polars or Arrow table; got {type(table).__name__}.")
