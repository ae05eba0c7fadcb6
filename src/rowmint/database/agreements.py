"""Finding paths that end in the same row."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from rowmint.database.rows import NO_ROW, followed
from rowmint.database.structure import Agreement, Link

MAX_STEPS = 3
MAX_ROWS = 20_000
AGREEING = 0.99  # real data has exceptions
CHANCE = 1e-4


def find_agreements(parent_rows: Mapping[Link, np.ndarray]) -> list[Agreement]:
    """Paths that already agree on their way are left out."""
    links, found = list(parent_rows), []
    for table in dict.fromkeys(link.table for link in links):
        paths = sorted(_paths([], table, links), key=len)
        ends = [followed(path, parent_rows, MAX_ROWS) for path in paths]
        for (short, one), (long, other) in combinations(zip(paths, ends), 2):
            if short[-1].parent == long[-1].parent and short[0] != long[0] and _agree(one, other):
                found.append(Agreement(short=short, long=long))
    return [each for each in found if not any(_extends(each, other) for other in found)]


def _paths(path: list[Link], table: str, links: list[Link]) -> Iterator[list[Link]]:
    for link in links:
        if link.table == table and link not in path and len(path) < MAX_STEPS:
            yield [*path, link]
            yield from _paths([*path, link], link.parent, links)


def _agree(one: np.ndarray, other: np.ndarray) -> bool:
    both = (one != NO_ROW) & (other != NO_ROW)
    if not both.any() or (one == other)[both].mean() < AGREEING:
        return False
    chance = np.square(np.bincount(one[both]) / both.sum()).sum()
    return bool(chance < AGREEING and chance ** both.sum() < CHANCE)


def _extends(agreement: Agreement, other: Agreement) -> bool:
    """Whether an agreement only follows from another one."""
    starts = [path[:end] for path in (agreement.short, agreement.long) for end in range(1, len(path) + 1)]
    return agreement != other and other.short in starts and other.long in starts
