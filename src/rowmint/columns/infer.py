"""From a table's cells to fitted columns."""

import logging

import numpy as np
import pandas as pd

from rowmint.columns import KINDS
from rowmint.columns.base import Column, Name, Observed, parse
from rowmint.columns.category import Category
from rowmint.columns.forms import Habits, habits_of, infer_form
from rowmint.columns.forms.base import without_blanks
from rowmint.columns.forms.infer import READERS
from rowmint.columns.holders import fit_invented
from rowmint.columns.identifier import Identifier
from rowmint.columns.invented import Invented
from rowmint.errors import RowmintError, unknown
from rowmint.plan import Plan
from rowmint.privacy import Entity, Protection
from rowmint.sources import Source


def typed_table(source: Source) -> pd.DataFrame:
    """A whole table with each column in its natural type."""
    table = source.whole()
    if source.is_text:
        habits = habits_of(table, source)
        return pd.DataFrame({name: _typed(raw, habits) for name, raw in table.items()})
    return table.infer_objects() if source.path else table


def _typed(raw: pd.Series, habits: Habits) -> pd.Series:
    form = infer_form(raw, habits, from_file=True)
    values = form.parse(raw)
    if not form.lenient:
        return form.restore(values)
    stray = without_blanks(raw)[values.isna()].dropna().iloc[0]
    logging.getLogger("rowmint").warning("The column %r stays text, since it holds %r.", raw.name, stray)
    return raw


def fit_columns(
    table: pd.DataFrame, source: Source, plan: Plan
) -> tuple[list[Column], list[pd.Series], Entity, Protection]:
    """Each column, fitted; its plain values; who the rows are about; and the protection that it was fitted under."""
    habits, kinds = habits_of(table, source), plan.columns
    found = [
        _recognise(raw, habits, source.is_text, kinds.get(name), name == plan.target) for name, raw in table.items()
    ]
    if not plan.protect:  # real values may be used again, unless that would break uniqueness
        found = [
            (seen, Category, reason)
            if kind.invented and (kind, seen.uniqueness) != (Identifier, 1)
            else (seen, kind, reason)
            for seen, kind, reason in found
        ]
    keys = [
        seen
        for seen, kind, _ in found
        if kind.reveals(seen) == "person" and 10 <= len(seen.distinct) < len(seen.present)
    ]
    people = plan.entity if plan.entity is not None else [seen.name for seen in keys[:1]]
    entity = Entity(columns=list(people), count=len(table))
    person = entity.person({seen.name: seen.values for seen, _, _ in found})
    entity.count = int(person.max()) + 1
    protection = Protection(plan.min_holders if plan.protect else 1, person if people else None)
    invented = fit_invented(
        {seen.name: kind for seen, kind, _ in found if issubclass(kind, Invented)},
        {seen.name: seen for seen, _, _ in found},
        protection,
    )
    columns = [invented.get(seen.name) or kind.fit(seen, protection) for seen, kind, _ in found]
    for column, (_, _, reason) in zip(columns, found):
        column.reason = reason
        notes = [column.protection, "stray text is read as missing" * column.form.lenient]
        notes.append("rarity is counted in its people, not in rows" * (column.name in people))
        column.protection = "; ".join(filter(None, notes))
    return columns, [seen.values for seen, _, _ in found], entity, protection


def _recognise(
    raw: pd.Series, habits: Habits, from_file: bool, asked: str | None, is_target: bool
) -> tuple[Observed, type[Column], str]:
    if asked is not None and asked not in KINDS:
        raise unknown("column kind", asked, KINDS)
    form = infer_form(raw, habits, from_file, KINDS[asked].readers if asked else READERS)
    if form.lenient and asked and not KINDS[asked].forgives_strays:
        form = infer_form(raw, habits, from_file, [])
    name = raw.name.item() if isinstance(raw.name, np.generic) else raw.name
    if not isinstance(name, Name):
        raise RowmintError(f"The column name {name!r} is neither text nor a number. Rename it.")
    seen = Observed(name, form, parse(form, raw), raw.dtype, is_target)
    if asked is None:
        return next((seen, kind, reason) for kind in KINDS.values() if (reason := kind.claim(seen)))
    if seen.present.empty:
        return seen, Category, Category.claim(seen)
    if not KINDS[asked].can_hold(seen):
        raise RowmintError(
            f"The column {name!r} cannot be read as {asked}: not every value fits. Give it another kind."
        )
    return seen, KINDS[asked], "as you asked"
