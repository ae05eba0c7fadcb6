"""An end that follows its start closely is learnt as the gap between them, which bins would otherwise blur."""

import numpy as np
import pandas as pd

from rowmint.columns import Column, Name, Observed
from rowmint.columns.forms import NumberForm
from rowmint.columns.number import Number
from rowmint.privacy import Protection
from rowmint.rules.expressions import Arithmetic, Cell, Comparison
from rowmint.rules.relations import Formula, Rules
from rowmint.schema import Schema, Values

TIGHT = 0.2  # most gaps are below this share of the end's interquartile range


def gap_of(
    order: Formula, schema: Schema, values: Values, protection: Protection, settled: set[Name]
) -> tuple[Column, Formula] | None:
    """A helper column for a tight order, and the sum that ties it in."""
    match order.test:
        case Comparison(left=Cell() as start, order="<" | "<=", right=Cell() as end):
            pass
        case Comparison(left=Cell() as end, order=">" | ">=", right=Cell() as start):
            pass
        case _:
            return None
    column = schema.by_name[end.name]
    if end.name in settled or column.precision is None or schema.by_name[start.name].precision is None:
        return None
    gaps, (low, high) = values[end.name] - values[start.name], values[end.name].quantile([0.25, 0.75])
    if gaps.isna().all() or gaps.quantile(0.8) >= TIGHT * (high - low):
        return None

    name = f"{end.name} after {start.name}"
    while name in schema.by_name:
        name += "_"
    gaps = without_holes(column.conform(gaps))
    form = NumberForm(dtype=gaps.dtype.name, plain=gaps.dtype.name)
    total = Arithmetic(left=start, sign="+", right=Cell(name=name))
    test = Comparison(left=end, order="==", right=total, slack=column.precision / 2)
    return Number.fit(Observed(name, form, gaps, gaps.dtype), protection), Formula(text="", test=test)


def with_gaps(values: Values, schema: Schema, rules: Rules) -> Values:
    """The values, and those of each gap whose start and end are among them."""
    values = dict(values)
    for helper in schema.helpers:
        total = next(each for each in rules.relations if helper.name in each.names)
        end, start, _ = total.names
        if start in values and end in values:
            values[helper.name] = helper.conform(values[end] - values[start])
    return values


def encode_with_gaps(values: Values, schema: Schema, rules: Rules) -> np.ndarray:
    """The codes of whole real rows."""
    values = with_gaps(values, schema, rules)
    return schema.encode(values | {gap.name: without_holes(values[gap.name]) for gap in schema.helpers})


def without_holes(gaps: pd.Series) -> pd.Series:
    """A gap is never learnt as missing, since only the start's and the end's own codes decide that."""
    return gaps.ffill().bfill()
