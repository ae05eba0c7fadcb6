"""A table's columns, and the way between its values and the codes that engines learn."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from itertools import accumulate

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns import AnyColumn, Column, Draw, Field, Name
from rowmint.columns.absences import absences_in, fit_absences
from rowmint.columns.infer import fit_columns
from rowmint.columns.ties import Tie, find_ties
from rowmint.errors import RowmintError
from rowmint.plan import Plan, find_name
from rowmint.privacy import MIN_HOLDERS, Entity, Protection
from rowmint.sources import Source, Style

MIN_ROWS = 10

Values = dict[Name, pd.Series]  # plain values by column


def take(values: Values, rows: np.ndarray | slice) -> Values:
    """Some rows, numbered from 0 again."""
    return {name: pd.Series(column.array[rows]) for name, column in values.items()}


def check_row_count(rows: int) -> None:
    if not rows:
        raise RowmintError("The table is empty. Give one with a header and some rows.")
    if rows < MIN_ROWS:
        raise RowmintError(f"The table has {rows} rows, too few to protect. It needs at least {MIN_ROWS}.")


class Schema(BaseModel):
    columns: list[AnyColumn]
    helpers: list[AnyColumn] = []  # learnt for the sake of a relation, and never written
    ties: list[Tie] = []
    dropped: list[Name] = []
    dropped_keys: list[AnyColumn] = []  # read only to tell people apart
    target: Name | None
    rows: int
    entity: Entity
    public: list[Name] = []  # columns whose real values may be used
    min_holders: int = MIN_HOLDERS
    style: Style

    @classmethod
    def fit(cls, table: pd.DataFrame, source: Source, plan: Plan) -> tuple["Schema", Values, Protection]:
        """The schema, the table's plain values, and the protection that they were measured under."""
        check_row_count(0 if table.empty else len(table))
        plan = plan.for_columns(table.columns)
        columns, values, entity, protection = fit_columns(table, source, plan)
        for target in (column for column in columns if column.name == plan.target):
            if target.invented or values[target.name].isna().all():
                why = f"is {target.kind}, so its values are invented" if target.invented else "has too few values"
                raise RowmintError(f"The target {target.name!r} {why}. Choose another, or set its kind with --column.")
        written = {column.name: column for column in columns if column.name not in plan.drop}
        attributes = {
            "columns": list(written.values()),
            "ties": find_ties(written, values, protection),
            "dropped": plan.drop,
            "dropped_keys": [column for column in columns if column.name in plan.drop],
            "target": plan.target,
            "rows": len(table),
            "entity": entity,
            "public": plan.keep,
            "min_holders": protection.min_holders,
            "style": source.style,
        }
        return cls.model_validate(attributes), values, protection

    @cached_property
    def by_name(self) -> dict[Name, Column]:
        """Every learnt column in the order that engines see them: the table's own, with the target last."""
        columns = sorted([*self.columns, *self.helpers], key=lambda column: column.name == self.target)
        return {column.name: column for column in columns}

    @cached_property
    def fields(self) -> list[Field]:
        return [field for column in self.by_name.values() for field in column.fields]

    @cached_property
    def places(self) -> dict[Name, slice]:
        """Where each column's fields are among all the fields."""
        ends = accumulate(len(column.fields) for column in self.by_name.values())
        return {name: slice(end - len(column.fields), end) for (name, column), end in zip(self.by_name.items(), ends)}

    @cached_property
    def hidden(self) -> set[Name]:
        """The columns that say why a value is missing."""
        return {column.why_missing for column in self.columns if column.why_missing is not None}

    @cached_property
    def written(self) -> list[Column]:
        return [column for column in self.columns if column.name not in self.hidden]

    def column(self, name: Name) -> Column:
        if name in self.by_name:
            return self.by_name[name]
        return self.by_name[find_name(name, [column.name for column in self.written])]

    def changed(self, **attributes: object) -> "Schema":
        return Schema.model_validate({key: getattr(self, key) for key in Schema.model_fields} | attributes)

    def with_helpers(self, helpers: Iterable[Column]) -> "Schema":
        return self.changed(helpers=[*helpers])

    def with_absences(self, table: pd.DataFrame, values: Values, protection: Protection) -> tuple["Schema", Values]:
        """With a hidden column after each that has several words for a missing value."""
        columns, values = list[Column](), dict(values)
        for column in self.columns:
            raw, own = table[column.name], self.protection_of([column.name], protection)
            columns.append(column)
            if hidden := fit_absences(column, raw, values[column.name], own, {*values, *self.by_name, *self.dropped}):
                columns.append(hidden)
                values[hidden.name] = absences_in(raw, hidden)
        return self.changed(columns=columns), values

    def parse(self, table: pd.DataFrame) -> Values:
        """The plain values of a table with some or all of the real columns."""
        keys = {column.name: column for column in self.dropped_keys}
        wanted = [(name, raw) for name, raw in table.items() if name in keys or name not in self.dropped]
        columns = [keys.get(name) or self.column(name) for name, _ in wanted]
        absences = {
            hidden: absences_in(raw, self.by_name[hidden])
            for column, (_, raw) in zip(columns, wanted)
            if (hidden := column.why_missing) is not None
        }
        return absences | {column.name: column.parse(raw) for column, (_, raw) in zip(columns, wanted)}

    def protection_of(self, names: Iterable[Name], protection: Protection) -> Protection:
        """The protection of a combination of columns, which is none if all of them are public."""
        return replace(protection, min_holders=1) if set(names) <= set(self.public) else protection

    def encode(self, values: Values) -> np.ndarray:
        """The codes of whole rows, in the smallest type that holds them."""
        dtype = np.min_scalar_type(-max(field.size for field in self.fields) - 1)
        return np.hstack([column.encode(values[name]).astype(dtype) for name, column in self.by_name.items()])

    def decode(self, codes: np.ndarray, names: Iterable[Name], draw: Draw) -> Values:
        """The values of some columns and of those that are tied to them, from the codes of whole rows."""
        names = dict.fromkeys(names)
        while untaken := [tie for tie in self.ties if 0 < sum(name in names for name in tie.names) < len(tie.names)]:
            names |= dict.fromkeys(untaken[0].names)
        values = {name: self.by_name[name].decode(codes[:, self.places[name]], draw) for name in names}
        return self.settle(values, draw)

    def settle(self, values: Values, draw: Draw) -> Values:
        """Freshly decoded values, with those of tied columns brought into agreement."""
        for tie in self.ties:
            if all(name in values for name in tie.names):
                values = values | tie.settle(values, self.by_name, draw.rng)
        return values

    def decode_rest(self, codes: np.ndarray, values: Values, draw: Draw) -> Values:
        """Every column, given the values of some. Invented values come last, so that they can agree with the row."""
        invented = [column.name for column in self.columns if column.invented]
        learnt = [column.name for column in self.columns if not column.invented and column.name not in values]
        values = self.decode(codes, learnt, draw) | values
        fresh = self.decode(codes, invented, replace(draw, row=values))
        blanked = {name: fresh[name].mask(values[name].isna()) for name in invented if name in values}  # by a relation
        return values | fresh | blanked
