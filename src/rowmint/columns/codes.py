"""Whether values are codes, which name things, and neither amounts nor words."""

import re

import numpy as np

from rowmint.columns.observed import Observed
from rowmint.columns.vocabulary import IDENTIFIERS, MEASURES, POSTCODES

CODE_WORD = re.compile(r"\S*\d\S*")
MIN_CODES = 20  # fewer values are all kept as they are, whatever their kind
REPEATED = 0.6  # the share of the rows whose value is in three rows or more
DENSE = 0.5  # numbers that fill more of their range count or measure something
NARROW = 0.02  # numbers that differ by less than this share of their size have a prefix in common


def are_codes(seen: Observed) -> bool:
    if not seen.is_whole or seen.is_target or seen.cardinality < MIN_CODES or seen.lowest < 0:
        return False
    if seen.highest >= 100 and (POSTCODES & set(seen.header) or (IDENTIFIERS | {"code"}) & set(seen.header[-1:])):
        return not (MEASURES - POSTCODES) & set(seen.header)
    return not MEASURES & set(seen.header) and _look_assigned(seen.present.to_numpy(float))


def _look_assigned(numbers: np.ndarray) -> bool:
    """Codes are long, of one length and not round. A few of them are used again and again, and those between never.

    A measure that repeats as they do, such as the income of a row's district, thins out smoothly from a peak. Codes lie
    evenly, or in one block or several.
    """
    distinct, counts = np.unique(numbers, return_counts=True)
    repeated = distinct[counts >= 3]
    if len(repeated) < MIN_CODES or counts[counts >= 3].sum() < REPEATED * len(numbers):
        return False
    lengths = np.log10(distinct.clip(1)).astype(int) + 1
    if np.median(lengths) < 4 or (lengths == np.median(lengths)).mean() < 0.95 or (repeated % 10 == 0).mean() > 0.4:
        return False
    step = np.gcd.reduce(np.diff(repeated).astype(np.int64))
    inner = repeated[len(repeated) // 10 : -(len(repeated) // 10)]
    is_dense = ((distinct >= inner[0]) & (distinct <= inner[-1])).sum() * step > DENSE * np.ptp(inner)
    if step > 2 or is_dense or are_epoch_times(repeated[0], repeated[-1]):
        return False
    if repeated[0] >= 10_000 and np.ptp(repeated) < NARROW * repeated[0]:
        return True
    gaps = np.diff(inner)
    is_even = len(repeated) >= 5 * MIN_CODES and unevenness(repeated) < 1.6 / len(repeated) ** 0.5  # the test at 1%
    return bool(is_even or np.median(gaps) < 0.15 * gaps.mean())


def are_epoch_times(low: float, high: float) -> bool:
    """In seconds, milliseconds or microseconds, from 2004 to 2039."""
    return any(11 * 10**8 * unit <= low <= high < 22 * 10**8 * unit for unit in (1, 10**3, 10**6))


def are_acronyms(seen: Observed) -> bool:
    """A few capitals of one length, as the codes of airports and currencies are."""
    if not seen.is_text or seen.cardinality < MIN_CODES:
        return False
    return any(seen.share(re.compile(rf"[A-Z\d]{{{length}}}").fullmatch) > 0.9 for length in (2, 3, 4))


def unevenness(rising: np.ndarray) -> float:
    """Kolmogorov's distance between some distinct numbers and as many that lie evenly over their range."""
    return float(np.abs((rising - rising[0]) / np.ptp(rising) - np.linspace(0, 1, len(rising))).max())
