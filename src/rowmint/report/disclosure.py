"""What the page may show. The figures see raw values, and only here are those of few people hidden."""

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.evaluation import Tables
from rowmint.evaluation.rows import Rows
from rowmint.privacy import Protection
from rowmint.sources.cells import TEXT

WORD = r"[^\W\d_]{3,}|\d{4,}"  # shorter runs of letters or digits point to nobody


def bar_shares(bins: np.ndarray, size: int, rows: Rows, threshold: int) -> np.ndarray:
    """The share of a table's first rows in each bin, or 0 where too few people are in it. Bin -1 is not drawn.

    Synthetic rows are treated alike, since they may be copies.
    """
    drawn = bins >= 0
    is_common = Protection(threshold, rows.person[: len(bins)][drawn]).is_common(bins[drawn], size)
    return np.bincount(bins[drawn], minlength=size) / len(bins) * is_common


def hidden_cells(tables: Tables, rows: np.ndarray) -> dict[Name, np.ndarray]:
    """For some synthetic rows, which cells of each column might give away a real person."""
    hidden, columns = {}, [column for column in tables.schema.columns if column.name in tables.fake.codes]
    invented = {each.name: tables.fake.values[each.name].iloc[rows].astype(TEXT) for each in columns if each.invented}
    words = {name: cells.fillna("").str.lower().str.findall(WORD) for name, cells in invented.items()}
    rare_words = _rare_words(tables, {word for cells in words.values() for cell in cells for word in cell})
    for column in columns:
        codes = tables.fake.codes[column.name][rows]
        holders = tables.holders(column.name)[codes]
        if column.invented:
            unsafe = (holders > 0) | ~words[column.name].map(rare_words.isdisjoint).to_numpy(bool)
        elif column.precision is None:
            unsafe = ~np.r_[tables.is_showable(column), True][codes]
        else:
            is_extreme = ~column.permits(tables.fake.values[column.name].iloc[rows])
            unsafe = is_extreme | ((holders > 0) & (holders < tables.plan.min_holders))
        hidden[column.name] = unsafe & (codes >= 0)
    return hidden


def _rare_words(tables: Tables, words: set[str]) -> set[str]:
    """Those of some words that are in a real column, but in the cells of few people."""
    rare: set[str] = set()
    for column in tables.schema.columns if words else []:
        if column.precision is None:
            cells = tables.real.values[column.name].dropna().astype(TEXT).str.lower()
            found = cells[cells.str.contains("|".join(sorted(words)))].str.findall(WORD).explode()
            found = found[found.isin(words)]
            holders = pd.Series(tables.real.person[found.index]).groupby(found.to_numpy()).nunique()
            rare.update(holders.index[holders < tables.plan.min_holders])
    return rare
