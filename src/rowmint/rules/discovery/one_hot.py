"""Groups of flags of which at most one is on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.rules.discovery.search import EVIDENCE, Search
from rowmint.rules.grammar import quoted
from rowmint.rules.relations import OneHot
from rowmint.rules.terms import Constant
from rowmint.wording import counted_list

MIN_MEMBERS = 3  # two are a lookup or an excluded pair
STRANGER_EVIDENCE = 7  # overlaps that chance would give a flag which does not stand next to its group
OVERLAPS_PER_ERROR = 50
MAX_UNCOVERED = 0.001  # of the rows; more with no flag on are a category of their own
SCREEN_BYTES = 2000  # of 8 rows each
SHOWN_MEMBERS = 6


@dataclass
class Flag:
    name: Name
    off_on: tuple[Constant, Constant]
    bits: np.ndarray  # the rows in which it is on, packed
    count: int
    is_permitted: bool  # enough people have it on, and enough off


def find_one_hot_groups(search: Search) -> None:
    """Complete groups go first, since a flag may be off wherever some members of another group are on."""
    flags = [_flag(name, search) for name, count in search.distinct.items() if count == 2]
    if len(flags) < MIN_MEMBERS:
        return
    is_on = np.array([np.unpackbits(each.bits[:SCREEN_BYTES]) for each in flags], np.float32)  # (flags, rows)
    overlaps, counts = is_on @ is_on.T, is_on.sum(1)
    is_apart = overlaps <= 2 * np.outer(counts, counts) / is_on.shape[1] / OVERLAPS_PER_ERROR
    is_free = np.ones(len(flags), bool)
    for must_be_complete in (True, False):
        for first in range(len(flags)):
            later = first + 1 + np.flatnonzero((is_apart[first] & is_free)[first + 1 :])
            members = _disjoint(flags, [first, *later], search) if is_free[first] else []
            group = _group([flags[at] for at in members], search) if len(members) >= MIN_MEMBERS else None
            if group and (group.is_complete or not must_be_complete):
                search.add(group)
                is_free[members] = False


def _flag(name: Name, search: Search) -> Flag:
    """The greater of two values means on: 1, true, 'yes' and 'Y' all are."""
    values = search.values[name]
    both = pd.Series(values.dropna().unique()).sort_values()
    off, on = both.tolist()
    is_on = (values == on).to_numpy(bool, na_value=False)
    is_permitted = search.schema.by_name[name].permits(both).all() and search.is_common([name], is_on)
    return Flag(name, (off, on), np.packbits(is_on), int(is_on.sum()), bool(is_permitted))


def _disjoint(flags: list[Flag], places: list[int], search: Search) -> list[int]:
    """The first of some places, and each later one whose flag is hardly ever on together with those before it."""
    members, union, covered = places[:1], flags[places[0]].bits, flags[places[0]].count
    for at in places[1:]:
        flag = flags[at]
        expected = flag.count * covered / search.rows
        if at == members[-1] + 1 or expected * search.people_per_row >= STRANGER_EVIDENCE:
            overlaps = int(np.bitwise_count(union & flag.bits).sum())
            if overlaps * OVERLAPS_PER_ERROR <= expected:
                members, union, covered = [*members, at], union | flag.bits, covered + flag.count - overlaps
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
    shown = counted_list(map(quoted, names), SHOWN_MEMBERS)
    group = OneHot(
        text=f"{'exactly' if is_complete else 'at most'} one of {shown}",
        members=names,
        off_on=[each.off_on for each in members],
        shares=(counts / search.rows).tolist(),
        is_complete=bool(is_complete),
    )
    return search.counted(group)
