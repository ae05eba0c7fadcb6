"""How a database's tables hang together: their keys and links, each table's role, and who each row is about."""

from rowmint.database.discovery import find_structure
from rowmint.database.rows import NO_ROW, RowLinks
from rowmint.database.structure import Agreement, Link, Question, Structure, Table

__all__ = ["NO_ROW", "Agreement", "Link", "Question", "RowLinks", "Structure", "Table", "find_structure"]
