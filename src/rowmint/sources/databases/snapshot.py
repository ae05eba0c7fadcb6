"""A private copy of a database's tables as they stood at one moment, which can be read again and again."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from rowmint.errors import RowmintError
from rowmint.sources.databases.address import Address, dialect_at
from rowmint.sources.databases.catalog import Catalog, spelling_of
from rowmint.sources.databases.dialects import connect
from rowmint.sources.files import TableFile


def snapshot(address: Address, choose: Callable[[Catalog], Catalog]) -> tuple[Catalog, dict[str, TableFile]]:
    """The chosen part of a database. The copy goes when the last of its files does."""
    if isinstance(address, Path) and not address.exists():
        raise RowmintError(f"There is no file {address}. Check the path.")
    scratch, files = TemporaryDirectory(prefix="rowmint-"), {}
    with connect(address, str(dialect_at(address))) as connection:
        catalog = choose(connection.catalog())
        for number, table in enumerate(catalog.tables.values()):
            path, schema = Path(scratch.name, f"{number}.feather"), connection.schema(table)
            with pa.ipc.new_file(str(path), schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
                for batch in connection.read(table, schema):
                    writer.write_batch(batch)
                if not writer.stats.num_record_batches:
                    writer.write_batch(pa.RecordBatch.from_pylist([], schema))  # which shows the columns
            files[table.name] = TableFile(path, ".feather", scratch=scratch)
    return catalog, files


def one_table(address: Address, name: str | None) -> TableFile:
    """The named table, or a database's only one."""

    def choose(catalog: Catalog) -> Catalog:
        names = list(catalog.tables)
        if name is None and len(names) != 1:
            choice = f"several tables ({', '.join(names)}). Choose one with --table" if names else "no tables"
            raise RowmintError(f"{address} has {choice}.")
        return catalog.without(set(names) - {names[0] if name is None else spelling_of(name, names, "table")})

    [file] = snapshot(address, choose)[1].values()
    return file
