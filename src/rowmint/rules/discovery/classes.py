"""A column's rows in a few classes that a rule can name."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from rowmint.columns import Column
from rowmint.privacy import Protection
from rowmint.rules.expressions import Membership, Missing, Test, joined
from rowmint.rules.terms import Constant

MAX_LABELS = 200
FEW_NUMBERS = 12  # a quantity with no more values than this may be a code


@dataclass
class Classes:
    """One class for each label, then one for all other values, and last one for missing values."""

    column: Column
    labels: list[Constant]
    of_row: np.ndarray
    is_common: np.ndarray  # (classes,)

    @classmethod
    def of(cls, column: Column, values: pd.Series, protection: Protection) -> Self:
        """Labels are common values. Of a quantity with many values, they are only its sentinels and 0."""
        labels = pd.Index([], dtype=values.dtype)
        if not column.invented:
            counts = values.value_counts()
            labels = counts.index[:MAX_LABELS]
            if column.precision is not None and len(counts) > FEW_NUMBERS:
                zero = [0] if column.form.type == "number" and values.min() == 0 else []
                labels = counts.index[counts.index.isin([*column.off_scale, *zero])]
            places = labels.get_indexer(values)
            is_common = protection.rows(places >= 0).is_common(places[places >= 0], len(labels))
            labels = labels[is_common & column.permits(pd.Series(labels))].sort_values()
        places = labels.get_indexer(values) if len(labels) else np.full(len(values), -1)
        of_row = np.where(values.isna(), len(labels) + 1, np.where(places < 0, len(labels), places)).astype(np.int16)
        return cls(column, labels.tolist(), of_row, protection.is_common(of_row, len(labels) + 2))

    def test(self, chosen: np.ndarray) -> Test:
        """Whether a row is of one of some classes, of which there is at least one."""
        name, (*of_labels, others, missing) = self.column.name, chosen
        named = [label for label, is_chosen in zip(self.labels, of_labels) if is_chosen != others]
        tests: list[Test] = []
        if named:
            tests.append(Membership(name=name, constants=named, negated=bool(others)))
        elif others:
            tests.append(Missing(name=name, missing=False))
        return joined("or", tests + [Missing(name=name, missing=True)] * bool(missing))

    def tests(self) -> list[Test]:
        """One for each common class."""
        return [self.test(np.arange(len(self.is_common)) == at) for at in np.flatnonzero(self.is_common)]
