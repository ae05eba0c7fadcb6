"""Reading cells one by one. No cell bears on how another is read, and none can stop the fit."""

import numpy as np
import pandas as pd

from rowmint.columns.forms import AnyForm, DateForm, NumberForm, unwrap
from rowmint.columns.forms.dtypes import holds_text
from rowmint.columns.forms.words import without_blanks
from rowmint.columns.observed import parse
from rowmint.sources.cells import TEXT

BELOW_MICROSECONDS = r"([.,]\d{6}|^\d{20})\d+"


def plain_values(form: AnyForm, raw: pd.Series, is_quantity: bool) -> pd.Series:
    """A cell that does not fit the form is missing. Whole numbers that are no quantity, such as keys, stay exact."""
    cells, form = _cells(raw), form.model_copy(update={"lenient": True})
    if isinstance(form, NumberForm):
        form.censored = True
        numbers = parse(form.model_copy(update={"plain_dtype": "float64"}), cells)
        return numbers if is_quantity or form.plain_dtype == "float64" else _integers(form, cells, numbers)
    if isinstance(form, DateForm) and holds_text(cells):
        # With one nanosecond among them, pandas would read no date before 1677 or after 2262.
        cells = cells.astype(TEXT).str.replace(BELOW_MICROSECONDS, r"\1", regex=True)
    return parse(form, cells)


def strays(raw: pd.Series, values: pd.Series) -> pd.Series:
    """The text of the cells that hold something, and yet have no plain value."""
    return without_blanks(_cells(raw)[values.isna()]).reindex(values.index)


def _cells(raw: pd.Series) -> pd.Series:
    """Objects become text, since otherwise one odd cell would decide whether all are read as text."""
    cells = unwrap(raw).reset_index(drop=True)
    if cells.dtype != object:
        return cells
    return cells.map(lambda cell: str(cell).encode(errors="replace").decode(), na_action="ignore").astype(TEXT)


def _integers(form: NumberForm, cells: pd.Series, numbers: pd.Series) -> pd.Series:
    """Only the cells that are 64-bit integers are parsed, since any other would have them all rounded to floats."""
    limits = np.iinfo(form.plain_dtype.lower())
    fits = (numbers % 1 == 0) & (numbers > float(limits.min) - 1) & (numbers < limits.max)
    if holds_text(cells):
        cells = cells.astype(TEXT).str.replace(rf"(\d)[{form.decimal}]0*\s*$", r"\1", regex=True)
        fits &= ~cells.str.contains(rf"[{form.decimal}]|\d[eE][-+]?\d", na=False) & (numbers < 2**63)
    return parse(form, cells[fits]).astype(form.plain_dtype).set_axis(cells.index[fits]).reindex(cells.index)
