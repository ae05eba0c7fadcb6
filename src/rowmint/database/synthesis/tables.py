"""A database's plain values and links in memory. Learning and drawing ask the same questions of them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rowmint.columns import Column
from rowmint.columns.datetime import to_local
from rowmint.database.rows import NO_ROW, looked_up
from rowmint.database.structure import Link
from rowmint.schema import Values

YEARS = 1800, 2200

Path = list[Link]  # each link starts where the one before it ends


@dataclass
class Tables:
    """Owned rows are in the order of their owners, and then of time."""

    sizes: dict[str, int] = field(default_factory=dict)
    values: dict[str, Values] = field(default_factory=dict)
    parents: dict[Link, np.ndarray] = field(default_factory=dict)  # for each row, its parent's or NO_ROW
    dropped: Counter[str] = field(default_factory=Counter)  # rows, by table

    def follow(self, table: str, path: Path) -> np.ndarray:
        """The row that each of a table's leads to."""
        rows = np.arange(self.sizes[table])
        for link in path:
            rows = looked_up(self.parents[link], rows)
        return rows

    def column(self, table: str, path: Path, name: str) -> pd.Series:
        """For each of a table's rows, a cell of the row that it leads to."""
        return taken(self.values[end_of(table, path)][name], self.follow(table, path))

    def drop(self, table: str, is_dropped: np.ndarray) -> None:
        """Remove some rows, and with them every row that points to one."""
        if not is_dropped.any():
            return
        kept = np.flatnonzero(~is_dropped)
        self.sizes[table] = len(kept)
        self.dropped[table] += int(is_dropped.sum())
        self.values[table] = {name: taken(values, kept) for name, values in self.values[table].items()}
        self.parents |= {link: rows[kept] for link, rows in self.parents.items() if link.table == table}
        gone = NO_ROW - 1
        incoming = [link for link in self.parents if link.parent == table]
        places = np.r_[np.where(is_dropped, gone, (~is_dropped).cumsum() - 1), gone, NO_ROW]
        self.parents |= {link: places[self.parents[link]] for link in incoming}
        for link in incoming:
            self.drop(link.table, self.parents[link] == gone)

    def forget(self, table: str) -> None:
        self.sizes.pop(table), self.values.pop(table)
        self.parents = {link: rows for link, rows in self.parents.items() if link.table != table}


def taken(values: pd.Series, rows: np.ndarray) -> pd.Series:
    """The values at some rows; missing at NO_ROW."""
    return pd.Series(values.array.take(rows, allow_fill=True))


def inverse(rows: np.ndarray, size: int) -> np.ndarray:
    """For each of `size` rows, the last place in `rows` that names it."""
    places = np.full(size + 1, NO_ROW)
    places[rows] = np.arange(len(rows))
    return places[:-1]


def first_alike(owner: np.ndarray) -> np.ndarray:
    """For each row, the first that has the same owner. One without an owner is its own."""
    _, firsts, places = np.unique(owner, return_index=True, return_inverse=True)
    return np.where(owner == NO_ROW, np.arange(len(owner)), firsts[places])


def end_of(table: str, path: Path) -> str:
    return path[-1].parent if path else table


def paths_from(table: str, links: Sequence[Link], steps: int) -> Iterator[Path]:
    """The shortest first, starting with the empty one. None comes to a table twice."""
    paths: list[Path] = [[]]
    for path in paths:
        yield path
        visited = {table, *(link.parent for link in path)}
        if len(path) < steps:
            paths += [
                [*path, each] for each in links if each.table == end_of(table, path) and each.parent not in visited
            ]


def are_equal(one: pd.Series, other: pd.Series) -> np.ndarray:
    """Two missing values are."""
    return ((one == other).fillna(False) | (one.isna() & other.isna())).to_numpy(bool)


def years_of(form: object, dates: pd.Series) -> pd.Series:
    years = to_local(form, dates.fillna(0)).astype("datetime64[us]").astype("datetime64[Y]").astype(int)
    return pd.Series(years + 1970, dtype="Int64").mask(dates.isna())


def counts_years(column: Column) -> bool:
    axis = column.axis
    return bool(axis and axis.unit == "number" and axis.decimals == 0 and YEARS[0] < axis.low and axis.high < YEARS[1])


def numbers_of(values: pd.Series) -> np.ndarray:
    return values.to_numpy(float, na_value=np.nan)
