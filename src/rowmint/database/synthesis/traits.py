"""A child's columns that belong to its owner or to one further up, as the method of a payment does to the customer."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.database.rows import NO_ROW, looked_up
from rowmint.database.synthesis.facts import is_usable
from rowmint.database.synthesis.guides import Guide, renamed
from rowmint.database.synthesis.reading import Real
from rowmint.database.synthesis.tables import Path, Tables, first_alike, inverse, taken
from rowmint.related.patterns import EVIDENCE

MIN_KAPPA = 0.5  # Cohen's, between neighbouring rows, from which a value is mostly their common owner's


class Trait(BaseModel):
    """A column that has one value in all the rows under one owner."""

    column: str
    path: Path  # to that owner
    has_gaps: bool  # some of an owner's rows leave it empty

    @property
    def text(self) -> str:
        return f"{self.path[0].table}.{self.column} is fixed for each {self.path[-1].parent}"

    def apply(self, tables: Tables) -> np.ndarray:
        """Gives which rows now have their owner's value."""
        table = self.path[0].table
        values, owner = tables.values[table][self.column], tables.follow(table, self.path)
        owner = np.where(values.isna() & self.has_gaps, NO_ROW, owner)
        tables.values[table][self.column] = taken(values, first_alike(owner))
        return owner != NO_ROW


def find_traits(real: Real, table: str, copied: set[str]) -> list[Trait]:
    """An invented trait is set to get a new value for each owner."""
    traits, columns = [], real.tables[table].columns
    for name in (name for name in _own_columns(real, table) if name not in copied):
        codes = pd.factorize(real.values[table][name])[0]
        for has_gaps in (False, True):
            if path := fixed_within(real, table, codes, (codes >= 0) | (not has_gaps)):
                traits.append(Trait(column=name, path=path, has_gaps=has_gaps))
                owners = real.follow(table, path)[codes >= 0]
                columns[name] = columns[name].for_units(len(np.unique(owners)), len(owners))
                break
    return traits


def fixed_within(real: Real, table: str, codes: np.ndarray, is_counted: np.ndarray) -> Path:
    """The way to the highest owner whose counted rows all have one code, beyond chance. Empty if there is none."""
    for path in reversed(real.layout.paths_to_owners(table)):
        owner = np.where(is_counted, real.follow(table, path), NO_ROW)
        if (codes == codes[first_alike(owner)]).all():
            pairs, _, by_chance = _agreement(real, path, codes, is_counted)
            if pairs - by_chance >= EVIDENCE:
                return path
    return []


def trait_guides(real: Real, owner: str) -> Iterator[Guide]:
    """For each column that mostly has one value among an owner's grandchildren, that of the first.

    A row is drawn in sight of its siblings but not of its cousins, so what those share is drawn with their owner.
    """
    for table in real.layout.owners:
        for path in (each for each in real.layout.paths_to_owners(table)[1:] if each[-1].parent == owner):
            owners = real.follow(table, path)
            firsts = looked_up(first_alike(owners), inverse(owners, real.sizes[owner]))
            for name in _own_columns(real, table):
                column, values = real.tables[table].columns[name], real.values[table][name]
                pairs, same, by_chance = _agreement(real, path, pd.factorize(values)[0], np.ones(len(values), bool))
                if is_usable(column) and same - by_chance >= max(EVIDENCE, MIN_KAPPA * (pairs - by_chance)):
                    yield renamed(column, f"first({table}.{name})", has_missing=True), taken(values, firsts)


def _own_columns(real: Real, table: str) -> list[str]:
    linking = real.layout.structure.linking_columns(table)
    return [name for name in real.tables[table].forms if name in real.tables[table].columns and name not in linking]


def _agreement(real: Real, path: Path, codes: np.ndarray, is_counted: np.ndarray) -> tuple[int, int, int]:
    """Of neighbouring rows whose nearest common owner is at the path's end: how many pairs there are, how many have
    one code, and how many would by chance.
    """
    owner, below = (real.follow(path[0].table, each)[is_counted] for each in (path, path[:-1]))
    pairs = np.flatnonzero((np.diff(owner) == 0) & (np.diff(below) != 0) & (owner[1:] != NO_ROW))
    own, others = codes[is_counted][pairs], codes[is_counted][pairs + 1]
    return len(pairs), int((own == others).sum()), int((own == np.random.default_rng(0).permutation(others)).sum())
