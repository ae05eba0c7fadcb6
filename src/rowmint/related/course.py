"""How an owner's rows run their course: the order of the variables, their anchors, and the exact patterns.

This is all that `inspect` needs, and no tree is grown for it.
"""

from collections.abc import Sequence
from functools import partial
from itertools import islice
from typing import Self

import numpy as np

from rowmint.columns import Name
from rowmint.privacy import Protection
from rowmint.related.anchors import Anchor, Term, change_of, find_anchor
from rowmint.related.arrays import WithArrays
from rowmint.related.family import Children, Owners
from rowmint.related.kinds import Kinds
from rowmint.related.past import Past, Rows
from rowmint.related.patterns import MAX_KEYS, Ending, Pace, Patterns, Real, Span, Trend, find_keys
from rowmint.related.profile import Profile
from rowmint.related.variables import Coding, Variable
from rowmint.rules import Rules
from rowmint.schema import Schema


class Course(WithArrays):
    variables: list[Variable]  # the owner's, its profile's, and then the rows' own in the order that they are drawn
    profile: Profile
    own: int  # the first of the rows' own
    time: list[int]  # none, one, or a day and a time of day
    kinds: Kinds
    patterns: Patterns
    first_anchors: list[Anchor | None] = []  # for each own variable, in an owner's first row
    later_anchors: list[Anchor | None] = []

    @classmethod
    def find(cls, schema: Schema, rules: Rules, owners: Owners, children: Children) -> tuple[Self, Rows, Protection]:
        """The course, the real rows with their pasts, and the protection of those rows."""
        owner, counts = children.owner, np.bincount(children.owner, minlength=len(owners.cells))
        protection, totals = owners.protection_of(owner), children.running_totals(schema)
        variables = children.variables(schema, rules, totals, protection)
        cells = Coding(schema, variables).encode(children.values, len(owner))
        times = sum(each.column == children.time and each.pieces is not None for each in variables)
        kinds, variables, cells = Kinds.find(variables, cells, owner, times, protection)
        profile, planned, summaries = Profile.measure(
            len(owners.variables), variables, cells, owner, counts, times, len(kinds), totals, owners.protection
        )

        context = np.hstack([owners.cells, summaries])
        variables, cells = [*owners.variables, *planned, *variables], np.hstack([context[owner], cells])
        own = context.shape[1]
        after_time = range(own + times, len(variables)) if times else []
        paces = filter(None, (Pace.find(at, own, cells, owner, variables[at], protection) for at in after_time))
        course = cls(
            variables=variables,
            profile=profile,
            own=own,
            time=list(range(own, own + times)),
            kinds=kinds.shifted(own),
            patterns=Patterns(paces=list(paces)),
        )
        rows = course._replay(context, counts, cells)
        real = Real(rows, variables, owners.protection_of(rows.owner))
        course._find_patterns(real, children.keys)
        course._find_anchors(real)
        if course.running_totals:  # which the first replay could not know of
            rows = course._replay(context, counts, cells)
        return course, rows, real.protection

    @property
    def running_totals(self) -> dict[int, Anchor]:
        """The variables that often but not always follow exactly from their last value and an amount."""
        anchors = enumerate(self.later_anchors, self.own)
        return {at: anchor for at, anchor in anchors if anchor and anchor.is_running_total and anchor.share < 1}

    @property
    def is_ordered(self) -> bool:
        """Whether a row's place among its owner's means something."""
        return bool(self.time or self.patterns.trends or self.patterns.endings)

    @property
    def passed_places(self) -> list[int]:
        """Where the variables of drawn rows are: all but those that only guide the drawing."""
        return [at for at, each in enumerate(self.variables) if at < self.profile.start or each.column is not None]

    @property
    def passed_on(self) -> list[Variable]:
        return [self.variables[at] for at in self.passed_places]

    def band(self, at: int, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        """Where a running total should stay, or the amounts that would keep it there; NaN for other variables."""
        for total, low, high in self.profile.bands:
            ends, anchor = rows.now[:, [low, high]].T, self.later_anchors[total]
            if at == self.own + total:
                return ends[0], ends[1]
            if anchor and anchor.is_running_total and at == max(term.variable for term in anchor.terms[1:]):
                without, with_one = (anchor.value_if(at, amount, rows) for amount in (0, 1))
                least, most = np.sort((ends - without) * (with_one - without), 0)
                return least, most
        return np.full(len(rows), np.nan), np.full(len(rows), np.nan)

    def past(self, context: np.ndarray, counts: np.ndarray, rng: np.random.Generator) -> Past:
        paces = np.zeros(len(self.variables))
        for pace in self.patterns.paces:
            paces[pace.variable] = pace.slope
        totals = {at: partial(anchor.value, variable=self.variables[at]) for at, anchor in self.running_totals.items()}
        return Past(self.variables, context, counts, self.kinds, self.profile, paces, totals, rng)

    def as_first(self, rows: Rows) -> Rows:
        """Real rows, each as if it were the first of its owner's."""
        first = next(iter(self.past(rows.now[:, : self.own], rows.place + rows.left + 1, np.random.default_rng(0))))
        first.now[:] = rows.now[first.owner]
        return first

    def _replay(self, context: np.ndarray, counts: np.ndarray, cells: np.ndarray) -> Rows:
        past, starts, parts = self.past(context, counts, np.random.default_rng(0)), counts.cumsum() - counts, []
        for rows in past:
            rows.now[:] = cells[starts[rows.owner] + rows.place]
            if len(self.kinds):
                past.recall_kindred(rows, np.arange(len(rows)))
            parts.append(rows)
        return Rows.joined(parts)

    def _find_patterns(self, real: Real, known_keys: Sequence[Sequence[Name]]) -> None:
        patterns = self.patterns
        own = [at for at in range(self.own, len(self.variables)) if self.variables[at].column is not None]
        patterns.trends = list(filter(None, (Trend.find(at, real, at in self.time) for at in own)))
        patterns.spans = [Span.find(at, real, self.profile.duration) for at in self.time[:1]]
        counting = {*self.time, *(pace.variable for pace in patterns.paces)}
        counting |= {trend.variable for trend in patterns.trends if trend.strict}
        free = [at for at in own if at not in counting]
        patterns.endings = list(filter(None, (Ending.find(at, real) for at in free)))
        known = [[at for at in own if self.variables[at].column in key] for key in known_keys]
        found = islice(find_keys(real, self.time, free), MAX_KEYS)
        patterns.keys = [list(key) for key in dict.fromkeys(map(tuple, [*filter(None, known), *found]))]

    def _find_anchors(self, real: Real) -> None:
        known: dict[int, list[Term]] = {at: [Term(operand="last", variable=at)] for at in self.time[:1]}
        for pace in self.patterns.paces:
            known[pace.variable] = [Term(operand="last", variable=pace.variable), *change_of(pace.time, pace.slope)]
        for anchors, which, terms in [
            (self.first_anchors, real.rows.place == 0, {}),
            (self.later_anchors, real.rows.place > 0, known),
        ]:
            rows, protection = real.rows.take(which), real.protection.rows(which)
            for at in range(self.own, len(self.variables)):
                found = find_anchor(at, rows, self.variables, self.own, protection)
                if at in terms and not (found and found.share == 1):
                    found = find_anchor(at, rows, self.variables, self.own, protection, terms[at])
                anchors.append(found)
