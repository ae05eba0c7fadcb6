"""The user's rules. They are never checked against the real rows, and no others are searched for."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rowmint.columns import UNKNOWN, Column, Draw
from rowmint.errors import RowmintError
from rowmint.private.survey import Survey
from rowmint.rules import Rules
from rowmint.rules.declared import declared
from rowmint.rules.expressions import Arrow
from rowmint.rules.relations import AnyRelation, Lookup
from rowmint.schema import Schema, Values

LOOKUP_SHARE = 0.1  # of what is left of the budget
MAX_LOOKUP_CELLS = 1_000_000


def declared_rules(texts: Sequence[str], schema: Schema, values: Values, survey: Survey) -> Rules:
    relations: list[AnyRelation] = []
    for text in texts:
        for clause in declared(text, schema):
            if isinstance(clause, Arrow):
                source, result = schema.by_name[clause.source], schema.by_name[clause.result]
                relations.append(_lookup(text, source, result, values, survey))
            else:
                relations.append(clause)
    return Rules(relations=relations)


def _lookup(text: str, source: Column, result: Column, values: Values, survey: Survey) -> Lookup:
    """Each value of the source gets the result that a noisy count finds most often with it."""
    keys, entries = _listed(source), _listed(result)
    if not source.is_listed or not 0 < len(keys) * len(entries) <= MAX_LOOKUP_CELLS:
        raise RowmintError(f"Under --epsilon, the rule {text!r} needs a short list of values. Make both categories.")
    key, entry = source.encode(values[source.name])[:, 0], result.encode(values[result.name])[:, 0]
    is_listed = (key >= 0) & (key < len(keys)) & (entry >= 0) & (entry < len(entries))
    cells = np.where(is_listed, key * len(entries) + entry, UNKNOWN)
    rho = LOOKUP_SHARE * survey.accountant.rho_left
    counts = survey.histogram(cells, len(keys) * len(entries), rho, "lookups", source.name).counts
    likeliest = entries.iloc[counts.reshape(len(keys), -1).argmax(1)]
    return Lookup(
        text=text,
        source=source.name,
        result=result.name,
        keys=keys.tolist(),
        entries=likeliest.tolist(),
        default=None,
        partial=False,
        found=False,
    )


def _listed(column: Column) -> pd.Series:
    """A value for each code of the column's first field."""
    codes = np.zeros((column.fields[0].size - column.has_missing, len(column.fields)), int)
    codes[:, 0] = np.arange(len(codes))
    return column.decode(codes, Draw(np.random.default_rng(0)))
