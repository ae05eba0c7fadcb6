"""From whatever a user hands over to the tables or databases that are compared."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rowmint.errors import RowmintError
from rowmint.evaluation.database import Databases
from rowmint.evaluation.tables import Tables
from rowmint.plan import Plan
from rowmint.sources import Reading, Source
from rowmint.sources.databases.address import Server, address_of
from rowmint.sources.databases.catalog import spelling_of
from rowmint.sources.tables import is_database, read_database


def read_inputs(real: Any, fake: Any, holdout: Any, plan: Plan, reading: Reading) -> Tables | Databases:
    given = [each for each in (real, fake, holdout) if each is not None]
    if reading.get("table_name") is None and all(is_database(each, **reading) for each in given):
        # What is dropped may be absent from the others, which are read by the real one's tables and columns.
        learnt = read_database(real, [str(name) for name in plan.drop], **reading)
        unseen = None if holdout is None else read_database(holdout, **reading)
        return Databases(learnt, read_database(fake, **reading), unseen, plan)
    # If none is a database, a table's name is left for the source to refuse.
    of_files: Reading = reading | {"table_name": None} if any(map(is_database, given)) else reading
    sources = [_table_of(each, reading) if is_database(each) else Source(each, **of_files) for each in given]
    return Tables.read(sources[0], sources[1], None if holdout is None else sources[2], plan)


def name_of(data: Any, reading: Reading) -> str:
    """For the report. A server's never has its password."""
    if not isinstance(data, str | os.PathLike | Server):
        return "a database in memory" if is_database(data) else "a table in memory"
    address, table = address_of(data), reading.get("table_name")
    name = address.name if isinstance(address, Path) else repr(address)
    return f"{table} in {name}" if table is not None and is_database(data) else name


def _table_of(database: Any, reading: Reading) -> Source:
    if not isinstance(database, Mapping):
        return Source(database, **reading)
    if (name := reading.get("table_name")) is None:
        raise RowmintError("A database cannot be compared with one table. Choose one of its tables with table_name.")
    return Source(database[spelling_of(name, database, "table")], **reading)
