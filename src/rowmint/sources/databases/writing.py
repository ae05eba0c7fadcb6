"""Batches of several tables to a database, a folder or a workbook: all of them or none."""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import pandas as pd

from rowmint.errors import RowmintError
from rowmint.sources import arrow, xlsx
from rowmint.sources.cells import TEXT
from rowmint.sources.databases.address import Address, Server, address_of, dialect_at, explained
from rowmint.sources.databases.catalog import Catalog, TableDefinition, parents_first
from rowmint.sources.databases.dialects import connect
from rowmint.sources.databases.folder import suffix_of
from rowmint.sources.databases.spool import Spool
from rowmint.sources.databases.values import storable, typed_like
from rowmint.sources.destination import atomic_path, check_output, is_outlet, output_file
from rowmint.sources.formats import FORMATS, TEXT_FORMATS
from rowmint.sources.write import is_spelled, write_table

if TYPE_CHECKING:
    from rowmint.sources.databases.connection import Connection

Target = str | os.PathLike[str] | Server
NOT_IN_FILE_NAMES = r'[\x00-\x1f/\\:*?"<>|%]|^[._]'


def check_database_output(target: Target, catalog: Catalog, *sources: Any) -> None:
    """Refuse, before any work is done, a target that is a source, has rows, or cannot take these tables."""
    address = address_of(target)
    others = [address_of(each) for each in sources if isinstance(each, str | os.PathLike | Server)]
    if isinstance(address, Server) and address in others:
        raise RowmintError(f"{address} is the source, which is only read. Choose another database.")
    paths = [each for each in others if isinstance(each, Path)]
    if dialect := dialect_at(address):
        if isinstance(address, Path):
            check_output(address, *paths)
        if not _is_new(address):
            with connect(address, dialect) as connection:
                _missing_tables(connection, catalog, address)
    elif isinstance(address, Path) and address.suffix.lower() == ".xlsx":
        check_output(address, *paths)
        xlsx.check_sheet_names(catalog.tables)
    elif isinstance(address, Path):
        _check_folder(address, paths)


def table_path(target: Target) -> Path:
    """Where one table is to be written."""
    if isinstance(address := address_of(target), Server):
        raise RowmintError(f"Only a whole database can be written to {address}. Give a file for one table.")
    return address


def is_spelled_in(target: Target, table: TableDefinition) -> bool:
    """Whether a table's cells are to be handed over as text, spelled as the source's were."""
    address = address_of(target)
    is_folder = isinstance(address, Path) and not dialect_at(address) and address.suffix.lower() != ".xlsx"
    return is_folder and is_spelled(Path(_file_name(table)))


def write_database(batches: Iterable[tuple[str, pd.DataFrame]], target: Target, catalog: Catalog) -> None:
    """Write each table of the catalog. Batches may come in any order, and a table without any is left empty."""
    check_database_output(target, catalog)
    address = address_of(target)
    with TemporaryDirectory(prefix="rowmint-") as scratch:
        spool = Spool(Path(scratch))
        for name, rows in batches:
            with explained("write", address, OSError):
                spool.add(name, rows)
        if dialect := dialect_at(address):
            _write_sql(spool, address, dialect, catalog)
        elif isinstance(address, Path) and address.suffix.lower() == ".xlsx":
            with output_file(address) as file:
                xlsx.write_sheets({name: _frames(spool, table) for name, table in catalog.tables.items()}, file)
        elif isinstance(address, Path):
            _write_folder(spool, address, catalog)


def _is_new(address: Address) -> bool:
    return isinstance(address, Path) and not (address.exists() and address.stat().st_size)


def _missing_tables(connection: "Connection", catalog: Catalog, address: Address) -> list[str]:
    """The tables to create. Others may have rows only beside a whole schema, as a record of migrations does."""
    present = connection.catalog().tables
    missing = [name for name in catalog.tables if name not in present]
    for name in present if missing else catalog.tables:
        if connection.has_rows(name):
            raise RowmintError(f"Cannot write {address}: its table {name!r} has rows. Choose an empty database.")
    for name, table in catalog.tables.items():
        for column in present[name].columns if name in present else []:
            is_needed = not (column.nullable or column.default or column.is_computed or column.is_serial)
            if is_needed and column.name not in table.column_names:
                raise RowmintError(f"Cannot write {address}: its table {name!r} also needs a column {column.name!r}.")
        for lacking in sorted(set(table.column_names) - set(present.get(name, table).column_names)):
            raise RowmintError(f"Cannot write {address}: its table {name!r} has no column {lacking!r}.")
    return missing


def _write_sql(spool: Spool, address: Address, dialect: str, catalog: Catalog) -> None:
    catalog = _typed(catalog, spool)
    place = atomic_path(address) if isinstance(address, Path) and _is_new(address) else nullcontext(address)
    with place as written, connect(written, dialect, writing=True, shown=address) as connection:
        missing = _missing_tables(connection, catalog, address)
        try:
            connection.create(catalog, missing)
            _load(connection, spool, list(catalog.tables))
        except BaseException:
            connection.discard(missing)
            raise


def _typed(catalog: Catalog, spool: Spool) -> Catalog:
    """With a type for each column that declares none: its values', or that of the key that it points to."""
    catalog = catalog.model_copy(deep=True)
    for name in parents_first(catalog.tables, catalog.foreign_keys)[0]:
        table = catalog.tables[name]
        for at, column in enumerate(table.columns):
            if not column.family:
                table.columns[at] = typed_like(column, spool.type_of(name, column.name))
        for key in table.foreign_keys if catalog.dialect is None else []:
            for own, theirs in zip(key.columns, key.parent_columns):
                if not spool.has_values(name, own):
                    table.columns[table.column_names.index(own)].family = catalog.tables[key.parent].families[theirs]
    return catalog


def _load(connection: "Connection", spool: Spool, names: list[str]) -> None:
    """By the target's own definitions, which need not be the source's."""
    tables = connection.catalog().tables
    order, late = parents_first(names, [key for name in names for key in tables[name].foreign_keys])
    with connection.loading(late):
        for name in order:
            connection.insert(tables[name], (storable(batch, tables[name]) for batch in spool.batches(name)))
    for name in order:
        connection.continue_sequences(tables[name])


def _check_folder(folder: Path, sources: list[Path]) -> None:
    if is_outlet(folder) or folder.is_file() or (suffix_of(folder) and not folder.is_dir()):
        raise RowmintError(
            f"Cannot write several tables to {folder}. Give a .sqlite, .duckdb or .xlsx file, a URL or a folder."
        )
    check_output(folder / "table" if folder.is_dir() else folder, *sources)
    if folder.is_dir() and any(folder.iterdir()):
        raise RowmintError(f"Cannot write {folder}: it is not empty. Choose a new or empty folder.")


def _write_folder(spool: Spool, folder: Path, catalog: Catalog) -> None:
    final = folder.resolve()
    partial = (final if final.is_dir() else final.parent) / f".{final.name}.{secrets.token_hex(4)}.partial"
    try:
        with explained("write", folder, OSError):
            partial.mkdir()
            for table in catalog.tables.values():
                path, frames = partial / _file_name(table), _frames(spool, table)
                write_table((each.astype(TEXT) for each in frames) if is_spelled(path) else frames, path, table.style)
            moves = {path: final / path.name for path in partial.iterdir()} if final.is_dir() else {partial: final}
            for path, place in moves.items():
                path.rename(place)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _file_name(table: TableDefinition) -> str:
    """In the format of the table's own file, if that can be written."""
    is_written = FORMATS.get(Path(f"table{table.suffix}").suffixes[0]) in TEXT_FORMATS
    suffix = table.suffix if is_written or table.suffix in (".parquet", ".pq", ".feather", ".arrow") else ".csv"
    return re.sub(NOT_IN_FILE_NAMES, lambda match: f"%{ord(match[0]):02X}", table.name) + suffix


def _frames(spool: Spool, table: TableDefinition) -> Iterator[pd.DataFrame]:
    """At least one, which shows the columns."""
    frames = map(arrow.to_frame, spool.batches(table.name))
    yield next(frames, pd.DataFrame(columns=table.column_names, dtype=TEXT))
    yield from frames
