"""Days that a spreadsheet has written as its own numbers, such as 42165, among others that it wrote as dates."""

import numpy as np
import pyarrow.compute as pc

from rowmint.columns.forms.words import Words

SERIAL = r"[1-6]\d{4}"  # from 1927 to 2091
DAY_ZERO = np.datetime64("1899-12-30", "us")
MOST_SERIALS = 0.9  # of the distinct values; with more, they are numbers, and the dates are strays
NEAR = np.timedelta64(10 * 365, "D")


def serials_among(words: Words) -> np.ndarray:
    is_serial = words.fit(SERIAL)
    return is_serial & (is_serial.sum() <= MOST_SERIALS * len(words))


def days_of(serials: Words) -> np.ndarray:
    return DAY_ZERO + pc.cast(serials.cells, "int64").to_numpy().astype("timedelta64[D]")


def lie_among(serials: Words, times: np.ndarray) -> np.ndarray:
    """Which numbers, as days, are of the same years as some times. Postcodes or amounts would seldom be."""
    days = days_of(serials)
    return (times.min() - NEAR <= days) & (days <= times.max() + NEAR)
