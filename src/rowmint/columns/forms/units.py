"""A word that follows most of a column's numbers, as in `12 visits` or `5.4 mg/dL`."""

import re
from collections import Counter

from rowmint.columns.forms.words import Words

UNIT = re.compile(r"[\d+]( [^\W\d]\D{0,19})$")


def unit_of(words: Words) -> str:
    """With the space before it, or nothing."""
    endings = Counter(found[1] for word in words.first.sample if (found := UNIT.search(word)))
    return next((unit for unit, count in endings.most_common(1) if count > len(words.first) / 2), "")


def without_unit(words: Words, unit: str) -> Words:
    return words.replace(re.escape(unit) + "$", "") if unit else words
