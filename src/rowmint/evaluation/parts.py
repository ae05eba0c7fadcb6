"""Cells that hold several values are compared part by part: a point by its coordinates, and a set by its answers."""

import numpy as np
import pandas as pd

from rowmint.columns import Column, Observed
from rowmint.columns.answers import Set
from rowmint.columns.forms import Habits, infer_form
from rowmint.columns.number import Number
from rowmint.columns.point import Point
from rowmint.evaluation.rows import Rows
from rowmint.privacy import Protection
from rowmint.sources.cells import TEXT

ANSWERS = 12  # the commonest of a set, which are compared


def add_parts(column: Column, tables: list[Rows], min_holders: int) -> list[Column]:
    """Adds a column's parts to the values of each table, the real one first, and returns them as columns."""
    having = [rows for rows in tables if column.name in rows.values]
    split = [_split(column, rows.values[column.name]) for rows in having]
    return [_add_number(name, having, [each[name] for each in split], min_holders) for name in split[0]]


def add_presence(column: Column, tables: list[Rows], min_holders: int) -> Column:
    """Likewise, whether each cell is filled. That is all of an invented value that a table keeps."""
    cells = [rows.values.get(column.name, tables[0].values[column.name]) for rows in tables]
    flags = [pd.Series(np.resize(each.notna(), len(rows)), dtype="Int64") for each, rows in zip(cells, tables)]
    return _add_number(f"{column.name}: filled", tables, flags, min_holders)


def _add_number(name: str, tables: list[Rows], values: list[pd.Series], min_holders: int) -> Column:
    form = infer_form(values[0], Habits(), from_file=False)
    seen = Observed(name, form, form.parse(values[0]), values[0].dtype)
    column = Number.fit(seen, Protection(min_holders, tables[0].person))
    for rows, each in zip(tables, values):
        rows.values[name] = column.parse(each)
    return column


def _split(column: Column, values: pd.Series) -> dict[str, pd.Series]:
    if isinstance(column, Point):
        numbers = column.coordinates(values.astype(TEXT))
        return {f"{column.name}: {axis}": pd.Series(each) for axis, each in zip("xy", numbers.T)}
    if isinstance(column, Set):
        answers, domain = column.listing.split(values.astype(TEXT).fillna("")), column.domain
        labels = [domain.labels[at] for at in np.argsort(domain.weights)[::-1][:ANSWERS]]
        flags = {label: pd.Series(values.index.isin(answers.index[answers == label])) for label in labels}
        return {f"{column.name}: {label}": each.astype("Int64").mask(values.isna()) for label, each in flags.items()}
    return {}
