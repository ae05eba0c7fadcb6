"""A table's cells as hashes, which are equal where two tables mean the same value."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from rowmint.columns.forms.dtypes import unwrap
from rowmint.sources import Source
from rowmint.sources.cells import TEXT
from rowmint.sources.sample import numbered_batches

MISSING = np.uint64(0)
SAMPLE_ROWS = 2000
WHOLE = r"(?:0|-?[1-9]\d{0,17})"  # grouped, since pandas 2 anchors a pattern as it stands
# How exports spell a missing link. These are values only where a parent has them, as Namibia's code is NA.
BLANKS = ["NULL", "null", r"\N", "NA", "N/A", "n/a", "NaN", "nan", "None", "-"]
BLANK_HASHES = pd.util.hash_array(np.array(BLANKS, object))


@dataclass(eq=False)
class Cells:
    """Of one column, or of several together."""

    hashes: np.ndarray  # for each row; MISSING where a cell is empty
    span: tuple[float, float] | None = None  # the lowest and highest value, if all are whole numbers
    has_fractions: bool = False

    @cached_property
    def distinct(self) -> np.ndarray:
        return pd.unique(self.hashes[self.is_filled])

    @property
    def is_filled(self) -> np.ndarray:
        return (self.hashes != MISSING) & ~np.isin(self.hashes, BLANK_HASHES)

    @cached_property
    def is_key(self) -> bool:
        return not self.has_fractions and bool(self.hashes.all()) and pd.Index(self.hashes).is_unique

    def rows_in(self, other: "Cells") -> np.ndarray:
        """For each row, the first of the other's that has its value, or -1."""
        firsts = np.flatnonzero(~pd.Index(other.hashes).duplicated() & (other.hashes != MISSING))
        return np.append(firsts, -1)[pd.Index(other.hashes[firsts]).get_indexer(self.hashes)]

    def share_in(self, other: "Cells") -> float:
        """Of the distinct values. It is 1 if there are none."""
        return float(pd.Index(self.distinct).isin(other.distinct).mean()) if len(self.distinct) else 1.0


@dataclass(eq=False)
class TableCells:
    name: str
    rows: int
    columns: dict[str, Cells]
    sample: pd.DataFrame  # some rows as they were read

    @classmethod
    def read(cls, name: str, source: Source, names: Collection[str]) -> "TableCells":
        """In one pass, holding 8 bytes a cell."""
        parts: dict[str, list[Cells]] = {column: [] for column in names}
        rows, sample = 0, pd.DataFrame(columns=list(names))
        for batch in numbered_batches(source):
            batch = batch.rename(columns=str)
            sample = sample if rows else batch.iloc[:: len(batch) // SAMPLE_ROWS + 1].reset_index(drop=True)
            rows += len(batch)
            for column in names:
                parts[column].append(_hashed(batch[column]))
        return cls(name, rows, {column: _joined(parts.pop(column)) for column in names}, sample)

    def of(self, names: Sequence[str]) -> Cells:
        """Several columns as one, which is missing where any of them is."""
        if len(names) == 1:
            return self.columns[names[0]]
        parts = pd.DataFrame({at: self.columns[name].hashes for at, name in enumerate(names)})
        hashes = np.where(parts.all(axis="columns"), pd.util.hash_pandas_object(parts, index=False), MISSING)
        return Cells(hashes, has_fractions=any(self.columns[name].has_fractions for name in names))


def _hashed(raw: pd.Series) -> Cells:
    """7, 7.0 and "7" are one value, and "007" is another."""
    raw = unwrap(raw)
    codes, values = pd.factorize(raw.map(str, na_action="ignore") if raw.dtype == object else raw)
    texts = pd.Series(values).astype(TEXT).str.strip().str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    is_whole = texts.str.fullmatch(WHOLE).to_numpy(bool)
    numbers = texts[is_whole].astype("int64[pyarrow]").to_numpy("int64")
    hashes = np.zeros(len(texts) + 1, "uint64")  # the last is for missing cells
    hashes[:-1][is_whole] = pd.util.hash_array(numbers) | np.uint64(1)  # since 0 hashes to MISSING
    is_text = ~is_whole & (texts != "").to_numpy(bool)
    hashes[:-1][is_text] = pd.util.hash_array(texts[is_text].to_numpy(object), categorize=False)
    others = texts[is_text & ~np.isin(hashes[:-1], BLANK_HASHES)]
    span = (float(numbers.min()), float(numbers.max())) if len(numbers) else (np.inf, -np.inf)
    has_fractions = len(others) > 0 and bool(others.str.fullmatch(r"-?\d*[.,]\d+").all())
    return Cells(hashes[codes], None if len(others) else span, has_fractions)


def _joined(parts: list[Cells]) -> Cells:
    spans = [part.span for part in parts if part.span]
    span = (
        (min(low for low, _ in spans), max(high for _, high in spans)) if parts and len(spans) == len(parts) else None
    )
    hashes = np.concatenate([np.zeros(0, "uint64"), *(part.hashes for part in parts)])
    return Cells(hashes, span, any(part.has_fractions for part in parts))
