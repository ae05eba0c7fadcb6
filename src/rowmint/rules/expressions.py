"""The tests that rules and conditions are parsed into, and their meaning on plain values.

As in SQL, a comparison with a missing value is neither true nor false: neither it nor its negation holds. A row
meets a condition if the test holds, and breaks a rule if the negation holds.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns import Name
from rowmint.rules.terms import Arithmetic, Cell, Constant, Fixed, Term
from rowmint.schema import Values

Order = Literal["==", "!=", "<", "<=", ">", ">="]

ORDERS: dict[Order, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
MIRROR: dict[Order, Order] = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
OPPOSITE: dict[Order, Order] = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}


class Comparison(BaseModel):
    left: Term
    order: Order
    right: Term
    slack: float = 0  # by how much rounding may part two sides that are equal
    relative_slack: float = 1e-14

    @property
    def names(self) -> list[Name]:
        return self.left.names + self.right.names

    @property
    def constants(self) -> list[Constant]:
        return [self.right.constant] if isinstance(self.left, Cell) and isinstance(self.right, Fixed) else []

    def holds(self, values: Values) -> np.ndarray:
        left, right = self.left.value(values), self.right.value(values)
        if self.order in ("==", "!=") and Arithmetic in (type(self.left), type(self.right)):
            is_near = (left - right).abs() <= self.slack * 1.0001 + self.relative_slack * abs(left)
            true = is_near if self.order == "==" else ~is_near
        else:
            true = ORDERS[self.order](left, right)
        return true.to_numpy(bool, na_value=False) & present(self.names, values)

    def negation(self) -> "Comparison":
        return self.model_copy(update={"order": OPPOSITE[self.order]})

    def solve(self, name: Name, values: Values) -> pd.Series:
        """The value of a column that occurs just once, at which both sides are equal."""
        side, other = (self.left, self.right) if name in self.left.names else (self.right, self.left)
        return pd.Series(side.solve(name, other.value(values), values), values[name].index)


class Membership(BaseModel):
    name: Name
    constants: list[Constant]
    negated: bool

    @property
    def names(self) -> list[Name]:
        return [self.name]

    def holds(self, values: Values) -> np.ndarray:
        return (values[self.name].isin(self.constants).to_numpy(bool) != self.negated) & present(self.names, values)

    def negation(self) -> "Membership":
        return Membership(name=self.name, constants=self.constants, negated=not self.negated)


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

    def negation(self) -> "Missing":
        return Missing(name=self.name, missing=not self.missing)


class Junction(BaseModel):
    word: Literal["and", "or"]
    parts: list["Test"]

    @property
    def names(self) -> list[Name]:
        return [name for part in self.parts for name in part.names]

    @property
    def constants(self) -> list[Constant]:
        return [constant for part in self.parts for constant in part.constants]

    def holds(self, values: Values) -> np.ndarray:
        combine = np.logical_and if self.word == "and" else np.logical_or
        return combine.reduce([part.holds(values) for part in self.parts])

    def negation(self) -> "Junction":
        return Junction(word="or" if self.word == "and" else "and", parts=[part.negation() for part in self.parts])


class Implication(BaseModel):
    """`if when then then`. It asks nothing of a row that does not meet `when`, be it for a missing value."""

    when: "Test"
    then: "Test"

    @property
    def names(self) -> list[Name]:
        return self.when.names + self.then.names

    @property
    def constants(self) -> list[Constant]:
        return self.when.constants + self.then.constants

    def holds(self, values: Values) -> np.ndarray:
        return ~self.when.holds(values) | self.then.holds(values)

    def negation(self) -> "Test":
        return joined("and", [self.when, self.then.negation()])


class Arrow(BaseModel):
    """`source -> result`: one column determines another."""

    source: Name
    result: Name

    @property
    def names(self) -> list[Name]:
        return [self.source, self.result]


Test = Comparison | Membership | Missing | Junction | Implication


def joined(word: Literal["and", "or"], tests: Sequence[Test]) -> Test:
    parts = [part for test in tests for part in parts_of(word, test)]
    return parts[0] if len(parts) == 1 else Junction(word=word, parts=parts)


def parts_of(word: Literal["and", "or"], test: Test) -> list[Test]:
    return test.parts if isinstance(test, Junction) and test.word == word else [test]


def compared_names(test: Test) -> list[Name]:
    """The columns of which a test asks more than whether they are missing."""
    if isinstance(test, Junction | Implication):
        parts = test.parts if isinstance(test, Junction) else [test.when, test.then]
        return [name for part in parts for name in compared_names(part)]
    return [] if isinstance(test, Missing) else test.names


def present(names: list[Name], values: Values) -> np.ndarray:
    return ~np.logical_or.reduce([values[name].array.isna() for name in names])
