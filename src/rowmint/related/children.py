"""The model of the rows that hang from an owner: how many there are, then the first, then each later one."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import numpy as np

from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays
from rowmint.related.course import Children, Course, Owners
from rowmint.related.features import Features, count_score
from rowmint.related.numbers import Numbers
from rowmint.related.past import Rows
from rowmint.related.recalls import recalls_to_try
from rowmint.related.step import Step
from rowmint.related.variables import Coding
from rowmint.rules import Rules
from rowmint.schema import Schema

THREADS = 4  # at most; scikit-learn grows trees without holding the interpreter's lock


class ChildModel(WithArrays):
    course: Course
    outline: list[Numbers]  # for the count, and then for each variable of the profile
    first: list[Step]  # for each of the rows' own variables
    later: list[Step]  # empty if too few people have a second row

    @classmethod
    def fit(cls, schema: Schema, rules: Rules, owners: Owners, children: Children) -> Self:
        """`schema` and `rules` cover the children's columns and those of their owners."""
        course, rows, protection = Course.find(schema, rules, owners, children)
        features = Features(course, Coding(schema, course.variables))
        counts = np.bincount(children.owner, minlength=len(owners.cells)).astype(float)
        context = np.column_stack(
            [owners.cells, counts, np.full((len(counts), course.own - course.profile.start), np.nan)]
        )
        context[rows.owner, course.profile.start + 1 :] = rows.now[:, course.profile.start : course.own]
        outline = list(_fit_outline(course, context, owners.protection))
        first, later = (
            _fit_steps(course, features, rows.take(which), protection.rows(which))
            for which in (rows.place == 0, rows.place > 0)
        )
        return cls(course=course, outline=outline, first=first, later=later)

    @property
    def most_rows(self) -> int:
        """That an owner can have."""
        assert self.outline[0].pieces
        has_later = self.later or self.course.own == len(self.course.variables)
        return int(self.outline[0].pieces.high[-1] if has_later else min(1, self.outline[0].pieces.high[-1]))

    @property
    def mean_rows(self) -> float:
        pieces = self.outline[0].pieces
        assert pieces
        return float(np.average(((pieces.low + pieces.high) / 2).clip(max=self.most_rows), weights=pieces.counts))

    def draw_outline(
        self, owners: np.ndarray, rng: np.random.Generator, counts: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """For owners with the given cells: their counts, unless those are given, and their cells with a profile."""
        known = owners
        for at, numbers in enumerate(self.outline):
            drawn = numbers.draw(numbers.tree.leaves(_outline_features(self.course, known)[0]), rng)
            if not at:
                drawn = counts = drawn.round().clip(0, self.most_rows).astype(int) if counts is None else counts
            known = np.column_stack([known, drawn])
        assert counts is not None
        return counts, np.delete(known, owners.shape[1], 1)


def _outline_features(course: Course, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`known` has the owners' cells, and then as many as are known of the count and the profile."""
    variables = [*course.variables[: course.profile.start], None, *course.variables[course.profile.start :]][
        : known.shape[1]
    ]
    scores = [count_score(cells) if each is None else each.score(cells) for each, cells in zip(variables, known.T)]
    sizes = [each.classes if each else 0 for each in variables]
    return np.array(scores, np.float32).T.reshape(known.shape), np.array(sizes, int)


def _fit_outline(course: Course, context: np.ndarray, protection: Protection) -> Iterator[Numbers]:
    for at in range(course.profile.start, course.own + 1):
        known = ~np.isnan(context[:, at])
        yield Numbers.fit(
            context[known, at], 0, *_outline_features(course, context[known, :at]), protection.rows(known)
        )


def _fit_steps(course: Course, features: Features, rows: Rows, protection: Protection) -> list[Step]:
    is_later = bool(rows.place.any())
    if not len(rows) or (is_later and protection.people(len(rows)) < protection.min_holders):
        return []
    own, matrix = range(course.own, len(course.variables)), features.start(rows)
    for at in own:
        features.fill(matrix, at, rows.now[:, at], rows.last[:, at])

    def fit(at: int) -> Step:
        given = features.given(matrix, at, rows)
        given.features = given.features.copy()  # since each step writes its own into the first columns
        anchor = (course.later_anchors if is_later else course.first_anchors)[at - course.own]
        return Step.fit(at, anchor, recalls_to_try(course, at, rows), given, protection)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(fit, own))
