"""Finding the column that orders a person's rows."""

import numpy as np

from rowmint.privacy.clues import Clue, Grouping, combined
from rowmint.privacy.entity import Name

NEARLY_ALWAYS = 0.97
TIMES = ("date", "calendar", "time")


def find_time(people: Grouping) -> Name | None:
    """A date, or a number that is never the same twice for a person or that the file is sorted by."""
    rows = people.group.argsort(kind="stable")
    follows = (np.diff(people.group[rows]) == 0) & (people.group[rows[1:]] >= 0)
    earlier, later = rows[:-1][follows], rows[1:][follows]
    scores = {}
    for clue in people.table:
        if not clue.is_quantity or clue.hint not in (None, *TIMES) or not _is_filled(people, clue):
            continue
        both = (clue.codes[earlier] >= 0) & (clue.codes[later] >= 0)
        steps = np.sign(clue.codes[later] - clue.codes[earlier])[both]
        if not steps.any():
            continue
        is_sorted = abs(steps.sum()) >= NEARLY_ALWAYS * np.abs(steps).sum() and np.abs(steps).sum() >= 10
        is_timed, is_dated = clue.hint == "time", clue.hint in ("date", "calendar")
        if is_dated:
            could_be = is_sorted or clue not in people.fixed
        elif is_timed:
            could_be = is_sorted or _is_once_each(people, clue)
        else:
            could_be = is_sorted and steps.all() and clue.distinct > 2
        if could_be:
            scores[clue.name] = (is_sorted, is_dated, is_timed, round(np.abs(steps).mean(), 1), -clue.distinct)
    return max(scores, key=scores.__getitem__, default=None)


def is_panel(key: Grouping) -> bool:
    """Whether each group has one row at each time, where chance would give it several."""
    times = [clue for clue in key.table if clue.hint in TIMES and clue not in key.basis]
    return key.sizes.mean() >= 1.5 and any(_is_once_each(key, clue) for clue in times)


def _is_filled(people: Grouping, clue: Clue) -> bool:
    """A number may lack one row a person, since a baseline of 0 stands apart and so counts as a sentinel."""
    has_none = people.group[(clue.codes < 0) & (people.group >= 0)]
    baselines = 0 if clue.hint in ("date", "calendar") else len(np.unique(has_none))
    return clue.filled + baselines >= 0.9 * len(clue.codes)


def _is_once_each(key: Grouping, time: Clue) -> bool:
    shuffled = Clue(time.name, np.random.default_rng(0).permutation(time.codes))
    repeats, by_chance = (len(time.codes) - combined([*key.basis, each]).max() - 1 for each in (time, shuffled))
    return by_chance >= 10 and repeats <= (1 - NEARLY_ALWAYS) * by_chance
