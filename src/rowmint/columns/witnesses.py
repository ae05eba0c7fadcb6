"""Learning how a column's values are made from a sample in which each value is another person's."""

from typing import Any

import numpy as np
import pandas as pd

from rowmint.columns.observed import Observed, as_text
from rowmint.privacy import Protection

MAX_WITNESSES = 3000  # enough to find every stencil that one value in a few hundred has
SLOTS = 64  # common variants are listed about this many times in all, in proportion to their shares


def witnesses(seen: Observed, protection: Protection) -> pd.Series:
    """Some distinct values as text, each of another person. What many of these have in common, as many people have.

    `protection` is that of the present values.
    """
    rows = np.random.default_rng(0).permutation(len(seen.present))[: 30 * MAX_WITNESSES]
    if protection.person is not None:
        rows = rows[~pd.Series(protection.person[rows]).duplicated().to_numpy()]
    return as_text(seen.present.iloc[rows].drop_duplicates().iloc[:MAX_WITNESSES])


def common_variants(variants: Any, min_holders: int, most: int = SLOTS) -> list[Any]:
    """The variants that enough witnesses have, each listed in proportion to its share."""
    counts = pd.Series(list(variants), dtype=object).value_counts()
    counts = counts[counts >= min_holders].iloc[:most]
    if len(counts) < 2:
        return counts.index.tolist()
    return counts.index.repeat(np.ceil(counts / counts.sum() * most).astype(int)).tolist()
