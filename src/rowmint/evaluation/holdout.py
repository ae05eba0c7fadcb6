"""Keeping people aside to judge by, and noticing a holdout that was not made so."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.errors import RowmintError
from rowmint.evaluation.metrics import row_hashes
from rowmint.evaluation.rows import Rows
from rowmint.plan import Plan, find_name
from rowmint.privacy import MIN_PEOPLE, hold_back_people
from rowmint.private.public import KIND_NAMES, PublicTable
from rowmint.schema import Schema
from rowmint.sources import Source
from rowmint.sources.sample import uniform_sample
from rowmint.sources.tables import Database

HELD_SHARE, MAX_HELD_ROWS = 0.2, 10_000
UNIQUE = 0.99  # the share of distinct values at which two rows with the same one are taken for one person
ALIKE = 0.1  # the share of cells, beyond chance, in which rows of one person agree at least
SLACK = 0.02  # for noise in a share of agreeing cells


def fit_schema(table: pd.DataFrame, source: Source, plan: Plan) -> Schema:
    """Of the sample that a synthesizer takes, so that both find the same people."""
    return Schema.fit(uniform_sample(source.holding(table))[0], source, plan)[0]


@dataclass
class Split:
    learnt: Source | Database  # it stands for the whole, whose size a model of it takes
    holdout: Source | None  # None if there are too few people to spare any, and for a database, which marks its own
    held: int  # people


def hold_out(source: Source, plan: Plan, attacked: Iterable[Name] = ()) -> Split:
    """Keeps a fifth of the people, with all their rows, to judge by. A wrong name among `attacked` is refused."""
    table = source.whole()
    if plan.epsilon is not None:
        return _hold_out_by_coins(table, source, plan, attacked)
    schema = fit_schema(table, source, plan)
    for name in attacked:
        compared_name(schema, name)
    person = schema.entity.person(schema.parse(table))
    rows, people = len(table), int(person.max()) + 1
    if people * HELD_SHARE < MIN_PEOPLE:
        return Split(source, None, 0)
    held = hold_back_people(person, min(int(rows * HELD_SHARE), MAX_HELD_ROWS), np.random.default_rng(0))
    learnt, held_people = source.holding(table[~held]), len(np.unique(person[held]))
    learnt.shares = (1 - held.mean(), 1 - held_people / people)
    return Split(learnt, source.holding(table[held]) if held_people else None, held_people)


def _hold_out_by_coins(table: pd.DataFrame, source: Source, plan: Plan, attacked: Iterable[Name]) -> Split:
    """For a private fit. No one's presence decides about another, and no true count reaches the model."""
    public = PublicTable.of(table, source, plan)
    for name in attacked:
        column = public.columns[find_name(name, [each.name for each in public.written])]
        if column.kind.invented:
            raise _invented(column.name, KIND_NAMES[column.kind])
    person = public.person(table)
    held = (np.random.default_rng().random(len(person)) < HELD_SHARE)[person]
    learnt, held_people = source.holding(table[~held]), len(np.unique(person[held]))
    learnt.origin, learnt.shares = source, (1 - HELD_SHARE, 1 - HELD_SHARE)
    return Split(learnt, source.holding(table[held]) if held_people else None, held_people)


def compared_name(schema: Schema, name: Name) -> Name:
    """The name, as the table spells it, of a column that figures can use."""
    column = schema.column(name)
    if column.invented:
        raise _invented(column.name, column.kind)
    return column.name


def _invented(name: Name, kind: str) -> RowmintError:
    return RowmintError(
        f"The column {name!r} is {kind}, so a synthetic table has none of its real values. "
        "Name another, or set its kind with --column."
    )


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
