"""Noticing people who are both in a holdout and in the real table."""

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.evaluation.metrics import row_hashes
from rowmint.evaluation.rows import Rows
from rowmint.schema import Schema

UNIQUE = 0.99  # the share of distinct values at which two rows with the same one are taken for one person
ALIKE = 0.1  # the share of cells, beyond chance, in which rows of one person agree at least
SLACK = 0.02  # for noise in a share of agreeing cells


def shared_rows(real: Rows, holdout: Rows, schema: Schema) -> np.ndarray:
    """Which rows of the holdout are of people in the real table.

    They have a real person's key, a real row's own identifier, or all the cells of a real row that nobody else has.
    Two tables may each number their people from 1, so a key counts only if rows that share it are alike.
    """
    shared, entity = np.zeros(len(holdout), bool), schema.entity
    if entity.columns and holdout.values.keys() >= set(entity.columns):
        both = {name: pd.concat([real.values[name], each], ignore_index=True) for name, each in holdout.values.items()}
        ours, theirs = np.split(entity.person(both), [len(real)])
        twins, own = _first_with(ours, theirs), _first_with(ours, ours)
        own[own == np.arange(len(real))] = -1
        shared |= (twins >= 0) & (_likeness(real, holdout, twins) >= _likeness(real, real, own) / 2 - SLACK)

    invented = [[column.name] for column in schema.columns if column.invented and column.name in holdout.codes]
    for names in [*invented, list(holdout.codes)]:
        ours, theirs = (_keys(rows, names) for rows in (real, holdout))
        if len(pd.unique(ours)) >= UNIQUE * len(real):
            twins = _first_with(ours, theirs)
            # Chance alone repeats a key in the holdout about twice as often as within the real table.
            if (twins >= 0).mean() > 3 * (1 - UNIQUE):
                shared |= (twins >= 0) & (_likeness(real, holdout, twins) >= ALIKE)
    return shared


def _keys(rows: Rows, names: list[Name]) -> np.ndarray:
    return row_hashes([rows.codes[name] for name in names])


def _first_with(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each wanted key first is among the keys, or -1."""
    distinct, firsts = np.unique(keys, return_index=True)
    return np.r_[firsts, -1][pd.Index(distinct).get_indexer(wanted)]


def _likeness(real: Rows, other: Rows, twins: np.ndarray) -> float:
    """The share of cells in which rows agree with their real twins, less that for random real rows."""
    paired = np.flatnonzero(twins >= 0)
    if not len(paired):
        return 0
    strangers = np.random.default_rng(0).integers(len(real), size=len(paired))
    gains = []
    for variable in real.variables:
        ours, theirs = real.codes[variable.name], other.codes[variable.name][paired]
        gains.append((ours[twins[paired]] == theirs).mean() - (ours[strangers] == theirs).mean())
    return float(np.mean(gains))
