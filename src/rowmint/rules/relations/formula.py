"""Relations that are written in the grammar."""

from typing import Literal

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.rules.expressions import Comparison, Missing, Test, present
from rowmint.rules.relations.base import Relation, most_errors
from rowmint.rules.repair import Repair
from rowmint.rules.terms import Cell
from rowmint.schema import Values


class Guarded(Relation):
    """A test that no row may fail, or none that meets `when`."""

    test: Test
    when: Test | None = None

    @property
    def names(self) -> list[Name]:
        return list(dict.fromkeys(self.test.names + (self.when.names if self.when else [])))

    @property
    def is_partial(self) -> bool:
        return self.when is not None

    def holds(self, values: Values) -> np.ndarray:
        return ~(self.test.negation().holds(values) & self._is_meant(values))

    def _is_meant(self, values: Values) -> np.ndarray | bool:
        return self.when.holds(values) if self.when else True


class Formula(Guarded):
    """An equation or an order is repaired by solving it for one of its columns. Any other test only picks rows."""

    kind: Literal["formula"] = "formula"
    computes: Name | None = None  # the preferred output, if that is not the first column

    @property
    def outputs(self) -> list[Name]:
        test = self.test
        if not isinstance(test, Comparison) or test.order not in ("==", "<=", ">="):
            return []
        sides = [side.name for side in (test.right, test.left) if isinstance(side, Cell)]
        names = [name for name in (test.names if test.order == "==" else sides) if test.names.count(name) == 1]
        return sorted(names, key=lambda name: name != self.computes)

    @property
    def is_equation(self) -> bool:
        return isinstance(self.test, Comparison) and self.test.order == "=="

    def applies(self, values: Values) -> np.ndarray:
        return present(self.test.names, values) & self._is_meant(values)

    def most_exceptions(self, rows: int) -> float:
        return most_errors(rows) if self.is_equation else super().most_exceptions(rows)

    def mend(self, repair: Repair, rows: np.ndarray) -> None:
        """After the preferred column come those with the most steps, which rounding moves least."""

        def steps(name: Name) -> float:
            axis = repair.schema.by_name[name].axis
            return np.inf if not axis or axis.decimals is None else (axis.high - axis.low) * 10**axis.decimals

        for name in self.outputs[:1] + sorted(self.outputs[1:], key=steps, reverse=True):
            if (chosen := rows & repair.is_open(name)).any():
                assert isinstance(self.test, Comparison)
                repair.put_computed(name, chosen, self.test.solve(name, repair.values))
                rows = rows & ~self.holds(repair.values)


class Consequence(Guarded):
    """A test of one column that follows from others, as in `if home == 'owns' then rent is missing`."""

    kind: Literal["consequence"] = "consequence"

    @property
    def outputs(self) -> list[Name]:
        return self.test.names[:1]

    def applies(self, values: Values) -> np.ndarray:
        return self._is_meant(values) & (self.test.holds(values) | self.test.negation().holds(values))

    def mend(self, repair: Repair, rows: np.ndarray) -> None:
        """Unless the test names the value, a row takes that of another drawn row in the same position."""
        [name] = self.outputs
        values, is_open = repair.values[name], repair.is_open(name)
        match self.test:
            case Missing(missing=True):
                repair.put(name, rows & is_open, values.mask(rows))
            case Comparison(order="==", constants=[constant]):
                repair.put_computed(name, rows & is_open, pd.Series(constant, values.index).astype(values.dtype))
            case _ if not repair.schema.by_name[name].invented:
                donors = np.flatnonzero(is_open & self._is_meant(repair.values) & self.test.holds(repair.values))
                if len(donors):
                    taken = values.array[repair.rng.choice(donors, repair.rows)]
                    repair.put(name, rows & is_open, pd.Series(taken, values.index))
