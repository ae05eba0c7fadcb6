"""Batches of real rows, as the critic is shown them."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from rowmint.engines.metgan.engine import MeTGANEngine


class RealRows:
    """Training by sampling: a column at random, a category by its log frequency, and a real row that has it."""

    def __init__(self, engine: "MeTGANEngine", codes: np.ndarray) -> None:
        self.codes, categories = codes, codes[:, engine.categorical]
        self.weights = np.ones(1)  # for each condition, its true chance over its chance in training
        if counts := [np.bincount(codes[:, at], minlength=engine.fields[at].size) for at in engine.categorical]:
            chances = np.concatenate([np.log1p(each) / np.log1p(each).sum() for each in counts])
            self.counts, self.cumulative = np.concatenate(counts), chances.cumsum()
            self.weights = self.counts / len(codes) / chances.clip(1e-12)
            self.by_category = np.concatenate([each.argsort(kind="stable").astype(np.int32) for each in categories.T])
            self.firsts = self.counts.cumsum() - self.counts

    def batch(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Conditions, and the codes of rows that meet them. With no categories, the one condition is none."""
        if len(self.weights) == 1:
            return np.zeros(size, int), self.any(size, rng)
        conditions = np.searchsorted(self.cumulative, rng.random(size) * self.cumulative[-1], "right")
        rows = self.by_category[self.firsts[conditions] + rng.integers(self.counts[conditions])]
        return conditions, self.codes[rows].astype(int)

    def any(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.codes[rng.integers(len(self.codes), size=size)].astype(int)
