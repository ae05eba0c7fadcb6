"""Refusing an input at once where its start shows a fault, which takes less time than loading torch."""

from pathlib import Path
from typing import Any

import pandas as pd

from rowmint.cli import options as o
from rowmint.columns.forms.dtypes import holds_text
from rowmint.columns.forms.infer import check_cell_lengths
from rowmint.errors import RowmintError
from rowmint.plan import Plan
from rowmint.privacy.budget import ONE_TABLE_ONLY
from rowmint.schema import MIN_ROWS, check_row_count
from rowmint.sources import Source, check_table_output, is_sheet
from rowmint.sources.cells import to_arrow
from rowmint.sources.databases.writing import check_database_output, table_path
from rowmint.sources.tables import Database, read_database


def checked_table(table: Any, planning: o.Planning, reading: o.Reading) -> Source:
    """A source that stands for the table from here on, since a pipe can be read only once."""
    source, plan = Source(table, **reading.arguments()), Plan.of(**planning.arguments())
    start = source.start(MIN_ROWS)
    if start is not None and plan.epsilon is None:  # under a budget, what the rows hold decides nothing here
        check_row_count(len(start))
        _check_cells(start.drop(columns=plan.for_columns(start.columns).drop))
    return source


def check_room(source: Source, out: Any, scale: float | None) -> None:
    """Refuse a sheet that cannot hold as many rows as the real table has, or that multiple of them."""
    if is_sheet(path := Path(table_path(out))):
        check_table_output(path, rows=round(sum(map(len, source.batches())) * (1 if scale is None else scale)))


def checked_database(source: Any, planning: o.Planning, reading: o.Reading, out: Any = None) -> Database:
    """A database that is read, and whose tables the output can take."""
    plan = Plan.of(**planning.arguments())
    if plan.epsilon is not None:
        raise RowmintError(ONE_TABLE_ONLY)
    database = read_database(source, [*map(str, plan.drop)], **reading.arguments())
    if out is not None:
        check_database_output(out, database.catalog, source)
    return database


def _check_cells(rows: pd.DataFrame) -> None:
    for name, raw in rows.items():
        if holds_text(raw):
            check_cell_lengths(to_arrow(raw), name)
