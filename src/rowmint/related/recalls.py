"""Values that a variable repeats exactly, which a tree would hit only by luck: last month's rent, the same employer."""

from typing import Literal

import numpy as np
from pydantic import BaseModel

from rowmint.related.anchors import NEARBY, Anchor
from rowmint.related.course import Course
from rowmint.related.features import Given
from rowmint.related.kinds import month_end_after
from rowmint.related.past import Rows
from rowmint.related.variables import Variable

What = Literal["exact", "settled", "end", "due", "month end", "kind", "twin", "kindred", "last", "before", "earlier"]
STICKY = 0.4  # the share of repeats from which a tree would spend itself on learning them, value by value
TWINS = 0.03  # the share of rows, beyond chance, in which two variables must be equal


class Recall(BaseModel):
    what: What
    source: int = 0  # the variable of a twin, or of the kind
    codes: list[float] = []  # of each kind, with -1 for a missing value

    @property
    def needs_no_proof(self) -> bool:
        return self.what in ("due", "kind")

    def value(self, at: int, anchor: Anchor | None, anchors: np.ndarray, given: Given) -> np.ndarray:
        """In each row, or NaN. `anchors` are the values of the variable's anchor."""
        rows, variable = given.rows, given.variable
        match self.what:
            case "exact" | "settled":  # the anchor with its usual offset, as it stands or less its debt
                assert anchor and anchor.exact is not None
                return variable.rounded(anchors + anchor.exact - (self.what == "settled") * rows.debt[:, at])
            case "end":  # the latest time that a last row may have
                return np.where(rows.left == 0, given.high, np.nan)
            case "due" if variable.pieces:  # the next day that a schedule calls for
                return np.fmin.reduce(rows.dues, 1)
            case "due":  # the kind of row that one calls for today
                return np.where(np.fmin.reduce(rows.dues, 1) == rows.today, rows.next_kind, np.nan)
            case "month end":
                return month_end_after(rows.last[:, at])
            case "kind":  # what the row's kind stands for
                codes = np.append(self.codes, -1)[np.fmin(rows.now[:, self.source], len(self.codes)).astype(int)]
                return np.where(codes < 0, np.nan, codes)
            case "twin":  # another variable of the row, as a payment is often the bill
                return variable.rounded(rows.now[:, self.source])
            case _:
                return rows.operand(self.what, at)


def recalls_to_try(course: Course, at: int, rows: Rows) -> list[Recall]:
    """The most telling first."""
    kinds, variable, has_past = course.kinds, course.variables[at], bool(rows.place.any())
    if at in kinds.members:
        return [
            Recall(what="kind", source=kinds.variable, codes=kinds.combinations[:, kinds.members.index(at)].tolist())
        ]
    follows_kind, twin = len(kinds) > 0 and at > kinds.variable, _twin(course, at, rows)
    applies: dict[What, bool] = {
        "settled": at in course.running_totals,
        "end": at in course.time[:1],
        "due": bool(kinds.periods.any()) and at in (course.own, kinds.variable),
        "month end": at in course.time[:1] and variable.unit == "day",
        "kindred": follows_kind,
        "last": True,
        "before": not follows_kind,
        "earlier": follows_kind or not len(kinds),
    }
    twins = [] if twin is None else [Recall(what="twin", source=twin)]
    return twins + [Recall(what=what) for what in applies if applies[what] and has_past]


def is_worth_recalling(variable: Variable, real: np.ndarray, drawn: np.ndarray, recalled: np.ndarray) -> bool:
    """Whether real values match recalled ones more often than drawn ones do, by enough to matter and beyond chance."""
    repeats, echoes, by_chance = (variable.same(each, recalled) for each in (real, drawn, real[::-1]))
    noise, surplus = 3 * np.sqrt((repeats != echoes).sum()), int(repeats.sum()) - int(echoes.sum())
    is_sticky = repeats.mean() > max(STICKY, 2 * by_chance.mean())
    return bool(is_sticky or surplus > max(noise, 0.2 * min(echoes.sum(), (~echoes).sum()), 0.004 * len(real)))


def _twin(course: Course, at: int, rows: Rows) -> int | None:
    variable, cells = course.variables[at], rows.now[:, at]
    if variable.pieces is None or variable.classes:
        return None
    alike = [other for other in range(at) if course.variables[other].unit == variable.unit][-2 * NEARBY :]
    surplus = {
        other: variable.same(cells, rows.now[:, other]).mean() - variable.same(cells, rows.now[::-1, other]).mean()
        for other in alike
    }
    return max((other for other in alike if surplus[other] >= TWINS), key=surplus.__getitem__, default=None)
