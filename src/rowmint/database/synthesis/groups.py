"""A parent table's rows in groups that draw the same kind of child, and how popular each row is."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from rowmint.database.rows import NO_ROW
from rowmint.database.structure import Link
from rowmint.database.synthesis.facts import Context, embedded, embedded_columns, facts_of, most_telling
from rowmint.database.synthesis.reading import Real
from rowmint.database.synthesis.tables import Tables, taken
from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays
from rowmint.related.step import Numbers
from rowmint.related.tree import BELOW_ALL

MAX_NAMED = 200  # rows of a list, up to which each common one is a group of its own
MAX_GROUPS, MAX_FACTS = 16, 8
MIN_GAIN = 12  # of a split, in variances of one child's feature: what the best of many splits gains by chance


class Groups(WithArrays):
    """A list's rows are known, so their groups and weights are stored. Those of new rows follow from their facts."""

    of_list: np.ndarray | None = None
    list_weights: np.ndarray | None = None
    context: Context = Context()
    splits: list[tuple[int, float, int, int]] = []  # a tree's nodes: feature, threshold and children, -1 at a leaf
    popularity: Numbers | None = None

    @classmethod
    def fit(cls, real: Real, link: Link, is_new: np.ndarray, known: Sequence[Link]) -> Self:
        """`is_new` says which rows chose their parent afresh. Only those make it popular."""
        parent, parents, size = real.tables[link.parent], real.parents[link], real.sizes[link.parent]
        counts = np.bincount(parents[is_new & (parents != NO_ROW)], minlength=size).astype(float)
        is_common = real.tables[link.table].protection.is_common(parents + 1, size + 1)[1:]
        groups = cls()
        if parent.frame is not None:
            groups.list_weights = np.where(is_common, counts, counts[~is_common].sum() / max(1, (~is_common).sum()))
            if size <= MAX_NAMED:
                groups.of_list = np.where(is_common, is_common.cumsum(), 0)
                return groups
        children = _children(real, link)
        popular = embedded(pd.Series(counts), is_quantity=True)
        outcomes = [(parents, children), (np.arange(size), popular)]
        facts = [fact for fact in facts_of(real, link.parent, known) if not fact.below]
        groups.context = Context.fit(real, link.parent, most_telling(facts, real, link.parent, outcomes, MAX_FACTS))
        scores = groups.context.scores(real)
        if scores.shape[1] and children.shape[1] and link.table != link.parent:
            groups.splits = _splits(scores, parents, children, real.min_holders)
        if parent.frame is None:
            protection = parent.protection
            if real.layout.holds_things(link.parent):  # a bestseller's count is many people's, and needs no hiding
                counts, protection = _with_rare_capped(counts, is_common, real.min_holders), Protection(1)
            groups.popularity = Numbers.fit(counts, 0, scores, groups._sizes, protection)
        return groups

    @property
    def _sizes(self) -> np.ndarray:
        return np.array([variable.classes for variable in self.context.variables], int)

    def of(self, tables: Tables) -> np.ndarray:
        """Each parent's group."""
        if self.of_list is not None:
            return self.of_list
        scores = np.fmax(self.context.scores(tables), BELOW_ALL)
        nodes = np.zeros(len(scores), int)
        for node, (feature, threshold, left, right) in enumerate(self.splits):
            if left >= 0:
                nodes[nodes == node] = np.where(scores[nodes == node, feature] > threshold, right, left)
        return nodes

    def weights(self, tables: Tables, rng: np.random.Generator) -> np.ndarray:
        if self.popularity is None:
            assert self.list_weights is not None
            return self.list_weights
        leaves = self.popularity.tree.leaves(self.context.scores(tables))
        return self.popularity.draw(leaves, rng, evenly=True).clip(0)


def _with_rare_capped(counts: np.ndarray, is_common: np.ndarray, min_holders: int) -> np.ndarray:
    """Of the parents that few people use, the most used could show someone's habit."""
    highest = np.sort(counts[~is_common])[-min_holders:]
    return np.where(is_common, counts, counts.clip(max=highest[0] if len(highest) == min_holders else 1))


def _children(real: Real, link: Link) -> np.ndarray:
    """What each child is like, by its own cells and its owner's."""
    parts = []
    for path in [[], *([each] for each in real.layout.owning if each.table == link.table)]:
        table, rows = path[0].parent if path else link.table, real.follow(link.table, path)
        values = {name: taken(each, rows) for name, each in real.learnt(table).items()}
        parts.append(embedded_columns(list(real.tables[table].columns.values()), values, len(rows)))
    return np.hstack(parts)


def _splits(
    scores: np.ndarray, parents: np.ndarray, children: np.ndarray, min_holders: int
) -> list[tuple[int, float, int, int]]:
    from sklearn.tree import DecisionTreeRegressor

    used, parent, counts = np.unique(parents[parents != NO_ROW], return_inverse=True, return_counts=True)
    if not len(used):
        return []
    means = np.stack([np.bincount(parent, each) for each in children[parents != NO_ROW].T], 1) / counts[:, None]
    gain = (MIN_GAIN + 2 * means.shape[1]) / means.shape[1] / counts.sum()
    grower = DecisionTreeRegressor(
        max_leaf_nodes=MAX_GROUPS, min_samples_leaf=2 * min_holders, min_impurity_decrease=gain, random_state=0
    )
    tree = grower.fit(np.fmax(scores[used], BELOW_ALL), means, counts).tree_
    return list(
        zip(*(each.tolist() for each in (tree.feature, tree.threshold, tree.children_left, tree.children_right)))
    )
