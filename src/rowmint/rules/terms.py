"""The two sides of a comparison: columns, constants, arithmetic and calendar functions."""

import operator
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns import Column, Name
from rowmint.columns.forms import DateForm
from rowmint.rules.calendar import FUNCTIONS, Function
from rowmint.schema import Values

Constant = int | float | str
Sign = Literal["+", "-", "*", "/", "^"]

SIGNS: dict[Sign, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
}
UNDO: dict[Sign, Sign] = {"+": "-", "-": "+", "*": "/", "/": "*"}


class Cell(BaseModel):
    name: Name

    @property
    def names(self) -> list[Name]:
        return [self.name]

    def value(self, values: Values) -> Any:
        return values[self.name]

    def solve(self, name: Name, wanted: Any, values: Values) -> Any:
        """The value of a column that occurs once in this term, at which the term has the wanted value."""
        return wanted


class Fixed(BaseModel):
    constant: Constant

    @property
    def names(self) -> list[Name]:
        return []

    def value(self, values: Values) -> Any:
        return self.constant

    def solve(self, name: Name, wanted: Any, values: Values) -> Any:
        raise KeyError(name)


class Arithmetic(BaseModel):
    """The right side of `^` is always a constant."""

    left: "Term"
    sign: Sign
    right: "Term"

    @property
    def names(self) -> list[Name]:
        return self.left.names + self.right.names

    def value(self, values: Values) -> Any:
        return apply(self.left.value(values), self.sign, self.right.value(values))

    def solve(self, name: Name, wanted: Any, values: Values) -> Any:
        if name in self.left.names:
            right = self.right.value(values)
            if self.sign == "^":
                return self.left.solve(name, apply(wanted, "^", apply(1, "/", right)), values)
            return self.left.solve(name, apply(wanted, UNDO[self.sign], right), values)
        left = self.left.value(values)
        wanted = apply(wanted, UNDO[self.sign], left) if self.sign in "+*" else apply(left, self.sign, wanted)
        return self.right.solve(name, wanted, values)


class Call(BaseModel):
    """A calendar function of dates, which are read as the clock on the wall shows them."""

    function: Function
    arguments: list[Cell | Fixed]
    zones: list[str | None]  # of each argument

    @classmethod
    def of(cls, function: Function, *arguments: Column | int) -> "Call":
        """A constant argument is a plain value of the first column."""
        zones = [getattr(each.form, "zone", None) for each in arguments if isinstance(each, Column)]
        terms = [Cell(name=each.name) if isinstance(each, Column) else Fixed(constant=each) for each in arguments]
        return cls(function=function, arguments=terms, zones=zones if len(zones) == len(terms) else zones * len(terms))

    @property
    def names(self) -> list[Name]:
        return [name for argument in self.arguments for name in argument.names]

    def value(self, values: Values) -> pd.Series:
        times, is_missing = self._local(values)
        return pd.Series(FUNCTIONS[self.function].value(*times), is_missing.index, "Int64").mask(is_missing)

    def solve(self, name: Name, wanted: Any, values: Values) -> pd.Series:
        """The column's own date, moved by whole units so that it keeps its finer parts."""
        at = next(at for at, argument in enumerate(self.arguments) if name in argument.names)
        steps = (wanted - self.value(values)).astype(float)
        steps = steps.where(steps.abs() < FUNCTIONS[self.function].max_steps).round()
        direction = 1 if at == len(self.arguments) - 1 else -1
        local = self._local(values)[0][at]
        moved = FUNCTIONS[self.function].move(local, direction * steps.fillna(0).to_numpy("int64"))
        return self._form(at).from_local(pd.Series(moved, steps.index, "Int64")).mask(steps.isna())

    def _local(self, values: Values) -> tuple[list[np.ndarray], pd.Series]:
        index = values[self.names[0]].index
        times = [pd.Series(argument.value(values), index, "Int64") for argument in self.arguments]
        local = [self._form(at).to_local(each.fillna(0)).to_numpy("int64") for at, each in enumerate(times)]
        return local, times[0].isna() | times[-1].isna()

    def _form(self, at: int) -> DateForm:
        return DateForm(dtype="str", zone=self.zones[at])


Term = Cell | Fixed | Arithmetic | Call


def apply(left: Any, sign: Sign, right: Any) -> Any:
    if sign not in "+-":  # integers could overflow
        left, right = (
            each.astype(float) if isinstance(each, pd.Series) else np.float64(each) for each in (left, right)
        )
    with np.errstate(all="ignore"):
        return SIGNS[sign](left, right)


def calls_in(term: Term) -> list[Call]:
    if isinstance(term, Arithmetic):
        return calls_in(term.left) + calls_in(term.right)
    return [term] if isinstance(term, Call) else []
