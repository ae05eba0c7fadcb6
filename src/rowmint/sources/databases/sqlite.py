"""SQLite, whose columns hold any type and whose tables keep the text that created them."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from rowmint.sources.databases.catalog import Catalog, ForeignKeyConstraint, Index, TableDefinition, Unique
from rowmint.sources.databases.connection import Connection, broken_link, quoted

# A column is read as the first of these that it holds a value of.
STORAGE = {"blob": pa.large_binary(), "text": pa.large_string(), "real": pa.float64(), "integer": pa.int64()}


class SQLite(Connection):
    @classmethod
    def engine(cls, address: Any, writing: bool) -> sa.Engine:
        uri = f"{address.resolve().as_uri()}?mode={'rwc' if writing else 'ro'}"
        engine = sa.create_engine(
            "sqlite://", creator=lambda: sqlite3.connect(uri, uri=True, isolation_level=None), poolclass=sa.NullPool
        )
        sa.event.listen(engine, "begin", lambda sql: sql.exec_driver_sql("BEGIN"))  # the driver would not, before DDL
        return engine

    def table_names(self) -> list[str]:
        """In the order of their creation, and without search indexes, which are virtual tables."""
        ordinary = "SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
        return [*self.run(f"SELECT name FROM sqlite_master WHERE type = 'table' AND name IN ({ordinary})").scalars()]

    def completed(self, table: TableDefinition) -> TableDefinition:
        statements = dict(
            self._ask("SELECT name, sql FROM sqlite_master WHERE tbl_name = ? AND type != 'trigger'", table.name)
        )
        types = dict(self._ask("SELECT name, type FROM pragma_table_xinfo(?)", table.name))
        for column in table.columns:
            column.sql_type = types[column.name]
            column.is_serial = table.primary_key == [column.name] and types[column.name].upper() == "INTEGER"
            is_guess = column.family == "decimal" and not column.precision  # as for a type that SQLite does not know
            column.family = None if is_guess or column.family == "other" else column.family
        table.statement, table.unique, table.indexes = statements[table.name], [], []
        listing = 'SELECT name, "unique", origin, partial FROM pragma_index_list(?) ORDER BY name'
        for name, is_unique, origin, is_partial in self._ask(listing, table.name):
            columns = [each for (each,) in self._ask("SELECT name FROM pragma_index_info(?)", name)]
            if origin == "u":
                table.unique.append(Unique(columns=columns))
            elif origin == "c":
                plain = [] if None in columns else columns
                flags = {"is_unique": is_unique, "is_partial": is_partial}
                table.indexes.append(Index(name=name, columns=plain, statement=statements.get(name), **flags))
        return table

    def schema(self, table: TableDefinition) -> pa.Schema:
        """By what the columns hold. Dates stay text, so that they go back as they were spelled."""
        kinds = ", ".join(f"group_concat(DISTINCT typeof({quoted(name)}))" for name in table.column_names)
        held = self.run(f"SELECT {kinds} FROM {quoted(table.name)}").one()
        return pa.schema(
            field.with_type(next((kind for name, kind in STORAGE.items() if name in (own or "")), field.type))
            for field, own in zip(super().schema(table), held)
        )

    def create(self, catalog: Catalog, names: list[str]) -> None:
        kept = [catalog.tables[name] for name in names if catalog.tables[name].statement]
        for table in kept:
            for statement in [table.statement, *(index.statement for index in table.indexes)]:
                self.run(str(statement))
        super().create(catalog, [name for name in names if not catalog.tables[name].statement])

    @contextmanager
    def loading(self, late: list[ForeignKeyConstraint]) -> Iterator[None]:
        """One check at the end is far quicker than deferred ones, each of which may scan a table."""
        yield
        if orphan := self.run("PRAGMA foreign_key_check").first():
            raise broken_link(orphan.table, orphan.parent)

    def insert(self, table: TableDefinition, batches: Iterable[pa.Table]) -> None:
        for batch in batches:
            places = ", ".join("?" * batch.num_columns)
            statement = f"INSERT OR ABORT INTO {quoted(table.name)} ({quoted(*batch.column_names)}) VALUES ({places})"
            self.sql.exec_driver_sql(statement, list(zip(*(_storable(each).to_pylist() for each in batch.columns))))

    def _ask(self, query: str, name: str) -> list[Any]:
        return [tuple(row) for row in self.sql.exec_driver_sql(query, (name,))]


def _storable(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Times as the text that SQLite's own functions read."""
    if pa.types.is_decimal(values.type):
        return values.cast(pa.string()).cast(pa.float64())
    if not pa.types.is_temporal(values.type):
        return values
    in_utc = values.cast(pa.timestamp("us")) if pa.types.is_timestamp(values.type) else values
    return pc.replace_substring_regex(in_utc.cast(pa.string()), r"\.0+$", "")
