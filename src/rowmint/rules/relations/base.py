"""What every relation does."""

import numpy as np
from pydantic import BaseModel

from rowmint.columns import Name
from rowmint.rules.expressions import present
from rowmint.rules.repair import Repair
from rowmint.schema import Values

TYPING_ERRORS = 0.01  # the share of real rows that may break an exact relation that is still taken for one
FEW, FEW_SHARE = 4, 0.002  # rows, and a share of all, that may break any other


def most_errors(rows: int) -> float:
    return max(1, TYPING_ERRORS * rows)


class Relation(BaseModel):
    text: str  # empty if it only ties in a helper column
    found: bool = True  # in the data, not given by the user
    exceptions: int = 0  # the real rows that break it

    @property
    def names(self) -> list[Name]:
        raise NotImplementedError

    @property
    def outputs(self) -> list[Name]:
        """The columns that it can set, the preferred one first."""
        raise NotImplementedError

    @property
    def is_equation(self) -> bool:
        """Whether it computes a column from others."""
        return False

    @property
    def is_partial(self) -> bool:
        """Whether it leaves some rows to other relations."""
        return False

    def holds(self, values: Values) -> np.ndarray:
        raise NotImplementedError

    def holds_unprotected(self, values: Values) -> np.ndarray:
        """For real rows, which have their own rare values."""
        return self.holds(values)

    def applies(self, values: Values) -> np.ndarray:
        """The rows that it has a bearing on."""
        return present(self.names, values)

    def mend(self, repair: Repair, rows: np.ndarray) -> None:
        """Change open cells of some rows that break it, as far as that can make it hold."""
        raise NotImplementedError

    def most_exceptions(self, rows: int) -> float:
        """How many of some real rows may break it. More are a rare kind of row, and no typing errors."""
        return min(most_errors(rows), FEW + FEW_SHARE * rows)

    def describe(self) -> str:
        broken = "1 real row breaks" if self.exceptions == 1 else f"{self.exceptions:,} real rows break"
        return f"{self.text} ({broken} it)" if self.exceptions else self.text
