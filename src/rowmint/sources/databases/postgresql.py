"""PostgreSQL: one snapshot to read, COPY to write, and sequences to move on."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from rowmint.sources.databases.catalog import ForeignKeyConstraint, TableDefinition
from rowmint.sources.databases.connection import Connection, quoted

SERIALS = {"SMALLINT": "SMALLSERIAL", "INTEGER": "SERIAL", "BIGINT": "BIGSERIAL"}
IDENTITIES = {"a": "ALWAYS", "d": "BY DEFAULT"}


class PostgreSQL(Connection):
    @classmethod
    def engine(cls, address: Any, writing: bool) -> sa.Engine:
        reading = {} if writing else {"isolation_level": "REPEATABLE READ", "postgresql_readonly": True}
        return sa.create_engine(address.url, poolclass=sa.NullPool, execution_options=reading)

    def table_names(self) -> list[str]:
        """A partition's rows are read through its table."""
        partitions = set(
            self.run("SELECT relname FROM pg_class WHERE relispartition AND pg_table_is_visible(oid)").scalars()
        )
        return [name for name in super().table_names() if name not in partitions]

    def completed(self, table: TableDefinition) -> TableDefinition:
        attributes = """SELECT attname, attidentity, pg_get_serial_sequence(:name, attname) FROM pg_attribute
            WHERE attrelid = CAST(:name AS regclass) AND attidentity != ''"""
        identities = {name: rest for name, *rest in self.sql.execute(sa.text(attributes), {"name": quoted(table.name)})}
        for column in table.columns:
            if column.name in identities:
                kind, column.sequence = identities[column.name]
                column.sql_type = f"{column.sql_type} GENERATED {IDENTITIES[kind]} AS IDENTITY"
            elif called := re.search(r"nextval\('(.*)'::regclass\)", column.default or ""):
                column.sequence, column.default = called[1].replace("''", "'"), None
                column.sql_type = SERIALS.get(str(column.sql_type), column.sql_type)
        for index in table.indexes:
            definition = sa.text("SELECT pg_get_indexdef(CAST(:name AS regclass), 0, true)")  # which names no schema
            index.statement = self.sql.execute(definition, {"name": quoted(index.name)}).scalar()
        return table

    @contextmanager
    def loading(self, late: list[ForeignKeyConstraint]) -> Iterator[None]:
        changes = [
            f"ALTER TABLE {quoted(key.table)} ALTER CONSTRAINT {quoted(str(key.name))}"
            for key in late
            if not key.deferrable
        ]
        for change in changes:
            self.run(f"{change} DEFERRABLE")
        self.run("SET CONSTRAINTS ALL DEFERRED")
        yield
        self.run("SET CONSTRAINTS ALL IMMEDIATE")
        for change in changes:
            self.run(f"{change} NOT DEFERRABLE")

    def insert(self, table: TableDefinition, batches: Iterable[pa.Table]) -> None:
        cursor: Any = self.sql.connection.cursor()
        for batch in batches:
            with cursor.copy(f"COPY {quoted(table.name)} ({quoted(*batch.column_names)}) FROM STDIN") as copy:
                for row in zip(*(column.to_pylist() for column in batch.columns)):
                    copy.write_row(row)

    def continue_sequences(self, table: TableDefinition) -> None:
        for column in (each for each in table.columns if each.sequence and each.family == "integer"):
            if highest := self.run(f"SELECT max({quoted(column.name)}) FROM {quoted(table.name)}").scalar():
                advance = "SELECT setval(CAST(:name AS regclass), greatest(:highest, nextval(CAST(:name AS regclass))))"
                self.sql.execute(sa.text(advance), {"name": column.sequence, "highest": highest})
