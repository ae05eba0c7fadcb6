"""Batches of several tables, kept on disk until all have come."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.feather

from rowmint.sources.arrow import to_tables


class Spool:
    def __init__(self, folder: Path) -> None:
        self._folder, self._count = folder, 0
        self._files: dict[str, list[Path]] = {}
        self._types: dict[str, dict[str, list[pa.DataType]]] = {}

    def add(self, table: str, rows: pd.DataFrame) -> None:
        [batch] = to_tables([rows.rename(columns=str)])
        plain = [
            getattr(kind, "value_type", kind) if pa.types.is_dictionary(kind) else kind for kind in batch.schema.types
        ]
        batch = batch.cast(pa.schema(zip(batch.column_names, plain)))
        for name, values in zip(batch.column_names, batch.columns):
            types = self._types.setdefault(table, {}).setdefault(name, [])
            types += [values.type] if values.null_count < len(values) else []  # an empty column's is only a guess
        if len(batch):
            self._count += 1
            self._files.setdefault(table, []).append(self._folder / str(self._count))
            pyarrow.feather.write_feather(batch, self._files[table][-1])

    def has_values(self, table: str, column: str) -> bool:
        return bool(self._types.get(table, {}).get(column))

    def type_of(self, table: str, column: str) -> pa.DataType:
        """One that holds the column's values in every batch."""
        schemas = [pa.schema({column: kind}) for kind in self._types.get(table, {}).get(column) or [pa.large_string()]]
        return pa.unify_schemas(schemas, promote_options="permissive")[0].type

    def batches(self, table: str) -> Iterator[pa.Table]:
        """None of them is empty."""
        for path in self._files.get(table, []):
            batch = pyarrow.feather.read_table(path)
            yield pa.table({name: _cast(batch[name], self.type_of(table, name)) for name in batch.column_names})


def _cast(values: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray | pa.Array:
    return pa.nulls(len(values), kind) if values.null_count == len(values) else values.cast(kind)
