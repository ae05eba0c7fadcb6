"""The dtypes that callers hold their values in."""

import uuid
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from rowmint.sources.cells import TEXT, USUAL_TEXT


def holds_text(raw: pd.Series) -> bool:
    return raw.dtype == TEXT or pd.api.types.infer_dtype(raw) in ("string", "mixed", "mixed-integer")


def unwrap(raw: pd.Series) -> pd.Series:
    """A categorical or sparse column as its values."""
    if isinstance(raw.dtype, pd.SparseDtype):
        return raw.sparse.to_dense()
    if not isinstance(raw.dtype, pd.CategoricalDtype):
        return raw
    levels = pd.Series(raw.cat.categories)
    levels = levels.convert_dtypes() if raw.hasnans and levels.dtype.kind in "iub" else levels
    return pd.Series(levels.array.take(raw.cat.codes.to_numpy(), allow_fill=True), raw.index, name=raw.name)


def dtype_name(raw: pd.Series) -> str:
    """What `cast` takes to give values like a column's."""
    held = raw.cat.categories.dtype if isinstance(raw.dtype, pd.CategoricalDtype) else raw.dtype
    if isinstance(held, pd.SparseDtype):
        return str(unwrap(raw).dtype)
    if held == TEXT:
        return "str"
    return f"string[{held.storage}]" if isinstance(held, pd.StringDtype) else str(held)


def cast(values: pd.Series, dtype: str) -> pd.Series:
    """`astype`, except that a dtype widens where it cannot hold the values. "decimal" and "uuid" come from text."""
    if dtype in ("object", "decimal", "uuid"):
        objects = values.astype(object)
        if dtype != "object":
            objects = objects.map(Decimal if dtype == "decimal" else _as_uuid, na_action="ignore").astype(object)
        return objects.where(values.notna(), None)
    if dtype == "str":
        return values if values.dtype == TEXT == USUAL_TEXT else values.astype(TEXT).astype(USUAL_TEXT)
    wanted: Any = pd.api.types.pandas_dtype(dtype)
    if values.dtype == wanted:
        return values
    if isinstance(wanted, pd.IntervalDtype):  # as `pd.cut` makes
        ends = values.str.extract(r"^.(.*), (.*).$").astype(float)
        intervals = pd.arrays.IntervalArray.from_arrays(ends[0], ends[1], wanted.closed)
        return pd.Series(intervals, values.index).astype(wanted)
    if wanted.kind in "iub" and isinstance(wanted, np.dtype) and values.hasnans:
        return values
    if wanted.kind in "iu" and values.dtype.kind in "iuf" and str(values.dtype).lower() != dtype and values.count():
        room = np.iinfo(getattr(wanted, "numpy_dtype", wanted))
        if values.max() > room.max or values.min() < room.min or (values.dtype.kind == "f" and (values % 1).any()):
            return values if values.hasnans else pd.Series(values.to_numpy(), values.index)
    return values.astype(wanted)


def _as_uuid(text: str) -> uuid.UUID:
    try:
        return uuid.UUID(text)
    except ValueError:  # a word that stands in for rare values
        return uuid.uuid5(uuid.NAMESPACE_OID, text)
