"""What commands print."""

import json
import logging
from typing import Any

from rich.console import Console
from rich.table import Table

MAX_LINES = 8

log = logging.getLogger("rowmint")


def as_json(document: dict[str, Any]) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def columns(description: dict[str, Any]) -> None:
    from rowmint.privacy import Entity

    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 240
    facts = [f"{description['rows']:,} rows", f"{len(description['columns'])} columns"]
    facts += [f"{fact} {description[fact]}" for fact in ("target", "engine") if description.get(fact) is not None]
    table = Table("Column", "Kind", "Why", "Protection", box=None, pad_edge=False)
    table.columns[0].overflow = "fold"
    for column in description["columns"]:
        table.add_row(_printable(column["name"]), column["kind"], column["reason"], column["protection"])
    people = description["people"]
    who = f"{Entity(**people).describe()}: {people['reason'] or 'as it was fitted'}. --entity changes that."
    console.print(_printable(who), ", ".join(facts), "", table, sep="\n")
    if description["relations"]:
        console.print("\nRelations", *(f"  {_printable(each)}" for each in description["relations"]), sep="\n")


def summary(description: dict[str, Any]) -> None:
    """A few lines on what was replaced. Columns with the same treatment share a line."""
    names: dict[str, list[str]] = {}
    for column in description["columns"]:
        if column["protection"]:
            names.setdefault(column["protection"], []).append(_printable(column["name"]))
    lines = [f"{_some(each)}: {treatment}" for treatment, each in sorted(names.items(), key=lambda item: len(item[1]))]
    if len(lines) > MAX_LINES:
        lines[MAX_LINES:] = [f"and {len(lines) - MAX_LINES} more; see rowmint inspect"]
    if description["relations"]:
        lines.append(f"kept in every row: {_some([_printable(each) for each in description['relations']])}")
    for line in lines:
        log.info("  %s", line)


def _some(items: list[str]) -> str:
    return ", ".join(items[:4]) + (f" and {len(items) - 4} more" if len(items) > 4 else "")


def _printable(text: object) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in str(text))
