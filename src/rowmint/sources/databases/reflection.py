"""What SQLAlchemy's inspector finds, as definitions."""

from typing import Any

import sqlalchemy as sa

from rowmint.sources.databases.catalog import (
    Check,
    ColumnDefinition,
    Family,
    ForeignKeyConstraint,
    Index,
    TableDefinition,
    Unique,
    spelling_of,
)

FAMILIES: list[tuple[Any, Family]] = [
    (sa.Boolean, "boolean"),
    (sa.Integer, "integer"),
    (sa.Float, "float"),
    (sa.Numeric, "decimal"),
    (sa.DateTime, "datetime"),
    (sa.Date, "date"),
    (sa.Time, "time"),
    (sa.Uuid, "uuid"),
    (sa.JSON, "json"),
    (sa.String, "text"),
    (sa.types._Binary, "binary"),
]


def reflect(inspector: sa.Inspector, names: list[str]) -> list[TableDefinition]:
    """Links to tables that are not among these, as in another schema, are left out."""
    tables = {name: _table(inspector, name) for name in names}
    for table in tables.values():
        keys = (_foreign_key(key, table, tables) for key in inspector.get_foreign_keys(table.name))
        table.foreign_keys = sorted(filter(None, keys), key=lambda key: table.column_names.index(key.columns[0]))
    return list(tables.values())


def _table(inspector: sa.Inspector, name: str) -> TableDefinition:
    indexes = [each for each in inspector.get_indexes(name) if not each.get("duplicates_constraint")]
    unique = [each for each in _optional(inspector.get_unique_constraints, name) if not each.get("duplicates_index")]
    return TableDefinition(
        name=name,
        columns=[_column(column, inspector.dialect) for column in inspector.get_columns(name)],
        primary_key=inspector.get_pk_constraint(name)["constrained_columns"],
        unique=[Unique(name=each["name"], columns=each["column_names"]) for each in unique],
        checks=[
            Check(name=each["name"], sql=each["sqltext"]) for each in _optional(inspector.get_check_constraints, name)
        ],
        indexes=[_index(each) for each in indexes],
    )


def _optional(get: Any, table: str) -> list[Any]:
    """Dialects need not reflect these."""
    try:
        return get(table)
    except NotImplementedError:
        return []


def _column(column: Any, dialect: sa.Dialect) -> ColumnDefinition:
    kind = getattr(column["type"], "data_type", column["type"])  # a domain stands for its type
    family: Family = next((family for base, family in FAMILIES if isinstance(kind, base)), "other")
    labels = list(getattr(kind, "enums", []))
    is_unknown = isinstance(kind, sa.types.NullType) or isinstance(getattr(kind, "item_type", None), sa.Enum)
    spelled = (sa.Text() if is_unknown else kind).compile(dialect)
    return ColumnDefinition(
        name=column["name"],
        family=family,
        sql_type=kind.name if labels and kind.name else spelled.replace("%%", "%"),
        length=getattr(kind, "length", None) if family == "text" and not labels else None,
        precision=kind.precision if family == "decimal" else None,
        scale=kind.scale if family == "decimal" else None,
        has_zone=bool(getattr(kind, "timezone", False)),
        labels=labels,
        nullable=column["nullable"],
        default=column.get("default"),
        is_computed="computed" in column,
        computed=column.get("computed", {}).get("sqltext") or None,
        is_serial=column.get("autoincrement") is True,
    )


def _index(index: Any) -> Index:
    is_partial = any(option.endswith("_where") for option in index.get("dialect_options", {}))
    columns = [] if None in index["column_names"] else index["column_names"]
    return Index(name=index["name"], columns=columns, is_unique=bool(index["unique"]), is_partial=is_partial)


def _foreign_key(key: Any, table: TableDefinition, tables: dict[str, TableDefinition]) -> ForeignKeyConstraint | None:
    """SQLite lets a key spell its parent in another case, and point to what is not there."""
    parent = tables.get(spelling_of(key["referred_table"], tables))
    if parent is None or key["referred_schema"]:
        return None
    referred = [spelling_of(name, parent.column_names) for name in key["referred_columns"] or parent.primary_key]
    if len(referred) != len(key["constrained_columns"]) or not set(referred) <= set(parent.column_names):
        return None
    options = key.get("options", {})
    return ForeignKeyConstraint(
        table=table.name,
        columns=tuple(key["constrained_columns"]),
        parent=parent.name,
        parent_columns=tuple(referred),
        name=key["name"],
        on_delete=options.get("ondelete"),
        on_update=options.get("onupdate"),
        deferrable=options.get("deferrable"),
        initially=options.get("initially"),
    )
