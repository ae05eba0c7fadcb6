"""One quantity that is never above another."""

from collections.abc import Iterator
from functools import cache
from itertools import islice

import numpy as np

from rowmint.columns import Column
from rowmint.columns.forms.ticks import DAY
from rowmint.rules.discovery.search import EVIDENCE, MIN_GUARD_ROWS, PROBE_ROWS, Search
from rowmint.rules.expressions import MIRROR, Comparison, Order, Test
from rowmint.rules.gaps import gap_of
from rowmint.rules.relations import Formula
from rowmint.rules.relations.base import TYPING_ERRORS
from rowmint.rules.terms import Call, Cell, Fixed

CELLS, MIN_ROWS = 100_000_000, 500  # rows times pairs of columns that are compared
MIN_OVERLAP = 0.1  # of shuffled rows must break an order, or the two ranges alone explain it
CROWD = 10  # rows just inside an order for each that is as far outside
# Under a condition, an order counts only if it is exact and the condition is what makes it so.
MIN_BROKEN_ELSEWHERE, MAX_GUARDS, MAX_GUARDED_COLUMNS = 0.5, 40, 40


def find_orders(search: Search) -> None:
    columns = search.quantities
    if len(columns) < 2:
        return
    rows = max(MIN_ROWS, CELLS // len(columns) ** 2)
    numbers = np.stack([search.numbers(each)[:rows] for each in columns])  # (columns, rows)
    found: dict[tuple[int, int], Formula] = {}
    for low, high in _candidates(columns, numbers, errors=2 * TYPING_ERRORS):
        names = columns[low].name, columns[high].name
        if search.are_related(*names) and (columns[low].form.type == "number" or search.settled & set(names)):
            continue
        order = _order(columns[low], columns[high], None, search)
        if order and (not order.exceptions or _has_hard_edge(order, search)):
            found[low, high] = order
    # From the smallest column up, so that one repair does not undo another; and none that two others imply.
    complete = [at for at, column in enumerate(columns) if not (column.has_missing or column.off_scale)]
    for low, high in sorted(found, key=lambda pair: np.nanmean(numbers[pair[0]])):
        if not any((low, middle) in found and (middle, high) in found for middle in complete):
            search.add(found[low, high])
    graded = [at for at, column in enumerate(columns) if search.distinct[column.name] > 2]
    if 1 < len(graded) <= MAX_GUARDED_COLUMNS and rows >= PROBE_ROWS:
        for order in list(_guarded_orders([columns[at] for at in graded], numbers[graded], search)):
            search.add(order)


def find_gaps(search: Search) -> list[Column]:
    """The helper columns for tight orders. The equations that tie them in are added."""
    helpers: list[Column] = []
    for order in [each for each in search.relations if isinstance(each, Formula) and not each.is_equation]:
        schema = search.schema.with_helpers(helpers)
        if gap := gap_of(order, schema, search.values, search.protection, search.settled):
            helpers.append(gap[0])
            search.add(gap[1])
            search.settled.add(gap[1].outputs[0])
    return helpers


def _guarded_orders(columns: list[Column], numbers: np.ndarray, search: Search) -> Iterator[Formula]:
    @cache
    def compared(low: int, high: int) -> tuple[np.ndarray, ...]:
        """The probe's rows in which the first is below, equal to and above the second. Many guards ask again."""
        known = np.isfinite(numbers[low] + numbers[high])
        orders: tuple[Order, ...] = ("<", "==", ">")
        return tuple(known & _comparison(columns[low], each, columns[high]).holds(search.probe) for each in orders)

    guards = (guard for guard in search.guards if guard[1].sum() >= MIN_GUARD_ROWS)
    explained = search.in_equations
    for when, rows in islice(guards, MAX_GUARDS):
        for low, high in _candidates(columns, numbers[:, rows], errors=0):
            names = columns[low].name, columns[high].name
            if set(names) & set(when.names) or set(names) <= explained:
                continue
            below, tied, above = compared(low, high)
            broken = above if tied[rows].any() else above | tied
            if broken[~rows].sum() <= MIN_BROKEN_ELSEWHERE * (below | tied | above)[~rows].sum():
                continue
            if search.are_related(*names, rows=rows):
                continue
            if (order := _order(columns[low], columns[high], when, search)) and not order.exceptions:
                yield order


def _candidates(columns: list[Column], numbers: np.ndarray, errors: float) -> Iterator[tuple[int, int]]:
    """The pairs in which the first is above the second in at most a share of `errors` of the rows.

    A timestamp gets a day's grace here, since it may be in order with a day that it falls on.
    """
    known = np.isfinite(numbers)
    for low, (column, row) in enumerate(zip(columns, numbers)):
        above = (row - DAY * _has_clock(column) > numbers).sum(1)
        has_ties = (row == numbers).any(1)
        by_chance = (row > numbers[:, ::-1]).sum(1) + (row == numbers[:, ::-1]).sum(1) * ~has_ties
        is_rare = above <= np.ceil(errors * (known & known[low]).sum(1))
        is_evident = by_chance >= MIN_OVERLAP * (known[:, ::-1] & known[low]).sum(1)
        for high in np.flatnonzero(is_rare & is_evident & (by_chance > EVIDENCE / 2 * above)).tolist():
            if low != high and column.form.type == columns[high].form.type:
                yield low, high


def _order(low: Column, high: Column, when: Test | None, search: Search) -> Formula | None:
    ties = _comparison(low, "==", high).holds(search.values) & (when.holds(search.values) if when else True)
    ties &= ~search.values[low.name].isin(low.off_scale).to_numpy(bool)
    return search.formula(_comparison(low, "<=" if ties.any() else "<", high), when)


def _comparison(left: Column, order: Order, right: Column) -> Comparison:
    """A timestamp and a day are compared by their days."""
    if left.form.type == "date" and _has_clock(left) != _has_clock(right):
        return Comparison(left=Call.of("days", left, right), order=MIRROR[order], right=Fixed(constant=0))
    return Comparison(left=Cell(name=left.name), order=order, right=Cell(name=right.name))


def _has_hard_edge(order: Formula, search: Search) -> bool:
    """Whether exceptions are errors and no tail: it is of times, or rows crowd its edge."""
    test = order.test
    assert isinstance(test, Comparison)
    if search.schema.by_name[test.names[0]].form.type != "number":
        return True
    room = (test.right.value(search.values) - test.left.value(search.values))[order.applies(search.values)]
    return bool(room.between(0, -room[room < 0].median()).sum() >= CROWD * order.exceptions)


def _has_clock(column: Column) -> bool:
    return column.form.type == "date" and column.axis is not None and column.axis.unit == "microsecond"
