"""A table's columns, and the way between its values and the codes that engines learn."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel

from rowmint.columns import AnyColumn, Column, Draw, Field, Name, Safety
from rowmint.columns.infer import fit_columns
from rowmint.errors import RowmintError, unknown
from rowmint.files import Source, Style

MIN_ROWS = 10

Values = dict[Name, pd.Series]  # plain values by column


class Schema(BaseModel):
    columns: list[AnyColumn]
    helpers: list[AnyColumn] = []  # learnt for the sake of a relation, and never written
    target: Name | None
    rows: int
    style: Style

    @classmethod
    def fit(
        cls, table: pd.DataFrame, source: Source, kinds: Mapping[Name, str], target: Name | None, protect: bool
    ) -> tuple["Schema", Values, Safety]:
        if table.empty:
            raise RowmintError("The table is empty. Give one with a header and some rows.")
        if len(table) < MIN_ROWS:
            raise RowmintError(f"The table has {len(table)} rows, too few to protect. It needs at least {MIN_ROWS}.")
        target = None if target is None else find_name(target, table.columns)
        kinds = {find_name(name, table.columns): kind for name, kind in kinds.items()}
        columns, values, safety = fit_columns(table, source, kinds, target, protect)
        schema = cls.model_validate({"columns": columns, "target": target, "rows": len(table), "style": source.style})
        for column, plain in zip(columns, values):
            if column.name == target and (column.invented or plain.isna().all()):
                why = "has no values" if plain.isna().all() else f"is {column.kind}, so its values are invented"
                raise RowmintError(f"The target {target!r} {why}. Choose another, or set its kind with --column.")
        return schema, {column.name: plain for column, plain in zip(columns, values)}, safety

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

    def column(self, name: Name) -> Column:
        if name in self.by_name:
            return self.by_name[name]
        return self.by_name[find_name(name, [column.name for column in self.columns])]

    def with_helpers(self, helpers: Iterable[Column]) -> "Schema":
        return Schema.model_validate({key: getattr(self, key) for key in Schema.model_fields} | {"helpers": [*helpers]})

    def parse(self, table: pd.DataFrame) -> Values:
        columns = [self.column(name) for name in table]
        return {column.name: column.parse(raw) for column, (_, raw) in zip(columns, table.items())}

    def encode(self, values: Values) -> np.ndarray:
        """The codes of whole rows, in the smallest type that holds them."""
        dtype = np.min_scalar_type(-max(field.size for field in self.fields) - 1)
        return np.hstack([column.encode(values[name]).astype(dtype) for name, column in self.by_name.items()])

    def decode(self, codes: np.ndarray, names: Iterable[Name], draw: Draw) -> Values:
        """The values of some columns, from the codes of whole rows."""
        return {name: self.by_name[name].decode(codes[:, self.places[name]], draw) for name in names}


def find_name(name: Name, names: Iterable[Name], required: bool = True) -> Any:
    """A column's own name. The command line cannot tell 3 from "3", and padding and letter case are forgiven."""
    names = list(names)
    for simplify in (str, lambda each: str(each).strip().lower()):
        matches = [each for each in names if simplify(each) == simplify(name)]
        if len(matches) == 1:
            return matches[0].item() if isinstance(matches[0], np.generic) else matches[0]
    if required:
        raise unknown("column", name, names)
    return None
