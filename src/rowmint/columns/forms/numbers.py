"""Numbers, and the many ways to write them."""

import re
from decimal import Decimal
from typing import Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import Field

from rowmint.columns.forms.base import Form, Habits, holds_text, is_common, without_blanks
from rowmint.privacy import Protection
from rowmint.sources.cells import TEXT

CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|kr\.?|zł)"
UNITS = "kg|km/h|km|cm|mm|ml|mg|mph|months|min|lbs|years|hours|g|m|l|h|s"
SPACE = "[ \u00a0\u202f]"
PREFIX, SUFFIX = f"{CURRENCY}{SPACE}?", f"(?:{SPACE}?(?:%|{CURRENCY})|{SPACE}(?:{UNITS}))"
GROUPING = {".": "[, \u00a0\u202f'’]", ",": "[. \u00a0\u202f'’]"}


def _pattern(decimal: str) -> str:
    whole = rf"(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:{GROUPING[decimal]}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d{{1,3}})?"
    amount = rf"(?:{PREFIX})?[-−]?{digits}(?:{SUFFIX})?"
    return rf"(?:[-−+]?{amount}|\({amount}\)|[-+]?[iI]nf(?:inity)?)"


def decimal_marks(words: pd.Series) -> list[str]:
    """The decimal marks under which every word is a number. A leading zero makes a code, not a number."""
    return [mark for mark in ".," if all(part.str.fullmatch(_pattern(mark)).all() for part in (words[:50], words))]


class NumberForm(Form):
    model_config = {"populate_by_name": True}

    type: Literal["number"] = "number"
    plain_dtype: Literal["Int64", "UInt64", "float64"] = Field(default="float64", alias="plain")
    decimal: str = "."
    grouping: str = ""
    places: int | None = None  # a fixed count of decimals, where the text has one
    exponent: bool = False  # written 1.25e+03
    pointed: bool = False  # whole numbers are written 5.0
    prefix: str = ""
    suffix: str = ""
    brackets: bool = False  # negative numbers are written (5)

    @classmethod
    def read(cls, words: pd.Series, habits: Habits) -> "NumberForm | None":
        marks = decimal_marks(words)
        if not marks:
            return None
        decimal = habits.decimal if habits.decimal in marks else marks[0]
        prefixes, suffixes = (_found(words, pattern) for pattern in (rf"{PREFIX}(?=[-−.,\d])", rf"(?<=\d){SUFFIX}"))
        if len({unit.strip() for unit in prefixes + suffixes}) > 1:
            return None  # amounts in different units are not one scale
        prefix, suffix = (prefixes or [""])[0], (suffixes or [""])[0]
        form = cls(dtype="float64", decimal=decimal, prefix=prefix, suffix=suffix)
        form.grouping = (_found(words, rf"(?<=\d){GROUPING[decimal]}(?=\d)") or [""])[0]
        form.brackets = bool(words.str.startswith("(").any())
        digits = form._digits(words)
        if digits.str.fullmatch(r"-?\d+").all():
            if digits.str.len().max() > 18 and max(abs(int(each)) for each in digits) >= 2**63:
                return None  # too long to be a quantity
            form.plain_dtype, form.dtype = "Int64", "int64"
        elif (digits.str.contains(".", regex=False) | digits.str.contains("[ein]")).all():
            form.pointed, form.exponent = True, bool(digits.str.contains("e").all())
            mantissas = digits.str.replace("e.*", "", regex=True) if form.exponent else digits
            places = (mantissas.str.len() - mantissas.str.find(".") - 1).unique()
            if len(places) == 1 and mantissas.str.fullmatch(r"-?\d*\.\d*").all():
                form.places = int(places[0])
        return form

    @classmethod
    def strays(cls, words: pd.Series) -> pd.Series:
        """Digits with a leading zero are no stray. They show that the column holds codes."""
        return ~words.str.fullmatch(f"{_pattern('.')}|{_pattern(',')}|[0-9]+")

    def parse(self, raw: pd.Series) -> pd.Series:
        if holds_text(raw):
            codes, distinct = pd.factorize(raw.astype("str"))
            words = without_blanks(pd.Series(distinct, name=raw.name))
            digits = self._digits(words.where(words.str.fullmatch(_pattern(self.decimal))))
            self._refuse_unread(words, digits, "a number")
            whole = self.plain_dtype != "float64" and digits.dropna().str.fullmatch(r"-?\d{1,19}").all()
            numbers = digits.astype("int64[pyarrow]").astype("Int64") if whole else digits.astype("double[pyarrow]")
            raw = pd.Series(numbers.array.take(codes, allow_fill=True), raw.index, name=raw.name)
        elif str(raw.dtype).lower().startswith(("float32", "float[")):  # by way of text, 0.1 stays 0.1
            raw = pa.array(raw).cast("string").cast("double").to_pandas().set_axis(raw.index).rename(raw.name)
        if self.plain_dtype != "float64" and (raw.dtype.kind in "iu" or (raw.dropna() % 1 == 0).all()):
            return raw.astype(self.plain_dtype)
        return pd.Series(raw.to_numpy("float64", na_value=np.nan), raw.index, name=raw.name)

    def protected(self, raw: pd.Series, protection: Protection) -> Self:
        units = {name: unit.strip() for name in ("prefix", "suffix") if (unit := getattr(self, name))}
        held = {name: raw.astype(TEXT).str.contains(unit, regex=False, na=False) for name, unit in units.items()}
        rare = {name: "" for name, rows in held.items() if not is_common(rows, protection)}
        return super().protected(raw, protection).model_copy(update=rare)

    def typed(self, values: pd.Series) -> pd.Series:
        return values

    def restore(self, values: pd.Series) -> pd.Series:
        if self.dtype == "decimal":
            return self.spell(values).astype(object).map(Decimal, na_action="ignore")
        return super().restore(values)

    def words(self, values: pd.Series) -> pd.Series:
        code = ("," if self.grouping else "") + (
            "" if self.places is None else f".{self.places}{'e' if self.exponent else 'f'}"
        )
        text = pd.Series([format(number + 0, code) for number in values.tolist()], dtype="str")
        if not self.pointed:
            text = text.str.removesuffix(".0")
        if self.decimal != "." or self.grouping not in ("", ","):
            text = text.str.translate({ord(","): self.grouping, ord("."): self.decimal})
        if self.prefix or self.suffix or self.brackets:
            amount = self.prefix + text.str.removeprefix("-") + self.suffix
            text = amount.mask(text.str.startswith("-"), "(" + amount + ")" if self.brackets else "-" + amount)
        return text

    def _digits(self, words: pd.Series) -> pd.Series:
        """Words as Python would write the numbers."""
        bare = words.str.replace(f"{SUFFIX}|{CURRENCY}|{GROUPING[self.decimal]}|[)]|^\\+", "", regex=True)
        return bare.str.replace("[(−]", "-", regex=True).str.replace(self.decimal, ".").str.lower()


def _found(words: pd.Series, pattern: str) -> list[str]:
    """The distinct matches of a pattern among the words that are more than digits."""
    decorated = words[words.str.contains(r"[^-\d]")]
    spread = decorated.iloc[:: len(decorated) // 2000 + 1]
    return list(dict.fromkeys(re.findall(pattern, "\n".join(spread), re.MULTILINE)))
