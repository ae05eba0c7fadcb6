"""Parquet and JSON Lines, whose cells carry their own types."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rowmint.errors import RowmintError
from rowmint.sources.formats import opener

BATCH_ROWS = 100_000


def from_arrow(table: pa.Table) -> pd.DataFrame:
    """Integers and booleans with gaps become nullable, not floats or objects."""
    frame = table.to_pandas()
    for at, name in enumerate(frame.columns):
        column = table[name] if table.column_names.count(name) == 1 else None
        if column and column.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)):
            nullable = str(column.type).replace("uint", "UInt").replace("int", "Int").replace("bool", "boolean")
            frame.isetitem(
                at, column.to_pandas(types_mapper={column.type: pd.api.types.pandas_dtype(nullable)}.get).array
            )
    return frame


def read_parquet(path: Path) -> Iterator[pd.DataFrame]:
    import pyarrow.dataset

    dataset = pyarrow.dataset.dataset(path, format="parquet", partitioning="hive")
    if not dataset.files:
        raise RowmintError("the folder holds no Parquet files.")
    for batch in dataset.to_batches(batch_size=BATCH_ROWS, batch_readahead=1, fragment_readahead=1):
        yield from_arrow(pa.Table.from_batches([batch]))


def write_parquet(tables: Iterable[pd.DataFrame], path: Path) -> None:
    arrows = (
        pa.Table.from_pandas(table.apply(_storable) if len(table) else table, preserve_index=False) for table in tables
    )
    first = next(arrows)
    schema = pa.schema([field.with_type(_roomy(field.type)) for field in first.schema], first.schema.metadata)
    with pq.ParquetWriter(path, schema) as writer:
        for arrow in chain([first], arrows):
            writer.write_table(arrow.cast(schema))


def _storable(values: pd.Series) -> pd.Series:
    """Parquet has no categories of intervals."""
    banded = isinstance(values.dtype, pd.CategoricalDtype) and isinstance(values.cat.categories, pd.IntervalIndex)
    return values.cat.rename_categories(str) if banded else values


def _roomy(kind: pa.DataType) -> pa.DataType:
    """A type that also holds what later batches may bring."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), kind.value_type, kind.ordered)
    return pa.decimal128(38, kind.scale) if pa.types.is_decimal128(kind) else kind


def read_jsonl(path: Path, encoding: str | None) -> Iterator[pd.DataFrame]:
    with opener(path)(path, "rt", encoding=encoding or "utf-8-sig") as file:
        records = (_record(number, line) for number, line in enumerate(file, 1) if line.strip())
        while batch := list(islice(records, BATCH_ROWS)):
            yield pd.DataFrame(batch, dtype=object)


def _record(number: int, line: str) -> dict[str, object]:
    try:
        record = json.loads(line)
    except json.JSONDecodeError:
        record = None
    if not isinstance(record, dict):
        raise RowmintError(f"line {number} is not a JSON object. JSON Lines holds one object on each line.")
    return record


def write_jsonl(tables: Iterable[pd.DataFrame], file: IO[str]) -> None:
    for table in tables:
        for record in table.astype(object).where(table.notna(), None).to_dict("records"):
            file.write(json.dumps(record, ensure_ascii=False, default=str) + "\n")
