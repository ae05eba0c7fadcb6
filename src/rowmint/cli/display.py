"""What commands print."""

import json
import logging
from typing import Any

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table

from rowmint.wording import counted_list

MAX_LINES, MAX_RELATIONS = 8, 4
ROLES = {"list": "copied", "people": "people", "child": "child", "other": "synthesised"}
LINK_NOTES = {
    "is_owner": "owner",
    "is_one_to_one": "one to one",
    "is_optional": "optional",
    "is_late": "closes a cycle",
}

log = logging.getLogger("rowmint")


def as_json(document: dict[str, Any]) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def columns(description: dict[str, Any]) -> None:
    from rowmint.privacy import Entity
    from rowmint.privacy.budget import Guarantee

    console = _console()
    facts = [f"{description['rows']:,} rows", f"{len(description['columns'])} columns"]
    facts += [f"{fact} {description[fact]}" for fact in ("target", "engine") if description.get(fact) is not None]
    rows = [
        [_printable(each["name"]), each["kind"], each["reason"], each["protection"]] for each in description["columns"]
    ]
    people = description["people"]
    guarantee = Guarantee(**description["guarantee"]) if description.get("guarantee") else None
    counted = guarantee.people(Entity(**people)) if guarantee else Entity(**people).describe()
    who = f"{counted}: {people['reason'] or 'as it was fitted'}. --entity changes that."
    console.print(_printable(who), ", ".join(facts), "", sep="\n")
    _listing(console, ["Column", "Kind", "Why", "Protection"], rows)
    for part in ("relations", "histories"):
        if description[part]:
            console.print(f"\n{part.title()}", *(f"  {_printable(each)}" for each in description[part]), sep="\n")
    if pairs := [" with ".join(map(_printable, each)) for each in description["exclusions"]]:
        console.print(f"\nPairs of values that no real row has are avoided in: {counted_list(pairs)}")
    if guarantee:
        spending = Table("Budget spent on", "Share", "Releases", box=None, pad_edge=False)
        for purpose, share in guarantee.shares.items():
            spending.add_row(purpose, f"{share:.1%}", str(sum(each.purpose == purpose for each in guarantee.expenses)))
        console.print("", *map(_printable, guarantee.describe()), "", spending, sep="\n")


def tables(description: dict[str, Any]) -> None:
    """A database's tables in the order that they are drawn in, and then its links."""
    console, people = _console(), description["people"]
    listing = Table("Table", "Rows", "Key", "Role", "Why", box=None, pad_edge=False)
    listing.columns[1].justify = "right"
    for each in description["tables"]:
        key = ", ".join(each["key"]) + (f" ({each['key_origin']})" if each["key"] else "")
        listing.add_row(*map(_printable, [each["name"], f"{each['rows']:,}", key, ROLES[each["role"]], each["reason"]]))
    links = Table("Link", "Parent", "From", "Notes", box=None, pad_edge=False)
    for each in description["links"]:
        notes = [note for flag, note in LINK_NOTES.items() if each[flag]]
        notes += [f"{each['orphans']:,} without their parent"] if each["orphans"] else []
        cells = [f"{each['table']}.{','.join(each['columns'])}", each["parent"], each["origin"], ", ".join(notes)]
        links.add_row(*map(_printable, cells))
    for column in (listing.columns[0], listing.columns[2], *links.columns[:2]):
        column.overflow = "fold"
    who = f"{people['count']:,} people, the rows of {', '.join(people['tables']) or 'no table'}. --entity changes that."
    console.print(_printable(who), f"{description['rows']:,} rows, {listing.row_count} tables", "", listing, sep="\n")
    console.print("", links if links.row_count else "No links. --foreign-key sets one.", sep="\n")
    questions = [each["text"] for each in description["questions"]]
    for title, lines in (("Paths that agree", description["agreements"]), ("In doubt", questions)):
        if lines:
            console.print(f"\n{title}", *(f"  {_printable(each)}" for each in lines), sep="\n")


def summary(description: dict[str, Any]) -> None:
    """A few lines on what was replaced. Columns with the same treatment share a line."""
    names: dict[str, list[str]] = {}
    for column in description["columns"]:
        if column["protection"]:
            names.setdefault(column["protection"], []).append(_printable(column["name"]))
    lines = [
        f"{counted_list(each)}: {treatment}" for treatment, each in sorted(names.items(), key=lambda item: len(item[1]))
    ]
    if len(lines) > MAX_LINES:
        lines[MAX_LINES:] = [f"and {len(lines) - MAX_LINES} more; see rowmint inspect"]
    for part, where in (("relations", "row"), ("histories", "history")):
        if kept := description[part]:  # a line each, since they have commas and "and" of their own
            lines += [f"kept in every {where}:", *(f"  {_printable(each)}" for each in kept[:MAX_RELATIONS])]
            lines += [f"  and {len(kept) - MAX_RELATIONS} more; see rowmint inspect"] * (len(kept) > MAX_RELATIONS)
    for line in lines:
        log.info("  %s", line)


def _listing(console: Console, header: list[str], rows: list[list[str]]) -> None:
    """Cells wrap to fit a terminal. Elsewhere each row is one line, which suits grep and is far quicker."""
    if console.is_terminal:
        table = Table(*header, box=None, pad_edge=False)
        table.columns[0].overflow = "fold"
        for row in rows:
            table.add_row(*row)
        console.print(table)
    else:
        widths = [max(map(cell_len, cells)) for cells in zip(header, *rows)]
        print(*("  ".join(map(set_cell_size, row, widths)).rstrip() for row in [header, *rows]), sep="\n")


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 240
    return console


def _printable(text: object) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in str(text))
