"""Columns that are learnt and drawn with a row only to guide what is done with it, and are never written."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from rowmint.columns import Column
from rowmint.columns.category import Categories, Category
from rowmint.columns.forms import NumberForm
from rowmint.privacy import Entity, Protection
from rowmint.schema import Schema
from rowmint.sources import Style

Guide = tuple[Column, pd.Series]  # with its real values


def guide(name: str, codes: np.ndarray, protection: Protection) -> Guide:
    """A category of some codes from 0. One that too few people hold counts as the commonest."""
    counts = np.bincount(codes)
    codes = np.where(protection.is_common(codes, len(counts))[codes], codes, counts.argmax())
    return category(name, np.unique(codes).tolist()), pd.Series(codes, dtype="Int64")


def category(name: str, codes: Iterable[int]) -> Category:
    form, domain = NumberForm(dtype="Int64", plain_dtype="Int64"), Categories(dtype="Int64", labels=list(codes))
    return Category(name=name, form=form, has_missing=False, domain=domain)


def renamed(column: Column, name: str, **changes: bool) -> Column:
    return column.model_validate(column.model_dump() | {"name": name} | changes)


def schema_of(columns: Iterable[Column], rows: int = 0, **more: object) -> Schema:
    attributes = {"columns": [*columns], "target": None, "rows": rows, "entity": Entity(count=rows), "style": Style()}
    return Schema.model_validate(attributes | more)
