"""Drawing until enough rows keep the rules and meet a condition."""

import logging
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rowmint.columns import Draw
from rowmint.engines.base import Engine
from rowmint.errors import RowmintError
from rowmint.rules import Condition
from rowmint.rules.enforcement import Faults
from rowmint.schema import Values, take
from rowmint.table.metadata import Metadata

# An engine that has learnt little may give hardly a row without an excluded pair. After this many lawful rows for each
# that is wanted, and this many more, those with the fewest such pairs have to do.
PATIENCE, MIN_PATIENCE = 6, 2000
# Spare rows leave room to keep the columns' shares: many for each row that is turned away, or few if those are many.
MOST_SPARE, FEWEST_SPARE = 8, 2
STEP = 0.15  # the share of the surplus that is dropped at a time
SMOOTHING = 1  # rows added to each code's counts, so that one row of a rare code does not outweigh all else

log = logging.getLogger("rowmint")


def accepted_rows(
    metadata: Metadata, engine: Engine[Any], condition: Condition, rows: int, draw: Draw
) -> Iterator[tuple[np.ndarray, Values]]:
    """Rounds of codes that add up to `rows`, each with the values of the columns that had to be checked."""
    rounds: list[tuple[np.ndarray, Values, np.ndarray]] = []
    asked, needed, most_lawful = rows, rows, PATIENCE * rows + MIN_PATIENCE
    tried = lawful = good = 0
    while True:
        codes = engine.draw(asked, draw.rng, condition.wanted(metadata.schema))
        values, faults = _checked(codes, metadata, condition, draw)
        is_lawful = faults.is_lawful & condition.holds(values)
        is_good = is_lawful & (faults.excluded == 0)
        if not tried and is_good.sum() == rows:
            yield codes, values
            return
        if not tried and not condition.tests:
            first, lacking = codes, (~is_good).sum()
            needed = rows - lacking + np.clip(rows, FEWEST_SPARE * lacking, MOST_SPARE * lacking)
        rounds.append((codes[is_lawful], take(values, is_lawful), faults.excluded[is_lawful]))
        tried, lawful, good = tried + asked, lawful + is_lawful.sum(), good + is_good.sum()
        if good >= needed or lawful >= most_lawful:
            break
        if tried > engine.most_tries * (1 + lawful / 10):
            if lawful >= rows:
                break
            raise _too_few(lawful, tried, condition, faults)
        enough = min((needed - good) / max(good, 0.25), (most_lawful - lawful) / max(lawful, 0.25))
        asked = min(2 * engine.most_tries, int(1.1 * enough * tried) + 16)

    codes, excluded = (np.concatenate([each[part] for each in rounds]) for part in (0, 2))
    ranked = excluded.argsort(kind="stable")
    if condition.tests:
        chosen = np.sort(ranked[:rows])
    else:
        best = np.flatnonzero(excluded <= excluded[ranked[rows - 1]])
        chosen = draw.rng.permutation(best[_matching(codes[best], first, draw.rng)])
    if odd := np.count_nonzero(excluded[chosen]):
        log.info("%s rows have a pair of values that no real row has.", f"{odd:,}")
    yield codes[chosen], take({name: pd.concat([each[1][name] for each in rounds]) for name in values}, chosen)


def _matching(pool: np.ndarray, drawn: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Which rows of a pool to keep, so that they are as many as were first drawn and have each code about as often.

    Rare values are turned away most often, since they are the least well learnt. So the surplus is dropped in steps,
    each by the odds that a row's codes are among those that are still too many.
    """
    sizes = np.maximum(drawn.max(0), pool.max(0)) + 1
    drawn, pool = (codes + (sizes.cumsum() - sizes) for codes in (drawn, pool))  # one numbering of all fields' codes

    def counts(rows: np.ndarray) -> np.ndarray:
        return np.bincount(rows.ravel(), minlength=sizes.sum())

    wanted, held, is_kept = counts(drawn), counts(pool), np.ones(len(pool), bool)
    by_field = np.ascontiguousarray(pool.T)
    while (surplus := is_kept.sum() - len(drawn)) > 0:
        by_chance = held * surplus / is_kept.sum()
        log_odds = np.log(((held - wanted).clip(0) + SMOOTHING) / (by_chance + SMOOTHING)).astype(np.float32)
        # Rows leave after an exponential time, at a rate of their odds.
        log_times = np.log(rng.standard_exponential(len(pool), np.float32) + 1e-30) - sum(map(log_odds.take, by_field))
        count = min(surplus, max(round(STEP * surplus), len(pool) // 500 + 1))
        dropped = np.argpartition(np.where(is_kept, log_times, np.inf), count - 1)[:count]
        is_kept[dropped], held = False, held - counts(pool[dropped])
    return is_kept


def _too_few(lawful: int, tried: int, condition: Condition, faults: Faults) -> RowmintError:
    names = condition.names or [name for name, rows in faults.blamed.items() if rows.any()]
    what = "condition" if condition.tests else "rules"
    columns = ", ".join(map(repr, names))
    return RowmintError(f"Only {lawful} of {tried:,} drawn rows met the {what} on {columns}. Loosen the {what}.")


def _checked(codes: np.ndarray, metadata: Metadata, condition: Condition, draw: Draw) -> tuple[Values, Faults]:
    """The values of the columns that the rules and the condition must see, repaired.

    Other cells first give way to those that the condition has chosen. A computed one is then worked out again, since
    solving for a rounded cell may miss it narrowly.
    """
    schema, rules = metadata.schema, metadata.rules
    values = schema.decode(codes, dict.fromkeys(condition.names + rules.names_to_decode(schema)), draw)
    for name, choice in condition.choices.items():
        values[name] = choice.mend(name, values[name], codes[:, schema.places[name].start], draw.rng)
    passes = [dict.fromkeys(condition.choices, np.ones(len(codes), bool))]
    if computed := rules.rounded.intersection(condition.choices):
        passes.append({name: lock for name, lock in passes[0].items() if name not in computed})
    undecoded = {name: codes[:, schema.places[name]] for name in rules.names if name not in values}
    return values, rules.settle(values, passes, schema, len(codes), undecoded)
