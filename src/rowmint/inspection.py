"""Looking at a table or a model without training anything."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from rowmint import storage
from rowmint.columns import Name
from rowmint.columns.infer import typed_table
from rowmint.errors import RowmintError
from rowmint.plan import Plan
from rowmint.privacy import MIN_HOLDERS
from rowmint.sources import Reading, Source, TableLike
from rowmint.table.metadata import Metadata


def read_table(table: TableLike, **reading: Unpack[Reading]) -> pd.DataFrame:
    """A CSV, TSV, Excel, Parquet or JSON Lines file, with each column in its natural type.

    Args:
        table: The path of a file or of a folder of Parquet parts, or a table in memory.
        **reading: Answers to what a file leaves open: its `encoding`, a workbook's `sheet`, the `decimal` mark, and
            whether dates are `day_first`.
    """
    frame = typed_table(Source(table, **reading))
    if frame.columns.empty:
        raise RowmintError(f"The table {table} is empty. Give one with a header and some rows.")
    return frame


def inspect(
    table: TableLike,
    *,
    target: Name | None = None,
    columns: Mapping[Name, str] | None = None,
    rules: Sequence[str] | None = None,
    protect: bool = True,
    entity: Name | Sequence[Name] | None = None,
    time: Name | None = None,
    keep: Name | Sequence[Name] | None = None,
    drop: Name | Sequence[Name] | None = None,
    min_holders: int = MIN_HOLDERS,
    **reading: Unpack[Reading],
) -> dict[str, Any]:
    """What rowmint makes of a table, or has made of one. Nothing is trained.

    Args:
        table: Whatever `Synthesizer.fit` takes, or the path of a model file.
        target, columns, rules, protect, entity, time, keep, drop, min_holders: As for `Synthesizer`.
        **reading: As for `read_table`.

    Returns:
        The count of `rows`, who the `people` are, the `target`, each of the `columns` with its kind, the reason and
        its protection, and the `relations`. For a model, also its `engine` and `options`.
    """
    source = Source(table, **reading)
    if source.path and (source.path.suffix == ".rowmint" or storage.is_stored(source.path)):
        return _inspect_model(source.path)
    privacy = {"protect": protect, "entity": entity, "keep": keep, "drop": drop, "min_holders": min_holders}
    plan = Plan.of(target=target, time=time, columns=columns, rules=rules, **privacy)
    return Metadata.fit(source, plan)[0].describe()


def _inspect_model(path: Path) -> dict[str, Any]:
    with storage.opened(path, "model") as (document, _):
        engine = {"engine": document["engine"], "options": document["options"]}
        return Metadata.load(document["table"]["metadata"]).describe() | engine
