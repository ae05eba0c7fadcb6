"""Format 1's identifiers, personal values and text."""

from typing import Any


def upgrade_invented(column: dict[str, Any]) -> None:
    """Rewrite a column's document in place, if its values are invented."""
