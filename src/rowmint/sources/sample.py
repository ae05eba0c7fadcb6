"""Passing over a table that may not fit in memory."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rowmint.sources.source import Source

BATCH_ROWS = 200_000
SAMPLE_ROWS, SAMPLE_CELLS = 500_000, 15_000_000


def numbered_batches(source: Source) -> Iterator[pd.DataFrame]:
    """Batches, none of them empty, whose index is each row's number in the table."""
    start = 0
    for batch in source.batches():
        numbered = batch.set_axis(pd.RangeIndex(start, start + len(batch)))
        start += len(batch)
        yield from (numbered.iloc[at : at + BATCH_ROWS] for at in range(0, len(batch), BATCH_ROWS))


def uniform_sample(source: Source) -> tuple[pd.DataFrame, int]:
    """The rows that draw the lowest random keys, in the table's order, and the count of all rows."""
    parts: list[pd.DataFrame] = []
    rng, keys, total, cutoff = np.random.default_rng(0), np.zeros(0), 0, 1.0

    def shrink(slack: float) -> None:
        nonlocal parts, keys, cutoff
        size = min(SAMPLE_ROWS, SAMPLE_CELLS // max(1, parts[0].shape[1]))
        if len(keys) > slack * size:
            cutoff = np.partition(keys, size)[size]
            parts, keys = [pd.concat(parts)[keys < cutoff]], keys[keys < cutoff]

    for batch in numbered_batches(source):
        drawn = rng.random(len(batch))
        parts.append(batch[drawn < cutoff])
        keys, total = np.r_[keys, drawn[drawn < cutoff]], total + len(batch)
        shrink(1.5)
    if not parts:
        return pd.DataFrame(), 0
    shrink(1)
    return pd.concat(parts), total
