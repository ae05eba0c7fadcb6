"""Between a database's values and Arrow's."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rowmint.sources.databases.catalog import ColumnDefinition, Family, TableDefinition

MAX_PRECISION = 38
FAMILIES: dict[Family, Any] = {
    "integer": pa.types.is_integer,
    "float": pa.types.is_floating,
    "decimal": pa.types.is_decimal,
    "boolean": pa.types.is_boolean,
    "date": pa.types.is_date,
    "datetime": pa.types.is_timestamp,
    "time": pa.types.is_time,
    "binary": lambda kind: pa.types.is_binary(kind) or pa.types.is_large_binary(kind),
}


def arrow_type(column: ColumnDefinition) -> pa.DataType:
    if (
        column.family == "decimal"
        and column.precision
        and 0 <= (column.scale or 0) <= column.precision <= MAX_PRECISION
    ):
        return pa.decimal128(column.precision, column.scale or 0)
    types = {
        "integer": pa.int64(),
        "float": pa.float64(),
        "decimal": pa.float64(),
        "boolean": pa.bool_(),
        "date": pa.date32(),
        "datetime": pa.timestamp("us", "UTC" if column.has_zone else None),
        "binary": pa.large_binary(),
    }
    return types.get(str(column.family), pa.large_string())


def as_array(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """A driver's values. A column of SQLite may mix numbers with text, and a decimal may be read as a float."""
    convert: Any = {pa.large_string(): str, pa.float64(): float, pa.large_binary(): _as_bytes}.get(kind)
    return pa.array([None if each is None else convert(each) for each in values] if convert else values, kind)


def _as_bytes(value: object) -> bytes:
    return bytes(value) if isinstance(value, bytes | memoryview) else str(value).encode()


def typed_like(column: ColumnDefinition, kind: pa.DataType) -> ColumnDefinition:
    """A column that declares no type, with the one that holds its values."""
    family = next((family for family, holds in FAMILIES.items() if holds(kind)), "text")
    digits = {"precision": MAX_PRECISION, "scale": kind.scale} if family == "decimal" else {}
    return column.model_copy(update={"family": family, "has_zone": bool(getattr(kind, "tz", None)), **digits})


def storable(batch: pa.Table, table: TableDefinition) -> pa.Table:
    """The columns that a database does not compute, with whole numbers as integers and days as dates."""

    def cast(values: pa.ChunkedArray, column: ColumnDefinition) -> pa.ChunkedArray:
        if column.family == "integer" and pa.types.is_floating(values.type) and _all_equal(values, pc.trunc(values)):
            return values.cast(pa.int64())
        if column.family == "date" and pa.types.is_timestamp(values.type):
            return values.cast(pa.date32())
        return (
            values.cast(pa.timestamp("us", values.type.tz), safe=False)
            if pa.types.is_timestamp(values.type)
            else values
        )

    written = [each for each in table.columns if each.name in batch.column_names and not each.is_computed]
    return pa.table({column.name: cast(batch[column.name], column) for column in written})


def _all_equal(one: pa.ChunkedArray, other: pa.ChunkedArray) -> bool:
    return pc.all(pc.equal(one, other), min_count=0).as_py()
