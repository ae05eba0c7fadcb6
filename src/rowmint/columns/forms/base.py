"""What every form has in common, and the two simplest: text and booleans."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from pydantic import BaseModel

from rowmint.columns.forms.dtypes import cast
from rowmint.columns.forms.words import Words, among, by_row, cased_like, without_blanks
from rowmint.errors import RowmintError
from rowmint.privacy import Protection
from rowmint.sources.cells import TEXT, composed, from_arrow, to_arrow


@dataclass
class Habits:
    """How a table's author writes. It settles the spellings that one column alone leaves open."""

    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
    decimal_from: Literal["option", "numbers", "separator", "nothing"] = "separator"  # what shows the decimal mark


class Unreadable(RowmintError):
    """Some value does not have the column's form."""


class Sparsity(BaseModel):
    fill_value: bool | int | float | str | None  # None for a gap


class Form(BaseModel, extra="forbid"):  # users write forms in plan files
    """How a column's values are held and written.

    Inside rowmint every value is a *plain value*: an integer, a float or a text. Times are microseconds.
    """

    dtype: str  # what the caller gets back
    sparse: Sparsity | None = None  # the caller holds that dtype in a sparse array
    as_text: bool = False  # the caller holds the values as text, so gets text back
    blank: str = ""  # how the text spells a missing value
    lenient: bool = False  # the real text has a few strays, such as "pending" or "12 approx", that count as missing
    padding: tuple[str, str] = ("", "")

    @property
    def is_partly_text(self) -> bool:
        """Whether typed values would lose some of the real cells."""
        return self.lenient

    def without_text(self) -> Self:
        """A form that reads as missing each cell that typed values would lose."""
        return self.model_copy(update={"lenient": True})

    def parse(self, raw: pd.Series) -> pd.Series:
        """Plain values from typed values or from text."""
        raise NotImplementedError

    def typed(self, values: pd.Series) -> pd.Series:
        """Plain values in their natural pandas type."""
        raise NotImplementedError

    def words(self, values: pd.Series) -> pd.Series:
        """The text of plain values, none of them missing."""
        raise NotImplementedError

    def spell(self, values: pd.Series) -> pd.Series:
        """Plain values, written as the real ones were."""
        codes, distinct = pd.factorize(values)
        before, after = self.padding
        words = before + self.words(pd.Series(distinct)).astype(TEXT) + after
        spelled = words.array.take(codes, allow_fill=True, fill_value=before + self.blank if self.blank else None)
        return pd.Series(spelled, values.index)

    def restore(self, values: pd.Series) -> pd.Series:
        """Plain values as the caller held the real ones."""
        held = cast(self.spell(values) if self.as_text else self._held(values), self.dtype)
        if self.sparse is None:
            return held
        return pd.Series(pd.arrays.SparseArray(held, fill_value=self.sparse.fill_value), held.index)

    def protected(self, raw: pd.Series, protection: Protection) -> Self:
        """The form without any spelling that too few people hold. `protection` counts the people of `raw`'s rows."""
        if not self.blank or protection.has_enough((raw.astype(TEXT).str.strip() == self.blank).to_numpy()):
            return self
        return self.model_copy(update={"blank": ""})

    @classmethod
    def strays(cls, words: Words) -> np.ndarray:
        """Which words could not be of this form."""
        return ~words.contain(r"\d")

    def _held(self, values: pd.Series) -> pd.Series:
        """Plain values as the kind of object that the caller holds."""
        return self.typed(values)

    def _readable(self, words: Words, places: np.ndarray, fits: np.ndarray, expected: str) -> np.ndarray:
        """Rows' places among the words that fit. The others are refused, unless strays are expected."""
        if not fits.all() and not self.lenient:
            raise Unreadable(f"The column {words.name!r} holds {words[~fits].sample[0]!r}, which is not {expected}.")
        return among(fits, places)


class TextForm(Form):
    type: Literal["text"] = "text"
    trim: bool = False
    has_blanks: bool = False  # words such as NA are missing values

    def parse(self, raw: pd.Series) -> pd.Series:
        cells = to_arrow(raw)
        values = from_arrow(composed(pc.utf8_trim_whitespace(cells)) if self.trim else cells, raw.index, raw.name)
        return values.mask(without_blanks(values).isna()) if self.has_blanks else values

    def typed(self, values: pd.Series) -> pd.Series:
        return values

    def words(self, values: pd.Series) -> pd.Series:
        return values

    def spell(self, values: pd.Series) -> pd.Series:
        return super().spell(values) if any(self.padding) else self._held(values)

    def _held(self, values: pd.Series) -> pd.Series:
        return values.fillna(self.blank) if self.blank else values


class BooleanForm(Form):
    type: Literal["boolean"] = "boolean"
    false_true: tuple[str, str] = ("False", "True")

    @classmethod
    def read(cls, words: Words, habits: Habits) -> "BooleanForm | None":
        if not words.all_fit("(?i:true|false)"):
            return None
        case = cased_like(words.sample[0])
        return cls(dtype="bool", false_true=(case("false"), case("true")))

    def parse(self, raw: pd.Series) -> pd.Series:
        words, places = Words.indexed(raw)
        fits = words.fit("(?i:true|false|0|1)")
        places = self._readable(words, places, fits, "true or false")
        return by_row(words[fits].fit("(?i:true|1)").astype("int64"), places, raw)

    def typed(self, values: pd.Series) -> pd.Series:
        return values.astype("boolean")

    def words(self, values: pd.Series) -> pd.Series:
        return values.map(dict(enumerate(self.false_true)))
