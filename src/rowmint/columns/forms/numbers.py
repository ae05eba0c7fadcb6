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
from rowmint.columns.forms.limits import are_limits, just_meeting, unmarked
from rowmint.columns.forms.magnitudes import cut_short, in_full, magnitudes_of, without_magnitude
from rowmint.columns.forms.number_patterns import (
    CURRENCY,
    CUT_SHORT,
    GROUPING,
    LIMIT,
    NUMBER,
    PREFIX,
    SUFFIX,
    choose_mark,
    decimal_marks,
)
from rowmint.columns.forms.units import Unit, without_unit
from rowmint.columns.forms.words import FEW_WORDS, Words, by_row
from rowmint.privacy import Protection
from rowmint.sources.cells import TEXT

FLOAT_DIGITS = 15  # that a float holds exactly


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
    unit: Unit | None = None  # one that is not among the well-known suffixes
    brackets: bool = False  # negative numbers are written (5)
    censored: bool = False  # some cells are limits, such as <0.5 or 90+
    limits: list[str] = []  # the commonest of them, which are written again
    magnitudes: list[str] = []  # letters for thousands and more, as in $56.7M

    @classmethod
    def read(cls, words: Words, habits: Habits) -> "NumberForm | None":
        marks, is_varied = decimal_marks(words), len(words) > FEW_WORDS
        if not marks:
            readers = [cls._read_censored, cls._read_cut_short, cls._read_with_unit] if is_varied else []
            return next(filter(None, (read(words, habits) for read in readers)), None)
        decimal = choose_mark(words, marks, habits)
        decorated = (
            "\n".join(words[words.contain(rf"[^-\d{decimal}]")].sample) if _are_decorated(words, decimal) else ""
        )
        prefixes, suffixes = (re.findall(each, decorated) for each in (rf"{PREFIX}(?=[-−.,\d])", rf"(?<=\d){SUFFIX}"))
        if len({unit.strip() for unit in prefixes + suffixes}) > 1:
            return None  # amounts in different units are not one scale
        prefix, suffix = (prefixes or [""])[0], (suffixes or [""])[0]
        form = cls(dtype="float64", decimal=decimal, prefix=prefix, suffix=suffix)
        if groupings := re.findall(rf"(?<=\d){GROUPING[decimal]}(?=\d)", decorated):
            grouped, unbroken = (words.contain(each).sum() for each in (rf"\d{GROUPING[decimal]}\d", r"^\D*\d{4}"))
            form.grouping = groupings[0] if grouped >= unbroken else ""
        form.brackets = bool(decorated) and words.any_contains(r"^\(")
        digits = form._digits(words)
        if digits.all_fit(r"-?\d+"):
            if not _fit_int64(digits):
                return None  # too long to be a quantity
            form.plain_dtype, form.dtype = "Int64", "int64"
        elif digits.contain("[.eEiI]").all():
            form.pointed, form.exponent = True, bool(digits.contain("[eE]").all())
            form.places = _fixed_places(digits.replace("[eE].*", "") if form.exponent else digits)
        elif digits.any_contains(r"\.\d+0$"):  # as in 38.50, beside whole numbers without a point
            form.places = _fixed_places(digits[digits.contain("[.eEiI]")])
        return form

    @classmethod
    def _read_censored(cls, words: Words, habits: Habits) -> "NumberForm | None":
        if not any(words.all_fit(f"{NUMBER[mark]}|{LIMIT[mark]}") for mark in ".,"):
            return None
        is_limit = words.fit("|".join(LIMIT.values()))
        if not are_limits(words[is_limit], len(words)) or not (form := cls.read(unmarked(words), habits)):
            return None
        if form.plain_dtype == "float64" and (others := cls.read(words[~is_limit], habits)):
            form.places, form.pointed = others.places, others.pointed  # a limit is often rounder than they are
        return form.model_copy(update={"censored": True})

    @classmethod
    def _read_cut_short(cls, words: Words, habits: Habits) -> "NumberForm | None":
        marks = [mark for mark in ".," if words.all_fit(f"{NUMBER[mark]}|{CUT_SHORT[mark]}")]
        if not marks or not decimal_marks(bare := without_magnitude(words)) or not (form := cls.read(bare, habits)):
            return None
        magnitudes = magnitudes_of(words, are_money=bool(form.prefix))
        if not magnitudes or form.suffix or form.decimal not in marks:
            return None
        return cls(dtype="float64", decimal=form.decimal, prefix=form.prefix, magnitudes=magnitudes)

    @classmethod
    def _read_with_unit(cls, words: Words, habits: Habits) -> "NumberForm | None":
        form = cls.read(unit.taken_from(words), habits) if (unit := Unit.of(words)) else None
        return form.model_copy(update={"unit": unit}) if form and not form.suffix else None

    @classmethod
    def strays(cls, words: Words) -> np.ndarray:
        """Digits with a leading zero are no stray. They show that the column holds codes."""
        words = without_unit(words, Unit.of(words))
        is_number = words.fit(f"{NUMBER['.']}|{NUMBER[',']}|[0-9]+")
        mark = max(".,", key=lambda mark: words.fit(NUMBER[mark]).sum())
        return ~(is_number | words.fit(LIMIT[mark]))

    @property
    def is_partly_text(self) -> bool:
        return self.lenient or self.censored or self.unit is not None

    def without_text(self) -> Self:
        return super().without_text().model_copy(update={"censored": False, "unit": None})

    def parse(self, raw: pd.Series) -> pd.Series:
        if holds_text(raw):
            words, places = Words.indexed(raw)
            words = without_unit(words, self.unit)
            fits = words.fit(self._pattern)
            places, digits = self._readable(words, places, fits, "a number"), self._meant(words[fits])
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
        signs = {name: sign.strip() for name in ("prefix", "suffix") if (sign := getattr(self, name))}
        rare = {name: "" for name, sign in signs.items() if not protection.has_enough(_contains(raw, sign))}
        limits = {"limits": self._common_limits(raw, protection) if self.censored else []}
        has_unit = self.unit and protection.has_enough(_contains(raw, self.unit.ending))
        unit = {} if has_unit else {"unit": None}
        return super().protected(raw, protection).model_copy(update=rare | limits | unit)

    def restore(self, values: pd.Series) -> pd.Series:
        return self.spell(values) if (self.limits or self.unit) and not self.as_text else super().restore(values)

    def typed(self, values: pd.Series) -> pd.Series:
        return values

    def words(self, values: pd.Series) -> pd.Series:
        spec = "," if self.grouping else ""
        if self.places is not None:
            spec += f".{self.places}{'e' if self.exponent else 'f'}"
        numbers = [number + 0 for number in values.tolist()]  # without the sign of a negative zero
        if self.places and not self.exponent and values.abs().max() >= 10.0 ** (FLOAT_DIGITS - self.places):
            numbers = [Decimal(repr(number)) for number in numbers]  # or else 0.1 would end in binary noise
        parts = [cut_short(number, self.magnitudes) for number in numbers] if self.magnitudes else []
        text = pd.Series([format(number, spec) for number in [left for left, _ in parts] or numbers], dtype=TEXT)
        if not self.pointed:
            text = text.str.removesuffix("." + "0" * (self.places or 1))
        if parts:
            text += [letters for _, letters in parts]
        if self.decimal != "." or self.grouping not in ("", ","):
            text = text.str.translate({ord(","): self.grouping, ord("."): self.decimal})
        if self.prefix or self.suffix or self.brackets:
            amount = self.prefix + text.str.removeprefix("-") + self.suffix
            text = amount.mask(text.str.startswith("-"), "(" + amount + ")" if self.brackets else "-" + amount)
        if self.unit:
            text = self.unit.put_after(text)
        if self.limits:
            limit_at = dict(zip(self.parse(pd.Series(self.limits, dtype=TEXT)), self.limits))
            text = pd.Series(list(map(limit_at.get, values.tolist(), text)), dtype=TEXT)
        return text

    @property
    def _pattern(self) -> str:
        grammars = [(NUMBER, True), (LIMIT, self.censored), (CUT_SHORT, self.magnitudes)]
        return "|".join(grammar[self.decimal] for grammar, is_used in grammars if is_used)

    def _meant(self, words: Words) -> Words:
        """The digits of the numbers that words stand for."""
        bare = unmarked(words) if self.censored else words
        digits = in_full(bare, self._digits(without_magnitude(bare))) if self.magnitudes else self._digits(bare)
        return just_meeting(words, digits) if self.censored else digits

    def _common_limits(self, raw: pd.Series, protection: Protection) -> list[str]:
        """Those that enough people hold, and that are the usual way to write the number that they are read as."""
        words, places = Words.indexed(raw)
        filled, cells = places >= 0, words.cells.to_pandas()
        is_common = protection.rows(filled).is_common(places[filled], len(words))
        by_use = np.argsort(-np.bincount(places[filled], minlength=len(words)), kind="stable")
        is_usual = ~self.parse(cells)[by_use].duplicated().sort_index().to_numpy()
        is_limit = without_unit(words, self.unit).fit(LIMIT[self.decimal])
        return sorted(cells[is_limit & is_common & is_usual])

    def _held(self, values: pd.Series) -> pd.Series:
        return self.spell(values) if self.dtype == "decimal" else values

    def _digits(self, words: Words) -> Words:
        """Words as Python would write the numbers."""
        if _are_decorated(words, self.decimal):
            words = words.replace(rf"{SUFFIX}|{CURRENCY}|{GROUPING[self.decimal]}|[)]|^\+", "").replace("[(−]", "-")
        return words.replace(",", ".").replace("^(.*)-$", r"-\1")


def _contains(raw: pd.Series, text: str) -> np.ndarray:
    return raw.astype(TEXT).str.contains(text, regex=False, na=False).to_numpy()


def _are_decorated(words: Words, decimal: str) -> bool:
    return words.any_contains(rf"[^-\d{decimal}]")


def _fixed_places(digits: Words) -> int | None:
    places = len(digits.first.sample[0].partition(".")[2])
    return places if digits.all_fit(rf"-?\d*\.\d{{{min(places, 1000)}}}") else None


def _fit_int64(digits: Words) -> bool:
    long = digits[digits.contain(r"\d{19}")].cells.to_pylist() if digits.any_contains(r"\d{19}") else []
    return all(len(each) <= 20 and abs(int(each)) < 2**63 for each in long)
