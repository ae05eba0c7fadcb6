"""One fitted table, whether each of its rows is a person or people have several."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from rowmint import storage
from rowmint.engines import Options
from rowmint.plan import Plan
from rowmint.related.histories import HistoryModel
from rowmint.related.quota import Quota
from rowmint.related.sampling import HistorySampler
from rowmint.related.supplied import SuppliedHistories
from rowmint.sources import Source
from rowmint.table.metadata import Metadata
from rowmint.table.model import TableModel
from rowmint.table.output import Output
from rowmint.table.sampling import Request, Stream
from rowmint.table.supplied import Supplied
from rowmint.training import Checkpoint, Hardware, Run


@dataclass
class FittedTable:
    rows: TableModel  # of the rows taken singly
    histories: HistoryModel | None = None

    @classmethod
    def fit(
        cls,
        source: Source,
        plan: Plan,
        options: Options,
        run: Run,
        is_seeded: bool,
        checkpoint: Path | None,
        resume: bool,
    ) -> tuple[Self, int]:
        """The model and its seed. Unless the user gave one, that is the first process's or the checkpoint's."""
        metadata, real = Metadata.fit(source, plan)
        metadata.count_whole(source)
        if run.processes.is_first:
            metadata.announce()
        with run.processes.joined(run.hardware.device):
            run = run if is_seeded else replace(run, seed=int(run.processes.first(run.seed)))
            if checkpoint is not None:
                settings = f"{options!r} {is_seeded and run.seed} {metadata.save()}"
                fingerprint = hashlib.sha256(settings.encode() + real.codes.tobytes()).hexdigest()
                state = (Checkpoint.resume if resume else Checkpoint)(checkpoint, fingerprint, run.seed)
                run = replace(run, checkpoint=state, seed=state.seed)
            if not metadata.schema.entity.has_histories:
                return cls(TableModel.fit(metadata, real.codes, real.person, options, run)), run.seed
            histories, rows = HistoryModel.fit(metadata, real, options, run)
            return cls(rows, histories), run.seed

    @property
    def options(self) -> Options:
        return self.rows.engine.options

    def set_options(self, options: Options) -> Options:
        self.rows.engine.options = options
        if self.histories and self.histories.people:
            self.histories.people.engine.options = options
        return options

    def describe(self) -> dict[str, Any]:
        return self.rows.metadata.describe() | {"histories": self.histories.relations() if self.histories else []}

    def sample(
        self,
        reserve: Callable[[int], Stream],
        rows: int | None,
        people: int | None = None,
        scale: float | None = None,
        **request: Any,
    ) -> Iterator[Output]:
        """`reserve` gives the randomness for an output that uses up so many identifiers."""
        schema = self.rows.metadata.schema
        size, likely_rows = Quota.asked(schema, rows, people, scale)
        wanted = Request(likely_rows, **request)
        if self.histories:
            sampler = HistorySampler(self.histories, wanted, size)
            batches = sampler.batches(reserve(sampler.room))
        else:
            batches = self.rows.sample(wanted, reserve(wanted.rows))
        return (Output(schema, [column.name for column in schema.written], values) for values in batches)

    def supplied(self, source: Source) -> Supplied:
        if self.histories:
            return SuppliedHistories(self.rows, source, self.histories.levels)
        return Supplied(self.rows, source)

    def save(self) -> tuple[dict[str, Any], storage.Arrays]:
        table, arrays = self.rows.save()
        histories, more = self.histories.save() if self.histories else (None, {})
        return {"table": table, "histories": histories}, arrays | storage.prefixed("histories", more)

    @classmethod
    def load(cls, document: dict[str, Any], arrays: storage.Arrays, options: Options, hardware: Hardware) -> Self:
        own = {name: array for name, array in arrays.items() if not name.startswith("histories.")}
        rows, histories = TableModel.load(document["table"], own, options, hardware), document.get("histories")
        more = storage.under("histories", arrays)
        return cls(rows, HistoryModel.load(rows.metadata, histories, more, options, hardware) if histories else None)
