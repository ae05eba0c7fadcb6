"""From a table's cells to fitted columns."""

import logging
from collections.abc import Mapping

import numpy as np
import pandas as pd

from rowmint.columns import KINDS
from rowmint.columns.base import Column, Name, Observed, parse
from rowmint.columns.category import Category
from rowmint.columns.forms import Habits, habits_of, infer_form
from rowmint.columns.forms.base import without_blanks
from rowmint.columns.forms.infer import READERS
from rowmint.columns.identifier import Identifier
from rowmint.columns.invented import Invented
from rowmint.columns.safety import Safety
from rowmint.errors import RowmintError, unknown
from rowmint.files import Source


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
    table: pd.DataFrame, source: Source, kinds: Mapping[Name, str], target: Name | None, protect: bool
) -> tuple[list[Column], list[pd.Series], Safety]:
    """Each column, fitted; its plain values; and the protection that it was fitted under."""
    habits = habits_of(table, source)
    found = [_recognise(raw, habits, source.is_text, kinds.get(name), name == target) for name, raw in table.items()]
    if not protect:  # real values may be used again, unless that would break uniqueness
        found = [
            (seen, Category, reason)
            if kind.invented and (kind, seen.uniqueness) != (Identifier, 1)
            else (seen, kind, reason)
            for seen, kind, reason in found
        ]
    people = {seen.name: _holders(seen) for seen, kind, _ in found if kind.tells_people_apart(seen)}
    safety = Safety(protect, tuple(people.values()))
    columns = [kind.fit(seen, safety).model_copy(update={"reason": reason}) for seen, kind, reason in found]
    _link_holders([(column, seen) for column, (seen, _, _) in zip(columns, found) if isinstance(column, Invented)])
    for column in columns:
        notes = [column.protection, "stray text is read as missing" * column.form.lenient]
        notes.append("rarity is counted in its people, not in rows" * (column.name in people))
        column.protection = "; ".join(filter(None, notes))
    return columns, [seen.values for seen, _, _ in found], safety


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


def _holders(seen: Observed) -> np.ndarray:
    """A number for the person in each row. Rows that name nobody count as one person each."""
    codes, distinct = pd.factorize(seen.values)
    return np.where(codes < 0, len(distinct) + np.arange(len(codes)), codes)


def _link_holders(invented: list[tuple[Invented, Observed]]) -> None:
    """A column that another one determines takes its holders, so that one customer id keeps one name."""
    repeating = sorted((pair for pair in invented if not pair[0].is_unique), key=lambda pair: -len(pair[1].distinct))
    for at, (column, seen) in enumerate(repeating):
        for leader, leading in repeating[:at]:
            pairs = pd.DataFrame({"leader": leading.values, "value": seen.values}).dropna().drop_duplicates()
            if pairs.leader.is_unique and leading.uniqueness < 0.9 and len(seen.distinct) > len(leading.distinct) / 2:
                column.repeats = leader.repeats
                break
