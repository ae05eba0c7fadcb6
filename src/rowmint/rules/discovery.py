"""Finding the relations that hold in every real row, and checking those that the user gives."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rowmint.columns import Column, Draw, Name
from rowmint.errors import RowmintError
from rowmint.privacy import Protection
from rowmint.rules.arithmetic import candidate_equations
from rowmint.rules.expressions import Arrow, Cell, Comparison, Missing, Order, present
from rowmint.rules.gaps import gap_of
from rowmint.rules.grammar import parse, quoted
from rowmint.rules.relations import Formula, Lookup, Relation, Rules
from rowmint.schema import Schema, Values

EVIDENCE = 20  # rows that must break a relation once one of its columns is shuffled
PROBE_ROWS, ORDER_ROWS, TWIN_ROWS = 5000, 500, 1000


def find_rules(schema: Schema, values: Values, given: Sequence[str], protection: Protection) -> tuple[Schema, Rules]:
    """The user's rules and the found ones, and the schema with the helper columns that they need."""
    search = Search(schema, values, protection)
    for text in given:
        search.add_rule(text)
    search.find_equations()
    search.find_lookups()
    search.find_orders()
    helpers: list[Column] = []
    for order in [each for each in search.relations if isinstance(each, Formula) and not each.is_equation]:
        if gap := gap_of(order, schema.with_helpers(helpers), values, protection, search.settled):
            helpers.append(gap[0])
            search.add(gap[1])
    return schema.with_helpers(helpers), Rules(relations=search.relations)


def broken_rule(text: str, broken: int, rows: int) -> RowmintError:
    return RowmintError(f"The rule {text!r} is broken by {broken:,} of {rows:,} real rows. Mend the rule or the rows.")


class Search:
    """Guesses are made on a probe of random rows, and confirmed on all."""

    def __init__(self, schema: Schema, values: Values, protection: Protection) -> None:
        self.schema, self.values, self.protection = schema, values, protection
        self.distinct = {name: values[name].nunique() for name, column in schema.by_name.items() if not column.invented}
        self.columns = [schema.by_name[name] for name, count in self.distinct.items() if count > 1]
        self.quantities = [column for column in self.columns if column.precision is not None]
        rows = np.random.default_rng(0).permutation(len(next(iter(values.values()))))[:PROBE_ROWS]
        self.probe_protection = protection.rows(rows)
        self.probe = {name: pd.Series(values[name].array[rows]) for name in self.distinct}
        self.relations: list[Relation] = []
        self.settled: set[Name] = set()  # columns that some relation computes

    def add(self, relation: Relation) -> None:
        self.relations.append(relation)
        if relation.is_equation and not relation.partial:
            self.settled.update(self._free(relation)[:1])

    def add_rule(self, text: str) -> None:
        for clause in parse(text, self.schema):
            for name in [] if isinstance(clause, Missing) else clause.names:
                if self.schema.by_name[name].invented:
                    raise RowmintError(f"The values of {name!r} are invented, so no rule can use them. Set its kind.")
            relation: Relation
            if isinstance(clause, Arrow):
                relation, broken = self._lookup(clause.source, clause.result), self._clashes(*clause.names)
            else:
                relation = Formula(text=text, test=clause)
                broken = (~relation.holds(self.values)).sum()
            if broken:
                raise broken_rule(text, broken, self.schema.rows)
            relation.found = False
            self.add(relation)

    def find_equations(self) -> None:
        for equation in candidate_equations(self.quantities, self.probe):
            if self._free(equation) and not self._are_related(*equation.names) and self._is_real(equation):
                self.add(equation)

    def find_lookups(self) -> None:
        """A result is given to the source with the most values, and no source becomes a result."""
        repeating = [name for name, count in self.distinct.items() if 1 < count <= self.values[name].count() / 2]
        if len(repeating) < 2:
            return
        codes = np.stack([pd.factorize(self.probe[name])[0] for name in repeating], 1)
        sources = set()
        for at, source in sorted(enumerate(repeating), key=lambda item: -self.distinct[item[1]]):
            for result in (repeating[each] for each in _agreeing(codes, at)):
                taken = result == source or result in self.settled or result in sources
                if taken or self._are_related(source, result) or self._clashes(source, result):
                    continue
                lookup = self._lookup(source, result)
                if self.values[source].dropna().isin(lookup.keys).mean() >= 0.5 and self._is_real(lookup):
                    sources.add(source)
                    self.add(lookup)

    def find_orders(self) -> None:
        columns = self.quantities
        if len(columns) < 2:
            return
        numbers = np.stack([self.probe[each.name][:ORDER_ROWS].to_numpy(float, na_value=np.nan) for each in columns])
        never_above = np.stack([~(row > numbers).any(1) for row in numbers])
        overlapping = np.stack([(row > numbers[:, ::-1]).mean(1) >= 0.1 for row in numbers])
        found: dict[tuple[int, int], Formula] = {}
        for low, high in zip(*np.nonzero(never_above & overlapping)):
            names = columns[low].name, columns[high].name
            if low != high and columns[low].form.type == columns[high].form.type and not self._are_related(*names):
                order = self._order(*names)
                found |= {(low, high): order} if self._is_real(order) else {}
        # From the smallest column up, so that one repair does not undo another; and none that two others imply.
        complete = [at for at, column in enumerate(columns) if not column.has_missing]
        for low, high in sorted(found, key=lambda pair: np.nanmean(numbers[pair[0]])):
            if not any((low, middle) in found and (middle, high) in found for middle in complete):
                self.add(found[low, high])

    def _free(self, relation: Relation) -> list[Name]:
        return [name for name in relation.outputs if name not in self.settled]

    def _are_related(self, *names: Name) -> bool:
        return any(set(names) <= set(each.names) for each in self.relations)

    def _is_real(self, relation: Relation) -> bool:
        """Whether a relation always holds, and needs each of its columns in too many rows for chance."""
        if not relation.holds_unprotected(self.probe).all():
            return False
        rows = present(relation.names, self.probe)
        whole = {name: pd.Series(self.probe[name].array[rows]) for name in relation.names}
        shuffled = (whole | {name: pd.Series(whole[name].array[::-1])} for name in relation.names)
        if any((~relation.holds_unprotected(each)).sum() < EVIDENCE for each in shuffled):
            return False
        protection = self.schema.protection_of(relation.names, self.probe_protection).rows(rows)
        is_common = protection.people(rows.sum()) >= protection.min_holders
        return is_common and bool(relation.holds_unprotected(self.values).all())

    def _order(self, low: Name, high: Name) -> Formula:
        order: Order = "<=" if (self.values[low] == self.values[high]).any() else "<"
        test = Comparison(left=Cell(name=low), order=order, right=Cell(name=high))
        return Formula(text=f"{quoted(low)} {order} {quoted(high)}", test=test)

    def _clashes(self, source: Name, result: Name) -> int:
        """The rows whose result is not the commonest for their source."""
        counts = pd.DataFrame({"source": self.values[source], "result": self.values[result]}).value_counts()
        return counts.sum() - counts.groupby("source").max().sum()

    def _lookup(self, source: Name, result: Name) -> Lookup:
        """Only what protection lets through is stored: common keys, with entries that the result may hold."""
        rows, column = present([source, result], self.values), self.schema.by_name[result]
        codes, keys = pd.factorize(self.values[source][rows])
        entries = self.values[result][rows].iloc[np.unique(codes, return_index=True)[1]]
        kept = self.schema.protection_of([source, result], self.protection).rows(rows).is_common(codes, len(keys))
        kept &= self.schema.by_name[source].permits(pd.Series(keys)) & column.permits(entries)
        default = _shared_stand_in(column, entries[~kept])
        partial = default is None and not kept.all()
        return Lookup(
            text=f"{quoted(source)} -> {quoted(result)}" + " (common values)" * partial,
            source=source,
            result=result,
            keys=keys[kept].tolist(),
            entries=entries[kept].tolist(),
            default=default,
            partial=partial,
        )


def _agreeing(codes: np.ndarray, at: int) -> np.ndarray:
    """The columns that agree in some pairs of rows that agree in one column. Missing agrees with anything."""
    order = codes[:, at].argsort(kind="stable")
    twins = np.flatnonzero((np.diff(codes[order, at]) == 0) & (codes[order[1:], at] >= 0))
    twins = twins[:: len(twins) // TWIN_ROWS + 1]
    one, other = codes[order[twins]], codes[order[twins + 1]]
    return np.flatnonzero(((one == other) | (one < 0) | (other < 0)).all(0))


def _shared_stand_in(column: Column, values: pd.Series) -> int | float | str | None:
    """The one value, such as Other, that protection turns all of some values into, if there is one."""
    codes = np.unique(column.encode(values), axis=0)
    if len(codes) != 1 or not column.is_listed:
        return None
    return column.decode(codes, Draw(np.random.default_rng(0))).tolist()[0]
