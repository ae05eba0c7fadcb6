"""Each table's role, and each row's person."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rowmint.database import people
from rowmint.database.contents import Contents
from rowmint.database.rows import NO_ROW
from rowmint.database.structure import Link
from rowmint.errors import RowmintError
from rowmint.sources.databases.catalog import parents_first


@dataclass
class Roles:
    contents: Mapping[str, Contents]
    parent_rows: Mapping[Link, np.ndarray]
    min_holders: int
    # What `assign` decides. For each table, in the order to draw them in: those fields of `Table` that say its role.
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)
    late_links: list[Link] = field(default_factory=list)
    person: dict[str, np.ndarray] = field(default_factory=dict)

    @property
    def links(self) -> list[Link]:
        return list(self.parent_rows)

    def assign(self, entities: Collection[str], kept: Collection[str]) -> "Roles":
        """Given the tables that the user says are the people, and those that are public."""
        for name in kept:
            self.tables[name] = {"role": "list", "reason": "it is public, as you asked"}
        private = [link for link in self.links if link.table not in kept and link.parent not in kept]
        owners: dict[str, Link] = {}
        groups = people.linked_groups(self.contents, self.links)
        chosen = [
            self._choose_people(own, entities, private) for group in groups if (own := sorted({*group} - {*kept}))
        ]
        for name in [name for name in chosen if name in entities or self.contents[name].could_be_people] or chosen:
            self.tables[name] = {"role": "people", "reason": self._why_people(name, entities)}
            owners |= people.choose_owners(name, private, self.contents)
        for name, owner in owners.items():
            self.tables[name] = {"role": "child", "owner": owner, "reason": f"it hangs from {owner.parent}"}

        order, self.late_links = parents_first(
            self.contents, self.links, lambda link: (link in owners.values(), link.table in kept, link.filled)
        )
        sizes = {name: self.contents[name].rows for name, each in self.tables.items() if each["role"] == "people"}
        self.person = people.people_of_children(sizes, owners, self.parent_rows)
        holders = people.find_holders(self.person, order, self.parent_rows, max(2, self.min_holders))
        self._assign_rest(order, holders)
        self._number_the_rest(sum(sizes.values()))
        self.tables = {name: self.tables[name] for name in order}
        for link in self.links:
            if link.table in kept and link.filled and self.tables[link.parent]["role"] != "list":
                raise RowmintError(
                    f"The table {link.table!r} cannot be kept, since it points to {link.parent!r}, which is "
                    f"synthesised. Keep that too, or drop {link.table}.{link.columns[0]}."
                )
        return self

    def _choose_people(self, group: list[str], entities: Collection[str], links: list[Link]) -> str:
        asked = [name for name in group if name in entities]
        if len(asked) > 1:
            raise RowmintError(f"The tables {asked[0]!r} and {asked[1]!r} are linked, so only one can be the people.")
        return asked[0] if asked else people.choose_people(group, self.contents, links)

    def _why_people(self, name: str, entities: Collection[str]) -> str:
        if name in entities:
            return "as you asked"
        if self.contents[name].has_names:
            return self.contents[name].describe_personal()
        return "the most hangs from it" if self._is_pointed_to(name) else "no other table owns its rows"

    def _assign_rest(self, order: list[str], holders: Mapping[str, pd.DataFrame]) -> None:
        rest = [name for name in order if name not in self.tables]
        counts = {name: holders[name].groupby("row").size() if name in holders else pd.Series() for name in rest}
        objections = {name: self._objection(name, counts[name]) for name in rest}
        for _ in rest:  # a copy cannot point to rows that are made up
            for link in self.links:
                is_made_up = objections.get(link.parent, self.tables.get(link.parent, {}).get("role") != "list")
                if link.table in rest and link.filled and is_made_up and not objections[link.table]:
                    objections[link.table] = f"it points to {link.parent}, which is synthesised"
        for name in rest:
            if not objections[name]:
                reason = f"it has nothing personal, and {self.min_holders} people or more share a typical row"
                self.tables[name] = {"role": "list", "reason": reason}
                continue
            sole = counts[name].index[counts[name] == 1]
            is_personal = len(sole) > people.NEARLY_ALL * self.contents[name].rows
            self.tables[name] = {"role": "other", "reason": objections[name], "is_personal": is_personal}
            self.tables[name]["owner"] = None if self._is_pointed_to(name) else self._first_owner(name)
            if is_personal:
                pairs = holders[name][holders[name].row.isin(sole)]
                self.person[name] = np.full(self.contents[name].rows, NO_ROW)
                self.person[name][pairs.row] = pairs.person

    def _objection(self, name: str, holders: pd.Series) -> str:
        """Why a table is no list to be copied, if it is not."""
        contents = self.contents[name]
        if contents.personal:
            return contents.describe_personal()
        if contents.is_called_people:
            return "its name says that its rows are people"
        if not self._is_pointed_to(name):
            return "no table points to it"
        if holders.empty or holders.median() < self.min_holders:
            return f"fewer than {self.min_holders} people share a typical row"
        return ""

    def _is_pointed_to(self, name: str) -> bool:
        return any(link.parent == name != link.table for link in self.links)

    def _first_owner(self, name: str) -> Link | None:
        """The link to the largest parent that every row has: a film has actors, more than an actor has films."""
        links = [link for link in self.links if link.table == name and link not in self.late_links]
        return max(
            links, key=lambda link: (link.filled >= people.NEARLY_ALL, self.contents[link.parent].rows), default=None
        )

    def _number_the_rest(self, count: int) -> None:
        for name, contents in self.contents.items():
            own = self.person.setdefault(name, np.full(contents.rows, NO_ROW))
            nobodys = np.flatnonzero(own == NO_ROW)
            own[nobodys] = count + np.arange(len(nobodys))
            count += len(nobodys)
