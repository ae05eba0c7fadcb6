"""Filling in the cells that a caller's rows lack."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowmint.columns import UNKNOWN, Column, Draw, Name
from rowmint.columns.absences import has_word
from rowmint.engines.base import Wanted
from rowmint.rules.enforcement import Faults
from rowmint.schema import Values, take
from rowmint.table.model import TableModel

# A row that breaks a relation is drawn again in each round, in as many copies as fill a round of the first one's size.
ROUNDS, MAX_COPIES, MIN_ROUND_ROWS = 12, 64, 4000
UNSAFE_COST, BROKEN_COST = 10**8, 10**4  # beside 1 for an excluded pair

log = logging.getLogger("rowmint")


@dataclass
class Attempt:
    """Values for some of the caller's rows, in the columns that rules have."""

    rows: np.ndarray
    values: Values
    faults: Faults

    @property
    def cost(self) -> np.ndarray:
        return UNSAFE_COST * self.faults.unsafe + BROKEN_COST * self.faults.broken.sum(0) + self.faults.excluded


class Completion:
    def __init__(self, model: TableModel, table: pd.DataFrame, fill_gaps: bool) -> None:
        """`fill_gaps` says whether a missing cell is one to fill or a fact about its row."""
        metadata = model.metadata
        self.schema, self.rules, self.engine, self.rows = metadata.schema, metadata.rules, model.engine, len(table)
        self.given = metadata.parse(table)
        facts = set() if fill_gaps else {column.name for column in self.schema.columns}
        self.locks = {name: values.notna().to_numpy() | (name in facts) for name, values in self.given.items()}
        for column in (column for column in self.schema.written if fill_gaps and column.name in table):
            self.locks[column.name] |= has_word(table[column.name])
            if column.why_missing is not None:  # why a cell was missing says nothing once it is filled
                self.locks[column.why_missing] = self.locks[column.name]
        self.known = np.full((self.rows, len(self.schema.fields)), UNKNOWN, np.int32)
        self.wanted: Wanted = {}
        for name, values in self.given.items():
            column, place = self.schema.by_name[name], self.schema.places[name]
            self.known[:, place] = np.where(self.locks[name][:, None], column.encode(values), UNKNOWN)
            if fill_gaps and column.has_missing and name not in self.schema.hidden:
                sizes = [field.size for field in column.fields]
                self.wanted |= {at: (np.arange(size) < size - 1) * 1.0 for at, size in enumerate(sizes, place.start)}

    def drawn(self, draw: Draw) -> Values:
        """Every column, with each open cell drawn."""
        codes, values = self._search(np.arange(self.rows), draw)
        return {name: self._keep_given(name, new) for name, new in self.schema.decode_rest(codes, values, draw).items()}

    def likeliest(self, names: list[Name], draw: Draw) -> Values:
        """Some columns, with the best guess in each open cell. A relation that fixes the value wins."""
        values = {name: self._guess(name, draw) for name in dict.fromkeys(names + self.rules.names)}
        return values | self._settle(values, np.arange(self.rows)).values

    def reconciled(self, guesses: Values, draw: Draw) -> Values:
        """Guesses are made cell by cell, so they may clash. Those that do give way to a draw that does not."""
        first = self._settle(guesses, np.arange(self.rows))
        if not len(rows := np.flatnonzero(self._could_improve(first))):
            return guesses
        drawn = self._search(rows, draw)[1]
        kept = take(first.values, rows)
        mixed = {name: kept[name].mask(first.faults.blamed[name][rows], drawn[name]) for name in drawn}
        attempts = [first, self._settle(mixed, rows), self._settle(drawn, rows)]
        return guesses | _joined_values(attempts, _best(attempts))

    def warn_of_faults(self, values: Values) -> None:
        """Say how many rows the caller's own cells have left without a solution."""
        broken = {each.text: ~each.holds(values) for each in self.rules.relations if each.text}
        counts = sorted(((rows.sum(), text) for text, rows in broken.items() if rows.any()), reverse=True)
        if counts:
            log.warning(
                "In %s of %s rows, the supplied cells leave no way to keep every relation: %s.",
                *(f"{np.any([*broken.values()], 0).sum():,}", f"{self.rows:,}"),
                "; ".join(f"{count:,} break {text!r}" for count, text in counts[:3]),
            )

    def chances(self, column: Column, rows: np.ndarray | slice = slice(None)) -> list[np.ndarray]:
        place = self.schema.places[column.name]
        return [self.engine.probabilities(self.known[rows], field) for field in range(place.start, place.stop)]

    def _search(self, rows: np.ndarray, draw: Draw) -> tuple[np.ndarray, Values]:
        """For each of some rows, the codes and values of the first draw without a fault, or else of the least bad."""
        pending, copies, attempts, codes = rows, 1, [], []
        for _ in range(ROUNDS):
            tried = pending.repeat(copies)
            drawn = self.engine.complete(self.known[tried], draw.rng, self.wanted)
            attempt = self._settle(self.schema.decode(drawn, self.rules.names, draw), tried)
            attempts.append(attempt)
            codes.append(drawn)
            if not len(pending := np.setdiff1d(pending, tried[~self._could_improve(attempt)])):
                break
            copies = min(MAX_COPIES, 4 * copies, max(len(rows), MIN_ROUND_ROWS) // len(pending))
        best = _best(attempts)
        return np.concatenate(codes)[best], _joined_values(attempts, best)

    def _could_improve(self, attempt: Attempt) -> np.ndarray:
        """Which rows have a fault in which an open cell has a part."""
        faulty = (blamed & self._is_open(name)[attempt.rows] for name, blamed in attempt.faults.blamed.items())
        return np.any([np.zeros(len(attempt.rows), bool), *faulty], 0)

    def _is_open(self, name: Name) -> np.ndarray:
        return ~self.locks[name] if name in self.locks else np.ones(self.rows, bool)

    def _guess(self, name: Name, draw: Draw) -> pd.Series:
        column, open_rows = self.schema.by_name[name], np.flatnonzero(self._is_open(name))
        if not len(open_rows) and name in self.given:
            return self.given[name]
        guesses = column.typical(self.chances(column, open_rows), draw).set_axis(open_rows).reindex(range(self.rows))
        return self._keep_given(name, guesses)

    def _settle(self, values: Values, rows: np.ndarray) -> Attempt:
        values = {name: self._keep_given(name, values[name], rows) for name in self.rules.names}
        locks = {name: lock[rows] for name, lock in self.locks.items()}
        return Attempt(rows, values, self.rules.settle(values, [locks], self.schema, len(rows)))

    def _keep_given(self, name: Name, values: pd.Series, rows: np.ndarray | slice = slice(None)) -> pd.Series:
        if name not in self.given:
            return values
        given = pd.Series(self.given[name].array[rows])
        return given.where(self.locks[name][rows], values.astype(given.dtype))


def _best(attempts: list[Attempt]) -> np.ndarray:
    """For each row in rising order, the place of its earliest cheapest values among those of all attempts."""
    rows, costs = np.concatenate([each.rows for each in attempts]), np.concatenate([each.cost for each in attempts])
    order = np.lexsort((costs, rows))
    return order[np.unique(rows[order], return_index=True)[1]]


def _joined_values(attempts: list[Attempt], places: np.ndarray) -> Values:
    return take({name: pd.concat([each.values[name] for each in attempts]) for name in attempts[0].values}, places)
