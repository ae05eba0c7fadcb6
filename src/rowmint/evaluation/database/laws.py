"""What every real row obeys across a link: an order of dates, a total of its lines, or two paths to one row.

As within a table, these are read off the real rows, apart from the generator's rules.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations, product

import numpy as np

from rowmint.database import NO_ROW, Agreement
from rowmint.database.rows import looked_up
from rowmint.evaluation.database.joins import Join
from rowmint.evaluation.impossible import EXPECTED

Law = Callable[[Join], np.ndarray]  # which children break it

FACTORS = 6  # columns of the child whose products are tried as the terms of a total


def find_laws(real: Join) -> dict[str, Law]:
    """By the words for breaking each."""
    agreements = [each for each in real.databases.structure.agreements if each.long[0] == real.link]
    paths = {f"leads to two rows of {each.long[-1].parent}": partial(_parts_ways, each) for each in agreements}
    return dict([*_orders(real), *_totals(real)]) | paths if len(real) else {}


def _orders(real: Join) -> Iterator[tuple[str, Law]]:
    link = real.link
    ours, theirs = real.databases.variables(link.table), real.databases.variables(link.parent)
    for (own, child), (other, parent) in product(enumerate(ours), enumerate(theirs)):
        if child.is_quantity and parent.is_quantity and child.column.form.type == parent.column.form.type == "date":
            for compare, word in ((np.less, "before"), (np.greater, "after")):
                law = partial(_compared, compare, own, other)
                strangers = np.roll(real.parent_numbers[:, other], 1)  # the rows are in random order
                by_chance = compare(real.child_numbers[:, own], strangers)
                if not law(real).any() and len(np.unique(real.parent[by_chance])) >= EXPECTED:
                    yield f"has '{child.name}' {word} '{link.parent}.{parent.name}'", law


def _totals(real: Join) -> Iterator[tuple[str, Law]]:
    databases, link = real.databases, real.link
    if not databases.is_owned(link.parent) or real.rows.children.max() < 2:
        return
    own = [at for at, each in enumerate(databases.variables(link.table)) if each.column.form.type == "number"]
    for other, total in enumerate(databases.variables(link.parent)):
        if total.is_quantity and total.column.form.type == "number" and np.ptp(real.parent_numbers[:, other]) != 0:
            for factors in [*combinations(own, 1), *combinations(own[:FACTORS], 2)]:
                law = partial(_misses_total, list(factors), other, total.column.precision or 0)
                is_known = np.isfinite(real.parent_numbers[:, other] + real.child_numbers[:, factors].sum(1))
                if not law(real).any() and len(np.unique(real.parent[is_known])) >= EXPECTED:
                    yield f"does not add up to '{link.parent}.{total.name}'", law


def _compared(compare: np.ufunc, own: int, other: int, join: Join) -> np.ndarray:
    return compare(join.child_numbers[:, own], join.parent_numbers[:, other])


def _misses_total(factors: list[int], other: int, precision: float, join: Join) -> np.ndarray:
    sums = np.bincount(join.parent, join.child_numbers[:, factors].prod(1))[join.parent]
    return np.abs(sums - join.parent_numbers[:, other]) > 1.001 * precision + 1e-6 * np.abs(sums)


def _parts_ways(agreement: Agreement, join: Join) -> np.ndarray:
    ends = []
    for path in (agreement.short, agreement.long):
        rows = join.child
        for link in path:
            rows = looked_up(join.side.links[link].parent, rows)
        ends.append(rows)
    return (ends[0] != ends[1]) & (ends[0] != NO_ROW) & (ends[1] != NO_ROW)
