"""The commands that start from a real table."""

import logging
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import rowmint
from rowmint.cli import display, evidence
from rowmint.cli import options as o
from rowmint.errors import RowmintError

log = logging.getLogger("rowmint")


def synth(
    table: o.Source,
    out: o.Target,
    *,
    rows: o.Rows = None,
    people: o.People = None,
    scale: o.Scale = None,
    save: Annotated[Path | None, Option(metavar="MODEL", help="Also save the model.")] = None,
    judging: evidence.Judging,
    planning: o.Planning,
    training: o.Training,
    reading: o.Reading,
) -> None:
    """Learn a table or a database and write a synthetic one."""
    from rowmint.cli import inputs
    from rowmint.sources.tables import is_database

    source = table
    if is_database(table, **reading.arguments()):
        if rows is not None:
            raise RowmintError("A database is sized by --scale or --people, and not by --rows.")
        o.check_outputs([table, out], None, save, judging.report)
        table = inputs.checked_database(table, planning, reading, out)
    else:
        o.check_outputs([table], out, save, judging.report, rows=rows)
        table = inputs.checked_table(table, planning, reading)
        if rows is None and people is None:
            inputs.check_room(table, out, scale)
    model = rowmint.Synthesizer(**training.arguments(planning), **planning.arguments())
    parts = evidence.split(table, judging, planning, reading)
    model.fit(parts.learnt if parts else table, **reading.arguments())
    if not _is_first_process():
        return
    if save:
        model.save(save)
    written = model.sample_to(out, rows, people=people, scale=scale)
    display.summary(model.describe())
    log.info("Wrote %s rows to %s.", f"{written:,}", out)
    if parts:
        evidence.report_on(model, parts, source, out, judging, reading)


def fit(
    table: o.Source,
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The model file to write.")],
    *,
    resume: Annotated[bool, Option("--resume", help="Go on from where a stopped fit left off.")] = False,
    planning: o.Planning,
    training: o.Training,
    reading: o.Reading,
) -> None:
    """Learn a table or a database and save the model."""
    from rowmint.cli import inputs
    from rowmint.sources.tables import is_database

    checkpoint = Path(f"{out}.checkpoint")
    o.check_outputs([table], None, out, checkpoint)
    checked = inputs.checked_database if is_database(table, **reading.arguments()) else inputs.checked_table
    table = checked(table, planning, reading)
    model = rowmint.Synthesizer(**training.arguments(planning), **planning.arguments())
    model.fit(table, checkpoint=checkpoint, resume=resume, **reading.arguments())
    if _is_first_process():
        model.save(out)
        checkpoint.unlink(missing_ok=True)
        display.summary(model.describe())
        log.info("Saved the model to %s.", out)


def inspect(
    path: Annotated[Any, Argument(parser=o.source, metavar="SOURCE-OR-MODEL")],
    *,
    json: o.Json = False,
    planning: o.Planning,
    reading: o.Reading,
) -> None:
    """Show who the people are, the columns' kinds, protection and relations; or a database's tables and links."""
    description = rowmint.inspect(path, **planning.arguments(), **reading.arguments())
    show = display.tables if "tables" in description else display.columns
    (display.as_json if json else show)(description)


def _is_first_process() -> bool:
    from rowmint.training import Processes

    return Processes.from_environment().is_first
