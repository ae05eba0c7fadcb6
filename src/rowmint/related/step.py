"""The distribution of one variable, given the rest of its row so far and the owner's past.

A first tree picks the *source* of a candidate: it is missing, new, an offset from the anchor, or recalled.
A second tree gives the new value or the offset. Tilts then weigh the candidates.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np

from rowmint.privacy import Protection
from rowmint.related.anchors import Anchor
from rowmint.related.arrays import WithArrays
from rowmint.related.features import RESERVED, Given
from rowmint.related.numbers import Numbers
from rowmint.related.recalls import Recall, is_worth_recalling
from rowmint.related.tilts import Tilt, View, fit_tilts
from rowmint.related.tree import SCREEN_ROWS
from rowmint.related.variables import Variable

MISSING, NEW, OFFSET, RECALLED = range(4)  # the sources; each recall has its own from RECALLED on
CANDIDATES = 12  # that tilts choose among
MIN_TILT_ROWS, TILT_ROWS = 300, 12_000
UNUSUAL, OUT_OF_BOUNDS = -20, -40  # log weights, so that such a candidate is chosen only for lack of a better one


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
        cls, at: int, anchor: Anchor | None, recalls: Sequence[Recall], given: Given, protection: Protection
    ) -> Self:
        """`recalls` are those worth trying. Each is kept if the trees alone would repeat its value too seldom."""
        step = cls(at=at, anchor=anchor, recalls=[Recall(what="exact")] if anchor and anchor.exact is not None else [])
        rng, variable = np.random.default_rng(0), given.variable
        shuffled = rng.permutation(len(given.rows))
        if recalls:
            some = shuffled[:SCREEN_ROWS]
            step._grow(probe := given.take(some), protection.rows(some))
            proposal = Proposal(step, probe)
            real, drawn = probe.rows.now[:, at], proposal.draw(np.arange(len(some)), 1, rng)[0][:, 0]
            for recall in recalls:
                recalled = recall.value(at, anchor, proposal.anchor, probe)
                if recall.needs_no_proof or is_worth_recalling(variable, real, drawn, recalled):
                    step.recalls.append(recall)
                    real, drawn = (np.where(variable.same(each, recalled), np.nan, each) for each in (real, drawn))
        if not recalls or len(shuffled) > SCREEN_ROWS or len(step.recalls) > step.is_exact:
            step._grow(given, protection)
        if len(shuffled) < MIN_TILT_ROWS:
            return step
        some = shuffled[:TILT_ROWS]
        proposal, everyone = Proposal(step, probe := given.take(some)), np.arange(len(some))
        cells, weights = proposal.draw(everyone, CANDIDATES, rng)
        real_views = {view: proposal.view(view, everyone, probe.rows.now[:, [at]])[:, 0] for view in proposal.views}
        views = {view: proposal.view(view, everyone, cells) for view in proposal.views}
        step.tilts = list(fit_tilts(probe.features, real_views, views, weights, protection.rows(some)))
        return step

    @property
    def is_exact(self) -> bool:
        """Whether the value often follows exactly from its anchor."""
        return bool(self.anchor and self.anchor.exact is not None)

    def counts_in_ranks(self, variable: Variable) -> bool:
        """Whether offsets count values and not units, as suits the waves of a survey that skips some years."""
        return bool(variable.classes and self.anchor and len(self.anchor.terms) == 1)

    def options(self, given: Given) -> tuple[np.ndarray, np.ndarray]:
        """Each row's anchor, and the value of each recall (rows, recalls) where it differs from those before it.

        Also writes what the trees should know of them into the reserved features.
        """
        rows, variable, last = given.rows, given.variable, given.rows.last[:, self.at]
        anchor = self.anchor.value(rows, variable) if self.anchor else np.full(len(rows), np.nan)
        recalled = np.empty((len(rows), len(self.recalls)))
        for at, recall in enumerate(self.recalls):
            value = recall.value(self.at, self.anchor, anchor, given)
            recalled[:, at] = np.where(variable.same(recalled[:, :at], value[:, None]).any(1), np.nan, value)
        room = (given.high - np.fmax(last, given.low)) / (rows.left + 1)
        reserved = [variable.change_score(room), variable.change_score(given.low - last), variable.score(anchor)]
        reserved += [
            variable.change_score(each - anchor) if self.anchor else variable.score(each) for each in recalled.T
        ]
        reserved += [*variable.change_score(given.band).T]
        given.features[:, :RESERVED] = np.nan
        given.features[:, : len(reserved)] = np.stack(reserved, 1)
        return anchor, recalled

    def _grow(self, given: Given, protection: Protection) -> None:
        variable, cells, (anchor, recalled) = given.variable, given.rows.now[:, self.at], self.options(given)
        follows = self.anchor.is_followed(cells, anchor, variable) if self.anchor else np.zeros(len(cells), bool)
        cases = [np.isnan(cells), *variable.same(cells[:, None], recalled).T, follows]
        source = np.select(cases, [MISSING, *range(RECALLED, RECALLED + len(self.recalls)), OFFSET], NEW)
        is_common = protection.is_common(source, RECALLED + len(self.recalls))

        def numbers(values: np.ndarray, size: int, which: np.ndarray, features: int | None = None) -> Numbers | None:
            if not protection.has_enough(which):
                return None
            inputs = given.features[which, :features], given.sizes[:features]
            return Numbers.fit(values[which], size, *inputs, protection.rows(which))

        ends = (variable.score(each) if self.counts_in_ranks(variable) else each for each in (cells, anchor))
        self.offsets = numbers(variable.rounded(np.subtract(*ends)), 0, source == OFFSET)
        # A new value also stands in where an anchor or a recall has none, so there is one even if no real row needs it.
        self.new = numbers(cells, variable.size, source == NEW) or numbers(cells, variable.size, source != MISSING, 0)
        is_learnt = is_common[source] if is_common.any() else source >= 0
        self.sources = self.new and numbers(np.where(is_common[source], source, NEW), len(is_common), is_learnt)


class Proposal:
    """A step's distribution for some rows, which can be drawn from again and again at little cost."""

    def __init__(self, step: Step, given: Given) -> None:
        self.step, self.given, self.variable = step, given, given.variable
        self.anchor, self.recalled = step.options(given)
        trees = step.sources, step.new, step.offsets
        self.leaves = [each.tree.leaves(given.features) if each else np.zeros(0) for each in trees]

    def draw(self, rows: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Candidates (rows, count) for some of the rows, and their log weights."""
        cells, is_usual = (each.reshape(-1, count) for each in self._candidates(rows.repeat(count), rng))
        weights = UNUSUAL * ~is_usual + OUT_OF_BOUNDS * ~self.given.is_within(rows, cells) + 0.0
        views = {view: self.view(view, rows, cells) for view in {tilt.view for tilt in self.step.tilts}}
        for tilt in self.step.tilts:
            weights += tilt(self.given.features[rows, tilt.feature], views[tilt.view])
        return cells, weights

    @property
    def views(self) -> list[View]:
        """Those that say something of this variable."""
        variable, rows = self.variable, self.given.rows
        has_past = not np.isnan(rows.last[:, self.step.at]).all()
        applies: dict[View, bool] = {
            "value": variable.size <= 64,
            "change": variable.pieces is not None and (has_past or self.step.anchor is not None),
            "repeat": bool(self.step.recalls) or (has_past and variable.is_discrete),
            "wanted": variable.column is None and rows.wanted.size > 0,
            "weekday": variable.unit == "day",
            "schedule": (variable.unit == "day" or variable.column is None) and not np.isnan(rows.dues).all(),
        }
        return [view for view in applies if applies[view]] or ["repeat"]

    def view(self, view: View, which: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """What a tilt sees of candidates (rows, candidates) for the rows `which`."""
        variable, rows, at = self.variable, self.given.rows, self.step.at
        last = rows.last[which, at, None]
        if view == "value":
            return variable.score(cells)
        if view == "change":
            return variable.change_score(cells - (self.anchor[which, None] if self.step.anchor else last))
        if view == "wanted":
            return np.take_along_axis(rows.wanted[which], np.nan_to_num(cells).astype(int), 1) + 0 * cells
        if view == "weekday":
            return cells % 7
        if view == "repeat":  # new to the owner, familiar, the same as last, or that of a recall
            seen = np.where(cells == last, 2, (rows.familiar[which, at, None] & variable.bits(cells)) > 0)
            for code, recalled in enumerate(self.recalled[which].T, 3):
                seen[variable.same(cells, recalled[:, None])] = code
            return np.where(np.isnan(cells), np.nan, seen)
        if variable.pieces:  # before, on or after the next day that something is due
            return np.sign(cells - np.fmin.reduce(rows.dues[which], 1, keepdims=True))
        waits = rows.dues[which] - rows.today[which, None]  # of a kind: due, due later, or without a schedule
        own = np.take_along_axis(waits, np.nan_to_num(cells).astype(int), 1)
        return (own > 0) + 2.0 * np.isnan(own) + 3 * (waits == 0).any(1, keepdims=True)

    def _candidates(self, rows: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A value for each of the rows, and whether it is one that its source could have given a real row."""
        step, variable, pieces = self.step, self.variable, self.variable.pieces
        sources = step.sources.draw(self.leaves[0][rows], rng) if step.sources else np.full(len(rows), MISSING)
        cells, is_usual, recalled = np.full(len(rows), np.nan), np.ones(len(rows), bool), self.recalled[rows]
        is_recalled = sources >= RECALLED
        cells[is_recalled] = recalled[is_recalled, sources[is_recalled] - RECALLED]
        if step.offsets and pieces and (chosen := sources == OFFSET).any():
            anchor, offsets = self.anchor[rows[chosen]], step.offsets.draw(self.leaves[2][rows[chosen]], rng)
            if step.counts_in_ranks(variable):
                ranks = variable.score(anchor) + offsets
                is_usual[chosen] = (ranks >= 0) & (ranks < variable.classes)
                moved = pieces.draw(np.nan_to_num(ranks).clip(0, variable.classes - 1).astype(int), rng) + 0 * ranks
            else:
                is_usual[chosen], moved = pieces.covers(anchor + offsets), pieces.nearest(anchor + offsets)
            cells[chosen] = moved
        is_usual &= (sources <= NEW) | ~np.isnan(cells)
        if step.new and (chosen := np.isnan(cells) & (sources != MISSING)).any():
            new = step.new.draw(self.leaves[1][rows[chosen]], rng)
            cells[chosen] = pieces.nearest(new) if pieces and pieces.are_points else new
        cells = variable.rounded(cells)
        return cells, is_usual & (
            is_recalled | ~variable.same(recalled, cells[:, None]).any(1) & self.given.is_in_band(rows, cells)
        )
