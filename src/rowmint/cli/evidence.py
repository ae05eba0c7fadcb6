"""The `evaluate` command, and the same for what `synth` has written."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import rowmint
from rowmint.cli import display
from rowmint.cli import options as o
from rowmint.errors import RowmintError

if TYPE_CHECKING:
    from rowmint.evaluation import Split

# The choices of a fit that bear on its evaluation too.
SHARED_CHOICES = ("target", "columns", "entity", "time", "keep", "drop", "min_holders", "primary_keys", "foreign_keys")

log = logging.getLogger("rowmint")


@dataclass
class Judging:
    report: o.Report = None
    key: Annotated[o.Names, Option(metavar="COLUMN", help="A column that an attacker knows.")] = None
    sensitive: Annotated[o.Names, Option(metavar="COLUMN", help="A column that the attacker wants.")] = None

    def arguments(self) -> dict[str, Any]:
        return {"keys": self.key or [], "sensitive": self.sensitive or []}


def evaluate(
    real: Annotated[Any, Argument(parser=o.source, help="The rows that the generator learnt from.")],
    fake: Annotated[Any, Argument(parser=o.source, help="Any generator's output.")],
    *,
    holdout: Annotated[Any, Option(parser=o.source, metavar="SOURCE", help="Rows of people it never saw.")] = None,
    json: o.Json = False,
    strict: Annotated[bool, Option("--strict", help="Exit with status 3 if a verdict is fail.")] = False,
    judging: Judging,
    columns: o.Columns,
    reading: o.Reading,
) -> None:
    """Judge a synthetic table's or database's fidelity, utility and privacy."""
    o.check_outputs([real, fake, holdout], None, judging.report)
    choices = judging.arguments() | columns.arguments() | reading.arguments()
    evaluation = rowmint.evaluate(real, fake, holdout=holdout, **choices)
    if json:
        display.as_json(evaluation.to_dict())
    else:
        print(evaluation)
    if judging.report:
        evaluation.to_html(judging.report)
        log.info("Wrote the report to %s.", judging.report)
    if strict and evaluation.failed:
        raise typer.Exit(3)


def split(table: Any, judging: Judging, planning: o.Planning, reading: o.Reading) -> "Split | None":
    """The people to learn from and those to judge by, if a report is wanted. Wrong names fail before training."""
    named = [*(judging.key or []), *(judging.sensitive or [])]
    if not judging.report:
        if named:
            raise RowmintError("--key and --sensitive set the report's attacks. Add --report FILE.html.")
        return None
    from rowmint.evaluation import hold_out
    from rowmint.evaluation.database import hold_out_people
    from rowmint.plan import Plan
    from rowmint.sources import Source
    from rowmint.sources.tables import Database

    plan = Plan.of(**planning.arguments())
    if isinstance(table, Database):
        return hold_out_people(table, plan, named)
    return hold_out(Source(table, **reading.arguments()), plan, named)


def report_on(model: Any, parts: "Split", source: Any, out: Any, judging: Judging, reading: o.Reading) -> None:
    from rowmint.evaluation.inputs import name_of
    from rowmint.plan import Plan

    chosen = Plan.held_by(model).choices()
    choices = {name: chosen[name] for name in SHARED_CHOICES}
    choices |= {"encoding": reading.encoding, "header": True}  # by which the output is read back
    evaluation = rowmint.evaluate(parts.learnt, out, holdout=parts.holdout, **choices, **judging.arguments())
    evaluation.sources = {"real": name_of(source, reading.arguments()), "synthetic": evaluation.sources["synthetic"]}
    description = model.describe()
    settings = {
        "seed": model.seed,
        "protect": chosen["protect"],
        "rules": chosen["rules"] or None,
        "max_time": model.max_time,
    }
    evaluation.model = description | {"settings": {"engine": description["engine"]} | settings | description["options"]}
    evaluation.to_html(judging.report)
    if parts.held and chosen["epsilon"] is None:
        log.info("%s of the people were kept out of training, to judge by.", f"{parts.held:,}")
    log.info("%s\nWrote the report to %s.", evaluation, judging.report)
    if chosen["epsilon"] is not None:
        log.info("These figures and the report read the real data, so they are outside the guarantee.")
