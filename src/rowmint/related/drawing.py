"""Drawing the children of many owners at once, place by place, so that every row keeps every relation.

A value that breaks one is drawn again, then its whole row is. If that fails too, the owner's rows end there.
"""

from dataclasses import dataclass

import numpy as np

from rowmint.columns import Draw, Name
from rowmint.related.children import ChildModel
from rowmint.related.features import Features
from rowmint.related.past import Past, Rows
from rowmint.related.patterns import fingerprints
from rowmint.related.step import CANDIDATES, OUT_OF_BOUNDS, UNUSUAL, Proposal, Step
from rowmint.related.variables import Coding
from rowmint.rules import Rules
from rowmint.schema import Schema

MORE_CANDIDATES = 24  # for a value that was refused
ROW_ATTEMPTS, BAND_ATTEMPTS = 8, 3


@dataclass
class Drawn:
    owner: np.ndarray  # rising
    cells: np.ndarray  # (rows, variables) of `Course.passed_on`, which include the owner's


class Drawer:
    def __init__(self, model: ChildModel, schema: Schema, rules: Rules) -> None:
        """`schema` and `rules` are those that the model was fitted with."""
        self.model, self.course, self.schema = model, model.course, schema
        self.coding = Coding(schema, model.course.variables)
        self.features = Features(model.course, self.coding)
        places, closing = self.coding.places, dict[int, list]()
        for relation in rules.relations:
            if places.keys() >= set(relation.names):
                closing.setdefault(max(places[name][-1] for name in relation.names), []).append(relation)
        self.rules = {at: Rules(relations=relations) for at, relations in closing.items()}  # by their last variable

    def draw(self, context: np.ndarray, rng: np.random.Generator, counts: np.ndarray | None = None) -> Drawn:
        """The children of owners with the given cells. An owner has fewer than its count only if no row fits."""
        counts, context = self.model.draw_outline(context, rng, counts)
        owner, starts = np.arange(len(counts)).repeat(counts), counts.cumsum() - counts
        cells = np.hstack([context[owner], np.empty((len(owner), len(self.course.variables) - self.course.own))])
        is_drawn, goes_on = np.zeros(len(owner), bool), np.ones(len(counts), bool)
        past, taken = self.course.past(context, counts, rng), [set[int]() for _ in self.course.patterns.keys]
        for rows in past:
            steps = self.model.later if rows.place[0] and self.model.later else self.model.first
            pending = np.flatnonzero(goes_on[: len(rows)])
            for attempt in range(ROW_ATTEMPTS):
                if not len(pending):
                    break
                some = rows if len(pending) == len(rows) else rows.take(pending)
                is_good = self._fill(some, steps, past, pending, taken, rng, attempt)
                rows.now[pending], pending = some.now, pending[~is_good]
            goes_on[pending] = False
            for key, prints in zip(self.course.patterns.keys, taken):
                prints.update(fingerprints(np.column_stack([rows.owner, rows.now[:, key]])).tolist())
            places = starts[rows.owner] + rows.place
            cells[places], is_drawn[places] = rows.now, goes_on[: len(rows)]
        passed_on = [
            at
            for at, each in enumerate(self.course.variables)
            if at < self.course.profile.start or each.column is not None
        ]
        return Drawn(owner[is_drawn], cells[is_drawn][:, passed_on])

    def _fill(
        self,
        rows: Rows,
        steps: list[Step],
        past: Past,
        slots: np.ndarray,
        taken: list[set[int]],
        rng: np.random.Generator,
        attempt: int,
    ) -> np.ndarray:
        """Draw the rows' own variables in place, and say which rows keep every relation."""
        matrix, is_good = self.features.start(rows), np.ones(len(rows), bool)
        for step in steps:
            at = step.at
            is_good &= self._fill_variable(Proposal(step, self.features.given(matrix, at, rows)), taken, rng, attempt)
            self.features.fill(matrix, at, rows.now[:, at], rows.last[:, at])
            if len(self.course.kinds) and at == self.course.kinds.variable:
                past.recall_kindred(rows, slots)
        return is_good

    def _fill_variable(
        self, proposal: Proposal, taken: list[set[int]], rng: np.random.Generator, attempt: int
    ) -> np.ndarray:
        step, rows, everyone = proposal.step, proposal.given.rows, np.arange(len(proposal.anchor))
        cells, weights = proposal.draw(everyone, CANDIDATES if step.tilts else 1, rng)
        best = (weights + rng.gumbel(size=weights.shape)).argmax(1)
        rows.now[:], is_allowed = self._checked(proposal, everyone, cells[everyone, best], taken, rng)
        if len(refused := np.flatnonzero(~is_allowed | (weights[everyone, best] < UNUSUAL / 2))):
            cells, weights = (each.ravel() for each in proposal.draw(refused, MORE_CANDIDATES, rng))
            now, allowed = self._checked(proposal, refused.repeat(MORE_CANDIDATES), cells, taken, rng)
            merits = weights + rng.gumbel(size=len(weights)) + 2 * OUT_OF_BOUNDS * ~allowed
            best = merits.reshape(len(refused), -1).argmax(1) + MORE_CANDIDATES * np.arange(len(refused))
            rows.now[refused], is_allowed[refused] = now[best], allowed[best]
        if len(refused := np.flatnonzero(~is_allowed)):
            cells = rows.now[refused, step.at]
            rows.now[refused], is_allowed[refused] = self._checked(proposal, refused, cells, taken, rng, repair=True)
        # A value that follows from its row may leave the column's range. Another row is better, but a counter goes on.
        is_counter = any(trend.variable == step.at for trend in self.course.patterns.trends)
        if step.is_exact and proposal.variable.pieces and not is_counter and attempt < ROW_ATTEMPTS - 1:
            is_allowed &= proposal.variable.pieces.covers(rows.now[:, step.at])
            is_allowed &= proposal.given.is_in_band(everyone, rows.now[:, step.at]) | (attempt >= BAND_ATTEMPTS)
        return is_allowed

    def _checked(
        self,
        proposal: Proposal,
        which: np.ndarray,
        cells: np.ndarray,
        taken: list[set[int]],
        rng: np.random.Generator,
        repair: bool = False,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Some rows with candidates in place, and which of them keep the relations that can be checked so far.

        An equation always sets the value. With `repair`, any other relation may move it to the nearest that it allows.
        """
        at, variable, given = proposal.step.at, proposal.variable, proposal.given
        now, low, high = given.rows.now[which], given.low[which], given.high[which]
        if repair and variable.pieces:
            cells = variable.rounded(variable.pieces.within(cells, low, high))
        now[:, at], is_allowed = cells, np.ones(len(which), bool)
        if rules := self.rules.get(at):
            is_allowed = self._enforce(rules, variable.column, now, rng, repair)
        cells = now[:, at]
        is_allowed &= given.is_within(which, cells[:, None])[:, 0]
        is_allowed &= self.course.patterns.allows(at, cells, given.rows.last[which, at], given.rows.left[which])
        for key, prints in zip(self.course.patterns.keys, taken):
            if max(key) == at and prints:
                candidates = fingerprints(np.column_stack([given.rows.owner[which], now[:, key]])).tolist()
                is_allowed &= ~np.fromiter(map(prints.__contains__, candidates), bool) | np.isnan(now[:, key]).any(1)
        return now, is_allowed

    def _enforce(self, rules: Rules, name: Name, now: np.ndarray, rng: np.random.Generator, repair: bool) -> np.ndarray:
        values = self.coding.decode(rules.names, now, Draw(rng))
        may_move = repair or any(each.is_equation and name in each.outputs for each in rules.relations)
        locks = {each: np.full(len(now), each != name or not may_move) for each in rules.names}
        holds = rules.enforce(values, locks, self.schema, len(now))
        if may_move:
            now[:, self.coding.places[name]] = self.coding.encode_column(name, values[name])
        return holds
