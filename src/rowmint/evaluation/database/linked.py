"""One database, read by the real one's structure: its rows, where their links lead, and whose they are."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowmint.database import NO_ROW, Link, Structure
from rowmint.database.cells import TableCells
from rowmint.database.people import find_holders, people_of_children
from rowmint.database.rows import looked_up
from rowmint.errors import RowmintError
from rowmint.evaluation.metrics import row_hashes
from rowmint.sources import Source
from rowmint.sources.databases.catalog import Catalog, spelling_of
from rowmint.sources.tables import Database


@dataclass
class LinkedTable:
    frame: pd.DataFrame
    person: np.ndarray  # a number from 0 that holds across tables, or NO_ROW for a row that is no one person's
    prints: np.ndarray  # equal for rows with equal cells
    keys: np.ndarray  # likewise for their primary keys
    is_repeat: np.ndarray  # whether its key, or a set of columns that must be unique, is an earlier row's

    def __len__(self) -> int:
        return len(self.person)

    @property
    def holder(self) -> np.ndarray:
        """As `person`, but a row that is nobody's has a number of its own."""
        return np.where(self.person == NO_ROW, -1 - np.arange(len(self)), self.person)


@dataclass
class LinkedRows:
    """One link's."""

    parent: np.ndarray  # of each child; NO_ROW if it names none, or one that is not among these rows
    is_filled: np.ndarray  # whether each child names a parent
    is_dead: np.ndarray  # and that parent is not in the database
    children: np.ndarray  # how many each parent has


@dataclass
class Linked:
    tables: dict[str, LinkedTable]
    links: dict[Link, LinkedRows]
    people: int

    @classmethod
    def read(cls, database: Database, role: str, structure: Structure, catalog: Catalog) -> "Linked":
        """`catalog` is the real one, whose spelling of names is taken."""
        frames = {name: _frame(database, role, name, structure, catalog) for name in structure.tables}
        cells = {name: TableCells.read(name, Source(frame), list(frame)) for name, frame in frames.items()}
        links = {link: _follow(link, cells) for link in structure.links}
        person, people = _people(structure, cells, {link: rows.parent for link, rows in links.items()})
        tables = {}
        for name, own in cells.items():
            key, prints = structure.tables[name].key, row_hashes([each.hashes for each in own.columns.values()])
            is_repeat = np.zeros(own.rows, bool)
            for names in filter(None, [key, *catalog.tables[name].unique_sets]):
                if own.columns.keys() >= set(names):
                    is_repeat |= pd.Index(own.of(names).hashes).duplicated() & own.of(names).is_filled
            keys = own.of(key).hashes if key else prints
            tables[name] = LinkedTable(frames[name], person[name], prints, keys, is_repeat)
        return cls(tables, links, people)

    def only(self, is_kept: np.ndarray) -> "Linked":
        """Some of the people, given a flag for each, with their own rows and all that are nobody's."""
        renumbered = np.where(is_kept, is_kept.cumsum() - 1, NO_ROW)
        kept = {name: np.append(is_kept, True)[table.person] for name, table in self.tables.items()}
        tables, links = {}, {}
        for name, table in self.tables.items():
            rows, person = kept[name], looked_up(renumbered, table.person)
            arrays = (each[rows] for each in (person, table.prints, table.keys, table.is_repeat))
            tables[name] = LinkedTable(table.frame[rows], *arrays)
        for link, own in self.links.items():
            rows, parents = kept[link.table], kept[link.parent]
            parent = looked_up(np.where(parents, parents.cumsum() - 1, NO_ROW), own.parent[rows])
            # A person keeps the count of all who point to them, such as those whom they referred.
            is_own = self.tables[link.parent].person[parents] != NO_ROW
            children = np.where(is_own, own.children[parents], count_children(parent, len(is_own)))
            links[link] = LinkedRows(parent, own.is_filled[rows], own.is_dead[rows], children)
        return Linked(tables, links, int(is_kept.sum()))


def count_children(parent: np.ndarray, parents: int) -> np.ndarray:
    return np.bincount(parent[parent != NO_ROW], minlength=parents)


def _frame(database: Database, role: str, name: str, structure: Structure, catalog: Catalog) -> pd.DataFrame:
    if not (own := spelling_of(name, database.tables)):
        raise RowmintError(f"The {role} database lacks the table {name!r}. Give it, or leave it out with --drop.")
    frame, wanted = database.tables[own].whole().rename(columns=str), catalog.tables[name].column_names
    if frame.empty:
        return pd.DataFrame(columns=wanted)
    found = {spelling_of(column, frame.columns): column for column in wanted if spelling_of(column, frame.columns)}
    joining = [*structure.tables[name].key, *sorted(structure.linking_columns(name))]
    for column in [*joining, *(each for link in structure.links_to(name) for each in link.parent_columns)]:
        if column not in found.values():
            raise RowmintError(f"The {role} database lacks the column {name}.{column}, which is a key or a link.")
    return frame[list(found)].rename(columns=found).reset_index(drop=True)


def _follow(link: Link, cells: Mapping[str, TableCells]) -> LinkedRows:
    own, theirs = cells[link.table].of(link.columns), cells[link.parent].of(link.parent_columns)
    parent = own.rows_in(theirs)
    is_dead = own.is_filled & (parent == NO_ROW)
    return LinkedRows(parent, is_dead | (parent != NO_ROW), is_dead, count_children(parent, len(theirs.hashes)))


def _people(
    structure: Structure, cells: Mapping[str, TableCells], parents: Mapping[Link, np.ndarray]
) -> tuple[dict[str, np.ndarray], int]:
    """Each row's person, and the number of people."""
    tables = structure.tables
    sizes = {name: cells[name].rows for name, table in tables.items() if table.role == "people"}
    owners = {name: table.owner for name, table in tables.items() if table.role == "child" and table.owner}
    person = people_of_children(sizes, owners, parents)
    holders = find_holders(person, list(tables), parents, enough=2)
    for name in tables.keys() - person.keys():
        person[name] = np.full(cells[name].rows, NO_ROW)
        if tables[name].is_personal and name in holders:
            sole = holders[name].drop_duplicates("row", keep=False)
            person[name][sole.row] = sole.person
    return person, sum(sizes.values())
