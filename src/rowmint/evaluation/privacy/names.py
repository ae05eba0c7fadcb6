"""Names that any generator may invent by chance."""

from functools import cache

import numpy as np
import pandas as pd

from rowmint.columns.lexicon import lists, locales


def is_common_name(values: pd.Index) -> np.ndarray:
    """Which values, in lower case, are first or last names on a public list. By itself such a name points to nobody."""
    is_word = np.asarray(~values.str.contains(r"[\d@\s]"))
    return is_word & values.isin(_listed_names()) if is_word.any() else is_word


def recombined(values: pd.Series) -> pd.Series:
    """Of the values that have several words, each one's first word with the rest of another."""
    parts = values.dropna().str.strip().str.lower().str.extract(r"(?s)^(\S+)( .*)$").dropna()
    first, rest = (parts[at].reset_index(drop=True) for at in (0, 1))
    return first + rest.sample(frac=1, random_state=0, ignore_index=True)


@cache
def _listed_names() -> list[str]:
    listed = (lists("person", locale, r"(first|last)_\w*") for locale in locales("person"))
    return sorted({name.lower() for names in listed for name in names})
