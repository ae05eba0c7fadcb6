"""Batches of real rows, as the critic is shown them."""

import numpy as np

from rowmint.engines.metgan.encoding import Encoding


class RealRows:
    """Training by sampling: a field at random, a category by its log frequency, and a real row that has it."""

    def __init__(self, encoding: Encoding, codes: np.ndarray) -> None:
        self.codes, self.has_categories = codes, bool(encoding.categorical)
        self.importance = np.ones(1)  # (conditions,) the true probability over that in training
        if self.has_categories:
            columns = codes.T[encoding.categorical]
            sizes = encoding.sizes(encoding.categorical)
            counts = [np.bincount(column, minlength=size) for column, size in zip(columns, sizes)]
            probabilities = np.concatenate([np.log1p(each) / np.log1p(each).sum() for each in counts])
            self.counts, self.cumulative = np.concatenate(counts), probabilities.cumsum()  # (conditions,)
            self.importance = self.counts / len(codes) / probabilities.clip(1e-12)
            # The rows of each condition, end to end, and where each condition's begin.
            self.rows = np.concatenate([column.argsort(kind="stable").astype(np.int32) for column in columns])
            self.first_row = self.counts.cumsum() - self.counts

    def conditioned(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Conditions (rows,), and the codes (rows, fields) of rows that meet them."""
        if not self.has_categories:
            return np.zeros(size, int), self.uniform(size, rng)
        conditions = np.searchsorted(self.cumulative, rng.random(size) * self.cumulative[-1], "right")
        rows = self.rows[self.first_row[conditions] + rng.integers(self.counts[conditions])]
        return conditions, self.codes[rows].astype(int)

    def uniform(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.codes[rng.integers(len(self.codes), size=size)].astype(int)
