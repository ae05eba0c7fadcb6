"""Tables whose rows are about the same occasions, as a player's batting and pitching are about the same seasons.

Their outer join is learnt as one history, with a guide that says which of the tables each row is in.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowmint.columns import Column
from rowmint.database.rows import NO_ROW
from rowmint.database.synthesis.guides import guide, renamed
from rowmint.database.synthesis.reading import Real
from rowmint.database.synthesis.tables import inverse, numbers_of, taken
from rowmint.privacy import Protection
from rowmint.related.patterns import EVIDENCE
from rowmint.schema import Values

MATCHED = 0.5  # of a table's rows
MAX_TABLES = 4
MEMBERS = "in(tables)"  # the guide: a bit for each table

Shared = dict[str, str]  # a table's columns, and the first table's that they are the same as


@dataclass
class Joined:
    """The rows of one table or of several siblings. The first one's columns keep their names."""

    names: dict[str, dict[str, str]]  # for each table, what its columns are called here
    columns: list[Column]
    values: Values
    owner: np.ndarray  # NO_ROW for the last rows, which have none
    protection: Protection


def find_siblings(real: Real, table: str, others: Sequence[str]) -> dict[str, Shared]:
    """Those of the other tables whose rows mostly match one of this one's, in their owner, time and shared keys."""
    found = {other: shared for other in others if (shared := dict(_shared(real, table, other)))}
    matched = {other: _matches(real, table, other, shared) != NO_ROW for other, shared in found.items()}
    siblings = [other for other in found if matched[other].sum() >= max(EVIDENCE, MATCHED * real.sizes[other])]
    return {other: found[other] for other in siblings[: MAX_TABLES - 1]}


def join(real: Real, table: str, siblings: dict[str, Shared]) -> Joined:
    first, link = real.tables[table], real.layout.owners.get(table)
    names = {table: {str(name): str(name) for name in first.columns}}
    owner = real.parents[link] if link else np.full(real.sizes[table], NO_ROW)
    if not (siblings and link):
        return Joined(names, list(first.columns.values()), real.learnt(table), owner, first.protection)
    places = {table: np.arange(len(owner))}
    for other, shared in siblings.items():
        places[other] = _matches(real, table, other, shared)
        alone = np.flatnonzero(places[other] == NO_ROW)
        places[other][alone] = len(owner) + np.arange(len(alone))
        owner = np.r_[owner, real.parents[real.layout.owners[other]][alone]]
        names[other] = {str(name): shared.get(str(name), f"{other}.{name}") for name in real.tables[other].columns}

    columns, values, members = {}, dict[str, pd.Series](), np.zeros(len(owner), int)
    for bit, name in enumerate(names):
        rows = inverse(places[name], len(owner))
        members += (rows != NO_ROW) << bit
        for own, joined in names[name].items():
            cells = taken(real.values[name][own], rows)
            values[joined] = values[joined].fillna(cells) if joined in values else cells
            if joined not in columns:
                column = real.tables[name].columns[own]
                columns[joined] = renamed(column, joined, has_missing=column.has_missing or not column.invented)
    order = np.lexsort([numbers_of(values[str(first.time)]), owner])
    protection = real.tables[link.parent].protection.of_children(owner[order])
    column, codes = guide(MEMBERS, members[order], protection)
    ordered: Values = {name: taken(each, order) for name, each in values.items()}
    ordered[MEMBERS] = codes
    # What only some rows have comes before what all have, since it says more of what kind of row it is.
    general = set(names[table]) - {name for shared in siblings.values() for name in shared.values()}
    in_order = sorted(columns.values(), key=lambda each: each.name in general)
    return Joined(names, [column, *in_order], ordered, owner[order], protection)


def _shared(real: Real, table: str, other: str) -> Iterator[tuple[str, str]]:
    first, second, structure = real.tables[table], real.tables[other], real.layout.structure
    owners = [real.parents[real.layout.owners[name]] for name in (table, other)]
    if first.time is None or second.time is None or any((each == NO_ROW).any() for each in owners):
        return
    keys = {*structure.tables[other].key, *structure.linking_columns(other)}
    pairs = [(second.time, first.time), *((name, name) for name in sorted(keys - {second.time, first.time}))]
    for own, theirs in pairs:
        is_learnt = own in second.columns and theirs in first.columns and not first.columns[theirs].invented
        if is_learnt and _type_of(real, other, own) == _type_of(real, table, theirs):
            yield own, theirs
        elif own == second.time:
            return


def _type_of(real: Real, table: str, column: str) -> tuple[str, str]:
    return real.tables[table].forms[column].type, real.values[table][column].dtype.name


def _matches(real: Real, table: str, other: str, shared: Shared) -> np.ndarray:
    """For each of the other table's rows, the first table's that is about the same occasion."""

    def occasions(name: str, columns: Sequence[str]) -> pd.Index:
        cells = [real.parents[real.layout.owners[name]], *(real.values[name][column] for column in columns)]
        prints = pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(cells))), index=False)
        return pd.MultiIndex.from_arrays([prints, prints.groupby(prints).cumcount()])

    return occasions(table, list(shared.values())).get_indexer(occasions(other, list(shared)))
