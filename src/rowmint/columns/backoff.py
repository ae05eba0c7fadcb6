"""A table of counts that draws an outcome given its context, and holds only what enough people share."""

from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.privacy import Protection

ESCAPE = -1  # the outcome that passes a draw on to the next level
# A draw may come with features that no real event had together. So a context of this many features or fewer is kept
# even if all its events are counted at earlier levels.
SHORT_CONTEXT = 3


class Level(BaseModel):
    """The outcomes that follow each context. A context is the values of some features."""

    features: list[int]
    contexts: list[list[int]]  # (features, contexts)
    sizes: list[int]  # how many of the entries belong to each context
    outcomes: list[int]  # (entries,), as are the counts
    counts: list[int]

    @classmethod
    def count(cls, used: list[int], features: np.ndarray, outcomes: np.ndarray) -> "Level":
        """Contexts from which every event escapes are left out."""
        context = pd.factorize(_keys(features[:, used]))[0]
        rows = np.flatnonzero(np.isin(context, context[outcomes != ESCAPE]))
        # Sorted by value, so that the order says nothing of the real rows'.
        entries, counts = np.unique(np.c_[features[rows][:, used], outcomes[rows]], axis=0, return_counts=True)
        starts = np.flatnonzero(np.r_[True, np.diff(entries[:, :-1], axis=0).any(1)][: len(entries)])
        return cls(
            features=used,
            contexts=entries[starts, :-1].T.tolist(),
            sizes=np.diff(starts, append=len(entries)).tolist(),
            outcomes=entries[:, -1].tolist(),
            counts=counts.tolist(),
        )

    @cached_property
    def _arrays(self) -> tuple[pd.Index, np.ndarray, np.ndarray, np.ndarray]:
        """The contexts' keys; the counts before each context and before each entry, and after the last; outcomes."""
        contexts = np.array(self.contexts, np.int64).reshape(len(self.features), len(self.sizes)).T
        before_entry = np.cumsum([0, *self.counts])
        before_context = before_entry[np.cumsum([0, *self.sizes])]
        return pd.Index(_keys(contexts)), before_context, before_entry, np.array(self.outcomes, np.int64)

    def draw(self, features: np.ndarray, uniform: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An outcome for each row, and what is left of its uniform number, which is again uniform."""
        keys, before_context, before_entry, outcomes = self._arrays
        context = keys.get_indexer(_keys(features[:, self.features]))
        known = np.flatnonzero(context >= 0)
        low, high = before_context[context[known]], before_context[context[known] + 1]
        place = np.minimum(low + uniform[known] * (high - low), np.nextafter(high, 0))
        entry = np.searchsorted(before_entry, place, "right") - 1
        drawn, left = np.full(len(features), ESCAPE), uniform.copy()
        drawn[known] = outcomes[entry]
        left[known] = (place - before_entry[entry]) / (before_entry[entry + 1] - before_entry[entry])
        return drawn, left


class Backoff(BaseModel):
    """Each real event is counted at the first level where enough people have its context and outcome together.

    At the levels before, it counts as an escape. So every outcome keeps its share, and no rare combination is stored.
    """

    levels: list[Level]

    @classmethod
    def fit(
        cls, features: np.ndarray, outcomes: np.ndarray, levels: list[list[int]], protection: Protection
    ) -> "Backoff":
        """`features` is (events, features). Each level lists the features that it looks at, the most telling first."""
        fitted, left = [], np.ones(len(outcomes), bool)
        for at, used in enumerate(levels, 1):
            is_common = protection.common_rows(_keys(np.c_[features[:, used], outcomes]))
            if not is_common.any():  # every event would escape
                continue
            is_last = at == len(levels)  # from which nothing escapes
            counted = left & is_common if is_last else left.copy()
            if is_last or len(used) <= SHORT_CONTEXT:
                context = pd.factorize(_keys(features[:, used]))[0]
                counted |= is_common & ~np.isin(context, context[counted])
            fitted.append(Level.count(used, features[counted], np.where(is_common, outcomes, ESCAPE)[counted]))
            left &= ~is_common
        return cls(levels=[level for level in fitted if level.sizes])

    def draw(self, features: np.ndarray, uniform: np.ndarray) -> np.ndarray:
        """An outcome for each row of features, or ESCAPE if no level knows its context."""
        drawn, rows = np.full(len(features), ESCAPE), np.arange(len(features))
        for level in self.levels:
            drawn[rows], uniform = level.draw(features[rows], uniform)
            escaped = drawn[rows] == ESCAPE
            rows, uniform = rows[escaped], uniform[escaped]
            if not len(rows):
                break
        return drawn


def nested(features: np.ndarray) -> list[list[int]]:
    """Levels that start with all the features and give up the last one each time."""
    return [[*range(depth)] for depth in range(features.shape[1], -1, -1)]


def _keys(contexts: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each row."""
    keys = np.zeros(len(contexts), np.uint64)
    for feature in contexts.T:
        keys = (keys + feature.astype(np.uint64) + np.uint64(2)) * np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    return keys
