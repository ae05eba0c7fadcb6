"""How much of a column the synthetic table has given up: to blanks, to a stand-in such as `Other`, or to filler."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowmint.columns import OTHER, Column
from rowmint.evaluation.rows import Rows
from rowmint.evaluation.tables import Tables
from rowmint.evaluation.words import Corpus


@dataclass
class Loss:
    share: float  # of the real column's filled cells
    noise: float  # its standard error, at most
    is_filler: bool = False


def measure_loss(tables: Tables, column: Column) -> Loss:
    real, other, name = tables.real, tables.fake, column.name
    if name not in other.codes:
        return Loss(0, 0)
    filled, other_filled = real.codes[name] >= 0, other.codes[name] >= 0
    if not filled.any():
        return Loss(0, 0)
    kept = min(1, other_filled.mean() / filled.mean())
    replaced = 0.0
    if other_filled.any() and column.is_prose:
        replaced = _foreign_words(tables.corpora[name])
    elif other_filled.any() and column.precision is None and not (column.invented or tables.parts[name]):
        replaced = _foreign_categories(tables, other, column)
    left, holders = kept * (1 - replaced), len(pd.unique(real.person[filled]))
    # Chance decides which values the people have and, in a column with gaps, how many of them have one.
    variance = 1 / 4 + left * (1 - filled.mean())
    noise = np.sqrt(variance * (1 + real.people / other.people) / holders)
    return Loss(float(1 - left), float(noise), is_filler=column.invented and replaced > 0)


def _foreign_categories(tables: Tables, other: Rows, column: Column) -> float:
    """The share of filled cells that hold no real value, beyond the new values that new people would bring."""
    ours, theirs = (rows.codes[column.name] for rows in (tables.real, other))
    ours, theirs = ours[ours >= 0], theirs[theirs >= 0]
    holders = tables.holders(column.name)
    expected = (holders[ours] == 1).mean()  # Good and Turing's estimate
    foreign = theirs[holders[theirs] == 0]
    stand_in = np.bincount(foreign, minlength=1).max() / len(theirs)  # new people never bring one new value in bulk
    share = max(len(foreign) / len(theirs) - expected, stand_in)
    for code in np.flatnonzero(tables.distinct[column.name] == OTHER):
        if holders[code]:
            share += max(0, (theirs == code).mean() - (ours == code).mean())
    return float(min(1, share))


def _foreign_words(corpus: Corpus) -> float:
    """How many fewer of its words are among half the real people's words than the other half's are."""
    real = corpus.real
    half = real.in_first_half
    is_known = np.bincount(real.words[half], minlength=len(corpus.vocabulary)) > 0
    expected, found = (is_known[each].sum() / max(1, len(each)) for each in (real.words[~half], corpus.fake.words))
    return max(0, 1 - found / expected) if expected else 0
