"""How a text file is written: its encoding and its separator."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

import chardet
import clevercsv

from rowmint.errors import RowmintError

ERA = chardet.EncodingEra.MODERN_WEB  # what spreadsheets write today
ENCODING_LINES = 2000
WESTERN = "cp1252"
WESTERN_LEAD = 1.5  # it is the commonest after UTF-8, so it wins even when it is this much less likely
LEAD, MIN_CONFIDENCE = 1.5, 0.04  # any other must be this far ahead of the next, and must resemble some language
DELIMITERS = [",", ";", "\t", "|"]
EVIDENCE_LINES, EVIDENCE_CHARACTERS = 40, 20_000  # finding a delimiter takes long, and more text changes nothing
MOST = 0.8  # of the lines must split alike for spaces to be the separator


def find_encoding(start: bytes) -> str:
    """The detector's verdict on a file's first bytes, unless another reading is nearly as likely."""
    evidence = _telling_cells(start)
    guesses = chardet.detect_all(evidence, ignore_threshold=True, encoding_era=ERA, compat_names=False)
    best, confidence = guesses[0]["encoding"], guesses[0]["confidence"]
    if best is None:
        raise RowmintError("it is not a text file. Give it the extension of its real format.")
    if best == "ascii" or best.startswith("utf"):
        return "utf-8" if best == "ascii" else best

    odds: dict[str, float] = {}  # of each text that the bytes could be
    for guess in guesses:
        odds.setdefault(evidence.decode(guess["encoding"] or best, "replace"), guess["confidence"])
    western = evidence.decode(WESTERN, "replace")
    has_only_signs = max(evidence) < 0xC0 and confidence < MIN_CONFIDENCE  # such as ° and £, which show no language
    if "\ufffd" not in western and (has_only_signs or odds.get(western, 0) * WESTERN_LEAD >= confidence):
        return WESTERN
    if confidence >= max(MIN_CONFIDENCE, LEAD * sorted([0, *odds.values()])[-2]):
        return best
    raise RowmintError(f"its encoding is unclear; it may be {best} or {WESTERN}. Name it with --encoding.")


def _telling_cells(start: bytes) -> bytes:
    """The distinct cells that are not ASCII. The others would only dilute the evidence."""
    if b"\0" in start[:1000] or start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return start  # whose characters are wider than a byte
    lines = islice((line for line in start.splitlines() if not line.isascii()), ENCODING_LINES)
    cells = (cell for line in lines for cell in re.split(rb'[\t,;"]', line) if not cell.isascii())
    return b" ".join(dict.fromkeys(cells))


def find_delimiter(lines: list[str]) -> tuple[str, bool]:
    """The delimiter, and whether a run of it counts as one, as where spaces align the columns."""
    lines = [line for line in lines if line.strip() and not line.startswith("sep=")][:EVIDENCE_LINES]
    first = "".join(lines[:1]).rstrip()
    if first.endswith((",", ";")) and first[-1] not in (bare := first.rstrip(first[-1])) and re.search("[,;\t|]", bare):
        lines = [line.rstrip().rstrip(first[-1]) + "\n" for line in lines]  # padded with another separator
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
