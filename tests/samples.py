"""Tables of known people and animals, which several files of tests share."""

import json

import numpy as np
import pandas as pd
from conftest import make_people

import rowmint
from rowmint.evaluation import Tables
from rowmint.plan import Plan
from rowmint.sources import Source


def with_people(table, start):
    numbers = np.arange(start, start + len(table))
    return table.assign(id=numbers, email=[f"p{at}@corp.io" for at in numbers])


REAL, UNSEEN, SECOND = (
    with_people(make_people(rows, seed), seed * 10_000) for rows, seed in ((1200, 1), (400, 2), (1200, 3))
)


def tables_of(real, fake, holdout=None, **choices):
    """For a test that needs only one of the three sections."""
    return Tables.read(Source(real), Source(fake), None if holdout is None else Source(holdout), Plan.of(**choices))


def verdicts(fake, **choices):
    found = rowmint.evaluate(REAL, fake, **{"holdout": UNSEEN, "target": "rich"} | choices).to_dict()
    json.dumps(found, allow_nan=False)
    return {name: section["verdict"] for name, section in found.items()}, found


def profiles(count, seed):
    """One row for each person, with values that tell them apart only together."""
    rng = np.random.default_rng(seed)
    born = pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(18_000, size=count), "D")
    salary = rng.lognormal(10.8, 0.4, count).round(-1)
    return pd.DataFrame({"born": born, "salary": salary, "sex": rng.choice(["F", "M"], count)})


def visits(count, seed):
    """Each patient has a fixed profile, and a weight that drifts from visit to visit."""
    rng = np.random.default_rng(seed)
    people = profiles(count, seed).assign(patient_id=np.arange(count) + 10_000 * seed, weight=rng.normal(75, 12, count))
    table = people.loc[people.index.repeat(rng.integers(2, 12, count))].reset_index(drop=True)
    steps = pd.DataFrame({"day": rng.integers(1, 60, len(table)), "drift": rng.normal(0, 1, len(table))})
    steps = steps.groupby(table.patient_id).cumsum()
    weight = (table.weight + steps.drift).round(1)
    return table.assign(day=steps.day, weight=weight, ward=rng.choice(list("ABCD"), len(table)))


def make_birds(rows=300, seed=0):
    """Longer bills are deeper in each species, and shallower over all of them."""
    rng = np.random.default_rng(seed)
    species = rng.choice(3, rows, p=[0.45, 0.2, 0.35])
    centres = np.array([[39, 18, 190], [49, 18.5, 196], [48, 15, 217]])
    sizes = centres[species] + (rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 3))) * [2, 0.7, 4.5]
    table = pd.DataFrame(sizes.round(1), columns=["length", "depth", "wing"])
    return table.assign(ringed=rng.random(rows) < 0.5, species=np.array([*"abc"])[species])
