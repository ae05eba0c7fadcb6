"""Dealing parents to rows, so that each parent gets about its share and every row one that suits it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rowmint.database.rows import NO_ROW
from rowmint.related.patterns import fingerprints

ATTEMPTS = 10  # to find a parent that no row of the same scope has
LEAST_WEIGHT = 1e-4  # so that a row finds a parent even where only unpopular ones suit it


@dataclass
class Dealer:
    weights: np.ndarray  # (parents,); NaN for one that cannot be pointed to
    # A parent suits a row if their keys are equal, but for those of the row's that are NO_ROW. Where none suits,
    # keys are given up from the last, down to the `firm` ones.
    parent_keys: np.ndarray  # (parents, keys)
    row_keys: np.ndarray  # (rows, keys)
    firm: int
    ranks: np.ndarray  # (parents,): a permutation
    limits: np.ndarray  # (rows,): a parent's rank must be lower
    scopes: np.ndarray | None  # (rows,): rows with the same get different parents
    avoided: np.ndarray  # (rows,): a parent that the row must not have, or NO_ROW
    rng: np.random.Generator
    fractions: np.ndarray | None = None  # (rows,): where among the suitable parents each row's is, if not at random

    def deal(self, parents: np.ndarray, is_wanted: np.ndarray) -> None:
        """Fill in a parent for each wanted row that has none, if there is one for it."""
        for keys in range(self.row_keys.shape[1], self.firm - 1, -1):
            pending = np.flatnonzero(is_wanted & (parents == NO_ROW))
            for _ in range(ATTEMPTS):
                if not len(pending):
                    break
                parents[pending] = self._proposed(pending, keys)
                is_avoided = (parents[pending] == self.avoided[pending]) & (parents[pending] != NO_ROW)
                pending = pending[self._is_taken(parents, pending) | is_avoided]
                parents[pending] = NO_ROW

    def without_wishes(self) -> "Dealer":
        """For rows that must have a parent, even one that is too late or taken."""
        limits, avoided = np.full_like(self.limits, len(self.ranks)), np.full_like(self.avoided, NO_ROW)
        return replace(self, limits=limits, scopes=None, avoided=avoided)

    def suits(self, parents: np.ndarray) -> np.ndarray:
        """Which rows have a parent that agrees with their firm keys, and that they need not avoid."""
        wanted, rows = self.row_keys[:, : self.firm], np.flatnonzero(parents != NO_ROW)
        agrees = (self.parent_keys[parents[rows], : self.firm] == wanted[rows]) | (wanted[rows] == NO_ROW)
        return np.isin(np.arange(len(parents)), rows[agrees.all(1)]) & (parents != self.avoided)

    def _proposed(self, rows: np.ndarray, keys: int) -> np.ndarray:
        is_known = self.row_keys[rows, :keys] != NO_ROW
        patterns, parents = is_known @ 2 ** np.arange(keys), np.full(len(rows), NO_ROW)
        for first in np.unique(patterns, return_index=True)[1]:
            alike = patterns == patterns[first]
            parents[alike] = self._spread(rows[alike], np.flatnonzero(is_known[first]))
        return parents

    def _spread(self, rows: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Systematic sampling within each set of parents with the same keys, which adds no noise to their shares."""
        usable = np.flatnonzero(~np.isnan(self.weights))
        sets, prints = pd.factorize(fingerprints(self.parent_keys[usable][:, keys].astype(float)))
        wanted = pd.Index(prints).get_indexer(fingerprints(self.row_keys[rows][:, keys].astype(float)))
        stride = len(self.weights) + 1
        order = np.argsort(places := sets * stride + self.ranks[usable])
        start, end = (places[order].searchsorted(wanted * stride + each) for each in (0, self.limits[rows]))
        mass = np.r_[0, (self.weights[usable[order]] + LEAST_WEIGHT).cumsum()]
        turns = pd.Series(self.rng.random(len(rows))).groupby(wanted)
        fractions = (turns.rank("first") - self.rng.random(len(prints) + 1)[wanted]) / turns.transform("size")
        fractions = fractions.to_numpy() if self.fractions is None else self.fractions[rows]
        found = mass.searchsorted(mass[start] + fractions * (mass[end] - mass[start])) - 1
        return np.append(usable[order], NO_ROW)[np.where(start < end, found.clip(start, end - 1), -1)]

    def _is_taken(self, parents: np.ndarray, new: np.ndarray) -> np.ndarray:
        if self.scopes is None:
            return np.zeros(len(new), bool)
        pairs = self.scopes * (len(self.weights) + 1) + parents + 1
        is_repeat = pd.Index(np.r_[np.delete(pairs, new), pairs[new]]).duplicated()[len(pairs) - len(new) :]
        return is_repeat & (parents[new] != NO_ROW)
