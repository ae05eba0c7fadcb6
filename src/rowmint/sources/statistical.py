"""Stata, SPSS and SAS files, whose numbers often stand for labels."""

import struct
from pathlib import Path
from typing import Any

import pandas as pd

from rowmint.errors import RowmintError
from rowmint.sources.cells import TEXT
from rowmint.sources.limits import check_width

Labels = dict[str, dict[Any, str]]  # for each column, the label of each value

READERS = {
    ".sav": "read_sav",
    ".zsav": "read_sav",
    ".por": "read_por",
    ".sas7bdat": "read_sas7bdat",
    ".xpt": "read_xport",
}


def read(path: Path, suffix: str, encoding: str | None) -> pd.DataFrame:
    table, labels = _read_stata(path) if suffix == ".dta" else _read_other(path, suffix, encoding)
    check_width(table.shape[1])
    return pd.DataFrame({name: _natural(values, labels.get(name, {})) for name, values in table.items()})


def width(path: Path, suffix: str, encoding: str | None) -> int:
    """The count of columns, from a file's first row."""
    table, _ = _read_stata(path, rows=1) if suffix == ".dta" else _read_other(path, suffix, encoding, rows=1)
    return table.shape[1]


def _read_stata(path: Path, rows: int | None = None) -> tuple[pd.DataFrame, Labels]:
    try:
        with pd.read_stata(path, iterator=True, convert_categoricals=False) as reader:
            table, sets = reader.read(rows), reader.value_labels()
            # pandas has no public word on which set a column uses, and refuses sets that repeat a label.
            return table, {name: sets.get(used, {}) for name, used in zip(table, reader._lbllist)}
    except (ValueError, struct.error, StopIteration) as error:
        raise RowmintError("it is cut short, empty or not a Stata file. Save it again.") from error


def _read_other(path: Path, suffix: str, encoding: str | None, rows: int = 0) -> tuple[pd.DataFrame, Labels]:
    try:
        import pyreadstat
    except ImportError as error:
        raise RowmintError("SPSS and SAS files need an extra: pip install 'rowmint[formats]'.") from error
    options = {"encoding": encoding} if encoding and suffix != ".por" else {}
    try:
        table, metadata = getattr(pyreadstat, READERS[suffix])(str(path), row_limit=rows, **options)
        if suffix in (".sav", ".zsav", ".por"):
            return table, metadata.variable_value_labels
        sets: Labels = {}
        for catalog in (path.with_name("formats.sas7bcat"), path.with_suffix(".sas7bcat")):  # where SAS keeps labels
            if catalog.is_file():
                sets |= pyreadstat.read_sas7bcat(str(catalog), encoding)[1].value_labels
        return table, {name: sets.get(used, {}) for name, used in metadata.variable_to_label.items()}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise RowmintError(f"{error}. Save it again, or name its encoding with --encoding.") from error


def _natural(values: pd.Series, labels: dict[Any, str]) -> pd.Series:
    """Labels, if every value has one; a scale that is labelled only at its ends stays a scale."""
    if pd.api.types.infer_dtype(values) == "string":
        values = values.astype(TEXT).mask(values == "")
    present = values.dropna()
    if labels and present.isin(list(labels)).all():
        return values.map(labels).astype(TEXT)
    if values.dtype.kind == "f" and len(present) and (present % 1 == 0).all() and present.abs().max() < 2**53:
        return values.astype("Int64" if values.hasnans else "int64")  # these programs hold integers as floats
    return values
