"""The commands."""

import logging
import re
import secrets
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import rowmint
from rowmint.cli import display
from rowmint.cli import options as o
from rowmint.errors import RowmintError

if TYPE_CHECKING:
    from rowmint.synthesizer import Synthesizer

log = logging.getLogger("rowmint")
app = typer.Typer(
    help="Turn a real table into a synthetic one that looks the same and gives away no real row.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"rowmint {version('rowmint')}")
        raise typer.Exit


@app.callback()
def common(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


@app.command()
def synth(
    table: o.Table,
    out: o.Out,
    rows: o.Rows = None,
    save: Annotated[Path | None, Option(metavar="MODEL", help="Also save the model.")] = None,
    report: o.Report = None,
    seed: o.Seed = None,
    target: o.Target = None,
    engine: o.EngineName = "compact",
    column: o.Kinds = None,
    rule: o.Rules = None,
    no_protect: o.NoProtect = False,
    max_time: o.MaxTime = None,
    device: o.Device = None,
    settings: o.Settings = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
) -> None:
    """Learn a table and write a synthetic one."""
    _check_outputs([table], out, save, report)
    model = _synthesizer(engine, settings, target, seed, column, rule, no_protect, max_time, device)
    reading = o.reading(encoding, sheet, decimal, day_first)
    learnt: Any = table
    if report:
        from rowmint.evaluation import hold_out
        from rowmint.files import Source

        learnt, holdout, total = hold_out(Source(table, **reading))
        rows = total if rows is None else rows
    model.fit(learnt, **reading)
    if not _is_first_process():
        return
    if save:
        model.save(save)
    model.sample_to(out, rows)
    description = model.describe()
    log.info("Wrote %s rows to %s.", f"{description['rows'] if rows is None else rows:,}", out)
    display.protection(description)
    if report:
        evaluation = rowmint.evaluate(
            learnt, out, holdout=holdout, target=target, columns=model.columns, encoding=encoding
        )
        evaluation.to_html(report)
        log.info("%s\nWrote the report to %s.", evaluation, report)


@app.command()
def fit(
    table: o.Table,
    out: Annotated[Path, Option("--out", "-o", metavar="MODEL", help="The model file to write.")],
    resume: Annotated[bool, Option("--resume", help="Go on from where a stopped fit left off.")] = False,
    seed: o.Seed = None,
    target: o.Target = None,
    engine: o.EngineName = "compact",
    column: o.Kinds = None,
    rule: o.Rules = None,
    no_protect: o.NoProtect = False,
    max_time: o.MaxTime = None,
    device: o.Device = None,
    settings: o.Settings = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
) -> None:
    """Learn a table and save the model."""
    checkpoint = Path(f"{out}.checkpoint")
    _check_outputs([table], None, out, checkpoint)
    model = _synthesizer(engine, settings, target, seed, column, rule, no_protect, max_time, device)
    model.fit(table, checkpoint=checkpoint, resume=resume, **o.reading(encoding, sheet, decimal, day_first))
    if _is_first_process():
        model.save(out)
        checkpoint.unlink(missing_ok=True)
        log.info("Saved the model to %s.", out)
        display.protection(model.describe())


@app.command()
def sample(
    model: o.Model,
    out: o.Out,
    rows: o.Rows = None,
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
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Write new rows from a saved model."""
    _check_outputs([model, given], out)
    if shard is not None and not re.fullmatch(r"[0-9]+/[0-9]+", shard):
        raise RowmintError(f"--shard takes I/N, such as 2/8; got {shard!r}.")
    rowmint.load(model, device).set_options(**o.pairs("--set", settings, last=False)).sample_to(
        out,
        rows,
        where=where,
        given=given,
        balance=balance,
        shares=o.pairs("--share", share) or None,
        shard=shard and tuple(map(int, shard.split("/"))),
        seed=secrets.randbits(52) if seed is None and shard is None else seed,  # shards share the model's own seed
        reading=o.reading(encoding, sheet, None, None),
    )
    log.info("Wrote %s.", out)


@app.command()
def impute(
    model: o.Model,
    table: o.Table,
    out: o.Out,
    draw: Annotated[bool, Option("--draw", help="Draw each value, in place of the most likely one.")] = False,
    seed: o.Seed = None,
    device: o.Device = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Fill a table's missing cells."""
    _check_outputs([model, table], out)
    seed = secrets.randbits(52) if seed is None else seed
    rowmint.load(model, device).impute_to(out, table, draw=draw, seed=seed, encoding=encoding, sheet=sheet)
    log.info("Wrote %s.", out)


@app.command()
def predict(
    model: o.Model,
    table: o.Table,
    out: o.Out,
    device: o.Device = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Write a table with the model's target predicted for each row."""
    _check_outputs([model, table], out)
    rowmint.load(model, device).predict_to(out, table, encoding=encoding, sheet=sheet)
    log.info("Wrote %s. It holds real data: only the target is new.", out)


@app.command()
def inspect(
    path: Annotated[Path, Argument(metavar="TABLE-OR-MODEL")],
    json: o.Json = False,
    target: o.Target = None,
    column: o.Kinds = None,
    rule: o.Rules = None,
    no_protect: o.NoProtect = False,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
) -> None:
    """Show each column's kind and protection, and the relations between columns."""
    choices = {"target": target, "columns": o.pairs("--column", column), "rules": rule or [], "protect": not no_protect}
    description = rowmint.inspect(path, **choices | o.reading(encoding, sheet, decimal, day_first))
    (display.as_json if json else display.columns)(description)


@app.command()
def evaluate(
    real: Annotated[Path, Argument(help="The rows that the generator learnt from.")],
    fake: Annotated[Path, Argument(help="Any generator's output.")],
    holdout: Annotated[Path | None, Option(metavar="TABLE", help="Real rows that the generator never saw.")] = None,
    target: Annotated[str | None, Option(metavar="COLUMN", help="The column that models will predict.")] = None,
    key: Annotated[list[str] | None, Option(metavar="COLUMN", help="A column that an attacker knows.")] = None,
    sensitive: Annotated[list[str] | None, Option(metavar="COLUMN", help="A column that the attacker wants.")] = None,
    column: o.Kinds = None,
    json: o.Json = False,
    report: o.Report = None,
    strict: Annotated[bool, Option("--strict", help="Exit with status 3 if a verdict is fail.")] = False,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
    decimal: o.Decimal = None,
    day_first: o.DayFirst = None,
) -> None:
    """Judge a synthetic table's fidelity, utility and privacy."""
    _check_outputs([real, fake, holdout], None, report)
    choices = {
        "target": target,
        "keys": key or [],
        "sensitive": sensitive or [],
        "columns": o.pairs("--column", column),
    }
    evaluation = rowmint.evaluate(
        real, fake, holdout=holdout, **choices | o.reading(encoding, sheet, decimal, day_first)
    )
    if json:
        display.as_json(evaluation.to_dict())
    else:
        print(evaluation)
    if report:
        evaluation.to_html(report)
        log.info("Wrote the report to %s.", report)
    if strict and evaluation.failed:
        raise typer.Exit(3)


def _check_outputs(inputs: list[Path | None], table: Path | None, *others: Path | None) -> None:
    from rowmint.files import check_output, check_table_output

    if table:
        check_table_output(table, *inputs)
    for at, path in enumerate(others):
        if path:
            check_output(path, *inputs, table, *others[:at])


def _synthesizer(
    engine: str,
    settings: list[str] | None,
    target: str | None,
    seed: int | None,
    kinds: list[str] | None,
    rules: list[str] | None,
    no_protect: bool,
    max_time: float | None,
    device: str | None,
) -> "Synthesizer":
    from rowmint.engines import options_for

    options = options_for(engine, o.pairs("--set", settings, last=False))
    choices: dict[str, Any] = {"columns": o.pairs("--column", kinds), "rules": rules, "protect": not no_protect}
    return rowmint.Synthesizer(options, target=target, seed=seed, max_time=max_time, device=device, **choices)


def _is_first_process() -> bool:
    from rowmint.training import Processes

    return Processes.from_environment().is_first
