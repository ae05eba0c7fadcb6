"""A folder whose files are tables, as opposed to the parts of one table."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from rowmint.errors import RowmintError
from rowmint.sources.formats import COMPRESSIONS, FORMATS

NOTES = (".txt", ".json")  # beside other tables, these are a read-me or a manifest
NUMBERING = r"[\da-f]*\d[\da-f]*"


def tables_in(folder: Path) -> dict[str, Path]:
    """Each table's file, or its own folder of parts. Empty if the whole folder is one table."""
    parts = _parquet_files(folder)
    entries = [path for path in sorted(folder.iterdir()) if _is_shown(path.name)]
    tables = [path for path in entries if (path.is_file() and suffix_of(path)) or _parquet_files(path)]
    tables = [path for path in tables if not suffix_of(path).startswith(NOTES)] or tables
    only_parts = all(path.is_dir() or path in parts for path in tables)
    if parts and (only_parts or len(parts) > 1) and _are_one_table(folder, parts):
        return {}
    named: dict[str, Path] = {}
    for path in tables:
        name = path.name[: len(path.name) - len(suffix_of(path))]
        if named.setdefault(name, path) != path:
            raise RowmintError(f"{named[name]} and {path} are both the table {name!r}. Remove or rename one.")
    return named


def suffix_of(path: Path) -> str:
    """The extension of a table's file, with that of its compression. Empty for any other file."""
    compression = path.suffix.lower() if path.suffix.lower() in COMPRESSIONS else ""
    inner = (path.with_suffix("") if compression else path).suffix.lower()
    return inner + compression if inner in FORMATS else ""


def _is_shown(name: str) -> bool:
    return not name.startswith((".", "_", "~$")) or "=" in name


def _parquet_files(folder: Path) -> list[Path]:
    files = (path for path in sorted(folder.rglob("*")) if FORMATS.get(path.suffix.lower()) == "parquet")
    return [path for path in files if path.is_file() and all(map(_is_shown, path.relative_to(folder).parts))]


def _are_one_table(folder: Path, parts: list[Path]) -> bool:
    """Parts differ only in their number or partition, or else one of them has every column of the others."""
    paths = (part.relative_to(folder).as_posix() for part in parts)
    if len({re.sub(f"=[^/]*|{NUMBERING}", "", path) for path in paths}) == 1:
        return True
    try:
        columns = [set(pq.read_schema(part).names) for part in parts]
    except pa.ArrowException:
        return True  # reading it as one names the damaged file
    return set().union(*columns) in columns
