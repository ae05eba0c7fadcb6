"""An end that follows its start closely is learnt as the gap between them, which bins would otherwise blur."""

import numpy as np
import pandas as pd

from rowmint.columns import Column, Name, Observed
from rowmint.columns.forms import NumberForm
from rowmint.columns.number import Number
from rowmint.privacy import Protection
from rowmint.rules.enforcement import Rules
from rowmint.rules.expressions import Comparison
from rowmint.rules.relations import Formula
from rowmint.rules.terms import Arithmetic, Call, Cell, Fixed
from rowmint.schema import Schema, Values

TIGHT = 0.2  # most gaps are below this share of the end's interquartile range


def gap_of(
    order: Formula, schema: Schema, values: Values, protection: Protection, settled: set[Name]
) -> tuple[Column, Formula] | None:
    """A helper column for a tight order, and the equation that ties it in."""
    days: Call | None = None
    match order.test:
        case Comparison(left=Cell() as start, order="<" | "<=", right=Cell() as end):
            pass
        case Comparison(left=Cell() as end, order=">" | ">=", right=Cell() as start):
            pass
        case Comparison(
            left=Call(function="days", arguments=[Cell() as start, Cell() as end]) as call,
            order=">" | ">=",
            right=Fixed(constant=0),
        ):
            days = call
        case _:
            return None
    column = schema.by_name[end.name]
    if end.name in settled or column.precision is None or schema.by_name[start.name].precision is None:
        return None
    rows = order.applies(values) & order.holds(values)
    low, high = values[end.name][rows].quantile([0.25, 0.75])
    if not rows.any() or (values[end.name] - values[start.name])[rows].quantile(0.8) >= TIGHT * (high - low):
        return None

    name = f"{end.name} after {start.name}"
    while name in schema.by_name:
        name += "_"
    if days:
        test = Comparison(left=days, order="==", right=Cell(name=name))
    else:
        total = Arithmetic(left=start, sign="+", right=Cell(name=name))
        test = Comparison(left=end, order="==", right=total, slack=column.precision / 2)
    equation = Formula(text="", test=test, when=order.when, computes=end.name)
    gaps = column.conform(_gaps(equation, name, values))
    form, known = NumberForm(dtype=gaps.dtype.name, plain_dtype=gaps.dtype.name), gaps.notna().to_numpy()
    return Number.fit(Observed(name, form, gaps[known], gaps.dtype), protection.rows(known)), equation


def _gaps(equation: Formula, name: Name, values: Values) -> pd.Series:
    """Missing where the order does not apply, or is broken."""
    assert isinstance(equation.test, Comparison)
    gaps = equation.test.solve(name, values | {name: values[equation.outputs[0]]})
    return gaps.where((gaps >= 0).fillna(False) & (equation.when.holds(values) if equation.when else True))


def with_gaps(values: Values, schema: Schema, rules: Rules) -> Values:
    """The values, and those of each gap whose start and end are among them."""
    values = dict(values)
    for helper in schema.helpers:
        equation = next(each for each in rules.relations if helper.name in each.names)
        if isinstance(equation, Formula) and set(equation.names) - {helper.name} <= set(values):
            values[helper.name] = helper.conform(_gaps(equation, helper.name, values))
    return values


def encode_with_gaps(values: Values, schema: Schema, rules: Rules) -> np.ndarray:
    """The codes of whole real rows."""
    values = with_gaps(values, schema, rules)
    return schema.encode(values | {gap.name: without_holes(values[gap.name]) for gap in schema.helpers})


def without_holes(gaps: pd.Series) -> pd.Series:
    """A gap is never learnt as missing, since only the start's and the end's own codes decide that."""
    return gaps.ffill().bfill()
