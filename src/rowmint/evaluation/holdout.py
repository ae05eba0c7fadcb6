"""Keeping people aside to judge by."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.errors import RowmintError
from rowmint.plan import Plan, find_name
from rowmint.privacy import MIN_PEOPLE, hold_back_people
from rowmint.private.public import KIND_NAMES, PublicTable
from rowmint.schema import Schema
from rowmint.sources import Source
from rowmint.sources.sample import uniform_sample
from rowmint.sources.tables import Database

HELD_SHARE, MAX_HELD_ROWS = 0.2, 10_000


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
