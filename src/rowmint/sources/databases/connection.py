"""One transaction on a database that speaks SQL. Each dialect that needs more than SQLAlchemy gives has a subclass."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Self

import pyarrow as pa
import sqlalchemy as sa

from rowmint.errors import RowmintError
from rowmint.quiet import quietly
from rowmint.sources.arrow import BATCH_ROWS
from rowmint.sources.databases.address import Address, explained
from rowmint.sources.databases.catalog import Catalog, ForeignKeyConstraint, TableDefinition
from rowmint.sources.databases.ddl import metadata_of, verbatim
from rowmint.sources.databases.reflection import reflect
from rowmint.sources.databases.values import arrow_type, as_array


class Connection:
    def __init__(self, sql: sa.Connection) -> None:
        self.sql, self.dialect = sql, sql.dialect.name

    @classmethod
    @contextmanager
    def open(cls, address: Address, writing: bool, shown: Address) -> Iterator[Self]:
        """What is written is committed if the block succeeds. Reading commits nothing."""
        try:
            with explained("open", address, sa.exc.SQLAlchemyError):
                engine = cls.engine(address, writing)
        except ImportError as error:
            raise RowmintError(
                f"Cannot open {address}: its driver {error.name} is missing. "
                "rowmint's db extra has those for PostgreSQL, MySQL and MariaDB."
            ) from None
        errors = (sa.exc.SQLAlchemyError, engine.dialect.loaded_dbapi.Error, pa.ArrowException, OverflowError)
        with explained("write" if writing else "read", shown, *errors), engine.connect() as sql:
            yield cls(sql)
            if writing:
                sql.commit()

    @classmethod
    def engine(cls, address: Any, writing: bool) -> sa.Engine:
        return sa.create_engine(address.url, poolclass=sa.NullPool)

    def table_names(self) -> list[str]:
        return sa.inspect(self.sql).get_table_names()

    def catalog(self) -> Catalog:
        with quietly(sa.exc.SAWarning):  # of what subclasses read themselves
            tables = reflect(sa.inspect(self.sql), self.table_names())
            return Catalog(dialect=self.dialect, tables={table.name: self.completed(table) for table in tables})

    def completed(self, table: TableDefinition) -> TableDefinition:
        """A reflected table, with what only this dialect knows of it."""
        return table

    def has_rows(self, name: str) -> bool:
        return self.sql.execute(sa.select(sa.literal(1)).select_from(self._table(name)).limit(1)).first() is not None

    def schema(self, table: TableDefinition) -> pa.Schema:
        return pa.schema({column.name: arrow_type(column) for column in table.columns})

    def read(self, table: TableDefinition, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        own = self._table(table.name, table.column_names)
        as_text = {each.name for each in table.columns if each.family in ("time", "uuid", "json", "other")}
        cells = [
            sa.cast(each, sa.Text) if each.name in as_text and self.dialect != "sqlite" else each for each in own.c
        ]
        query = sa.select(*cells).order_by(*(own.c[name] for name in table.primary_key))
        for rows in self.sql.execute(query, execution_options={"yield_per": BATCH_ROWS}).partitions(BATCH_ROWS):
            yield pa.record_batch([as_array(values, field.type) for values, field in zip(zip(*rows), schema)], schema)

    def create(self, catalog: Catalog, names: list[str]) -> None:
        """Create some of a catalog's tables."""
        metadata = metadata_of(catalog, self.dialect)
        metadata.create_all(self.sql, [metadata.tables[name] for name in names])
        for index in (index for name in names for index in catalog.tables[name].indexes):
            if index.statement and catalog.dialect == self.dialect:
                self.run(index.statement)

    @contextmanager
    def loading(self, late: list[ForeignKeyConstraint]) -> Iterator[None]:
        """A block in which rows may come before the parents that these keys point to."""
        yield

    def insert(self, table: TableDefinition, batches: Iterable[pa.Table]) -> None:
        for batch in batches:
            self.sql.execute(self._table(table.name, batch.column_names).insert(), batch.to_pylist())

    def continue_sequences(self, table: TableDefinition) -> None:
        """Make the next number of each serial column follow the written ones, where that does not happen by itself."""

    def discard(self, created: list[str]) -> None:
        """Undo everything, including the creation of these tables."""
        self.sql.rollback()

    def run(self, statement: str) -> sa.CursorResult[Any]:
        return self.sql.execute(verbatim(statement))

    def _table(self, name: str, columns: Iterable[str] = ()) -> sa.TableClause:
        """Without types, so that values pass as the driver has them."""
        return sa.table(sa.quoted_name(name, True), *(sa.column(sa.quoted_name(each, True)) for each in columns))


def quoted(*names: str) -> str:
    """In standard SQL."""
    return ", ".join('"' + name.replace('"', '""') + '"' for name in names)


def broken_link(table: str, parent: str) -> RowmintError:
    return RowmintError(f"A row of {table!r} points to no row of {parent!r}, so nothing was written.")
