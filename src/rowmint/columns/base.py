"""What every kind of column does: recognise, protect, encode and restore its own values."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns.forms import AnyForm, Habits, Unreadable, infer_form
from rowmint.columns.forms.infer import READERS
from rowmint.columns.observed import Observed, is_present, parse
from rowmint.privacy import Name, Protection, Reveals

UNKNOWN = -1  # the code of a cell that the model is not told


@dataclass(frozen=True)
class Field:
    """One integer code in each row. Engines see a table as fields and nothing else."""

    name: str
    size: int
    labels: Callable[[], list[str]]  # the words for each code
    bounds: np.ndarray | None = None  # if codes are ordered, the range of each; later ones are off the scale


@dataclass(frozen=True)
class Axis:
    """The number line that a quantity's values lie on."""

    unit: str  # differences between two columns mean something only if they have the same
    low: float
    high: float
    decimals: int | None  # of a position; None for any
    period: int = 0  # if set, the last field is the place within a period of this length: the time of day


@dataclass(frozen=True)
class Draw:
    """What a column needs to turn codes into values."""

    rng: np.random.Generator
    key: int = 0  # the same for every batch of one output
    start: int = 0  # the place of the batch's first row in that output
    row: Mapping[Name, pd.Series] = field(default_factory=dict)  # learnt values, which invented ones may agree with


class Column(BaseModel):
    readers: ClassVar[Sequence[Any]] = READERS  # the forms that text may take when the user names this kind
    forgives_strays: ClassVar[bool] = False  # a few unreadable values do not make the column text
    invented: ClassVar[bool] = False  # engines learn only whether a value is present
    is_prose: ClassVar[bool] = False  # values are to be compared by their words

    kind: str
    name: Name
    form: AnyForm
    has_missing: bool
    categorical: bool = False  # the caller holds a pandas categorical
    reason: str = ""  # why it is of this kind
    protection: str = ""  # what is done to its values
    lost: float = 0  # the share of its filled cells whose value protection does not let through
    why_missing: Name | None = None  # the hidden column that holds the word for each missing value

    @classmethod
    def claim(cls, seen: Observed) -> str | None:
        """The reason that a column is of this kind, or None to leave it to the next kind."""
        raise NotImplementedError

    @classmethod
    def can_hold(cls, seen: Observed) -> bool:
        """Whether a user may give the column this kind."""
        return True

    @classmethod
    def reveals(cls, seen: Observed) -> Reveals | None:
        """What a value says of whose row it is, as far as the kind can tell."""
        return None

    @classmethod
    def fit(cls, seen: Observed, protection: Protection) -> Self:
        shared: dict[str, Any] = {"name": seen.name, "form": seen.form, "has_missing": not seen.is_present.all()}
        learnt = cls._learn(seen, protection.rows(seen.is_present))
        return cls(**shared, categorical=isinstance(seen.dtype, pd.CategoricalDtype), **learnt)

    @classmethod
    def _learn(cls, seen: Observed, protection: Protection) -> dict[str, Any]:
        """Measure the kind's own attributes on the values that are present. Nothing else reads the real column."""
        raise NotImplementedError

    def _fields(self) -> list[Field]:
        """The fields of a value that is present."""
        raise NotImplementedError

    def _encode(self, values: pd.Series) -> list[np.ndarray]:
        raise NotImplementedError

    def _decode(self, codes: np.ndarray, draw: Draw) -> pd.Series:
        raise NotImplementedError

    def _typical(self, probabilities: list[np.ndarray], draw: Draw) -> pd.Series:
        return self._decode(np.stack([each.argmax(1) for each in probabilities], 1), draw)

    def for_units(self, units: int, rows: int) -> Self:
        """The column as it is decoded once for each unit, such as a person, where so many filled so many real rows."""
        return self

    def permits(self, values: pd.Series) -> np.ndarray:
        """Whether values that a rule has computed are safe to write."""
        return np.ones(len(values), bool)

    def conform(self, values: pd.Series) -> pd.Series:
        """Values that a rule has computed, at the column's precision."""
        return values

    def extent(self) -> str:
        """A few words on the values that the column can take."""
        return "it is " + ("sometimes" if self.has_missing else "never") + " missing"

    @property
    def is_listed(self) -> bool:
        """Whether each code stands for just one value."""
        return False

    @property
    def has_words_for_missing(self) -> bool:
        return self.why_missing is not None or bool(self.form.blank)

    @property
    def off_scale(self) -> list[int | float]:
        """The sentinels of a quantity: values that stand for "unknown" or "never"."""
        return []

    @property
    def precision(self) -> float | None:
        """The smallest step between values (0 for any), or None if they are no quantity."""
        return None

    @property
    def axis(self) -> Axis | None:
        """How to take differences between values, or None if they are no quantity."""
        return None

    def positions(self, values: pd.Series) -> np.ndarray:
        """Where values lie on the `axis`; NaN where they are missing."""
        raise NotImplementedError

    def at(self, positions: np.ndarray) -> pd.Series:
        """The inverse of `positions`."""
        raise NotImplementedError

    def cycles(self, positions: np.ndarray) -> list[np.ndarray]:
        """Where positions stand in the cycles that events may follow, such as the week."""
        return []

    @cached_property
    def fields(self) -> list[Field]:
        """A missing value is one more code in each field."""

        def with_missing(field: Field) -> Field:
            return Field(field.name, field.size + 1, lambda: [*field.labels(), "missing"], field.bounds)

        return [with_missing(field) if self.has_missing else field for field in self._fields()]

    def parse(self, raw: pd.Series) -> pd.Series:
        """Plain values from another table, which may spell them in its own way."""
        try:
            return parse(self.form, raw)
        except Unreadable:
            own = infer_form(raw, Habits(), from_file=True)
            if own.type != self.form.type:
                raise
            return parse(own, raw)

    def encode(self, values: pd.Series) -> np.ndarray:
        """Plain values as one column of codes for each field."""
        codes = np.full((len(values), len(self.fields)), UNKNOWN, np.int32)
        present = is_present(values)
        if self.has_missing:
            codes[:] = [field.size - 1 for field in self.fields]
        if present.any():
            codes[present] = np.stack(self._encode(values if present.all() else values[present]), 1)
        return codes

    def decode(self, codes: np.ndarray, draw: Draw) -> pd.Series:
        if not self.has_missing:
            return self._decode(codes, draw)
        missing = np.array([field.size - 1 for field in self.fields])
        return self._decode(np.where(codes == missing, 0, codes), draw).mask(codes[:, 0] == missing[0])

    def typical(self, probabilities: list[np.ndarray], draw: Draw) -> pd.Series:
        """The best single guess at a value that is present, from the probabilities of each field's codes."""
        probabilities = [each[:, : max(1, each.shape[1] - self.has_missing)] + 1e-30 for each in probabilities]
        return self._typical([each / each.sum(1, keepdims=True) for each in probabilities], draw)

    def restore(self, values: pd.Series) -> pd.Series:
        restored = self.form.restore(values)
        return restored.astype("category") if self.categorical else restored

    def cells_in(self, row: Mapping[Name, pd.Series], spelled: bool) -> pd.Series:
        """The column's cells among some rows' plain values: as the text of a file, or as the caller held them."""
        values, form = row[self.name], self.form
        is_text = form.as_text or form.type == "text"
        if self.why_missing is None or self.why_missing not in row or not (spelled or is_text or form.lenient):
            return form.spell(values) if spelled else self.restore(values)
        cells = self.restore(values) if is_text and not spelled else form.spell(values)
        words = form.padding[0] * (spelled or form.as_text) + row[self.why_missing].where(values.isna())
        if isinstance(cells.dtype, pd.CategoricalDtype):
            cells = cells.cat.add_categories(pd.Index(words.dropna().unique()).difference(cells.cat.categories))
        return cells.mask(words.notna(), words.astype(object))
