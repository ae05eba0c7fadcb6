"""What the trees see of a row: one matrix that fills from left to right as the row's variables are drawn."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from rowmint.related.course import Course
from rowmint.related.past import SUMMARIES, Rows
from rowmint.related.variables import Coding, Variable

RESERVED = 15  # the first features belong to the variable that is being drawn


@dataclass
class Given:
    """All that one variable's distribution depends on, for some rows."""

    variable: Variable
    rows: Rows
    features: np.ndarray
    sizes: np.ndarray  # of the features that are categorical, else 0
    low: np.ndarray  # what the patterns allow, or NaN
    high: np.ndarray
    band: np.ndarray  # (rows, 2): what the profile would prefer, or NaN

    def take(self, rows: np.ndarray) -> "Given":
        bounds = self.low[rows], self.high[rows], self.band[rows]
        return Given(self.variable, self.rows.take(rows), self.features[rows], self.sizes, *bounds)

    def is_within(self, rows: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Of candidates (rows, candidates) for some of the rows."""
        margin = self.variable.grain / 1e3
        return ~((cells < self.low[rows, None] - margin) | (cells > self.high[rows, None] + margin))

    def is_in_band(self, rows: np.ndarray, cells: np.ndarray) -> np.ndarray:
        return ~((cells < self.band[rows, 0]) | (cells > self.band[rows, 1]))


def count_score(counts: np.ndarray) -> np.ndarray:
    return np.round(8 * np.arcsinh(counts)) / 8


class Features:
    def __init__(self, course: Course, coding: Coding) -> None:
        self.course, self.coding, variables = course, coding, course.variables
        own = variables[course.own :]
        self.cycle_counts = [len(coding.cycles(at, np.zeros(1))) for at in range(len(variables))]
        time_cycles = sum(self.cycle_counts[at] for at in course.time[:1])
        summary = [each.classes for each in own] + [0] * (
            (SUMMARIES - 1) * len(own) + 2 * (len(course.kinds) + len(course.profile.levels))
        )
        base = [0] * (RESERVED + 3 + bool(course.time)) + summary + [0] * time_cycles
        blocks = [[variable.classes, 0] + [0] * cycles for variable, cycles in zip(variables, self.cycle_counts)]
        self.sizes = np.array(base + [size for block in blocks for size in block])  # of categorical features, else 0
        self.starts = list(accumulate(map(len, blocks), initial=len(base)))  # of each variable's features

    def start(self, rows: Rows) -> np.ndarray:
        """The matrix, filled with all that is known before the rows' own variables."""
        matrix = np.full((len(rows), len(self.sizes)), np.nan, np.float32)
        counts = [count_score(each) for each in (rows.place, rows.left, rows.place + rows.left)]
        counts += [self.course.variables[at].change_score(rows.last[:, at] - rows.start) for at in self.course.time[:1]]
        cycles = [each for at in self.course.time[:1] for each in self._cycles(at, rows.last[:, at])]
        matrix[:, RESERVED : self.starts[0]] = np.column_stack([*counts, rows.summary, *cycles])
        for at in range(self.course.own):
            self.fill(matrix, at, rows.now[:, at], rows.last[:, at])
        return matrix

    def fill(self, matrix: np.ndarray, at: int, cells: np.ndarray, last: np.ndarray) -> None:
        variable = self.course.variables[at]
        block = [variable.score(cells), variable.change_score(cells - last), *self._cycles(at, cells)]
        matrix[:, self.starts[at] : self.starts[at + 1]] = np.stack(block, 1)

    def given(self, matrix: np.ndarray, at: int, rows: Rows) -> Given:
        """What is known when a variable is drawn. Its features are a view of the matrix."""
        variable, width = self.course.variables[at], self.starts[at]
        bounds = self.course.patterns.bounds(at, rows, variable)
        return Given(
            variable, rows, matrix[:, :width], self.sizes[:width], *bounds, np.stack(self.course.band(at, rows), 1)
        )

    def _cycles(self, at: int, cells: np.ndarray) -> list[np.ndarray]:
        return [np.where(np.isnan(cells), np.nan, each) for each in self.coding.cycles(at, cells)]
