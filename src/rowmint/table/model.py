"""One table's schema, rules and engine."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rowmint.engines import Options
from rowmint.engines.base import Engine
from rowmint.schema import Values
from rowmint.storage import Arrays
from rowmint.table.metadata import Metadata
from rowmint.table.sampling import Request, Stream, sample_batches
from rowmint.training import Hardware, Run


@dataclass
class TableModel:
    metadata: Metadata
    engine: Engine[Any]

    @classmethod
    def fit(cls, metadata: Metadata, codes: np.ndarray, person: np.ndarray, options: Options, run: Run) -> Self:
        """Learn a table's codes (rows, fields). `person` numbers each row's person from 0."""
        engine = Engine.of(options, metadata.schema, run.hardware)
        engine.fit(codes, run)
        return cls(metadata, engine)

    def sample(self, request: Request, stream: Stream) -> Iterator[Values]:
        return sample_batches(self.metadata, self.engine, request, stream)

    def save(self) -> tuple[dict[str, Any], Arrays]:
        learnt, arrays = self.engine.save()
        return {"metadata": self.metadata.save(), "learnt": learnt}, arrays

    @classmethod
    def load(cls, document: dict[str, Any], arrays: Arrays, options: Options, hardware: Hardware) -> Self:
        metadata = Metadata.load(document["metadata"])
        engine = Engine.of(options, metadata.schema, hardware)
        engine.load(document["learnt"], arrays)
        return cls(metadata, engine)
