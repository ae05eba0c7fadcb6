"""Times as whole microseconds."""

import numpy as np
import pandas as pd

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86_400 * SECOND


def as_times(values: pd.Series, dtype: str = "datetime64[us]") -> pd.Series:
    return pd.Series(values.to_numpy("int64", na_value=np.iinfo("int64").min).view(dtype), values.index)


def as_ticks(times: pd.Series) -> pd.Series:
    """The inverse of `as_times`, for timestamps."""
    ticks = times.dt.as_unit("us").to_numpy().view("int64")
    return pd.Series(pd.arrays.IntegerArray(ticks, times.isna().to_numpy()), times.index, name=times.name)


def months_of(ticks: np.ndarray) -> np.ndarray:
    """Whole months since 1970."""
    return ticks.view("datetime64[us]").astype("datetime64[M]").view("int64")


def month_starts(months: np.ndarray) -> np.ndarray:
    """The inverse of `months_of`."""
    return months.view("datetime64[M]").astype("datetime64[us]").view("int64")
