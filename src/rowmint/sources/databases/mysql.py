"""MySQL and MariaDB, which can neither defer a constraint nor roll back the creation of a table."""

from collections.abc import Iterator
from contextlib import contextmanager

import sqlalchemy as sa

from rowmint.sources.databases.catalog import ForeignKeyConstraint, TableDefinition
from rowmint.sources.databases.connection import Connection, broken_link


class MySQL(Connection):
    def completed(self, table: TableDefinition) -> TableDefinition:
        for column in table.columns:
            column.sql_type = f"{column.sql_type} AUTO_INCREMENT" if column.is_serial else column.sql_type
        return table

    @contextmanager
    def loading(self, late: list[ForeignKeyConstraint]) -> Iterator[None]:
        self.run("SET sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'")  # no value is changed to fit
        self.run(f"SET foreign_key_checks = {int(not late)}")
        yield
        for key in self.catalog().foreign_keys if late else []:
            child, parent = (
                self._table(key.table, key.columns).alias(),
                self._table(key.parent, key.parent_columns).alias(),
            )
            has_parent = sa.exists().where(*(one == other for one, other in zip(child.c, parent.c)))
            orphans = sa.select(child).where(*(each.is_not(None) for each in child.c), ~has_parent)
            if self.sql.execute(orphans.limit(1)).first():
                raise broken_link(key.table, key.parent)

    def discard(self, created: list[str]) -> None:
        self.sql.rollback()
        self.run("SET foreign_key_checks = 0")
        for name in created:
            sa.Table(name, sa.MetaData(), quote=True).drop(self.sql, checkfirst=True)
