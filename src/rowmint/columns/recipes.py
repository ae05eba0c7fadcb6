"""Text from recipes such as "{last}, {first}"."""

import string
from collections.abc import Callable
from functools import cache

import numpy as np
import pandas as pd


def fill(recipes: np.ndarray, part: Callable[[str], np.ndarray]) -> np.ndarray:
    """Each row's recipe, filled in. `part` gives a field's text for all the rows, and is asked once for each field."""
    part = cache(part)
    text = np.full(len(recipes), "", object)
    for recipe, rows in pd.Series(recipes).groupby(recipes).indices.items():
        for literal, field, _, _ in string.Formatter().parse(str(recipe)):
            text[rows] += literal + part(field)[rows].astype(object) if field else literal
    return text


def escaped(literal: str) -> str:
    return literal.replace("{", "{{").replace("}", "}}")


def initials(names: np.ndarray) -> np.ndarray:
    return names.astype("U1")
