"""Writing an Excel workbook."""

import datetime as dt
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from tempfile import TemporaryDirectory
from typing import IO, Any

import pandas as pd
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from rowmint.errors import RowmintError
from rowmint.sources.cells import as_objects
from rowmint.sources.workbook import as_text

MAX_ROWS, MAX_CELL = 1_048_575, 32_767
FIRST_DAY = dt.date(1900, 3, 1)  # a sheet counts no days before 1900, and gives that year a 29 February
NUMBER_FORMATS = {
    dt.datetime: "yyyy-mm-dd hh:mm:ss",
    dt.date: "yyyy-mm-dd",
    dt.time: "hh:mm:ss",
    dt.timedelta: "[h]:mm:ss",
}
SHEET_NAME = r"(?!')[^][:*?/\\]{1,31}(?<!')"

Columns = dict[str, tuple[list[Any], str | None]]  # by name: the cells, and their number format


def check_height(rows: int) -> None:
    if rows > MAX_ROWS:
        raise RowmintError(f"A sheet holds at most {MAX_ROWS:,} rows. Write a .csv or .parquet file.")


def check_sheet_names(names: Iterable[str]) -> None:
    seen = set()
    for name in names:
        if not re.fullmatch(SHEET_NAME, name) or name.lower() in seen:
            raise RowmintError(f"A sheet cannot be called {name!r}. Write a .sqlite file or a folder.")
        seen.add(name.lower())


def write(tables: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    write_sheets({"Sheet1": tables}, file)


def write_sheets(sheets: Mapping[str, Iterable[pd.DataFrame]], file: IO[bytes]) -> None:
    # Writing takes far longer than drawing, so every limit is checked first.
    pages = {name: _as_columns(tables) for name, tables in sheets.items()}
    with TemporaryDirectory(prefix="rowmint-") as scratch:
        settings = {"constant_memory": True, "tmpdir": scratch, "remove_timezone": True, "nan_inf_to_errors": True}
        book = xlsxwriter.Workbook(file, settings)
        for name, columns in pages.items():
            _write_sheet(book, name, columns)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None


def _as_columns(tables: Iterable[pd.DataFrame]) -> Columns:
    held: list[pd.DataFrame] = []
    for table in tables:
        held.append(table)
        check_height(sum(map(len, held)))
    return {str(name): _as_cells(values) for name, values in pd.concat(held, ignore_index=True).items()}


def _write_sheet(book: xlsxwriter.Workbook, title: str, columns: Columns) -> None:
    sheet = book.add_worksheet(title)
    sheet.set_column(0, len(columns) - 1, 22)
    formats = [code and book.add_format({"num_format": code}) for _, code in columns.values()]
    for at, name in enumerate(columns):
        sheet.write_string(0, at, name)
    for line, row in enumerate(zip(*(cells for cells, _ in columns.values())), 1):
        for at, cell in enumerate(row):
            if isinstance(cell, str):
                sheet.write_string(line, at, cell)  # never taken for a formula or a link
            elif cell is not None:
                sheet.write(line, at, cell, formats[at])


def _as_cells(values: pd.Series) -> tuple[list[Any], str | None]:
    """A column's cells and their number format. What a sheet cannot hold as it is becomes text."""
    if values.dtype.kind == "M" and values.equals(values.dt.normalize()):
        values = values.dt.date
    cells = as_objects(values.to_frame()).iloc[:, 0].tolist()
    code = next((code for cell in cells for kind, code in NUMBER_FORMATS.items() if isinstance(cell, kind)), None)
    if code and any(_microseconds(cell) for cell in cells):
        code += ".000"
    cells = [cell if _fits(cell) else as_text(cell) for cell in cells]
    if any(isinstance(cell, str) and len(cell) > MAX_CELL for cell in cells):
        raise RowmintError(
            f"The column {values.name!r} has a cell of more than {MAX_CELL:,} characters, which a sheet would cut. "
            "Write a .csv or .parquet file."
        )
    return cells, code


def _fits(cell: object) -> bool:
    match cell:
        case int():
            return abs(cell) < 1e15  # a sheet's numbers hold 15 digits
        case dt.date() if dt.date(cell.year, cell.month, cell.day) < FIRST_DAY:
            return False
        case dt.timedelta() if cell.days < 0:
            return False
        case dt.date() | dt.time() | dt.timedelta():
            return _microseconds(cell) % 1000 == 0
    return cell is None or isinstance(cell, float | Decimal)


def _microseconds(cell: object) -> int:
    return getattr(cell, "microsecond", getattr(cell, "microseconds", 0))
