"""The model of the rows that hang from an owner: how many there are, then the first, then each later one."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import numpy as np

from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays
from rowmint.related.course import Course
from rowmint.related.family import Children, Owners
from rowmint.related.features import Features
from rowmint.related.outline import Outline
from rowmint.related.past import Rows
from rowmint.related.recalls import recalls_to_try
from rowmint.related.step import Step
from rowmint.related.variables import Coding
from rowmint.rules import Rules
from rowmint.schema import Schema

# scikit-learn grows trees without holding the interpreter's lock, but each thread has its own copy of the features.
THREADS = min(4, os.cpu_count() or 1)
MAX_FEATURE_CELLS = 15_000_000  # rows times features that trees learn from; it bounds the memory and the time


class ChildModel(WithArrays):
    course: Course
    outline: Outline
    first: list[Step]  # for each of the rows' own variables
    later: list[Step]  # empty if too few people have a second row

    @classmethod
    def fit(cls, schema: Schema, rules: Rules, owners: Owners, children: Children) -> Self:
        """`schema` and `rules` cover the children's columns and those of their owners."""
        course, rows, protection = Course.find(schema, rules, owners, children)
        features = Features(course, Coding(schema, course.variables))
        protection = Protection(protection.min_holders) if children.are_things else protection
        is_first = rows.place == 0
        if children.are_things and not course.is_ordered:  # any could come first, which gives more to learn from
            first = _fit_steps(course, features, course.as_first(rows), protection)
        else:
            first = _fit_steps(course, features, rows.take(is_first), protection.rows(is_first))
        later = _fit_steps(course, features, rows.take(~is_first), protection.rows(~is_first))
        counts, start = np.bincount(children.owner, minlength=len(owners.cells)), course.profile.start
        context = np.hstack([owners.cells, np.full((len(counts), course.own - start), np.nan)])
        context[rows.owner, start:] = rows.now[:, start : course.own]
        outline = Outline.fit(course.variables, context, start, counts, owners.protection)
        if first and not later:
            outline.most_rows = min(1, outline.most_rows)
        return cls(course=course, outline=outline, first=first, later=later)

    def draw_counts(self, owners: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Their total is close to what such owners have in truth, however few they are."""
        return self.outline.draw_counts(self.course.variables, owners, rng, evenly=True)

    @property
    def most_rows(self) -> int:
        return self.outline.most_rows

    @property
    def mean_rows(self) -> float:
        return self.outline.mean_rows


def _fit_steps(course: Course, features: Features, rows: Rows, protection: Protection) -> list[Step]:
    is_later = bool(rows.place.any())
    if not len(rows) or (is_later and protection.people(len(rows)) < protection.min_holders):
        return []
    if len(rows) > (most := MAX_FEATURE_CELLS // len(features.sizes)):
        some = np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))
        rows, protection = rows.take(some), protection.rows(some)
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
