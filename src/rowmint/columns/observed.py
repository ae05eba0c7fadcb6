"""A real column, as kinds see it when they claim and learn it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rowmint.columns.forms import AnyForm, unwrap
from rowmint.columns.forms.words import Words, without_blanks
from rowmint.privacy import MIN_HOLDERS, Name

MAX_EXAMPLES, MAX_COMMONEST = 300, 100  # values that are tested in Python, one by one


class Ranked(NamedTuple):
    """Plain values, none of them missing, as places among the distinct ones."""

    codes: np.ndarray
    distinct: Any  # in rising order: a NumPy array of numbers, or a pandas array of text

    @classmethod
    def of(cls, values: pd.Series) -> "Ranked":
        held = values.to_numpy(values.dtype.type) if values.dtype.kind in "iuf" else values.array
        codes, distinct = pd.factorize(held, sort=True)
        return cls(codes.astype(np.int32), distinct)


@dataclass
class Observed:
    """A real column, as evidence for its kind. Each view of it is made once, since a call to pandas is slow."""

    name: Name
    form: AnyForm
    values: pd.Series  # plain
    dtype: Any  # the caller's
    is_target: bool = False
    literal: "Observed | None" = None  # if this is the view `without_blanks`, the one with them

    @cached_property
    def is_present(self) -> np.ndarray:
        return is_present(self.values)

    @cached_property
    def present(self) -> pd.Series:
        return self.values if self.is_present.all() else self.values[self.is_present]

    @cached_property
    def ranked(self) -> Ranked:
        return Ranked.of(self.present)

    @cached_property
    def distinct(self) -> pd.Series:
        return pd.Series(self.present.unique(), dtype=self.values.dtype)

    @cached_property
    def examples(self) -> list[str]:
        """Some of the distinct values, as text."""
        return [str(value).strip() for value in self.distinct.array[:: self.cardinality // MAX_EXAMPLES + 1].tolist()]

    @cached_property
    def commonest(self) -> "Observed":
        """The values that most rows have, once each. In a long list, `examples` are nearly all rare ones."""
        top = np.argsort(-np.bincount(self.ranked.codes), kind="stable")[:MAX_COMMONEST]
        return Observed(self.name, self.form, pd.Series(self.ranked.distinct[top]), self.dtype, self.is_target)

    @cached_property
    def header(self) -> list[str]:
        """The name's whole words: `hostName`, `host_name` and `Host Name` are alike."""
        return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(self.name)).lower())

    @property
    def cardinality(self) -> int:
        """How many distinct values it has."""
        return len(self.ranked.distinct)

    @property
    def lowest(self) -> Any:
        return self.ranked.distinct[0]

    @property
    def highest(self) -> Any:
        return self.ranked.distinct[-1]

    @property
    def is_text(self) -> bool:
        return self.form.type == "text"

    @cached_property
    def is_whole(self) -> bool:
        return self.form.type == "number" and not (self.ranked.distinct % 1).any()

    @property
    def uniqueness(self) -> float:
        return self.cardinality / max(1, len(self.ranked.codes))

    def rows(self, places: np.ndarray) -> "Observed":
        return Observed(self.name, self.form, self.values.iloc[places], self.dtype, self.is_target)

    def emptied(self) -> "Observed":
        return Observed(self.name, self.form, self.values.mask(self.values.notna()), self.dtype, self.is_target)

    def without_blanks(self) -> "Observed | None":
        """Text in which the words for "no value" are missing, if enough rows have those to show what they are."""
        if not self.is_text or not Words.of(self.distinct).had_blanks:
            return None
        blanks = self.present[without_blanks(self.present).isna()].str.strip()
        if len(blanks) < MIN_HOLDERS:
            return None
        form = self.form.model_copy(update={"has_blanks": True, "blank": blanks.mode()[0]})
        return Observed(self.name, form, form.parse(self.values), self.dtype, self.is_target, self)

    def share(self, test: Callable[[str], object]) -> float:
        """The share of the examples that pass a test."""
        return sum(bool(test(example)) for example in self.examples) / max(1, len(self.examples))


@dataclass
class InTable(Observed):
    """A real column, with what the rest of its table adds."""

    taken: pd.Series = field(default_factory=pd.Series)  # the real identifiers of every column, as text
    learnt: Sequence[Observed] = ()  # the columns whose values `Draw.row` will hold

    @classmethod
    def of(cls, seen: Observed, taken: pd.Series | None = None, learnt: Sequence[Observed] = ()) -> Self:
        if isinstance(seen, cls):
            return seen
        taken = as_text(seen.distinct) if taken is None else taken
        placed = cls(seen.name, seen.form, seen.values, seen.dtype, taken=taken, learnt=learnt)
        vars(placed).update(vars(seen))  # with the views that are already made
        return placed


def as_text(values: pd.Series) -> pd.Series:
    """Text as it is, and whole numbers as bare digits."""
    if values.dtype.kind == "f":
        return pd.Series([f"{value:.0f}" for value in values], values.index, "str")
    return values.astype("str")


def is_present(values: pd.Series) -> np.ndarray:
    return ~np.asarray(values.array.isna())


def parse(form: AnyForm, raw: pd.Series) -> pd.Series:
    """Plain values, in which an infinity is missing."""
    values = form.parse(unwrap(raw))
    values = values if values.index.equals(pd.RangeIndex(len(values))) else values.reset_index(drop=True)
    has_infinity = values.dtype == "float64" and np.isinf(values.to_numpy()).any()
    return values.mask(np.isinf(values)) if has_infinity else values
