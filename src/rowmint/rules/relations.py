"""Relations between columns, and how output rows are made to keep them."""

from collections.abc import Mapping
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns import Name
from rowmint.rules.expressions import Cell, Comparison, Constant, Missing, Test, present
from rowmint.schema import Schema, Values

Locks = Mapping[Name, np.ndarray]  # by column, the rows whose value must stay


class Formula(BaseModel):
    """A test that rows with all its values present must pass."""

    text: str
    test: Test
    found: bool = True  # in the data, not given by the user
    partial: ClassVar[bool] = False

    @property
    def names(self) -> list[Name]:
        return self.test.names

    @property
    def outputs(self) -> list[Name]:
        """The columns that it can set, the preferred one first."""
        test = self.test
        if not isinstance(test, Comparison) or test.order not in ("==", "<=", ">="):
            return []
        if test.order == "==":
            return [name for name in test.names if test.solved_for(name)]
        return [side.name for side in (test.right, test.left) if isinstance(side, Cell) and test.solved_for(side.name)]

    @property
    def is_equation(self) -> bool:
        return isinstance(self.test, Comparison) and self.test.order == "=="

    def holds(self, values: Values) -> np.ndarray:
        return self.test.holds(values) | (False if isinstance(self.test, Missing) else ~present(self.names, values))

    def holds_unprotected(self, values: Values) -> np.ndarray:
        return self.holds(values)

    def applies(self, values: Values) -> np.ndarray:
        return present(self.names, values)

    def repaired(self, name: Name, values: Values) -> pd.Series:
        """The value of a column that makes the test hold."""
        assert isinstance(self.test, Comparison)
        term = self.test.solved_for(name)
        assert term
        return pd.Series(term.value(values), values[name].index)


class Lookup(BaseModel):
    """One column determines another. Only common values of the source are stored."""

    text: str
    source: Name
    result: Name
    keys: list[Constant]
    entries: list[Constant]
    default: Constant | None  # for any other key
    partial: bool  # some keys have neither an entry nor a default
    found: bool = True

    @property
    def names(self) -> list[Name]:
        return [self.source, self.result]

    @property
    def outputs(self) -> list[Name]:
        return [self.result]

    @property
    def is_equation(self) -> bool:
        return True

    @cached_property
    def _table(self) -> pd.Series:
        return pd.Series(pd.array(self.entries), pd.Index(self.keys))

    def holds(self, values: Values) -> np.ndarray:
        expected, actual = self.repaired(self.result, values), values[self.result]
        return (expected.isna() | actual.isna() | (expected == actual).fillna(False)).to_numpy(bool)

    def holds_unprotected(self, values: Values) -> np.ndarray:
        """Real rows have their own rare values where output rows have the default."""
        return self.holds(values) | ~values[self.source].isin(self.keys).to_numpy(bool)

    def applies(self, values: Values) -> np.ndarray:
        return present(self.names, values) & self.repaired(self.result, values).notna().to_numpy()

    def repaired(self, name: Name, values: Values) -> pd.Series:
        codes, distinct = pd.factorize(values[self.source], use_na_sentinel=False)
        places = self._table.index.get_indexer(distinct)[codes]
        entries = pd.Series(self._table.array.take(places, allow_fill=True)).astype(values[name].dtype)
        return entries if self.default is None else entries.fillna(self.default).where(values[self.source].notna())


Relation = Formula | Lookup


class Rules(BaseModel):
    relations: list[Relation] = []

    @property
    def names(self) -> list[Name]:
        return list(dict.fromkeys(name for relation in self.relations for name in relation.names))

    @cached_property
    def _sequence(self) -> list[Relation]:
        """An order in which, as far as possible, each relation has a column left that no earlier one has used."""
        left, last = [each for each in self.relations if each.is_equation], list[Relation]()
        while left:
            uses = pd.Series([name for each in left for name in set(each.names)], dtype=object).value_counts()
            free = [each for each in left if any(uses[name] == 1 for name in each.outputs[:1])]
            free = free or [each for each in left if any(uses[name] == 1 for name in each.outputs)][-1:] or left[-1:]
            last, left = free + last, [each for each in left if not any(each is other for other in free)]
        return last

    def enforce(self, values: Values, locks: Locks, schema: Schema, rows: int) -> np.ndarray:
        """Repair rows in place. Returns which rows now keep every relation with none but safe values."""
        locked = {name: locks.get(name, np.zeros(rows, bool)) for name in self.names}
        safe = {name: np.ones(rows, bool) for name in self.names}
        computed = {each.outputs[0] for each in self._sequence if each.outputs}

        def repair(relation: Relation) -> None:
            broken = ~relation.holds(values)
            for name in relation.outputs:
                if (chosen := broken & ~locked[name]).any():
                    column = schema.by_name[name]
                    repaired = column.conform(relation.repaired(name, values))
                    chosen &= repaired.notna().to_numpy()
                    values[name] = values[name].mask(chosen, repaired)
                    safe[name][chosen] = isinstance(relation, Lookup) or column.permits(repaired[chosen])
                    broken &= ~chosen

        for relation in self.relations:
            if not relation.is_equation and computed.isdisjoint(relation.names):
                repair(relation)
        for relation in self._sequence:
            repair(relation)
            if relation is not self._sequence[-1]:
                used = relation.applies(values)
                locked |= {name: locked[name] | used for name in relation.names}
        kept = (each.holds(values) for each in self.relations)
        return np.logical_and.reduce([np.ones(rows, bool), *safe.values(), *kept])
