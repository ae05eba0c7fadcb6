"""Which table holds the people, what hangs from it, and who holds every other row."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import DisjointSet

from rowmint.database.contents import Contents
from rowmint.database.rows import NO_ROW, looked_up
from rowmint.database.structure import Link
from rowmint.privacy import MIN_PEOPLE

OWNING = 0.5  # of a table's rows must have a parent for it to hang from that parent
NEARLY_ALL = 0.95
# How much likelier a table is to hold the people if its name says so, or says that it holds things.
CALLED_PEOPLE, CALLED_THINGS = 4, 1 / 4


def linked_groups(tables: Iterable[str], links: Iterable[Link]) -> list[list[str]]:
    groups = DisjointSet(tables)
    for link in links:
        groups.merge(link.table, link.parent)
    return [sorted(group) for group in groups.subsets()]


def descendants(table: str, links: Collection[Link]) -> list[str]:
    found = [table]
    for parent in found:
        found += dict.fromkeys(
            link.table for link in links if link.parent == parent and link.filled >= OWNING and link.table not in found
        )
    return found[1:]


def choose_people(group: list[str], contents: Mapping[str, Contents], links: Collection[Link]) -> str:
    """The table with the best signs of people and then, among equals, the most rows and tables that hang from it."""
    below = {name: [each for each in descendants(name, links) if contents[each].rows] for name in group}

    def are_people(name: str) -> bool:
        return contents[name].is_called_people and contents[name].rows >= MIN_PEOPLE

    def is_eligible(name: str) -> bool:
        """A customer's orders are not people, though they repeat the name and address. Nor is a vocabulary that
        patients point to, though much hangs from it: unlike their households, it has more rows than they do.
        """
        above = [other for other in group if name in below[other] and other not in below[name]]
        fewer = [other for other in below[name] if contents[other].rows < contents[name].rows]
        return contents[name].is_called_people or not any(map(are_people, above + fewer))

    def rank(name: str) -> tuple[bool, bool, int, float]:
        own = contents[name]
        signs = own.has_names * (own.is_called_people + (len(own.personal) > 1))
        prior = CALLED_PEOPLE if own.is_called_people else CALLED_THINGS if own.is_called_things else 1
        return own.rows >= MIN_PEOPLE, is_eligible(name), signs, prior * own.rows**0.5 * (len(below[name]) + 0.5)

    return max(group, key=rank)


def choose_owners(people: str, links: Collection[Link], contents: Mapping[str, Contents]) -> dict[str, Link]:
    """Each descendant's link to the deepest parent that nearly all of its rows have, owners first.

    A parent with too few rows to protect comes last.
    """
    depth, owners, waiting = {people: 0}, {}, descendants(people, links)
    while waiting:
        usable = {
            name: [link for link in links if link.table == name and link.parent in depth and link.filled >= OWNING]
            for name in waiting
        }
        ready = [name for name in waiting if usable[name]]
        name = min(
            ready, key=lambda each: any(link.table == each != link.parent and link.parent in waiting for link in links)
        )
        owners[name] = max(
            usable[name],
            key=lambda link: (
                link.filled >= NEARLY_ALL,
                contents[link.parent].rows >= MIN_PEOPLE,
                depth[link.parent],
                link.filled,
            ),
        )
        depth[name] = depth[owners[name].parent] + 1
        waiting.remove(name)
    return owners


def people_of_children(
    people: Mapping[str, int], owners: Mapping[str, Link], parent_rows: Mapping[Link, np.ndarray]
) -> dict[str, np.ndarray]:
    """Each row's person, given the sizes of the people's tables. A row without an owner goes by its other links."""
    starts = np.cumsum([0, *people.values()])
    person = {name: np.arange(start, start + rows) for (name, rows), start in zip(people.items(), starts)}
    for name, owner in owners.items():
        own = looked_up(person[owner.parent], parent_rows[owner])
        for link in (link for link in parent_rows if link.table == name and link.parent in person):
            own = np.where(own == NO_ROW, looked_up(person[link.parent], parent_rows[link]), own)
        person[name] = own
    return person


def find_holders(
    person: Mapping[str, np.ndarray], order: list[str], parent_rows: Mapping[Link, np.ndarray], enough: int
) -> dict[str, pd.DataFrame]:
    """For each other table, pairs of a row and a person who leads to it: at most `enough` for a row.

    People lead to what their rows point to. A table that they do not lead to, such as the categories of each film,
    takes its parent's people and passes them on.
    """
    holders = {name: _pairs(np.arange(len(own)), own) for name, own in person.items()}

    def settle(name: str, parts: list[pd.DataFrame]) -> None:
        if parts:
            holders[name] = pd.concat(parts).drop_duplicates().groupby("row").head(enough)

    def from_children(name: str) -> None:
        links = [link for link in parent_rows if link.parent == name != link.table and link.table in holders]
        settle(name, [_pairs(parent_rows[each][holders[each.table].row], holders[each.table].person) for each in links])

    def from_parent(name: str) -> None:
        for link in (link for link in parent_rows if link.table == name and link.parent in holders):
            rows = pd.DataFrame({"parent": parent_rows[link]}).reset_index(names="own")
            both = rows.merge(holders[link.parent], left_on="parent", right_on="row")
            return settle(name, [_pairs(both.own, both.person)])
        return None

    reached = -1
    while reached < len(holders):
        reached = len(holders)
        for step, names in ((from_children, order[::-1]), (from_parent, order)):
            for name in names:
                if name not in holders:
                    step(name)
    return {name: pairs for name, pairs in holders.items() if name not in person}


def _pairs(rows: Iterable[int], person: Iterable[int]) -> pd.DataFrame:
    pairs = pd.DataFrame({"row": np.asarray(rows), "person": np.asarray(person)})
    return pairs[(pairs != NO_ROW).all(axis="columns")]
