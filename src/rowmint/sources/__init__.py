"""Bytes to a table and back. Text files and workbooks are read as text; `columns` decides the types."""

from rowmint.sources.destination import atomic_path, check_output
from rowmint.sources.formats import Style
from rowmint.sources.source import Reading, Source, TableLike
from rowmint.sources.write import check_table_output, is_sheet, is_spelled, write_table

__all__ = [
    "Reading",
    "Source",
    "Style",
    "TableLike",
    "atomic_path",
    "check_output",
    "check_table_output",
    "is_sheet",
    "is_spelled",
    "write_table",
]
