"""What every engine does: it learns rows of integer codes, and draws new ones given a context."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from rowmint.columns import UNKNOWN, Field
from rowmint.engines.dataset import Dataset
from rowmint.engines.options import Options
from rowmint.errors import RowmintError
from rowmint.storage import Arrays
from rowmint.training import Hardware, Run
from rowmint.training.randomness import deterministic_kernels
from rowmint.training.threads import one_thread, side_by_side, sleeping_threads

CONSTANT_BATCH_ROWS = 2**16  # where every field has one code, so that nothing is drawn

Settings = TypeVar("Settings", bound=Options)
Wanted = dict[int, np.ndarray]  # for some fields, (codes,): how far each code meets a condition, from 0 to 1


class Engine(ABC, Generic[Settings]):
    """The public methods take the own fields' codes as (rows, fields), and the context's as (rows, context fields).
    A context is read and never modelled, and every code of it must be known.

    Subclasses see one matrix, whose columns are `self.fields`: the context's, and then their own with the label last.
    Fields with a single code are left out of it.
    """

    most_tries: ClassVar[int] = 50_000  # rows that may be turned down before a condition counts as impossible
    small_operations: ClassVar[bool] = False  # so small that training, and each drawn batch, is best left to one core
    reuses_memory: ClassVar[bool] = False  # its tensors are small enough for `Hardware.reuse_memory`

    def __init__(
        self, options: Settings, fields: Sequence[Field], has_label: bool, hardware: Hardware, context: Sequence[Field]
    ) -> None:
        if context and not options.takes_context:
            raise RowmintError(f"The {options.name} engine cannot learn related rows. Use the compact engine.")
        self.options, self.hardware = options, hardware
        self._width = len(fields)
        self._own_columns = [at for at, field in enumerate(fields) if field.size > 1]
        self._context_columns = [at for at, field in enumerate(context) if field.size > 1]
        self.fields = [context[at] for at in self._context_columns] + [fields[at] for at in self._own_columns]
        self.n_context = len(self._context_columns)
        self.label = len(self.fields) - 1 if has_label and fields[-1].size > 1 else None
        self._order: list[int] = []  # of the fields, if `fit` has changed it
        if self.reuses_memory:
            hardware.reuse_memory()

    @staticmethod
    def of(
        options: Options, fields: Sequence[Field], has_label: bool, hardware: Hardware, context: Sequence[Field] = ()
    ) -> "Engine[Any]":
        """The engine that some options are for, ready for `fit` or `load`. A label is the last of the fields."""
        return resolve_name(options.implementation)(options, fields, has_label, hardware, context)

    @property
    def batch_rows(self) -> int:
        """How many rows are drawn at a time. It is the same on every device, so that all cut an output alike."""
        return self._batch_rows() if self._own_columns else CONSTANT_BATCH_ROWS

    def fit(self, data: Dataset, run: Run, context: np.ndarray | None = None) -> None:
        """Learn the rows of `data`, each given its row of `context`."""
        if self._own_columns:
            with self._computing():
                self._fit(replace(data, codes=self._joined(data.codes, context)), run)

    def draw(
        self, rows: int, rng: np.random.Generator, wanted: Wanted | None = None, context: np.ndarray | None = None
    ) -> np.ndarray:
        """New rows. Without a context, a condition may turn some down, so that fewer come back.

        With a context there is exactly one row for each of its rows, in order. Then `wanted` restricts each field
        as it is drawn, and has no bearing on the fields before it.
        """
        if not self._own_columns or not rows:
            return np.zeros((rows, self._width), np.int32)
        wanted = self._renumbered(wanted or {})
        if context is None and not self.n_context:
            edges = np.linspace(0, rows, self._batch_count(rows) + 1).round().astype(int)  # of even batches
            return self._gather(self._draw, np.diff(edges).tolist(), rng, wanted)
        unknown = np.full((rows, self._width), UNKNOWN, np.int8)
        return self._gather(self._draw_given_context, self._batches(unknown, context), rng, wanted)

    def complete(
        self, known: np.ndarray, rng: np.random.Generator, wanted: Wanted, context: np.ndarray | None = None
    ) -> np.ndarray:
        """The same rows with each `UNKNOWN` code drawn from among the wanted ones."""
        if not self._own_columns or not len(known):
            return np.zeros_like(known)
        return self._gather(self._complete, self._batches(known, context), rng, self._renumbered(wanted))

    def probabilities(self, known: np.ndarray, field: int, context: np.ndarray | None = None) -> np.ndarray:
        """(rows, codes): the distribution of one field, given each row's other known codes."""
        if field not in self._own_columns:
            return np.ones((len(known), 1))
        batches = self._batches(known, context)
        return self._run([partial(self._probabilities, batch, self._index(field)) for batch in batches])

    def save(self) -> tuple[dict[str, Any], Arrays]:
        """What `fit` learnt, as a JSON document and named arrays, which `load` takes back."""
        document, arrays = self._save() if self._own_columns else ({}, {})
        return document | {"order": self._order}, arrays

    def load(self, document: dict[str, Any], arrays: Arrays) -> None:
        if document["order"]:
            self._reorder(document["order"])
        if self._own_columns:
            with self._computing():
                self._load(document, arrays)

    @abstractmethod
    def _batch_rows(self) -> int: ...

    @abstractmethod
    def _fit(self, data: Dataset, run: Run) -> None: ...

    @abstractmethod
    def _draw(self, rows: int, rng: np.random.Generator, wanted: Wanted) -> np.ndarray: ...

    @abstractmethod
    def _save(self) -> tuple[dict[str, Any], Arrays]: ...

    @abstractmethod
    def _load(self, document: dict[str, Any], arrays: Arrays) -> None: ...

    def _draw_given_context(self, known: np.ndarray, rng: np.random.Generator, wanted: Wanted) -> np.ndarray:
        raise self._whole_rows_only()

    def _complete(self, known: np.ndarray, rng: np.random.Generator, wanted: Wanted) -> np.ndarray:
        raise self._whole_rows_only()

    def _probabilities(self, known: np.ndarray, field: int) -> np.ndarray:
        raise self._whole_rows_only()

    def _whole_rows_only(self) -> RowmintError:
        return RowmintError(
            f"The {self.options.name} engine draws whole rows, so it cannot complete, impute or predict. "
            "Use where or balance, or fit the compact engine."
        )

    def _reorder(self, order: list[int]) -> None:
        """Number the fields anew. There is no context."""
        self.fields, self._own_columns = [self.fields[at] for at in order], [self._own_columns[at] for at in order]
        self._order = order

    def _index(self, field: int) -> int:
        """Where one of the caller's fields is among `self.fields`."""
        return self.n_context + self._own_columns.index(field)

    def _renumbered(self, wanted: Wanted) -> Wanted:
        return {self._index(field): weights for field, weights in wanted.items() if field in self._own_columns}

    def _joined(self, codes: np.ndarray, context: np.ndarray | None) -> np.ndarray:
        """The matrix that subclasses see."""
        own = codes[:, self._own_columns]
        if not self.n_context:
            return own
        if context is None or len(context) != len(codes):
            raise ValueError("this engine needs a row of context for each row")
        context = context[:, self._context_columns]
        if context.min(initial=0) < 0 or (context >= [field.size for field in self.fields[: self.n_context]]).any():
            raise ValueError("the context has a code that its field lacks")
        return np.hstack([context, own])

    def _batch_count(self, rows: int) -> int:
        return max(1, math.ceil(rows / self.batch_rows))

    def _batches(self, known: np.ndarray, context: np.ndarray | None) -> list[np.ndarray]:
        return np.array_split(self._joined(known, context).astype(np.int32), self._batch_count(len(known)))

    def _gather(
        self, method: Callable[..., np.ndarray], batches: Sequence[Any], rng: np.random.Generator, wanted: Wanted
    ) -> np.ndarray:
        """Call a method on each batch with a random stream of its own, and lay the codes out as the caller's."""
        jobs = [partial(method, batch, stream, wanted) for batch, stream in zip(batches, rng.spawn(len(batches)))]
        drawn = self._run(jobs)
        codes = np.zeros((len(drawn), self._width), np.int32, order="F")
        codes[:, self._own_columns] = drawn[:, self.n_context :]
        return codes

    def _computing(self) -> AbstractContextManager[Any]:
        """Torch's settings for this engine on its device."""
        if self.hardware.device.type == "cuda":
            return deterministic_kernels
        return one_thread() if self.small_operations else sleeping_threads()

    def _run(self, jobs: Sequence[Callable[[], np.ndarray]]) -> np.ndarray:
        if self.small_operations and self.hardware.device.type == "cpu":
            return np.concatenate(side_by_side(jobs))
        with self._computing():
            return np.concatenate([job() for job in jobs])
