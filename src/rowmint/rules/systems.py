"""Equations that must be solved together, as when a total is given whose tax follows from its subtotal."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.rules.expressions import Comparison
from rowmint.rules.relations import Formula, Relation
from rowmint.rules.repair import Repair
from rowmint.rules.terms import calls_in
from rowmint.schema import Schema

MAX_COLUMNS = 24  # of a system; the cost of a step grows with their cube
NEWTON_STEPS = 6  # sums need one, and products a few
NUDGE = 1e-6  # of a column's range, for its derivative


def systems_of(relations: Sequence[Relation], schema: Schema) -> list[list[Formula]]:
    """The groups of two or more arithmetic equations that share columns."""
    groups: list[list[Formula]] = []
    for each in relations:
        if isinstance(each, Formula) and _is_arithmetic(each, schema):
            touched = [group for group in groups if set(_names(group)) & set(each.test.names)]
            groups = [group for group in groups if group not in touched]
            groups.append([*(equation for group in touched for equation in group), each])
    return [group for group in groups if len(group) > 1 and len(_names(group)) <= MAX_COLUMNS]


def solve_together(equations: list[Formula], repair: Repair, rows: np.ndarray) -> None:
    """Move the open cells of some rows as little as will make all equations hold, by Newton's method.

    Coarse columns are then rounded and held, and the others make up for that.
    """
    names = _names(equations)
    columns = [repair.schema.by_name[name] for name in names]
    numbers = np.stack([repair.values[name].to_numpy(float, na_value=np.nan)[rows] for name in names], 1)
    is_open = np.stack([repair.is_open(name)[rows] for name in names], 1) & np.isfinite(numbers)  # (rows, columns)
    applies = np.stack([each.applies(repair.values)[rows] for each in equations], 1)  # (rows, equations)
    ranges = np.array([axis.high - axis.low for column in columns if (axis := column.axis)])
    steps = np.array([column.precision for column in columns], float)

    def residuals(numbers: np.ndarray) -> np.ndarray:
        values: Any = dict(zip(names, numbers.T))
        tests = [each.test for each in equations if isinstance(each.test, Comparison)]
        differences = np.stack([test.left.value(values) - test.right.value(values) for test in tests], 1)
        return np.where(applies & np.isfinite(differences), differences, 0)

    def solved(numbers: np.ndarray, is_free: np.ndarray) -> np.ndarray:
        for _ in range(NEWTON_STEPS):
            now = residuals(numbers)
            nudged = np.stack([residuals(numbers + nudge) for nudge in np.diag(NUDGE * ranges)], 2)
            jacobian = (nudged - now[..., None]) / NUDGE * is_free[:, None]  # (rows, equations, columns)
            numbers = numbers - (np.linalg.pinv(jacobian, 1e-7) @ now[..., None])[..., 0] * ranges
        return numbers

    is_coarse = steps > ranges / 200
    with np.errstate(all="ignore"):
        numbers = solved(numbers, is_open)
        numbers[:, is_coarse] = (numbers[:, is_coarse] / steps[is_coarse]).round() * steps[is_coarse]
        numbers = solved(numbers, is_open & ~is_coarse)
    for name, solution in zip(names, numbers.T):
        spread = pd.Series(np.nan, repair.values[name].index)
        spread[rows] = solution
        repair.put_computed(name, rows & repair.is_open(name), spread)


def _names(equations: list[Formula]) -> list[Name]:
    return list(dict.fromkeys(name for each in equations for name in each.test.names))


def _is_arithmetic(formula: Formula, schema: Schema) -> bool:
    test = formula.test
    if not (formula.is_equation and isinstance(test, Comparison)) or calls_in(test.left) or calls_in(test.right):
        return False
    return all((axis := schema.by_name[name].axis) and axis.unit == "number" for name in test.names)
