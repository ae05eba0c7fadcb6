"""Forms: how values are held and written, whatever they mean. Text is typed here, once, for files and frames alike."""

from rowmint.columns.forms.base import BooleanForm, Form, Habits, TextForm, Unreadable
from rowmint.columns.forms.clocks import ClockForm
from rowmint.columns.forms.dates import DateForm
from rowmint.columns.forms.dtypes import unwrap
from rowmint.columns.forms.infer import AnyForm, habits_of, infer_form
from rowmint.columns.forms.numbers import NumberForm

__all__ = [
    "AnyForm",
    "BooleanForm",
    "ClockForm",
    "DateForm",
    "Form",
    "Habits",
    "NumberForm",
    "TextForm",
    "Unreadable",
    "habits_of",
    "infer_form",
    "unwrap",
]
