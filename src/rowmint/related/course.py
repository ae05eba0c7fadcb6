"""How an owner's rows run their course: the order of the variables, their anchors, and the exact patterns.

This is all that `inspect` needs, and no tree is grown for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Self

import numpy as np

from rowmint.columns import Column, Draw, Name
from rowmint.privacy import Protection
from rowmint.related.anchors import OFTEN, PROBE_ROWS, Anchor, Term, change_of, find_anchor
from rowmint.related.arrays import WithArrays
from rowmint.related.kinds import MAX_KINDS, Kinds, find_kinds, find_period
from rowmint.related.past import Past, Rows
from rowmint.related.patterns import MAX_KEYS, Ending, Pace, Patterns, Real, Span, Trend, find_keys
from rowmint.related.profile import Profile
from rowmint.related.variables import Coding, Variable, variables_of
from rowmint.rules import Rules
from rowmint.rules.grammar import quoted
from rowmint.schema import Schema, Values

MANY_ROWS = 4  # for each owner, from which rows of the same kind come back
NIGHT = 1 / 8  # of a day: where the gaps across midnight are shorter, the rows take no notice of it


@dataclass
class Owners:
    """The rows that children hang from, with all that a child may depend on."""

    variables: Sequence[Variable]
    cells: np.ndarray  # (owners, variables)
    protection: Protection  # with the person of each owner


@dataclass
class Children:
    """Real rows, in the order of their owners and then of time."""

    names: Sequence[Name]  # of the columns to learn
    values: Values
    owner: np.ndarray  # a row of `Owners.cells`
    time: Name | None = None
    keys: Sequence[Sequence[Name]] = ()  # columns that are known never to repeat within an owner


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
        person = np.arange(len(owners.cells)) if owners.protection.person is None else owners.protection.person
        protection = Protection(owners.protection.min_holders, person[children.owner])
        totals = _running_totals(schema, children)
        own_variables = _own_variables(schema, rules, children, totals, protection)
        owner, counts = children.owner, np.bincount(children.owner, minlength=len(owners.cells))
        cells = Coding(schema, own_variables).encode(children.values, len(owner))
        times = sum(each.column == children.time and each.pieces is not None for each in own_variables)
        periods, members, combinations = [], [], np.zeros((0, 0))
        small = [at for at, each in enumerate(own_variables) if 1 < each.size <= MAX_KINDS]
        if len(owner) >= MANY_ROWS * len(counts) and (found := find_kinds(cells, small, owner, protection)):
            kind, members, combinations = found
            own_variables.insert(times, Variable(column=None, part=0, size=np.nanmax(kind) + 1))
            cells, is_daily = np.insert(cells, times, kind, 1), times and own_variables[0].unit == "day"
            of_kinds = (kind == each for each in range(own_variables[times].size))
            periods = [
                is_daily and find_period(cells[each, 0], owner[each], protection.rows(each)) for each in of_kinds
            ]

        profile, planned, summaries = Profile.measure(
            len(owners.variables), own_variables, cells, owner, counts, times, len(periods), totals, owners.protection
        )
        variables, context = [*owners.variables, *planned, *own_variables], np.hstack([owners.cells, summaries])
        cells, own = np.hstack([context[owner], cells]), context.shape[1]
        others = range(own + times, len(variables)) if times else []
        paces = [Pace.find(at, own, cells, owner, variables[at], protection) for at in others]
        course = cls(
            variables=variables,
            profile=profile,
            own=own,
            time=list(range(own, own + times)),
            kinds=Kinds(
                variable=own + times,
                periods=np.array(periods, float),
                members=[own + 1 + at for at in members],
                combinations=combinations,
            ),
            patterns=Patterns(paces=list(filter(None, paces))),
        )
        rows = course._replay(context, counts, cells)
        real = Real(rows, variables, Protection(protection.min_holders, person[rows.owner]))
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

    def relations(self, schema: Schema, owner: str) -> list[str]:
        """The exact relations between neighbouring rows, in words."""
        patterns, variables, coding = self.patterns, self.variables, Coding(schema, self.variables)
        exact = {
            at: anchor.text(at, variables)
            for at, anchor in enumerate(self.later_anchors, self.own)
            if anchor
            and anchor.looks_back
            and anchor.share >= (0.5 if anchor.is_running_total else 1)
            and variables[at].unit == "number"
        }
        lines = [*exact.values(), *(each.text(variables) for each in patterns.paces if each.variable not in exact)]
        said = {*exact, *(each.variable for each in [*patterns.paces, *patterns.endings]), *self.time[:-1]}
        lines += [trend.text(variables) for trend in patterns.trends if trend.variable not in said]
        lines += [text for span in patterns.spans for text in span.texts(variables)]
        for ending in patterns.endings:
            cells = np.zeros((len(ending.values), len(variables)))
            cells[:, ending.variable], name = ending.values, variables[ending.variable].column
            values = coding.decode([name], cells, Draw(np.random.default_rng(0)))[name]
            words = "a value" if schema.by_name[name].invented else " or ".join(schema.by_name[name].form.words(values))
            lines.append(f"no row follows one where {quoted(name)} is {words}")
        for key in patterns.keys:
            names = dict.fromkeys(variables[at].text for at in key)
            lines.append(f"no two rows of one {owner} share {' and '.join(names)}")
        return lines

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
        counting = {*self.time, *(each.variable for each in [*patterns.paces, *patterns.trends] if _counts(each))}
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
                anchors.append(find_anchor(at, rows, self.variables, self.own, protection, terms.get(at)))


def _counts(pattern: Pace | Trend) -> bool:
    return isinstance(pattern, Pace) or pattern.strict


def _running_totals(schema: Schema, children: Children) -> list[Name]:
    """The columns that often move by the amount in another."""
    follows = np.flatnonzero(np.diff(children.owner) == 0)
    probe = follows[:: len(follows) // PROBE_ROWS + 1]
    columns = [schema.by_name[name] for name in children.names]
    numbers = {column.name: column.positions(children.values[column.name]) for column in columns if column.axis}
    amounts = {name: np.abs(each[probe + 1]) for name, each in numbers.items()}

    def moves_by(change: np.ndarray, amount: np.ndarray) -> bool:
        return np.isclose(change, amount).sum() - np.isclose(change, amount[::-1]).sum() > OFTEN * len(probe)

    changes = {name: np.abs(each[probe + 1] - each[probe]) for name, each in numbers.items()}
    return [
        name for name in numbers if any(moves_by(changes[name], amounts[other]) for other in numbers if other != name)
    ]


def _own_variables(
    schema: Schema, rules: Rules, children: Children, totals: list[Name], protection: Protection
) -> list[Variable]:
    """The time, the categories and the quantities. What follows from other columns comes after them."""
    columns = [schema.by_name[name] for name in children.names]
    follows = np.flatnonzero(np.diff(children.owner) == 0)
    computed = {name for each in rules.relations if each.is_equation for name in each.outputs[:1]}

    def rank(column: Column) -> tuple[bool, ...]:
        return column.name != children.time, column.name in totals, column.axis is not None, column.name in computed

    variables = []
    for column in sorted(columns, key=rank):
        split = True
        if column.name == children.time and column.axis and (day := column.axis.period):
            times = column.positions(children.values[column.name])
            gaps = np.diff(times)[follows][np.diff(times // day)[follows] > 0]
            split = not len(gaps) or bool(np.median(gaps) > NIGHT * day)
        variables += variables_of(column, children.values[column.name], protection, split)
    return variables
