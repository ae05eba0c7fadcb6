"""Real owners and their children, and the children's columns as variables in the order that they are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rowmint.columns import Column, Name
from rowmint.privacy import Protection
from rowmint.related.anchors import OFTEN, PROBE_ROWS
from rowmint.related.variables import Variable, variables_of
from rowmint.rules import Rules
from rowmint.schema import Schema, Values

NIGHT = 1 / 8  # of a day: where the gaps across midnight are shorter, the rows take no notice of it


@dataclass
class Owners:
    """The rows that children hang from, with all that a child may depend on."""

    variables: Sequence[Variable]
    cells: np.ndarray  # (owners, variables)
    protection: Protection  # with the person of each owner

    def protection_of(self, owner: np.ndarray) -> Protection:
        """That of rows with the given owners."""
        return self.protection.of_children(owner)


@dataclass
class Children:
    """Real rows, in the order of their owners and then of time."""

    names: Sequence[Name]  # of the columns to learn
    values: Values
    owner: np.ndarray  # a row of `Owners.cells`
    time: Name | None = None
    keys: Sequence[Sequence[Name]] = ()  # columns that are known never to repeat within an owner
    are_things: bool = False  # neither they nor their owners are anybody's, so each row counts as a person

    @cached_property
    def followed(self) -> np.ndarray:
        """The rows whose owner has the next row too."""
        return np.flatnonzero(np.diff(self.owner) == 0)

    def running_totals(self, schema: Schema) -> list[Name]:
        """The columns that often move by the amount in another."""
        probe = self.followed[:: len(self.followed) // PROBE_ROWS + 1]
        columns = [column for name in self.names if (column := schema.by_name[name]).axis]
        numbers = {column.name: column.positions(self.values[column.name]) for column in columns}
        amounts = {name: np.abs(each[probe + 1]) for name, each in numbers.items()}

        def moves_by_another(name: Name) -> bool:
            change = np.abs(numbers[name][probe + 1] - numbers[name][probe])
            others = (amount for other, amount in amounts.items() if other != name)
            surplus = (np.isclose(change, each).sum() - np.isclose(change, each[::-1]).sum() for each in others)
            return any(each > OFTEN * len(probe) for each in surplus)

        return list(filter(moves_by_another, numbers))

    def variables(self, schema: Schema, rules: Rules, totals: list[Name], protection: Protection) -> list[Variable]:
        """The time, the categories and the quantities. What follows from other columns comes after them."""
        equations = [each for each in rules.relations if each.is_equation and each.outputs]
        computed = {each.outputs[0] for each in equations}
        quantities = {name for name in self.names if schema.by_name[name].axis}
        late = quantities | {each.outputs[0] for each in equations if quantities.intersection(each.names)}

        def rank(column: Column) -> tuple[bool, ...]:
            return column.name != self.time, column.name in totals, column.name in late, column.name in computed

        variables = []
        for column in sorted((schema.by_name[name] for name in self.names), key=rank):
            variables += variables_of(column, self.values[column.name], protection, self._rests_at_night(column))
        return variables

    def _rests_at_night(self, column: Column) -> bool:
        if column.name != self.time or not column.axis or not (day := column.axis.period):
            return True
        times = column.positions(self.values[column.name])
        gaps = np.diff(times)[self.followed][np.diff(times // day)[self.followed] > 0]
        return not len(gaps) or bool(np.median(gaps) > NIGHT * day)
