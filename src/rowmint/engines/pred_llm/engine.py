"""Algorithm 1 of the paper: fine-tune, sample from each feature, and query the label."""

import copy
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from rowmint.engines.autoregressive import Autoregressive, Walk
from rowmint.engines.dataset import Dataset
from rowmint.engines.options import PredLLM
from rowmint.engines.pred_llm import backbone
from rowmint.engines.pred_llm.cells import CellWriter
from rowmint.engines.pred_llm.plain import PlainWriter, spell
from rowmint.errors import RowmintError
from rowmint.storage import Arrays
from rowmint.training import Adam, Run, Task, rebuild, train, weights_of

Writer = CellWriter | PlainWriter

CELLS_AT_ONCE = 40_000  # on the CPU; it bounds the key-value cache
SCORED_CELLS = 3000
CAUTION = 0.25  # what a nat of advantage for trained rows over held-back rows costs, in nats of fit


class PredLLMEngine(Autoregressive[PredLLM]):
    most_tries = 2000

    writer: Writer

    def _batch_rows(self) -> int:
        cells = CELLS_AT_ONCE * (1 if self.hardware.device.type == "cpu" else 10)
        return max(64, cells // self.writer.length)

    def _train(self, data: Dataset, run: Run) -> None:
        options, rng = self.options, run.rng(0)
        self.writer = self._new_writer(data).to(self.hardware.device)
        rows, held = data.split(rng)
        self._fit_trees(rows, held, run)
        task = FineTuning(self, data if options.epochs else rows, held, run)
        train(task, run)
        self._prepare()
        if options.calibrate:
            self.calibrate(data, max(128, min(1024, 8192 // len(self.fields))), rng)

    def _new_writer(self, data: Dataset) -> Writer:
        pretrained = backbone.Pretrained.load(self.options.model, self.options.pretrained)
        writer: Writer
        if self.options.tokens == "plain":
            spelling, embeddings = spell(pretrained, self.narrow)
            writer = PlainWriter(pretrained.backbone, spelling)
            writer.embeddings.data.copy_(embeddings)
        else:
            writer = CellWriter(pretrained.backbone, self.narrow, fused=self.options.tokens == "cell")
            writer.start_from(pretrained, self.narrow, data.counts(self.narrow), data.holders(self.narrow))
        context = getattr(pretrained.backbone.config, "max_position_embeddings", math.inf)
        if writer.length > context:
            shorter = "Set tokens=cell, use" if self.options.tokens != "cell" else "Use"
            raise RowmintError(
                f"A row takes up to {writer.length:,} tokens, and {self.options.model} reads only {context:,}. "
                f"{shorter} fewer columns, or choose a model with a longer context or the compact engine."
            )
        return writer

    def _prepare(self) -> None:
        """Keep a copy for drawing whose matrices are already in the precision that they are used in."""
        self.reader = self.writer if self.hardware.dtype == torch.float32 else copy.deepcopy(self.writer)
        for layer in self.reader.backbone.modules():
            if type(layer).__name__ in ("Linear", "Conv1D"):
                layer.to(self.hardware.dtype)

    def _orders(self, rng: np.random.Generator) -> list[list[int]]:
        options, orders = self.options, []
        from_label = options.start == "target" and self.label is not None
        for start in rng.permutation(self.features or [0]).tolist():
            start = len(self.fields) - 1 if from_label else start
            rest = [at for at in self.shuffled(rng, label_last=options.permutation == "x") if at != start]
            orders.append([start, *(at for at in rest if at != self.label or options.label == "none")])
        return orders

    def _queries_label(self) -> bool:
        return self.options.label != "none"

    def _rest(self, leads: list[int], rng: np.random.Generator) -> list[int]:
        return [at for at in self.shuffled(rng) if at not in leads and at != self.label]

    def _label_can_lead(self) -> bool:
        return self.options.permutation == "xy"

    def _label_logits(self, codes: torch.Tensor) -> torch.Tensor:
        if self.options.label != "classifier" or self.trees is None or (codes[:, :-1] < 0).any():
            return super()._label_logits(codes)
        return self._tree_logits(codes) - self.offsets[-1]

    def _walk(self, order: list[int], rows: int) -> Walk:
        return Precise(self.reader.walk(order, rows, self.options.temperature), self.hardware.autocast())

    def _ask(self, known: torch.Tensor, field: int) -> torch.Tensor:
        order = [at for at in range(len(self.fields)) if at != field]
        with self.hardware.autocast():
            parts = known.split(max(1, self.batch_rows // 8))
            return torch.cat([self.reader.ask(part, order, field, self.options.temperature) for part in parts], 1)

    def _save_network(self) -> tuple[dict[str, Any], Arrays]:
        spelling = self.writer.spelling if isinstance(self.writer, PlainWriter) else None
        return {"backbone": backbone.describe(self.writer.backbone), "spelling": spelling}, weights_of(self.writer)

    def _load_network(self, document: dict[str, Any], arrays: Arrays) -> None:
        def build() -> Writer:
            layers, spelling = backbone.build(document["backbone"], most_layers=len(arrays)), document["spelling"]
            return (
                PlainWriter(layers, spelling)
                if spelling
                else CellWriter(layers, self.narrow, self.options.tokens == "cell")
            )

        self.writer = rebuild(build, arrays).to(self.hardware.device)
        self._prepare()


class Precise:
    """A walk whose logits are worked out in the engine's precision."""

    def __init__(self, walk: Walk, autocast: torch.autocast) -> None:
        self.logits, self.write = autocast(walk.logits), walk.write


class FineTuning(Task):
    """An epoch holds each row twice: in its own order, and freshly shuffled."""

    def __init__(self, engine: PredLLMEngine, data: Dataset, held_back: Dataset, run: Run) -> None:
        rows, held = data.codes, held_back.codes
        self.engine, self.network, self.run, self.rows = engine, engine.writer, run, rows
        self.options, self.hardware, count = engine.options, engine.hardware, len(engine.fields)
        self.natural = list(range(count))
        self.held, self.seen = (self.hardware.tensor(each[: max(64, SCORED_CELLS // count)]) for each in (held, rows))
        self.per_epoch, self.epoch = math.ceil(2 * len(rows) / self.options.batch), (-1, np.zeros(0, int))
        self.emphasis = torch.ones(count, device=self.hardware.device)
        if self.options.epochs:
            self.steps = self.check_every = self.options.epochs * self.per_epoch
        else:
            self.steps = int(
                np.clip(8 * math.ceil(2 * data.people / self.options.batch), 120, 100_000 / self.options.batch)
            )
            self.check_every, self.patience, self.horizon = int(np.clip(self.steps / 12, 10, 200)), 2, self.steps / 10
            self.emphasis[-1] += 2.0 * (engine.label is not None)

        rate = self.options.rate or 1e-4
        layers = list(self.network.backbone.parameters())
        self.optimisers = [Adam(layers, rate, (0.9, 0.999), clip=1.0)]
        new_tokens = isinstance(self.network, CellWriter)  # they have further to go than pretrained weights
        self.optimisers[0].add(self.network.parameters(recurse=False), 20 * rate if new_tokens else rate)
        if isinstance(self.network, CellWriter):
            sample = self.seen[:64]
            self.network.eval().standardise(sample, sample.new_tensor(self.natural).expand(len(sample), -1))

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[tuple[torch.Tensor, Adam]]:
        epoch, at = divmod(step, self.per_epoch)
        if epoch != self.epoch[0]:
            self.epoch = epoch, self.run.rng(epoch, 3).permutation(2 * len(self.rows))
        batch, processes = self.epoch[1][at * self.options.batch : (at + 1) * self.options.batch], self.run.processes
        batch = batch[processes.rank % len(batch) :: processes.count]
        label_last = self.options.permutation == "x"
        orders = [self.engine.shuffled(rng, label_last) if each % 2 else self.natural for each in batch]
        with self.hardware.autocast():
            losses = self.network(self.hardware.tensor(self.rows[batch // 2]), self.hardware.tensor(orders))
        yield losses.mean(0) @ self.emphasis / len(self.natural), self.optimisers[0]

    def score(self, network: nn.Module) -> float:
        if self.options.epochs:
            return 0
        with self.hardware.autocast():
            held, seen = (
                network(rows, rows.new_tensor(self.natural).expand(len(rows), -1)).mean(0)
                for rows in (self.held, self.seen)
            )
        return float(held @ self.emphasis + CAUTION * (held - seen).sum())

    def pace(self, step: int, done: float) -> float:
        return 1 - done if self.options.epochs else min(1, (step + 1) / 10, 2 * (1 - done))
