"""Long lists in messages."""

from collections.abc import Iterable
from itertools import islice

MOST_EXAMPLES = 12


def counted_list(items: Iterable[str], most: int | None = 4) -> str:
    """As in "a, b and 3 more"."""
    items = list(items)
    shown = items[:most]
    return ", ".join(shown) + (f" and {len(items) - len(shown)} more" if len(shown) < len(items) else "")


def open_list(items: Iterable[str], most: int = MOST_EXAMPLES) -> str:
    """As in "a, b, ...". Items past the first that is left out are never asked for."""
    first = list(islice(items, most + 1))
    return ", ".join(first if len(first) <= most else [*first[:most], "..."])
