"""The trees that rules and conditions are parsed into, and their meaning on plain values."""

import operator
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns import Name
from rowmint.schema import Values

Constant = int | float | str
Sign = Literal["+", "-", "*", "/"]
Order = Literal["==", "!=", "<", "<=", ">", ">="]

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
UNDO: dict[Sign, Sign] = {"+": "-", "-": "+", "*": "/", "/": "*"}
MIRROR: dict[Order, Order] = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


class Cell(BaseModel):
    name: Name

    @property
    def names(self) -> list[Name]:
        return [self.name]

    def value(self, values: Values) -> Any:
        return values[self.name]


class Fixed(BaseModel):
    constant: Constant

    @property
    def names(self) -> list[Name]:
        return []

    def value(self, values: Values) -> Any:
        return self.constant


class Arithmetic(BaseModel):
    left: "Term"
    sign: Sign
    right: "Term"

    @property
    def names(self) -> list[Name]:
        return self.left.names + self.right.names

    def value(self, values: Values) -> Any:
        left, right = self.left.value(values), self.right.value(values)
        if self.sign in "*/":  # integers could overflow
            left, right = (
                each.astype(float) if isinstance(each, pd.Series) else np.float64(each) for each in (left, right)
            )
        with np.errstate(all="ignore"):
            return OPERATORS[self.sign](left, right)


Term = Cell | Fixed | Arithmetic


class Comparison(BaseModel):
    left: Term
    order: Order
    right: Term
    slack: float = 0  # by how much rounding may part two sides that are equal

    @property
    def names(self) -> list[Name]:
        return self.left.names + self.right.names

    @property
    def constants(self) -> list[Constant]:
        return [self.right.constant] if isinstance(self.left, Cell) and isinstance(self.right, Fixed) else []

    def holds(self, values: Values) -> np.ndarray:
        """False where a value is missing."""
        left, right = self.left.value(values), self.right.value(values)
        if self.order == "==" and Arithmetic in (type(self.left), type(self.right)):
            true = (left - right).abs() <= self.slack * 1.0001 + 1e-14 * abs(left)
        else:
            true = OPERATORS[self.order](left, right)
        return true.to_numpy(bool, na_value=False) & present(self.names, values)

    def solved_for(self, name: Name) -> Term | None:
        """The value of one column at which both sides are equal, if the column occurs just once."""
        if self.names.count(name) != 1:
            return None
        side: Term
        side, rest = (self.left, self.right) if name in self.left.names else (self.right, self.left)
        while isinstance(side, Arithmetic):
            left, sign, right = side.left, side.sign, side.right
            if name in left.names:
                side, rest = left, Arithmetic(left=rest, sign=UNDO[sign], right=right)
            elif sign in "+*":
                side, rest = right, Arithmetic(left=rest, sign=UNDO[sign], right=left)
            else:
                side, rest = right, Arithmetic(left=left, sign=sign, right=rest)
        return rest


class Membership(BaseModel):
    name: Name
    constants: list[Constant]
    negated: bool

    @property
    def names(self) -> list[Name]:
        return [self.name]

    def holds(self, values: Values) -> np.ndarray:
        return (values[self.name].isin(self.constants).to_numpy(bool) != self.negated) & present(self.names, values)


class Missing(BaseModel):
    name: Name
    missing: bool

    @property
    def names(self) -> list[Name]:
        return [self.name]

    @property
    def constants(self) -> list[Constant]:
        return []

    def holds(self, values: Values) -> np.ndarray:
        return present(self.names, values) != self.missing


class Arrow(BaseModel):
    """`source -> result`: one column determines another."""

    source: Name
    result: Name

    @property
    def names(self) -> list[Name]:
        return [self.source, self.result]


Test = Comparison | Membership | Missing


def present(names: list[Name], values: Values) -> np.ndarray:
    return np.logical_and.reduce([values[name].notna().to_numpy() for name in names])
