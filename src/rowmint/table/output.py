"""Plain values as the caller's types, or as the text of a file."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from rowmint.columns import Column, Name
from rowmint.columns.forms.base import holds_text
from rowmint.schema import Schema, Values
from rowmint.sources import Style, is_spelled, write_table


@dataclass
class Output:
    """Rows on their way out. Cells that the caller supplied are handed back untouched."""

    schema: Schema
    names: list[Name]
    values: Values
    own: pd.DataFrame = field(default_factory=pd.DataFrame)
    own_is_text: bool = False  # read from a file, so it stands for typed values
    filled: dict[Name, np.ndarray] = field(default_factory=dict)  # the caller's cells that give way to new values

    @staticmethod
    def joined(batches: list["Output"]) -> "Output":
        first = batches[0]
        values = {name: pd.concat([batch.values[name] for batch in batches], ignore_index=True) for name in first.names}
        return Output(first.schema, first.names, values)

    def frame(self, spelled: bool = False) -> pd.DataFrame:
        columns = [self._column(name, spelled) for name in self.names]
        frame = pd.concat(columns, axis="columns", ignore_index=True).set_axis(self.names, axis="columns")
        return frame.set_axis(self.own.index) if len(self.own) else frame

    def _column(self, name: Name, spelled: bool) -> pd.Series:
        own = self.own[name].reset_index(drop=True) if name in self.own else None
        if name not in self.values:
            return own
        column, values = self.schema.by_name[name], self.values[name]
        if own is None or self.own_is_text != spelled:
            return column.form.spell(values) if spelled else column.restore(values)
        return _merge(own, column, values, self.filled[name], spelled) if name in self.filled else own


def _merge(own: pd.Series, column: Column, values: pd.Series, filled: np.ndarray, spelled: bool) -> pd.Series:
    if not filled.any():
        return own
    new = values[filled]
    new = (
        column.form.spell(new)
        if spelled or (holds_text(own) and column.form.type != "text")
        else column.form.restore(new)
    )
    if isinstance(own.dtype, pd.CategoricalDtype):
        own = own.cat.add_categories(pd.Index(new.dropna().unique()).difference(own.cat.categories))
    merged = own.astype(object)
    merged[filled] = new.astype(object)
    return merged.infer_objects() if own.isna().all() else merged.astype(own.dtype)


def write(outputs: Iterable[Output], path: Path, style: Style) -> None:
    write_table((output.frame(spelled=is_spelled(path)) for output in outputs), path, style)
