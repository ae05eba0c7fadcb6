"""Plain values as the caller's types, or as the text of a file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.columns.absences import has_word
from rowmint.columns.forms import Form, NumberForm, TextForm
from rowmint.columns.forms.dtypes import holds_text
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
    own_forms: dict[Name, Form] = field(default_factory=dict)  # where the caller writes otherwise than the model
    filled: dict[Name, np.ndarray] = field(default_factory=dict)  # the caller's cells that give way to new values

    @staticmethod
    def joined(batches: list["Output"]) -> "Output":
        first = batches[0]
        names = [column.name for column in first.schema.columns]
        values = {name: pd.concat([batch.values[name] for batch in batches], ignore_index=True) for name in names}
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
        if own is None or (self.own_is_text != spelled and not (has_word(own) & values.isna()).any()):
            return column.cells_in(self.values, spelled)
        form = self.own_forms.get(name, column.form)
        return _merge(own, form, values, self.filled[name], spelled) if name in self.filled else own


def _merge(own: pd.Series, form: Form, values: pd.Series, filled: np.ndarray, spelled: bool) -> pd.Series:
    if not filled.any():
        return own
    as_text = spelled or (holds_text(own) and not isinstance(form, TextForm))
    if isinstance(form, NumberForm) and own.dtype.kind in "iuf" and own.notna().any():
        new = values[filled]  # numbers stay numbers, though the model's own cells were text
    else:
        new = form.spell(values[filled]) if as_text else form.restore(values[filled])
    if isinstance(own.dtype, pd.CategoricalDtype):
        own = own.cat.add_categories(pd.Index(new.dropna().unique()).difference(own.cat.categories))
    merged = pd.Series(own.to_numpy(object, copy=True), dtype=object)
    merged[filled] = new.to_numpy(object)
    return merged.infer_objects() if own.isna().all() else merged.astype(own.dtype)


def write(outputs: Iterable[Output], path: Path, style: Style) -> int:
    """Gives the number of rows."""
    sizes: list[int] = []

    def frames() -> Iterator[pd.DataFrame]:
        for output in outputs:
            yield (frame := output.frame(spelled=is_spelled(path)))
            sizes.append(len(frame))

    write_table(frames(), path, style)
    return sum(sizes)
