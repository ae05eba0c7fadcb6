"""The one stateful public object."""

import dataclasses
import hashlib
import math
import os
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import pandas as pd

from rowmint import storage
from rowmint.columns import Name
from rowmint.engines import Options, options_for
from rowmint.errors import RowmintError, unknown
from rowmint.plan import Plan
from rowmint.privacy import MIN_HOLDERS
from rowmint.sources import Reading, Source, TableLike, check_table_output
from rowmint.table.metadata import Metadata
from rowmint.table.model import TableModel
from rowmint.table.output import Output, write
from rowmint.table.sampling import Request, Stream
from rowmint.table.supplied import Supplied
from rowmint.training import Checkpoint, Hardware, Processes, Run

PathLike = str | os.PathLike[str]


@dataclass(eq=False)
class Synthesizer:
    """Learns a table, and then writes new rows like it. See docs/reference.md for each parameter."""

    engine: str | Options = "compact"
    _: KW_ONLY
    target: Name | None = None
    seed: int | None = None
    columns: Mapping[Name, str] | None = None
    rules: Sequence[str] | None = None
    protect: bool = True
    entity: Name | Sequence[Name] | None = None
    time: Name | None = None
    keep: Name | Sequence[Name] | None = None
    drop: Name | Sequence[Name] | None = None
    min_holders: int = MIN_HOLDERS
    primary_keys: str | Sequence[str] | None = None
    foreign_keys: str | Sequence[str] | None = None
    plan: PathLike | None = None
    max_time: float | None = None
    device: str | None = None
    progress: bool = True

    def fit(
        self, table: TableLike, *, checkpoint: PathLike | None = None, resume: bool = False, **reading: Unpack[Reading]
    ) -> Self:
        """Learn a DataFrame, a polars or Arrow table, a file, or a folder of Parquet parts."""
        if self.max_time is not None and not self.max_time > 0:
            raise RowmintError(f"The time limit must be above 0 seconds; got {self.max_time}.")
        deadline = time.monotonic() + (self.max_time or math.inf)
        options, processes, seed = options_for(self.engine), Processes.from_environment(), _checked(self.seed)
        hardware = Hardware.choose(self.device, options.precision, processes.local_rank)
        plan = Plan.held_by(self)
        metadata, codes, person = Metadata.fit(Source(table, **reading), plan)
        if processes.is_first:
            metadata.announce()

        with processes.joined(hardware.device):
            seed = int(processes.first(seed)) if self.seed is None else seed
            run = Run(hardware, seed, deadline, processes, progress=self.progress)
            if checkpoint is not None:
                settings = f"{options!r} {self.seed} {metadata.save()}"
                fingerprint = hashlib.sha256(settings.encode() + codes.tobytes()).hexdigest()
                run.checkpoint = (Checkpoint.resume if resume else Checkpoint)(Path(checkpoint), fingerprint, seed)
                run.seed = run.checkpoint.seed
            model = TableModel.fit(metadata, codes, person, options, run)
        self._plan, self._model, self._stream = plan, model, Stream(seed=run.seed)
        return self

    def sample(
        self,
        rows: int | None = None,
        *,
        where: str | None = None,
        given: TableLike = None,
        balance: Name | None = None,
        shares: Mapping[Any, float] | None = None,
        seed: int | None = None,
        shard: tuple[int, int] | None = None,
    ) -> pd.DataFrame:
        """New rows, as many as the real table has unless `rows` or `given` says otherwise."""
        request = {"where": where, "given": given, "balance": balance, "shares": shares, "seed": seed, "shard": shard}
        batches = [*self._outputs(rows, **request)]
        return (Output.joined(batches) if len(batches) > 1 else batches[0]).frame()

    def sample_batches(self, rows: int | None = None, **request: Any) -> Iterator[pd.DataFrame]:
        """The rows of `sample`, a batch at a time."""
        return (output.frame() for output in self._outputs(rows, **request))

    def sample_to(self, path: PathLike, rows: int | None = None, **request: Any) -> None:
        """Stream the rows of `sample` to a file, spelled as the real table was."""
        check_table_output(Path(path), rows=None if request.get("shard") else rows)
        write(self._outputs(rows, **request), Path(path), self._model.metadata.schema.style)

    def impute(
        self, table: TableLike, *, draw: bool = False, seed: int | None = None, **reading: Unpack[Reading]
    ) -> pd.DataFrame:
        """The table with each missing cell filled by its most likely value, or by a draw."""
        return self._supplied(table, reading).imputed(self._advance(seed, 0).draw(), draw).frame()

    def impute_to(
        self,
        path: PathLike,
        table: TableLike,
        *,
        draw: bool = False,
        seed: int | None = None,
        **reading: Unpack[Reading],
    ) -> None:
        """Write what `impute` gives, spelled as the table is."""
        supplied = self._supplied(table, reading)
        write([supplied.imputed(self._advance(seed, 0).draw(), draw)], Path(path), supplied.source.style)

    def predict(self, table: TableLike, **reading: Unpack[Reading]) -> pd.Series:
        """The most likely label of each row."""
        return self._supplied(table, reading).labelled().frame()[self._model.metadata.schema.target]

    def predict_proba(self, table: TableLike, **reading: Unpack[Reading]) -> pd.DataFrame:
        """The chance of each class, with a column for each."""
        return self._supplied(table, reading).label_chances()

    def predict_to(self, path: PathLike, table: TableLike, **reading: Unpack[Reading]) -> None:
        """Write the table with its predicted label."""
        supplied = self._supplied(table, reading)
        write([supplied.labelled()], Path(path), supplied.source.style)

    def describe(self) -> dict[str, Any]:
        """What `rowmint.inspect` says of the saved model."""
        return self._model.metadata.describe() | self._engine_document()

    def set_options(self, **options: Any) -> Self:
        """Change the engine's options that only bear on sampling, such as `temperature`."""
        changed = self._model.engine.options.changed(**options)
        if fixed := options.keys() - changed.sampling:
            free = ", ".join(sorted(changed.sampling))
            raise RowmintError(f"The option {min(fixed)} cannot change after fitting. These can: {free}.")
        self.engine = self._model.engine.options = changed
        return self

    def save(self, path: PathLike) -> None:
        storage.write(Path(path), "model", *self._export())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **parameters: Any) -> Self:
        for name, value in parameters.items():
            if name not in self.get_params():
                raise unknown("parameter", name, self.get_params())
            setattr(self, name, value)
        return self

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in ("_plan", "_model", "_stream"):
                raise RowmintError("This Synthesizer has learnt nothing yet. Call fit first.")
            return object.__getattribute__(self, name)

    def _export(self) -> tuple[dict[str, Any], storage.Arrays]:
        table, arrays = self._model.save()
        settings = {
            "seed": self.seed and int(self.seed),
            "plan": self._plan.save(),
            "stream": self._stream.model_dump(),
        }
        return self._engine_document() | settings | {"table": table}, arrays

    def _import(self, document: dict[str, Any], arrays: storage.Arrays) -> None:
        options = options_for(document["engine"], document["options"])
        self._plan, self._stream = Plan.load(document["plan"]), Stream(**document["stream"])
        self._model = TableModel.load(
            document["table"], arrays, options, Hardware.choose(self.device, options.precision)
        )

    def __getstate__(self) -> tuple[dict[str, Any], Any]:
        """For joblib and `copy`, a fitted model travels as what its file would hold."""
        return self.get_params(), self._export() if "_model" in vars(self) else None

    def __setstate__(self, state: tuple[dict[str, Any], Any]) -> None:
        vars(self).update(state[0])
        if state[1]:
            self._import(*state[1])

    def _engine_document(self) -> dict[str, Any]:
        return {"engine": self._model.engine.options.name, "options": self._model.engine.options.model_dump()}

    def _supplied(self, table: TableLike, reading: Reading) -> Supplied:
        return Supplied(self._model, Source(table, **reading))

    def _advance(self, seed: int | None, rows: int) -> Stream:
        """The randomness of one call: a seed's own, or else the model's, which moves on."""
        if seed is not None:
            return Stream(seed=_checked(seed))
        stream = self._stream
        self._stream = Stream(seed=stream.seed, calls=stream.calls + 1, rows=stream.rows + int(rows))
        return stream

    def _outputs(
        self,
        rows: int | None,
        given: TableLike = None,
        seed: int | None = None,
        reading: Reading | None = None,
        **request: Any,
    ) -> Iterator[Output]:
        schema, request = (
            self._model.metadata.schema,
            {key: value for key, value in request.items() if value is not None},
        )
        if given is None:
            wanted = Request(schema.rows if rows is None else rows, **request)
            batches = self._model.sample(wanted, self._advance(seed, wanted.rows))
            return (Output(schema, [column.name for column in schema.columns], values) for values in batches)
        supplied = self._supplied(given, reading or {})
        if request or rows not in (None, len(supplied.table)):
            raise RowmintError(
                f"Given rows are completed one for one, so {next(iter(request), 'rows')} cannot be set too."
            )
        return iter([supplied.completed(self._advance(seed, len(supplied.table)).draw())])


def load(path: PathLike, device: str | None = None) -> Synthesizer:
    """A saved model, which goes on sampling where the saved one stood."""
    with storage.opened(Path(path), "model") as (document, arrays):
        model = Synthesizer(seed=document["seed"], device=device)
        model._import(document, arrays)
    return model.set_params(engine=model._model.engine.options, **model._plan.choices())


def _checked(seed: int | None) -> int:
    if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
        raise RowmintError(f"The seed must be a whole number, 0 or more; got {seed!r}.")
    return secrets.randbits(52) if seed is None else int(seed)
