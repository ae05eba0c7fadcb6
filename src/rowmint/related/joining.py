"""Drawn people as the rows of one flat table again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rowmint.columns import Draw, Name
from rowmint.columns.keyed_random import scramble
from rowmint.related.layout import Level, first_rows, is_dealt
from rowmint.related.variables import Coding
from rowmint.schema import Values, take


@dataclass
class People:
    """Rows with the cells of every level, in the order of their people."""

    cells: np.ndarray  # (rows, variables)
    units: np.ndarray  # (rows, levels): a number for each row's person, invoice and so on

    @classmethod
    def joined(cls, parts: Sequence["People"]) -> "People":
        offsets = np.cumsum([0, *(part.units.max(initial=0) + 1 for part in parts)])
        units = [part.units + offset for part, offset in zip(parts, offsets)]
        return cls(np.concatenate([part.cells for part in parts]), np.concatenate(units))

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(first_rows(self.units[:, 0]), append=len(self.units))

    def take(self, rows: np.ndarray) -> "People":
        return People(self.cells[rows], self.units[rows])

    def cut(self, kept: np.ndarray) -> "People":
        """With only the first so many rows of each person."""
        sizes = self.sizes
        return self.take(np.arange(len(self.units)) < (sizes.cumsum() - sizes + kept).repeat(sizes))

    def shuffled(self, rng: np.random.Generator) -> "People":
        sizes = self.sizes
        return self.take(rng.random(len(sizes)).repeat(sizes).argsort(kind="stable"))

    def values(self, coding: Coding, levels: Sequence[Level], draws: Sequence[Draw]) -> Values:
        """Every column. Each is decoded once for each unit of its level, which has its own `Draw`."""
        firsts = [first_rows(unit) for unit in self.units.T]
        unit_of_row = [np.arange(len(each)).repeat(np.diff(each, append=len(self.units))) for each in firsts]
        sources = [
            self._sources(coding, level, at, rows, draws[at].rng)
            for at, (level, rows) in enumerate(zip(levels, firsts))
        ]
        learnt: Values = {}
        for level, draw, rows, unit, source in zip(levels, draws, firsts, unit_of_row, sources):
            values = _learnt(coding, level, self.cells[rows], source, replace(draw, row=take(learnt, rows)))
            learnt |= take(values, unit)
        invented: Values = {}
        for level, draw, rows, unit, source in zip(levels, draws, firsts, unit_of_row, sources):
            draw = replace(draw, row=take(learnt, rows)) if level.invented else draw
            for column in level.invented:
                fresh = column.decode(np.zeros((len(rows), 1), int), draw).array[source.get(column.name, slice(None))]
                invented[column.name] = pd.Series(fresh[unit]).where(coding.is_filled(column.name, self.cells))
        return learnt | invented

    def _sources(
        self, coding: Coding, level: Level, depth: int, firsts: np.ndarray, rng: np.random.Generator
    ) -> dict[Name, np.ndarray]:
        """For each of a level's carried columns, the unit that each has its value from: itself or an earlier one."""
        chance, sources = (
            rng.random(len(firsts)),
            {},
        )  # one for all columns, so that a name and an address change together
        follows = np.diff(self.units[firsts, depth - 1], prepend=-1) == 0
        for name, share in level.carried:
            cells = np.nan_to_num(self.cells[firsts][:, coding.places.get(name, [])], nan=-1)
            is_carried = follows & ~np.diff(cells, axis=0, prepend=-2).any(1) & (chance < share)
            sources[name] = np.maximum.accumulate(np.where(is_carried, 0, np.arange(len(firsts))))
        for tie in coding.schema.ties:  # a product's name goes wherever its code does
            leading = sources.get(tie.names[0], np.arange(len(firsts)))
            sources |= dict.fromkeys(tie.names, leading)
        return sources


def _learnt(coding: Coding, level: Level, cells: np.ndarray, sources: dict[Name, np.ndarray], draw: Draw) -> Values:
    """A level's columns that are not invented, from the cells of its units."""
    values: Values = {}
    for column in (coding.schema.by_name[name] for name in level.learnt):
        if is_dealt(column, level):
            codes = scramble(draw.start + np.arange(len(cells)), column.fields[0].size - column.has_missing, draw.key)
            values[column.name] = column.decode(codes[:, None], draw)
        elif not column.invented:
            values |= coding.decode([column.name], cells, draw)
    settled = coding.schema.settle({**draw.row, **values}, draw)
    return {name: pd.Series(settled[name].array[sources.get(name, slice(None))]) for name in values}
