"""Totals, means and notes under a table, which would be learnt as a row."""

import math
import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rowmint.errors import RowmintError

TAIL_ROWS = 200
SUMMARY = re.compile(r"(?i)\W*(?:(?:grand |sub)?totals?|sum|summe|gesamt|average|source|notes?)\s*(?:$|[:(])")
AMOUNT = re.compile(r"[-$€£ ]*\d[\d.,' ]*[%€ ]*")
MIN_TERMS = 5  # fewer numbers add up to the next one by chance
ROUNDING = 1e-3  # how far a total of exact numbers may be from the sum of the rounded ones that are shown
MAX_AMOUNTS = 30  # of a row's numbers show well enough whether it sums up the others
COINCIDENCE = 1e-5  # a row of data is this seldom taken for a row of means
ODDITY = 0.003  # the chance that the last row of data is the only one with some gap, or with so many decimals


def check_footer(rows: pa.Table, is_whole: bool) -> None:
    """Refuse a row that sums up or annotates the others. `is_whole` says that no earlier rows are left out."""
    if len(rows) < 3 or rows.num_columns < 2:
        return
    tail = _tail(rows)
    if _is_remark(tail) or _is_total(rows, tail, is_whole):
        raise RowmintError("its last row looks like a total or a note. Delete it.")
    if is_whole and len(rows) > MIN_TERMS and _is_mean(rows, tail):
        raise RowmintError("its last row looks like the means of the others. Delete it.")
    # A total may also have a mean or a count below it, or lead the table.
    for at in [len(rows) - 2, len(rows) - 3, *[0] * is_whole] if len(rows) > MIN_TERMS + 2 else []:
        if any(not column[at].is_valid for column in rows.columns):
            others = rows.slice(0, at) if at else rows.slice(1)
            moved = pa.concat_tables([others, rows.slice(at, 1)])
            if _is_total(moved, _tail(moved), is_whole):
                place = "a row near its end" if at else "its first row"
                raise RowmintError(f"{place} looks like a total. Delete it, and any other summary.")


def _tail(rows: pa.Table) -> list[list[str | None]]:
    return [column[-TAIL_ROWS:].to_pylist() for column in rows.columns]


def _is_remark(tail: list[list[str | None]]) -> bool:
    filled = [[cell.strip() for cell in column if cell] for column in tail if column[-1]]
    *above, text = filled[0]
    if SUMMARY.match(text):
        return sum(bool(SUMMARY.match(cell)) for cell in above) < 2
    if len(filled) > 1 or text in above or not re.search(r"[^\W\d]{2}.* ", text):
        return False
    lone_cells = sum(sum(map(bool, row)) == 1 for row in zip(*tail))
    return lone_cells < 0.3 * len(tail[0]) and sum(" " in cell for cell in above) < len(above) / 2


def _is_total(rows: pa.Table, tail: list[list[str | None]], is_whole: bool) -> bool:
    """Whatever its label: a sum in most of its numbers, or in any if it has gaps where the other rows have none."""
    amounts, has_new_gaps = _amounts(tail), _has_new_gaps(tail)
    needed = 1 if has_new_gaps else max(1, math.ceil(len(amounts) / 2))
    suspects = [at for at in amounts if has_new_gaps or _is_longest(tail[at])]
    return len(suspects) >= needed and sum(_adds_up(rows.column(at), is_whole) for at in suspects) >= needed


def _is_longest(cells: list[str | None]) -> bool:
    """Whether the last cell has more digits before its decimals than most, as a sum has."""
    *above, last = (len(re.sub(r"[.,]\d\d?$|\.\d{4,}$|\D", "", cell.strip())) for cell in cells if cell)
    return sum(length < last for length in above) > len(above) / 2


def _is_mean(rows: pa.Table, tail: list[list[str | None]]) -> bool:
    """Whatever its label: most of its numbers are their columns' means, more exactly than chance would have it."""
    amounts = _amounts(tail)
    chances = [chance for at in amounts for chance in _chances_of_mean(rows.column(at))]
    is_most = len(chances) >= max(1, len(amounts) / 2)
    return is_most and math.prod(chances) * (ODDITY if _has_new_gaps(tail) else 1) <= COINCIDENCE


def _amounts(tail: list[list[str | None]]) -> list[int]:
    return [at for at, column in enumerate(tail) if AMOUNT.fullmatch(column[-1] or "")][:MAX_AMOUNTS]


def _has_new_gaps(tail: list[list[str | None]]) -> bool:
    return any(column[-1] is None and all(column[:-1]) for column in tail)


def _chances_of_mean(cells: pa.ChunkedArray) -> Iterator[float]:
    """If the last number is the mean of the others to its last digit, the chance that one of them would be."""
    for digits in _readings(cells):
        numbers = digits.cast("double").to_numpy()
        terms, last = numbers[:-1], numbers[-1]
        *others, places = (len(each.partition(".")[2]) for each in digits[-TAIL_ROWS:].to_pylist())
        step = max(10.0**-places, 1e-9 * abs(last))
        if len(terms) >= MIN_TERMS and terms.std() > 0 and abs(last - terms.mean()) <= 0.51 * step:
            chance = min(1, max(step / terms.std() / 2, np.mean(terms == last)))
            yield chance * (ODDITY if places > max(others) else 1)
            return


def _adds_up(cells: pa.ChunkedArray, is_whole: bool) -> bool:
    for digits in _readings(cells):
        numbers = digits.cast("double").to_numpy()
        terms, last = numbers[:-1], numbers[-1]
        is_sum = math.isclose(last, terms.sum(), rel_tol=ROUNDING) if is_whole else last >= abs(terms).sum()
        if is_sum and last and (terms != 0).sum() >= MIN_TERMS:
            return True
    return False


def _readings(cells: pa.ChunkedArray) -> Iterator[pa.ChunkedArray]:
    """The cells that are numbers, as Python writes them, under each decimal mark that makes the last cell one."""
    for decimal in ".,":
        digits = pc.replace_substring(pc.replace_substring_regex(cells, rf"[^-\d{decimal}]", ""), decimal, ".")
        is_number = pc.match_substring_regex(digits, r"^-?\d+(\.\d*)?$")
        if is_number[-1].as_py():
            yield digits.filter(is_number)
