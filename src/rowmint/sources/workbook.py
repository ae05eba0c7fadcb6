"""Reading Excel and OpenDocument sheets."""

import datetime as dt
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from rowmint.errors import RowmintError, unknown
from rowmint.quiet import quietly
from rowmint.sources.files import TableFile
from rowmint.sources.region import PREVIEW_ROWS, Region

NOTE_ROWS = 3
START_BYTES = 1 << 21
ZERO_PADDED = r"00+(?:\\?[- ]0+)*"  # a number format such as 00000 or 000-00-0000


def read(file: TableFile, sheet: str | int | None, trust_header: bool) -> Iterator[pd.DataFrame]:
    has_merges = file.suffix != ".ods"  # as far as calamine can tell
    with CalamineWorkbook.from_path(file.path) as book:
        name = _choose(book, sheet)
        page = book.get_sheet_by_name(name, load_merged_cells=has_merges)
        values = page.to_python(skip_empty_area=False)
        merges = page.merged_cell_ranges if has_merges else []
    cells = [[as_text(value) for value in row] for row in values]
    for column, code in _padded_columns(file.path, name).items():
        for texts, row in zip(cells, values):
            if column < len(row) and isinstance(row[column], float | int) and texts[column].isdecimal():
                texts[column] = _padded(texts[column], code)
    for (top, left), (bottom, right) in merges:
        for texts in cells[top + 1 : bottom + 1] if cells and left == right < len(cells[0]) else []:
            texts[left] = cells[top][left]  # a cell that is merged downwards holds for each of its rows
    region = Region.find(cells[:PREVIEW_ROWS], range(1, PREVIEW_ROWS + 1), trust_header)
    body = {str(at): pa.array(column[region.header_row + 1 :], pa.string()) for at, column in enumerate(zip(*cells))}
    return region.tables([pa.table(body)])


def first_width(file: TableFile) -> int:
    """The most values in one of the first rows of a workbook's only sheet, or 0 if that takes long to tell."""
    if file.suffix in (".xlsx", ".xlsm") and zipfile.is_zipfile(file.path):  # calamine would parse every row
        with zipfile.ZipFile(file.path) as archive:
            sheets = [name for name in archive.namelist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name)]
            start = archive.open(sheets[0]).read(START_BYTES) if len(sheets) == 1 else b""
        return max((len(re.findall(b"<v>[^<]|<is>", row)) for row in start.split(b"</row>")[:-1]), default=0)
    if file.path.stat().st_size > START_BYTES:
        return 0
    with CalamineWorkbook.from_path(file.path) as book:
        sheets = book.sheet_names
        rows = book.get_sheet_by_name(sheets[0], load_merged_cells=False).to_python(nrows=NOTE_ROWS)
    return max((len(row) - row.count("") for row in rows if len(sheets) == 1), default=0)


def table_sheets(path: Path) -> list[str]:
    """The sheets that hold anything, if several of them hold more than a note."""
    with suppress(CalamineError, OSError), CalamineWorkbook.from_path(path) as book:  # reading it names the damage
        if len(book.sheet_names) > 1 and len(_sheets_above(book, NOTE_ROWS)) > 1:
            return _sheets_above(book, 0)
    return []


def _sheets_above(book: CalamineWorkbook, rows: int) -> list[str]:
    visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
    return [name for name in visible if book.get_sheet_by_name(name, load_merged_cells=False).height > rows]


def _choose(book: CalamineWorkbook, sheet: str | int | None) -> str:
    names = book.sheet_names
    if sheet is None:
        tables = _sheets_above(book, NOTE_ROWS) if len(names) > 1 else names
        if len(tables) > 1:
            raise RowmintError(f"it has several sheets ({', '.join(tables)}). Choose one with --sheet.")
        return (tables or names)[0]
    choices = {str(number): name for number, name in enumerate(names, 1)} | {name: name for name in names}
    if str(sheet) not in choices:
        raise unknown("sheet", sheet, names)
    return choices[str(sheet)]


def as_text(cell: object) -> str:
    match cell:
        case float() if cell.is_integer() and abs(cell) < 1e16:
            return str(int(cell))
        case dt.datetime():
            return cell.isoformat(" ")
        case dt.timedelta():
            minutes, rest = divmod(abs(cell), dt.timedelta(minutes=1))
            fraction = f".{rest.microseconds:06}" if rest.microseconds else ""
            return f"{'-' * (cell.days < 0)}{minutes // 60}:{minutes % 60:02}:{rest.seconds:02}{fraction}"
    return str(cell)


def _padded_columns(path: Path, sheet: str) -> dict[int, str]:
    """The number format of each column that shows leading zeros. calamine reads no formats, so openpyxl does."""
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b""
    if not re.search(f'formatCode="{ZERO_PADDED}"'.encode(), styles):
        return {}  # which spares opening the workbook twice
    import openpyxl

    with path.open("rb") as stream, quietly():  # of features that it would not save
        rows = openpyxl.load_workbook(stream, read_only=True, data_only=True)[sheet].iter_rows(max_row=PREVIEW_ROWS)
        codes = [(cell.column - 1, cell.number_format) for row in rows for cell in row if cell.value is not None]
    return {column: code.replace("\\", "") for column, code in codes if re.fullmatch(ZERO_PADDED, code)}


def _padded(digits: str, code: str) -> str:
    if len(digits) > code.count("0"):
        return digits
    return code.replace("0", "{}").format(*digits.zfill(code.count("0")))
