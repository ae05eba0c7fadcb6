"""Taking a flat table apart: the people, what they have several of (such as invoices), and the rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns import AnyColumn, Column, Name
from rowmint.columns.holders import CHANGES
from rowmint.privacy import Protection
from rowmint.related.course import Course
from rowmint.related.family import Children, Owners
from rowmint.related.patterns import EVIDENCE
from rowmint.related.variables import Coding, Variable, variables_of
from rowmint.related.wording import relations_of
from rowmint.rules import Rules
from rowmint.rules.grammar import quoted
from rowmint.schema import Schema, Values, take

CARRIED = 0.2  # the share of repeated values, such as an employer's name, from which they are repeated
SAME_TIME = 0.95  # of invoices whose lines share one time, from which the time is the invoice's


class Level(BaseModel):
    key: list[Name]  # that tells its units apart; none for the rows
    learnt: list[Name]  # columns that are fixed within a unit; of an invented one, whether it is filled
    invented: list[AnyColumn] = []  # columns that get one value for each unit
    # Columns whose codes leave the value open, each with how often a unit keeps the last one's if the codes allow.
    carried: list[tuple[Name, float]] = []


@dataclass
class Layout:
    """A real table, in the order of its people and then of time."""

    schema: Schema
    values: Values
    units: list[np.ndarray]  # for each level, the number of each row's unit; rising
    levels: list[Level]  # the people first and the rows last

    @classmethod
    def of(cls, schema: Schema, values: Values) -> "Layout":
        entity = schema.entity
        units = [entity.person(values)]
        for key in entity.nested:
            units.append(_within(units[-1], values[key]))
        units.append(np.arange(len(units[0])))
        clock = schema.by_name.get(entity.time) if entity.time is not None else None
        times = clock.positions(values[clock.name]) if clock and clock.axis else np.zeros(len(units[0]))
        starts = [pd.Series(times).groupby(unit).transform("min").to_numpy() for unit in units[1:]]
        order = np.lexsort([units[0], *(key for pair in zip(starts, units[1:]) for key in pair)][::-1])
        values = take(values, order)
        units = [pd.factorize(unit[order])[0] for unit in units]

        keys = [entity.columns, *([key] for key in entity.nested), []]
        levels = [Level(key=key, learnt=[]) for key in keys]
        for column in schema.columns:
            own = values[column.name]
            least = SAME_TIME if column is clock else 1
            fixed = (_fixed_share(unit, own.isna() if column.invented else own) for unit in units)
            depth = next(at for at, share in enumerate(fixed) if share >= (least if at else 1))
            levels[depth].learnt.append(column.name)
            if column.invented:
                owning = (
                    at for at, unit in enumerate(units[:-1]) if column.name in keys[at] or _has_one_value(unit, own)
                )
                if (depth := next(owning, -1)) >= 0:
                    column = column.for_units(len(np.unique(units[depth][own.notna()])), own.count())
            is_open = column.invented or not (column.axis or column.is_listed)
            depth %= len(levels)
            if depth and is_open and (share := _carried_share(column, own, units[depth - 1], units[depth])) >= CARRIED:
                levels[depth].carried.append((column.name, round(share, 2)))
                column = column.for_units(1, own.count()) if column.invented else column
            if column.invented:
                levels[depth].invented.append(column)
        return cls(schema, values, units, levels)

    def at_level(self, depth: int) -> Values:
        """One row for each unit of a level."""
        return take(self.values, self._firsts(depth))

    def facts(self) -> list[Variable]:
        """The variables that are drawn with the person."""
        values, protection = self.at_level(0), Protection(self.schema.min_holders)
        return [
            each for name in self.drawn(0) for each in variables_of(self.schema.by_name[name], values[name], protection)
        ]

    def drawn(self, depth: int) -> list[Name]:
        """The columns of a level that have something to learn. A public key is dealt out instead."""
        level = self.levels[depth]
        columns = [self.schema.by_name[name] for name in level.learnt]
        return [each.name for each in columns if not is_dealt(each, level) and (each.has_missing or not each.invented)]

    def family(self, depth: int, above: list[Variable]) -> tuple[Owners, Children]:
        """A level's units as the children of the level above, whose variables are given."""
        firsts = self._firsts(depth - 1)
        cells = Coding(self.schema, above).encode(self.at_level(depth - 1), len(firsts))
        owners = Owners(above, cells, Protection(self.schema.min_holders, self.units[0][firsts]))
        owner = self.units[depth - 1][self._firsts(depth)]
        return owners, Children(self.drawn(depth), self.at_level(depth), owner, self.schema.entity.time)

    def courses(self, rules: Rules) -> Iterator[Course]:
        above = self.facts()
        for depth in range(1, len(self.levels)):
            course, _, _ = Course.find(self.schema, rules, *self.family(depth, above))
            above = course.passed_on
            yield course

    def _firsts(self, depth: int) -> np.ndarray:
        return first_rows(self.units[depth])


def describe_levels(schema: Schema, levels: list[Level], courses: list[Course]) -> list[str]:
    """What is fixed within each level's units, and how the next level's follow each other."""
    lines = []
    for depth, (level, course) in enumerate(zip(levels, courses)):
        unit = quoted(level.key[0]) if depth else "person"
        names = [name for name in level.learnt if not schema.by_name[name].invented]
        names += [column.name for column in level.invented]
        if fixed := [quoted(name) for name in names if len(level.key) > 1 or name not in level.key]:
            lines.append(f"fixed for each {unit}: {', '.join(fixed)}")
        lines += relations_of(course, schema, unit)
    return lines


def is_dealt(column: Column, level: Level) -> bool:
    return level.key == [column.name] and not column.invented and column.axis is None


def first_rows(unit: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(unit, prepend=-1))


def _within(unit: np.ndarray, key: pd.Series) -> np.ndarray:
    """Finer units. A row without the key is one of its own."""
    codes = pd.factorize(key)[0]
    codes = np.where(codes < 0, len(codes) + np.arange(len(codes)), codes)
    return pd.factorize(unit * 2 * len(codes) + codes)[0]


def _fixed_share(unit: np.ndarray, values: pd.Series) -> float:
    """Of the units with several rows, the share whose rows all have the same value or all lack one."""
    follows = np.diff(unit) == 0
    changing = unit[1:][follows & (np.diff(pd.factorize(values)[0]) != 0)]
    return 1 - len(np.unique(changing)) / max(1, len(np.unique(unit[1:][follows])))


def _carried_share(column: Column, values: pd.Series, owner: np.ndarray, unit: np.ndarray) -> float:
    """Of the units with the same codes as their owner's last, the share that have the same value too."""
    firsts = first_rows(unit)
    values = values.iloc[firsts]
    is_alike = (
        (np.diff(owner[firsts]) == 0) & ~np.diff(column.encode(values), axis=0).any(1) & values.notna().to_numpy()[1:]
    )
    is_common = column.permits(values)[1:]
    if not is_common[is_alike].all():  # a common value has a code of its own, which says nothing of the others
        is_alike &= ~is_common
    return float((np.diff(pd.factorize(values)[0]) == 0)[is_alike].mean()) if is_alike.sum() >= EVIDENCE else 0


def _has_one_value(unit: np.ndarray, values: pd.Series) -> bool:
    """Whether a unit's filled cells all have the same value, but for a move or a typing error here and there."""
    counts = values.groupby(unit).agg(["count", "nunique"])
    return bool(counts["nunique"][counts["count"] > 1].astype(float).mean() <= CHANGES)
