"""The real rows' links and people, by row number. These stay in memory and never reach a model file."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from rowmint.database.cells import TableCells
from rowmint.database.structure import Link

NO_ROW = -1


@dataclass
class RowLinks:
    """Rows are numbered as their table's `Source` gives them."""

    parent_rows: dict[Link, np.ndarray]  # for each row, its parent's; NO_ROW if it names none or is an orphan
    # For each table and row, a number for its person that holds across tables. A row that is no one person's,
    # such as a shared product or an orphan, has a number of its own.
    person: dict[str, np.ndarray]


def measured(link: Link, tables: Mapping[str, TableCells]) -> tuple[Link, np.ndarray]:
    """A link with its figures, and each row's parent."""
    own = tables[link.table].of(link.columns)
    parents = own.rows_in(tables[link.parent].of(link.parent_columns))
    found = parents[parents != NO_ROW]
    orphans = int((own.is_filled & (parents == NO_ROW)).sum())
    figures = {
        "filled": len(found) / len(parents) if len(parents) else 1.0,
        "is_optional": len(found) + orphans < len(parents),
        "orphans": orphans,
        "is_one_to_one": len(found) > 1 and int(np.bincount(found).max()) == 1,
    }
    return link.model_copy(update=figures), parents


def looked_up(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The values at some rows, and NO_ROW where there is no row."""
    return np.append(values, NO_ROW)[rows]


def followed(path: Iterable[Link], parent_rows: Mapping[Link, np.ndarray], at_most: int) -> np.ndarray:
    """For evenly spaced rows of a path's first table, the row that it ends in."""
    first, *rest = path
    rows = parent_rows[first][:: len(parent_rows[first]) // at_most + 1]
    for link in rest:
        rows = looked_up(parent_rows[link], rows)
    return rows
