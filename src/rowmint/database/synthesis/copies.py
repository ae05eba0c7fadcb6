"""Columns that repeat a parent's, as an invoice does its customer's address or a line its product's price."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns import OTHER
from rowmint.database.rows import NO_ROW
from rowmint.database.structure import Link
from rowmint.database.synthesis.guides import guide
from rowmint.database.synthesis.reading import Real
from rowmint.database.synthesis.tables import Path, Tables, are_equal, paths_from, taken
from rowmint.related.patterns import EVIDENCE

MAX_STEPS, PROBE_ROWS = 2, 2000
MIN_KAPPA = 0.5  # Cohen's: the share of what chance leaves open in which the two columns agree


class Copy(BaseModel):
    """A guide says which rows copy. The column is learnt too, for the other rows and for what depends on it."""

    table: str
    column: str
    path: Path
    original: str
    is_always: bool

    @property
    def guide(self) -> str:
        return f"copies({self.column})"

    @property
    def text(self) -> str:
        return f"{self.table}.{self.column} == {self.path[-1].parent}.{self.original}"

    def originals(self, tables: Tables) -> pd.Series:
        return tables.column(self.table, self.path, self.original)

    def apply(self, tables: Tables) -> np.ndarray:
        """Gives which rows have copied."""
        values = tables.values[self.table]
        copies = values[self.guide].to_numpy(bool) & (tables.follow(self.table, self.path) != NO_ROW)
        originals, dtype = self.originals(tables), values[self.column].dtype
        if not self.is_always:  # a few offices may all have lost their country, which their customers still have
            copies &= ~originals.isin([OTHER]).to_numpy(bool)
        originals = originals.round() if dtype.kind in "iu" else originals
        values[self.column] = values[self.column].mask(copies, originals.astype(dtype))
        return copies


def find_copies(real: Real, table: str, known: Sequence[Link]) -> list[Copy]:
    """The guides are added to the real table."""
    found, linking = [], real.layout.structure.linking_columns(table)
    for name, column in list(real.tables[table].columns.items()):
        if name not in real.tables[table].forms or name in linking or [name] == real.layout.structure.tables[table].key:
            continue
        best = max(_candidates(real, table, str(name), known), key=lambda each: each[0], default=None)
        if best:
            copy = best[1]
            agrees = are_equal(real.values[table][name], copy.originals(real))
            agrees = agrees | (real.follow(table, copy.path) == NO_ROW)
            real.add_guide(table, *guide(copy.guide, agrees.astype(int), real.tables[table].protection))
            copy.is_always = bool(real.values[table][copy.guide].all())
            if copy.is_always:
                column.protection = "follows its parent's"
            column.lost *= 0 if copy.is_always else float(1 - agrees.mean())
            found.append(copy)
    return found


def _candidates(real: Real, table: str, name: str, known: Sequence[Link]) -> Iterator[tuple[float, Copy]]:
    form, rng = real.tables[table].forms[name], np.random.default_rng(0)
    for path in filter(None, paths_from(table, known, MAX_STEPS)):
        ends = real.follow(table, path)
        rows = rng.permutation(np.flatnonzero((ends != NO_ROW) & real.values[table][name].notna()))[:PROBE_ROWS]
        own, parent = taken(real.values[table][name], rows), path[-1].parent
        for original, values in real.values[parent].items() if len(rows) else []:
            theirs = real.tables[parent].forms.get(str(original))
            if theirs is None or theirs.type != form.type:
                continue
            same, chance = (are_equal(own, taken(values, each)).sum() for each in (ends[rows], ends[rows[::-1]]))
            if same - chance >= max(EVIDENCE, MIN_KAPPA * (len(rows) - chance), 4 * chance**0.5 * (same < len(rows))):
                yield (
                    same / len(rows),
                    Copy(table=table, column=name, path=path, original=str(original), is_always=False),
                )
