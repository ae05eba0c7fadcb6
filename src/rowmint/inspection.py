"""Looking at a table or a model without training anything."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from rowmint import storage
from rowmint.blueprint import Blueprint
from rowmint.columns import Name
from rowmint.columns.infer import typed_table
from rowmint.errors import RowmintError
from rowmint.files import Reading, Source, TableLike


def read_table(table: TableLike, **reading: Unpack[Reading]) -> pd.DataFrame:
    """A CSV, TSV, Excel, Parquet or JSON Lines file, with each column in its natural type."""
    frame = typed_table(Source(table, **reading))
    if frame.columns.empty:
        raise RowmintError(f"The table {table} is empty. Give one with a header and some rows.")
    return frame


def inspect(
    table: TableLike,
    *,
    target: Name | None = None,
    columns: Mapping[Name, str] | None = None,
    rules: Sequence[str] = (),
    protect: bool = True,
    **reading: Unpack[Reading],
) -> dict[str, Any]:
    """Each column's kind, the reason and its protection, and the relations, of a table or of a model file."""
    source = Source(table, **reading)
    if source.path and (source.path.suffix == ".rowmint" or storage.is_stored(source.path)):
        return _inspect_model(source.path)
    return Blueprint.fit(source, columns or {}, target, rules, protect)[0].describe()


def _inspect_model(path: Path) -> dict[str, Any]:
    with storage.opened(path, "model") as (document, _):
        engine = {"engine": document["engine"], "options": document["options"]}
        return Blueprint.model_validate(document["blueprint"]).describe() | engine
