"""Keeping some people aside, with all their rows."""

import numpy as np


def hold_back_people(person: np.ndarray, rows: int, rng: np.random.Generator) -> np.ndarray:
    """Which rows are held back: those of random people, who are about as large a share of the people as `rows` are
    of the rows. `person` numbers each row's person from 0. Somebody is always held back, and somebody is always left.
    """
    people = int(person.max()) + 1
    count = int(np.clip(round(people * rows / len(person)), 1, people - 1))
    return (rng.permutation(people) < count)[person]
