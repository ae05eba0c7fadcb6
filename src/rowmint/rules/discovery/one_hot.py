"""Groups of flags of which at most one is on."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.rules.discovery.search import EVIDENCE, Search
from rowmint.rules.grammar import quoted
from rowmint.rules.relations import OneHot
from rowmint.rules.terms import Constant

MIN_MEMBERS = 3  # two are a lookup or an excluded pair
STRANGER_EVIDENCE = 7  # overlaps that chance would give a flag which does not stand next to its group
OVERLAPS_PER_ERROR = 50
MAX_UNCOVERED = 0.001  # of the rows; more with no flag on are a category of their own
SHOWN_MEMBERS = 6


@dataclass(eq=False)
class Flag:
    name: Name
    off_on: tuple[Constant, Constant]
    bits: np.ndarray  # the rows in which it is on, packed
    count: int
    is_permitted: bool  # enough people have it on, and enough off


def find_one_hot_groups(search: Search) -> None:
    flags = [_flag(name, search) for name, count in search.distinct.items() if count == 2]
    while flags:
        members = _disjoint(flags, search)
        group = _group(members, search) if len(members) >= MIN_MEMBERS else None
        if group:
            search.add(group)
        flags = [each for each in flags[1:] if not (group and each in members)]


def _flag(name: Name, search: Search) -> Flag:
    """The greater of two values means on: 1, true, 'yes' and 'Y' all are."""
    values = search.values[name]
    both = pd.Series(values.dropna().unique()).sort_values()
    off, on = both.tolist()
    is_on = (values == on).to_numpy(bool, na_value=False)
    is_permitted = search.schema.by_name[name].permits(both).all() and search.is_common([name], is_on)
    return Flag(name, (off, on), np.packbits(is_on), int(is_on.sum()), bool(is_permitted))


def _disjoint(flags: list[Flag], search: Search) -> list[Flag]:
    """The first flag, and each later one that is hardly ever on together with those before it."""
    members, union, covered = flags[:1], flags[0].bits, flags[0].count
    for before, flag in pairwise(flags):
        overlaps = int(np.bitwise_count(union & flag.bits).sum())
        expected = flag.count * covered / search.rows
        has_evidence = before is members[-1] or expected * search.people_per_row >= STRANGER_EVIDENCE
        if has_evidence and overlaps * OVERLAPS_PER_ERROR <= expected:
            members, union, covered = [*members, flag], union | flag.bits, covered + flag.count - overlaps
    return members


def _group(flags: list[Flag], search: Search) -> OneHot | None:
    members = [each for each in flags if each.is_permitted]
    counts, names = np.array([each.count for each in members], float), [each.name for each in members]
    expected = (counts.sum() ** 2 - (counts**2).sum()) / 2 / search.rows * search.people_per_row
    if len(members) < 2 or expected < EVIDENCE:
        return None
    is_covered = np.unpackbits(np.bitwise_or.reduce([each.bits for each in flags]), count=search.rows).astype(bool)
    uncovered = ~is_covered & np.all([search.values[name].notna() for name in names], 0)
    is_complete = uncovered.mean() <= MAX_UNCOVERED or not search.is_common(names, uncovered)
    shown = ", ".join(map(quoted, names[:SHOWN_MEMBERS]))
    shown += f" and {len(names) - SHOWN_MEMBERS} more" * (len(names) > SHOWN_MEMBERS)
    group = OneHot(
        text=f"{'exactly' if is_complete else 'at most'} one of {shown}",
        members=names,
        off_on=[each.off_on for each in members],
        shares=(counts / search.rows).tolist(),
        is_complete=bool(is_complete),
    )
    return search.counted(group)
