"""Totals and notes under a table, which would be learnt as a row."""

import math
import re

import pyarrow as pa
import pyarrow.compute as pc

from rowmint.errors import RowmintError

TAIL_ROWS = 200
SUMMARY = re.compile(r"(?i)\W*(?:(?:grand |sub)?totals?|sum|summe|gesamt|average|source|notes?)\s*(?:$|[:(])")
AMOUNT = re.compile(r"[-$€£ ]*\d[\d.,' ]*[%€ ]*")
MIN_TERMS = 5  # fewer numbers add up to the next one by chance
ROUNDING = 1e-3  # how far a total of exact numbers may be from the sum of the rounded ones that are shown


def check_footer(rows: pa.Table, is_whole: bool) -> None:
    """Refuse a row that sums up or annotates the others. `is_whole` says that no earlier rows are left out."""
    if len(rows) < 3 or rows.num_columns < 2:
        return
    tail = _tail(rows)
    if _is_remark(tail) or _is_total(rows, tail, is_whole):
        raise RowmintError("its last row looks like a total or a note. Delete it.")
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
    amounts = [at for at, column in enumerate(tail) if AMOUNT.fullmatch(column[-1] or "")]
    has_new_gaps = any(column[-1] is None and all(column[:-1]) for column in tail)
    needed = 1 if has_new_gaps else max(1, math.ceil(len(amounts) / 2))
    suspects = [at for at in amounts if has_new_gaps or _is_longest(tail[at])]
    return len(suspects) >= needed and sum(_adds_up(rows.column(at), is_whole) for at in suspects) >= needed


def _is_longest(cells: list[str | None]) -> bool:
    """Whether the last cell has more digits before its decimals than most, as a sum has."""
    *above, last = (len(re.sub(r"[.,]\d\d?$|\.\d{4,}$|\D", "", cell.strip())) for cell in cells if cell)
    return sum(length < last for length in above) > len(above) / 2


def _adds_up(cells: pa.ChunkedArray, is_whole: bool) -> bool:
    for decimal in ".,":
        digits = pc.replace_substring(pc.replace_substring_regex(cells, rf"[^-\d{decimal}]", ""), decimal, ".")
        is_number = pc.match_substring_regex(digits, r"^-?\d+(\.\d*)?$")
        if not is_number[-1].as_py():
            continue
        numbers = digits.filter(is_number).cast("double").to_numpy()
        terms, last = numbers[:-1], numbers[-1]
        is_sum = math.isclose(last, terms.sum(), rel_tol=ROUNDING) if is_whole else last >= abs(terms).sum()
        if is_sum and last and (terms != 0).sum() >= MIN_TERMS:
            return True
    return False
