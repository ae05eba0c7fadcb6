"""What is treated as public: each column's kind and format, and who the person is. Only this file reads for free."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from rowmint.columns import KINDS, Column, Name
from rowmint.columns.base import parse
from rowmint.columns.category import Category
from rowmint.columns.clues import clue_of
from rowmint.columns.datetime import Datetime
from rowmint.columns.forms import AnyForm, NumberForm, habits_of, unwrap
from rowmint.columns.forms.dtypes import holds_text
from rowmint.columns.forms.words import BLANK_WORDS
from rowmint.columns.identifier import Identifier
from rowmint.columns.number import Number
from rowmint.columns.personal import Personal
from rowmint.columns.personal.recognition import what_it_holds
from rowmint.columns.recognition import Recognised, recognise
from rowmint.errors import RowmintError, unknown
from rowmint.plan import Plan
from rowmint.privacy import Entity, Protection, find_entity
from rowmint.privacy.budget import ONE_TABLE_ONLY
from rowmint.sources import Reading, Source, Style, TableLike
from rowmint.sources.tables import is_database

QUANTITIES: dict[str, type[Column]] = {"number": Number, "date": Datetime, "clock": Datetime}  # by type of form
NULLABLE = {"int64": "Int64", "bool": "boolean"}


def one_table(table: TableLike, reading: Reading) -> Source:
    if is_database(table, **reading):
        raise RowmintError(ONE_TABLE_ONLY)
    return Source(table, **reading)


def public_style(source: Source) -> Style:
    """How the file is written. One person's accent can make an encoding a legacy one, so that is kept only if given."""
    is_public = source.style.encoding.startswith("utf") or source.reading.get("encoding")
    return source.style if is_public else source.style.model_copy(update={"encoding": "utf-8"})


@dataclass(frozen=True)
class Public:
    """All that is known of a column before any budget is spent."""

    name: Name
    kind: type[Column]
    form: AnyForm
    holds: str = ""  # of a personal column, such as "phone number"
    dtype: Any = None  # the caller's
    is_declared: bool = False

    def parse(self, raw: pd.Series) -> pd.Series:
        """Plain values. A cell that does not fit the format is missing, so that no row can stop the fit."""
        form = self.form.model_copy(update={"lenient": True})
        if not isinstance(form, NumberForm):
            return parse(form, raw)
        numbers = parse(form.model_copy(update={"plain_dtype": "float64"}), raw)
        if self.kind is Number or form.plain_dtype == "float64":
            return numbers
        # One cell that is no 64-bit integer would have all the others rounded to floats.
        limits = np.iinfo(form.plain_dtype.lower())
        fits = (numbers % 1 == 0) & (numbers >= limits.min) & (numbers < limits.max)
        cells = unwrap(raw).reset_index(drop=True)
        if holds_text(cells):
            fits &= ~cells.astype("str").str.contains(rf"[{form.decimal}]|\d[eE][-+]?\d", na=False)
        return parse(form, cells[fits]).astype(form.plain_dtype).set_axis(cells.index[fits]).reindex(cells.index)

    def attributes(self, has_missing: bool) -> dict[str, Any]:
        """Those that a column of any kind has."""
        form = self.form.model_copy(
            update={"dtype": NULLABLE.get(self.form.dtype, self.form.dtype)} if has_missing else {}
        )
        return {
            "name": self.name,
            "form": form,
            "has_missing": has_missing,
            "categorical": isinstance(self.dtype, pd.CategoricalDtype),
            "reason": "as you asked" if self.is_declared else "read from the table, and treated as public",
        }

    @property
    def format(self) -> dict[str, Any]:
        """As a plan file declares it."""
        settings = {"type": self.form.type} | self.form.model_dump(mode="json", exclude_defaults=True)
        return settings | {"holds": self.holds} if self.holds else settings


@dataclass(frozen=True)
class PublicTable:
    columns: dict[Name, Public]  # those that are written, and those that tell people apart
    entity: Entity  # with no count
    assumed: list[str]  # what the plan left open, in words

    @classmethod
    def of(cls, table: pd.DataFrame, source: Source, plan: Plan) -> "PublicTable":
        """With every kind, every format and the entity declared, this looks at no cell."""
        names = [name.item() if isinstance(name, np.generic) else name for name in table.columns]
        names = [name for name in names if name not in plan.drop or plan.entity is None or name in plan.entity]
        undeclared = [name for name in names if name not in plan.columns or name not in plan.formats]
        found = _recognise(table, names if plan.entity is None else undeclared, source, plan)
        entity = _entity(found, plan)

        columns = {}
        for name in names:
            if name not in undeclared:
                columns[name] = _declared(name, table[name].dtype, plan)
            elif name in found:
                columns[name] = _inferred(found[name], table[name], entity, source, plan)
        columns = {name: each for name, each in columns.items() if name not in plan.drop or name in entity.keys}
        assumed = {
            "the columns' names": not all(name in plan.columns for name in columns),
            "their kinds": not all(name in plan.columns for name in columns),
            "their formats": not all(name in plan.formats for name in columns),
            "who the person is": plan.entity is None,
        }
        return cls(columns, entity, [what for what, is_open in assumed.items() if is_open])

    def choices(self) -> dict[str, Any]:
        """Those of a plan that declares all of this."""
        kinds = {kind: name for name, kind in KINDS.items()}
        return {
            "entity": self.entity.columns or "none",
            "columns": {name: kinds[each.kind] for name, each in self.columns.items()},
            "formats": {name: each.format for name, each in self.columns.items()},
        }


def _recognise(table: pd.DataFrame, names: list[Name], source: Source, plan: Plan) -> dict[Name, Recognised]:
    habits, found = habits_of(table[names], source), {}
    for name in names:
        try:
            found[name] = recognise(
                name, table[name], habits, source.is_text, plan.columns.get(name), name == plan.target
            )
        except RowmintError:
            if name not in plan.drop or name in (plan.entity or []):
                raise
    return found


def _entity(found: dict[Name, Recognised], plan: Plan) -> Entity:
    if plan.entity is not None:
        return Entity(columns=list(plan.entity), count=0, reason="as you asked")
    entity = find_entity([clue_of(each.seen, each.kind) for each in found.values()], None, plan.time)
    return Entity(columns=entity.columns, count=0, reason="read from the table, and treated as public")


def _declared(name: Name, dtype: Any, plan: Plan) -> Public:
    if plan.columns[name] not in KINDS:
        raise unknown("column kind", plan.columns[name], KINDS)
    kind, (form, holds) = KINDS[plan.columns[name]], _declared_format(name, plan)
    if kind in QUANTITIES.values() and QUANTITIES.get(form.type) is not kind:
        raise RowmintError(f"The column {name!r} cannot be a {plan.columns[name]} with a format of type {form.type}.")
    return Public(name, _learnt_as(kind, name in plan.keep), form, holds, dtype, is_declared=True)


def _learnt_as(kind: type[Column], is_kept: bool) -> type[Column]:
    """Sets and points have no private domain of their own, so their whole cells are categories."""
    return kind if kind in QUANTITIES.values() or (kind.invented and not is_kept) else Category


def _declared_format(name: Name, plan: Plan) -> tuple[AnyForm, str]:
    settings = dict(plan.formats[name])
    holds = settings.pop("holds", "")
    try:
        return TypeAdapter(AnyForm).validate_python(settings), holds
    except ValidationError as error:
        fault = error.errors()[0]
        setting = "".join(f"{each}: " for each in fault["loc"][1:])
        raise RowmintError(f"Cannot use the format of {name!r}: {setting}{fault['msg']}.") from None


def _inferred(found: Recognised, raw: pd.Series, entity: Entity, source: Source, plan: Plan) -> Public:
    seen, kind = found.seen, found.kind
    if seen.name not in plan.columns:
        if entity.columns == [seen.name] and not kind.invented and Identifier.can_hold(seen):
            kind = Identifier
        if seen.name in plan.bounds:
            kind = QUANTITIES.get(seen.form.type, kind)
        if seen.name in plan.categories:
            kind = Category
    kind = _learnt_as(kind, seen.name in plan.keep)

    # Of a format, nothing is kept that says whether some cell is empty, or that a few rows spell in their own way.
    form = seen.form.protected(unwrap(raw).reset_index(drop=True), Protection(plan.min_holders))
    form = form.model_copy(update={"lenient": False, "blank": form.blank * (form.blank.lower() in BLANK_WORDS)})
    if source.is_text or source.path:
        form.dtype = {nullable: plain for plain, nullable in NULLABLE.items()}.get(form.dtype, form.dtype)
    public = Public(seen.name, kind, form, what_it_holds(seen) if kind is Personal else "", raw.dtype)
    if seen.name in plan.formats:
        form, holds = _declared_format(seen.name, plan)
        return replace(public, form=form, holds=holds or public.holds)
    return public
