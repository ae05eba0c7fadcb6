"""One table's schema, rules and engine."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rowmint.engines import Options
from rowmint.engines.base import Engine
from rowmint.engines.dataset import Dataset
from rowmint.privacy import Protection, hold_back_people
from rowmint.schema import Schema, Values
from rowmint.storage import Arrays
from rowmint.table.metadata import Metadata
from rowmint.table.sampling import Request, Stream, sample_batches
from rowmint.training import Hardware, Purpose, Run

HELD_BACK_SHARE = 0.12  # of the people: enough to tell when to stop training, and little to lose from it
MIN_HELD_BACK, MAX_HELD_BACK = 2, 3000  # people: a standard error needs two, and more would hardly lessen it


@dataclass
class TableModel:
    metadata: Metadata
    engine: Engine[Any]

    @classmethod
    def fit(cls, metadata: Metadata, codes: np.ndarray, person: np.ndarray, options: Options, run: Run) -> Self:
        """Learn a table's codes (rows, fields). `person` numbers each row's person from 0."""
        engine = _engine_for(metadata.schema, options, run.hardware)
        engine.fit(split_by_person(codes, person, metadata.schema.min_holders, run.rng(Purpose.SPLIT)), run)
        return cls(metadata, engine)

    def sample(self, request: Request, stream: Stream) -> Iterator[Values]:
        return sample_batches(self.metadata, self.engine, request, stream)

    def save(self) -> tuple[dict[str, Any], Arrays]:
        learnt, arrays = self.engine.save()
        return {"metadata": self.metadata.save(), "learnt": learnt}, arrays

    @classmethod
    def load(cls, document: dict[str, Any], arrays: Arrays, options: Options, hardware: Hardware) -> Self:
        metadata = Metadata.load(document["metadata"])
        engine = _engine_for(metadata.schema, options, hardware)
        engine.load(document["learnt"], arrays)
        return cls(metadata, engine)


def split_by_person(codes: np.ndarray, person: np.ndarray, min_holders: int, rng: np.random.Generator) -> Dataset:
    """What an engine is fitted on: the rows, with some people held back. `person` may number them in any way."""
    names, person = np.unique(person, return_inverse=True)
    people = len(names)
    if people == 1:  # nobody can be held back, so training is judged on other rows of the same person
        units, count = np.arange(len(codes)), len(codes)
    else:
        units, count = person, people
    share = np.clip(HELD_BACK_SHARE * count, MIN_HELD_BACK, MAX_HELD_BACK) / count
    held_back = hold_back_people(units, round(share * len(codes)), rng)
    return Dataset(codes, Protection(min_holders, person if people < len(codes) else None), held_back)


def _engine_for(schema: Schema, options: Options, hardware: Hardware) -> Engine[Any]:
    return Engine.of(options, schema.fields, schema.target is not None, hardware)
