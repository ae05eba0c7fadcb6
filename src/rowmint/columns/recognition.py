"""Which kind a column is of: first by its own header and values, and then in the light of who holds them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rowmint.columns import KINDS
from rowmint.columns.base import Column, Name
from rowmint.columns.category import Category
from rowmint.columns.forms import Habits, NumberForm, infer_form
from rowmint.columns.forms.infer import READERS
from rowmint.columns.identifier import Identifier
from rowmint.columns.observed import Observed, parse
from rowmint.columns.personal import Personal
from rowmint.columns.point import Point
from rowmint.errors import RowmintError, unknown
from rowmint.plan import Plan, own_name
from rowmint.privacy import Entity, Protection
from rowmint.privacy.clues import Clue
from rowmint.privacy.entity import ASKED

OWN = 0.9  # the share of values with a single holder from which a column describes people one by one


@dataclass
class Recognised:
    seen: Observed
    kind: type[Column]
    reason: str
    is_withheld: bool = False  # so few people fill it that it is written empty

    def as_reference(self) -> "Recognised":
        return Recognised(self.seen.without_blanks() or self.seen, Identifier, ASKED)

    def as_key(self) -> "Recognised":
        """In a key, a word such as NA is somebody's, unless it has far more rows than anyone has."""
        if (literal := self.seen.literal) is None:
            return self
        rows_of_blanks = literal.present[self.seen.values.isna()].value_counts()
        most_rows = self.seen.present.value_counts().max()
        return self if rows_of_blanks[rows_of_blanks > 1].min() > 2 * most_rows else replace(self, seen=literal)

    def among_people(self, clue: Clue, entity: Entity, protection: Protection, is_kept: bool) -> "Recognised":
        """The column as it is to be learnt, now that it is known who holds its values."""
        seen, filled = self.seen, clue.codes >= 0
        protection = protection.rows(filled)
        holders = protection.holders(clue.codes[filled], clue.distinct)
        people = protection.people(clue.filled)
        needed = protection.min_holders * (2 if clue.is_quantity and (holders < protection.min_holders).any() else 1)
        is_exempt = is_kept or (self.kind.invented and filled.all())  # as the names in a database's tiny table are
        if protection.on and not is_exempt and 0 < people <= max(protection.min_holders, needed - 1):
            return Recognised(seen.emptied(), Category, "too few people fill it", is_withheld=True)

        settled = self if self.reason == ASKED else self._by_holders(clue, entity, holders, people, protection)
        is_key = entity.has_histories and seen.name in entity.keys
        stays_fresh = settled.kind is Identifier and (seen.uniqueness == 1 or is_key)
        if settled.kind.invented and (is_kept or not (protection.on or stays_fresh)):
            return replace(settled, kind=Category)
        return settled

    def _by_holders(
        self, clue: Clue, entity: Entity, holders: np.ndarray, people: int, protection: Protection
    ) -> "Recognised":
        seen = self.seen
        if seen.is_target or seen.present.empty:
            return self
        if self.kind is Point and holders[holders >= protection.min_holders].sum() > holders.sum() / 2:
            return Recognised(seen, Category, "its points are places that many people share")
        is_key = entity.columns == [seen.name] or seen.name in entity.nested
        is_second_key = (
            bool(entity.columns) and clue.is_code and clue.distinct == people == holders.sum() < OWN * clue.filled
        )
        could_be_key = not self.kind.invented and Identifier.can_hold(seen) and (clue.is_code or seen.is_text)
        if (is_key or is_second_key) and could_be_key:
            return Recognised(seen, Identifier, "it tells people or their events apart")
        if self.kind is Identifier and not is_key and clue.hint != "person" and np.median(holders) > 1:
            kinds = (kind for kind in KINDS.values() if not kind.invented)  # a department's code, say
            return next(Recognised(seen, kind, reason) for kind in kinds if (reason := kind.claim(seen)))
        if protection.person is not None and not self.kind.invented and (holders == 1).sum() >= OWN * people:
            firsts = np.unique(clue.codes[clue.codes >= 0], return_index=True)[1]
            once = Observed(seen.name, seen.form, seen.present.iloc[np.sort(firsts)], seen.dtype)
            if len(once.values) <= people:
                return replace(_first_claim(once), seen=seen)
        return self

    def explained(self, column: Column, is_kept: bool) -> Column:
        """The fitted column, with why it is of its kind and what is done to its values."""
        notes = [
            column.protection,
            "written empty, since too few people fill it" * self.is_withheld,
            "public, as you asked" * is_kept,
            "rare stray text is read as missing" * column.form.lenient,
        ]
        told = {"reason": self.reason, "protection": "; ".join(filter(None, notes))}
        return column.model_copy(update=told | {"lost": 1.0 if self.is_withheld else column.lost})


def recognise_all(table: pd.DataFrame, habits: Habits, from_file: bool, plan: Plan) -> list[Recognised]:
    """A dropped column that cannot be read is left out, unless it is needed to tell people apart."""
    found = []
    for label, raw in table.reset_index(drop=True).items():
        name = own_name(label)
        try:
            asked, is_public = plan.columns.get(name), name in plan.keep
            found.append(recognise(name, raw, habits, from_file, asked, name == plan.target, is_public))
        except RowmintError:
            if name not in plan.drop or name in (plan.entity or []):
                raise
    return found


def recognise(
    name: Name,
    raw: pd.Series,
    habits: Habits,
    from_file: bool,
    asked: str | None,
    is_target: bool = False,
    is_public: bool = False,
) -> Recognised:
    """Among text, a word such as NA is a label like any other, unless the values are to be invented."""
    if asked is not None and asked not in KINDS:
        raise unknown("column kind", asked, KINDS)
    if not isinstance(name, Name):
        raise RowmintError(f"The column name {name!r} is neither text nor a number. Rename it.")

    def observed(readers: Sequence[Any]) -> Observed:
        form = infer_form(raw, habits, from_file, readers)
        return Observed(name, form, parse(form, raw), raw.dtype, is_target)

    seen = observed(KINDS[asked].readers if asked else READERS)
    if asked and seen.form.is_partly_text and not KINDS[asked].forgives_strays:
        seen = observed([])
    elif not asked and isinstance(seen.form, NumberForm) and seen.form.unit and Personal.claim(text := observed([])):
        seen = text  # the unit is a street
    if not is_public and (filled := seen.without_blanks()) and (found := _kind_of(filled, asked)).kind.invented:
        return found
    return _kind_of(seen, asked)


def _kind_of(seen: Observed, asked: str | None) -> Recognised:
    if asked is None:
        return _first_claim(seen)
    if seen.present.empty:
        return Recognised(seen, Category, Category.claim(seen))
    if not KINDS[asked].can_hold(seen):
        raise RowmintError(
            f"The column {seen.name!r} cannot be read as {asked}: not every value fits. Give it another kind."
        )
    return Recognised(seen, KINDS[asked], ASKED)


def _first_claim(seen: Observed) -> Recognised:
    return next(Recognised(seen, kind, reason) for kind in KINDS.values() if (reason := kind.claim(seen)))
