"""Finding a column's form from its dtype or, for text, from its spelling."""

import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from rowmint.columns.forms.base import BooleanForm, Habits, Sparsity, TextForm
from rowmint.columns.forms.clocks import ClockForm
from rowmint.columns.forms.dates import DateForm
from rowmint.columns.forms.day_order import day_orders
from rowmint.columns.forms.dtypes import dtype_name, holds_text, unwrap
from rowmint.columns.forms.number_patterns import are_versions, decimal_marks
from rowmint.columns.forms.numbers import NumberForm
from rowmint.columns.forms.unread_dates import refuse_unread_dates
from rowmint.columns.forms.words import BLANK_WORDS, FEW_WORDS, SAMPLE_WORDS, Words
from rowmint.errors import RowmintError
from rowmint.privacy import MIN_HOLDERS
from rowmint.sources import Source
from rowmint.sources.cells import NULLABLE, TEXT, to_arrow

MAX_CELL = 100_000
FIRST_MONTH = 1900_01  # the lowest integer that could be a date
MOST_REMARKS = 0.1  # of the rows, and of the distinct values
WORD = r"(?:^|[ (])[A-Za-z][a-z]{2,}(?:$|[ .,:)])|^\D{5,}$"  # which codes lack
REMARK = rf"{WORD}|^\D+$|^~|[?*]$"  # or a sign of doubt
MOST_ANSWERS = 10  # common words among the values, such as "refused" and "89 or older"
AnyForm = Annotated[TextForm | BooleanForm | NumberForm | DateForm | ClockForm, Field(discriminator="type")]
READERS: list[Any] = [BooleanForm, DateForm, NumberForm, ClockForm]  # each accepts a column's words or declines


def habits_of(table: pd.DataFrame, source: Source) -> Habits:
    """What the reading options say, or else what the table's unambiguous columns show."""
    marks: Counter[Any] = Counter()
    orders: Counter[Any] = Counter()
    for _, raw in _spread(table).items():
        if holds_text(raw) and len(words := Words.of(raw)):
            for tally, options in ((marks, decimal_marks(words)), (orders, day_orders(words))):
                tally.update(options if len(options) == 1 else [])
    by_delimiter = "," if source.style.delimiter == ";" else "."
    decimal: Any = marks.most_common(1)[0][0] if marks else by_delimiter
    day_first = source.reading.get("day_first")
    if day_first is None and len(orders) == 1:
        [day_first] = orders
    if given := source.reading.get("decimal"):
        return Habits(given, day_first, "option")
    if not source.is_text:  # its text goes back as text, so a doubt is not worth a question
        return Habits(decimal, day_first)
    if len(marks) == 1:
        return Habits(decimal, day_first, "numbers")
    return Habits(decimal, day_first, "separator" if not marks and source.style.delimiter in ",;" else "nothing")


def infer_form(raw: pd.Series, habits: Habits, from_file: bool, readers: Sequence[Any] | None = None) -> AnyForm:
    """The form of a column. Text from a file stands for typed values; text in a frame goes back as text.

    `readers` are the forms that a column to be learnt may take. Without them it is only being read, so it may take
    any, and dates that cannot be read stay text.
    """
    dtype, values = dtype_name(raw), unwrap(raw)
    allowed = READERS if readers is None else readers
    form = None if values.dtype == TEXT else _typed_form(values.dropna(), dtype, habits, allowed)
    if form is None:
        words = Words.of(values)
        form = _text_form(values, words, dtype, habits, from_file, allowed if holds_text(values) else [])
        if form.type == "text" and DateForm in (readers or []) and len(words) > FEW_WORDS:
            refuse_unread_dates(words)
    if isinstance(raw.dtype, pd.SparseDtype):
        fill_value = raw.dtype.fill_value
        form.sparse = Sparsity(fill_value=None if pd.isna(fill_value) else np.array(fill_value).item())
    return form


def check_cell_lengths(cells: pa.Array, name: Any) -> None:
    if cells.get_total_buffer_size() > MAX_CELL and (pc.max(pc.utf8_length(cells)).as_py() or 0) > MAX_CELL:
        raise RowmintError(
            f"The column {name!r} has a cell of more than {MAX_CELL:,} characters. Leave it out with --drop."
        )


def _typed_form(present: pd.Series, dtype: str, habits: Habits, readers: Sequence[Any]) -> AnyForm | None:
    match pd.api.types.infer_dtype(present):
        case "boolean":
            return BooleanForm(dtype=dtype)
        case "integer" if present.dtype != object or present.abs().max() < 2**63:
            return _integer_form(present, dtype, habits, readers)
        case "floating" | "mixed-integer-float":
            return NumberForm(dtype=dtype, pointed=True)
        case "decimal":
            places = max([0, *(-value.as_tuple().exponent for value in present[:1000] if value.is_finite())])
            return NumberForm(dtype="decimal", places=places, pointed=True)
        case "date":
            return DateForm(dtype=dtype, formats=["%Y-%m-%d"], holder="date")
        case "datetime64" | "datetime":
            return _timestamp_form(present, dtype, habits)
        case "period" if dtype != "object" and DateForm in readers and not _are_classes(present):
            return DateForm(dtype=dtype, holder="period")
        case "timedelta64" | "timedelta":
            return ClockForm(dtype=dtype, days=True, fraction=_fraction(present))
        case "time":
            return ClockForm(dtype=dtype, holder="time", fraction=_fraction(present))
    cells = present[:1000].tolist() if pd.api.types.pandas_dtype(present.dtype).kind == "O" else []
    if cells and all(isinstance(cell, uuid.UUID) for cell in cells):
        return TextForm(dtype="uuid")
    if any(isinstance(cell, list | dict | set | bytes) or getattr(cell, "shape", ()) for cell in cells):
        raise RowmintError(
            f"The column {present.name!r} holds lists, records or bytes. Flatten it, or leave it out with --drop."
        )
    return None


def _integer_form(present: pd.Series, dtype: str, habits: Habits, readers: Sequence[Any]) -> AnyForm:
    low, high = (present.min(), present.max()) if len(present) else (0, 0)
    if DateForm in readers and FIRST_MONTH <= low < high and str(low)[:2] in ("19", "20"):
        words = Words.of(present[:100])
        if words.all_fit(r"(?:19|20)\d\d[01]\d+") and (form := DateForm.read(Words.of(present), habits)):
            return form.model_copy(update={"dtype": dtype, "holder": "integer"})
    return NumberForm(dtype=dtype, plain_dtype="UInt64" if high >= 2**63 else "Int64")


def _timestamp_form(present: pd.Series, dtype: str, habits: Habits) -> DateForm:
    zones = {str(value.tzinfo) for value in (present if present.dtype == object else present[:1])}
    zone = getattr(present.dtype, "tz", None) or (present.iloc[0].tzinfo if len(present) else None)
    # Written as pandas writes them, which leaves out a clock or fraction that is always zero.
    form = DateForm.read(Words.of(_spread(present)), habits) if zones else None
    form = form or DateForm(dtype=dtype)
    form.formats = [max(form.formats, key=len)]
    return form.model_copy(update={"dtype": dtype, "zone": zone and ("UTC" if len(zones) > 1 else str(zone))})


def _are_classes(present: pd.Series) -> bool:
    counts = present.value_counts()
    return len(counts) <= FEW_WORDS and (counts >= MIN_HOLDERS).all()


def _fraction(times: pd.Series) -> int:
    return 6 * bool(Words.of(_spread(times)).contain(r"\.").any())


def _text_form(
    raw: pd.Series, words: Words, dtype: str, habits: Habits, from_file: bool, readers: Sequence[Any]
) -> AnyForm:
    check_cell_lengths(cells := to_arrow(raw), raw.name)
    padding = _padding(cells)
    if len(readers) > 1 and len(words) and are_versions(words):  # unless a number is what the user asked for
        readers = []
    for reader, own in _readings(words, cells, readers):
        if form := reader.read(own, habits):
            blanks = _left_out(cells, own) if words.had_blanks or own is not words else []
            form.blank = _blank_word(blanks, cells.null_count)
            form.lenient, form.padding, form.as_text = len(own) < len(words), padding, not from_file
            if not from_file:
                form.dtype = dtype
            elif blanks or cells.null_count:
                form.dtype = NULLABLE.get(form.dtype, form.dtype)
            return form
    return TextForm(dtype=dtype, trim=from_file, padding=padding if from_file else ("", ""))


def _readings(words: Words, cells: pa.Array, readers: Sequence[Any]) -> Iterator[tuple[Any, Words]]:
    """Each reader with all the words, and then each without its strays, if those are few among many."""
    if len(words):
        yield from ((reader, words) for reader in readers)
    for reader in readers if len(words) > FEW_WORDS else []:
        if reader.strays(words.first).mean() < 0.5 and _are_few(strays := reader.strays(words), words, cells):
            yield reader, words[~strays]


def _are_few(strays: np.ndarray, words: Words, cells: pa.Array) -> bool:
    """There may be more if they are common answers or rare remarks, among values that are no keys or phones."""
    few = max(3, len(words) / 200)
    if strays.sum() <= few:
        return bool(strays.any())
    places = pc.index_in(pc.utf8_trim_whitespace(cells), words.cells).drop_null().to_numpy()
    rows = np.bincount(places, minlength=len(words))
    is_answer = strays & words.contain(WORD) & (rows >= MIN_HOLDERS)
    is_remark = words.contain(REMARK) & (rows < MIN_HOLDERS)
    if is_answer.sum() > MOST_ANSWERS or (strays & ~is_answer & ~is_remark).sum() > few:
        return False
    could_identify = words.fit(r"\+?\d+" if rows.max() == 1 else r"\+?\d{7,}").mean() > 0.5
    others = strays & ~is_answer
    return max(others.mean(), rows[others].sum() / len(places)) <= MOST_REMARKS and not could_identify


def _left_out(cells: pa.Array, words: Words) -> list[str]:
    trimmed = pc.utf8_trim_whitespace(cells.drop_null())
    return trimmed.filter(pc.invert(pc.is_in(trimmed, words.cells))).to_pylist()


def _blank_word(blanks: list[str], empty_cells: int) -> str:
    """The usual way to write a missing value, if it is one that any table may have."""
    for word, count in Counter(blanks).most_common(1):
        if word.lower() in BLANK_WORDS and count > empty_cells:
            return word
    return ""


def _padding(cells: pa.Array) -> tuple[str, str]:
    """The spaces that every cell has before and after it."""
    if len(cells) and (first := cells[0].as_py()) and first == first.strip(" "):
        return "", ""
    lengths = pc.binary_length(cells)
    before, after = (
        pc.min(pc.subtract(lengths, pc.binary_length(trim(cells, " ")))).as_py() or 0
        for trim in (pc.ascii_ltrim, pc.ascii_rtrim)
    )
    return " " * before, " " * after


def _spread(rows: Any) -> Any:
    return rows.iloc[:: len(rows) // SAMPLE_WORDS + 1]
