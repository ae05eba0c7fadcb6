"""The one stateful public object."""

import dataclasses
import math
import os
import secrets
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import pandas as pd

from rowmint import storage
from rowmint.columns import Name
from rowmint.database.synthesis.model import DatabaseModel
from rowmint.database.synthesis.sampling import DatabaseSampler, Size
from rowmint.engines import Options, options_for
from rowmint.errors import RowmintError, unknown
from rowmint.plan import Plan
from rowmint.privacy import MIN_HOLDERS
from rowmint.private.admission import fit_private_table, is_private
from rowmint.related.fitted import FittedTable
from rowmint.sources import Reading, Source, TableLike, check_table_output
from rowmint.sources.databases.writing import Target, table_path
from rowmint.sources.tables import is_database, read_database
from rowmint.table.model import TableModel
from rowmint.table.output import Output, write
from rowmint.table.sampling import Stream
from rowmint.table.supplied import Supplied
from rowmint.training import Hardware, Processes, Run

PathLike = str | os.PathLike[str]


@dataclass(eq=False)
class Synthesizer:
    """Learns a table or a database, and then writes new data like it.

    Args:
        engine: "compact", "pred-llm" or "metgan", or an engine's options, such as `Compact(steps=500)`. By default
            "compact", or "marginals" with `epsilon`.
        target: The column that models will predict. It is drawn last, given all the others.
        seed: Makes fitting and sampling repeatable.
        columns: The kind of any column that should not be found from its values: "number", "datetime", "category",
            "identifier", "personal", "text", "set" or "point".
        rules: Relations that every row must keep, such as "start <= end", beside those that are found.
        protect: Whether to keep rare, extreme and personal values out of the model and its output.
        entity: The column or columns that say who a row is about, or "none" if each row is another person. By
            default that is found from the table.
        time: The column that orders a person's rows. By default it is found too.
        keep: Public columns, whose real values may be used however rare they are.
        drop: Columns to leave out.
        min_holders: How many people must hold a value for it to be stored or written.
        epsilon: Fit with differential privacy for each person, at this budget. It needs the `dp` extra.
        delta: With `epsilon`. By default a power of ten, a hundredth or less of one over the number of people.
        bounds: With `epsilon`, the public range of some numbers or dates, as (low, high) or "LOW..HIGH".
        categories: With `epsilon`, the public list of some columns' values.
        formats: With `epsilon`, how some columns are held and written, as a plan file from `inspect` has it.
        primary_keys: Keys that a database does not declare, as "TABLE.COLUMN".
        foreign_keys: Links that it does not declare, as "TABLE.COLUMN=PARENT".
        plan: A TOML file of these choices, as `inspect` writes it.
        max_time: Seconds after which training stops with what it has learnt.
        device: "cpu", "cuda" or "cuda:N". By default a GPU if there is one.
        progress: Whether to show a progress bar on a terminal.
    """

    engine: str | Options | None = None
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
    epsilon: float | None = None
    delta: float | None = None
    bounds: Mapping[Name, Any] | None = None
    categories: Mapping[Name, Sequence[Any]] | None = None
    formats: Mapping[Name, Mapping[str, Any]] | None = None
    primary_keys: str | Sequence[str] | None = None
    foreign_keys: str | Sequence[str] | None = None
    plan: PathLike | None = None
    max_time: float | None = None
    device: str | None = None
    progress: bool = True

    def fit(
        self, table: TableLike, *, checkpoint: PathLike | None = None, resume: bool = False, **reading: Unpack[Reading]
    ) -> Self:
        """Learn a table or a database.

        Args:
            table: A DataFrame, a polars or Arrow table, an array, a file, or a folder of Parquet parts. Or a database:
                a dictionary of those, a SQLite or DuckDB file, a URL, or a folder or workbook of tables.
            checkpoint: A file in which training keeps its state as it goes.
            resume: Whether to go on from that file.
            **reading: As for `read_table`.
        """
        if self.max_time is not None and not self.max_time > 0:
            raise RowmintError(f"The time limit must be above 0 seconds; got {self.max_time}.")
        deadline = time.monotonic() + (self.max_time or math.inf)
        plan = Plan.held_by(self)
        options = options_for(self.engine, is_private=plan.epsilon is not None)
        processes, seed = Processes.from_environment(), _checked(self.seed)
        hardware = Hardware.choose(self.device, options.precision, processes.local_rank)
        run = Run(hardware, seed, deadline, processes, progress=self.progress)
        fitted: FittedTable | DatabaseModel
        if is_private(plan, options):
            fitted = FittedTable(fit_private_table(table, reading, plan, options, run, resume))
        elif is_database(table, **reading):
            if resume or processes.count > 1:
                raise RowmintError("A database is learnt in one go by one process. Leave out --resume and torchrun.")
            database = read_database(table, [str(name) for name in plan.drop], **reading)
            fitted = DatabaseModel.fit(database, plan, options, run)
        else:
            state, is_seeded = None if checkpoint is None else Path(checkpoint), self.seed is not None
            fitted, seed = FittedTable.fit(Source(table, **reading), plan, options, run, is_seeded, state, resume)
        self._plan, self._fitted, self._stream = plan, fitted, Stream(seed=seed)
        return self

    def sample(
        self,
        rows: int | None = None,
        *,
        people: int | None = None,
        scale: float | None = None,
        where: str | None = None,
        given: TableLike = None,
        balance: Name | None = None,
        shares: Mapping[Any, float] | None = None,
        seed: int | None = None,
        shard: tuple[int, int] | None = None,
    ) -> Any:
        """A DataFrame of new rows. With several rows a person, they come as whole people, each in the order of time.

        A database comes as a dictionary of DataFrames, and takes only `people`, `scale` and `seed`.

        Args:
            rows: How many rows. With no size given, there are as many rows and people as in the real table.
            people: How many people.
            scale: The size as a multiple of the real table's.
            where: A condition that every row meets, such as "age >= 40 and sex == 'F'". One on facts that are fixed
                for each person picks whole people.
            given: A table with some of the columns. Each of its rows is completed, and its cells stay as they are.
            balance: A column whose classes get equal shares of the rows.
            shares: With `balance`, a share for each class.
            seed: Makes this call repeatable. Without it, each call goes on from the last.
            shard: (i, n) gives part i of n, counted from 1. The parts together are exactly the whole.
        """
        request = {"where": where, "given": given, "balance": balance, "shares": shares, "seed": seed, "shard": shard}
        request |= {"people": people, "scale": scale}
        if isinstance(self._fitted, DatabaseModel):
            return self._database_sampler(self._fitted, rows, **request).whole()
        batches = [*self._outputs(rows, **request)]
        return (Output.joined(batches) if len(batches) > 1 else batches[0]).frame()

    def sample_batches(self, rows: int | None = None, **request: Any) -> Iterator[pd.DataFrame]:
        """The rows of `sample`, a batch at a time. It takes the same arguments."""
        return (output.frame() for output in self._outputs(rows, **request))

    def sample_to(self, path: Target, rows: int | None = None, **request: Any) -> int:
        """Stream the rows of `sample` to a file, spelled as the real table was, and give their count.

        The extension of `path` sets the format; a database may also go to a folder or a URL. The other arguments are
        those of `sample`.
        """
        if isinstance(self._fitted, DatabaseModel):
            return self._database_sampler(self._fitted, rows, **request).write(path)
        path = table_path(path)
        check_table_output(Path(path), rows=None if request.get("shard") else rows)
        return write(self._outputs(rows, **request), Path(path), self._model.metadata.schema.style)

    def impute(
        self, table: TableLike, *, draw: bool = False, seed: int | None = None, **reading: Unpack[Reading]
    ) -> pd.DataFrame:
        """The table with its missing cells filled. Other cells and the index stay.

        Args:
            table: Rows with some or all of the real columns, in any form that `fit` takes.
            draw: Whether to draw each value, in place of taking the most likely one.
            seed: Makes the call repeatable.
            **reading: As for `read_table`.
        """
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
        """The likeliest class, or the expected number, of the target in each row of a table with the other columns."""
        return self._supplied(table, reading).labelled().frame()[self._model.metadata.schema.target]

    def predict_proba(self, table: TableLike, **reading: Unpack[Reading]) -> pd.DataFrame:
        """The probabilities of the target's classes in each row, with a column for each class."""
        return self._supplied(table, reading).label_chances()

    def predict_to(self, path: PathLike, table: TableLike, **reading: Unpack[Reading]) -> None:
        """Write the table with its predicted label."""
        supplied = self._supplied(table, reading)
        write([supplied.labelled()], Path(path), supplied.source.style)

    def describe(self) -> dict[str, Any]:
        """What `rowmint.inspect` says of the saved model."""
        return self._fitted.describe() | self._engine_document()

    def set_options(self, **options: Any) -> Self:
        """Change the engine's options that only bear on sampling, such as `temperature`."""
        changed = self._fitted.options.changed(**options)
        if fixed := options.keys() - changed.sampling:
            free = ", ".join(sorted(changed.sampling))
            raise RowmintError(f"The option {min(fixed)} cannot change after fitting. These can: {free}.")
        self.engine = self._fitted.set_options(changed)
        return self

    def save(self, path: PathLike) -> None:
        """Write the model as one file, which `rowmint.load` opens. It holds no code, and no real row but a list's."""
        storage.write(Path(path), "model", *self._export())

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, as scikit-learn asks for them."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **parameters: Any) -> Self:
        """Change the constructor's arguments for the next `fit`."""
        for name, value in parameters.items():
            if name not in self.get_params():
                raise unknown("parameter", name, self.get_params())
            setattr(self, name, value)
        return self

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in ("_plan", "_fitted", "_stream"):
                raise RowmintError("This Synthesizer has learnt nothing yet. Call fit first.")
            return object.__getattribute__(self, name)

    @property
    def _table(self) -> FittedTable:
        if isinstance(self._fitted, DatabaseModel):
            raise RowmintError("This model is of a database, which can only be sampled whole. Fit one table for this.")
        return self._fitted

    @property
    def _model(self) -> TableModel:
        return self._table.rows

    def _export(self) -> tuple[dict[str, Any], storage.Arrays]:
        learnt, arrays = self._fitted.save()
        learnt = {"database": learnt} if isinstance(self._fitted, DatabaseModel) else learnt
        settings = {
            "seed": self.seed and int(self.seed),
            "plan": self._plan.save(),
            "stream": self._stream.model_dump(),
        }
        return self._engine_document() | settings | learnt, arrays

    def _import(self, document: dict[str, Any], arrays: storage.Arrays) -> None:
        options = options_for(document["engine"], document["options"])
        hardware = Hardware.choose(self.device, options.precision)
        self._plan, self._stream = Plan.load(document["plan"]), Stream(**document["stream"])
        if "database" in document:
            self._fitted = DatabaseModel.load(document["database"], arrays, options, hardware)
        else:
            self._fitted = FittedTable.load(document, arrays, options, hardware)

    def __getstate__(self) -> tuple[dict[str, Any], Any]:
        """For joblib and `copy`, a fitted model travels as what its file would hold."""
        return self.get_params(), self._export() if "_plan" in vars(self) else None

    def __setstate__(self, state: tuple[dict[str, Any], Any]) -> None:
        vars(self).update(state[0])
        if state[1]:
            self._import(*state[1])

    def _engine_document(self) -> dict[str, Any]:
        return {"engine": self._fitted.options.name, "options": self._fitted.options.model_dump()}

    def _supplied(self, table: TableLike, reading: Reading) -> Supplied:
        return self._table.supplied(Source(table, **reading))

    def _advance(self, seed: int | None, rows: int) -> Stream:
        """The randomness of one call: a seed's own, or else the model's, which moves on."""
        if seed is not None:
            return Stream(seed=_checked(seed))
        stream = self._stream
        self._stream = Stream(seed=stream.seed, calls=stream.calls + 1, rows=stream.rows + int(rows))
        return stream

    def _database_sampler(
        self, database: DatabaseModel, rows: int | None, seed: int | None = None, **request: Any
    ) -> DatabaseSampler:
        size = Size.asked(database, rows=rows, **request)
        return DatabaseSampler(database, size.scale, self._advance(seed, size.room))

    def _outputs(
        self,
        rows: int | None,
        given: TableLike = None,
        seed: int | None = None,
        reading: Reading | None = None,
        **request: Any,
    ) -> Iterator[Output]:
        request = {key: value for key, value in request.items() if value is not None}
        if given is None:
            return self._table.sample(partial(self._advance, seed), rows, **request)
        supplied = self._supplied(given, reading or {})
        if request or rows not in (None, len(supplied.table)):
            raise RowmintError(
                f"Given rows are completed one for one, so {next(iter(request), 'rows')} cannot be set too."
            )
        return iter([supplied.completed(self._advance(seed, len(supplied.table)).draw())])


def load(path: PathLike, device: str | None = None) -> Synthesizer:
    """A saved model, which goes on sampling where the saved one stood.

    Args:
        path: A file from `Synthesizer.save` or `rowmint fit`, of this or any earlier release.
        device: As for `Synthesizer`.
    """
    with storage.opened(Path(path), "model") as (document, arrays):
        model = Synthesizer(seed=document["seed"], device=device)
        model._import(document, arrays)
    return model.set_params(engine=model._fitted.options, **model._plan.choices())


def _checked(seed: int | None) -> int:
    if seed is not None and not (isinstance(seed, Integral) and seed >= 0):
        raise RowmintError(f"The seed must be a whole number, 0 or more; got {seed!r}.")
    return secrets.randbits(52) if seed is None else int(seed)
