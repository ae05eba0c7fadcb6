"""Where the table is on a page: below any titles, left of empty columns, above any footer."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowmint.errors import RowmintError
from rowmint.sources.cells import TEXT
from rowmint.sources.footer import check_footer
from rowmint.sources.header import check_header
from rowmint.sources.limits import check_width

PREVIEW_ROWS = 200
SEPARATORS = ",;|"  # a spreadsheet that took a file's separator for another pads its lines with these
FILLER = SEPARATORS + " \t\r\n\u00a0"


@dataclass
class Region:
    header_row: int
    header: list[str]  # one cell for each column of the page, named or not
    padded: bool = False  # the last column's cells end in stray separators

    @classmethod
    def find(cls, rows: Sequence[Sequence[str]], lines: Sequence[int], trust_header: bool) -> "Region":
        """The header is the first row that is about as wide as the table. `lines` numbers the rows for messages."""
        filled = [sum(bool(cell.strip(FILLER)) for cell in row) for row in rows]
        if not any(filled):
            raise RowmintError("it is empty. Give a table with a header and some rows.")
        lengths = Counter(len(row) for row, count in zip(rows, filled) if count)
        length = max(lengths, key=lambda each: (lengths[each], each))
        width = max(count for row, count in zip(rows, filled) if len(row) == length)
        check_width(width)
        filled = [0 if count > length and row[0].startswith("#") else count for row, count in zip(rows, filled)]
        wide = [at for at, count in enumerate(filled) if count > width / 2 or (count and _is_indexed(rows[at]))]
        # A line such as "Exported,2024-01-01" can pass for the header of a narrow table.
        at = next((at for at in wide if not filled[at] <= 2 < width or _is_indexed(rows[at])), wide[-1])
        header = [cell if cell.strip(FILLER) else "" for cell in rows[at]] + [""] * (length - len(rows[at]))
        last = header[-1].rstrip(SEPARATORS)
        region = cls(at, [*header[:-1], last], padded=last != header[-1])
        if not trust_header:
            body = [row for row in rows[at + 1 :] if len(row) >= region.width]
            check_header(region.header[: region.width], body, lines[at])
        return region

    @property
    def width(self) -> int:
        """The count of columns up to the last that has a name."""
        return max((at for at, cell in enumerate(self.header, 1) if cell.strip()), default=0)

    def tables(self, pages: Iterable[pa.Table]) -> Iterator[pd.DataFrame]:
        """The rows below the header as tables of named columns, with blank cells missing and blank rows gone."""
        names = [cell.strip() for cell in self.header]
        kept: list[int] = []
        ending: list[pa.Table] = []
        count = 0
        for page in pages:
            columns = self._columns(page)
            has_values = [column.null_count < len(column) for column in columns]
            # An unnamed first column with values is a saved index.
            kept = kept or [at for at, name in enumerate(names) if name or (at == 0 and has_values[0])]
            for at in sorted(set(range(len(names))).difference(kept)):
                if has_values[at]:
                    raise RowmintError(f"column {at + 1} holds values but has no name. Name it in the header.")
            table = _data_rows(pa.table([columns[at] for at in kept], [names[at] for at in kept]))
            ending, count = [*ending[-1:], table] if len(table) else ending, count + len(table)
            yield table.to_pandas(types_mapper=lambda _: TEXT)
        if ending:
            last_rows = pa.concat_tables(ending)
            check_footer(last_rows, is_whole=len(last_rows) == count)

    def _columns(self, page: pa.Table) -> list[pa.ChunkedArray]:
        columns = page.columns
        if self.padded:
            columns[-1] = pc.utf8_rtrim(columns[-1], SEPARATORS)
        empty, missing = pa.scalar("", pa.string()), pa.scalar(None, pa.string())
        trimmed = (
            pc.utf8_trim_whitespace(cells) if name else pc.utf8_trim(cells, FILLER)
            for name, cells in zip(self.header, columns)
        )
        return [pc.if_else(pc.equal(bare, empty), missing, cells) for bare, cells in zip(trimmed, columns)]


def _is_indexed(row: Sequence[str]) -> bool:
    """Whether a row names every column but the first, as the header over a saved index does."""
    return len(row) > 1 and not row[0].strip() and all(cell.strip() for cell in row[1:])


def _data_rows(table: pa.Table) -> pa.Table:
    """Without empty rows, and without the headers that files repeat when they are joined end to end."""
    if table.num_columns < 2:
        return table
    for cells, trimmed in (([""] * table.num_columns, FILLER), (table.column_names, " \ufeff")):
        if (found := _rows_like(table, cells, trimmed)).any():
            table = table.filter(~found)
    return table


def _rows_like(table: pa.Table, cells: list[str], trimmed: str) -> np.ndarray:
    """Which rows hold these cells, once some characters are trimmed."""
    found = np.ones(len(table), bool)
    for column, cell in zip(table.columns, cells):
        found &= pc.equal(pc.utf8_trim(column.fill_null(""), trimmed), cell).to_numpy()
        if not found.any():
            break
    return found
