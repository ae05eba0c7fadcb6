"""Drawing the children of many owners at once, place by place, so that every row keeps every relation.

A value that breaks one is drawn again, then repaired, and then its whole row is drawn again. If all that fails, the
owner's rows end there.
"""

from dataclasses import dataclass

import numpy as np

from rowmint.related.checks import BROKEN, GOOD, Checks, rules_by_variable
from rowmint.related.children import ChildModel
from rowmint.related.features import Features
from rowmint.related.past import Past, Rows
from rowmint.related.step import CANDIDATES, OUT_OF_BOUNDS, UNUSUAL, Proposal, Step
from rowmint.related.variables import Coding
from rowmint.rules import Rules
from rowmint.schema import Schema

MORE_CANDIDATES = 24  # for a value that was refused
ROW_ATTEMPTS = 8
RANGE_ATTEMPTS, BAND_ATTEMPTS = 6, 2  # of those: for a row that takes a running total past its range, or its band


@dataclass
class Drawn:
    owner: np.ndarray  # rising
    cells: np.ndarray  # (rows, variables) of `Course.passed_on`, which include the owner's


class Drawer:
    def __init__(self, model: ChildModel, schema: Schema, rules: Rules) -> None:
        """`schema` and `rules` are those that the model was fitted with."""
        self.model, self.course, coding = model, model.course, Coding(schema, model.course.variables)
        self.features, self.rules = Features(model.course, coding), rules_by_variable(rules, coding, model.course.own)

    def draw(self, context: np.ndarray, rng: np.random.Generator, counts: np.ndarray | None = None) -> Drawn:
        """The children of owners with the given cells. An owner has fewer than its count only if no row fits."""
        counts, context = self.model.outline.draw(self.course.variables, context, counts, rng)
        owner, starts, kept = np.arange(len(counts)).repeat(counts), counts.cumsum() - counts, self.course.passed_places
        cells, is_drawn = np.empty((len(owner), len(kept))), np.zeros(len(owner), bool)
        past, checks = self.course.past(context, counts, rng), Checks(self.course.patterns, self.rules)
        goes_on = np.ones(len(counts), bool)
        for rows in past:
            steps = self.model.later if rows.place[0] and self.model.later else self.model.first
            pending = np.flatnonzero(goes_on[: len(rows)])
            for attempt in range(ROW_ATTEMPTS):
                if not len(pending):
                    break
                some = rows if len(pending) == len(rows) else rows.take(pending)
                is_good = self._fill(some, pending, steps, past, checks, rng)
                is_good &= self._is_in_range(some, steps, attempt)
                rows.now[pending], pending = some.now, pending[~is_good]
            goes_on[pending] = False
            checks.remember(rows)
            places = starts[rows.owner] + rows.place
            cells[places], is_drawn[places] = rows.now[:, kept], goes_on[: len(rows)]
        return Drawn(owner[is_drawn], cells[is_drawn])

    def _fill(
        self, rows: Rows, slots: np.ndarray, steps: list[Step], past: Past, checks: Checks, rng: np.random.Generator
    ) -> np.ndarray:
        """Draw the rows' own variables in place, and say which rows keep every relation."""
        matrix, is_good = self.features.start(rows), np.ones(len(rows), bool)
        for step in steps:
            is_good &= _fill_variable(Proposal(step, self.features.given(matrix, step.at, rows)), checks, rng)
            self.features.fill(matrix, step.at, rows.now[:, step.at], rows.last[:, step.at])
            if len(self.course.kinds) and step.at == self.course.kinds.variable:
                past.recall_kindred(rows, slots)
        return is_good

    def _is_in_range(self, rows: Rows, steps: list[Step], attempt: int) -> np.ndarray:
        """A value that follows exactly from its row can leave its range. Then try another row; a counter goes on."""
        is_good, counters = np.ones(len(rows), bool), {trend.variable for trend in self.course.patterns.trends}
        for step in steps:
            cells, pieces = rows.now[:, step.at], self.course.variables[step.at].pieces
            if step.is_exact and pieces and step.at not in counters:
                low, high = self.course.band(step.at, rows)
                is_good &= pieces.covers(cells) | (attempt >= RANGE_ATTEMPTS)
                is_good &= ~((cells < low) | (cells > high)) | (attempt >= BAND_ATTEMPTS)
        return is_good


def _fill_variable(proposal: Proposal, checks: Checks, rng: np.random.Generator) -> np.ndarray:
    at, given, everyone = proposal.step.at, proposal.given, np.arange(len(proposal.anchor))
    cells, weights = proposal.draw(everyone, CANDIDATES if proposal.step.tilts else 1, rng)
    best = (weights + rng.gumbel(size=weights.shape)).argmax(1)
    given.rows.now[:], verdicts = checks.judge(at, given, everyone, cells[everyone, best])
    if len(refused := np.flatnonzero((verdicts != GOOD) | (weights[everyone, best] < UNUSUAL / 2))):
        cells, weights = (each.ravel() for each in proposal.draw(refused, MORE_CANDIDATES, rng))
        now, judged = checks.judge(at, given, refused.repeat(MORE_CANDIDATES), cells)
        merits = weights + rng.gumbel(size=len(weights)) + 2 * OUT_OF_BOUNDS * judged
        best = merits.reshape(len(refused), -1).argmax(1) + MORE_CANDIDATES * np.arange(len(refused))
        given.rows.now[refused], verdicts[refused] = now[best], judged[best]
    is_fixed = proposal.step.anchor is not None and proposal.step.anchor.share == 1  # a repair would break that
    if len(refused := np.flatnonzero((verdicts == BROKEN) & ~(is_fixed & ~np.isnan(proposal.anchor)))):
        repaired = checks.judge(at, given, refused, given.rows.now[refused, at], repair=True)
        given.rows.now[refused], verdicts[refused] = repaired
    return verdicts != BROKEN
