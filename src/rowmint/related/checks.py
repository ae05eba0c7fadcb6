"""Judging a candidate by every relation that can be checked once its variable is drawn."""

import numpy as np

from rowmint.columns import Draw, Name
from rowmint.related.features import Given
from rowmint.related.past import Rows
from rowmint.related.patterns import Patterns, fingerprints
from rowmint.related.variables import Coding
from rowmint.rules import Rules
from rowmint.rules.exclusions import Exclusions

GOOD, EXCLUDED, BROKEN = range(3)  # an excluded pair of values is avoided, but a broken relation is never written


class ColumnRules:
    """The rules within a row that one column is the last to take part in."""

    def __init__(self, name: Name, rules: Rules, coding: Coding) -> None:
        self.name, self.rules, self.coding = name, rules, coding
        self.own = coding.places[name]
        self.places = [at for each in rules.names for at in coding.places[each]]
        self.is_computed = any(each.is_equation and name in each.outputs for each in rules.relations)
        self.is_discrete = all(coding.variables[at].classes for at in self.places)
        self._known: dict[int, np.ndarray] = {}  # a long history asks about the same few combinations at every place

    def apply(self, now: np.ndarray, repair: bool) -> np.ndarray:
        """The verdict on each row. An equation sets the column in place, and with `repair` any relation may."""
        if repair or not self.is_discrete:
            outcomes = self._outcomes(now, repair or self.is_computed)
        else:
            prints, firsts, alike = np.unique(fingerprints(now[:, self.places]), return_index=True, return_inverse=True)
            if new := [at for at, each in enumerate(prints.tolist()) if each not in self._known]:
                self._known.update(zip(prints[new].tolist(), self._outcomes(now[firsts[new]], self.is_computed)))
            outcomes = np.stack([self._known[each] for each in prints.tolist()])[alike]
        now[:, self.own] = outcomes[:, 1:]
        return outcomes[:, 0]

    def _outcomes(self, now: np.ndarray, may_move: bool) -> np.ndarray:
        """(rows, 1 + the column's variables): the verdict, and the column's cells."""
        values = self.coding.decode(self.rules.names, now, Draw(np.random.default_rng(0)))
        locks = {name: np.full(len(now), name != self.name or not may_move) for name in self.rules.names}
        faults = self.rules.settle(values, [locks] if may_move else [], self.coding.schema, len(now))
        verdicts = np.where(faults.is_lawful, np.where(faults.excluded, EXCLUDED, GOOD), BROKEN)
        cells = self.coding.encode_column(self.name, values[self.name]) if may_move else now[:, self.own]
        return np.column_stack([verdicts, cells])


def rules_by_variable(rules: Rules, coding: Coding, own: int) -> dict[int, ColumnRules]:
    """For the last variable of each of the rows' own columns, the rules that it completes."""
    found, drawn = {}, set[Name]()
    discrete = {name for name, places in coding.places.items() if all(coding.variables[at].classes for at in places)}
    for name, places in coding.places.items():
        drawn.add(name)
        known = rules.only(drawn)
        cheap = known.exclusions.only(discrete)  # the trees keep other pairs apart nearly as well
        pairs = [each for each in cheap.pairs if name in cheap.names_of(each)]
        exclusions = Exclusions(partitions=known.exclusions.partitions, pairs=pairs)
        completed = Rules(relations=[each for each in known.relations if name in each.names], exclusions=exclusions)
        if completed.names and places[-1] >= own:
            found[places[-1]] = ColumnRules(name, completed, coding)
    return found


class Checks:
    """For one run through some owners' rows, since it remembers the keys that they have used."""

    def __init__(self, patterns: Patterns, rules: dict[int, ColumnRules]) -> None:
        self.patterns, self.rules = patterns, rules
        self._used = [set[int]() for _ in patterns.keys]

    def remember(self, rows: Rows) -> None:
        for key, used in zip(self.patterns.keys, self._used):
            used.update(_key_prints(rows.owner, rows.now[:, key]))

    def judge(
        self, at: int, given: Given, which: np.ndarray, cells: np.ndarray, repair: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows `which` with candidates in place, and the verdict on each.

        With `repair`, a candidate is moved to the nearest value that the relations allow.
        """
        rows, variable, now = given.rows, given.variable, given.rows.now[which]
        if repair and variable.pieces:
            cells = variable.rounded(variable.pieces.within(cells, given.low[which], given.high[which]))
        now[:, at] = cells
        verdicts = self.rules[at].apply(now, repair) if at in self.rules else np.full(len(which), GOOD)
        is_allowed = given.is_within(which, now[:, [at]])[:, 0]
        is_allowed &= self.patterns.allows(at, now[:, at], rows.last[which, at], rows.left[which])
        for key, used in zip(self.patterns.keys, self._used):
            if max(key) == at and used:
                is_used = np.fromiter(map(used.__contains__, _key_prints(rows.owner[which], now[:, key])), bool)
                is_allowed &= ~is_used | np.isnan(now[:, key]).any(1)
        return now, np.where(is_allowed, verdicts, BROKEN)


def _key_prints(owner: np.ndarray, cells: np.ndarray) -> list[int]:
    return fingerprints(np.column_stack([owner, cells])).tolist()
