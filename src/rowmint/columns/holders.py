"""Fitting a table's invented columns together, since the values of one person must go together."""

from collections.abc import Container
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rowmint.columns.companions import find_companions
from rowmint.columns.identifier import Identifier
from rowmint.columns.invented import Invented, holding
from rowmint.columns.observed import Observed, as_text
from rowmint.columns.personal import Personal
from rowmint.columns.personal.casting import fit_persona, group_by_person
from rowmint.columns.personal.column import NAME_PARTS, OfPersona
from rowmint.columns.personal.persona import Persona
from rowmint.columns.personal.recognition import what_it_holds
from rowmint.columns.text import Text
from rowmint.columns.vocabulary import IDENTIFIERS, NUMBERED
from rowmint.privacy import Name, Protection

CHANGES = 1.05  # values for each holder, on average, that moves and typing errors explain
OWN = 0.85  # distinct values for each holder, at least, of a column whose values each belong to one holder
MAX_TRIED = 50  # holders for one column, beside the people and the rows: those with the nearest counts of values
NAMESAKES = 0.5  # the same for full names, which unrelated people share


@dataclass
class Holders:
    """Columns whose values belong to the same holders."""

    of_row: np.ndarray  # a number from 0, or -1
    columns: list[Observed] = field(default_factory=list)
    are_people: bool = False

    def repeat_in(self, seen: Observed) -> bool:
        """Whether some holder fills a column in several rows."""
        holders = self.of_row[seen.is_present]
        return bool(pd.Index(holders[holders >= 0]).has_duplicates)

    def values_each(self, seen: Observed) -> tuple[float, float]:
        """How many of a column's values a holder has on average, and how many distinct ones there are for each."""
        holders, values = self.of_row[seen.is_present], seen.ranked.codes
        holders, values = holders[holders >= 0], values[holders >= 0]
        if len(values) <= len(seen.ranked.codes) / 2:
            return np.inf, 0
        count, distinct = (np.count_nonzero(np.bincount(codes)) for codes in (holders, values))
        pairs = len(pd.unique(holders * seen.cardinality + values))
        return pairs / count, distinct / count


def fit_invented(
    kinds: dict[Name, type[Invented]],
    table: dict[Name, Observed],
    protection: Protection,
    dropped: Container[Name] = (),
) -> dict[Name, Invented]:
    """The columns named in `kinds`. `table` has all the columns, since the others may bear on these."""
    if not kinds:
        return {}
    holds = {name: what_it_holds(table[name]) for name, kind in kinds.items() if kind is Personal}
    learnt = [seen for name, seen in table.items() if name not in kinds and name not in dropped]
    taken, companions = _real_identifiers(kinds, table), find_companions([*table.values()], learnt)
    columns: dict[Name, Invented] = {}
    persona_count = 0
    for holders in _find_holders([table[name] for name in kinds], holds, protection):
        personas: dict[Name, Persona] = {}
        alone = set()
        for group in filter(None, group_by_person([seen for seen in holders.columns if seen.name in holds], holds)):
            persona = fit_persona(group, holds, learnt, protection, salt=persona_count)
            personas |= {seen.name: persona for seen in group}
            persona_count += 1
            if len(group) == 1 and holds[group[0].name] in NAME_PARTS and not persona.sex:
                alone.add(group[0].name)
        present = np.any([seen.is_present for seen in holders.columns], axis=0)
        shared = holding(np.where(present, holders.of_row, -1), protection.min_holders)
        for seen in holders.columns:
            placed = OfPersona.of(seen, taken, companions[seen.name] if kinds[seen.name] is Text else learnt)
            placed.persona = personas.get(seen.name, placed.persona)
            column = kinds[seen.name].fit(placed, protection)
            # A first or last name that has nothing to agree with repeats as the real ones do.
            is_free = seen.name in alone and shared["repeats"][-1][0] == 1
            # So does a text that nothing goes with, since its writer knows which texts are common.
            if kinds[seen.name] is Text and len(holders.columns) == 1 and not holders.are_people:
                column, is_free = column.once_each(), True
            columns[seen.name] = column.model_copy(update=({} if is_free else shared) | {"salt": len(columns)})
    return columns


def _find_holders(columns: list[Observed], holds: dict[Name, str], protection: Protection) -> list[Holders]:
    """A column belongs to the people, the rows or another column's values if it goes with them one to one."""
    rows = Holders(np.arange(len(columns[0].values)))
    found = (
        [rows] if protection.person is None else [Holders(protection.person.astype(np.int64), are_people=True), rows]
    )
    parts = [seen for seen in columns if holds.get(seen.name) in NAME_PARTS]
    for seen in sorted(columns, key=lambda seen: -seen.cardinality):
        if holds.get(seen.name) in NAME_PARTS:
            continue
        for holders in found[:2] + found[2:][-MAX_TRIED:]:
            if holders is not rows and seen.name not in holds and seen.uniqueness == 1 and holders.repeat_in(seen):
                continue  # a key of the rows stays one, however few holders have several
            if holders is rows:
                belongs = seen.uniqueness >= (OWN if seen.name in holds else 1)
            else:
                each, distinct = holders.values_each(seen)
                belongs = each <= CHANGES and distinct >= (NAMESAKES if holds.get(seen.name) == "name" else OWN)
            if belongs:
                holders.columns.append(seen)
                break
        else:
            found.append(Holders(pd.factorize(seen.values)[0], [seen]))
    # Many people share a first or last name. It belongs to the fewest holders that each have only one.
    for seen in parts:
        fitting = [holders for holders in found if holders is rows or holders.values_each(seen)[0] <= CHANGES]
        min(fitting, key=lambda holders: holders.of_row.max()).columns.append(seen)
    return [holders for holders in found if holders.columns]


def _real_identifiers(kinds: dict[Name, type[Invented]], table: dict[Name, Observed]) -> pd.Series:
    """As text: the values of identifiers and personal columns, codes in other text, and numbers that refer to them."""
    keys = [table[name] for name, kind in kinds.items() if issubclass(kind, Identifier | Personal)]
    found = [as_text(seen.distinct) for seen in keys]
    for seen in table.values():
        if not keys or any(seen is key for key in keys):
            continue
        if seen.is_text:
            coded = seen.distinct[seen.distinct.str.contains("[0-9]")]
            words = coded.str.split().explode().dropna().astype("str").str.strip(".,;:!?()[]\"'#")
            found += [coded[coded.str.len() <= 64], words[words.str.contains("[0-9]")]]
        elif seen.is_whole and _refers(seen, keys):
            found.append(as_text(seen.distinct))
    return pd.concat([pd.Series(dtype="str"), *found], ignore_index=True).drop_duplicates()


def _refers(seen: Observed, keys: list[Observed]) -> bool:
    """Whether whole numbers identify something, by their header or by being mostly some key's values."""
    if (IDENTIFIERS | NUMBERED) & set(seen.header[-1:]):
        return True
    return any(not key.is_text and seen.distinct.isin(key.distinct).sum() > seen.cardinality / 2 for key in keys)
