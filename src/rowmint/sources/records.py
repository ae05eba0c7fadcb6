"""JSON and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import pandas as pd

from rowmint.errors import RowmintError
from rowmint.sources.arrow import BATCH_ROWS
from rowmint.sources.cells import as_objects
from rowmint.sources.files import TableFile
from rowmint.sources.limits import check_width

START_CHARACTERS = 1 << 22

Record = dict[str, Any]


def read(file: TableFile, encoding: str | None) -> Iterator[pd.DataFrame]:
    if encoding is None:
        with file.open() as stream:
            encoding = json.detect_encoding(stream.read(4))
    if _is_document(file, encoding):
        with file.open_text(encoding) as text:
            rows = _rows_of(_parsed(text.read()))
        yield _frame(rows, _names(rows))
        return
    records = _lines(file, encoding)
    batch = list(islice(records, BATCH_ROWS))
    names = _names(batch)
    if len(batch) == BATCH_ROWS:  # a key may first occur in a later batch
        names = _names(_lines(file, encoding))
    while batch:
        yield _frame(batch, names)
        batch = list(islice(records, BATCH_ROWS))


def first_width(file: TableFile) -> int:
    """The count of values in the first object, if the file starts with a whole one that holds no others."""
    with file.open_text("latin-1") as text, suppress(json.JSONDecodeError):  # any encoding will do for counting
        start = text.read(START_CHARACTERS)
        first, _ = json.JSONDecoder().raw_decode(start, max(0, start.find("{")))
        return len(first) if isinstance(first, dict) and dict not in map(type, first.values()) else 0
    return 0


def _is_document(file: TableFile, encoding: str) -> bool:
    """Whether the file is one JSON value. Either kind is often saved under the other's extension."""
    with file.open_text(encoding) as text:
        first, second, *_ = (*(line.strip() for line in islice(filter(str.strip, text), 2)), "", "")
    has_lines = first.startswith("{") and first.endswith("}") and second.startswith("{")
    return first.startswith("[") or (file.format == "json" and not has_lines)


def _lines(file: TableFile, encoding: str) -> Iterator[Record]:
    with file.open_text(encoding) as text:
        for number, line in enumerate(text, 1):
            if line.strip():
                if not isinstance(record := _parsed(line.rstrip(), number), dict):
                    raise RowmintError(f"line {number} is not a JSON object. JSON Lines holds one object on each line.")
                yield record


def _parsed(text: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {first_line + error.lineno - 1}, column {error.colno}"
        raise RowmintError(f"{place} is not valid JSON ({error.msg}). Mend it.") from None


def _rows_of(document: Any) -> list[Record]:
    """An array of objects, bare or wrapped, or one of the other layouts that pandas writes."""
    match document:
        case list() if _all(document, dict):
            return document
        case {"columns": list(names), "data": list(rows)} if _all(names, str | int) and _all(rows, list):
            if all(len(row) == len(names) for row in rows):
                return [dict(zip(names, row)) for row in rows]
        case dict() if document:
            members = list(document.values())
            arrays = [member for member in members if isinstance(member, list) and member and _all(member, dict)]
            if _all(members, list) and len(set(map(len, members))) == 1 and len(arrays) < len(members):
                return [dict(zip(document, row)) for row in zip(*members)]
            if len(arrays) == 1:
                return arrays[0]
            # Keys may be people's names or numbers, so they are taken for columns only beside row numbers.
            if _all(members, dict) and all(map(str.isdecimal, document)):
                return members
            if _all(members, dict) and all(map(str.isdecimal, chain(*members))):
                numbers = dict.fromkeys(chain(*members))
                return [{name: column.get(number) for name, column in document.items()} for number in numbers]
            if not any(isinstance(member, list | dict) for member in members):
                return [document]
    raise RowmintError('it is not an array of objects, such as [{"age": 41}, {"age": 29}]. Save it as one.')


def _all(values: list[Any], kind: Any) -> bool:
    return all(isinstance(value, kind) for value in values)


def _names(records: Iterable[Record]) -> list[str]:
    names = list(dict.fromkeys(chain.from_iterable(records)))
    check_width(len(names))
    return names


def _frame(records: list[Record], names: list[str]) -> pd.DataFrame:
    return pd.DataFrame(records, columns=names, dtype=object)  # large integers stay exact beside nulls


def as_lines(tables: Iterable[pd.DataFrame]) -> Iterator[str]:
    return (record + "\n" for record in _dumped(tables))


def as_array(tables: Iterable[pd.DataFrame]) -> Iterator[str]:
    yield "["
    yield from (("," if at else "") + "\n" + record for at, record in enumerate(_dumped(tables)))
    yield "\n]\n"


def _dumped(tables: Iterable[pd.DataFrame]) -> Iterator[str]:
    for table in tables:
        for record in as_objects(table).to_dict("records"):
            yield json.dumps(record, ensure_ascii=False, default=str)
