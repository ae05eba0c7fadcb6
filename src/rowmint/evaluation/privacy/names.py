"""Names that any generator may invent by chance."""

import pkgutil
from functools import cache
from importlib import import_module

import numpy as np
import pandas as pd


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
    package, names = import_module("faker.providers.person"), set[str]()
    for locale in pkgutil.iter_modules(package.__path__):
        provider = import_module(f"{package.__name__}.{locale.name}").Provider
        for attribute, listed in vars(provider).items():
            if attribute.startswith(("first_", "last_")) and isinstance(listed, tuple | list | dict):
                names.update(name.lower() for name in listed if isinstance(name, str))
    return sorted(names)
