"""A Parquet file, or a folder of the parts of one table."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rowmint.errors import RowmintError
from rowmint.sources.arrow import BATCH_ROWS, to_frame, to_tables
from rowmint.sources.cells import TEXT
from rowmint.sources.files import TableFile
from rowmint.sources.limits import check_width

# These keep a log of which parts are current, and leave the others in the folder.
LOGGED_TABLES = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read(path: Path) -> Iterator[pd.DataFrame]:
    parts = _parts(path) if path.is_dir() else [path]
    schema = _common_schema(parts)
    partitions = _partitions([part.relative_to(path) for part in parts])
    for at, part in enumerate(parts):
        with _open(part) as file:
            saved, start = _with_pandas_notes(schema, file.schema_arrow), 0
            for batch in file.iter_batches(BATCH_ROWS):
                columns = [_conformed(batch, field) for field in schema]
                frame = to_frame(pa.table(columns, schema=saved), start)
                start += len(batch)
                for key, values in partitions.items():
                    if key not in frame:
                        frame[key] = values.take([at] * len(frame))
                yield frame


def write(frames: Iterable[pd.DataFrame], file: IO[bytes]) -> None:
    tables = to_tables(frames)
    first = next(tables)
    with pq.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)


def _open(part: Path) -> pq.ParquetFile:
    return pq.ParquetFile(part, coerce_int96_timestamp_unit="us")  # nanoseconds do not reach Spark's 9999-12-31


def _parts(folder: Path) -> list[Path]:
    for pattern, kind in LOGGED_TABLES.items():
        if any(folder.rglob(pattern)):
            raise RowmintError(f"it is {kind} table, whose folder also holds deleted rows. Export it as plain Parquet.")
    parts = [
        path
        for path in sorted(folder.rglob("*"))
        if not any(name.startswith((".", "_")) and "=" not in name for name in path.relative_to(folder).parts)
        and path.is_file()
        and TableFile.at(path).format == "parquet"
    ]
    if not parts:
        raise RowmintError("the folder holds no Parquet files.")
    return parts


def _common_schema(parts: list[Path]) -> pa.Schema:
    """Every column of any part, in a type that holds its values in all of them."""
    types: dict[str, list[pa.DataType]] = defaultdict(list)
    filled: dict[str, list[pa.DataType]] = defaultdict(list)
    for part in parts:
        with _open(part) as file:
            schema = file.schema_arrow
            check_width(len(schema))
            if len(parts) == 1:
                return schema
            empty = _empty_columns(file.metadata)
        if len(types.keys() & schema.names) < min(len(types), len(schema)) / 2:
            raise RowmintError(f"{part.name} has other columns than {parts[0].name}. Give one table at a time.")
        for field in schema:
            types[field.name].append(field.type)
            if field.name not in empty:  # the type of an empty column is only its writer's guess
                filled[field.name].append(field.type)
    fields = [pa.field(name, _common_type(name, filled[name] or kinds[:1])) for name, kinds in types.items()]
    return pa.schema(fields)


def _empty_columns(metadata: pq.FileMetaData) -> set[str]:
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    return {
        metadata.schema.column(at).path
        for at in range(metadata.num_columns)
        if all(getattr(group.column(at).statistics, "null_count", 0) == group.num_rows for group in groups)
    }


def _common_type(name: str, kinds: list[pa.DataType]) -> pa.DataType:
    if len(set(kinds)) == 1:
        return kinds[0]
    if all(map(pa.types.is_dictionary, kinds)):
        return pa.dictionary(pa.int32(), _common_type(name, [kind.value_type for kind in kinds]), kinds[0].ordered)
    values = {kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds}
    if any(map(pa.types.is_timestamp, values)):  # a day is its midnight
        values = {kind for kind in values if not pa.types.is_date(kind)}
    try:
        return pa.unify_schemas([pa.schema({name: kind}) for kind in values], promote_options="permissive")[0].type
    except pa.ArrowException:
        listing = " and ".join(sorted(map(str, values)))
        raise RowmintError(f"its parts hold the column {name!r} as {listing}. Give it one type.") from None


def _with_pandas_notes(common: pa.Schema, own: pa.Schema) -> pa.Schema:
    """The common schema, with what pandas noted of a part's own index and of the columns that keep their type."""
    noted = own.pandas_metadata
    if not noted or common.equals(own):
        return common.with_metadata(own.metadata or {})
    same = {field.name for field in own if field.type == common.field(field.name).type}
    columns = [column for column in noted["columns"] if column["field_name"] in same]
    return common.with_metadata({"pandas": json.dumps(noted | {"columns": columns})})


def _conformed(batch: pa.RecordBatch, field: pa.Field) -> pa.Array:
    if field.name not in batch.schema.names or batch[field.name].null_count == len(batch):
        return pa.nulls(len(batch), field.type)
    return batch[field.name].cast(field.type)


def _partitions(parts: list[Path]) -> dict[str, Any]:
    """For each key in folder names such as `year=2024`, its value in each part. A leading zero makes a code."""
    folders = [dict(name.split("=", 1) for name in part.parent.parts if "=" in name) for part in parts]
    partitions = {}
    for key in dict.fromkeys(chain(*folders)):
        written = [folder.get(key, NULL_PARTITION) for folder in folders]
        values = pd.array([None if each == NULL_PARTITION else unquote(each) for each in written], TEXT)
        if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", value) for value in values.dropna()):
            values = values.astype("Int64" if NULL_PARTITION in written else "int64")
        partitions[unquote(key)] = values
    return partitions
