"""A table that is copied, cell for cell."""

import io
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.feather

from rowmint.columns.forms import AnyForm
from rowmint.columns.observed import parse
from rowmint.database.rows import NO_ROW
from rowmint.database.structure import Link
from rowmint.database.synthesis.reading import Real
from rowmint.database.synthesis.tables import Tables
from rowmint.related.arrays import WithArrays
from rowmint.sources import arrow


class CopiedList(WithArrays):
    name: str
    feather: np.ndarray  # the bytes of its cells as they were read
    is_text: bool  # those stand for typed values
    forms: list[tuple[str, AnyForm]]
    parents: list[tuple[Link, np.ndarray]]

    @classmethod
    def of(cls, real: Real, name: str) -> Self:
        """A link that leads nowhere is emptied."""
        table, links, file = real.tables[name], real.layout.structure.links_from(name), io.BytesIO()
        assert table.frame is not None
        frame = table.frame.copy()
        for link in (link for link in links if link.orphans):
            frame[link.columns[-1]] = frame[link.columns[-1]].convert_dtypes().mask(real.parents[link] == NO_ROW)
        arrow.write_feather([frame], file)
        return cls(
            name=name,
            feather=np.frombuffer(file.getvalue(), np.uint8),
            is_text=real.database.tables[name].is_text,
            forms=[(str(column), form) for column, form in table.forms.items() if column in real.values[name]],
            parents=[(link, real.parents[link]) for link in links],
        )

    def frame(self, spelled: bool) -> pd.DataFrame:
        frame = arrow.to_frame(pyarrow.feather.read_table(pa.BufferReader(self.feather.tobytes())))
        if self.is_text and not spelled:
            forms = {name: form for name, form in self.forms if not form.is_partly_text}
            return frame.assign(**{name: form.restore(parse(form, frame[name])) for name, form in forms.items()})
        return frame

    def add_to(self, tables: Tables) -> None:
        frame = self.frame(spelled=True)
        tables.sizes[self.name] = len(frame)
        tables.values[self.name] = {name: parse(form, frame[name]) for name, form in self.forms}
        tables.parents |= dict(self.parents)
