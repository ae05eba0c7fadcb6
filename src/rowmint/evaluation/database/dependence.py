"""How a link's children depend on their parents and on each other, and how parents' values go with their counts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rowmint.database import NO_ROW
from rowmint.evaluation import metrics
from rowmint.evaluation.database.joins import Join
from rowmint.evaluation.fidelity import CLEAR_DEVIATIONS
from rowmint.evaluation.rows import SAMPLE_ROWS, effective_sizes
from rowmint.evaluation.variables import bins_of, joint_shares

COUNT_BINS = 5  # of parents, by their numbers of children
MIN_STRENGTH = 0.03
MIN_SIZE = 30  # among fewer independent rows, too few values are common enough for Cramér's V to see


@dataclass
class Association:
    strength: float  # Cramér's V
    size: float  # the independent rows that it rests on
    is_clear: bool

    @classmethod
    def of(cls, one: np.ndarray, other: np.ndarray, size: float) -> "Association":
        joint = joint_shares(one, other)
        return cls(metrics.association(joint, size), size, metrics.association(joint, size, CLEAR_DEVIATIONS) > 0)


Associations = dict[str, Association]  # by the words for a pair


def associations(join: Join) -> Associations:
    return dict([*_with_parents(join), *_with_counts(join)]) if len(join) else {}


def clear_pairs(real: Associations, fake: Associations) -> dict[str, float]:
    """The pairs that clearly depend on each other in the real rows, each with the noise in a difference."""
    noise = {}
    for pair, ours in real.items():
        sizes = ours.size, fake.get(pair, ours).size
        if ours.is_clear and min(sizes) >= MIN_SIZE:
            noise[pair] = (1 / sizes[0] + 1 / sizes[1]) ** 0.5
    return {pair: each for pair, each in noise.items() if real[pair].strength > each + MIN_STRENGTH}


def _with_parents(join: Join) -> Iterator[tuple[str, Association]]:
    databases, link = join.databases, join.link
    ours, theirs = databases.variables(link.table), databases.variables(link.parent)
    child, parent = bins_of(ours, join.child_numbers), bins_of(theirs, join.parent_numbers)
    # A copied list is the same on every side, so which rows it has is no matter of chance.
    groups = [join.holder] if databases.has_real_keys(link.parent) else [join.holder, join.parent]
    child_sizes, parent_sizes = (
        np.min([effective_sizes(bins, each) for each in groups], axis=0) for bins in (child, parent)
    )
    later = np.flatnonzero(join.sibling != NO_ROW)
    for variable, bins, size in zip(ours, child, child_sizes):
        if variable.name in link.columns:
            continue
        name = f"'{link.table}.{variable.name}'"
        for other, other_bins, other_size in zip(theirs, parent, parent_sizes):
            yield f"{name} with '{link.parent}.{other.name}'", Association.of(bins, other_bins, max(size, other_size))
        if len(later):
            association = Association.of(bins[later], bins[join.sibling[later]], min(size, len(later)))
            yield f"{name} among the rows of one {link.parent}", association


def _with_counts(join: Join) -> Iterator[tuple[str, Association]]:
    """A shared parent's count grows with the people, so its dependence is compared only where both grow."""
    databases, link, counts = join.databases, join.link, join.rows.children
    if databases.is_owned(link.table) != databases.is_owned(link.parent):
        return
    rows = np.random.default_rng(0).permutation(len(counts))[:SAMPLE_ROWS]
    cuts = np.quantile(databases.real.links[link].children, np.linspace(0, 1, COUNT_BINS + 1)[:-1], method="lower")
    variables, levels = databases.variables(link.parent), np.searchsorted(np.unique(cuts), counts[rows])
    bins = bins_of(variables, databases.numbers(join.role, link.parent, rows))
    sizes = effective_sizes(bins, join.side.tables[link.parent].holder[rows])
    for variable, own, size in zip(variables, bins, sizes):
        yield f"'{link.parent}.{variable.name}' with its number of {link.table}", Association.of(own, levels, size)
