"""How often rows meet real ones by chance, and whether synthetic rows do so more often."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.evaluation.findings import severity
from rowmint.evaluation.metrics import row_hashes
from rowmint.evaluation.rows import Rows
from rowmint.evaluation.tables import Tables

STANDARD_ERRORS = 2.5  # allowed for noise: one test in 160 goes beyond them, and must then pass a threshold too
JITTER = [-4, -3, -2, -1, 1, 2, 3, 4]  # in steps between a column's values
GRID_HITS = 20  # fewer meetings with unseen rows may be a fluke, so they count less two standard errors


@dataclass(frozen=True)
class Rate:
    value: float
    size: float  # the independent rows that it rests on

    @classmethod
    def of(cls, hits: np.ndarray, rows: Rows) -> "Rate":
        """Of hits among a table's first rows."""
        return cls(float(hits.mean()), rows.effective_size(len(hits)))

    def pooled(self, other: "Rate") -> "Rate":
        size = self.size + other.size
        return Rate((self.value * self.size + other.value * other.size) / size, size)

    def margin(self, other: "Rate") -> float:
        """How far two rates may differ by chance."""
        share = self.pooled(other).value
        return STANDARD_ERRORS * (share * (1 - share) * (1 / self.size + 1 / other.size)) ** 0.5

    def beyond(self, other: "Rate") -> float:
        """What is left of its lead over another rate after the margin."""
        return self.value - other.value - self.margin(other)

    def at_least(self, value: float) -> "Rate":
        return Rate(min(1, max(self.value, value)), self.size)


def chance_rate(tables: Tables, others: np.ndarray, unseen: np.ndarray | None = None) -> Rate:
    """From the hits of real rows on other real people, and those of unseen rows on real people.

    The first are many more, so they sharpen the rate. If the two disagree, the holdout decides.
    """
    within = Rate.of(others, tables.real)
    if unseen is None or tables.holdout is None:
        return within
    outside = Rate.of(unseen, tables.holdout)
    return outside if abs(outside.value - within.value) > outside.margin(within) else outside.pooled(within)


def grid_rate(only_unseen: np.ndarray, real_per_unseen: float) -> float:
    """Real rows on a grid, such as one for each city and month, never meet each other, but fresh rows do meet them.

    Chance is then at least how often synthetic rows meet rows that they cannot have copied.
    """
    hits = only_unseen.sum()
    doubt = 2 * hits**0.5 if hits < GRID_HITS else 0
    return float((hits - doubt) / len(only_unseen) * real_per_unseen)


def repeat_rates(tables: Tables, names: Sequence[Name], rows: int | None = None) -> tuple[Rate, Rate]:
    """The share of synthetic rows that have a real row's values in some columns, and that which chance gives."""
    real, fake, *holdout = (
        pd.Series(row_hashes([each.codes[name][:rows] for name in names]))
        for each in (tables.real, tables.fake, tables.holdout)
        if each
    )
    hits = fake.isin(real).to_numpy()
    unseen = holdout[0].isin(real).to_numpy() if holdout else None
    chance = chance_rate(tables, held_by_others(real, tables.real.person[:rows]), unseen)
    if holdout:
        chance = chance.at_least(grid_rate(fake.isin(holdout[0]).to_numpy() & ~hits, len(real) / len(holdout[0])))
    return Rate.of(hits, tables.fake), chance


def jittered_rate(tables: Tables) -> float:
    """How often synthetic rows would equal real ones if their finest number were a few steps off.

    Real numbers that are evenly spread, such as one date for each person, never meet, but fresh ones do meet them.
    """
    quantities = [each for each in tables.variables if each.column.precision]
    if not quantities:
        return 0
    finest = max(quantities, key=lambda each: np.count_nonzero(tables.holders(each.name)))
    precision = finest.column.precision or 1
    real, fake = ((rows.numbers_of(finest) / precision).round() for rows in (tables.real, tables.fake))
    step = np.gcd.reduce(np.diff(np.unique(real[np.abs(real) < 2**62])).astype(int))  # such as a day
    fake += step * np.random.default_rng(0).choice(JITTER, len(fake))
    hashes = []
    for rows, numbers in ((tables.real, real + 0.0), (tables.fake, fake)):  # adding 0 makes -0 into 0
        others = [rows.codes[name] for name in tables.names if name != finest.name]
        hashes.append(pd.Series(row_hashes([pd.util.hash_array(numbers), *others])))
    return float((hashes[1].isin(hashes[0]) & ~np.isnan(fake)).mean()) if step else 0


def held_by_others(keys: pd.Series, person: np.ndarray) -> np.ndarray:
    """Whether another person has each row's key."""
    codes, distinct = pd.factorize(keys)
    return shared_codes(codes, len(distinct), person)[codes]


def shared_codes(codes: np.ndarray, size: int, person: np.ndarray) -> np.ndarray:
    """Which of `size` codes two people or more have. This takes no hashing, unlike a count of the holders."""
    last_holder, shared = np.empty(size, int), np.zeros(size, bool)
    last_holder[codes] = person
    shared[codes[last_holder[codes] != person]] = True
    return shared


def against(rate: Rate, chance: Rate, what: str) -> str:
    return f"{rate.value:.1%} of its rows {what}, against {chance.value:.1%} by chance"


def disclosure_severity(rate: Rate, chance: Rate) -> float:
    """Of rows that hold something of a few real people. The more chance gives, the less sure is its estimate."""
    return severity(rate.beyond(chance), 0.005 + 0.5 * chance.value, 0.05 + chance.value)
