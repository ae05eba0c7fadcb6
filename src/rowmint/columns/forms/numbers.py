"""Numbers, and the many ways to write them."""

import re
from decimal import Decimal
from typing import Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowmint.columns.forms.base import Form, Habits
from rowmint.columns.forms.dtypes import holds_text
from rowmint.columns.forms.limits import limit_on, nearest_meeting, unmarked
from rowmint.columns.forms.words import FEW_WORDS, Words, by_row
from rowmint.errors import RowmintError
from rowmint.privacy import Protection
from rowmint.sources.cells import TEXT

CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|kr\.?|zł)"
UNITS = "kg|km/h|km|cm|mm|ml|mg|mph|months|min|lbs|years|hours|g|m|l|h|s"
SPACE = "[ \u00a0\u202f]"
PREFIX, SUFFIX = f"{CURRENCY}{SPACE}?", f"(?:{SPACE}?(?:%|{CURRENCY})|{SPACE}(?:{UNITS}))"
GROUPING = {".": "[, \u00a0\u202f'’]", ",": "[. \u00a0\u202f'’]"}


def _pattern(decimal: str) -> str:
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    whole = rf"(?:0|[1-9]\d*|[1-9]\d{{0,2}}(?:{GROUPING[decimal]}\d{{3}})+{lakhs})"
    digits = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d{{1,3}})?"
    amount = rf"{digits}(?:{SUFFIX})?"
    sign = rf"[-−+]?(?:{PREFIX})?|{PREFIX}[-−]"
    return rf"(?:(?:{sign}){amount}|{digits}-|\((?:{PREFIX})?{amount}\)|[-+]?[iI]nf(?:inity)?)"


NUMBER = {mark: _pattern(mark) for mark in ".,"}
ANY_NUMBER = "|".join(NUMBER.values())
FLOAT_DIGITS = 15  # that a float holds exactly
MAX_MINOR = 40  # the second part of a version is seldom higher, while cents run to 99
MAX_LONG_MINOR = 199  # likewise once it has passed 99, while thousandths run to 999
MANY_MINORS = 60  # of so many fractions, some would start with a zero


def decimal_marks(words: Words) -> list[str]:
    """The decimal marks under which every word is a number. A leading zero makes a code, not a number."""
    return [mark for mark in ".," if words.all_fit(NUMBER[mark])]


def are_versions(words: Words) -> bool:
    """Whether 1.10 comes after 1.9 here: the digits after the point count up, and some end in a zero that matters."""
    if not words.all_fit(r"\d+\.(?:0|[1-9]\d{0,3})"):
        return False
    versions = {tuple(map(int, word.split("."))) for word in words.sample}
    minors = {minor for _, minor in versions}
    highest = max(minors)
    is_counted = highest <= MAX_MINOR or 100 <= highest <= MAX_LONG_MINOR or len(minors) >= MANY_MINORS
    if not is_counted or len(str(min(minors))) == len(str(highest)):
        return False
    tens = [(major, minor) for major, minor in versions if minor and minor % 10 == 0]
    return any(
        (major, other) in versions
        for major, minor in tens
        for other in (int(str(minor).rstrip("0")), minor // 10, minor - 1, minor + 1)
    )


class NumberForm(Form):
    type: Literal["number"] = "number"
    plain_dtype: Literal["Int64", "UInt64", "float64"] = "float64"
    decimal: str = "."
    grouping: str = ""
    places: int | None = None  # a fixed count of decimals, where the text has one
    exponent: bool = False  # written 1.25e+03
    pointed: bool = False  # whole numbers are written 5.0
    prefix: str = ""
    suffix: str = ""
    brackets: bool = False  # negative numbers are written (5)
    censored: bool = False  # some cells are limits, such as <0.5 or 90+
    limits: list[str] = []  # those that are written again

    @classmethod
    def read(cls, words: Words, habits: Habits) -> "NumberForm | None":
        marks = decimal_marks(words)
        if not marks:
            return cls._read_censored(words, habits)
        decimal = _choose_mark(words, marks, habits)
        decorated = (
            "\n".join(words[words.contain(rf"[^-\d{decimal}]")].sample) if _are_decorated(words, decimal) else ""
        )
        prefixes, suffixes = (re.findall(each, decorated) for each in (rf"{PREFIX}(?=[-−.,\d])", rf"(?<=\d){SUFFIX}"))
        if len({unit.strip() for unit in prefixes + suffixes}) > 1:
            return None  # amounts in different units are not one scale
        prefix, suffix = (prefixes or [""])[0], (suffixes or [""])[0]
        form = cls(dtype="float64", decimal=decimal, prefix=prefix, suffix=suffix)
        form.grouping = (re.findall(rf"(?<=\d){GROUPING[decimal]}(?=\d)", decorated) or [""])[0]
        form.brackets = bool(decorated) and words.any_contains(r"^\(")
        digits = form._digits(words)
        if digits.all_fit(r"-?\d+"):
            if not _fit_int64(digits):
                return None  # too long to be a quantity
            form.plain_dtype, form.dtype = "Int64", "int64"
        elif digits.contain("[.eEiI]").all():
            form.pointed, form.exponent = True, bool(digits.contain("[eE]").all())
            mantissas = digits.replace("[eE].*", "") if form.exponent else digits
            places = len(mantissas.first.sample[0].partition(".")[2])
            if mantissas.all_fit(rf"-?\d*\.\d{{{min(places, 1000)}}}"):
                form.places = places
        return form

    @classmethod
    def _read_censored(cls, words: Words, habits: Habits) -> "NumberForm | None":
        """Bands, as 0, 1, 2 and 3+ are, or 100+, 500+ and 1,000+, do well as categories."""
        if len(words) <= FEW_WORDS or not words.all_fit(f"{ANY_NUMBER}|{limit_on(ANY_NUMBER)}"):
            return None
        form = cls.read(unmarked(words), habits) if 0 < words.fit(limit_on(ANY_NUMBER)).mean() < 0.5 else None
        return form and form.model_copy(update={"censored": True})

    @classmethod
    def strays(cls, words: Words) -> np.ndarray:
        """Digits with a leading zero are no stray. They show that the column holds codes."""
        return ~words.fit(f"{ANY_NUMBER}|{limit_on(ANY_NUMBER)}|[0-9]+")

    @property
    def is_partly_text(self) -> bool:
        return self.lenient or self.censored

    def parse(self, raw: pd.Series) -> pd.Series:
        if holds_text(raw):
            words, places = Words.indexed(raw)
            number = NUMBER[self.decimal]
            fits = words.fit(f"{number}|{limit_on(number)}" if self.censored else number)
            places, words = self._readable(words, places, fits, "a number"), words[fits]
            digits = nearest_meeting(words, self._digits(unmarked(words))) if self.censored else self._digits(words)
            whole = self.plain_dtype != "float64" and digits.all_fit(r"-?\d+") and _fit_int64(digits)
            raw = by_row(pc.cast(digits.cells, "int64" if whole else "double").to_numpy(), places, raw)
        elif str(raw.dtype).lower().startswith(("float32", "float[")):  # by way of text, 0.1 stays 0.1
            raw = pa.array(raw).cast("string").cast("double").to_pandas().set_axis(raw.index).rename(raw.name)
        if raw.dtype == self.plain_dtype:
            return raw
        if self.plain_dtype != "float64" and (raw.dtype.kind in "iu" or (raw.dropna() % 1 == 0).all()):
            return raw.astype(self.plain_dtype)
        return pd.Series(raw.to_numpy("float64", na_value=np.nan), raw.index, name=raw.name)

    def protected(self, raw: pd.Series, protection: Protection) -> Self:
        units = {name: unit.strip() for name in ("prefix", "suffix") if (unit := getattr(self, name))}
        held = {name: raw.astype(TEXT).str.contains(unit, regex=False, na=False) for name, unit in units.items()}
        rare = {name: "" for name, rows in held.items() if not protection.has_enough(rows.to_numpy())}
        limits = {"limits": self._common_limits(raw, protection) if self.censored else []}
        return super().protected(raw, protection).model_copy(update=rare | limits)

    def restore(self, values: pd.Series) -> pd.Series:
        return self.spell(values) if self.limits and not self.as_text else super().restore(values)

    def typed(self, values: pd.Series) -> pd.Series:
        return values

    def words(self, values: pd.Series) -> pd.Series:
        spec = "," if self.grouping else ""
        if self.places is not None:
            spec += f".{self.places}{'e' if self.exponent else 'f'}"
        numbers = [number + 0 for number in values.tolist()]  # without the sign of a negative zero
        if self.places and not self.exponent and values.abs().max() >= 10.0 ** (FLOAT_DIGITS - self.places):
            numbers = [Decimal(repr(number)) for number in numbers]  # or else 0.1 would end in binary noise
        text = pd.Series([format(number, spec) for number in numbers], dtype=TEXT)
        if not self.pointed:
            text = text.str.removesuffix(".0")
        if self.decimal != "." or self.grouping not in ("", ","):
            text = text.str.translate({ord(","): self.grouping, ord("."): self.decimal})
        if self.prefix or self.suffix or self.brackets:
            amount = self.prefix + text.str.removeprefix("-") + self.suffix
            text = amount.mask(text.str.startswith("-"), "(" + amount + ")" if self.brackets else "-" + amount)
        if self.limits:
            limit_at = dict(zip(self.parse(pd.Series(self.limits, dtype=TEXT)), self.limits))
            text = pd.Series(list(map(limit_at.get, values.tolist(), text)), dtype=TEXT)
        return text

    def _common_limits(self, raw: pd.Series, protection: Protection) -> list[str]:
        """Those that enough people hold, and that are the usual way to write the number that they are read as."""
        words, places = Words.indexed(raw)
        filled, cells = places >= 0, words.cells.to_pandas()
        is_common = protection.rows(filled).is_common(places[filled], len(words))
        by_use = np.argsort(-np.bincount(places[filled], minlength=len(words)), kind="stable")
        is_usual = ~self.parse(cells)[by_use].duplicated().sort_index().to_numpy()
        return sorted(cells[words.fit(limit_on(NUMBER[self.decimal])) & is_common & is_usual])

    def _held(self, values: pd.Series) -> pd.Series:
        return self.spell(values) if self.dtype == "decimal" else values

    def _digits(self, words: Words) -> Words:
        """Words as Python would write the numbers."""
        if _are_decorated(words, self.decimal):
            words = words.replace(rf"{SUFFIX}|{CURRENCY}|{GROUPING[self.decimal]}|[)]|^\+", "").replace("[(−]", "-")
        return words.replace(",", ".").replace("^(.*)-$", r"-\1")


def _are_decorated(words: Words, decimal: str) -> bool:
    return words.any_contains(rf"[^-\d{decimal}]")


def _choose_mark(words: Words, marks: list[str], habits: Habits) -> str:
    """The table's habit, unless the column itself speaks against it. Where neither settles 1,042, the user must."""
    usual = habits.decimal if habits.decimal in marks else marks[0]
    if len(marks) == 1 or habits.decimal_from == "option" or not (marked := words.contain(r"\d[.,]\d")).any():
        return usual
    if words.contain(r"^\W?[$£]\d+,").any():
        return "."
    example = words[marked].sample[0]
    has_comma = bool(re.search(r"\d,\d", example))
    as_thousands = "." if has_comma else ","
    # Fractions that are written to three places would be 800,000, and those that are cut short would be 1,25.
    has_hundreds = words.fit(r"\D*[1-9]\d\d\D*").any()
    looks_grouped = has_hundreds and words.contain(r"[.,]\d\d0").any()
    if looks_grouped and (usual == as_thousands or habits.decimal_from != "numbers"):
        return as_thousands
    is_open = habits.decimal_from == "nothing" and marked.all()
    if looks_grouped or (has_comma and (is_open or (has_hundreds and usual != as_thousands))):
        raise RowmintError(
            f"The column {words.name!r} holds {example!r}, which may be above a thousand or have decimals. "
            "Name the decimal mark with --decimal (decimal= in Python)."
        )
    return usual


def _fit_int64(digits: Words) -> bool:
    long = digits[digits.contain(r"\d{19}")].cells.to_pylist() if digits.any_contains(r"\d{19}") else []
    return all(len(each) <= 20 and abs(int(each)) < 2**63 for each in long)
