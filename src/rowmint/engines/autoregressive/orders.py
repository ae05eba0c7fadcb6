"""The orders in which a row's fields are drawn."""

from dataclasses import dataclass
from typing import Literal

import numpy as np


@dataclass(frozen=True)
class Orders:
    """Fields are numbered with the context's first, then the features, and then the label. That is the own order."""

    n_context: int
    n_fields: int  # with the context's
    label: int | None
    start: Literal["own", "each_feature", "target"] = "own"  # the own order, or what starts a shuffled one
    label_can_lead: bool = True  # training has also put the label before features
    label_in_order: bool = False  # the label is drawn where a shuffled order has it, and is not queried afterwards

    @property
    def context(self) -> list[int]:
        return list(range(self.n_context))

    @property
    def features(self) -> list[int]:
        return [at for at in range(self.n_context, self.n_fields) if at != self.label]

    @property
    def own(self) -> list[int]:
        """The features and the label."""
        return list(range(self.n_context, self.n_fields))

    def shuffled(self, rng: np.random.Generator) -> list[int]:
        """The features and the label in a fresh order, as training has them."""
        if self.label is None or self.label_can_lead:
            return _permuted(self.own, rng)
        return [*_permuted(self.features, rng), self.label]

    def for_new_rows(self, rng: np.random.Generator) -> list[list[int]]:
        """The orders that equal shares of new rows are drawn in."""
        if self.start == "own":
            return [self.features]
        orders = []
        for feature in _permuted(self.features or self.own, rng):
            first = self.label if self.start == "target" and self.label is not None else feature
            rest = [at for at in self.shuffled(rng) if at != first and (at != self.label or self.label_in_order)]
            orders.append([first, *rest])
        return orders

    def starting_with(self, leading: list[int], rng: np.random.Generator) -> list[int]:
        """Some fields, and then every other feature."""
        features = self.features if self.start == "own" else _permuted(self.features, rng)
        return leading + [at for at in features if at not in leading]


def _permuted(fields: list[int], rng: np.random.Generator) -> list[int]:
    return [fields[at] for at in rng.permutation(len(fields))]
