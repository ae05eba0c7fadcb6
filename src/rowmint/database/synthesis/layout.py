"""Which rows are drawn for which, and how each table's size follows from the scale."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

from pydantic import BaseModel

from rowmint.database.people import NEARLY_ALL
from rowmint.database.structure import Link, Structure

MIN_OWNERS = 30  # of a table that does not hang from the people; fewer say too little of how many rows each has


class Layout(BaseModel):
    structure: Structure
    owning: list[Link]  # for each owned table, the link to its owner
    # One-to-one links whose parent is drawn afterwards, for the row that points to it: a customer's own address.
    turned: list[Link]

    @classmethod
    def of(cls, structure: Structure) -> Self:
        tables, owning, turned = structure.tables, [], []
        for name, table in tables.items():
            incoming = [link for link in structure.links_to(name) if link.table != name and link.filled]
            if table.role == "child" and table.owner:
                owning.append(table.owner)
            elif table.role != "other":
                continue
            elif table.is_personal and len(incoming) == 1 and _can_turn(incoming[0], structure):
                turned.append(incoming[0])
                owning.append(backwards(incoming[0]))
            elif not _grows(name, structure):
                links = [link for link in structure.links_from(name) if _can_own(link, structure)]
                owning += sorted(links, key=lambda link: tables[link.parent].rows)[-1:]
        return cls(structure=structure, owning=owning, turned=turned)

    @cached_property
    def owners(self) -> dict[str, Link]:
        return {link.table: link for link in self.owning}

    def lineage(self, table: str) -> list[str]:
        """The table, its owner, and so on."""
        return [table, *self.lineage(self.owners[table].parent)] if table in self.owners else [table]

    def paths_to_owners(self, table: str) -> list[list[Link]]:
        """To the table's owner, to that one's, and so on."""
        links = [self.owners[name] for name in self.lineage(table)[:-1]]
        return [links[: steps + 1] for steps in range(len(links))]

    def is_batched(self, table: str) -> bool:
        """Whether its rows come with each batch of people. The other tables are drawn once, and shared."""
        return self.structure.tables[self.lineage(table)[-1]].role == "people"

    def holds_things(self, table: str) -> bool:
        """Whether neither its rows nor their owners are people, or anybody's own."""
        tables = [self.structure.tables[name] for name in self.lineage(table)]
        return all(each.role == "other" and not (each.is_personal or each.shows_people) for each in tables)

    def grows(self, table: str) -> bool:
        return self.is_batched(table) or _grows(table, self.structure)

    def chosen_links(self, table: str) -> list[Link]:
        """Those whose parent is chosen among rows that exist, in the order to choose them: the deepest parent first."""
        order = list(self.structure.tables)
        links = [link for link in self.structure.links_from(table) if link not in [*self.owning, *self.turned]]
        return sorted(links, key=lambda link: (link in self.structure.late_links, -order.index(link.parent)))

    def needs(self, table: str) -> set[str]:
        """The tables that must be drawn before one."""
        links = [link for link in self.chosen_links(table) if link not in self.structure.late_links]
        return {link.parent for link in links} | set(self.lineage(table)[1:2])

    def order(self, urgency: Callable[[str], Any] = lambda table: 0) -> list[str]:
        """Each table after those that it needs, and otherwise the most urgent first."""
        order: list[str] = []
        while waiting := [name for name in self.structure.tables if name not in order]:
            order.append(max((name for name in waiting if self.needs(name) <= set(order)), key=urgency))
        return order


def backwards(link: Link) -> Link:
    """A link of no columns from a one-to-one link's parent to the row that points to it."""
    ends: dict[str, Any] = {"table": link.parent, "columns": (), "parent": link.table, "parent_columns": ()}
    return Link(**ends, origin="found", is_optional=True, is_one_to_one=True)


def _can_turn(link: Link, structure: Structure) -> bool:
    others = {column for each in structure.links_from(link.table) if each != link for column in each.columns}
    is_own = others.isdisjoint(link.columns) and structure.tables[link.table].key != list(link.columns)
    return link.is_one_to_one and is_own and link not in structure.late_links


def _can_own(link: Link, structure: Structure) -> bool:
    is_large = min(structure.tables[name].rows for name in (link.table, link.parent)) >= MIN_OWNERS
    return is_large and link.filled >= NEARLY_ALL and link not in structure.late_links


def _grows(name: str, structure: Structure) -> bool:
    """Whether more people need more of a table's rows."""
    links = [link for link in structure.links_to(name) if structure.tables[link.table].role in ("people", "child")]
    return structure.tables[name].is_personal or any(link.is_one_to_one for link in links)
