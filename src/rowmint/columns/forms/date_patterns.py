"""Finding the `strptime` patterns that a column's dates are written in, and reading by them."""

import re
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import pandas as pd

from rowmint.columns.forms.date_names import HALVES, LETTER, MONTHS, WEEKDAYS
from rowmint.columns.forms.words import Words

MAX_PATTERNS = 4  # in one column
MAX_MISSES = 8  # words that no pattern reads, after which the search ends

# A word's outline has 0 for each digit and a directive for each name. These are the dates among the outlines.
_GAP = rf"(?:[-/., ]|{LETTER}{{1,4}}[ .])*"  # punctuation and joining words such as "de"
_SHORT_YEAR = "'?(?!(?<= )00:)(00)"  # and not the hour of a date that has no year
DATES = [
    (r"(0000)([-/.:_ ]|\. )(00?)\2(00?)", ["%Y %m %d"]),
    (r"(00?)([-/. ]|\. )(00?)\2(0000)", ["%m %d %Y", "%d %m %Y"]),
    (r"(00?)([-/.])(00?)\2(00)", ["%m %d %y", "%d %m %y"]),
    (r"(0000) ?[年년] ?(00?) ?[月월] ?(00?) ?[日일号]", ["%Y %m %d"]),
    (r"(00) ?[年년] ?(00?) ?[月월] ?(00?) ?[日일号]", ["%y %m %d"]),
    (r"(0000) ?[年년] ?(00?) ?[月월]", ["%Y %m"]),
    (rf"(00?){_GAP}%[bB]{_GAP}(0000)", ["%d %Y"]),
    (rf"(00?){_GAP}%[bB]{_GAP}{_SHORT_YEAR}", ["%d %y"]),
    (rf"%[bB]{_GAP}(00?)[-/., ]+(?:00?:00\S* (?:\S+ )?)?(0000)", ["%d %Y"]),  # C's ctime has the year last
    (rf"%[bB]{_GAP}(00?)[-/., ]+{_SHORT_YEAR}", ["%d %y"]),
    (rf"(0000){_GAP}%[bB]{_GAP}(00?)", ["%Y %d"]),
    (rf"%[bB]{_GAP}(0000)", ["%Y"]),
    (rf"(0000){_GAP}%[bB]", ["%Y"]),
    (r"%[bB]-(00)", ["%y"]),
    (r"(0000)[-/M](00)", ["%Y %m"]),
    (r"(00)[-/](0000)", ["%m %Y"]),
    (r"(0000)[- ]?W(00)-?(0)", ["%G %V %u"]),
    (r"(0000),?[- ]?(?:[CK]?W|[Ww](?:ee)?k) ?(00?)", ["%G %V"]),
    (r"(?:[CK]?W|[Ww](?:ee)?k) ?(00?),?[-/ ](0000)", ["%V %G"]),
    (r"(0000)(00)(00)(00)(00)(00)((?:000){1,3})", ["%Y %m %d %H %M %S %f"]),
    (r"(0000)(00)(00)(00)(00)(00)(?:\.(0+))?", ["%Y %m %d %H %M %S %f"]),
    (r"(0000)(00)(00)(00)(00)?", ["%Y %m %d %H %M"]),
    (r"(0000)(00)(00)?", ["%Y %m %d"]),
    (r"(00)(00)(0000)", ["%m %d %Y", "%d %m %Y"]),
]
CLOCKS = [
    r"(00?):(00)(?::(00)(?:[.,](0+))?)?",
    r"(00?)[.h-](00)(?:[.m-](00)(?:[.,](0+))?s?)?",
    r"(00?) ?[時时点시] ?(00?) ?[分분](?: ?(00?) ?[秒초])?",
    r"(00)(00)(00)?(?:[.,](0+))?",
]
BEFORE = r"\[?(?:%[aA][.,]? +(?:de[nr] )?)?"
BETWEEN = rf"(?:[T:_-]|(?: ?(?:[-,.@]|\(?%[aA]\)?|%p|{LETTER}{{1,4}}\.?(?= )))* *)"
AFTER_DATE = r"\.?(?:,? ?\(?%[aA]\)?| ?(?:г|р|r|года|року)\.?)?\]?"
AFTER_CLOCK = rf"(?: ?%p)?(?: ?{LETTER}{{1,4}})?(?: ?[-+]00:?00)?\]?"
DIRECTIVES = {
    **{name[:3].lower(): "%b" for name in MONTHS},
    **{name.lower(): "%B" for name in MONTHS},
    **{name[:3].lower(): "%a" for name in WEEKDAYS},
    **{name.lower(): "%A" for name in WEEKDAYS},
    **{name.lower(): "%p" for name in HALVES},
}


def find_patterns(words: Words, day_first: bool) -> tuple[list[str], np.ndarray]:
    """Guess a pattern on one word, try it on all, and go on with the words that are left. Also gives the unread."""
    counts: dict[str, int] = {}
    unread, missed = np.ones(len(words), bool), np.zeros(len(words), bool)
    while (unread & ~missed).any() and len(counts) < MAX_PATTERNS and missed.sum() < MAX_MISSES:
        at = int((unread & ~missed).argmax())
        guesses = sorted(_guesses(words.cells[at].as_py()), key=lambda each: is_day_first(each) != day_first)
        read = {guess: ~np.isnat(read_times(words[unread], [guess])) for guess in guesses}
        own = unread[:at].sum()
        best = max((guess for guess in guesses if read[guess][own]), key=lambda each: read[each].sum(), default=None)
        if best is None:
            missed[at] = True
        else:
            counts[best] = read[best].sum()
            unread[unread] = ~read[best]
    return sorted(counts, key=lambda each: ("%M" not in each, -counts[each])), unread  # midnight may be unwritten


def is_day_first(pattern: str) -> bool | None:
    """None for a pattern that cannot be mistaken for one with the day and the month swapped."""
    order = re.match(r"(?:[^%]|%[aA])*%([dm])[^%]*%[dm]", pattern)
    return order and order[1] == "d"


def _guesses(word: str) -> list[str]:
    named = re.sub("[A-Za-z]+", lambda name: DIRECTIVES.get(name[0].lower(), name[0]), word.replace("%", "?"))
    guesses = [_filled(named, fields) for fields in _layouts(re.sub("[0-9]", "0", named))]
    if "may" in word.lower():  # which is its own abbreviation
        guesses = [guess.replace("%B", month) for guess in guesses for month in ("%b", "%B")]
    return guesses


@lru_cache(maxsize=256)
def _layouts(outline: str) -> list[dict[tuple[int, int], str]]:
    """Each way to read an outline: the directive for each span of digits."""
    layouts = []
    for date, orders in DATES:
        if found := re.match(rf"{BEFORE}{date}", outline):
            for clock in _clocks(outline, found, has_day="%d" in orders[0]):
                layouts += [dict(zip(_digit_spans(found), order.split())) | clock for order in orders]
    return layouts


def _clocks(outline: str, date: re.Match[str], has_day: bool) -> Iterator[dict[tuple[int, int], str]]:
    """Each way to read the rest of an outline, given its date."""
    units = ["%I" if "%p" in outline else "%H", "%M", "%S", "%f"]
    if re.compile(AFTER_DATE).fullmatch(outline, date.end()):
        inner = re.search(rf"(?<= ){CLOCKS[0]}(?= )", date[0])
        yield dict(zip(_digit_spans(inner), units)) if inner else {}
    elif has_day and not outline.startswith("0", date.end()):
        # Without a full year or a colon, a row of pairs of digits is more likely a phone number.
        for clock in CLOCKS if re.search("0000|%[bB]|[年년]", date[0]) else CLOCKS[:1]:
            if found := re.compile(f"{BETWEEN}{clock}{AFTER_CLOCK}").fullmatch(outline, date.end()):
                yield dict(zip(_digit_spans(found), units))


def _digit_spans(found: re.Match[str]) -> list[tuple[int, int]]:
    return [found.span(at) for at, group in enumerate(found.groups(), 1) if group and group.startswith("0")]


def _filled(word: str, fields: dict[tuple[int, int], str]) -> str:
    for (start, end), directive in sorted(fields.items(), reverse=True):
        word = word[:start] + directive + word[end:]
    return re.sub(" +", " ", word)


def read_times(words: Words, patterns: list[str]) -> np.ndarray:
    """Each word by the first pattern that reads it, or NaT."""
    times, cells = np.full(len(words), np.datetime64("NaT", "us")), words.cells.to_numpy(zero_copy_only=False)
    for pattern in patterns:
        if (left := np.isnat(times)).any():
            texts = cells[left]
            if "%V" in pattern and "%u" not in pattern:  # a week stands for its Monday
                texts, pattern = texts + "|1", pattern + "|%u"
            read = pd.to_datetime(texts, format=pattern, errors="coerce", cache=False, utc=True)
            times[left] = read.as_unit("us").asi8.view("datetime64[us]")
    return times
