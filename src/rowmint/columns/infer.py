"""From a table's cells to fitted columns: what each holds, who the rows are about, and only then what may be kept."""

import logging
from dataclasses import replace

import pandas as pd

from rowmint.columns.base import Column, Name
from rowmint.columns.category import Category
from rowmint.columns.clues import clue_of
from rowmint.columns.companions import find_companions
from rowmint.columns.forms import Habits, habits_of, infer_form, unwrap
from rowmint.columns.forms.words import without_blanks
from rowmint.columns.holders import fit_invented
from rowmint.columns.identifier import Identifier
from rowmint.columns.invented import Invented
from rowmint.columns.observed import InTable
from rowmint.columns.recognition import Recognised, recognise_all
from rowmint.columns.references import as_reference, find_references
from rowmint.errors import RowmintError
from rowmint.plan import Plan
from rowmint.privacy import MIN_PEOPLE, Entity, Protection, find_entity
from rowmint.privacy.clues import Clue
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
    if not form.is_partly_text:
        return form.restore(form.parse(raw))
    values = form.without_text().parse(raw)
    stray = without_blanks(raw)[values.isna()].dropna().iloc[0]
    logging.getLogger("rowmint").warning("The column %r stays text, since it holds %r.", raw.name, stray)
    return raw


def fit_columns(
    table: pd.DataFrame, source: Source, plan: Plan
) -> tuple[list[Column], dict[Name, pd.Series], Entity, Protection]:
    """The columns; their plain values; who the rows are about; and the protection that follows.

    A dropped column may be what tells people apart. It is then among the columns, with nothing learnt of it.
    """
    found = recognise_all(table, habits_of(table.drop(columns=plan.drop), source), source.is_text, plan)
    references = find_references(found, [*plan.keep, *plan.drop, *(plan.entity or [])])
    found = [each.as_reference() if each.seen.name in references else each for each in found]
    clues = [clue_of(each.seen, each.kind) for each in found]
    entity = find_entity([clue for clue in clues if clue.name not in references], plan.entity, plan.time)
    for at in (at for at, each in enumerate(found) if each.seen.name in entity.columns and each.seen.literal):
        found[at] = found[at].as_key()
        clues[at] = clue_of(found[at].seen, found[at].kind)
    entity.time = None if entity.time in plan.drop else entity.time
    values = {each.seen.name: each.seen.values for each in found}
    person = entity.person(values)
    entity.count = int(person.max()) + 1
    if plan.protect and entity.count < MIN_PEOPLE:
        raise RowmintError(
            f"The table has {entity.describe()}, too few to protect. It needs at least {MIN_PEOPLE} people. "
            "If those are not people, say who is with --entity, or --entity none for one in each row."
        )
    protection = Protection(plan.min_holders if plan.protect else 1, person if entity.columns else None)
    fitted, values = fit_recognised(found, clues, table, plan, entity, protection)
    columns = {column.name: column for column in fitted}
    for name, key in references.items():
        if isinstance(columns[name], Identifier):  # and not withheld, or a category for want of protection
            columns[name] = as_reference(columns[name], columns[key])
    return list(columns.values()), values, entity, protection


def fit_recognised(
    found: list[Recognised], clues: list[Clue], table: pd.DataFrame, plan: Plan, entity: Entity, protection: Protection
) -> tuple[list[Column], dict[Name, pd.Series]]:
    """The columns and their plain values, once it is known who the rows are about."""
    values = {each.seen.name: each.seen.values for each in found}
    written = [(each, clue) for each, clue in zip(found, clues) if each.seen.name not in plan.drop]
    settled = [each.among_people(clue, entity, protection, each.seen.name in plan.keep) for each, clue in written]
    values |= {each.seen.name: each.seen.values for each in settled if each.seen.name not in entity.keys}
    invented = fit_invented(
        {each.seen.name: each.kind for each in settled if issubclass(each.kind, Invented)},
        {each.seen.name: each.seen for each in [*found, *settled]},
        protection,
        plan.drop,
    )
    companions = find_companions(
        [each.seen for each in settled], [each.seen for each in settled if not each.kind.invented]
    )
    columns, none_taken, table = [], pd.Series(), table.reset_index(drop=True)
    for each in settled:
        name = each.seen.name
        own = replace(protection, min_holders=1) if name in plan.keep else protection
        column = invented.get(name) or each.kind.fit(InTable.of(each.seen, none_taken, companions.get(name, ())), own)
        column.form = column.form.protected(unwrap(table[name]), own)
        columns.append(each.explained(column, is_kept=name in plan.keep))
    unwritten = [each.seen for each in found if each.seen.name in plan.drop and each.seen.name in entity.keys]
    columns += [Category.fit(seen.emptied(), protection) for seen in unwritten]
    return columns, {column.name: values[column.name] for column in columns}
