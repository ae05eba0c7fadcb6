"""All of a table's relations, and how rows are made to keep them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import BaseModel

from rowmint.columns import Name
from rowmint.errors import RowmintError
from rowmint.rules.exclusions import Codes, Exclusions
from rowmint.rules.relations import AnyRelation, Consequence, Relation
from rowmint.rules.repair import Locks, Repair
from rowmint.rules.systems import solve_together, systems_of
from rowmint.schema import Schema, Values


@dataclass
class Faults:
    """What is still wrong with some rows once they are repaired."""

    broken: np.ndarray  # (relations, rows)
    unsafe: np.ndarray  # (rows,) a computed value is outside what protection allows
    excluded: np.ndarray  # (rows,) how many of its pairs of values no person has
    blamed: dict[Name, np.ndarray]  # by column, the rows in which it has a part in a fault

    @property
    def is_lawful(self) -> np.ndarray:
        """Which rows keep every relation with safe values, whatever their pairs."""
        return ~(self.broken.any(0) | self.unsafe)


class Rules(BaseModel):
    relations: list[AnyRelation] = []
    exclusions: Exclusions = Exclusions()

    @property
    def names(self) -> list[Name]:
        related = [name for relation in self.relations for name in relation.names]
        return list(dict.fromkeys(related + self.exclusions.names))

    @property
    def rounded(self) -> set[Name]:
        """The columns that arithmetic computes, and which solving for another column may therefore miss."""
        return {each.outputs[0] for each in self._equations if each.outputs and each.kind == "formula"}

    def enforce(self, values: Values, locks: Locks, schema: Schema, rows: int) -> np.ndarray:
        """Repair rows in place. Returns which now keep every relation, with safe values and no excluded pair."""
        faults = self.settle(values, [locks], schema, rows)
        return faults.is_lawful & (faults.excluded == 0)

    def names_to_decode(self, schema: Schema) -> list[Name]:
        """Those whose values must be seen. Excluded pairs can be told by the codes, where values keep to theirs."""
        related = {name for each in [*self.relations, *schema.ties] for name in each.names}
        return [name for name in self.names if name in related or len(schema.by_name[name].fields) > 1]

    def settle(
        self, values: Values, passes: Sequence[Locks], schema: Schema, rows: int, undecoded: Codes | None = None
    ) -> Faults:
        """Repair rows in place, once under each set of locks. `undecoded` has the columns that `values` lacks."""
        repair = Repair(values, {}, schema, rows)
        for locks in passes:
            self._repair(repair, locks)
        broken = np.array([~each.holds(values) for each in self.relations], bool).reshape(len(self.relations), rows)
        unsafe = {name: each & values[name].notna().to_numpy() for name, each in repair.unsafe.items()}
        codes = {name: schema.by_name[name].encode(values[name]) for name in self.exclusions.names if name in values}
        excluded = list(self.exclusions.offenders(codes | (undecoded or {})))
        blamed = {name: unsafe.get(name, np.zeros(rows, bool)) for name in self.names}
        for names, offenders in [*zip((each.names for each in self.relations), broken), *excluded]:
            blamed |= {name: blamed[name] | offenders for name in names}
        count = sum((offenders for _, offenders in excluded), np.zeros(rows, int))
        return Faults(broken, np.any([np.zeros(rows, bool), *unsafe.values()], 0), count, blamed)

    def only(self, names: set[Name]) -> "Rules":
        """Those that have no other columns."""
        relations = [each for each in self.relations if names.issuperset(each.names)]
        return Rules(relations=relations, exclusions=self.exclusions.only(names))

    def recounted(self, exceptions: Sequence[int], rows: int) -> "Rules":
        """These rules, once the real rows that break each have been counted in a table too large to search whole."""
        kept = []
        for relation, count in zip(self.relations, exceptions):
            if count and not relation.found:
                raise broken_rule(relation.text, count, rows)
            if count <= relation.most_exceptions(rows) or not relation.text:
                kept.append(relation.model_copy(update={"exceptions": int(count)}))
        return Rules(relations=kept, exclusions=self.exclusions)

    @cached_property
    def _equations(self) -> list[AnyRelation]:
        """In an order in which, as far as possible, each has a column left that no earlier one has used."""
        left, last = [each for each in self.relations if each.is_equation], list[AnyRelation]()
        while left:
            uses = Counter(name for each in left for name in each.names)
            shared = Counter(each.outputs[0] for each in left if each.is_partial and each.outputs)
            unused = {name for name, count in uses.items() if count == max(1, shared[name])}
            free = [each for each in left if unused.intersection(each.outputs[:1])]
            free = free or [each for each in left if unused.intersection(each.outputs)][-1:] or left[-1:]
            last, left = free + last, [each for each in left if not any(each is other for other in free)]
        return last

    def _repair(self, repair: Repair, locks: Locks) -> None:
        """First what equations read, then the equations, and last the blanks that follow from their results."""
        repair.relock(locks)
        computed = {name for each in self._equations if not each.is_partial for name in each.outputs[:1]}
        consequences = [each for each in self.relations if isinstance(each, Consequence)]
        for relation in self.relations:
            if not relation.is_equation and (isinstance(relation, Consequence) or computed.isdisjoint(relation.names)):
                _mend(relation, repair)
        self._solve(repair, locks)
        if locks:
            self._solve_systems(repair, locks)
        repair.relock(locks)
        for relation in consequences:
            _mend(relation, repair)

    def _solve(self, repair: Repair, locks: Locks) -> None:
        repair.relock(locks)
        if locks:
            self._propagate(repair)
        for relation in self._equations:
            _mend(relation, repair)
            if relation is not self._equations[-1]:
                repair.lock(relation.names, relation.applies(repair.values))

    def _propagate(self, repair: Repair) -> None:
        """Compute and lock every cell that locked ones leave no choice about."""
        progress = True
        while progress:
            progress = False
            for relation in self._equations:
                if not relation.outputs:
                    continue
                is_forced = np.sum([repair.is_open(name) for name in relation.names], 0) == 1
                is_forced &= np.any([repair.is_open(name) for name in relation.outputs], 0)
                if is_forced.any() and (is_forced := is_forced & relation.applies(repair.values)).any():
                    _mend(relation, repair, is_forced)
                    repair.lock(relation.names, is_forced)
                    progress = True

    def _solve_systems(self, repair: Repair, locks: Locks) -> None:
        repair.relock(locks)
        moved = False
        for equations in systems_of(self.relations, repair.schema):
            if (rows := ~np.all([each.holds(repair.values) for each in equations], 0)).any():
                solve_together(equations, repair, rows)
                moved = True
        if moved:
            self._solve(repair, locks)


def broken_rule(text: str, broken: int, rows: int) -> RowmintError:
    return RowmintError(f"The rule {text!r} is broken by {broken:,} of {rows:,} real rows. Mend the rule or the rows.")


def _mend(relation: Relation, repair: Repair, among: np.ndarray | bool = True) -> None:
    if (rows := ~relation.holds(repair.values) & among).any():
        relation.mend(repair, rows)
