"""The list of commands."""

from typing import Annotated

import typer
from typer import Option

from rowmint.cli.evidence import evaluate
from rowmint.cli.fitting import fit, inspect, synth
from rowmint.cli.options import grouped
from rowmint.cli.sampling import impute, predict, sample

app = typer.Typer(
    help="Turn a real table or database into a synthetic one that looks the same and gives away nobody.",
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


for command in (synth, fit, sample, impute, predict, inspect, evaluate):
    app.command()(grouped(command))
