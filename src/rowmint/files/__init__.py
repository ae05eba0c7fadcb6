"""Bytes to a table and back. Text files and workbooks are read as text; `columns` decides the types."""

from rowmint.files.atomic import atomic_path, check_output
from rowmint.files.formats import Style
from rowmint.files.source import Reading, Source, TableLike
from rowmint.files.write import check_table_output, is_spelled, write_table

__all__ = [
    "Reading",
    "Source",
    "Style",
    "TableLike",
    "atomic_path",
    "check_output",
    "check_table_output",
    "is_spelled",
    "write_table",
]
