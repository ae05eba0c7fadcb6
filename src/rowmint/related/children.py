"""The model of the rows that hang from an owner: how many there are, then the first, then each later one."""

from concurrent.futures import ThreadPoolExecutor
from typing import Self

import numpy as np

from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays
from rowmint.related.course import Children, Course, Owners
from rowmint.related.features import Features
from rowmint.related.past import Rows
from rowmint.related.step import Given, Numbers, Recall, Step
from rowmint.related.variables import Coding
from rowmint.rules import Rules
from rowmint.schema import Schema

THREADS = 4  # at most; scikit-learn grows trees without holding the interpreter's lock


class ChildModel(WithArrays):
    course: Course
    counts: Numbers
    first: list[Step]  # for each of the rows' own variables
    later: list[Step]  # empty if too few people have a second row

    @classmethod
    def fit(cls, schema: Schema, rules: Rules, owners: Owners, children: Children) -> Self:
        """`schema` and `rules` cover the children's columns and those of their owners."""
        course, rows, protection = Course.find(schema, rules, owners, children)
        features = Features(course, Coding(schema, course.variables))
        counts = np.bincount(children.owner, minlength=len(owners.cells)).astype(float)
        count_model = Numbers.fit(counts, 0, *_owner_features(course, owners.cells), owners.protection)
        first, later = (
            _fit_steps(course, features, rows.take(which), protection.rows(which))
            for which in (rows.place == 0, rows.place > 0)
        )
        return cls(course=course, counts=count_model, first=first, later=later)

    @property
    def most_rows(self) -> int:
        """That an owner can have."""
        assert self.counts.pieces
        has_later = self.later or self.course.own == len(self.course.variables)
        return int(self.counts.pieces.high[-1] if has_later else min(1, self.counts.pieces.high[-1]))

    @property
    def mean_rows(self) -> float:
        pieces = self.counts.pieces
        assert pieces
        return float(np.average(((pieces.low + pieces.high) / 2).clip(max=self.most_rows), weights=pieces.counts))

    def draw_counts(self, context: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        leaves = self.counts.tree.leaves(_owner_features(self.course, context)[0])
        return self.counts.draw(leaves, rng).round().clip(0, self.most_rows).astype(int)


def _owner_features(course: Course, context: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    variables = course.variables[: course.own]
    scores = np.array([variable.score(cells) for variable, cells in zip(variables, context.T)], np.float32)
    return scores.T.reshape(context.shape), np.array([variable.size for variable in variables], int)


def _fit_steps(course: Course, features: Features, rows: Rows, protection: Protection) -> list[Step]:
    is_later = bool(rows.place.any())
    if not len(rows) or (is_later and protection.people(len(rows)) < protection.min_holders):
        return []
    own, matrix = range(course.own, len(course.variables)), features.start(rows)
    for at in own:
        features.fill(matrix, at, rows.now[:, at], rows.last[:, at])

    def fit(at: int) -> Step:
        variable, width = course.variables[at], features.starts[at]
        given = Given(
            rows, matrix[:, :width].copy(), features.sizes[:width], *course.patterns.bounds(at, rows, variable)
        )
        knows_kind = bool(course.kind_variables) and at > course.kind_variables[-1]
        recalls: list[Recall] = (
            ["last", "kindred", "before", "earlier"] if knows_kind else ["last", "before", "earlier"]
        )
        anchor = (course.later_anchors if is_later else course.first_anchors)[at - course.own]
        return Step.fit(at, variable, anchor, recalls if is_later else [], given, protection)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(fit, own))
