"""Dates that no pattern reads. Taken for text, they would come back with their digits drawn at random."""

import re

from rowmint.columns.forms.date_names import LETTER, MONTHS
from rowmint.columns.forms.date_screen import BARE_NUMBER
from rowmint.columns.forms.dates import DateForm
from rowmint.columns.forms.words import Words
from rowmint.errors import RowmintError

MONTH = "|".join([*MONTHS, *(name[:3] for name in MONTHS)])
UNKNOWN_DATE = "|".join(
    [
        r".*\d ?[年년] ?\d+ ?[月월].*",  # in an era's years
        rf"(?:\D+ )?[0-3]?\d\.?[-/ ]{LETTER}{{3,}}\.?[-/ ](?:1[89]|20)\d\d(?:\D.*)?",  # in another language
        rf"(?:(?:{MONTH}) +[0-3]?\d|[0-3]?\d[- ](?:{MONTH}))(?: [\d:.]+)?",  # with no year, as in a system's log
    ]
)
MOSTLY = 0.8
YEARS = range(1800, 2700)  # which takes in the Buddhist calendar's


def refuse_unread_dates(words: Words) -> None:
    first = words.first
    resembles = ~DateForm.strays(first) & first.contain(r"\d{4}") & ~first.fit(BARE_NUMBER)
    if (resembles | first.fit(UNKNOWN_DATE)).mean() > MOSTLY or _follow_a_calendar(words):
        unread = words[DateForm.strays(words)].sample or words.sample
        raise RowmintError(
            f"The column {words.name!r} holds dates, but some, such as {unread[0]!r}, cannot be read. Write them "
            "as 2024-01-31, or keep them as they are with --column NAME=category."
        )


def _follow_a_calendar(words: Words) -> bool:
    """Whether each word has a year, a day of up to 31, and a month: a number up to 12, or one of a dozen wordings."""
    wordings = {re.sub(r"\d+", "0", word) for word in words.sample}
    if len(wordings) > len(MONTHS) or not all(" " in wording for wording in wordings):
        return False
    numbers = [sorted(map(int, re.findall(r"\d{1,5}", word))) for word in words.sample]
    if not all(len(each) > 1 and each[-1] in YEARS and each[0] > 0 for each in numbers):
        return False
    has_names = len(wordings) >= len(MONTHS) / 2 and all(len(each) == 2 for each in numbers)
    has_months = has_names or all(len(each) == 3 and each[0] <= len(MONTHS) for each in numbers)
    return has_months and 28 <= max(each[-2] for each in numbers) <= 31
