"""Every decision as a TOML file that people edit and pass back."""

import json
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from rowmint.errors import RowmintError, unknown
from rowmint.privacy import Name
from rowmint.sources import atomic_path

HEADING = "# A plan for rowmint. Edit it, and pass it to --plan. What you delete is found from the data again."
NOTES = {
    "entity": 'Who the rows are about: columns, "none" for a person in each row, or a table of a database.',
    "time": "What orders a person's rows.",
    "target": "The column that models will predict.",
    "keep": "What is public, so that its real values may be used.",
    "drop": "What is left out.",
    "min_holders": "How many people must hold a value for it to be used.",
    "protect": "With false, rare, extreme and personal values get through.",
    "rules": "Relations to keep, such as 'a <= b'. Those in the data are found without being listed.",
    "epsilon": "The budget of differential privacy. All that this file says is then public, so check it.",
    "delta": "By default, far below 1 over the number of people.",
    "bounds": "Ranges that are public, such as age = [18, 100].",
    "categories": 'Lists of values that are public, such as sex = ["F", "M"].',
    "formats": "How each column's values are held and written. A cell that does not fit counts as missing.",
    "primary_keys": "TABLE.COLUMN, or TABLE.COLUMN,COLUMN. A table's name alone says that it has no key.",
    "foreign_keys": "TABLE.COLUMN=PARENT. TABLE.COLUMN=none says that a column is no link.",
    "columns": "Each column's kind: number, datetime, category, identifier, personal or text.",
}


class Choices(BaseModel):
    """What a file may say."""

    model_config = ConfigDict(strict=True)

    entity: Name | list[Name] | None = None
    time: Name | None = None
    target: Name | None = None
    keep: Name | list[Name] | None = None
    drop: Name | list[Name] | None = None
    min_holders: int | None = None
    protect: bool | None = None
    rules: list[str] | None = None
    primary_keys: list[str] | None = None
    foreign_keys: list[str] | None = None
    columns: dict[str, str] | None = None
    epsilon: float | None = None
    delta: float | None = None
    bounds: dict[str, str | list[Any]] | None = None
    categories: dict[str, list[Any]] | None = None
    formats: dict[str, dict[str, Any]] | None = None


def read_plan(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(path.expanduser().read_text("utf-8-sig"))
    except FileNotFoundError:
        raise RowmintError(f"There is no file {path}. `rowmint inspect --plan {path}` writes one.") from None
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise RowmintError(f"Cannot read the plan {path}: {error}.") from error
    for name in document.keys() - Choices.model_fields.keys():
        raise unknown(f"setting in {path} called", name, Choices.model_fields)
    try:
        return Choices(**document).model_dump(exclude_none=True)
    except ValidationError as error:
        first = error.errors()[0]
        raise RowmintError(f"Cannot read the plan {path}: {first['loc'][0]}: {first['msg'].lower()}.") from None


def write_plan(path: Path, choices: Mapping[str, Any], description: Mapping[str, Any]) -> None:
    """What the user chose, with what `inspect` found for the rest."""
    lines = _of_database(choices, description) if "tables" in description else _of_table(choices, description)
    if choices["epsilon"] is not None:
        lines = _of_private_table(choices)
    with atomic_path(path) as partial:
        partial.write_text("\n".join([HEADING, *lines, ""]), "utf-8")


def _of_table(choices: Mapping[str, Any], description: Mapping[str, Any]) -> Iterator[str]:
    people = description["people"]
    yield from _setting("entity", people["columns"] or "none")
    yield from _setting("time", people["time"])
    for name in ("target", "keep", "drop", "min_holders", "protect", "rules"):
        yield from _setting(name, choices[name])
    yield from _kinds({str(column["name"]): column["kind"] for column in description["columns"]}, choices["columns"])


def _of_private_table(choices: Mapping[str, Any]) -> Iterator[str]:
    """Every kind and format is set, so that a fit reads none from the table."""
    for name in ("epsilon", "delta", "entity", "target", "keep", "drop", "min_holders", "rules"):
        yield from _setting(name, choices[name])
    for name in ("bounds", "categories", "columns", "formats"):
        yield from ["", f"# {NOTES[name]}", f"[{name}]"]
        yield from (f"{_toml(str(column))} = {_toml(value)}" for column, value in choices[name].items())


def _of_database(choices: Mapping[str, Any], description: Mapping[str, Any]) -> Iterator[str]:
    tables = description["tables"]
    yield from _setting("entity", description["people"]["tables"])
    for name in ("keep", "drop", "min_holders", "protect"):
        yield from _setting(name, choices[name])
    yield from _listing("primary_keys", [f"{each['name']}.{','.join(each['key'])}".rstrip(".") for each in tables])
    refused = [text for text in choices["foreign_keys"] if text.lower().endswith("=none")]
    doubtful = [option for question in description["questions"] for option in question["options"]]
    yield from _listing("foreign_keys", [*(link["text"] for link in description["links"]), *refused], doubtful)
    kinds = {f"{table['name']}.{name}": kind for table in tables for name, kind in table["kinds"].items()}
    yield from _kinds(kinds, choices["columns"])


def _setting(name: str, value: Any) -> list[str]:
    return ["", f"# {NOTES[name]}", f'# {name} = ""' if value is None else f"{name} = {_toml(value)}"]


def _listing(name: str, texts: Iterable[str], doubtful: Iterable[str] = ()) -> list[str]:
    items = [*(f"    {_toml(text)}," for text in texts), *(f"    # {_toml(text)},  # in doubt" for text in doubtful)]
    return ["", f"# {NOTES[name]}", f"{name} = [", *items, "]"]


def _kinds(kinds: Mapping[str, str], asked: Iterable[Name]) -> Iterator[str]:
    """A kind that was found stands as a comment, since one that is set also overrides what protection would do."""
    yield from ["", f"# {NOTES['columns']}", "# Those after a # were found. To set one, remove its #.", "[columns]"]
    chosen = {str(name).strip().lower() for name in asked}
    for name, kind in kinds.items():
        yield f"{'' if name.strip().lower() in chosen else '# '}{_toml(name)} = {_toml(kind)}"


def _toml(value: Any) -> str:
    """JSON spells text, numbers, truth and lists as TOML does."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(each)}" for key, each in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", r"\u007f")
