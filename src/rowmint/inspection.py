"""Looking at a table or a model without training anything."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from rowmint import storage
from rowmint.columns import Name
from rowmint.columns.infer import typed_table
from rowmint.errors import RowmintError
from rowmint.plan import Plan
from rowmint.plan_file import write_plan
from rowmint.privacy import MIN_HOLDERS
from rowmint.sources import Reading, Source, TableLike, check_output
from rowmint.sources.databases.address import address_of
from rowmint.sources.tables import is_database, read_database
from rowmint.table.metadata import Metadata


def read_table(table: TableLike, **reading: Unpack[Reading]) -> pd.DataFrame:
    """A file such as CSV, Excel, Parquet, JSON or Stata, with each column in its natural type.

    Args:
        table: The path of a file or of a folder of Parquet parts, or a table in memory.
        **reading: Answers to what a file leaves open: its `encoding`, a workbook's `sheet`, a database's `table_name`,
            the `decimal` mark, whether dates are `day_first`, and that the first row is a `header`.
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
    epsilon: float | None = None,
    delta: float | None = None,
    bounds: Mapping[Name, Any] | None = None,
    primary_keys: str | Sequence[str] | None = None,
    foreign_keys: str | Sequence[str] | None = None,
    plan: str | os.PathLike[str] | None = None,
    **reading: Unpack[Reading],
) -> dict[str, Any]:
    """What rowmint makes of a table, or has made of one. Nothing is trained.

    Args:
        table: Whatever `Synthesizer.fit` takes, or the path of a model file.
        target, columns, rules, protect, entity, time, keep, drop, min_holders, epsilon, delta, bounds, primary_keys,
            foreign_keys: As for `Synthesizer`. No budget is spent, so what this says of a table is not private.
        plan: A TOML file of such choices. If there is none yet, it is written with every decision.
        **reading: As for `read_table`.

    Returns:
        The count of `rows`, who the `people` are, the `target`, each of the `columns` with its kind, the reason and
        its protection, the `relations` within a row, and those among a person's rows as `histories`. For a model, also
        its `engine` and `options`.
        For a database, its `tables` with their keys and roles, its `links`, the paths in `agreements`, and
        `questions` about doubtful links.
    """
    path = address_of(table) if isinstance(table, str | os.PathLike) else None
    if isinstance(path, Path) and (path.suffix == ".rowmint" or storage.is_stored(path)):
        return _inspect_model(path)
    new_file = Path(plan) if plan and not Path(plan).expanduser().exists() else None
    if new_file:
        check_output(new_file)
    privacy = {"protect": protect, "entity": entity, "keep": keep, "drop": drop, "min_holders": min_holders}
    budget = {"epsilon": epsilon, "delta": delta, "bounds": bounds}
    keys = {"primary_keys": primary_keys, "foreign_keys": foreign_keys}
    chosen = Plan.of(
        None if new_file else plan, target=target, time=time, columns=columns, rules=rules, **privacy, **budget, **keys
    )
    choices = chosen.choices()
    # Each branch imports its own layer, since all of them take a second to load.
    if chosen.epsilon is not None:
        from rowmint.private.public import PublicTable, one_table

        source = one_table(table, reading)
        public = PublicTable.of(real := source.whole(), source, chosen)
        description, choices = public.describe(real), choices | public.choices()
        logging.getLogger("rowmint").info("No budget is spent here: this describes the real table, and is not private.")
    elif is_database(table, **reading):
        from rowmint.database import find_structure

        database = read_database(table, [str(name) for name in chosen.drop], **reading)
        description = find_structure(database, chosen)[0].describe()
    else:
        description = _inspect_table(Source(table, **reading), chosen)
    if new_file:
        write_plan(new_file, choices, description)
        logging.getLogger("rowmint").info("Wrote the plan to %s.", new_file)
    return description


def _inspect_table(source: Source, plan: Plan) -> dict[str, Any]:
    metadata, real = Metadata.fit(source, plan)
    histories = []
    if metadata.schema.entity.has_histories:
        from rowmint.related.layout import Layout, describe_levels

        layout = Layout.of(metadata.schema, real.values)
        histories = describe_levels(metadata.schema, layout.levels, list(layout.courses(metadata.rules)))
    return metadata.describe() | {"histories": histories}


def _inspect_model(path: Path) -> dict[str, Any]:
    with storage.opened(path, "model") as (document, _):
        engine = {"engine": document["engine"], "options": document["options"]}
        if "database" in document:
            return document["database"]["description"] | engine
        histories = document["histories"]["relations"] if document.get("histories") else []
        return Metadata.load(document["table"]["metadata"]).describe() | {"histories": histories} | engine
