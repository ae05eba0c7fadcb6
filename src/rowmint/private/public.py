"""What is treated as public: each column's kind and format, and who the person is. It is read for free."""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError

from rowmint.columns import KINDS, Column, Name
from rowmint.columns.category import Category
from rowmint.columns.clues import clue_of
from rowmint.columns.datetime import Datetime
from rowmint.columns.forms import AnyForm, DateForm, NumberForm, TextForm, habits_of, unwrap
from rowmint.columns.forms.words import BLANK_WORDS
from rowmint.columns.identifier import Identifier
from rowmint.columns.number import Number
from rowmint.columns.personal import Personal
from rowmint.columns.personal.recognition import what_it_holds
from rowmint.columns.recognition import Recognised, recognise_all
from rowmint.errors import RowmintError, unknown
from rowmint.plan import Plan, own_name
from rowmint.privacy import Entity, Protection, find_entity
from rowmint.privacy.budget import ONE_TABLE_ONLY
from rowmint.privacy.entity import ASKED
from rowmint.private.cells import plain_values, strays
from rowmint.sources import Reading, Source, Style, TableLike
from rowmint.sources.cells import NULLABLE
from rowmint.sources.tables import is_database

QUANTITIES: dict[str, type[Column]] = {"number": Number, "date": Datetime, "clock": Datetime}  # by type of form
KIND_NAMES = {kind: name for name, kind in KINDS.items()}
READ = "read from the table, and treated as public"
NOISY = "learnt through noise"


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
        return plain_values(self.form, raw, is_quantity=self.kind is Number)

    @property
    def plain_dtype(self) -> Any:
        return self.parse(pd.Series([], dtype="str")).dtype

    @property
    def reason(self) -> str:
        return ASKED if self.is_declared else READ

    def attributes(self, has_missing: bool) -> dict[str, Any]:
        """Those that a column of any kind has."""
        dtype = NULLABLE.get(self.form.dtype, self.form.dtype) if has_missing else self.form.dtype
        return {
            "name": self.name,
            "form": self.form.model_copy(update={"dtype": dtype}),
            "has_missing": has_missing,
            "categorical": isinstance(self.dtype, pd.CategoricalDtype),
            "reason": self.reason,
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
    plan: Plan  # with each column spelled as the table spells it

    @classmethod
    def of(cls, table: pd.DataFrame, source: Source, plan: Plan) -> "PublicTable":
        """With every kind, every format and the entity declared, this looks at no cell."""
        if table.empty:
            raise RowmintError("The table is empty. Give one with a header and some rows.")
        plan = plan.for_columns(table.columns)
        names = [own_name(label) for label in table.columns]
        names = [name for name in names if name not in plan.drop or plan.entity is None or name in plan.entity]
        undeclared = [name for name in names if name not in plan.columns or name not in plan.formats]
        looked_at = table[names if plan.entity is None else undeclared]
        recognised = recognise_all(looked_at, habits_of(looked_at, source), source.is_text, plan)
        found = {each.seen.name: each for each in recognised}
        entity = _entity(found, plan)

        columns = {}
        for name in names:
            if name not in undeclared:
                columns[name] = _declared(name, table[name].dtype, plan)
            elif name in found:
                columns[name] = _inferred(found[name], table[name], entity, source, plan)
        columns = {name: each for name, each in columns.items() if name not in plan.drop or name in entity.keys}
        if plan.target is not None and columns[plan.target].kind.invented:
            raise RowmintError(f"The values of the target {plan.target!r} are invented. Set its kind with --column.")
        return cls(columns, entity, plan)

    @property
    def written(self) -> list[Public]:
        return [column for name, column in self.columns.items() if name not in self.plan.drop]

    @property
    def assumed(self) -> list[str]:
        """What the plan left open, in words."""
        is_open = {
            "the columns' names": self.columns.keys() - self.plan.columns.keys(),
            "their kinds": self.columns.keys() - self.plan.columns.keys(),
            "their formats": self.columns.keys() - self.plan.formats.keys(),
            "who the person is": self.plan.entity is None,
        }
        return [what for what in is_open if is_open[what]]

    def person(self, table: pd.DataFrame) -> np.ndarray:
        """(rows,): a number from 0 for each row's person. A row with no key at all is a person of its own.

        A key that does not fit its format is still someone's, so it goes by its text.
        """
        own = np.arange(len(table))
        if not self.entity.columns:
            return own
        parts = []
        for name in self.entity.columns:
            values = self.columns[name].parse(table[name])
            parts += [values, strays(table[name], values)]
        keys = pd.concat(parts, axis="columns", ignore_index=True)
        groups = keys.groupby(list(keys), dropna=False, sort=False).ngroup().to_numpy()
        return pd.factorize(np.where(keys.isna().all(axis="columns"), len(table) + own, groups))[0]

    def describe(self, table: pd.DataFrame) -> dict[str, Any]:
        """As `inspect` shows a table. Its counts are exact, and so are not private."""
        people = {"count": len(np.unique(self.person(table))), "has_histories": bool(self.entity.columns)}
        columns = [
            {"name": each.name, "kind": KIND_NAMES[each.kind], "reason": each.reason, "lost": 0}
            | {"protection": "invented" if each.kind.invented else NOISY}
            for each in self.written
        ]
        return {
            "rows": len(table),
            "people": self.entity.model_dump() | people,
            "min_holders": self.plan.min_holders,
            "target": self.plan.target,
            "columns": columns,
            "relations": list(self.plan.rules),
            "exclusions": [],
            "histories": [],
            "guarantee": None,
        }

    def choices(self) -> dict[str, Any]:
        """Those of a plan that declares all of this."""
        return {
            "entity": self.entity.columns or "none",
            "columns": {name: KIND_NAMES[each.kind] for name, each in self.columns.items()},
            "formats": {name: each.format for name, each in self.columns.items()},
        }


def _entity(found: dict[Name, Recognised], plan: Plan) -> Entity:
    if plan.entity is not None:
        return Entity(columns=list(plan.entity), count=0, reason=ASKED)
    entity = find_entity([clue_of(each.seen, each.kind) for each in found.values()], None, plan.time)
    return Entity(columns=entity.columns, count=0, reason=READ)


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

    form = _bare_form(seen.form, raw, source, plan)
    if isinstance(form, TextForm) and (seen.name in entity.columns or not kind.invented):  # NA may be a key or a label
        form = form.model_copy(update={"has_blanks": False, "blank": ""})
    public = Public(seen.name, kind, form, what_it_holds(seen) if kind is Personal else "", raw.dtype)
    if seen.name in plan.formats:
        form, holds = _declared_format(seen.name, plan)
        return replace(public, form=form, holds=holds or public.holds)
    return public


def _bare_form(form: AnyForm, raw: pd.Series, source: Source, plan: Plan) -> AnyForm:
    """Without what says whether some cell is empty, what a few rows spell in their own way, or who lives where."""
    form = form.protected(unwrap(raw).reset_index(drop=True), Protection(plan.min_holders))
    form = form.model_copy(update={"lenient": False, "blank": form.blank if form.blank.lower() in BLANK_WORDS else ""})
    if isinstance(form, NumberForm):
        form.censored, form.limits = False, []
    if source.file:  # whose reader makes a dtype nullable at the first gap
        form.dtype = {nullable: plain for plain, nullable in NULLABLE.items()}.get(form.dtype, form.dtype)
    if isinstance(form, DateForm) and form.offsets:  # their shares in each month are a histogram, and no format
        [(usual, _)] = Counter(chain.from_iterable(form.offsets)).most_common(1)
        form.offsets = [[usual]] * len(form.offsets)
    return form
