"""New rows, batch by batch."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from pydantic import BaseModel, NonNegativeInt

from rowmint.columns import Draw, Name
from rowmint.columns.keyed_random import SCRAMBLE_LIMIT, scramble
from rowmint.engines.base import Engine
from rowmint.errors import RowmintError
from rowmint.rules import Condition
from rowmint.schema import Values, take
from rowmint.table.acceptance import accepted_rows
from rowmint.table.metadata import Metadata

BATCH_CELLS = 1_000_000


class Stream(BaseModel):
    """Where a model's random output stands."""

    seed: NonNegativeInt
    calls: NonNegativeInt = 0
    rows: NonNegativeInt = 0  # so far, which keeps identifiers unique from call to call

    def draw(self, batch: int = 0, start: int = 0) -> Draw:
        key = int(np.random.default_rng(self.seed).integers(2**62))
        return Draw(np.random.default_rng([self.seed, self.calls, batch, 2]), key, self.rows + start)


@dataclass
class Request:
    """What the user asks for."""

    rows: int
    where: str | None = None
    balance: Name | None = None
    shares: Mapping[Any, float] | None = None
    shard: tuple[int, int] = (1, 1)

    def __post_init__(self) -> None:
        if not isinstance(self.rows, Integral) or not 0 <= self.rows <= SCRAMBLE_LIMIT:
            raise RowmintError(f"The row count must be a whole number from 0 to {SCRAMBLE_LIMIT:,}; got {self.rows!r}.")
        if not 0 <= self.shard[0] <= self.shard[1] or self.shard[1] < 1:
            raise RowmintError(
                f"There is no shard {self.shard[0]} of {self.shard[1]}. Count from 1 to the number of parts."
            )
        if self.shares and self.balance is None:
            raise RowmintError("Shares are for the classes of one column. Name it with balance.")

    def part_of(self, total: int) -> tuple[int, int]:
        """Where the shard starts and ends among so many rows or people."""
        part = (self.shard[0] - 1) % self.shard[1]
        return total * part // self.shard[1], total * (part + 1) // self.shard[1]


def sample_batches(metadata: Metadata, engine: Engine[Any], request: Request, stream: Stream) -> Iterator[Values]:
    """A batch depends only on the seed and its number, so shards together give exactly the whole."""
    schema = metadata.schema
    where = Condition.parse(request.where, schema)
    classes = where.by_class(schema, request.balance, request.shares) if request.balance is not None else [(where, 1.0)]
    edges = np.cumsum([share for _, share in classes])[:-1]
    size = min(max(256, BATCH_CELLS // len(schema.fields)), 16 * engine.batch_rows)
    first, last = request.part_of(request.rows)

    def batch(start: int) -> Values:
        draw, places = stream.draw(start // size, start), np.arange(start, min(start + size, request.rows))
        class_of = np.searchsorted(edges, (scramble(places, max(1, request.rows), 0) + 0.5) / max(1, request.rows))
        counts = np.bincount(class_of, minlength=len(classes))
        drawn: list[tuple[np.ndarray, Values]] = []
        for (condition, _), count in zip(classes, counts):
            drawn += accepted_rows(metadata, engine, condition, count, draw)
        codes = np.concatenate([codes for codes, _ in drawn])
        values = {name: pd.concat([each[name] for _, each in drawn], ignore_index=True) for name in drawn[0][1]}
        if len(classes) > 1:
            mixed = draw.rng.permutation(len(codes))
            codes, values = codes[mixed], take(values, mixed)
        values = schema.decode_rest(codes, values, draw)
        return take(values, slice(max(0, first - start), last - start))

    return map(batch, range(first // size * size, max(last, first + 1), size))
