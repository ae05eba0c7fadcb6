"""Fitting a table's invented columns together, since the values of one person must go together."""

import pandas as pd

from rowmint.columns.base import Observed
from rowmint.columns.invented import Invented
from rowmint.privacy import Name, Protection


def fit_invented(
    kinds: dict[Name, type[Invented]], table: dict[Name, Observed], protection: Protection
) -> dict[Name, Invented]:
    """The columns named in `kinds`. `table` has all the columns, since the others may bear on these."""
    columns = {name: kind.fit(table[name], protection) for name, kind in kinds.items()}
    _link_holders([(column, table[name]) for name, column in columns.items()])
    return columns


def _link_holders(invented: list[tuple[Invented, Observed]]) -> None:
    """A column that another one determines takes its holders, so that one customer id keeps one name."""
    repeating = sorted((pair for pair in invented if not pair[0].is_unique), key=lambda pair: -len(pair[1].distinct))
    for at, (column, seen) in enumerate(repeating):
        for leader, leading in repeating[:at]:
            pairs = pd.DataFrame({"leader": leading.values, "value": seen.values}).dropna().drop_duplicates()
            if pairs.leader.is_unique and leading.uniqueness < 0.9 and len(seen.distinct) > len(leading.distinct) / 2:
                column.repeats = leader.repeats
                break
