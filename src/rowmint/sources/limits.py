"""How much table rowmint takes."""

from rowmint.errors import RowmintError

MAX_COLUMNS = 2_000


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise RowmintError(f"The table has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
