"""Views: a field's codes merged into groups. A marginal of coarse views has fewer cells, so less noise in all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rowmint.columns import Field

COARSE_SIZES = (12, 6, 3)
LABEL_GROUPS = 3  # each costs as much time again


@dataclass(frozen=True, eq=False)
class View:
    field: int
    groups: np.ndarray  # (codes,): each one's group, numbered from 0 without gaps

    @cached_property
    def size(self) -> int:
        return int(self.groups.max()) + 1

    @cached_property
    def matrix(self) -> np.ndarray:
        """(groups, codes), with a 1 where a code is in a group."""
        return np.eye(self.size)[:, self.groups]


def views_of(field: int, shares: np.ndarray, ordered: int) -> list[View]:
    """From the finest to the coarsest. The first `ordered` codes lie on a scale."""
    views = [View(field, np.arange(len(shares)))]
    for size in COARSE_SIZES:
        if views[-1].size > 1.3 * size:
            views.append(View(field, merged(shares, ordered, size)))
    return views


def ordered_codes(field: Field) -> int:
    return 0 if field.bounds is None else len(field.bounds)


def merged(shares: np.ndarray, ordered: int, size: int) -> np.ndarray:
    """(codes,): `size` groups at most. On a scale the lightest neighbours merge, and elsewhere the rarest codes."""
    if len(shares) <= size:
        return np.arange(len(shares))
    if not ordered:
        rank = (-shares).argsort(kind="stable").argsort()
        return np.unique(np.where(rank < size - 1, np.arange(len(shares)), len(shares)), return_inverse=True)[1]
    starts = list(range(ordered))
    while len(starts) > max(1, size - (len(shares) > ordered)):
        weights = np.add.reduceat(shares[:ordered], starts)
        del starts[1 + int((weights[:-1] + weights[1:]).argmin())]
    return np.searchsorted([*starts, ordered], np.arange(len(shares)), "right") - 1
