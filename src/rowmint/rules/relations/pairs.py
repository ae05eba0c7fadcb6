"""Two many-valued categories that occur in few of their possible pairs, as job titles and departments do."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.rules.relations.base import Relation
from rowmint.rules.repair import Repair
from rowmint.rules.terms import Constant
from rowmint.schema import Values

RAKING_ROUNDS, SLACK = 8, 0.5  # rows by which a label may stray from its count


class Family(NamedTuple):
    """Labels that start alike, and that enough people hold together with one key. Often it is a single label."""

    key: int
    start: int  # among the sorted labels
    stop: int
    rows: int


class Pairs(Relation):
    """A key of the source goes only with the partner's labels in its families. Other values go with anything."""

    kind: Literal["pairs"] = "pairs"
    source: Name
    partner: Name
    keys: list[Constant]
    labels: list[Constant]  # the partner's common values, sorted as text
    label_rows: list[int]
    families: list[Family]

    @property
    def names(self) -> list[Name]:
        return [self.source, self.partner]

    @property
    def outputs(self) -> list[Name]:
        return [self.partner, self.source]

    @cached_property
    def _chances(self) -> pd.Series:
        """How many rows each allowed pair stands for, by `key * len(labels) + label` in rising order."""
        label_rows = np.array(self.label_rows, float)
        pairs = [each.key * len(self.labels) + np.arange(each.start, each.stop) for each in self.families]
        parts = [label_rows[each.start : each.stop] for each in self.families]
        rows = [family.rows * part / part.sum() for family, part in zip(self.families, parts)]
        return pd.Series(np.concatenate(rows)).groupby(np.concatenate(pairs)).sum()

    def holds(self, values: Values) -> np.ndarray:
        key, label = self._places(values)
        return (key < 0) | (label < 0) | (self._chances.index.get_indexer(key * len(self.labels) + label) >= 0)

    def holds_unprotected(self, values: Values) -> np.ndarray:
        """Real rows also have pairs that are too rare to be stored."""
        return np.ones(len(values[self.source]), bool)

    def mend(self, repair: Repair, rows: np.ndarray) -> None:
        """Draw the partner again given the source, or the source if the partner is locked."""
        key, label = self._places(repair.values)
        pair_key, pair_label = np.divmod(self._chances.index.to_numpy(), len(self.labels))
        sides = [
            (self.partner, self.labels, pair_label, label, pair_key, key),
            (self.source, self.keys, pair_key, key, pair_label, label),
        ]
        for name, names, drawn, drawn_of_row, given, given_of_row in sides:
            chosen = rows & repair.is_open(name) & np.isin(given_of_row, given)
            if chosen.any():
                weights = _raked(self._chances.to_numpy(), given, drawn, given_of_row[chosen], drawn_of_row[chosen])
                picks = drawn[_draw_within(given, weights, given_of_row, repair.rng)]
                old = repair.values[name]
                repair.put(name, chosen, pd.Series(pd.array(names, old.dtype)[picks], old.index))
                rows = rows & ~chosen

    def _places(self, values: Values) -> tuple[np.ndarray, np.ndarray]:
        source, partner = values[self.source], values[self.partner]
        keys, labels = pd.Index(self.keys, dtype=source.dtype), pd.Index(self.labels, dtype=partner.dtype)
        return keys.get_indexer(source), labels.get_indexer(partner)


def _raked(
    weights: np.ndarray, given: np.ndarray, drawn: np.ndarray, kept: np.ndarray, replaced: np.ndarray
) -> np.ndarray:
    """The weights of pairs (`given`, `drawn`), scaled so that rows which keep the values `kept` draw the `replaced`
    ones again as far as they can. That leaves both columns their shares.
    """
    supply, demand = np.bincount(kept, minlength=given.max() + 1), np.bincount(replaced, minlength=drawn.max() + 1)
    for _ in range(RAKING_ROUNDS):
        expected = weights / np.bincount(given, weights)[given] * supply[given]
        weights = weights * ((demand[drawn] + SLACK) / (np.bincount(drawn, expected)[drawn] + SLACK))
    return weights / np.bincount(given, weights)[given]


def _draw_within(groups: np.ndarray, weights: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each wanted group, the place of one of its members, drawn by weight."""
    order = groups.argsort(kind="stable")
    mass = np.r_[0, weights[order].cumsum()]
    low, high = (mass[np.searchsorted(groups[order], wanted, side)] for side in ("left", "right"))
    places = np.searchsorted(mass, low + rng.random(len(wanted)) * (high - low), "right") - 1
    return order[places.clip(max=len(order) - 1)]
