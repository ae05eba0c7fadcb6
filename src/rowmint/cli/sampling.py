"""The commands that start from a saved model."""

import logging
import re
import secrets
from pathlib import Path
from typing import Annotated

from typer import Option

import rowmint
from rowmint.cli import options as o
from rowmint.errors import RowmintError

log = logging.getLogger("rowmint")


def sample(
    model: o.Model,
    out: o.Target,
    *,
    rows: o.Rows = None,
    people: o.People = None,
    scale: o.Scale = None,
    seed: o.Seed = None,
    where: Annotated[
        str | None, Option(metavar="EXPR", help="A condition, such as \"age >= 40 and sex == 'F'\".")
    ] = None,
    given: Annotated[Path | None, Option(metavar="TABLE", help="Some columns, to complete row for row.")] = None,
    balance: Annotated[str | None, Option(metavar="COLUMN", help="Give this column's classes equal shares.")] = None,
    share: Annotated[list[str] | None, Option(metavar="CLASS=SHARE", help="With --balance: a stated share.")] = None,
    shard: Annotated[str | None, Option(metavar="I/N", help="Write only part I of N of the rows.")] = None,
    device: o.Device = None,
    settings: o.Settings = None,
    reading: o.Reading,
) -> None:
    """Write new rows from a saved model."""
    if shard is not None and not re.fullmatch(r"[0-9]+/[0-9]+", shard):
        raise RowmintError(f"--shard takes I/N, such as 2/8; got {shard!r}.")
    if rows and not shard and Path(str(out)).suffix.lower() == ".xlsx":  # before torch is loaded
        o.check_outputs([model, given], out, rows=rows)
    loaded = rowmint.load(model, device)
    if "tables" not in loaded.describe():  # a database checks its own target
        o.check_outputs([model, given], out, rows=None if shard else rows)
    written = loaded.set_options(**o.pairs("--set", settings, last=False)).sample_to(
        out,
        rows,
        people=people,
        scale=scale,
        where=where,
        given=given,
        balance=balance,
        shares=o.pairs("--share", share) or None,
        shard=shard and tuple(map(int, shard.split("/"))),
        seed=secrets.randbits(52) if seed is None and shard is None else seed,  # shards share the model's own seed
        reading=reading.arguments(),
    )
    log.info("Wrote %s rows to %s.", f"{written:,}", out)


def impute(
    model: o.Model,
    table: o.Table,
    out: o.Out,
    *,
    draw: Annotated[bool, Option("--draw", help="Draw each value, in place of the most likely one.")] = False,
    seed: o.Seed = None,
    device: o.Device = None,
    reading: o.Reading,
) -> None:
    """Fill a table's missing cells."""
    o.check_outputs([model, table], out)
    seed = secrets.randbits(52) if seed is None else seed
    rowmint.load(model, device).impute_to(out, table, draw=draw, seed=seed, **reading.arguments())
    log.info("Wrote %s.", out)


def predict(
    model: o.Model,
    table: o.Table,
    out: o.Out,
    *,
    device: o.Device = None,
    reading: o.Reading,
) -> None:
    """Write a table with the model's target predicted for each row."""
    o.check_outputs([model, table], out)
    rowmint.load(model, device).predict_to(out, table, **reading.arguments())
    log.info("Wrote %s. It holds real data: only the target is new.", out)
