"""Cells of text, in pandas and in Arrow. A call costs ten times less in Arrow, which tells on wide tables."""

import unicodedata
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# Text in Arrow whose gaps are NaN. Before pandas 3, "str" would turn a gap into the word "nan".
TEXT = pd.api.types.pandas_dtype("string[pyarrow_numpy]" if pd.__version__.startswith("2.") else "str")
USUAL_TEXT = pd.Series([""]).dtype  # what callers expect text in: the same, or objects before pandas 3
INTEGERS = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
NULLABLE = {name.lower(): name for name in INTEGERS} | {"bool": "boolean"}  # by a dtype that cannot hold a gap


def to_arrow(values: pd.Series | pd.Index) -> pa.Array:
    """Any values as text."""
    cells = pa.array(values.array if values.dtype == TEXT else values.astype(TEXT).array, pa.large_string())
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def from_arrow(cells: pa.Array | pa.ChunkedArray, index: pd.Index | None = None, name: Any = None) -> pd.Series:
    return pd.Series(TEXT.__from_arrow__(cells), index, name=name, copy=False)


def composed(cells: pa.Array) -> pa.Array:
    """Text in which é is one character, never an e and an accent. Older Arrows compose nothing when asked to."""
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return cells
    encoded = cells.dictionary_encode()
    words = [unicodedata.normalize("NFC", word) for word in encoded.dictionary.to_pylist()]
    return pa.array(words, cells.type).take(encoded.indices)


def as_objects(table: pd.DataFrame) -> pd.DataFrame:
    """Python's own values, with None for a gap."""
    objects = table.astype(object)
    return objects.where(objects.notna(), None)
