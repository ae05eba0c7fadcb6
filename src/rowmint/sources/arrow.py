"""Arrow tables as DataFrames and back, and Feather, which is Arrow in a file."""

import json
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rowmint.sources.cells import NULLABLE, TEXT
from rowmint.sources.limits import check_width

BATCH_ROWS = 100_000
UNNAMED_INDEX = "__index_level_"


def to_frame(table: pa.Table, start: int = 0) -> pd.DataFrame:
    """A saved pandas index becomes columns. `start` is the place of the first row among those that were saved."""
    check_width(table.num_columns)
    saved = table.schema.pandas_metadata or {}
    if saved:
        levels = saved["index_columns"]
        columns = [
            each | {"name": each["field_name"]} if each.get("field_name") in levels else each
            for each in saved["columns"]
        ]
        table = table.replace_schema_metadata({"pandas": json.dumps(saved | {"index_columns": [], "columns": columns})})
    frame = table.to_pandas()
    if isinstance(frame.columns, pd.MultiIndex):
        frame.columns = table.column_names
    for at, column in enumerate(table.columns):
        # Integers and booleans with gaps become nullable, not floats or objects.
        if column.null_count and (nullable := NULLABLE.get(str(column.type))):
            mapper = {column.type: pd.api.types.pandas_dtype(nullable)}.get
            frame.isetitem(at, column.to_pandas(types_mapper=mapper).array)
    for level in reversed(saved.get("index_columns", [])):
        _lead_with_index(frame, level, start)
    return frame


def with_plain_uuids(frame: pd.DataFrame) -> pd.DataFrame:
    """Arrow's UUIDs as Python's. pandas can hold them, and do little else."""
    places = [at for at, dtype in enumerate(frame.dtypes) if getattr(dtype, "pyarrow_dtype", None) == pa.uuid()]
    frame = frame.copy(deep=False) if places else frame
    for at in places:
        frame.isetitem(at, np.array(pa.array(frame.iloc[:, at]).to_pylist(), object))
    return frame


def _lead_with_index(frame: pd.DataFrame, level: str | dict[str, Any], start: int) -> None:
    if isinstance(level, dict):  # a range, of which only the ends are saved
        if level["name"] is not None and level["name"] not in frame:
            frame.insert(0, level["name"], level["start"] + level["step"] * np.arange(start, start + len(frame)))
    elif level in frame:
        values = frame.pop(level)
        if not level.startswith(UNNAMED_INDEX):
            frame.insert(0, level, values)
        elif values.dtype.kind not in "iu":  # unnamed integers only number the rows
            number = level.removeprefix(UNNAMED_INDEX).rstrip("_")
            frame.insert(0, "index" if number == "0" and "index" not in frame else f"level_{number}", values)


def to_tables(frames: Iterable[pd.DataFrame]) -> Iterator[pa.Table]:
    """Arrow tables of one schema."""
    schema = None
    for frame in frames:
        table = pa.Table.from_pandas(frame.apply(_storable) if len(frame) else frame, preserve_index=False)
        fields = [field.with_type(_roomy(field.type)) for field in table.schema]
        schema = schema or pa.schema(fields, table.schema.metadata)
        yield table.cast(schema)


def _storable(values: pd.Series) -> pd.Series:
    """Arrow has no sparse columns, Parquet no categories of intervals, and few readers of either know UUIDs."""
    if isinstance(values.dtype, pd.SparseDtype):
        return values.sparse.to_dense()
    if values.dtype == object and any(isinstance(cell, uuid.UUID) for cell in values.dropna()[:1]):
        return values.astype(TEXT)
    banded = isinstance(values.dtype, pd.CategoricalDtype) and isinstance(values.cat.categories, pd.IntervalIndex)
    return values.cat.rename_categories(str) if banded else values


def _roomy(kind: pa.DataType) -> pa.DataType:
    """A type that also holds what later batches may bring."""
    if pa.types.is_dictionary(kind):
        return pa.dictionary(pa.int32(), kind.value_type, kind.ordered)
    return pa.decimal128(38, kind.scale) if pa.types.is_decimal128(kind) else kind


def read_feather(path: Path) -> Iterator[pd.DataFrame]:
    with pa.OSFile(str(path)) as file:
        reader, start = pa.ipc.open_file(file), 0
        check_width(len(reader.schema))
        for batch in map(reader.get_batch, range(reader.num_record_batches)):
            yield to_frame(pa.table(batch), start)
            start += len(batch)


def write_feather(frames: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    """All batches are held at once, since the file has one list of categories for them all."""
    table = pa.concat_tables(to_tables(frames)).unify_dictionaries()
    with pa.ipc.new_file(file, table.schema, options=pa.ipc.IpcWriteOptions(compression="lz4")) as writer:
        writer.write_table(table, BATCH_ROWS)
