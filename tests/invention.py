"""Fitting and drawing columns without an engine."""

import numpy as np
import pandas as pd

from rowmint.columns import Draw
from rowmint.columns.forms import Habits, infer_form
from rowmint.columns.holders import fit_invented
from rowmint.columns.invented import Invented
from rowmint.columns.observed import Observed, parse
from rowmint.plan import Plan
from rowmint.privacy import Protection
from rowmint.schema import Schema
from rowmint.sources import Source


def observed(raw):
    form = infer_form(raw, Habits(), False, Invented.readers)
    return Observed(raw.name, form, parse(form, raw), raw.dtype)


def fitted(table, person=None, min_holders=5, **kinds):
    """Each column as a model file gives it back."""
    seen = {name: observed(raw) for name, raw in table.items()}
    columns = fit_invented(kinds, seen, Protection(min_holders, person))
    return {name: type(column).model_validate_json(column.model_dump_json()) for name, column in columns.items()}


def draw(column, rows, key=7, start=0, row=None):
    return column.decode(np.zeros((rows, 1), int), Draw(np.random.default_rng(0), key, start, row or {}))


def redrawn(table, shuffled=False, **plan):
    """The schema as a model file gives it back, and what it makes of the real rows' codes: those of a perfect engine.

    With each field `shuffled`, they are those of an engine that has learnt no ties.
    """
    source, rng = Source(table), np.random.default_rng(0)
    schema, values, _ = Schema.fit(source.whole(), source, Plan.of(**plan))
    schema = Schema.model_validate_json(schema.model_dump_json())
    codes = schema.encode(values).astype(int)
    values = schema.decode_rest(rng.permuted(codes, axis=0) if shuffled else codes, {}, Draw(rng, 7))
    return schema, pd.DataFrame({column.name: column.restore(values[column.name]) for column in schema.columns})
