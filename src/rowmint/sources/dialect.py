"""How a text file is written: its encoding and its separator."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator

import chardet
import clevercsv

from rowmint.errors import RowmintError

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
DELIMITERS = [",", ";", "\t", "|"]
EVIDENCE_LINES, EVIDENCE_CHARACTERS = 40, 20_000  # finding a delimiter takes long, and more text changes nothing
MOST = 0.8  # of the lines must split alike for spaces to be the separator


def find_encoding(start: bytes) -> str:
    evidence = re.sub(rb"[ -~\t\r\n]{64,}", b" ", start)  # runs of ASCII say nothing
    encoding = chardet.detect(evidence, include_encodings=ENCODINGS, compat_names=False)["encoding"]
    if encoding is None:
        raise RowmintError("it is not a text file. Give it the extension of its real format.")
    return encoding


def find_delimiter(lines: list[str]) -> tuple[str, bool]:
    """The delimiter, and whether a run of it counts as one, as where spaces align the columns."""
    lines = [line for line in lines if line.strip() and not line.startswith("sep=")][:EVIDENCE_LINES]
    dialect = clevercsv.Detector().detect("".join(lines)[:EVIDENCE_CHARACTERS], delimiters=DELIMITERS)
    delimiter = (dialect and dialect.delimiter) or ","
    if len(lines) < 2 or _usual_rows(lines, delimiter, aligned=False):
        return delimiter, False
    for aligned in (False, True):
        if _are_columns(_usual_rows(lines, " ", aligned)):
            return " ", aligned
    if delimiter not in lines[0] and sum("  " in line.strip() for line in lines) > MOST * len(lines):
        raise RowmintError("spaces align its columns, and some cells hold spaces or nothing. Save it as CSV.")
    return delimiter, False


def split_rows(lines: Iterable[str], delimiter: str, aligned: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of the line that it ends on."""
    lines = (line.strip() for line in lines) if aligned else lines
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=aligned)
    return ((reader.line_num, row) for row in reader)


def _usual_rows(lines: list[str], delimiter: str, aligned: bool) -> list[list[str]]:
    """The rows that have as many cells as the first, if those are several and most rows do."""
    rows = [row for _, row in split_rows(lines, delimiter, aligned)]
    [(length, count)] = Counter(map(len, rows)).most_common(1)
    is_header = len(rows[0]) == length > 1 and all(rows[0][1:])
    return [row for row in rows if len(row) == length] if is_header and count > MOST * len(rows) else []


def _are_columns(rows: list[list[str]]) -> bool:
    """Two words to a line may be one column of names, unless one of them is always a number."""
    numeric = (all(re.fullmatch(r"[-+\d.,e]*|NA", cell) for cell in column) for column in zip(*rows[1:]))
    return bool(rows) and (len(rows[0]) > 2 or any(numeric))
