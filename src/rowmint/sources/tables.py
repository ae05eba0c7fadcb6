"""Any database that a user may hand over, as its catalog and its tables."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Unpack

import numpy as np

from rowmint.errors import RowmintError
from rowmint.sources import workbook
from rowmint.sources.databases.address import Address, Server, address_of, dialect_at
from rowmint.sources.databases.catalog import Catalog, ColumnDefinition, TableDefinition, spelling_of
from rowmint.sources.databases.folder import suffix_of, tables_in
from rowmint.sources.databases.snapshot import snapshot
from rowmint.sources.formats import FORMATS
from rowmint.sources.source import Reading, Source

DatabaseLike = Any  # a path, a URL, or a mapping from names to whatever `Source` takes


@dataclass(frozen=True)
class Database:
    catalog: Catalog
    tables: dict[str, Source]  # a source may have columns that the catalog leaves out
    dropped: frozenset[str] = frozenset()  # as `drop` named them
    # By table, which rows are of people who are kept to judge by. They count for sizes, and nothing is learnt of them.
    unseen: dict[str, np.ndarray] = field(default_factory=dict)


def is_database(data: Any, **reading: Unpack[Reading]) -> bool:
    """Whether something stands for a database, and not for one table."""
    if isinstance(data, Mapping | Database):
        return True
    if not isinstance(data, str | os.PathLike | Server):
        return False
    if reading.get("table_name") is not None or reading.get("sheet") is not None:
        return False
    address = address_of(data)
    return isinstance(address, Server) or bool(dialect_at(address)) or bool(_parts(address))


def read_database(data: DatabaseLike, drop: Sequence[str] = (), **reading: Unpack[Reading]) -> Database:
    """A database, less the tables and columns that `drop` names as TABLE or TABLE.COLUMN. Nothing stays open."""
    if isinstance(data, Database):
        catalog, tables = _less(data.catalog, [name for name in drop if name not in data.dropped]), data.tables
        drop = [*data.dropped, *drop]
    elif not isinstance(data, Mapping) and dialect_at(address := address_of(data)):
        catalog, files = snapshot(address, lambda whole: _less(whole, drop))
        tables = {name: Source(file, **reading) for name, file in files.items()}
    else:
        parts: dict[str, tuple[Any, Reading]]
        parts = {str(name): (each, {}) for name, each in data.items()} if isinstance(data, Mapping) else _parts(address)
        unread = {spelling_of(name, parts) for name in drop}
        tables = {name: Source(table, **reading | own) for name, (table, own) in parts.items() if name not in unread}
        definitions = {name: _definition(name, source) for name, source in tables.items()}
        catalog = _less(Catalog(tables=definitions), [name for name in drop if not spelling_of(name, parts)])
    if not catalog.tables:
        raise RowmintError("The database has no tables. Give one that has some.")
    unseen = data.unseen if isinstance(data, Database) else {}
    return Database(catalog, {name: tables[name] for name in catalog.tables}, frozenset(drop), unseen)


def _parts(address: Address) -> dict[str, tuple[Any, Reading]]:
    """The tables of a folder or of a workbook with several, each with the options that read it."""
    if isinstance(address, Server):
        return {}
    if address.is_dir():
        return {name: (path, {}) for name, path in tables_in(address).items()}
    is_workbook = address.is_file() and FORMATS.get(address.suffix.lower()) == "workbook"
    return {name: (address, {"sheet": name}) for name in workbook.table_sheets(address)} if is_workbook else {}


def _definition(name: str, source: Source) -> TableDefinition:
    header_alone = [cell.strip() for cell in source.style.header or []]
    names = next((list(batch.columns) for batch in source.batches()), header_alone)
    suffix = "" if source.path is None else ".parquet" if source.path.is_dir() else suffix_of(source.path)
    columns = [ColumnDefinition(name=str(each)) for each in names]
    return TableDefinition(name=name, columns=columns, suffix=suffix or ".csv", style=source.style)


def _less(catalog: Catalog, drop: Iterable[str]) -> Catalog:
    places = [catalog.locate(name) for name in drop]
    columns = {table: [each for other, names in places if other == table for each in names] for table, _ in places}
    return catalog.without([table for table, names in places if not names], columns) if places else catalog
