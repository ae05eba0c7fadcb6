"""Excel and OpenDocument sheets."""

import datetime as dt
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import xlsxwriter
from python_calamine import CalamineWorkbook, SheetVisibleEnum
from xlsxwriter.exceptions import FileCreateError

from rowmint.errors import RowmintError, unknown
from rowmint.sources.region import PREVIEW_ROWS, Region

MAX_ROWS = 1_048_575
NUMBER_FORMATS = {dt.date: "yyyy-mm-dd", dt.time: "hh:mm:ss", pd.Timedelta: "[h]:mm:ss"}


def read(path: Path, sheet: str | int | None, trust_header: bool) -> Iterator[pd.DataFrame]:
    with CalamineWorkbook.from_path(path) as book:
        page = book.get_sheet_by_name(_choose(book, sheet), load_merged_cells=True)
        cells = [[_as_text(cell) for cell in row] for row in page.to_python(skip_empty_area=False)]
        for (top, left), (bottom, right) in [] if path.suffix.lower() == ".ods" else page.merged_cell_ranges:
            for row in cells[top + 1 : bottom + 1] if left == right < len(cells[0]) else []:
                row[left] = cells[top][left]  # a cell that is merged downwards holds for each of its rows
    region = Region.find(cells[:PREVIEW_ROWS], range(1, PREVIEW_ROWS + 1), trust_header)
    body = {str(at): pa.array(column[region.header_row + 1 :], pa.string()) for at, column in enumerate(zip(*cells))}
    return region.tables([pa.table(body)])


def _choose(book: CalamineWorkbook, sheet: str | int | None) -> str:
    names = book.sheet_names
    if sheet is None:
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        tables = [name for name in visible if book.get_sheet_by_name(name, load_merged_cells=False).height > 3]
        if len(tables) > 1:
            raise RowmintError(f"it has several sheets ({', '.join(tables)}). Choose one with --sheet.")
        return (tables or names)[0]
    choices = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
    if str(sheet) not in choices:
        raise unknown("sheet", sheet, names)
    return choices[str(sheet)]


def _as_text(cell: object) -> str:
    match cell:
        case float() if cell.is_integer() and abs(cell) < 1e16:
            return str(int(cell))
        case dt.datetime():
            return cell.isoformat(" ")
        case dt.timedelta():
            minutes, seconds = divmod(round(cell.total_seconds()), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell)


def write(tables: Iterable[pd.DataFrame], path: Path) -> None:
    book = xlsxwriter.Workbook(path, {"constant_memory": True, "remove_timezone": True, "nan_inf_to_errors": True})
    sheet, line = book.add_worksheet(), 0
    formats = {kind: book.add_format({"num_format": code}) for kind, code in NUMBER_FORMATS.items()}
    formats[pd.Timestamp] = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})

    def write_row(cells: Iterable[object]) -> None:
        for at, cell in enumerate(cells):
            # Text is never taken for a formula or a link, and a sheet's numbers hold only 15 digits.
            if isinstance(cell, str | pd.Interval | pd.Period) or (isinstance(cell, int) and abs(cell) >= 1e15):
                sheet.write_string(line, at, str(cell))
            elif cell is not None:
                sheet.write(line, at, cell, formats.get(type(cell)))

    for table in tables:
        if line == 0:
            sheet.set_column(0, table.shape[1] - 1, 18)
            write_row(map(str, table.columns))
        if line + len(table) > MAX_ROWS:
            raise RowmintError(f"A sheet holds at most {MAX_ROWS:,} rows. Write a .csv or .parquet file.")
        table = table.apply(_as_dates) if len(table) else table
        for row in table.astype(object).where(table.notna(), None).itertuples(index=False):
            line += 1
            write_row(row)
    try:
        book.close()
    except FileCreateError as error:
        raise error.args[0] from None


def _as_dates(values: pd.Series) -> pd.Series:
    """Timestamps that are all at midnight are shown without a time."""
    return values.dt.date if values.dtype.kind == "M" and values.equals(values.dt.normalize()) else values
