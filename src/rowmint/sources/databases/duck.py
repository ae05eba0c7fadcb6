"""DuckDB, through its own client: SQLAlchemy has no dialect for it, and it takes and gives Arrow."""

import logging
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any, Self

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql

from rowmint.sources.arrow import BATCH_ROWS
from rowmint.sources.databases.address import Address, explained
from rowmint.sources.databases.catalog import (
    Catalog,
    Check,
    ColumnDefinition,
    Family,
    ForeignKeyConstraint,
    Index,
    TableDefinition,
    Unique,
    parents_first,
)
from rowmint.sources.databases.connection import Connection, broken_link, quoted
from rowmint.sources.databases.ddl import metadata_of

FAMILIES: dict[Family, str] = {
    "integer": "U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER",
    "float": "FLOAT|DOUBLE",
    "decimal": r"DECIMAL\([\d, ]+\)",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "datetime": r"TIMESTAMP[\w ]*",
    "time": "TIME",
    "binary": "BLOB",
    "text": "VARCHAR",
    "uuid": "UUID",
    "json": "JSON",
}
HERE = "database_name = current_database() AND schema_name = current_schema()"

log = logging.getLogger("rowmint")


class DuckDB(Connection):
    def __init__(self, client: duckdb.DuckDBPyConnection) -> None:
        self.client, self.dialect = client, "duckdb"

    @classmethod
    @contextmanager
    def open(cls, address: Address, writing: bool, shown: Address) -> Iterator[Self]:
        settings: Any = {"enable_external_access": False}  # so that no definition reaches a file or the network
        with (
            explained("write" if writing else "read", shown, duckdb.Error, pa.ArrowException),
            closing(duckdb.connect(address, read_only=not writing, config=settings)) as client,  # type: ignore[arg-type]
        ):
            client.begin()
            yield cls(client)
            client.commit()

    def table_names(self) -> list[str]:
        return [
            name for (name,) in self._ask(f"SELECT table_name FROM duckdb_tables() WHERE {HERE} ORDER BY table_oid")
        ]

    def catalog(self) -> Catalog:
        return Catalog(dialect=self.dialect, tables={name: self._definition(name) for name in self.table_names()})

    def has_rows(self, name: str) -> bool:
        return bool(self._ask(f"SELECT 1 FROM {quoted(name)} LIMIT 1"))

    def read(self, table: TableDefinition, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        casts = {pa.large_string(): "::VARCHAR", pa.timestamp("us"): "::TIMESTAMP", pa.int64(): "::BIGINT"}
        cells = ", ".join(f"{quoted(each.name)}{casts.get(each.type, '')} AS {quoted(each.name)}" for each in schema)
        reader: Any = self.client.sql(f"SELECT {cells} FROM {quoted(table.name)}").to_arrow_reader(BATCH_ROWS)
        for batch in reader:
            yield batch.cast(schema)

    def create(self, catalog: Catalog, names: list[str]) -> None:
        catalog = catalog.model_copy(deep=True)
        order, late = parents_first(catalog.tables, catalog.foreign_keys)
        for key in (key for key in late if key.table != key.parent):
            log.warning("The link %s is not declared, since DuckDB cannot declare a cycle.", key)
            catalog.tables[key.table].foreign_keys.remove(key)
        metadata, dialect = metadata_of(catalog, self.dialect), postgresql.dialect(paramstyle="named")
        for name in (name for name in order if name in names):
            own = catalog.tables[name] if catalog.dialect == self.dialect else TableDefinition(name=name, columns=[])
            for sequence in filter(None, (column.sequence for column in own.columns)):
                self.client.execute(f"CREATE SEQUENCE IF NOT EXISTS {quoted(sequence)}")
            table = metadata.tables[name]
            statements: list[Any] = [sa.schema.CreateTable(table), *map(sa.schema.CreateIndex, table.indexes)]
            for statement in statements:
                self.client.execute(str(statement.compile(dialect=dialect)))
            for index in own.indexes:
                self.client.execute(str(index.statement))

    def insert(self, table: TableDefinition, batches: Iterable[pa.Table]) -> None:
        loops = [key for key in table.foreign_keys if key.parent == table.name]
        if not loops:
            for batch in batches:
                self._append(table.name, batch)
        elif held := list(batches):
            self._insert_by_generation(table.name, pa.concat_tables(held), loops)

    def continue_sequences(self, table: TableDefinition) -> None:
        """DuckDB cannot set a sequence, so it is drawn from."""
        for column in (each for each in table.columns if each.sequence and each.family == "integer"):
            [(highest,)] = self._ask(f"SELECT coalesce(max({quoted(column.name)}), 0) FROM {quoted(table.name)}")
            [(current,)] = self._ask(f"SELECT {column.default}")
            self._ask(f"SELECT max({column.default}) FROM range({max(0, highest - current)})")

    def discard(self, created: list[str]) -> None:
        self.client.rollback()
        self.client.begin()

    def _append(self, name: str, batch: pa.Table) -> None:
        self.client.register("rowmint batch", batch)
        self.client.execute(f'INSERT INTO {quoted(name)} ({quoted(*batch.column_names)}) FROM "rowmint batch"')

    def _insert_by_generation(self, name: str, rows: pa.Table, loops: list[ForeignKeyConstraint]) -> None:
        """DuckDB looks for a row's parent only among the rows of earlier statements."""
        conditions = [
            " OR ".join(f"{quoted(each)} IS NULL" for each in key.columns)
            + f" OR ({quoted(*key.columns)}) IN (SELECT ({quoted(*key.parent_columns)}) FROM {quoted(name)})"
            for key in loops
        ]
        while len(rows):
            self.client.register("rowmint rows", rows.append_column("rowmint row", pa.array(range(len(rows)))))
            query = f'SELECT coalesce(({") AND (".join(conditions)}), false) FROM "rowmint rows"'
            query += ' ORDER BY "rowmint row"'  # a join does not keep the order
            is_ready = pa.array([ready for (ready,) in self._ask(query)])
            if not is_ready.true_count:
                raise broken_link(name, name)
            self._append(name, rows.filter(is_ready))
            rows = rows.filter(pc.invert(is_ready))

    def _definition(self, name: str) -> TableDefinition:
        def listed(fields: str, what: str, order: str) -> list[Any]:
            return self._ask(
                f"SELECT {fields} FROM duckdb_{what}() WHERE {HERE} AND table_name = ? ORDER BY {order}", name
            )

        [(statement,)] = listed("sql", "tables", "1")
        fields = "column_name, data_type, is_nullable, column_default, numeric_precision, numeric_scale"
        columns = [_column(statement, *each) for each in listed(fields, "columns", "column_index")]
        table = TableDefinition(name=name, columns=columns)
        fields = "constraint_type, constraint_column_names, expression, referenced_table, referenced_column_names"
        for kind, own, sql, parent, theirs in listed(fields, "constraints", "constraint_index"):
            match kind:
                case "PRIMARY KEY":
                    table.primary_key = own
                case "UNIQUE":
                    table.unique.append(Unique(columns=own))
                case "CHECK":
                    table.checks.append(Check(sql=sql))
                case "FOREIGN KEY":
                    key = ForeignKeyConstraint(table=name, columns=own, parent=parent, parent_columns=theirs)
                    table.foreign_keys += [key] * (key not in table.foreign_keys)
        for index, is_unique, parts, sql in listed(
            "index_name, is_unique, expressions::VARCHAR[], sql", "indexes", "1"
        ):
            names = [part.strip('"').replace('""', '"') for part in parts]
            plain = names if set(names) <= set(table.column_names) else []
            table.indexes.append(Index(name=index, columns=plain, is_unique=is_unique, statement=sql))
        return table

    def _ask(self, query: str, *parameters: str) -> list[Any]:
        return self.client.execute(query, parameters).fetchall()


def _column(
    statement: str, name: str, sql_type: str, nullable: bool, default: str | None, precision: int, scale: int
) -> ColumnDefinition:
    family: Family = next((family for family, pattern in FAMILIES.items() if re.fullmatch(pattern, sql_type)), "other")
    called = re.fullmatch(r"nextval\('(.*)'\)", default or "")
    is_computed = re.search(rf'[( ]"?{re.escape(name)}"? {re.escape(sql_type)} GENERATED ALWAYS', statement)
    return ColumnDefinition(
        name=name,
        family=family,
        sql_type=sql_type,
        precision=precision if family == "decimal" else None,
        scale=scale if family == "decimal" else None,
        has_zone="TIME ZONE" in sql_type,
        nullable=nullable,
        default=None if is_computed else default,
        is_computed=bool(is_computed),
        computed=default if is_computed else None,
        sequence=called[1] if called else None,
        is_serial=bool(called),
    )
