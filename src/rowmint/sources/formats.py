"""The formats and compressions, by extension and by their first bytes, and the style of a text file."""

import re
from typing import Literal

from pydantic import BaseModel

Format = Literal["delimited", "json", "jsonl", "parquet", "feather", "workbook", "statistical"]

FORMATS: dict[str, Format] = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".psv", ".txt"], "delimited"),
    ".json": "json",
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    **dict.fromkeys([".feather", ".arrow"], "feather"),
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], "workbook"),
    **dict.fromkeys([".dta", ".sav", ".zsav", ".por", ".sas7bdat", ".xpt"], "statistical"),
}
TEXT_FORMATS = ("delimited", "json", "jsonl")
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zip")
SIGNATURES = {
    ".gz": rb"\x1f\x8b",
    ".bz2": rb"BZh\d1AY&SY",
    ".xz": rb"\xfd7zXZ",
    ".zip": rb"PK\x03\x04",
    ".parquet": rb"PAR1\x15",
    ".feather": rb"ARROW1\x00",
    ".xls": rb"\xd0\xcf\x11\xe0",
    ".dta": rb"<stata_dta>",
    ".sav": rb"\$FL[23]",
    ".json": rb'(?:\xef\xbb\xbf)?\s*(?:\{\s*"|\[\s*[\[{])',
}


class Style(BaseModel):
    """How a delimited file was written, so that the output can be written the same way."""

    delimiter: str = ","
    encoding: str = "utf-8"
    newline: str = "\n"
    header: list[str] | None = None  # with its padding, which column names do not have


def true_suffix(suffix: str, start: bytes) -> str:
    """A file's extension, unless that is unknown or just says "text" and the file's first bytes say more."""
    if suffix == ".xls":  # which many systems give to the text or the newer workbooks that they export
        suffix = ".txt"
    if suffix in COMPRESSIONS or FORMATS.get(suffix, "delimited") != "delimited":
        return suffix
    return next((each for each, signature in SIGNATURES.items() if re.match(signature, start)), suffix)
