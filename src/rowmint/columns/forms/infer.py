"""Finding a column's form from its dtype or, for text, from its spelling."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import pandas as pd
from pydantic import Field

from rowmint.columns.forms.base import BLANK_WORDS, BooleanForm, Habits, TextForm, holds_text
from rowmint.columns.forms.clocks import ClockForm
from rowmint.columns.forms.dates import DateForm, day_orders
from rowmint.columns.forms.numbers import NumberForm, decimal_marks
from rowmint.errors import RowmintError
from rowmint.privacy import MIN_HOLDERS
from rowmint.sources import Source

MAX_CELL = 100_000
AnyForm = Annotated[TextForm | BooleanForm | NumberForm | DateForm | ClockForm, Field(discriminator="type")]
READERS: list[Any] = [BooleanForm, DateForm, NumberForm, ClockForm]  # each accepts a column's words or declines


def unwrap(raw: pd.Series) -> pd.Series:
    """A pandas categorical as its values."""
    if not isinstance(raw.dtype, pd.CategoricalDtype):
        return raw
    levels = pd.Series(raw.cat.categories)
    levels = levels.convert_dtypes() if raw.hasnans and levels.dtype.kind in "iub" else levels
    return pd.Series(levels.array.take(raw.cat.codes.to_numpy(), allow_fill=True), raw.index, name=raw.name)


def habits_of(table: pd.DataFrame, source: Source) -> Habits:
    """What the reading options say, or else what the table's unambiguous columns show."""
    marks: Counter[Any] = Counter()
    orders: Counter[Any] = Counter()
    for _, raw in table.iloc[:: len(table) // 2000 + 1].items():
        if holds_text(raw) and len(words := _words(raw.astype("str"))):
            for tally, options in ((marks, decimal_marks(words)), (orders, day_orders(words))):
                tally.update(options if len(options) == 1 else [])
    decimal: Any = marks.most_common(1)[0][0] if marks else "," if source.style.delimiter == ";" else "."
    day_first = source.reading.get("day_first")
    if day_first is None and len(orders) == 1:
        [day_first] = orders
    return Habits(source.reading.get("decimal") or decimal, day_first)


def infer_form(raw: pd.Series, habits: Habits, from_file: bool, readers: Sequence[Any] = READERS) -> AnyForm:
    """The form of a column. Text from a file stands for typed values; text in a frame goes back as text."""
    held = raw.cat.categories.dtype if isinstance(raw.dtype, pd.CategoricalDtype) else raw.dtype
    dtype = f"string[{held.storage}]" if isinstance(held, pd.StringDtype) and str(held) != "str" else str(held)
    raw = unwrap(raw)
    present = raw.dropna()
    match pd.api.types.infer_dtype(present):
        case "boolean":
            return BooleanForm(dtype=dtype)
        case "integer" if raw.dtype != object or present.abs().max() < 2**63:
            if DateForm in readers and len(present) and 19_000_101 <= present.min() < present.max() <= 20_991_231:
                form = DateForm.read(_words(present.astype("str")), habits)
                if form:
                    return form.model_copy(update={"dtype": dtype, "holder": "integer"})
            plain_dtype = "UInt64" if len(present) and present.max() >= 2**63 else "Int64"
            return NumberForm.model_validate({"dtype": dtype, "plain_dtype": plain_dtype})
        case "floating" | "mixed-integer-float":
            return NumberForm(dtype=dtype, pointed=True)
        case "decimal":
            places = max([0, *(-value.as_tuple().exponent for value in present[:1000])])
            return NumberForm(dtype="decimal", places=places, pointed=True)
        case "date":
            return DateForm(dtype=dtype, formats=["%Y-%m-%d"], holder="date")
        case "datetime64" | "datetime":
            return _timestamp_form(present, dtype, habits)
        case "timedelta64" | "timedelta":
            return ClockForm(dtype=dtype, days=True)
        case "time":
            return ClockForm(dtype=dtype, holder="time")
    if raw.dtype == object and any(
        isinstance(cell, list | dict | set | bytes) or (hasattr(cell, "shape") and cell.shape)
        for cell in present[:1000]
    ):
        raise RowmintError(f"The column {raw.name!r} holds lists, records or bytes. Flatten it or leave it out.")
    return _text_form(raw.astype("str"), dtype, habits, from_file, readers if holds_text(present) else [])


def _timestamp_form(present: pd.Series, dtype: str, habits: Habits) -> DateForm:
    zones = {str(value.tzinfo) for value in (present if present.dtype == object else present[:1])}
    zone = getattr(present.dtype, "tz", None) or (present.iloc[0].tzinfo if len(present) else None)
    # Written as pandas writes them, which leaves out a clock or fraction that is always zero.
    form = DateForm.read(_words(present.iloc[:: len(present) // 2000 + 1].astype("str")), habits) if zones else None
    form = form or DateForm(dtype=dtype)
    form.formats = [max(form.formats, key=len)]
    return form.model_copy(update={"dtype": dtype, "zone": zone and ("UTC" if len(zones) > 1 else str(zone))})


def _text_form(text: pd.Series, dtype: str, habits: Habits, from_file: bool, readers: Sequence[Any]) -> AnyForm:
    counts = text.value_counts(sort=False)
    cells = pd.Series(counts.index, dtype="str", name=text.name)
    if len(cells) and cells.str.len().max() > MAX_CELL:
        raise RowmintError(f"The column {text.name!r} has a cell of more than {MAX_CELL:,} characters. Leave it out.")
    words, padding = _words(cells), _padding(cells)
    for reader, own in _readings(words, readers):
        if form := reader.read(own, habits):
            blanks = counts[~cells.str.strip().isin(own).to_numpy()]
            if len(blanks) and blanks.max() > text.isna().sum():
                word = blanks.idxmax().strip()
                safe = word.lower() in BLANK_WORDS or (blanks.max() >= MIN_HOLDERS and word.replace(" ", "").isalpha())
                form.blank = word if safe else ""
            form.lenient, form.padding, form.as_text = len(own) < len(words), padding, not from_file
            if not from_file:
                form.dtype = dtype
            elif len(blanks) or text.hasnans:
                form.dtype = {"int64": "Int64", "bool": "boolean"}.get(form.dtype, form.dtype)
            return form
    return TextForm(dtype=dtype, trim=from_file, padding=padding if from_file else ("", ""))


def _readings(words: pd.Series, readers: Sequence[Any]) -> Iterator[tuple[Any, pd.Series]]:
    """Each reader with all the words, and then each without its strays, if those are few among many."""
    if len(words):
        yield from ((reader, words) for reader in readers)
    few = max(3, len(words) / 200)
    for reader in readers if len(words) > 20 else []:
        if reader.strays(words[:50]).mean() < 0.5 and 0 < (strays := reader.strays(words)).sum() <= few:
            yield reader, words[~strays].reset_index(drop=True)


def _words(text: pd.Series) -> pd.Series:
    """The distinct trimmed cells that are not words for "no value"."""
    words = pd.Series(text.dropna().str.strip().unique(), dtype="str", name=text.name)
    return words[~words.str.lower().isin(BLANK_WORDS)].reset_index(drop=True)


def _padding(cells: pd.Series) -> tuple[str, str]:
    """The spaces that every cell has before and after it."""
    before, after = ((cells.str.len() - strip(" ").str.len()).min() for strip in (cells.str.lstrip, cells.str.rstrip))
    return (" " * before, " " * after) if len(cells) else ("", "")
