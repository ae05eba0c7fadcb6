"""Keeping some of a database's people aside, with their rows in every table."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from rowmint.database import find_structure
from rowmint.evaluation.database.tables import columns_named
from rowmint.evaluation.holdout import HELD_SHARE, MAX_HELD_ROWS, Split
from rowmint.plan import Plan
from rowmint.privacy import MIN_PEOPLE, hold_back_people
from rowmint.sources.tables import Database


def hold_out_people(database: Database, plan: Plan, attacked: Iterable[str] = ()) -> Split:
    """Marks a fifth of the people as unseen. What they share, such as products and staff, is learnt whole."""
    columns_named(database.catalog, attacked)
    structure, links = find_structure(database, plan)
    held, rng = [np.zeros(0, int)], np.random.default_rng(0)
    for name, table in structure.tables.items():
        if table.role == "people" and table.rows * HELD_SHARE >= MIN_PEOPLE:
            count = min(int(table.rows * HELD_SHARE), MAX_HELD_ROWS)
            held.append(links.person[name][hold_back_people(np.arange(table.rows), count, rng)])
    people = np.concatenate(held)
    unseen = {name: np.isin(person, people) for name, person in links.person.items()} if len(people) else {}
    return Split(replace(database, unseen=unseen), None, len(people))
