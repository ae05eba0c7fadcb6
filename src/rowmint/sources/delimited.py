"""CSV, TSV and their kin."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO

import chardet
import clevercsv
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from rowmint.errors import RowmintError
from rowmint.sources.formats import Style, opener
from rowmint.sources.layout import PREVIEW_ROWS, Layout

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
DELIMITERS = [",", ";", "\t", "|"]
BLOCK_BYTES = 1 << 23


def read(path: Path, encoding: str | None) -> tuple[Style, Iterator[pd.DataFrame]]:
    with opener(path)(path, "rb") as file:
        evidence = re.sub(rb"[ -~\t\r\n]{64,}", b" ", file.read(BLOCK_BYTES))  # runs of ASCII say nothing
    encoding = encoding or chardet.detect(evidence, include_encodings=ENCODINGS, compat_names=False)["encoding"]
    if encoding is None:
        raise RowmintError("it is not a text file. Give it the extension of its real format.")
    with opener(path)(path, "rt", encoding=encoding, newline="") as file:
        lines = list(islice(iter(lambda: file.readline(BLOCK_BYTES), ""), PREVIEW_ROWS))
    text = [line for line in lines if line.strip() and not line.startswith("sep=")][:40]
    dialect = clevercsv.Detector().detect("".join(text)[:100_000], delimiters=DELIMITERS)
    delimiter = (dialect and dialect.delimiter) or ","
    reader = csv.reader(io.StringIO("".join(lines), newline=""), delimiter=delimiter)
    rows, ends = zip(*[(row, reader.line_num) for row in reader]) if lines else ((), ())
    layout = Layout.find(rows)
    newline = "\r\n" if lines[0].endswith("\r\n") else "\n"
    style = Style(delimiter=delimiter, encoding=encoding, newline=newline, header=layout.header)
    return style, layout.tables(_pages(path, style, ends[layout.header_row], len(layout.header)))


def _pages(path: Path, style: Style, skip: int, width: int) -> Iterator[pd.DataFrame]:
    ragged = []

    def on_ragged(row: pa.csv.InvalidRow) -> str:
        if row.text.strip(style.delimiter + ' "\t'):
            ragged.append(row)
        return "skip"

    names = [str(at) for at in range(width)]
    with opener(path)(path, "rb") as file:
        batches = pa.csv.open_csv(
            file,
            pa.csv.ReadOptions(
                use_threads=False, block_size=BLOCK_BYTES, skip_rows=skip, column_names=names, encoding=style.encoding
            ),
            pa.csv.ParseOptions(delimiter=style.delimiter, newlines_in_values=True, invalid_row_handler=on_ragged),
            pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
        for batch in batches:
            if ragged:
                break
            yield batch.to_pandas()
    for row in ragged:
        raise RowmintError(
            f"the row {row.text[:60]!r} has {row.actual_columns} cells where the header has {width}. Mend or delete it."
        )


def write(tables: Iterable[pd.DataFrame], file: IO[str], style: Style) -> None:
    """Write tables of text. Only the cells that need quotes get them."""
    for at, table in enumerate(tables):
        if at == 0:
            padded = {cell.strip(): cell for cell in style.header or []}
            file.write(_lines(pd.DataFrame([[padded.get(str(name), str(name)) for name in table]]), style))
        file.write(_lines(table, style))


def _lines(table: pd.DataFrame, style: Style) -> str:
    special = f'["\r\n{style.delimiter}]' + ("|^$" if table.shape[1] == 1 else "")
    columns = []
    for _, values in table.items():
        cells = pa.array(values.astype("str"), pa.large_string()).fill_null("")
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
