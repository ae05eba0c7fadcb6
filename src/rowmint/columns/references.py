"""Columns that point to other rows of their own table, as `manager_id` does to an `employee_id`."""

import numpy as np
import pandas as pd

from rowmint.columns.base import Column, Name
from rowmint.columns.identifier import Identifier
from rowmint.columns.observed import Observed
from rowmint.columns.recognition import Recognised
from rowmint.columns.vocabulary import IDENTIFIERS, NUMBERED, PEOPLE
from rowmint.privacy.entity import ASKED

CONTAINED = 0.9  # of a reference's distinct values are keys; real data has orphans
POINTING_WORDS = {"by", "to", "via", "parent"}  # `created_by`, `reports_to`
SMALL = 100  # other things' numbers lie among keys that start below this by chance


def find_references(found: list[Recognised], left_alone: list[Name]) -> dict[Name, Name]:
    """Each such column, and the key that it points to."""
    free = [each for each in found if each.seen.name not in left_alone and not each.seen.is_target]
    keys = [each.seen for each in free if each.kind is Identifier and len(each.seen.distinct) == len(each.seen.values)]
    return {
        each.seen.name: key.name
        for key in keys[:1]
        for each in free
        if each.seen is not key and (each.reason != ASKED or each.kind is Identifier) and _points_to(each.seen, key)
    }


def as_reference(column: Column, key: Column) -> Column:
    """A fitted identifier whose values are the key's."""
    assert isinstance(key, Identifier)
    told = {"reason": f"it points to {key.name}", "protection": f"points to an earlier row's {key.name}"}
    return column.model_copy(update=told | {"pattern": key.pattern, "salt": key.salt, "is_reference": True})


def is_forest(parents: np.ndarray) -> bool:
    """Whether following each row's parent (-1 for none) ends at a root from every row. Chance makes loops."""
    parents = np.where(parents == np.arange(len(parents)), -1, parents)  # a root may point to itself
    has_roots_and_branches = (parents < 0).any() and len(np.unique(parents)) > 2
    for _ in range(len(parents).bit_length()):
        parents = np.append(parents, -1)[parents]
    return bool(has_roots_and_branches and (parents < 0).all())


def _points_to(seen: Observed, key: Observed) -> bool:
    if seen.is_text != key.is_text or not Identifier.can_hold(seen):
        return False
    words = set(seen.header)
    subject = [word for word in seen.header if word not in IDENTIFIERS | NUMBERED][-1:]  # `patient_visit_no`: visits
    is_named = bool(words & POINTING_WORDS or (PEOPLE | {*key.header}).intersection(subject))
    is_pointer = bool(words & (POINTING_WORDS | IDENTIFIERS | NUMBERED)) or (len(words) == 1 and is_named)
    if not (seen.is_text or (is_pointer and (is_named or key.distinct.min() >= SMALL))):
        return False
    is_contained = seen.distinct.isin(key.distinct).mean() >= CONTAINED
    return bool(is_contained) and is_forest(pd.Index(key.values).get_indexer(seen.values))
