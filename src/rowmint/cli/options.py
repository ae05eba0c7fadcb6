"""The arguments that commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rowmint.errors import RowmintError


def _fitting(*names: str, **settings: Any) -> Any:
    return Option(*names, **settings, rich_help_panel="Fitting", show_default=False)


def _reading(*names: str, **settings: Any) -> Any:
    return Option(*names, **settings, rich_help_panel="Reading", show_default=False)


Table = Annotated[Path, Argument(help="A CSV, TSV, Excel, Parquet or JSON Lines file.")]
Model = Annotated[Path, Argument(help="A model file from `rowmint fit`.")]
Out = Annotated[Path, Option("--out", "-o", help="The file to write; its extension sets the format.")]
Rows = Annotated[int | None, Option(min=0, metavar="N", help="How many rows. By default, as many as the real table.")]
Seed = Annotated[
    int | None, Option(min=0, metavar="N", help="Makes the run repeatable. Without it, every run differs.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Report = Annotated[Path | None, Option(metavar="FILE.html", help="Write the evidence as one HTML page.")]
Device = Annotated[str | None, Option(help="cpu, cuda or cuda:N. By default a GPU if there is one.")]
Settings = Annotated[list[str] | None, Option("--set", metavar="OPTION=VALUE", help="An option of the engine.")]

Target = Annotated[str | None, _fitting(metavar="COLUMN", help="The column that models will predict.")]
EngineName = Annotated[str, _fitting("--engine", metavar="NAME", help="compact (the default), pred-llm or metgan.")]
Kinds = Annotated[
    list[str] | None,
    _fitting("--column", metavar="NAME=KIND", help="number, datetime, category, identifier, personal or text."),
]
Rules = Annotated[list[str] | None, _fitting("--rule", metavar="EXPR", help="A relation to keep, such as 'a <= b'.")]
NoProtect = Annotated[bool, _fitting("--no-protect", help="Let rare, extreme and personal values through.")]
MaxTime = Annotated[float | None, _fitting(metavar="SECONDS", help="Stop training by then.")]

Encoding = Annotated[str | None, _reading(help="For text that is not UTF-8, UTF-16 or cp1252.")]
Sheet = Annotated[str | None, _reading(help="A workbook's sheet, by name or by number from 1.")]
Decimal = Annotated[str | None, _reading(metavar="MARK", help="The decimal mark, where 1,234 could be read both ways.")]
DayFirst = Annotated[bool | None, _reading("--day-first/--month-first", help="How to read dates such as 03/04/2024.")]


def pairs(option: str, texts: list[str] | None, last: bool = True) -> dict[Any, str]:
    """NAME=VALUE arguments. `last` says which equals sign parts them."""
    for text in texts or []:
        if "=" not in text:
            raise RowmintError(f"{option} takes NAME=VALUE; got {text!r}.")
    parts = (text.rsplit("=", 1) if last else text.split("=", 1) for text in texts or [])
    return {name.strip(): value.strip() for name, value in parts}


def reading(encoding: str | None, sheet: str | None, decimal: str | None, day_first: bool | None) -> Any:
    return {"encoding": encoding, "sheet": sheet, "decimal": decimal, "day_first": day_first}
