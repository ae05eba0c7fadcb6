"""Filling in the cells that a caller's rows lack."""

import numpy as np
import pandas as pd

from rowmint.columns import UNKNOWN, Column, Draw, Name
from rowmint.engines.base import Wanted
from rowmint.schema import Values
from rowmint.table.model import TableModel

ROUNDS = 30  # of drawing again for rows that break a rule; given cells can make a rule impossible to keep


class Completion:
    def __init__(self, model: TableModel, table: pd.DataFrame, fill_gaps: bool) -> None:
        """`fill_gaps` says whether a missing cell is one to fill or a fact about its row."""
        metadata = model.metadata
        self.schema, self.rules, self.engine, self.rows = metadata.schema, metadata.rules, model.engine, len(table)
        self.given = metadata.parse(table)
        self.locks = {name: values.notna().to_numpy() | (not fill_gaps) for name, values in self.given.items()}
        self.known = np.full((self.rows, len(self.schema.fields)), UNKNOWN, np.int32)
        self.wanted: Wanted = {}
        for name, values in self.given.items():
            column, place = self.schema.by_name[name], self.schema.places[name]
            self.known[:, place] = np.where(self.locks[name][:, None], column.encode(values), UNKNOWN)
            if fill_gaps and column.has_missing:
                sizes = [field.size for field in column.fields]
                self.wanted |= {at: (np.arange(size) < size - 1) * 1.0 for at, size in enumerate(sizes, place.start)}

    def drawn(self, draw: Draw) -> Values:
        """Every column, with each open cell drawn."""
        pending, parts = np.arange(self.rows), []
        for attempt in range(ROUNDS):
            codes = self.engine.complete(self.known[pending], draw.rng, self.wanted)
            values = self.schema.decode(codes, self.rules.names, draw)
            good = self._settle(values, pending) | (attempt == ROUNDS - 1)
            parts.append((pending[good], codes[good], {name: column[good] for name, column in values.items()}))
            if not len(pending := pending[~good]):
                break
        order = np.concatenate([rows for rows, _, _ in parts]).argsort()
        codes = np.concatenate([codes for _, codes, _ in parts])[order]
        values = {
            name: pd.Series(pd.concat([each[name] for _, _, each in parts]).array[order]) for name in self.rules.names
        }
        return {name: self._keep_given(name, new) for name, new in self.schema.decode_rest(codes, values, draw).items()}

    def likeliest(self, names: list[Name], draw: Draw) -> Values:
        """Some columns, with the best guess in each open cell. A relation that fixes the value wins."""
        values = {name: self._guess(name, draw) for name in dict.fromkeys(names + self.rules.names)}
        self._settle(values, np.arange(self.rows))
        return values

    def chances(self, column: Column, rows: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        place = self.schema.places[column.name]
        return [self.engine.probabilities(self.known[rows], field) for field in range(place.start, place.stop)]

    def _guess(self, name: Name, draw: Draw) -> pd.Series:
        column, open_rows = self.schema.by_name[name], np.flatnonzero(~self.locks.get(name, np.zeros(self.rows, bool)))
        if not len(open_rows) and name in self.given:
            return self.given[name]
        guesses = column.typical(self.chances(column, open_rows), draw).set_axis(open_rows).reindex(range(self.rows))
        return self._keep_given(name, guesses)

    def _settle(self, values: Values, rows: np.ndarray) -> np.ndarray:
        values |= {name: self._keep_given(name, values[name], rows) for name in self.rules.names}
        locks = {name: lock[rows] for name, lock in self.locks.items()}
        return self.rules.enforce(values, locks, self.schema, len(rows))

    def _keep_given(self, name: Name, values: pd.Series, rows: np.ndarray | slice = slice(None)) -> pd.Series:
        if name not in self.given:
            return values
        given = pd.Series(self.given[name].array[rows])
        return given.where(self.locks[name][rows], values.astype(given.dtype))
