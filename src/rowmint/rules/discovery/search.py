"""The real rows as evidence, and the relations that have been found in them so far."""

from collections.abc import Iterable
from functools import cached_property
from typing import TypeVar

import numpy as np
import pandas as pd

from rowmint.columns import Column, Name
from rowmint.privacy import Protection
from rowmint.rules.discovery.classes import Classes
from rowmint.rules.enforcement import Rules
from rowmint.rules.expressions import Comparison, Implication, Membership, Test, joined
from rowmint.rules.relations import AnyRelation, Consequence, Formula, Relation
from rowmint.rules.relations.base import most_errors
from rowmint.rules.wording import text_of
from rowmint.schema import Schema, Values, take

PROBE_ROWS, SCRAMBLED_ROWS = 5000, 300
EVIDENCE = 20  # rows that must break a relation once one of its columns is shuffled, and as many more for each error
USUAL_WIDTH = 50  # columns; each doubling of the pairs that a wider table offers asks for one row more
MAX_GUARD_CLASSES = 8  # of a column under whose classes relations are sought
MIN_GUARD_ROWS = 30
SURPRISE = 12  # nats, from which exceptions that share a class are taken to follow from it

Found = TypeVar("Found", bound=Relation)


class Search:
    """Guesses are made on a probe of random rows, and confirmed on all."""

    def __init__(self, schema: Schema, values: Values, protection: Protection) -> None:
        self.schema, self.values, self.protection = schema, values, protection
        self.rows = len(next(iter(values.values())))
        self.people_per_row = protection.people(self.rows) / self.rows  # chance is reckoned in people
        self.distinct = {name: values[name].nunique() for name, column in schema.by_name.items() if not column.invented}
        self.columns = [schema.by_name[name] for name, count in self.distinct.items() if count > 1]
        self.quantities = [column for column in self.columns if column.precision is not None]
        self.evidence = EVIDENCE + 2 * np.log2(max(1, len(self.columns) / USUAL_WIDTH))
        self.shuffled_rows = np.random.default_rng(0).permutation(self.rows)
        self.relations: list[AnyRelation] = []
        self.settled: set[Name] = set()  # columns that some relation computes in every row
        self._related: dict[Name, list[AnyRelation]] = {}

    @cached_property
    def probe(self) -> Values:
        return take({name: self.values[name] for name in self.schema.by_name}, self.shuffled_rows[:PROBE_ROWS])

    @cached_property
    def scrambled(self) -> Values:
        """Rows that keep the relations found so far, and have nothing else of the real ones' dependence."""
        rules, rng = Rules(relations=self.relations), np.random.default_rng(0)
        rows = rng.integers(min(self.rows, PROBE_ROWS), size=(len(rules.names), SCRAMBLED_ROWS))
        values = {name: pd.Series(self.probe[name].array[each]) for name, each in zip(rules.names, rows)}
        faults = rules.settle(values, [{}], self.schema, SCRAMBLED_ROWS)
        return take(values, np.flatnonzero(~faults.broken.any(0)))

    def add(self, relation: AnyRelation) -> None:
        self.relations.append(relation)
        vars(self).pop("scrambled", None)
        if relation.is_equation and not relation.is_partial:
            self.settled.update([name for name in relation.outputs if name not in self.settled][:1])
        for name in [] if isinstance(relation, Consequence) else relation.names:
            self._related.setdefault(name, []).append(relation)

    def relating(self, *names: Name) -> list[AnyRelation]:
        """The relations that tie the values of all these columns."""
        return [each for each in self._related.get(names[0], []) if set(each.names).issuperset(names)]

    def are_related(self, *names: Name, rows: np.ndarray | None = None) -> bool:
        """Whether any relation does, or any that applies in some of the probe's `rows`."""
        return any(rows is None or each.applies(self.probe)[rows].any() for each in self.relating(*names))

    @property
    def in_equations(self) -> set[Name]:
        formulas = [each for each in self.relations if isinstance(each, Formula)]
        return {name for each in formulas if each.is_equation and not each.is_partial for name in each.names}

    def protection_of(self, names: Iterable[Name]) -> Protection:
        return self.schema.protection_of(names, self.protection)

    def is_common(self, names: Iterable[Name], rows: np.ndarray) -> bool:
        """Whether enough people have some rows for a fact about these columns in them to be stored."""
        return self.protection_of(names).has_enough(rows)

    @cached_property
    def classes(self) -> dict[Name, Classes]:
        columns = self.schema.by_name.items()
        return {name: Classes.of(column, self.values[name], self.protection_of([name])) for name, column in columns}

    @cached_property
    def guards(self) -> list[tuple[Test, np.ndarray]]:
        """Conditions that a relation may hold under, with their rows of the probe. Those with fewest rivals lead."""
        few = [each for each in self.classes.values() if len(each.labels) <= MAX_GUARD_CLASSES]
        tests = [test for each in sorted(few, key=lambda each: len(each.labels)) for test in each.tests()]
        guards = [(test, test.holds(self.probe)) for test in tests]
        return [(test, rows) for test, rows in guards if not rows.all()]

    def numbers(self, column: Column) -> np.ndarray:
        """The probe's values of a quantity, with NaN for those that are missing or sentinels."""
        values = self.probe[column.name]
        return np.where(values.isin(column.off_scale), np.nan, values.to_numpy(float, na_value=np.nan))

    def formula(self, test: Comparison, when: Test | None = None, computes: Name | None = None) -> Formula | None:
        """A guess as a relation, if the rows bear it out. Sentinels are exempt, unless they keep an equation too."""
        guards = [when] if when else []
        for name in dict.fromkeys(test.names):
            if sentinels := self.schema.by_name[name].off_scale:
                is_ordinary = Membership(name=name, constants=[*sentinels], negated=True)
                broken = test.negation().holds(self.probe) & is_ordinary.negation().holds(self.probe)
                guards += [is_ordinary] * bool(test.order != "==" or broken.any())

        def guarded(guards: list[Test]) -> Formula:
            when = joined("and", guards) if guards else None
            return Formula(text="", test=test, when=when, computes=computes)

        formula = self.confirmed(guarded(guards), test.names)
        if formula and formula.exceptions and (cause := self._cause_of_exceptions(formula)):
            formula = self.confirmed(guarded([*guards, cause.negation()]), test.names)
        return formula and formula.model_copy(update={"text": self.text(test, formula.when)})

    def text(self, test: Test, when: Test | None) -> str:
        return text_of(Implication(when=when, then=test) if when else test, self.schema)

    def confirmed(self, relation: Found, needed: Iterable[Name]) -> Found | None:
        """The relation with its count of exceptions, if those are few and chance would give far more of them
        without any one of the `needed` columns.
        """
        probe = {name: self.probe[name] for name in relation.names}
        whole = take(probe, applies := relation.applies(probe))
        errors = (~relation.holds_unprotected(whole)).sum()
        if errors > 2 * most_errors(applies.sum()):
            return None
        for name in needed:
            shuffled = whole | {name: pd.Series(whole[name].array[::-1])}
            if (~relation.holds_unprotected(shuffled)).sum() < self.evidence * (1 + errors):
                return None
        return self.counted(relation)

    def counted(self, relation: Found) -> Found | None:
        """The relation with its count of exceptions, if those are few and enough people keep it."""
        applies, holds = relation.applies(self.values), relation.holds_unprotected(self.values)
        if (~holds).sum() > relation.most_exceptions(applies.sum()) or not self.is_common(
            relation.names, applies & holds
        ):
            return None
        return relation.model_copy(update={"exceptions": int((~holds).sum())})

    def _cause_of_exceptions(self, formula: Formula) -> Test | None:
        """A class that all exceptions are of. They are then no errors, and may be just what a label marks."""
        broken = ~formula.holds(self.values)
        if not self.is_common(formula.names, broken):
            return None
        exceptions = take(self.values, broken)
        for test, rows in sorted(self.guards, key=lambda guard: guard[1].sum()):
            is_surprising = broken.sum() * -np.log(max(rows.mean(), 1 / PROBE_ROWS)) >= SURPRISE
            if is_surprising and set(test.names).isdisjoint(formula.test.names) and test.holds(exceptions).all():
                return test
        return None
