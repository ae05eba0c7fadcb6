"""The one part of the engine that sees real rows. All that leaves it has passed through the accountant."""

import numpy as np

from rowmint.columns import Name
from rowmint.engines.marginal.workload import Marginal, Workload
from rowmint.privacy.accountant import Accountant
from rowmint.privacy.budget import Noisy

CHUNK_CELLS = 4_000_000  # of one-hot rows at a time, which also keeps their sums exact in float32


class Curator:
    """A row adds 1 to one cell of a marginal, so a person moves it by at most `cap`, in L1 and L2 norm."""

    def __init__(self, codes: np.ndarray, cap: int, workload: Workload, accountant: Accountant) -> None:
        """`codes` is (rows, fields), with at most `cap` rows of one person."""
        self.cap, self.workload, self.accountant = cap, workload, accountant
        self._table = _pair_table(codes, workload)
        self._grouped = workload.grouped(self._table)

    def measure(self, marginal: Marginal, rho: float, about: list[Name]) -> Noisy:
        places, cells = self.workload.entries(marginal)
        return self.accountant.counts(np.bincount(cells, self._table.flat[places]), self.cap, rho, "marginals", about)

    def compare_with(self, estimate: np.ndarray) -> None:
        """Work out each candidate's L1 error in an estimated pair table. Rounding keeps the arithmetic exact."""
        self._errors = self.workload.distances(self._grouped - self.workload.grouped(estimate).round())

    def worst(self, among: np.ndarray, allowance: np.ndarray, rho: float) -> Marginal:
        """One of some candidates whose error is far above its allowance. Both arrays are (candidates,)."""
        scores = (self._errors - allowance.round())[among]
        return self.workload[np.flatnonzero(among)[self.accountant.best(scores, self.cap, rho, "selection")]]


def _pair_table(codes: np.ndarray, workload: Workload) -> np.ndarray:
    table, width = np.zeros(workload.shape), workload.shape[1]
    places = codes + workload.starts[:-1]
    classes = workload.classes
    kinds = classes.groups[codes[:, classes.field]] if classes else np.zeros(len(codes), int)
    for kind, counts in enumerate(table):
        rows = places[kinds == kind]
        for chunk in np.array_split(rows, 1 + len(rows) * width // CHUNK_CELLS):
            one_hot = np.zeros((len(chunk), width), np.float32)
            np.put_along_axis(one_hot, chunk, 1, axis=1)
            counts += one_hot.T @ one_hot
    return table
