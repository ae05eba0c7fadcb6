"""What every engine does. The base class sets constant fields aside and calls the engine's own methods."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from pkgutil import resolve_name
from typing import Any, Generic, TypeVar

import numpy as np

from rowmint.columns import Field
from rowmint.engines.options import Options
from rowmint.errors import RowmintError
from rowmint.schema import Schema
from rowmint.storage import Arrays
from rowmint.training import Hardware, Run, seeded

Settings = TypeVar("Settings", bound=Options)
Wanted = dict[int, np.ndarray]  # for some fields, how far each code meets a condition, from 0 to 1

MAX_HELD_BACK = 3000


class Engine(ABC, Generic[Settings]):
    most_tries = 50_000  # rows that may be turned down before a condition counts as impossible
    light = False  # its operations are so small that each batch is best left to one core

    def __init__(self, options: Settings, fields: Sequence[Field], has_label: bool, hardware: Hardware) -> None:
        self.options, self.hardware, self._width = options, hardware, len(fields)
        self._places = [at for at, field in enumerate(fields) if field.size > 1]
        self.fields = [fields[at] for at in self._places]
        self.label = len(self.fields) - 1 if has_label and fields[-1].size > 1 else None
        if self.light:
            hardware.reuse_memory()

    @property
    @abstractmethod
    def batch_rows(self) -> int:
        """How many rows are drawn at a time."""

    @staticmethod
    def of(options: Options, schema: Schema, hardware: Hardware) -> "Engine[Any]":
        return resolve_name(options.implementation)(options, schema.fields, schema.target is not None, hardware)

    def fit(self, codes: np.ndarray, run: Run) -> None:
        if self.fields:
            with seeded(run.rng(), self.hardware.device):
                self._fit(codes[:, self._places], run)

    def draw(self, rows: int, rng: np.random.Generator, wanted: Wanted | None = None) -> np.ndarray:
        """New rows. Under a condition some may be turned down, so that fewer come back."""
        if not self.fields or not rows:
            return np.zeros((rows, self._width), np.int32)
        wanted = self._own(wanted or {})
        sizes = np.diff(np.linspace(0, rows, -(-rows // self.batch_rows) + 1).round().astype(int)).tolist()
        return self._gather([partial(self._draw, size, own, wanted) for size, own in zip(sizes, rng.spawn(len(sizes)))])

    def complete(self, known: np.ndarray, rng: np.random.Generator, wanted: Wanted) -> np.ndarray:
        """The same rows with each unknown code drawn from among the wanted ones."""
        if not self.fields or not len(known):
            return np.zeros_like(known)
        parts, wanted = self._batches(known), self._own(wanted)
        return self._gather([partial(self._complete, *each, wanted) for each in zip(parts, rng.spawn(len(parts)))])

    def chances(self, known: np.ndarray, field: int) -> np.ndarray:
        """The chance of each code of one field, given the rows' known codes."""
        if field not in self._places:
            return np.ones((len(known), 1))
        return np.concatenate([self._chances(part, self._places.index(field)) for part in self._batches(known)])

    def save(self) -> tuple[dict[str, Any], Arrays]:
        return self._save() if self.fields else ({}, {})

    def load(self, document: dict[str, Any], arrays: Arrays) -> None:
        if self.fields:
            self._load(document, arrays)

    @abstractmethod
    def _fit(self, codes: np.ndarray, run: Run) -> None: ...

    @abstractmethod
    def _draw(self, rows: int, rng: np.random.Generator, wanted: Wanted) -> np.ndarray: ...

    @abstractmethod
    def _save(self) -> tuple[dict[str, Any], Arrays]: ...

    @abstractmethod
    def _load(self, document: dict[str, Any], arrays: Arrays) -> None: ...

    def _complete(self, known: np.ndarray, rng: np.random.Generator, wanted: Wanted) -> np.ndarray:
        raise self._whole_rows_only()

    def _chances(self, known: np.ndarray, field: int) -> np.ndarray:
        raise self._whole_rows_only()

    def _whole_rows_only(self) -> RowmintError:
        return RowmintError(
            f"The {self.options.name} engine draws whole rows, so it cannot complete, impute or predict. "
            "Use where or balance, or fit the compact engine."
        )

    def _own(self, wanted: Wanted) -> Wanted:
        return {self._places.index(at): weights for at, weights in wanted.items() if at in self._places}

    def _batches(self, known: np.ndarray) -> list[np.ndarray]:
        return np.array_split(known[:, self._places].astype(np.int64), max(1, -(-len(known) // self.batch_rows)))

    def _gather(self, batches: list[Callable[[], np.ndarray]]) -> np.ndarray:
        """The codes of some batches, with the constant fields put back."""
        codes = np.concatenate(self.hardware.side_by_side(batches) if self.light else [batch() for batch in batches])
        wide = np.zeros((len(codes), self._width), np.int32, order="F")
        wide[:, self._places] = codes
        return wide


def hold_back(codes: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Rows to train on, in random order, and rows to judge training by."""
    held = int(np.clip(0.12 * len(codes), 2, MAX_HELD_BACK))
    shuffled = codes[rng.permutation(len(codes))]
    return shuffled[held:], shuffled[:held]


def count_codes(codes: np.ndarray, sizes: Sequence[int]) -> list[np.ndarray]:
    return [np.bincount(column, minlength=size) for column, size in zip(codes.T, sizes)]
