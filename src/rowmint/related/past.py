"""What is known when a row is drawn: its owner's row, its place, and a summary of the owner's earlier rows.

Learning replays the real rows through the same `Past` that drawing uses, so the two cannot drift apart.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from rowmint.related.variables import Variable

Operand = Literal["now", "last", "first", "before", "earlier", "kindred", "same day"]


@dataclass
class Rows:
    """Some rows, each with its owner's past. Matrices are (rows, variables), and the owner's variables come first."""

    owner: np.ndarray
    place: np.ndarray  # among the owner's rows, from 0
    left: np.ndarray  # rows of the owner that are still to come
    now: np.ndarray
    last: np.ndarray  # the latest value that was present
    first: np.ndarray
    before: np.ndarray  # the latest value that differed from `last`
    earlier: np.ndarray  # the value of a random earlier row
    kindred: np.ndarray  # the value of the latest row of the same kind, such as the last rent payment
    slowest: np.ndarray  # the least and the most that a value has been ahead of its pace
    fastest: np.ndarray
    summary: np.ndarray  # (rows, features)

    def __len__(self) -> int:
        return len(self.owner)

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(*(getattr(self, field.name)[rows] for field in fields(self)))

    @staticmethod
    def joined(parts: Sequence["Rows"]) -> "Rows":
        return Rows(*(np.concatenate([getattr(each, field.name) for each in parts]) for field in fields(Rows)))

    def operand(self, name: Operand, at: int) -> np.ndarray:
        if name == "same day":  # of a time of day, whose day is the variable before it
            return np.where(self.now[:, at - 1] == self.last[:, at - 1], self.last[:, at], np.nan)
        return getattr(self, name)[:, at]


@dataclass
class Kinds:
    """The common combinations of some categories, such as a payment's type and purpose."""

    variables: Sequence[int]
    combinations: np.ndarray  # (kinds, variables), with -1 for a missing value

    def of(self, cells: np.ndarray) -> np.ndarray:
        """Each row's kind, or one past the last for a rare combination."""
        matches = (np.fmax(cells[:, None, self.variables], -1) == self.combinations).all(2)
        return np.hstack([matches, np.ones((len(cells), 1), bool)]).argmax(1)


class Past:
    """The state of all owners. They are sorted by falling count, so that those with a row at any place come first."""

    SUMMARIES = 6  # features for each variable

    def __init__(
        self,
        variables: Sequence[Variable],
        context: np.ndarray,
        counts: np.ndarray,
        kinds: Kinds,
        paces: np.ndarray,
        rng: np.random.Generator,
    ) -> None:
        """`context` is the owners' cells. `paces` is how fast each variable moves with the first of the rows' own."""
        self.variables, self.kinds, self.paces, self.rng = variables, kinds, paces, rng
        self.owners = np.argsort(-counts, kind="stable")
        self.context, self.counts = context[self.owners], counts[self.owners]
        self.own = slice(context.shape[1], len(variables))
        self.is_quantity = np.array([variable.pieces is not None for variable in variables[self.own]], bool)
        shape = (len(counts), len(variables))
        self.last, self.first, self.before, self.earlier, self.slowest, self.fastest = np.full((6, *shape), np.nan)
        own = len(self.is_quantity)
        self.of_kind = np.full((len(counts), len(kinds.combinations) + 1, own), np.nan)
        self.last_score, self.last_change = np.full((2, len(counts), own), np.nan, np.float32)
        self.was_missing, self.seen, self.score_sum, self.changes, self.travel = np.zeros((5, len(counts), own))

    def __iter__(self) -> Iterator[Rows]:
        """The rows at each place in turn. The caller fills in `now` before it asks for the next."""
        for place in range(self.counts.max(initial=0)):
            active = int(np.count_nonzero(self.counts > place))
            rows = self._rows(place, active)
            yield rows
            self._advance(rows.now, active)

    def recall_kindred(self, rows: Rows, slots: np.ndarray) -> None:
        """Fill in `kindred`, once the rows' kinds are known. `slots` are their places among the sorted owners."""
        kinds = self.kinds.of(rows.now)
        is_common = kinds < len(self.kinds.combinations)
        rows.kindred[:, self.own] = np.where(is_common[:, None], self.of_kind[slots, kinds], np.nan)

    def _rows(self, place: int, active: int) -> Rows:
        now, kindred = np.full((2, active, len(self.variables)), np.nan)
        now[:, : self.own.start] = self.context[:active]
        seen, steps = self.seen[:active], self.seen[:active] - 1
        with np.errstate(invalid="ignore", divide="ignore"):
            means = [self.score_sum[:active] / seen, self.changes[:active] / steps, self.travel[:active] / steps]
        latest = [self.last_score[:active], self.last_change[:active], self.was_missing[:active]]
        summary = np.hstack([*latest, *(np.round(16 * each) / 16 for each in means)], dtype=np.float32)
        recalled = [each[:active].copy() for each in (self.last, self.first, self.before, self.earlier)]
        paced = [each[:active].copy() for each in (self.slowest, self.fastest)]
        left = self.counts[:active] - place - 1
        return Rows(self.owners[:active], np.full(active, place), left, now, *recalled, kindred, *paced, summary)  # type: ignore[call-arg]

    def _advance(self, now: np.ndarray, active: int) -> None:
        if not len(self.is_quantity):
            return
        own, variables = self.own, self.variables[self.own]
        cells, last = now[:, own], self.last[:active, own]
        is_present, change = ~np.isnan(cells), cells - last
        has_changed = np.abs(change) > 0
        scores = np.stack([variable.score(each) for variable, each in zip(variables, cells.T)], 1)
        changes = np.stack([variable.change_score(each) for variable, each in zip(variables, change.T)], 1)

        self.was_missing[:active] = ~is_present
        self.seen[:active] += is_present
        self.score_sum[:active] += np.where(is_present & self.is_quantity, scores, 0)
        self.changes[:active] += has_changed
        self.travel[:active] += np.where(has_changed & self.is_quantity, np.abs(scores - self.last_score[:active]), 0)
        np.copyto(self.last_score[:active], scores, where=is_present)
        np.copyto(self.last_change[:active], changes, where=is_present)

        is_picked = self.rng.random((active, 1)) * self.seen[:active] < 1  # reservoir sampling
        np.copyto(self.earlier[:active, own], cells, where=is_present & is_picked)
        np.copyto(self.first[:active, own], cells, where=np.isnan(last))
        np.copyto(self.before[:active, own], last, where=has_changed)
        np.copyto(last, cells, where=is_present)
        self.of_kind[np.arange(active), self.kinds.of(now)] = cells
        ahead = now - self.paces * now[:, [own.start]]
        np.fmin(self.slowest[:active], ahead, out=self.slowest[:active])
        np.fmax(self.fastest[:active], ahead, out=self.fastest[:active])
