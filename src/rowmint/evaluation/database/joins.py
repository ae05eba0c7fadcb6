"""A link's children, each beside its parent."""

from functools import cached_property

import numpy as np
import pandas as pd

from rowmint.database import NO_ROW, Link
from rowmint.evaluation.database.tables import Databases
from rowmint.evaluation.rows import SAMPLE_ROWS


class Join:
    """All the children of some random parents, in random order."""

    def __init__(self, databases: Databases, role: str, link: Link) -> None:
        self.databases, self.role, self.link = databases, role, link
        self.side, rng = databases.sides[role], np.random.default_rng(0)
        self.rows = self.side.links[link]
        children = rng.permutation(np.flatnonzero(self.rows.parent != NO_ROW))
        if databases.is_owned(link.parent):  # whole families, so that sums hold
            is_drawn = rng.random(len(self.rows.children)) * len(children) < SAMPLE_ROWS
            self.child = children[is_drawn[self.rows.parent[children]]]
        else:
            self.child = children[:SAMPLE_ROWS]
        self.parent = self.rows.parent[self.child]

    def __len__(self) -> int:
        return len(self.child)

    @cached_property
    def child_numbers(self) -> np.ndarray:
        """(children, the child's variables)"""
        return self.databases.numbers(self.role, self.link.table, self.child)

    @cached_property
    def parent_numbers(self) -> np.ndarray:
        """(children, the parent's variables)"""
        return self.databases.numbers(self.role, self.link.parent, self.parent)

    @cached_property
    def holder(self) -> np.ndarray:
        """Each child's person."""
        return self.side.tables[self.link.table].holder[self.child]

    @cached_property
    def sibling(self) -> np.ndarray:
        """For each child, the place of another with the same parent, or NO_ROW."""
        return pd.Series(np.arange(len(self))).groupby(self.parent).shift(fill_value=NO_ROW).to_numpy()
