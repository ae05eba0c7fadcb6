"""A `where` condition: what it asks of an engine's codes, and of the values that they become."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rowmint.columns import Column, Draw, Name
from rowmint.errors import RowmintError
from rowmint.rules.expressions import Arrow, Membership, Missing, Test, compared_names
from rowmint.rules.grammar import parse
from rowmint.rules.terms import Constant
from rowmint.schema import Schema, Values

MAX_CLASSES = 256
POOL = 20_000  # values of a column that are tried against its tests


@dataclass
class Choice:
    """The values of one column that pass its tests, sorted by the code of its first field."""

    tests: list[Test]
    values: pd.Series
    codes: np.ndarray
    weights: np.ndarray  # for each code, the share of its values that pass

    @classmethod
    def of(cls, column: Column, tests: list[Test]) -> "Choice":
        values, firsts = _pool(column, [each for test in tests for each in test.constants])
        size = column.fields[0].size
        passing = np.flatnonzero(_all_hold(tests, {column.name: values}))
        if not len(passing):
            raise RowmintError(f"No row can meet the condition on {column.name!r}: {column.extent()}.")
        passing = passing[firsts[passing].argsort(kind="stable")]
        weights = np.bincount(firsts[passing], minlength=size) / np.bincount(firsts, minlength=size)
        return cls(tests, values.iloc[passing], firsts[passing], weights)

    def mend(self, name: Name, values: pd.Series, codes: np.ndarray, rng: np.random.Generator) -> pd.Series:
        """Swap each value that fails for one with the same code that passes."""
        failing = np.flatnonzero(~_all_hold(self.tests, {name: values}))
        low, high = (np.searchsorted(self.codes, codes[failing], side) for side in ("left", "right"))
        swaps, values = rng.integers(low, np.maximum(high, low + 1)).clip(max=len(self.codes) - 1), values.copy()
        values.iloc[failing] = self.values.array[swaps]
        return values


@dataclass
class Condition:
    tests: list[Test]
    choices: dict[Name, Choice]  # for the columns that have tests of their own

    @classmethod
    def parse(cls, text: str | None, schema: Schema) -> "Condition":
        clauses = [] if text is None else parse(text, schema)
        tests = [clause for clause in clauses if not isinstance(clause, Arrow)]
        if len(tests) < len(clauses):
            raise RowmintError(f"Cannot use {text!r} as a condition: '->' belongs in a rule.")
        return cls.of(tests, schema)

    @classmethod
    def of(cls, tests: list[Test], schema: Schema) -> "Condition":
        alone: dict[Name, list[Test]] = {}
        for test in tests:
            for name in compared_names(test):
                if schema.by_name[name].invented:
                    raise RowmintError(
                        f"The values of {name!r} are invented, so a condition can only ask if it is missing."
                    )
            if len(set(test.names)) == 1:
                alone.setdefault(test.names[0], []).append(test)
        return cls(tests, {name: Choice.of(schema.by_name[name], own) for name, own in alone.items()})

    @property
    def names(self) -> list[Name]:
        return list(dict.fromkeys(name for test in self.tests for name in test.names))

    def by_class(
        self, schema: Schema, name: Name, shares: Mapping[Any, float] | None
    ) -> list[tuple["Condition", float]]:
        """This condition within each class of a column, with the class's share."""
        column = schema.column(name)
        if shares:
            classes = column.parse(pd.Series(list(shares), name=column.name)).tolist()
        else:
            own = [test for test in self.tests if set(test.names) == {column.name}]
            classes = Choice.of(column, [*own, Missing(name=column.name, missing=False)]).values.unique().tolist()
        if column.invented or len(classes) > MAX_CLASSES:
            raise RowmintError(
                f"Cannot balance {column.name!r}: it has over {MAX_CLASSES} values. Choose a column of classes."
            )
        weights = pd.to_numeric(np.array([*shares.values()] if shares else [1] * len(classes), object), errors="coerce")
        if not (np.isfinite(weights).all() and (weights >= 0).all() and weights.sum() > 0):
            raise RowmintError(f"Shares must be 0 or more, and not all 0; got {shares}.")
        tests = [Membership(name=column.name, constants=[each], negated=False) for each in classes]
        return [(self.of([*self.tests, test], schema), weight / weights.sum()) for test, weight in zip(tests, weights)]

    def wanted(self, schema: Schema) -> dict[int, np.ndarray]:
        return {schema.places[name].start: choice.weights for name, choice in self.choices.items()}

    def holds(self, values: Values) -> np.ndarray:
        return _all_hold(self.tests, values)


def _all_hold(tests: list[Test], values: Values) -> np.ndarray:
    return np.logical_and.reduce([test.holds(values) for test in tests])


def _pool(column: Column, constants: list[Constant]) -> tuple[pd.Series, np.ndarray]:
    """Many values that the column could write, as many for each code of its first field, and those codes."""
    rng, (first, *others) = np.random.default_rng(0), column.fields
    firsts = np.arange(first.size).repeat(1 if column.is_listed else max(20, POOL // first.size))
    codes = np.stack(
        [firsts, *(rng.integers(field.size - column.has_missing, size=len(firsts)) for field in others)], 1
    )
    values = column.decode(codes, Draw(rng))
    if column.is_listed or column.invented or not constants:
        return values, firsts
    # A single value, such as one exact amount, would seldom come up by chance.
    named = column.conform(pd.Series(pd.array(constants)))
    named = named[column.permits(named)].astype(values.dtype)
    return pd.concat([values, named], ignore_index=True), np.r_[firsts, column.encode(named)[:, 0]]
