"""The distribution of one variable, given the rest of its row so far and the owner's past.

A first tree picks the *source* of the value: it is missing, new, an offset from the anchor, or recalled from an earlier
row. A second tree gives the new value or the offset.
"""

from dataclasses import dataclass
from functools import partial
from typing import Literal, Self

import numpy as np

from rowmint.privacy import Protection
from rowmint.related.anchors import Anchor
from rowmint.related.arrays import WithArrays
from rowmint.related.features import RESERVED
from rowmint.related.kinds import month_end_after
from rowmint.related.past import Rows
from rowmint.related.pieces import Pieces
from rowmint.related.tilts import Tilt, classes, sortings_for
from rowmint.related.tree import SCREEN_ROWS, Tree
from rowmint.related.variables import Variable

# "exact" is the anchor with its usual offset, and "settled" is that less its debt. "end" is the latest
# time that a last row may have, and "due" what a schedule calls for. `Rows` explains the others.
Recall = Literal["exact", "settled", "end", "due", "month end", "kindred", "last", "before", "earlier"]
MISSING, NEW, OFFSET, RECALLED = range(4)  # the sources; each recall has its own from RECALLED on
MAX_TARGETS = 8
FREQUENT, MAX_FREQUENT = 0.08, 3  # values with this share of the rows are targets of their own
WAVES = 3
STICKY = 0.4
TILT_ROWS, TILT_DRAWS = 10_000, 16


@dataclass
class Given:
    """All that one variable's distribution depends on, for some rows."""

    rows: Rows
    features: np.ndarray
    sizes: np.ndarray  # of the features that are categorical, else 0
    low: np.ndarray  # what the patterns allow, or NaN
    high: np.ndarray

    def take(self, rows: np.ndarray) -> "Given":
        return Given(self.rows.take(rows), self.features[rows], self.sizes, self.low[rows], self.high[rows])


class Numbers(WithArrays):
    """A tree over a category's codes, or over the pieces of some numbers."""

    tree: Tree
    pieces: Pieces | None

    @classmethod
    def fit(cls, cells: np.ndarray, size: int, features: np.ndarray, sizes: np.ndarray, protection: Protection) -> Self:
        """`size` is the number of a category's codes, or 0."""
        pieces = None if size else Pieces.measure(cells, protection)
        codes = cells.astype(int) if pieces is None else pieces.find(cells)
        targets = _class_targets(size) if pieces is None else _rank_targets(pieces)
        return cls(tree=Tree.fit(features, sizes, codes, targets, protection), pieces=pieces)

    def draw(self, leaves: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        codes = self.tree.draw(leaves, rng)
        return codes if self.pieces is None else self.pieces.draw(codes, rng)


class Step(WithArrays):
    at: int
    anchor: Anchor | None
    recalls: list[Recall] = []
    sources: Numbers | None = None  # None if too few people have a value, so that it is always missing
    new: Numbers | None = None
    offsets: Numbers | None = None
    tilts: list[Tilt] = []

    @classmethod
    def fit(
        cls,
        at: int,
        variable: Variable,
        anchor: Anchor | None,
        recalls: list[Recall],
        given: Given,
        protection: Protection,
    ) -> Self:
        """`recalls` are those worth trying. Each is kept if the trees alone would repeat its value too seldom."""
        step = cls(at=at, anchor=anchor, recalls=["exact"] if anchor and anchor.exact is not None else [])
        cells, rng = given.rows.now[:, at], np.random.default_rng(0)
        some = rng.permutation(len(cells))[:SCREEN_ROWS]
        if recalls:
            step._grow(variable, probe := given.take(some), protection.rows(some))
            proposal = Proposal(step, variable, probe)
            real, drawn = cells[some], proposal.draw(np.arange(len(some)), rng)[0]
            for recall in recalls:
                recalled = step._recalled(recall, variable, probe, proposal.anchor)
                if _repeats_more(variable, real, drawn, recalled):
                    step.recalls.append(recall)
                    real, drawn = (np.where(variable.same(each, recalled), np.nan, each) for each in (real, drawn))
        step._grow(variable, given, protection)
        some = rng.permutation(len(cells))[:TILT_ROWS]
        step._tilt(variable, given.take(some), protection.rows(some), rng)
        return step

    def options(self, variable: Variable, given: Given) -> tuple[np.ndarray, np.ndarray]:
        """Each row's anchor, and the value of each recall (rows, recalls) where it differs from those before it.

        Also writes what the trees should know of them into the reserved features.
        """
        rows = given.rows
        anchor = self.anchor.value(rows, variable) if self.anchor else np.full(len(rows), np.nan)
        recalled = np.empty((len(rows), len(self.recalls)))
        for at, recall in enumerate(self.recalls):
            value = self._recalled(recall, variable, given, anchor)
            recalled[:, at] = np.where(variable.same(recalled[:, :at], value[:, None]).any(1), np.nan, value)
        last = rows.last[:, self.at]
        room = (given.high - np.fmax(last, given.low)) / (rows.left + 1)
        reserved = [variable.change_score(room), variable.change_score(given.low - last), variable.score(anchor)]
        reserved += [variable.change_score(each - last) if self.anchor else variable.score(each) for each in recalled.T]
        given.features[:, :RESERVED] = np.nan
        given.features[:, : len(reserved)] = np.stack(reserved, 1)
        return anchor, recalled

    def _recalled(self, recall: Recall, variable: Variable, given: Given, anchor: np.ndarray) -> np.ndarray:
        rows = given.rows
        if recall == "exact" or recall == "settled":
            assert self.anchor and self.anchor.exact is not None
            return variable.rounded(anchor + self.anchor.exact - (recall == "settled") * rows.debt[:, self.at])
        if recall == "end":
            return np.where(rows.left == 0, given.high, np.nan)
        if recall == "month end":
            return month_end_after(rows.last[:, self.at])
        if recall == "due" and variable.pieces is None:  # of the kind
            is_due = rows.dues == rows.today[:, None]
            return np.where(is_due.any(1), is_due.argmax(1), np.nan)
        if recall == "due":
            return np.fmin.reduce(rows.dues, 1)
        return rows.operand(recall, self.at)

    def _tilt(self, variable: Variable, given: Given, protection: Protection, rng: np.random.Generator) -> None:
        if not (sortings := sortings_for(variable, given.rows)):
            return
        proposal, everyone = Proposal(self, variable, given), np.arange(len(given.rows))
        candidates = np.stack([proposal.draw(everyone, rng)[0] for _ in range(TILT_DRAWS)])
        for sorting in sortings:
            classes_of = partial(classes, sorting, variable, self.at, given.rows, everyone)
            if tilt := Tilt.fit(sorting, classes_of, given.rows.now[:, self.at], candidates, protection):
                self.tilts.append(tilt)

    def _grow(self, variable: Variable, given: Given, protection: Protection) -> None:
        cells, (anchor, recalled) = given.rows.now[:, self.at], self.options(variable, given)
        follows = self.anchor.is_followed(cells, anchor, variable) if self.anchor else np.zeros(len(cells), bool)
        cases = [np.isnan(cells), *variable.same(cells[:, None], recalled).T, follows]
        source = np.select(cases, [MISSING, *range(RECALLED, RECALLED + len(self.recalls)), OFFSET], NEW)
        is_common = protection.is_common(source, RECALLED + len(self.recalls))

        def numbers(values: np.ndarray, size: int, which: np.ndarray, features: int | None = None) -> Numbers | None:
            if protection.rows(which).people(which.sum()) < protection.min_holders:
                return None
            inputs = given.features[which, :features], given.sizes[:features]
            return Numbers.fit(values[which], size, *inputs, protection.rows(which))

        self.offsets = numbers(variable.rounded(cells - anchor), 0, source == OFFSET)
        # A new value also stands in where an anchor or a recall has none, so there is one even if no real row needs it.
        self.new = numbers(cells, variable.size, source == NEW) or numbers(cells, variable.size, source != MISSING, 0)
        source[~is_common[source] & (source != MISSING)] = NEW
        is_learnt = is_common[source] | (source == NEW) & (not is_common[RECALLED:].any() and not is_common[OFFSET])
        self.sources = self.new and numbers(source, len(is_common), is_learnt | (source == MISSING))


class Proposal:
    """A step's distribution for some rows, which can be drawn from again and again at little cost."""

    def __init__(self, step: Step, variable: Variable, given: Given) -> None:
        self.step, self.variable, self.given = step, variable, given
        self.anchor, self.recalled = step.options(variable, given)
        trees = step.sources, step.new, step.offsets
        self.leaves = [each.tree.leaves(given.features) if each else np.zeros(0) for each in trees]

    def sources(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.step.sources is None:
            return np.full(len(rows), MISSING)
        return self.step.sources.draw(self.leaves[0][rows], rng)

    def is_exact(self, sources: np.ndarray) -> np.ndarray:
        return (sources == RECALLED) & (self.step.recalls[:1] == ["exact"])

    def accepts(self, rows: np.ndarray, cells: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Which candidates get past the tilts."""
        acceptance = np.ones(len(rows))
        for tilt in self.step.tilts:
            acceptance *= tilt.acceptance[
                classes(tilt.sorting, self.variable, self.step.at, self.given.rows, rows, cells)
            ]
        return rng.random(len(rows)) < acceptance

    def draw(
        self, rows: np.ndarray, rng: np.random.Generator, sources: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Values for some of the rows, and whether each is one that the real rows could have had."""
        step, variable = self.step, self.variable
        sources = self.sources(rows, rng) if sources is None else sources
        cells, recalled = np.full(len(rows), np.nan), self.recalled[rows]
        for at, values in enumerate(recalled.T, RECALLED):
            cells[sources == at] = values[sources == at]
        if step.offsets and (chosen := sources == OFFSET).any():
            cells[chosen] = self.anchor[rows[chosen]] + step.offsets.draw(self.leaves[2][rows[chosen]], rng)
        is_usual = (sources <= NEW) | ~np.isnan(cells)
        if step.new and (chosen := np.isnan(cells) & (sources != MISSING)).any():
            cells[chosen] = step.new.draw(self.leaves[1][rows[chosen]], rng)
        if pieces := variable.pieces:
            is_moved = (sources == OFFSET) | self.is_exact(sources)
            is_usual &= ~(is_moved & ((cells < pieces.low[0]) | (cells > pieces.high[-1])))
            cells = variable.rounded(np.where(sources == OFFSET, pieces.nearest(cells), cells))
        is_drawn = (sources == NEW) | (sources == OFFSET)
        return cells, is_usual & ~(is_drawn & variable.same(recalled, cells[:, None]).any(1))


def _repeats_more(variable: Variable, real: np.ndarray, drawn: np.ndarray, recalled: np.ndarray) -> bool:
    """Whether real values match recalled ones more often than drawn ones do, by enough to matter and beyond chance.

    Or so often that a tree would spend itself on learning, value by value, to repeat them.
    """
    repeats, echoes, by_chance = (variable.same(each, recalled) for each in (real, drawn, real[::-1]))
    noise, surplus = 3 * np.sqrt((repeats != echoes).sum()), int(repeats.sum()) - int(echoes.sum())
    is_sticky = repeats.mean() > max(STICKY, 2 * by_chance.mean())
    return bool(is_sticky or surplus > max(noise, 0.2 * min(echoes.sum(), (~echoes).sum()), 0.004 * len(real)))


def _class_targets(size: int) -> np.ndarray:
    """Indicators of the codes or, if they are many, random directions, which keep distances between shares."""
    if size <= MAX_TARGETS:
        return np.eye(size)
    return np.random.default_rng(0).choice([-1.0, 1.0], (size, MAX_TARGETS))


def _rank_targets(pieces: Pieces) -> np.ndarray:
    """Waves over the ranks let a tree split on spread and shape, and not only on the mean."""
    waves = [np.cos(np.pi * order * pieces.ranks) / order**0.5 for order in range(2, WAVES + 1)]
    shares = pieces.counts / pieces.counts.sum()
    frequent = [at for at in np.argsort(-shares)[:MAX_FREQUENT] if shares[at] >= FREQUENT]
    if pieces.are_few:  # they may be codes, whose order means little
        waves, frequent = [], list(np.argsort(-shares)[: MAX_TARGETS - 1])
    return np.stack([pieces.scores, *waves, *(2.0 * (np.arange(len(shares)) == at) for at in frequent)], 1)
