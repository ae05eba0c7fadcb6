"""What every form has in common, and the two simplest: text and booleans."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.errors import RowmintError
from rowmint.privacy import Protection
from rowmint.sources.cells import TEXT

BLANK_WORDS = {
    *("", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "nil", "\\n", "missing", "unknown"),
    *("-", "--", "–", "—", ".", "..", "?", "#div/0!", "#value!", "#ref!", "#num!"),
}


@dataclass
class Habits:
    """How a table's author writes. It settles the spellings that one column alone leaves open."""

    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None


class Unreadable(RowmintError):
    """Some value does not have the column's form."""


class Form(BaseModel):
    """How a column's values are held and written.

    Inside rowmint every value is a *plain value*: an integer, a float or a text. Times are microseconds.
    """

    dtype: str  # what the caller gets back
    as_text: bool = False  # the caller holds the values as text, so gets text back
    blank: str = ""  # how the text spells a missing value
    lenient: bool = False  # the real text has a few strays, such as "pending" or "12 approx", that count as missing
    padding: tuple[str, str] = ("", "")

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
        words = before + self.words(pd.Series(distinct)).astype("str") + after
        spelled = words.array.take(codes, allow_fill=True, fill_value=before + self.blank if self.blank else None)
        return pd.Series(spelled, values.index)

    def restore(self, values: pd.Series) -> pd.Series:
        """Plain values as the caller held the real ones."""
        return cast(self.spell(values) if self.as_text else self.typed(values), self.dtype)

    def protected(self, raw: pd.Series, protection: Protection) -> Self:
        """The form without any spelling that too few people hold. `protection` counts the people of `raw`'s rows."""
        if not self.blank or is_common(raw.astype(TEXT).str.strip() == self.blank, protection):
            return self
        return self.model_copy(update={"blank": ""})

    @classmethod
    def strays(cls, words: pd.Series) -> pd.Series:
        """Which words could not be of this form."""
        return ~words.str.contains(r"\d") | words.str.startswith("0000-")

    def _refuse_unread(self, words: pd.Series, values: pd.Series, expected: str) -> None:
        unread = words[words.notna() & values.isna()]
        if len(unread) and not self.lenient:
            raise Unreadable(f"The column {words.name!r} holds {unread.iloc[0]!r}, which is not {expected}.")


class TextForm(Form):
    type: Literal["text"] = "text"
    trim: bool = False

    def parse(self, raw: pd.Series) -> pd.Series:
        text = raw.astype("str")
        return text.str.strip() if self.trim else text

    def typed(self, values: pd.Series) -> pd.Series:
        return values

    def words(self, values: pd.Series) -> pd.Series:
        return values

    def spell(self, values: pd.Series) -> pd.Series:
        return super().spell(values) if any(self.padding) else values


class BooleanForm(Form):
    type: Literal["boolean"] = "boolean"
    false_true: tuple[str, str] = ("False", "True")

    @classmethod
    def read(cls, words: pd.Series, habits: Habits) -> "BooleanForm | None":
        if not words.str.lower().isin(["true", "false"]).all():
            return None
        case = str.upper if words.iloc[0].isupper() else str.lower if words.iloc[0].islower() else str.title
        return cls(dtype="bool", false_true=(case("false"), case("true")))

    def parse(self, raw: pd.Series) -> pd.Series:
        words = without_blanks(raw.astype("str"))
        values = words.str.lower().map({"false": 0, "true": 1, "0": 0, "1": 1}).astype("Int64")
        self._refuse_unread(words, values, "true or false")
        return values

    def typed(self, values: pd.Series) -> pd.Series:
        return values.astype("boolean")

    def words(self, values: pd.Series) -> pd.Series:
        return values.map(dict(enumerate(self.false_true)))


def is_common(rows: pd.Series, protection: Protection) -> bool:
    """Whether some rows belong to enough people."""
    return bool(protection.is_common(rows.to_numpy(int), 2)[1])


def holds_text(raw: pd.Series) -> bool:
    return pd.api.types.infer_dtype(raw) in ("string", "mixed", "mixed-integer")


def without_blanks(text: pd.Series) -> pd.Series:
    """Trimmed text in which the words for "no value" are missing."""
    text = text.str.strip()
    return text.mask(text.str.lower().isin(BLANK_WORDS))


def cast(values: pd.Series, dtype: str) -> pd.Series:
    """`astype`, except that a dtype widens where it cannot hold the values."""
    if dtype == "object":
        return values.astype(object).where(values.notna(), None)
    wanted: Any = pd.api.types.pandas_dtype(dtype)
    if isinstance(wanted, pd.IntervalDtype):  # as `pd.cut` makes
        ends = values.str.extract(r"^.(.*), (.*).$").astype(float)
        intervals = pd.arrays.IntervalArray.from_arrays(ends[0], ends[1], wanted.closed)
        return pd.Series(intervals, values.index).astype(wanted)
    if wanted.kind in "iub" and isinstance(wanted, np.dtype) and values.hasnans:
        return values
    if wanted.kind in "iu" and values.dtype.kind in "iuf" and values.count():
        room = np.iinfo(getattr(wanted, "numpy_dtype", wanted))
        if values.max() > room.max or values.min() < room.min or (values.dtype.kind == "f" and (values % 1).any()):
            return values if values.hasnans else pd.Series(values.to_numpy(), values.index)
    return values.astype(wanted)
