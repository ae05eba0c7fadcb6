"""The words in dates: months, weekdays and the halves of the day, in any language."""

import re
from functools import cache, cached_property
from itertools import product

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel

from rowmint.columns.forms.words import Words, cased_like

Table = tuple[str, ...]

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
HALVES = ("AM", "PM")
ENGLISH = {"months": MONTHS, "weekdays": WEEKDAYS, "halves": HALVES}
ENGLISH_KEYS = {name[:length].lower() for name in MONTHS + WEEKDAYS for length in (3, None)}
OTHER_HALVES = [("a.m.", "p.m."), ("a. m.", "p. m."), ("上午", "下午"), ("午前", "午後"), ("오전", "오후")]
# Those that name their months. Loading all of CLDR's would take seconds.
LANGUAGES = "en_GB es fr de pt it nl sv da nb fi pl cs sk hu ro hr sl ru uk bg sr el tr id ms lt lv et ca ar he hi"
LETTER = r"[^\d\s.,:/\-+\[\]()'’_]"
NAME = rf"{LETTER}+(?:\.(?=[ ,-]))?"  # with the dot of an abbreviation
QUARTER = r"(?:19|20)\d\d[-/ ]?Q[1-4]|Q[1-4][-/ ]?(?:19|20)\d\d"
ORDINAL = r"(\d)(?:st|nd|rd|th|er)\b"
MAX_NAMES = 40  # months, weekdays and a few words between them


class Names(BaseModel):
    """Each list is empty unless the column spells those words otherwise than `strftime` does in English."""

    months: list[str] = []
    weekdays: list[str] = []
    halves: list[str] = []
    ordinal: bool = False  # written "5th"

    @classmethod
    def find(cls, words: Words) -> "Names":
        if words.all_fit(QUARTER):
            return cls(months=[f"Q{month // 3 + 1}" for month in range(12)])
        outlines = pc.unique(words.replace(ORDINAL, r"\1").replace(r"\d+", "0").cells).to_pylist()
        seen = {_key(name): name for outline in outlines for name in re.findall(NAME, outline)}
        if not seen or len(seen) > MAX_NAMES:
            return cls()
        text = "\n".join(outlines)
        before_clock = re.findall(NAME, re.sub(r"0:0.*", "", text))  # what follows a clock is its zone
        is_english = all(len(key) < 3 or key in ENGLISH_KEYS for key in map(_key, before_clock))
        months = _spelled(_tables("months", is_english), seen, MONTHS)
        others = {key: name for key, name in seen.items() if name not in months}
        halves = [pair for pair in [*OTHER_HALVES, ("am", "pm")] if re.search(_any_of(pair), text) and "0:0" in text]
        return cls(
            months=months,
            weekdays=_spelled(_tables("days", is_english), others, WEEKDAYS),
            halves=list(halves[0]) if halves else [],
            ordinal=bool(words.contain(ORDINAL).mean() > 0.5),
        )

    def in_english(self, words: Words) -> Words:
        words = words.replace(ORDINAL, r"\1").replace("[\u00a0\u202f]", " ")  # browsers put one before PM
        if not self._english:
            return words
        names = re.compile(_any_of(tuple(self._english)), re.IGNORECASE)
        cells = [
            names.sub(lambda name: self._english.get(name[0].lower(), ""), word) for word in words.cells.to_pylist()
        ]
        return Words(pa.array(cells, pa.large_string()), words.name)

    @cached_property
    def _english(self) -> dict[str, str]:
        """A name that stands for several months, as a quarter does, is read as the first of them."""
        pairs = [pair for kind, english in ENGLISH.items() for pair in zip(getattr(self, kind), english)]
        return {name.lower(): english for name, english in reversed(pairs)}


def _key(name: str) -> str:
    return name.rstrip(".").lower()


def _any_of(names: Table) -> str:
    longest_first = sorted(names, key=len, reverse=True)
    return rf"(?<![^\W\d_])(?:{'|'.join(map(re.escape, longest_first))})(?![^\W\d_])"


def _spelled(tables: list[Table], seen: dict[str, str], english: Table) -> list[str]:
    """The table that has most of the names that were seen, with those as they were written."""
    table = max(tables, key=lambda names: len(seen.keys() & {_key(name) for name in names if len(name) > 1}))
    found = [seen[_key(name)] for name in table if _key(name) in seen and len(name) > 1]
    if all(name in english or name in (each[:3] for each in english) for name in found):
        return []
    case = cased_like(found[0])
    dotted = any(name.endswith(".") for name in found)
    return [seen.get(_key(name), case(name if dotted else name.rstrip("."))) for name in table]


@cache
def _tables(kind: str, only_english: bool) -> list[Table]:
    english = MONTHS if kind == "months" else WEEKDAYS
    tables = [english, tuple(name[:3] for name in english)]
    if only_english:
        return tables
    from babel import Locale

    languages = LANGUAGES.split() + (["zh", "ja", "ko"] if kind == "days" else [])
    for language, context, width in product(languages, ["format", "stand-alone"], ["wide", "abbreviated"]):
        numbered = getattr(Locale(*language.split("_")), kind)[context][width]
        names = tuple(numbered[number] for number in sorted(numbered))
        tables += [names, tuple(name[:3] for name in names)]  # as C libraries and spreadsheets shorten them
    return [table for table in dict.fromkeys(tables) if len(set(table)) == len(english)]
