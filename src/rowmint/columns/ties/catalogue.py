"""An invented product keeps one name, and an invented town lies in one state."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import BaseModel, PrivateAttr

from rowmint.columns.backoff import ESCAPE, Backoff
from rowmint.columns.base import Column, Name
from rowmint.columns.category import Category, Label
from rowmint.privacy import Protection
from rowmint.privacy.clues import Clue, Grouping

CODES_FIRST = 1.25  # of a code and its name, the code is the key, even if typing errors give the name more values
MAX_FACTS = 6


class Catalogue(BaseModel):
    """For each value of a key, real or invented, its facts: its values in the columns that the real keys determine."""

    type: Literal["catalogue"] = "catalogue"
    key: Name
    facts: list[Name]  # the one with the most values first
    entries: list[list[Label | None]]  # (facts, values of the key); None leaves a row as it is

    _codes: np.ndarray | None = PrivateAttr(None)

    @property
    def names(self) -> list[Name]:
        return [self.key, *self.facts]

    def settle(
        self, values: Mapping[Name, pd.Series], columns: Mapping[Name, Column], rng: np.random.Generator | None
    ) -> dict[Name, pd.Series]:
        """A row with a stand-in takes an entry whose codes are most like its own: at random, or else in turn."""
        key = columns[self.key]
        assert isinstance(key, Category)
        table = {self.key: pd.Series(key.written)}
        table |= {name: pd.Series(each, dtype=values[name].dtype) for name, each in zip(self.facts, self.entries)}
        labels = len(key.domain.labels)
        if self._codes is None:
            self._codes = np.hstack([columns[name].encode(table[name][labels:]) for name in self.names])

        entry = key.written.get_indexer(values[self.key])
        rows = np.flatnonzero(entry >= labels)
        codes = np.hstack([columns[name].encode(pd.Series(values[name].array[rows])) for name in self.names])
        entry[rows] = labels + _most_alike(codes, self._codes, entry[rows] - labels, rng)
        found = {name: table[name].array.take(entry, allow_fill=True) for name in self.names}
        return {name: values[name].mask(values[name].notna() & ~new.isna(), new) for name, new in found.items()}


def find_catalogues(
    columns: Mapping[Name, Column], values: Mapping[Name, pd.Series], protection: Protection
) -> list[Catalogue]:
    """Coarse keys come first, so that a postcode's town already has its state."""
    categories = {name: column for name, column in columns.items() if isinstance(column, Category)}
    if not any(column.domain.stand_ins for column in categories.values()):
        return []
    clues = [Clue(name, pd.factorize(values[name])[0]) for name in categories]
    clues.sort(key=lambda clue: -clue.distinct * (CODES_FIRST if categories[clue.name].domain.is_code else 1))
    keys = [(key, clues[at + 1 :]) for at, key in enumerate(clues) if categories[key.name].domain.stand_ins]
    facts = {key.name: [fact.name for fact in Grouping([key], coarser).fixed[:MAX_FACTS]] for key, coarser in keys}
    catalogues: list[Catalogue] = []
    for name in filter(facts.get, reversed(facts)):
        entries = _entries(categories[name], [categories[each] for each in facts[name]], values, protection)
        for coarser in catalogues:
            if set(coarser.names) <= set(entries):
                entries |= coarser.settle(entries, columns, None)
        listed = [entries[fact].astype(object).where(entries[fact].notna(), None).tolist() for fact in facts[name]]
        catalogues.append(Catalogue(key=name, facts=facts[name], entries=listed))
    return catalogues


def _entries(
    key: Category, facts: list[Category], values: Mapping[Name, pd.Series], protection: Protection
) -> dict[Name, pd.Series]:
    """Facts are drawn from coarse to fine, among the combinations that enough holders of rare keys have.

    A real key keeps the fact that enough of its holders have, and has none if they have several.
    """
    rng = np.random.default_rng(0)
    is_rare = values[key.name].notna().to_numpy() & ~key.permits(values[key.name])
    real = key.encode(values[key.name][is_rare])
    codes = key.encode(pd.Series(key.written))
    entries = {}
    for fact in reversed(facts):
        outcomes, known = fact.encode(values[fact.name][is_rare]), list(range(real.shape[1]))
        levels = [known, known[1:], known[1:2], []]
        table = Backoff.fit(real, outcomes[:, 0], levels, protection.rows(is_rare))
        drawn = table.draw(codes, rng.random(len(codes)))
        pairs = _common_pairs(key, fact, values, protection)
        drawn[pairs[:, 0]] = np.where(np.bincount(pairs[:, 0])[pairs[:, 0]] == 1, pairs[:, 1], ESCAPE)
        entries[fact.name] = fact.in_turn(drawn.clip(0)).mask(drawn == ESCAPE)
        real, codes = np.c_[real, outcomes], np.c_[codes, drawn]
    return entries


def _common_pairs(
    key: Category, fact: Category, values: Mapping[Name, pd.Series], protection: Protection
) -> np.ndarray:
    """(pairs, 2): the codes of a key's label and of a fact that enough people have together."""
    rows = key.permits(values[key.name]) & values[fact.name].notna().to_numpy()
    size = fact.fields[0].size
    keys, facts = (each.encode(values[each.name][rows])[:, 0].astype(np.int64) for each in (key, fact))
    codes, pairs = pd.factorize(keys * size + facts)
    return np.stack(np.divmod(pairs[protection.rows(rows).is_common(codes, len(pairs))], size), 1)


def _most_alike(
    codes: np.ndarray, entries: np.ndarray, default: np.ndarray, rng: np.random.Generator | None
) -> np.ndarray:
    """For each row of codes (key, facts...), an entry that agrees on all, or on the facts, or on the coarsest ones."""
    chosen, left = default.copy(), np.arange(len(codes))
    for start in range(codes.shape[1]):
        group = np.unique(np.r_[entries, codes[left]][:, start:], axis=0, return_inverse=True)[1]
        of_entry, of_row = group[: len(entries)], group[len(entries) :]
        order = of_entry.argsort(kind="stable")
        low, high = (np.searchsorted(of_entry[order], of_row, side) for side in ("left", "right"))
        found = low < high
        turns = rng.integers(2**62, size=len(left)) if rng else pd.Series(of_row).groupby(of_row).cumcount().to_numpy()
        chosen[left[found]] = order[(low + turns % (high - low).clip(1))[found]]
        left = left[~found]
    return chosen
