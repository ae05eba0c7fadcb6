"""What separates the cells of a text file."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator

import clevercsv

from rowmint.errors import RowmintError

DELIMITERS = [",", ";", "\t", "|"]
RARE_DELIMITERS = "\x01\x1f^~:"  # they count only where the header has them, and the other lines as many
EVIDENCE_LINES, EVIDENCE_CHARACTERS = 40, 20_000  # finding a delimiter takes long, and more text changes nothing
LONG_WORD = re.compile(r"[\w+/=-]{60,}")  # on which the detector spends time by the square of its length
NUMBER = re.compile(r"[-+]?[\d.,]*(?:e[-+]?\d+)?|NA")
MOST = 0.8  # of the lines must split alike for spaces or a rare delimiter to be the separator


def find_delimiter(lines: list[str]) -> tuple[str, bool]:
    """The delimiter, and whether a run of it counts as one, as where spaces align the columns."""
    lines = [line.replace("\0", "") for line in lines if line.strip() and not line.startswith("sep=")]
    lines = _without_padding(lines[:EVIDENCE_LINES])
    evidence = LONG_WORD.sub("x", "".join(lines)[:EVIDENCE_CHARACTERS])
    dialect = clevercsv.Detector().detect(evidence, delimiters=DELIMITERS)
    delimiter = (dialect and dialect.delimiter) or ","
    if len(lines) < 2 or all(delimiter in line for line in lines):
        return delimiter, False
    has_rival = sum(delimiter in line for line in lines) > MOST * len(lines)
    for rare in (each for each in RARE_DELIMITERS if each in lines[0]):
        lengths = [len(row) for _, row in split_rows(lines, rare, aligned=False)]
        if lengths[0] > 1 and lengths.count(lengths[0]) >= (1 if has_rival else MOST) * len(lengths):
            return rare, False
    for aligned in (False, True):
        if _are_columns([row for _, row in split_rows(lines, " ", aligned)]):
            return " ", aligned
    if sum("  " in line.strip() and delimiter not in line for line in lines) > MOST * len(lines):
        raise RowmintError("spaces align its columns, and some cells hold spaces or nothing. Save it as CSV.")
    return delimiter, False


def uncommented(lines: list[str]) -> list[str]:
    """NumPy and gnuplot write the names over columns of numbers as a comment."""
    header, row = (line.split() for line in [*lines, "", ""][:2])
    is_header = header[:1] == ["#"] and len(header) - 1 == len(row) > 1 and all(map(NUMBER.fullmatch, row))
    return [lines[0].lstrip("# "), *lines[1:]] if is_header else lines


def split_rows(lines: Iterable[str], delimiter: str, aligned: bool) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of the line that it ends on."""
    lines = (line.strip() for line in lines) if aligned else lines
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=aligned)
    return ((reader.line_num, row) for row in reader)


def _without_padding(lines: list[str]) -> list[str]:
    """A spreadsheet that took a file's separator for another has padded its lines with that other one."""
    first = "".join(lines[:1]).rstrip()
    last = first[-1:]
    bare = first.rstrip(last)
    if last in (",", ";") and last not in bare and any(delimiter in bare for delimiter in DELIMITERS):
        return [line.rstrip().rstrip(last) + "\n" for line in lines]
    return lines


def _are_columns(rows: list[list[str]]) -> bool:
    """Whether lines that were split at their spaces make a table, and not one column of names or addresses."""
    [(length, count)] = Counter(map(len, rows)).most_common(1)
    header, *body = (row for row in rows if len(row) == length)
    if length < 2 or count <= MOST * len(rows) or not body:
        return False
    numeric = [name for name, *cells in zip(header, *body) if all(map(NUMBER.fullmatch, cells)) and any(cells)]
    has_row_names = len(rows[0]) == length - 1 > 1 and len(numeric) > 1  # which R writes with no name above them
    is_plain = rows[0] == header and length > 2 and all(header[1:]) and not re.search("[,;\t|]", "".join(header))
    return is_plain or has_row_names or not all(map(NUMBER.fullmatch, numeric))
