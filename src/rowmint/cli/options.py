"""The arguments that commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rowmint.errors import RowmintError


def _fitting(*names: str, **settings: Any) -> Any:
    return Option(*names, **settings, rich_help_panel="Fitting", show_default=False)


def _protection(*names: str, **settings: Any) -> Any:
    return Option(*names, **settings, rich_help_panel="Protection", show_default=False)


def _reading(*names: str, **settings: Any) -> Any:
    return Option(*names, **settings, rich_help_panel="Reading", show_default=False)


def source(text: str) -> Any:
    """A path, or a URL that never shows its password."""
    from rowmint.sources.databases.address import address_of

    return address_of(text)


Table = Annotated[Any, Argument(parser=source, help="A file such as CSV, Excel or Parquet, or - for stdin.")]
Source = Annotated[
    Any,
    Argument(
        parser=source,
        metavar="SOURCE",
        help="A file such as CSV or Excel, - for stdin, or a database's file, folder or URL.",
    ),
]
Model = Annotated[Path, Argument(help="A model file from `rowmint fit`.")]
Out = Annotated[Path, Option("--out", "-o", help="The file to write; its extension sets the format.")]
Target = Annotated[
    Any,
    Option(
        "--out",
        "-o",
        parser=source,
        metavar="PATH",
        help="The file to write; its extension sets the format. For a database, also a folder or a URL.",
    ),
]
Rows = Annotated[int | None, Option(min=0, metavar="N", help="How many rows. By default, as many as the real table.")]
People = Annotated[int | None, Option(min=0, metavar="N", help="How many people, each with all their rows.")]
Scale = Annotated[float | None, Option(min=0, metavar="X", help="The size as a multiple of the real one.")]
Seed = Annotated[
    int | None, Option(min=0, metavar="N", help="Makes the run repeatable. Without it, every run differs.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write the evidence as one HTML page.")]
Device = Annotated[
    str | None, Option("--device", metavar="DEVICE", help="cpu, cuda or cuda:N. By default a GPU if there is one.")
]
Settings = Annotated[list[str] | None, Option("--set", metavar="OPTION=VALUE", help="An option of the engine.")]
Names = list[str] | None


@dataclass
class Columns:
    """What the columns are, and who the rows are about."""

    target: Annotated[str | None, _fitting(metavar="COLUMN", help="The column that models will predict.")] = None
    column: Annotated[
        Names,
        _fitting(metavar="NAME=KIND", help="number, datetime, category, identifier, personal, text, set or point."),
    ] = None
    entity: Annotated[
        Names, _protection(metavar="COLUMN|none", help="Who a row is about. By default it is found from the table.")
    ] = None
    time: Annotated[
        str | None, _protection(metavar="COLUMN", help="What orders a person's rows. By default it is found too.")
    ] = None
    keep: Annotated[
        Names, _protection(metavar="NAME", help="A public column or table, whose real values may be used.")
    ] = None
    drop: Annotated[Names, _protection(metavar="NAME", help="A column or table to leave out.")] = None
    min_holders: Annotated[
        int | None, _protection(min=1, metavar="N", help="How many people must hold a value for it to be used (5).")
    ] = None
    primary_key: Annotated[Names, _fitting(metavar="TABLE.COLUMN", help="A key that a database does not declare.")] = (
        None
    )
    foreign_key: Annotated[
        Names, _fitting(metavar="TABLE.COLUMN=PARENT", help="A link that it does not declare, or =none for no link.")
    ] = None
    plan: Annotated[
        Path | None, _fitting(metavar="FILE.toml", help="These choices as a file. `inspect` writes it if it is new.")
    ] = None

    def arguments(self) -> dict[str, Any]:
        """As the Python interface takes them."""
        given = {name: value for name, value in vars(self).items() if value is not None and name != "column"}
        given |= {f"{name}s": given.pop(name, None) for name in ("primary_key", "foreign_key")}
        return given | {"columns": pairs("--column", self.column)}


@dataclass
class Planning(Columns):
    """All that is decided before training."""

    rule: Annotated[Names, _fitting(metavar="EXPR", help="A relation to keep, such as 'a <= b'.")] = None
    epsilon: Annotated[
        float | None, _protection(metavar="E", help="Differential privacy for each person, at this budget, such as 1.")
    ] = None
    delta: Annotated[
        float | None, _protection(metavar="D", help="With --epsilon. By default far below 1 over the people.")
    ] = None
    bounds: Annotated[
        Names, _protection(metavar="COLUMN=LOW..HIGH", help="With --epsilon, a range that is public.")
    ] = None
    no_protect: Annotated[bool, _protection("--no-protect", help="Let rare, extreme and personal values through.")] = (
        False
    )

    def arguments(self) -> dict[str, Any]:
        arguments = super().arguments()
        arguments["rules"], arguments["protect"] = arguments.pop("rule", None), not arguments.pop("no_protect")
        return arguments | {"bounds": pairs("--bounds", self.bounds)}


@dataclass
class Training:
    seed: Seed = None
    engine: Annotated[str | None, _fitting(metavar="NAME", help="compact (the default), pred-llm or metgan.")] = None
    max_time: Annotated[float | None, _fitting(metavar="SECONDS", help="Stop training by then.")] = None
    device: Device = None
    settings: Settings = None

    def arguments(self, planning: Planning) -> dict[str, Any]:
        from rowmint.engines import options_for
        from rowmint.plan import Plan

        is_private = Plan.of(**planning.arguments()).epsilon is not None
        options = options_for(self.engine, pairs("--set", self.settings, last=False), is_private)
        return {"engine": options, "seed": self.seed, "max_time": self.max_time, "device": self.device}


@dataclass
class Reading:
    encoding: Annotated[str | None, _reading(help="A text file's encoding, where its bytes leave it open.")] = None
    sheet: Annotated[str | None, _reading(help="A workbook's sheet, by name or by number from 1.")] = None
    table_name: Annotated[str | None, _reading("--table", metavar="NAME", help="One table of a database.")] = None
    decimal: Annotated[
        str | None, _reading(metavar="MARK", help="The decimal mark, where 1,234 could be read both ways.")
    ] = None
    day_first: Annotated[
        bool | None, _reading("--day-first/--month-first", help="How to read dates such as 03/04/2024.")
    ] = None
    header: Annotated[
        bool | None, _reading("--header", help="The first row names the columns, though it looks like data.")
    ] = None

    def arguments(self) -> Any:
        return vars(self)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Lets a command take a dataclass of options as one parameter. Typer sees each of its fields."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        made = {name: groups[name](**{key: arguments.pop(key) for key in keys}) for name, keys in members.items()}
        command(**arguments, **made)

    flat = [each for name in own for each in members.get(name, {name: own[name]}).values()]
    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])
    run.__signature__, run.__annotations__ = signature, {each.name: each.annotation for each in flat}  # type: ignore[attr-defined]
    return run


def pairs(option: str, texts: list[str] | None, last: bool = True) -> dict[Any, str]:
    """NAME=VALUE arguments. `last` says which equals sign parts them."""
    for text in texts or []:
        if "=" not in text:
            raise RowmintError(f"{option} takes NAME=VALUE; got {text!r}.")
    parts = (text.rsplit("=", 1) if last else text.split("=", 1) for text in texts or [])
    return {name.strip(): value.strip() for name, value in parts}


def check_outputs(inputs: list[Path | None], table: Path | None, *others: Path | None, rows: int | None = None) -> None:
    """Refuse, before any work is done, an output table or other file that cannot or must not be written."""
    from rowmint.sources import check_output, check_table_output
    from rowmint.sources.databases.writing import table_path

    inputs = [each for each in inputs if isinstance(each, Path)]  # no file is a server
    if table:
        check_table_output(table := table_path(table), *inputs, rows=rows)
    for at, path in enumerate(others):
        if path:
            check_output(path, *inputs, table, *others[:at])
