"""The words that stand where a value is missing, such as "refused" and "not applicable".

Where there are several, a hidden category is learnt beside the column, so that each comes back in its kind of row.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from rowmint.columns.base import Column, Name
from rowmint.columns.category import Categories, Category
from rowmint.columns.forms import TextForm, unwrap
from rowmint.columns.forms.dtypes import holds_text
from rowmint.columns.forms.words import Words, without_blanks
from rowmint.columns.observed import is_present
from rowmint.columns.personal import CONTACT
from rowmint.privacy import Protection
from rowmint.sources.cells import TEXT, to_arrow


def fit_absences(
    column: Column, raw: pd.Series, values: pd.Series, protection: Protection, taken: Collection[Name]
) -> Category | None:
    """Tell a column how its missing values are written. Gives the hidden category, if it needs one."""
    is_missing = ~is_present(values if values.count() else column.parse(raw))  # a withheld column's are all gone
    if (is_missing == ~is_present(raw)).all() or not holds_text(unwrap(raw)):
        return None
    protection = protection.rows(is_missing)
    codes, distinct = pd.factorize(_trimmed(raw)[is_missing].fillna(""))
    is_kept = protection.is_common(codes, len(distinct)) & (distinct != "")
    if protection.on:
        is_kept &= ~Words(to_arrow(distinct)).contain(CONTACT)
    words = [distinct[at] for at in np.argsort(-np.bincount(codes), kind="stable") if is_kept[at]]
    if not words:
        return None
    has_empty = protection.has_enough(~is_kept[codes])
    column.form = column.form.model_copy(update={"blank": "" if has_empty else words[0]})
    if len(words) == 1 and not has_empty and not column.categorical:  # whose levels hold no blank
        return None
    name = f"{column.name} (why missing)"
    while name in taken:
        name += "_"
    column.why_missing = name
    return Category(
        name=name, form=TextForm(dtype="str"), has_missing=True, domain=Categories(dtype="str", labels=words)
    )


def absences_in(raw: pd.Series, hidden: Column) -> pd.Series:
    """The hidden category's values, from the cells of its column."""
    cells = _trimmed(raw)
    return cells.where(hidden.permits(cells))


def has_word(raw: pd.Series) -> np.ndarray:
    """An answer such as "89 or older" may be missing to the model, but is no gap to fill."""
    return without_blanks(raw).notna().to_numpy() if holds_text(unwrap(raw)) else np.zeros(len(raw), bool)


def _trimmed(raw: pd.Series) -> pd.Series:
    return unwrap(raw).astype(TEXT).str.strip().reset_index(drop=True)
