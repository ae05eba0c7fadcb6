"""CSV, TSV and their kin."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rowmint.errors import RowmintError
from rowmint.sources.cells import to_arrow
from rowmint.sources.dialect import find_delimiter, split_rows, uncommented
from rowmint.sources.encoding import find_encoding
from rowmint.sources.files import TableFile
from rowmint.sources.formats import Style
from rowmint.sources.limits import check_width
from rowmint.sources.region import FILLER, PREVIEW_ROWS, Region

BLOCK_BYTES = 1 << 23
PAGE_CELLS = 1_000_000
MARKUP = re.compile(r"\s*<(?:\?xml|!doctype|html|table)\b", re.IGNORECASE)


@dataclass(frozen=True)
class DelimitedFile:
    """A text file whose first lines have shown how it is written."""

    file: TableFile
    style: Style
    region: Region
    header_end: int  # the count of lines up to and with the header
    aligned: bool  # a run of spaces is one separator
    has_rows: bool

    @classmethod
    def open(cls, file: TableFile, encoding: str | None, trust_header: bool) -> "DelimitedFile":
        if encoding is None:
            with file.open() as stream:
                encoding = find_encoding(stream.read(BLOCK_BYTES))
        with file.open_text(encoding) as text:
            lines = uncommented(list(islice(iter(lambda: text.readline(BLOCK_BYTES), ""), PREVIEW_ROWS)))
        if lines and MARKUP.match(lines[0]):
            raise RowmintError("it is a web page or XML. Open it in a spreadsheet, and save it as CSV or .xlsx.")
        delimiter, aligned = find_delimiter(lines)
        for _, first in split_rows(lines[:1], delimiter, aligned):  # before more of a huge table is split
            check_width(sum(bool(cell.strip(FILLER)) for cell in first))
        numbered = list(split_rows(lines, delimiter, aligned))
        ends = [line for line, _ in numbered]
        region = Region.find([row for _, row in numbered], ends, trust_header)
        newline = "\r\n" if lines[0].endswith("\r\n") else "\n"
        style = Style(delimiter=delimiter, encoding=encoding, newline=newline, header=region.header)
        return cls(file, style, region, ends[region.header_row], aligned, has_rows=region.header_row < len(ends) - 1)

    def batches(self) -> Iterator[pd.DataFrame]:
        return self.region.tables(self._uneven_pages(0) if self.aligned or not self.has_rows else self._pages())

    def _pages(self) -> Iterator[pa.Table]:
        """Arrow is fast, but reads only rows of one length. From the first that has another, Python takes over."""
        ragged, done = [], 0

        def on_ragged(row: pa.csv.InvalidRow) -> str:
            if row.text.strip(FILLER + '"'):
                ragged.append(row.number)
            return "skip"

        names = [str(at) for at in range(len(self.region.header))]
        reading = pa.csv.ReadOptions(
            use_threads=False,
            block_size=BLOCK_BYTES,
            skip_rows=self.header_end,
            column_names=names,
            encoding=self.style.encoding,
        )
        parsing = pa.csv.ParseOptions(
            delimiter=self.style.delimiter, newlines_in_values=True, invalid_row_handler=on_ragged
        )
        converting = pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()))
        with self.file.open_encoded(self.style.encoding) as stream:
            for batch in pa.csv.open_csv(stream, reading, parsing, converting):
                if ragged:
                    break
                done += len(batch)
                yield pa.table(batch)
        if ragged:
            yield from self._uneven_pages(done)

    def _uneven_pages(self, done: int) -> Iterator[pa.Table]:
        length = len(self.region.header)
        with self.file.open_text(self.style.encoding) as text:
            rows = islice(self._even_rows(text), done, None)
            while page := list(islice(rows, PAGE_CELLS // length + 1)):
                yield pa.table({str(at): pa.array(cells, pa.string()) for at, cells in enumerate(zip(*page))})

    def _even_rows(self, text: IO[str]) -> Iterator[list[str]]:
        """Rows as long as the header. They may differ from it only by separators at their ends."""
        length, width = len(self.region.header), self.region.width
        for line, row in split_rows(text, self.style.delimiter, self.aligned):
            if line <= self.header_end or (len(row) != length and not "".join(row).strip(FILLER)):
                continue
            if len(row) < width or "".join(row[length:]).strip(FILLER):
                raise RowmintError(
                    f"the row that ends on line {line} has {len(row)} cells where the header has {width}. "
                    "Mend or delete it."
                )
            yield row[:length] + [""] * (length - len(row))


def as_text(tables: Iterable[pd.DataFrame], style: Style) -> Iterator[str]:
    """A file's text, from tables of text. Only the cells that need quotes get them."""
    for at, table in enumerate(tables):
        if at == 0:
            padded = {cell.strip(): cell for cell in style.header or []}
            yield _lines(pd.DataFrame([[padded.get(str(name), str(name)) for name in table]]), style)
        yield _lines(table, style)


def _lines(table: pd.DataFrame, style: Style) -> str:
    special = f'["\r\n{style.delimiter}]' + ("|^$" if table.shape[1] == 1 else "")
    columns = []
    for _, values in table.items():
        cells = to_arrow(values).fill_null("")
        quote = pc.match_substring_regex(pc.unique(cells), special)
        if pc.any(quote).as_py():
            escaped = pc.replace_substring(cells, '"', '""')
            quoted = pc.binary_join_element_wise(_scalar('"'), escaped, _scalar('"'), _scalar(""))
            cells = pc.if_else(pc.match_substring_regex(cells, special), quoted, cells)
        columns.append(cells)
    lines = pc.binary_join_element_wise(*columns, _scalar(style.delimiter)).to_pylist()
    return style.newline.join([*lines, ""])


def _scalar(text: str) -> pa.Scalar:
    return pa.scalar(text, pa.large_string())
