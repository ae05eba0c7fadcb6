"""Blanks that follow from another column. A blank is a missing value, a sentinel, or the 0 of an amount."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from graphlib import TopologicalSorter

import numpy as np

from rowmint.columns import Column, Name
from rowmint.rules.discovery.classes import FEW_NUMBERS, Classes
from rowmint.rules.discovery.cuts import cut_between
from rowmint.rules.discovery.search import Search
from rowmint.rules.expressions import Comparison, Missing, Test
from rowmint.rules.relations import Consequence
from rowmint.rules.relations.base import TYPING_ERRORS
from rowmint.rules.terms import Cell, Fixed
from rowmint.schema import take

CELLS, MIN_ROWS = 100_000_000, 1000  # rows times blanks times columns that are looked at
# Evidence is in nats: how unlikely it is that so many people are all blank, or all filled, by chance.
EVIDENCE, CLASS_EVIDENCE = 25, 6
# A cause must explain this share of the blanks. Zeros often have none, and are rare in some class by mere degree.
MIN_EXPLAINED, MIN_ZEROS_EXPLAINED = 0.1, 0.8
MAX_CAUSES = 3
ERROR_COST = 30  # in blank rows, of a filled row on the blank side of a threshold
EDGE_ROWS = 20  # just past a threshold, in which values must be filled at least half as often as further on


@dataclass
class Blank:
    column: Column
    test: Test
    is_zero: bool = False

    @property
    def min_explained(self) -> float:
        return MIN_ZEROS_EXPLAINED if self.is_zero else MIN_EXPLAINED


@dataclass
class Cause:
    name: Name
    explained: np.ndarray  # the rows that it makes blank
    conditions: Callable[[], tuple[Test, Test | None]]  # under which a cell is blank, and under which it is filled
    filled_evidence: float


def find_blanks(search: Search) -> None:
    """Later columns follow earlier ones where either could, and no column follows one that follows it."""
    blanks = [blank for column in search.schema.by_name.values() for blank in _blanks_of(column, search)]
    if not blanks:
        return
    rows = search.shuffled_rows[: max(MIN_ROWS, CELLS // (len(blanks) * len(search.classes)))]
    sample = take({blank.column.name: search.values[blank.column.name] for blank in blanks}, rows)
    is_blank = np.stack([blank.test.holds(sample) for blank in blanks], 1)  # (rows, blanks), as is the next
    is_filled = np.stack([blank.test.negation().holds(sample) for blank in blanks], 1)
    evidence = Evidence(search, rows, is_blank, is_filled)
    causes: list[list[Cause]] = [[] for _ in blanks]
    for name, classes in search.classes.items():
        for at, cause in [*evidence.by_class(classes), *evidence.by_threshold(classes.column)]:
            own = blanks[at].column.name
            if name != own and not (blanks[at].is_zero and search.are_related(name, own)):
                causes[at].append(cause)

    follows: dict[Name, set[Name]] = {name: set() for name in search.classes}
    found: dict[Name, list[Consequence]] = {name: [] for name in search.classes}
    for at, blank in reversed(list(enumerate(blanks))):
        name, unexplained = blank.column.name, is_blank[:, at]
        for cause in _best_first(causes[at]):
            new = (cause.explained & unexplained).sum()
            nats = new * evidence.blank_nats[at] + cause.filled_evidence
            if (
                nats < EVIDENCE
                or new < blank.min_explained * is_blank[:, at].sum()
                or _leads(name, cause.name, follows)
            ):
                continue
            if len(follows[name]) < MAX_CAUSES and (relations := _consequences(blank, cause, nats, search)):
                follows[name].add(cause.name)
                found[name] += relations
                unexplained = unexplained & ~cause.explained
    for name in TopologicalSorter({name: sorted(each, key=str) for name, each in follows.items()}).static_order():
        for relation in found[name]:
            search.add(relation)


def _blanks_of(column: Column, search: Search) -> Iterator[Blank]:
    name, classes = column.name, search.classes[column.name]
    if classes.is_common[-1] and column.has_missing:
        yield Blank(column, Missing(name=name, missing=True))
    if column.precision is None or column.form.type != "number" or search.distinct[name] <= 2:
        return
    for label in classes.labels:
        is_zero = label == 0 == classes.labels[0] and name not in search.settled
        if label in column.off_scale or is_zero:
            test = Comparison(left=Cell(name=name), order="==", right=Fixed(constant=label))
            yield Blank(column, test, is_zero=label not in column.off_scale)


class Evidence:
    """Finds, for one column at a time, the blanks that it may be a cause of."""

    def __init__(self, search: Search, rows: np.ndarray, is_blank: np.ndarray, is_filled: np.ndarray) -> None:
        self.search, self.rows, self.is_blank, self.is_filled = search, rows, is_blank, is_filled
        blank_share = (is_blank.sum(0) + 0.5) / ((is_blank | is_filled).sum(0) + 1)
        self.blank_nats = -np.log(blank_share) * search.people_per_row  # (blanks,) of one row
        self.filled_nats = -np.log(1 - blank_share) * search.people_per_row

    def by_class(self, classes: Classes) -> Iterator[tuple[int, Cause]]:
        """A class counts if it is pure, and either too large for chance or one of nothing but pure classes."""
        of_row, size = classes.of_row[self.rows], len(classes.is_common)
        blank, filled = (
            np.stack([each[of_row == at].sum(0) for at in range(size)]) for each in (self.is_blank, self.is_filled)
        )  # (classes, blanks)
        is_common = classes.is_common[:, None]
        all_blank = is_common & (blank > 0) & (filled <= TYPING_ERRORS * blank)
        all_filled = is_common & (filled > 0) & (blank <= TYPING_ERRORS * filled)
        decides = (all_blank | all_filled | ~is_common | (blank + filled == 0)).all(0)
        needed = CLASS_EVIDENCE + np.log(size)
        all_blank &= decides | (blank * self.blank_nats >= needed * (1 + filled))
        all_filled &= decides | (filled * self.filled_nats >= needed * (1 + blank))
        for at in np.flatnonzero(all_blank.any(0)).tolist():
            nats = filled[all_filled[:, at], at].sum() * self.filled_nats[at]
            conditions = partial(_class_conditions, classes, all_blank[:, at], all_filled[:, at])
            yield at, Cause(classes.column.name, all_blank[of_row, at], conditions, nats)

    def by_threshold(self, column: Column) -> Iterator[tuple[int, Cause]]:
        """A limit counts only if it is sharp. Blanks that merely thin out along a scale are no logic."""
        if column.precision is None or self.search.distinct[column.name] <= FEW_NUMBERS:
            return
        values = self.search.values[column.name].iloc[self.rows].reset_index(drop=True).dropna().sort_values()
        for is_low in (True, False):
            ordered = values if is_low else values[::-1]
            order, numbers = ordered.index.to_numpy(), ordered.to_numpy()
            ends = np.flatnonzero(numbers[1:] != numbers[:-1]) + 1  # the rows before each possible cut
            if not len(ends):
                return
            blank, filled = (each[order].cumsum(0, np.int32) for each in (self.is_blank, self.is_filled))
            gains = blank[ends - 1] - ERROR_COST * filled[ends - 1]  # (cuts, blanks)
            for at in np.flatnonzero(gains.max(0) * self.blank_nats >= EVIDENCE / 2).tolist():
                end = ends[gains[:, at].argmax()]
                beyond = self.is_filled[order[end:], at]
                if len(beyond) < EDGE_ROWS or beyond[:EDGE_ROWS].mean() <= beyond.mean() / 2:
                    continue
                explained = np.zeros(len(self.rows), bool)
                explained[order[:end]] = True
                is_pure = self.is_blank[order[end:], at].mean() <= TYPING_ERRORS
                conditions = partial(_threshold_conditions, column, numbers[end - 1 : end + 1], is_low, is_pure)
                yield at, Cause(column.name, explained, conditions, is_pure * beyond.sum() * self.filled_nats[at])


def _class_conditions(classes: Classes, blank: np.ndarray, filled: np.ndarray) -> tuple[Test, Test | None]:
    if (blank | filled)[:-2].all() and filled[:-2].sum() > 2 and not classes.is_common[-2]:
        filled = np.r_[filled[:-2], True, filled[-1]]  # "all but those" is shorter than a list of the rest
    return classes.test(blank), classes.test(filled) if filled.any() else None


def _threshold_conditions(column: Column, around: np.ndarray, is_low: bool, is_pure: bool) -> tuple[Test, Test | None]:
    above = cut_between(column, *sorted(around.tolist())).above(column)
    blank = above.negation() if is_low else above
    return blank, blank.negation() if is_pure else None


def _best_first(causes: list[Cause]) -> list[Cause]:
    return sorted(causes, key=lambda cause: (-cause.explained.sum(), -round(cause.filled_evidence)))


def _leads(name: Name, other: Name, follows: dict[Name, set[Name]]) -> bool:
    """Whether another column follows one, through any number of others."""
    reached, new = {other}, {other}
    while new := {cause for each in new for cause in follows[each]} - reached:
        reached |= new
    return name in reached


def _consequences(blank: Blank, cause: Cause, nats: float, search: Search) -> list[Consequence]:
    """That the cell is blank under one condition, and perhaps that it is filled under another."""
    found: list[Consequence] = []
    for test, when in zip((blank.test, blank.test.negation()), cause.conditions()):
        relation = when and search.counted(Consequence(text=search.text(test, when), test=test, when=when))
        if not relation or relation.exceptions > nats / EVIDENCE * max(1, search.rows / len(cause.explained)) - 1:
            break
        if not (found and blank.is_zero and relation.exceptions):  # an amount may well be 0 now and then
            found.append(relation)
    return found
