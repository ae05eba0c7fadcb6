"""Completing a caller's rows so that each person's facts stay the same in all of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rowmint.columns import Draw
from rowmint.related.layout import Level
from rowmint.schema import Values, take
from rowmint.sources import Source
from rowmint.table.model import TableModel
from rowmint.table.supplied import Supplied


class SuppliedHistories(Supplied):
    """Rows are completed one by one, as in any table. Rows that name nobody are each another person's."""

    def __init__(self, model: TableModel, source: Source, levels: Sequence[Level]) -> None:
        super().__init__(model, source)
        self.levels = levels[:-1]

    def _complete(self, cells: pd.DataFrame, draw: Draw, fill_gaps: bool, at_random: bool, warn: bool = True) -> Values:
        values, given = super()._complete(cells, draw, fill_gaps, at_random, warn=False), self.schema.parse(cells)
        unit, cells, invented = np.zeros(len(cells), int), cells.reset_index(drop=True), Values()
        for level in self.levels:
            keys = pd.DataFrame(
                {at: given.get(name, pd.Series(np.nan, cells.index)) for at, name in enumerate(level.key)}
            )
            keys["unit"], keys["alone"] = unit, np.where(keys.isna().all(axis="columns"), cells.index, -1)
            unit = keys.groupby(list(keys), dropna=False, sort=False).ngroup().to_numpy()
            firsts = np.unique(unit, return_index=True)[1]
            for name in (name for name in level.learnt if name in values and (fill_gaps or name not in given)):
                if not (column := self.schema.by_name[name]).invented:
                    shared = pd.Series(values[name].array[firsts[unit]])
                    if name in given:  # a row's own value, or else one from another of the person's rows
                        shared = given[name].fillna(given[name].groupby(unit).transform("first")).fillna(shared)
                    cells[name] = column.form.typed(shared)
            row = take(values, firsts)
            for column in (column for column in level.invented if column.name in values and column.name not in given):
                once = column.decode(np.zeros((len(firsts), 1), int), replace(draw, row=row))
                invented[column.name] = pd.Series(once.array[unit]).where(values[column.name].notna())
        return super()._complete(cells, draw, fill_gaps, at_random, warn) | invented
