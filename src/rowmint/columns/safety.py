"""What counts as rare, and who is counted."""

from dataclasses import dataclass

import numpy as np

RARE_BELOW = 5


@dataclass(frozen=True)
class Safety:
    """The protection that a column is fitted under."""

    on: bool = True
    people: tuple[np.ndarray, ...] = ()  # for each column that says whose row it is, a number for that person

    def rows(self, selection: np.ndarray) -> "Safety":
        return Safety(self.on, tuple(person[selection] for person in self.people))

    def holders(self, codes: np.ndarray, size: int) -> np.ndarray:
        """How many people hold each code. Where no column tells people apart, each row is one."""
        counts = np.bincount(codes, minlength=size)
        for person in self.people:
            pairs = np.unique(person.astype(np.int64) * size + codes)
            counts = np.minimum(counts, np.bincount(pairs % size, minlength=size))
        return counts

    def highest(self, values: np.ndarray, count: int) -> np.ndarray:
        """The highest values in falling order, at most one for each person."""
        order = np.argsort(-values, kind="stable") if self.people else None
        tops = [-np.sort(-values)[:count]]
        for person in self.people:
            firsts = np.sort(np.unique(person[order], return_index=True)[1])
            tops.append(values[order][firsts[:count]])
        return np.min([top[: min(map(len, tops))] for top in tops], axis=0)
