"""Fitting and drawing invented columns without an engine."""

import numpy as np

from rowmint.columns import Draw
from rowmint.columns.base import Observed, parse
from rowmint.columns.forms import Habits, infer_form
from rowmint.columns.holders import fit_invented
from rowmint.columns.invented import Invented
from rowmint.privacy import Protection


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
