"""An equation that a few rows suggest, and that all rows have yet to confirm."""

from typing import NamedTuple

from rowmint.columns import Column, Name
from rowmint.rules.expressions import Comparison
from rowmint.rules.terms import Term

FINE = 1e-6  # a column with smaller steps was computed in floating point, and is compared to this relative error


class Guess(NamedTuple):
    test: Comparison
    computes: Name | None = None
    doubt: tuple[float, ...] = ()  # among forms of one equation, the true one has the least

    @classmethod
    def of(cls, result: Column, left: Term, right: Term, computes: Name | None = None) -> "Guess":
        """`left == right`, to the decimals of the result."""
        slack, relative = (result.precision or 0) / 2, relative_error(result)
        return cls(Comparison(left=left, order="==", right=right, slack=slack, relative_slack=relative), computes)


def relative_error(column: Column) -> float:
    return FINE if (column.precision or 0) < FINE else 1e-14
