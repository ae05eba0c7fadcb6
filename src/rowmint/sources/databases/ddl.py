"""A catalog as SQLAlchemy's tables, for the dialect that is to create them."""

import logging
from typing import Any

import sqlalchemy as sa

from rowmint.sources.databases.catalog import Catalog, ColumnDefinition, TableDefinition
from rowmint.sources.databases.expressions import translated

KEY_LENGTH = 255  # of text in a key, where a dialect cannot index text of any length
TAKES_TEXT_KEYS = ("sqlite", "duckdb", "postgresql")

log = logging.getLogger("rowmint")


class Spelled(sa.types.UserDefinedType[Any]):
    """A type exactly as the source spells it."""

    cache_ok = True

    def __init__(self, sql: str) -> None:
        self.sql = sql

    def get_col_spec(self, **_: Any) -> str:
        return self.sql


def metadata_of(catalog: Catalog, dialect: str) -> sa.MetaData:
    """In the source's own dialect everything is as it was. An index with a `statement` is then left to the caller."""
    metadata = sa.MetaData()
    tables = {name: _table(table, metadata, catalog.dialect, dialect) for name, table in catalog.tables.items()}
    for key in catalog.foreign_keys:
        can_defer = dialect in ("sqlite", "postgresql", "oracle")
        options = {"deferrable": key.deferrable, "initially": key.initially} if can_defer else {}
        options |= {"ondelete": key.on_delete, "onupdate": key.on_update} if dialect != "duckdb" else {}
        constraint = sa.ForeignKeyConstraint(
            [tables[key.table].c[name] for name in key.columns],
            [tables[key.parent].c[name] for name in key.parent_columns],
            name=key.name if catalog.dialect == dialect else None,  # dialects differ in which names may repeat
            **options,  # type: ignore[arg-type]
        )
        tables[key.table].append_constraint(constraint)
    return metadata


def verbatim(sql: str) -> sa.TextClause:
    return sa.text(sql.replace(":", r"\:"))  # or it would start a parameter


def _table(table: TableDefinition, metadata: sa.MetaData, source: str | None, target: str) -> sa.Table:
    is_same = source == target
    parts: list[Any] = [_column(column, table, source, target) for column in table.columns]
    parts += [sa.PrimaryKeyConstraint(*table.primary_key)] if table.primary_key else []
    parts += [sa.UniqueConstraint(*each.columns, name=each.name if is_same else None) for each in table.unique]
    for check in table.checks:
        if sql := translated(check.sql, table.families, source, target):
            parts.append(sa.CheckConstraint(verbatim(sql), name=check.name if is_same else None))
        else:
            log.warning("The CHECK (%s) of %r is left out: it cannot be put into %s.", check.sql, table.name, target)
    for index in table.indexes:
        if is_same and index.statement:
            continue
        if not index.columns or index.is_partial:
            log.warning("The index %r is left out: it cannot be put into %s.", index.name, target)
        elif index.is_unique and not is_same:  # as a constraint it can be a link's parent in any dialect
            parts.append(sa.UniqueConstraint(*index.columns))
        else:
            is_taken = any(index.name == each.name for other in metadata.tables.values() for each in other.indexes)
            name = f"{table.name}_{index.name}" if is_taken and not is_same else index.name
            parts.append(sa.Index(name, *index.columns, unique=index.is_unique, quote=True))
    unicode: Any = (
        {f"{target}_charset": "utf8mb4"} if target in ("mysql", "mariadb") else {}
    )  # their default may be Latin-1
    return sa.Table(table.name, metadata, *parts, quote=True, **unicode)


def _column(column: ColumnDefinition, table: TableDefinition, source: str | None, target: str) -> sa.Column[Any]:
    is_same = source == target and column.sql_type is not None
    is_spelled = is_same and not (column.labels and target == "postgresql")  # whose enums are created apart
    default = column.default and translated(column.default, table.families, source, target)
    if not is_same and column.family == "boolean" and default not in ("TRUE", "FALSE"):
        default = None
    return sa.Column(
        column.name,
        Spelled(str(column.sql_type)) if is_spelled else _portable_type(column, table, target, is_same),
        *(
            [sa.Computed(verbatim(column.computed), persisted=target == "postgresql" or None)]
            if column.computed and is_same
            else []
        ),
        nullable=column.nullable and column.name not in table.primary_key,
        server_default=verbatim(default) if default else None,
        autoincrement=column.is_serial and not is_same and target != "duckdb" and table.primary_key == [column.name],
        quote=True,
    )


def _portable_type(column: ColumnDefinition, table: TableDefinition, target: str, is_same: bool) -> Any:
    if column.labels and is_same:
        return sa.Enum(*column.labels, name=column.sql_type)
    match column.family:
        case "integer":
            return sa.Integer() if target == "sqlite" else sa.BigInteger()  # SQLite numbers only an INTEGER
        case "decimal" if column.precision:
            return sa.Numeric(column.precision, column.scale)
        case "float" | "decimal":
            return sa.Double()
        case "datetime":
            return sa.DateTime(timezone=column.has_zone)
        case "boolean" | "date" | "time" | "binary":
            return {"boolean": sa.Boolean, "date": sa.Date, "time": sa.Time, "binary": sa.LargeBinary}[column.family]()
        case "uuid" | "json" if target in ("postgresql", "duckdb"):
            return Spelled(column.family.upper())
    keys = [*table.unique_sets, *(each.columns for each in table.indexes), *(key.columns for key in table.foreign_keys)]
    needs_length = target not in TAKES_TEXT_KEYS and any(column.name in key for key in keys)
    return sa.String(column.length or KEY_LENGTH) if column.length or needs_length else sa.Text()
