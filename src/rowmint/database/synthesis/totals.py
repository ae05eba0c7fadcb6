"""An owner's columns that follow from its children: a total, a count, or the first or last of some values."""

from collections.abc import Iterator
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns import Column
from rowmint.columns.datetime import DAY
from rowmint.database.rows import NO_ROW
from rowmint.database.structure import Link
from rowmint.database.synthesis.reading import Real
from rowmint.database.synthesis.tables import Path, Tables, counts_years, end_of, numbers_of, years_of
from rowmint.related.patterns import EVIDENCE

MAX_FACTORS = 12  # columns that are tried in pairs
YEAR = 365.25 * DAY
HOLDS = 0.95  # of the owners; real books have slips


class Total(BaseModel):
    """It is drawn with the owner, so that the children come close to it, and is then set to what they come to."""

    link: Link  # from the children to their owner
    how: Literal["sum", "min", "max"]
    factors: list[tuple[Path, str]]  # of a child or its parent, to be multiplied; none for a count
    column: str = ""
    is_year: bool = False  # the column is a date, and only its year follows
    without_children: Literal["zero", "missing", "drawn"] = "drawn"

    @property
    def text(self) -> str:
        product = " * ".join(f"{end_of(self.link.table, path)}.{name}" for path, name in self.factors)
        total, name = (
            f"{self.how}({product})" if product else f"count({self.link.table})",
            f"{self.link.parent}.{self.column}",
        )
        return f"year({name}) == {total}" if self.is_year else f"{name} == {total}"

    def computed(self, tables: Tables) -> np.ndarray:
        """For each owner; NaN if it has no children."""
        terms = np.ones(tables.sizes[self.link.table])
        for path, name in self.factors:
            terms = terms * numbers_of(tables.column(self.link.table, path, name))
        by_owner = pd.Series(terms).groupby(tables.parents[self.link]).agg(self.how)
        return by_owner.reindex(range(tables.sizes[self.link.parent])).to_numpy(float)

    def apply(self, tables: Tables, column: Column) -> None:
        values, computed = tables.values[self.link.parent], self.computed(tables)
        drawn = numbers_of(values[self.column])
        if self.is_year:  # by whole days, so that a time of day stays
            years = computed - numbers_of(years_of(column.form, values[self.column]))
            computed = drawn + np.round(years * YEAR / DAY) * DAY
        alone = np.select([self.without_children == "zero", self.without_children == "drawn"], [0, drawn], np.nan)
        keeps_gap = np.isnan(drawn) & (self.without_children != "missing")
        numbers = np.where(keeps_gap, np.nan, np.where(np.isnan(computed), alone, computed))
        values[self.column] = column.conform(pd.Series(numbers)).astype(values[self.column].dtype)


def find_totals(real: Real) -> list[Total]:
    """The real owners are set to them too, so that the children are learnt to meet them exactly."""
    links = sorted(real.layout.owning, key=lambda link: real.sizes[link.table])  # of two that give one, the larger
    totals = {(link.parent, total.column): total for link in links for total in _totals_over(real, link)}
    for (table, name), total in totals.items():
        total.apply(real, real.tables[table].columns[name])
    return list(totals.values())


def _totals_over(real: Real, link: Link) -> Iterator[Total]:
    owner = real.tables[link.parent]
    linking = real.layout.structure.linking_columns(link.parent)
    targets = {str(name): each for name, each in owner.columns.items() if each.axis and name not in linking}
    have_several = np.bincount(real.parents[link][real.parents[link] != NO_ROW]) > 1
    if owner.frame is not None or not targets or have_several.sum() < EVIDENCE:  # one child's value is a copy
        return
    for total, kind in _candidates(real, link):
        computed = total.computed(real)
        for name, column in list(targets.items()):
            is_year = kind == "year" and column.form.type == "date"
            cells = real.values[link.parent][name]
            values = numbers_of(years_of(column.form, cells) if is_year else cells)
            precision = 1 if is_year else column.precision or 0
            if (is_year or column.form.type == kind) and _agree(values, computed, precision):
                alone = values[np.isnan(computed)]
                is_zero = total.how == "sum" and (alone == 0).sum() >= HOLDS * len(alone)
                is_missing = len(alone) and np.isnan(alone).mean() >= HOLDS
                without = "missing" if is_missing else "zero" if is_zero else "drawn"
                yield total.model_copy(update={"column": name, "is_year": is_year, "without_children": without})
                del targets[name]


def _candidates(real: Real, link: Link) -> Iterator[tuple[Total, str]]:
    """Each with the type of its values' form, or "year"."""
    late = real.layout.structure.late_links
    paths: list[Path] = [[], *([each] for each in real.layout.chosen_links(link.table) if each not in late)]
    numbers = []
    for path in paths:
        for name, column in real.tables[end_of(link.table, path)].columns.items():
            if column.axis and column.form.type == "number":
                numbers.append((path, str(name)))
    pairs = [pair for pair in combinations(numbers[:MAX_FACTORS], 2) if not pair[0][0]]
    for factors in [*([each] for each in numbers), *pairs, []]:
        yield Total(link=link, how="sum", factors=list(factors)), "number"
    for name, column in real.tables[link.table].columns.items():
        for how in ("min", "max") if column.axis else []:
            total = Total(link=link, how=how, factors=[([], str(name))])
            yield from ((total, kind) for kind in [column.form.type, *["year"] * counts_years(column)])


def _agree(values: np.ndarray, computed: np.ndarray, precision: float) -> bool:
    known = ~np.isnan(values) & ~np.isnan(computed)
    same, chance = (
        np.isclose(values[known], each, rtol=1e-14 if precision else 1e-6, atol=0.51 * precision).sum()
        for each in (computed[known], np.random.default_rng(0).permutation(computed[known]))
    )
    return bool(same >= HOLDS * known.sum() and same - chance >= max(EVIDENCE, 0.2 * known.sum()))
