"""A mixture of equally likely components, in each of which the fields are independent. Inference in it is exact."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from rowmint.columns import UNKNOWN
from rowmint.engines.base import Wanted
from rowmint.engines.draws import Draws

TINY = 1e-30
STRATIFIED = Draws("stratified")


@dataclass(frozen=True)
class Mixture:
    tables: list[np.ndarray]  # for each field, (codes, components): each code's probability in each component

    def sample(
        self, rows: int, rng: np.random.Generator, wanted: Wanted | None = None, draws: Draws = STRATIFIED
    ) -> tuple[np.ndarray, np.ndarray]:
        """Rows (rows, fields) given that their codes are wanted ones, and each one's component."""
        tables = self._restricted(wanted or {})
        weights = self._posterior(np.full((1, len(tables)), UNKNOWN), tables)[0]
        component = draws.indices(weights.astype(float), rows, rng)
        uniforms = _spread_uniforms if draws == STRATIFIED else _uniforms
        return np.stack([_codes(table, component, uniforms(component, rng)) for table in tables], 1), component

    def complete(self, known: np.ndarray, rng: np.random.Generator, wanted: Wanted) -> np.ndarray:
        tables = self._restricted(wanted)
        cumulative = self._posterior(known, tables).cumsum(1)
        component = (cumulative[:, :-1] < rng.random((len(known), 1))).sum(1)
        drawn = np.stack([_codes(table, component, _uniforms(component, rng)) for table in tables], 1)
        return np.where(known == UNKNOWN, drawn, known)

    def probabilities(self, known: np.ndarray, field: int) -> np.ndarray:
        """(rows, codes): one field's distribution, given the rows' other known codes."""
        others = np.where(np.arange(known.shape[1]) == field, UNKNOWN, known)
        return self._posterior(others, self.tables) @ self.tables[field].T

    def _restricted(self, wanted: Wanted) -> list[np.ndarray]:
        return [table * wanted[at][:, None] if at in wanted else table for at, table in enumerate(self.tables)]

    def _posterior(self, known: np.ndarray, restricted: list[np.ndarray]) -> np.ndarray:
        """(rows, components), given the known codes, and that each other one is among those left in `restricted`."""
        logits = np.zeros((len(known), self.tables[0].shape[1]), np.float32)
        for table, left, codes in zip(self.tables, restricted, known.T):
            logits += np.log(np.vstack([table, left.sum(0)]) + TINY)[codes]  # `UNKNOWN` takes the last row
        return softmax(logits, axis=1)


def _uniforms(component: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return rng.random(len(component))


def _spread_uniforms(component: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(rows,): uniforms that are evenly spread among the rows of each component."""
    order, members = np.argsort(component + rng.random(len(component))), np.bincount(component)
    rank = np.empty(len(component))
    rank[order] = np.arange(len(component)) - (members.cumsum() - members)[component[order]]
    return (rank + rng.random(members.shape)[component]) / members[component]


def _codes(table: np.ndarray, component: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    """(rows,): a code from each row's component, by inverse transform sampling."""
    size, count = table.shape
    cumulative = (table.astype(float) + TINY).cumsum(0)
    ladder = (cumulative / cumulative[-1] + np.arange(count)).T.ravel()  # every component's steps, end to end
    return (np.searchsorted(ladder, component + uniforms, "right") - component * size).clip(0, size - 1)
