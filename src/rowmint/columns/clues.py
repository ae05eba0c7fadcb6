"""What a column's header and values hint at, for the search for who the people are."""

import re

import numpy as np
import pandas as pd

from rowmint.columns.base import Column
from rowmint.columns.codes import CODE_WORD, unevenness
from rowmint.columns.datetime import Datetime
from rowmint.columns.forms import ClockForm
from rowmint.columns.forms.words import among
from rowmint.columns.identifier import UUID, Identifier
from rowmint.columns.number import Number
from rowmint.columns.observed import Observed, Ranked
from rowmint.columns.sentinels import find_sentinels
from rowmint.columns.vocabulary import IDENTIFIERS, MEASURES, NUMBERED, PEOPLE, PLACES, THINGS, TIMES
from rowmint.privacy import Protection
from rowmint.privacy.clues import Clue, Hint

SEXES = [{"f", "m"}, {"w", "m"}, {"female", "male"}, {"woman", "man"}, {"women", "men"}, {"girl", "boy"}]
LONG = 100_000  # evenly spread numbers from here on are serial numbers, however sparse
LONG_PART, RUN = re.compile(r"[A-Za-z\d]{12,}"), re.compile(r"\d+|[a-z]+|[A-Z][a-z]{2,}|[A-Z]+")
MIN_OPAQUE_RUNS = 6  # a code that someone made up has fewer between two separators


def clue_of(seen: Observed, kind: type[Column]) -> Clue:
    is_quantity = seen.form.type in ("number", "date", "clock")
    is_code = not seen.is_target and _is_code(seen, kind)
    return Clue(
        seen.name,
        _codes(seen, kind, is_quantity),
        kind.reveals(seen) or _hint(seen, kind, is_code),
        is_quantity,
        is_code,
        is_code and seen.is_text and seen.share(_is_opaque) > 0.8,
    )


def _codes(seen: Observed, kind: type[Column], is_quantity: bool) -> np.ndarray:
    """Sentinels tell nobody apart, so they count as missing."""
    ranks, distinct = seen.ranked
    codes = np.full(len(seen.values), -1, np.int32)
    codes[seen.is_present] = ranks if is_quantity else pd.factorize(ranks)[0]
    if kind is Number and (sentinels := find_sentinels(seen.ranked, Protection())):
        return among(~np.isin(distinct, sentinels), codes).astype(np.int32)
    return codes


def _words(seen: Observed) -> list[str]:
    """The header's words in the singular, with a known word at the end set apart: `userid`, `birthplace`."""
    words = []
    for word in seen.header:
        ending = next((each for each in ("id", "code", "number", "place") if word.endswith(each)), "")
        is_one_word = word in PLACES or (ending == "id" and not _could_be_id(word.removesuffix("id"), seen))
        words += [word] if is_one_word else [word.removesuffix(ending), ending]
    return [word.removesuffix("s") if word.removesuffix("s") in PEOPLE | THINGS else word for word in words if word]


def _could_be_id(stem: str, seen: Observed) -> bool:
    """Many words merely end in "id". After an unknown stem, the spelling and the values must both bear it out."""
    if not stem or stem.removesuffix("s") in PEOPLE | THINGS:
        return True
    if len(stem) > 1 and stem.endswith(("a", "o")):  # it makes one sound with the i: `paid`, `thyroid`
        return False
    if not seen.is_whole or seen.cardinality < 3:
        return True
    numbers, counts = seen.ranked.distinct.astype(float), np.bincount(seen.ranked.codes)
    return bool(numbers[0] >= LONG or (np.median(np.diff(numbers)) == 1 and not _is_bell(counts)))


def _hint(seen: Observed, kind: type[Column], is_code: bool) -> Hint | None:
    words = _words(seen)
    is_numbered = bool((IDENTIFIERS | NUMBERED) & {*words[:1], *words[-1:]})
    subject = [word for word in words if word not in IDENTIFIERS | NUMBERED | {"name"}][-1:]
    if _is_sex(seen):
        return "sex"
    if isinstance(seen.form, ClockForm) and seen.form.leads_with != "hours":
        return None  # a stopwatch tells how long something took, and not when
    if kind is Datetime:
        return "calendar" if _fills_range(seen.ranked.distinct.astype(float)) else "date"
    if TIMES & set(subject):
        return "time"
    if (THINGS | PLACES) & set(subject):
        return "thing"
    if is_code and PEOPLE & set(subject) and (is_numbered or (seen.header == subject and seen.cardinality >= 20)):
        return "person"
    if is_code and IDENTIFIERS & {*words[:1], *words[-1:]}:
        return "identifier"
    if seen.is_text and np.mean([len(each.split()) for each in seen.examples] or [0]) >= 2.5:
        return "label"
    return None


def _is_sex(seen: Observed) -> bool:
    if not 2 <= seen.cardinality <= 5:
        return False
    values = {each.lower() for each in seen.examples}
    return seen.header[-1:] in (["sex"], ["gender"], ["female"], ["male"]) or any(pair <= values for pair in SEXES)


def _is_code(seen: Observed, kind: type[Column]) -> bool:
    """Whether the values look made to tell things apart, and not to measure or to describe them."""
    if kind is Identifier:
        return True
    words = _words(seen)
    if not Identifier.can_hold(seen) or MEASURES & set(words):
        return False
    # After an unknown stem, as in `subjid`, the ending alone makes no code.
    is_guess = words[-1:] == ["id"] != seen.header[-1:] and words[-2] not in PEOPLE | THINGS
    if ((IDENTIFIERS | NUMBERED) & set(words[-1:]) and not is_guess) or (
        seen.is_whole and len(words) == 1 and seen.header[0] in PEOPLE
    ):
        return True
    if seen.is_text:
        return seen.share(CODE_WORD.fullmatch) > 0.8
    return bool((np.diff(seen.ranked.codes) >= 0).all()) or _are_serial_numbers(seen.ranked)


def _is_opaque(value: str) -> bool:
    """A UUID, a hash or the like: it keeps changing between digits, capitals and small letters."""
    runs = max((len(RUN.findall(part)) for part in LONG_PART.findall(value)), default=0)
    return runs >= MIN_OPAQUE_RUNS or bool(UUID.fullmatch(value))


def _are_serial_numbers(numbers: Ranked) -> bool:
    """Serial numbers lie evenly over their range, and are dense or long. A measure thins out towards its ends."""
    distinct, counts = numbers.distinct.astype(float), np.bincount(numbers.codes)
    if len(distinct) < 3 or not 0 <= distinct[0] < distinct[-1]:  # floats may not tell huge integers apart
        return False
    if unevenness(distinct) > max(0.1, 1.4 / len(distinct) ** 0.5):  # the second is Kolmogorov's test at 4%
        return False
    return bool(distinct[0] >= LONG or (_fills_range(distinct) and not _is_bell(counts)))


def _is_bell(counts: np.ndarray) -> bool:
    """Whether neighbouring values are about as frequent, as those of a measure are."""
    return bool(np.square(np.diff(counts)).mean() < counts.var())


def _fills_range(distinct: np.ndarray) -> bool:
    """Whether a quarter or more of the steps from the lowest value to the highest are taken."""
    return len(distinct) > 1 and np.ptp(distinct) < 4 * len(distinct) * np.diff(np.sort(distinct)).min()
