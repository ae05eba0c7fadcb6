"""What is known when a row is drawn: its owner's row, its place, and a summary of the owner's earlier rows.

Learning replays the real rows through the same `Past` that drawing uses, so the two cannot drift apart.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Literal

import numpy as np

from rowmint.related.kinds import Kinds
from rowmint.related.profile import Profile
from rowmint.related.variables import Variable

Operand = Literal["now", "last", "before", "earlier", "kindred", "same day"]
PATIENCE = 20  # further rows that a miss of the profile is spread over, or the last rows would have to make up for it
SUMMARIES = 7  # features for each variable; the first is its last score


@dataclass
class Rows:
    """Some rows, each with its owner's past. Matrices are (rows, variables), and the owner's variables come first."""

    own: int  # the first of the rows' own variables
    owner: np.ndarray
    place: np.ndarray  # among the owner's rows, from 0
    left: np.ndarray  # rows of the owner that are still to come
    now: np.ndarray
    last: np.ndarray  # the latest value that was present
    before: np.ndarray  # the latest value that differed from `last`
    earlier: np.ndarray  # the value of a random earlier row, which is of the same kind if there are kinds
    kindred: np.ndarray  # the value of the latest row of the same kind, such as the last rent payment
    dues: np.ndarray  # (rows, kinds): the day on which each kind's schedule calls for its next row
    next_kind: np.ndarray  # (rows,): the kind that is due first; within a day, kinds keep the order that they last had
    wanted: np.ndarray  # (rows, kinds): the share of the rows to come that each kind needs to meet the profile
    start: np.ndarray  # (rows,): the time of the first row
    familiar: np.ndarray  # a bit for each value that the owner has had
    slowest: np.ndarray  # the least and the most that a value has been ahead of its pace
    fastest: np.ndarray
    debt: np.ndarray  # how far a running total is off, since rows of one day were booked in another order
    summary: np.ndarray  # (rows, features)

    def __len__(self) -> int:
        return len(self.owner)

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(self.own, *(getattr(self, field.name)[rows] for field in fields(self)[1:]))

    @staticmethod
    def joined(parts: Sequence["Rows"]) -> "Rows":
        arrays = (np.concatenate([getattr(each, field.name) for each in parts]) for field in fields(Rows)[1:])
        return Rows(parts[0].own, *arrays)

    @property
    def today(self) -> np.ndarray:
        """The first of the rows' own variables, which is the time if there is one."""
        return self.now[:, self.own]

    def operand(self, name: Operand, at: int) -> np.ndarray:
        if name == "same day":  # of a time of day, whose day is the variable before it
            return np.where(self.now[:, at - 1] == self.last[:, at - 1], self.last[:, at], np.nan)
        return getattr(self, name)[:, at]


class Past:
    """The state of all owners. They are sorted by falling count, so that those with a row at any place come first."""

    def __init__(
        self,
        variables: Sequence[Variable],
        context: np.ndarray,
        counts: np.ndarray,
        kinds: Kinds,
        profile: Profile,
        paces: np.ndarray,
        totals: Mapping[int, Callable[[Rows], np.ndarray]],
        rng: np.random.Generator,
    ) -> None:
        """`context` is the owners' cells. The first variable after those is the time, if there is one: `paces` says how
        fast each variable moves with it. `totals` gives what each running total should come to.
        """
        self.variables, self.kinds, self.paces, self.totals, self.rng = variables, kinds, paces, totals, rng
        self.profile, self.owners = profile, np.argsort(-counts, kind="stable")
        self.context, self.counts = context[self.owners], counts[self.owners]
        self.own = slice(context.shape[1], len(variables))
        self.is_quantity = np.array([variable.pieces is not None for variable in variables[self.own]], bool)
        shape, own_shape = (len(counts), len(variables)), (len(counts), len(self.is_quantity))
        self.last, self.before, self.earlier, self.slowest, self.fastest = np.full((5, *shape), np.nan)
        self.familiar, self.debt = np.zeros(shape, np.uint64), np.zeros(shape)
        self.last_score, self.last_change = np.full((2, *own_shape), np.nan, np.float32)
        self.was_missing, self.seen, self.score_sum, self.changes, self.travel = np.zeros((5, *own_shape))
        self.of_kind, self.any_of_kind = np.full((2, len(counts), len(kinds) + 1, own_shape[1]), np.nan)
        self.kind_counts = np.zeros((len(counts), len(kinds) + 1))
        self.start = np.full(len(counts), np.nan)
        self.dues, self.turns = np.full((len(counts), len(kinds)), np.nan), np.zeros((len(counts), len(kinds)))

    def __iter__(self) -> Iterator[Rows]:
        """The rows at each place in turn. The caller fills in `now` before it asks for the next."""
        for place in range(self.counts.max(initial=0)):
            rows = self._rows(place, int(np.count_nonzero(self.counts > place)))
            yield rows
            if len(self.is_quantity):
                self._summarise(rows)
                self._remember(rows)
                self._follow_kinds(rows.now)

    def recall_kindred(self, rows: Rows, slots: np.ndarray) -> None:
        """Fill in `kindred` and `earlier` once the kinds are drawn. `slots` are the places among the sorted owners."""
        kinds = self._kinds_of(rows.now)
        for recalled, kept in ((rows.kindred, self.of_kind), (rows.earlier, self.any_of_kind)):
            recalled[:, self.own] = np.where((kinds < len(self.kinds))[:, None], kept[slots, kinds], np.nan)

    def _kinds_of(self, now: np.ndarray) -> np.ndarray:
        return np.fmin(now[:, self.kinds.variable], len(self.kinds)).astype(int)

    def _rows(self, place: int, active: int) -> Rows:
        now, kindred = np.full((2, active, len(self.variables)), np.nan)
        now[:, : self.own.start] = self.context[:active]
        names = "last", "before", "earlier", "dues", "start", "familiar", "slowest", "fastest", "debt"
        return Rows(
            own=self.own.start,
            owner=self.owners[:active],
            place=np.full(active, place),
            left=self.counts[:active] - place - 1,
            now=now,
            kindred=kindred,
            next_kind=np.lexsort([self.turns[:active], self.dues[:active]])[:, :1].ravel()
            if len(self.kinds)
            else np.zeros(active, int),
            wanted=self._wanted(place, active),
            summary=self._summary(place, active),
            **{name: getattr(self, name)[:active].copy() for name in names},
        )

    def _wanted(self, place: int, active: int) -> np.ndarray:
        """Square roots, in twelfths, and -1 for a kind that the profile does not have at all."""
        counts, shares = self.counts[:active, None], self.context[:active, self.profile.shares]
        missing = (shares * (counts + PATIENCE) - self.kind_counts[:active, : shares.shape[1]]).clip(0)
        return np.where(shares > 0, np.round(12 * np.sqrt(missing / (counts - place + PATIENCE))), -1)

    def _summary(self, place: int, active: int) -> np.ndarray:
        seen, steps = self.seen[:active], self.seen[:active] - 1
        with np.errstate(invalid="ignore", divide="ignore"):
            means = [self.score_sum[:active] / seen, self.changes[:active] / steps, self.travel[:active] / steps]
            means.append(4 * np.sqrt(self.kind_counts[:active, :-1] / place))
        parts: list[np.ndarray] = [self.last_score[:active], self.last_change[:active], self.was_missing[:active]]
        parts += [np.bitwise_count(self.familiar[:active, self.own]), *(np.round(16 * each) / 16 for each in means)]
        if len(self.kinds):  # how long ago each kind last came
            ages = self.last[:active, [self.own.start]] - self.of_kind[:active, :-1, 0]
            parts.append(self.variables[self.own.start].change_score(ages))
        for at, level in self.profile.levels:  # how far the last value is from where the rest should lie
            planned, rest = self.context[:active, level], self.counts[:active] - place + PATIENCE
            needed = planned + (planned * seen[:, at] - self.score_sum[:active, at]) / rest
            parts.append(np.round(8 * (needed - np.nan_to_num(self.last_score[:active, at])))[:, None].clip(-32, 32))
            parts.append(np.round(8 * needed)[:, None].clip(-32, 32))
        return np.hstack(parts, dtype=np.float32)

    def _summarise(self, rows: Rows) -> None:
        active, variables, cells = len(rows), self.variables[self.own], rows.now[:, self.own]
        is_present, change = ~np.isnan(cells), cells - rows.last[:, self.own]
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

    def _remember(self, rows: Rows) -> None:
        active, own, now = len(rows), self.own, rows.now
        is_present = ~np.isnan(now[:, own])
        is_picked = self.rng.random((active, 1)) * self.seen[:active] < 1  # reservoir sampling
        np.copyto(self.earlier[:active, own], now[:, own], where=is_present & is_picked)
        np.copyto(self.before[:active], rows.last, where=np.abs(now - rows.last) > 0)
        np.copyto(self.last[:active, own], now[:, own], where=is_present)
        for at in range(own.start, own.stop):
            self.familiar[:active, at] |= self.variables[at].bits(now[:, at])
        np.fmin(self.start[:active], now[:, own.start], out=self.start[:active])
        ahead = now - self.paces * now[:, [own.start]]
        np.fmin(self.slowest[:active], ahead, out=self.slowest[:active])
        np.fmax(self.fastest[:active], ahead, out=self.fastest[:active])
        for at, total in self.totals.items():
            variable, surplus = self.variables[at], np.nan_to_num(now[:, at] - total(rows))
            self.debt[:active, at] = variable.rounded(
                np.where(variable.same(surplus, 0), 0, rows.debt[:, at] + surplus)
            )

    def _follow_kinds(self, now: np.ndarray) -> None:
        if not len(self.kinds):
            return
        everyone, kinds = np.arange(len(now)), self._kinds_of(now)
        self.of_kind[everyone, kinds] = now[:, self.own]
        self.kind_counts[everyone, kinds] += 1
        picked = self.rng.random(len(now)) * self.kind_counts[everyone, kinds] < 1
        self.any_of_kind[everyone[picked], kinds[picked]] = now[picked, self.own]
        if self.kinds.periods.any():
            today, dues = now[:, self.own.start], self.dues[: len(now)]
            came = kinds < len(self.kinds)
            dues[came, kinds[came]] = self.kinds.next_after(today[came], kinds[came])
            self.turns[everyone[came], kinds[came]] = self.kind_counts[everyone[came]].sum(1)
            missed = np.nonzero(dues < today[:, None])
            dues[missed] = self.kinds.next_after(dues[missed], missed[1])
            dues[dues < today[:, None]] = np.nan  # missed twice, so it has ended
