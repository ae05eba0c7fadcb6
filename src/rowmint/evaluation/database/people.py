"""Each person as one row of features, from their rows in every table."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowmint.database import NO_ROW
from rowmint.database.rows import looked_up
from rowmint.evaluation.database.tables import Databases
from rowmint.evaluation.histories import people_kept

LEVELS = 3  # the commonest values of a category, whose shares among a person's rows are features


def summaries(databases: Databases, role: str) -> np.ndarray:
    """(people, features), of random people in random order."""
    side, owned = databases.sides[role], [name for name in databases.structure.tables if databases.is_owned(name)]
    count = people_kept(side.people, max((len(side.tables[name]) for name in owned), default=0))
    lots, features = np.random.default_rng(0).permutation(side.people), [pd.Series(0, range(count))]
    for name in owned:
        person = looked_up(lots, side.tables[name].person)
        rows = np.flatnonzero((person != NO_ROW) & (person < count))
        features.append(pd.Series(np.bincount(person[rows], minlength=count)))
        features += _of_table(databases, role, name, rows, person[rows])
    return np.stack([each.reindex(range(count)).to_numpy(float) for each in features], 1)


def _of_table(databases: Databases, role: str, name: str, rows: np.ndarray, person: np.ndarray) -> Iterator[pd.Series]:
    real = databases.real.tables[name].person
    is_single = not pd.Index(real[real != NO_ROW]).has_duplicates
    for variable, numbers in zip(databases.variables(name), databases.numbers(role, name, rows).T):
        cells = pd.Series(numbers)  # a category's codes go by its count on all sides, so they favour none
        own = cells.groupby(person)
        if is_single:
            yield own.min()
        elif variable.is_quantity:
            yield from (own.mean().round(6), own.min(), own.max(), own.std().round(6))
        else:
            yield own.nunique()
            yield from ((cells == level).groupby(person).mean() for level in range(LEVELS))
