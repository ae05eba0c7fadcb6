"""Rows that are being changed so that they keep some relations."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.schema import Schema, Values

Locks = Mapping[Name, np.ndarray]  # by column, the rows whose value must stay


class Repair:
    """Changes `values` in place, and keeps track of the cells that it has given a value protection would not allow."""

    def __init__(self, values: Values, locks: Locks, schema: Schema, rows: int) -> None:
        self.values, self.schema, self.rows = values, schema, rows
        self.rng = np.random.default_rng(rows)  # the rows are random, so the choices among them need no seed
        self._locks = dict(locks)
        self.unsafe: dict[Name, np.ndarray] = {}

    def is_open(self, name: Name) -> np.ndarray:
        return ~self._locks[name] if name in self._locks else np.ones(self.rows, bool)

    def lock(self, names: Iterable[Name], rows: np.ndarray) -> None:
        self._locks |= {name: ~self.is_open(name) | rows for name in names}

    def relock(self, locks: Locks) -> None:
        self._locks = dict(locks)

    def put(self, name: Name, rows: np.ndarray, new: pd.Series) -> None:
        """Write values that are known to be safe."""
        self.values[name] = self.values[name].mask(rows, new)
        if name in self.unsafe:
            self.unsafe[name] &= ~rows

    def put_computed(self, name: Name, rows: np.ndarray, computed: pd.Series) -> None:
        """Write values at the column's precision. A row for which none could be computed keeps its own."""
        column = self.schema.by_name[name]
        computed = column.conform(computed.mask(computed.abs() == np.inf) if computed.dtype.kind == "f" else computed)
        rows = rows & computed.notna().to_numpy()
        self.put(name, rows, computed)
        self.unsafe.setdefault(name, np.zeros(self.rows, bool))[rows] = ~column.permits(computed[rows])
