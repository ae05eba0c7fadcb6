"""Which marginals may be measured, and where their cells lie in a table of all pairs.

A *pair table* is (classes, codes, codes): for each class of the label, how many rows have both of two codes. The codes
of all fields lie end to end. Every candidate marginal is a sum over a block of it.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy import sparse

from rowmint.engines.marginal.views import LABEL_GROUPS, View, merged, views_of


@dataclass(frozen=True)
class Marginal:
    """The counts of two views' groups, and perhaps of the label's classes too."""

    first: View
    second: View
    by_class: bool


class Workload:
    def __init__(self, shares: list[np.ndarray], ordered: list[int], label: int | None) -> None:
        """`shares` has each field's noisy shares, and `ordered` how many of its codes lie on a scale."""
        self.shares, self.ordered, self.label = shares, ordered, label
        self.starts = np.cumsum([0, *map(len, shares)])
        self.views = [view for at, each in enumerate(shares) for view in views_of(at, each, ordered[at])]
        self._fields = np.array([view.field for view in self.views])
        self.classes = None if label is None else View(label, merged(shares[label], ordered[label], LABEL_GROUPS))
        self.shape = (self.classes.size if self.classes else 1, int(self.starts[-1]), int(self.starts[-1]))

        pairs = [(a, b) for (a, one), (b, other) in combinations(enumerate(self.views), 2) if one.field != other.field]
        triples = [(a, b) for a, b in pairs if label is not None and self.views[b].field != label]
        # (candidates,) each: the two views, and whether the classes are counted too.
        self.first, self.second = np.array(pairs + triples, int).reshape(-1, 2).T
        self.by_class = np.arange(len(self.first)) >= len(pairs)

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, at: int) -> Marginal:
        return Marginal(self.views[self.first[at]], self.views[self.second[at]], bool(self.by_class[at]))

    def place(self, field: int) -> slice:
        return slice(self.starts[field], self.starts[field + 1])

    @cached_property
    def cells(self) -> np.ndarray:
        """(candidates,): how many cells each has."""
        sizes = np.array([view.size for view in self.views])
        return sizes[self.first] * sizes[self.second] * np.where(self.by_class, self.shape[0], 1)

    @cached_property
    def is_label_pair(self) -> np.ndarray:
        """(candidates,): whether each is of one feature and the label."""
        return self._fields[self.second] == self.label

    def overlapping(self, marginal: Marginal) -> np.ndarray:
        """(candidates,): whether each has a pair of fields in common with a marginal."""
        fields = self.fields_of(marginal)
        shared = np.isin(self._fields, fields).astype(int)
        return shared[self.first] + shared[self.second] + (self.by_class & (self.label in fields)) >= 2

    def fields_of(self, marginal: Marginal) -> list[int]:
        classes = [self.classes] if self.classes and marginal.by_class else []
        return [view.field for view in (marginal.first, marginal.second, *classes)]

    def entries(self, marginal: Marginal) -> tuple[np.ndarray, np.ndarray]:
        """The places in a flat pair table that add up to a marginal, and the cell that each adds to."""
        first, second = marginal.first, marginal.second
        kind, row, column = np.indices((self.shape[0], len(first.groups), len(second.groups))).reshape(3, -1)
        places = (kind, self.starts[first.field] + row, self.starts[second.field] + column)
        cells = (kind * marginal.by_class * first.size + first.groups[row]) * second.size + second.groups[column]
        return np.ravel_multi_index(places, self.shape), cells

    def grouped(self, table: np.ndarray) -> np.ndarray:
        """A pair table of the groups of all views, from one of the codes."""
        return np.stack([self._grouping @ (self._grouping @ each).T for each in table])

    def distances(self, difference: np.ndarray) -> np.ndarray:
        """(candidates,): the L1 norm of each marginal of a `grouped` table."""
        starts = np.cumsum([0, *(view.size for view in self.views[:-1])])
        both = np.stack([np.abs(difference.sum(0)), np.abs(difference).sum(0)])
        blocks = np.add.reduceat(np.add.reduceat(both, starts, 1), starts, 2)
        return blocks[self.by_class.astype(int), self.first, self.second]

    @cached_property
    def _grouping(self) -> sparse.csr_array:
        """(groups of all views, codes of all fields)."""
        by_field = [[view.matrix for view in self.views if view.field == at] for at in range(len(self.shares))]
        return sparse.csr_array(sparse.block_diag([np.vstack(each) for each in by_field]))
