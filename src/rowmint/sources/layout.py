"""Where the table is on a page: below any titles, left of empty columns, above any footer."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from rowmint.errors import RowmintError

PREVIEW_ROWS = 200
NUMERAL = re.compile(r"[-+$€£]?\d[\d.,:/ -]*%?")
SUMMARY = re.compile(r"(?i)\W*(?:(?:grand |sub)?totals?|sum|summe|gesamt|average|source|notes?)\s*(?:$|[:(])")


@dataclass
class Layout:
    header_row: int
    header: list[str]  # one cell for each column of the page, named or not

    @classmethod
    def find(cls, rows: Sequence[Sequence[str]]) -> "Layout":
        """The header is the first row that is about as wide as the table."""
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        if not any(filled):
            raise RowmintError("it is empty. Give a table with a header and some rows.")
        lengths = Counter(len(row) for row, count in zip(rows, filled) if count)
        length = max(lengths, key=lambda each: (lengths[each], each))
        width = max(count for row, count in zip(rows, filled) if len(row) == length)
        wide = [at for at, count in enumerate(filled) if count > width / 2 or (count and _is_indexed(rows, at))]
        # A line such as "Exported,2024-01-01" can pass for the header of a narrow table.
        at = wide[0]
        while filled[at] <= 2 < width and at != wide[-1] and not _is_indexed(rows, at):
            at = wide[wide.index(at) + 1]
        header, body = list(rows[at]), [row for row in rows[at + 1 :] if len(row) == len(rows[at])]
        if _looks_like_data(header, body):
            raise RowmintError(f"line {at + 1} looks like data, not column names. Add a header row.")
        return cls(at, header + [""] * (length - len(header)))

    def tables(self, pages: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """The rows below the header as tables of named columns, with blank cells missing and blank rows gone."""
        names = [cell.strip() for cell in self.header]
        kept, last = None, None
        for page in pages:
            blank = page.apply(lambda cells: cells.fillna("").str.strip() == "").astype(bool)
            # An unnamed first column with values is a saved index.
            kept = kept or [at for at, name in enumerate(names) if name or (at == 0 and not blank.iloc[:, 0].all())]
            for at in set(range(len(names))).difference(kept):
                if not blank.iloc[:, at].all():
                    value = page.iloc[:, at][~blank.iloc[:, at]].iloc[0]
                    raise RowmintError(f"column {at + 1} holds {value!r} but has no name. Name it in the header.")
            table = page.mask(blank).iloc[:, kept].set_axis([names[at] for at in kept], axis="columns")
            if len(kept) > 1:
                table = table[~blank.all(axis="columns")]
                table = table.drop(_repeated_headers(table))
            last = table if len(table) or last is None else last
            yield table
        if last is not None:
            _refuse_footer(last.tail(PREVIEW_ROWS))


def _is_indexed(rows: Sequence[Sequence[str]], at: int) -> bool:
    """Whether a row names every column but the first, as the header over a saved index does."""
    row = rows[at]
    return len(row) > 1 and not row[0].strip() and all(cell.strip() for cell in row[1:])


def _looks_like_data(header: list[str], body: list[Sequence[str]]) -> bool:
    """A first row of values would become the column names and so be published."""
    body = [row for row in body if list(row) != header]
    columns = [(cell.strip(), {row[at].strip() for row in body}) for at, cell in enumerate(header)]
    recurring = sum(cell in below for cell, below in columns if cell)
    numeric = [(cell, below) for cell, below in columns if any(map(NUMERAL.fullmatch, below))]
    alike = all(_shape(cell) in map(_shape, below) for cell, below in numeric if NUMERAL.fullmatch(cell))
    numerals = [cell for cell, _ in numeric if NUMERAL.fullmatch(cell)]
    if len(numerals) > 0.8 * len(numeric) and alike and not _are_labels(numerals):
        return True
    return len(header) > 1 and recurring > len(header) / 2 and not _are_labels([cell for cell, _ in columns if cell])


def _shape(cell: str) -> str:
    return re.sub(r"-?\d+", "9", cell)


def _are_labels(cells: list[str]) -> bool:
    """Whether numbers could be column names: years, or a rising series such as 0, 1, 2."""
    if not all(cell.isdecimal() and len(cell) < 10 for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    rising = numbers == sorted(set(numbers)) and (len(numbers) > 2 or numbers[:1] == [0])
    return rising or all(1900 <= number <= 2100 for number in numbers)


def _repeated_headers(table: pd.DataFrame) -> pd.Index:
    """Files that were joined end to end repeat their header."""
    suspects = table[table.iloc[:, -1] == table.columns[-1]]
    return suspects.index[(suspects.fillna("").to_numpy() == table.columns.to_numpy()).all(axis=1)]


def _refuse_footer(tail: pd.DataFrame) -> None:
    """Totals and notes under a table would be learnt as a row."""
    if len(tail) < 3 or tail.shape[1] < 2 or not tail.columns.is_unique:
        return
    cells = tail.iloc[-1].dropna()
    above, text = tail[cells.index[0]].iloc[:-1].dropna().str.strip(), cells.iloc[0].strip()
    summary = SUMMARY.match(text) and sum(bool(SUMMARY.match(cell)) for cell in above) < 2
    note = len(cells) == 1 and re.search(r"[^\W\d]{2}.* ", text) and (tail.count(axis="columns") == 1).mean() < 0.3
    if summary or (note and text not in set(above) and above.str.contains(" ").mean() < 0.5):
        raise RowmintError(f"the last row, {text[:60]!r}, looks like a total or a note. Delete it.")
