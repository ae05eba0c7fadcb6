"""Fitting the GAN, and drawing from it on the categories' true frequencies."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rowmint.columns import Field
from rowmint.engines.base import Engine, Wanted
from rowmint.engines.dataset import Dataset
from rowmint.engines.draws import nudge, resample, stratified
from rowmint.engines.groups import MAX_CODES
from rowmint.engines.metgan.contest import Contest
from rowmint.engines.metgan.modes import Modes
from rowmint.engines.metgan.networks import NOISE, Generator, Layout
from rowmint.engines.options import MeTGAN
from rowmint.engines.trees import Trees
from rowmint.storage import Arrays, prefixed, under
from rowmint.training import Run, rebuild, train, weights_of

MAX_LEVELS = 20  # a number with no more values than this is a category
MAX_SMALL = 100  # a column with more categories than this is embedded
CALIBRATION_ROWS = 16_384


class MeTGANEngine(Engine[MeTGAN]):
    generator: Generator
    modes: list[Modes]  # for each of the numeric fields
    trees: Trees | None = None  # give the label, from the fields in `self.narrow`
    label_offsets: np.ndarray  # to their logits, so that the classes keep their shares
    counts: list[np.ndarray]  # of each code among the real rows

    def _arrange(self, counts: list[np.ndarray]) -> None:
        self.counts = counts
        self.numeric = [at for at, field in enumerate(self.fields) if self._is_numeric(field, counts[at])]
        self.narrow = [at for at, field in enumerate(self.fields) if field.size <= MAX_CODES or at in self.numeric]
        others = [at for at in range(len(self.fields)) if at not in self.numeric]
        self.large = [at for at in others if self.options.embedding and self.fields[at].size > MAX_SMALL]
        self.small = [at for at in others if at not in self.large]
        # Conditions are numbered through these fields' categories, so a small field's are also its slots in a row.
        self.categorical = self.small + self.large
        self.first_condition = dict(
            zip(self.categorical, np.cumsum([0] + [self.fields[at].size for at in self.categorical]).tolist())
        )

    def _batch_rows(self) -> int:
        return 2048

    @property
    def layout(self) -> Layout:
        choices = [self.fields[at].size for at in self.small] + [len(modes.mean) for modes in self.modes]
        large, conditions = (
            [self.fields[at].size for at in self.large],
            sum(self.fields[at].size for at in self.categorical),
        )
        return Layout(len(self.numeric), choices, large, self.options.embedding or 0, conditions)

    def _is_numeric(self, field: Field, counts: np.ndarray) -> bool:
        """A number is learnt as a category if it has few values, or jumps between common ones as prices do."""
        if field.bounds is None or field.size <= MAX_LEVELS:
            return False
        stepped = (field.bounds[:, 0] == field.bounds[:, 1]).mean() > 0.75 and counts.max() > 0.2 * counts.sum()
        return not (stepped and self.options.ranked and field.size <= MAX_SMALL)

    def _fit(self, data: Dataset, run: Run) -> None:
        options, rng = self.options, run.rng(0)
        self._arrange(data.counts(self.fields))
        self.modes = [
            Modes.fit(self.fields[at], self.counts[at], options.modes, options.ranked, rng) for at in self.numeric
        ]
        self.generator = Generator(self.layout).to(self.hardware.device)
        shares = [self.counts[at] / len(data) for at in self.small]
        shares += [self.counts[at] @ modes.chances / len(data) for at, modes in zip(self.numeric, self.modes)]
        self._shift([self.hardware.tensor(np.log(each + 1e-4), torch.float32) for each in shares])
        rows, held = data.split(rng)
        narrow = [self.fields[at] for at in self.narrow]
        if self.label in self.narrow and Trees.suit(narrow):
            self.trees = Trees.fit(
                replace(rows, codes=rows.codes[:, self.narrow]),
                replace(held, codes=held.codes[:, self.narrow]),
                narrow,
                rng,
                run.part_of_time(0.25),
            )
        train(Contest(self, rows if options.average else data, held.codes[:5000], run), run)
        if options.calibrate:
            self._calibrate(shares, rng)
        if self.trees:
            batches = (
                self.generate(self.generator, self.batch_rows, rng) for _ in range(CALIBRATION_ROWS // self.batch_rows)
            )
            logits = np.hstack([self.trees.logits(batch[:, self.narrow]) for batch in batches])
            shares_of_label = torch.tensor(self.counts[-1] / len(data), dtype=torch.float32)
            self.label_offsets = nudge(torch.from_numpy(logits), shares_of_label).numpy()

    @torch.no_grad()
    def _calibrate(self, shares: list[np.ndarray], rng: np.random.Generator) -> None:
        """Bring each choice, and then each number's bins, to their real shares."""
        offsets, logits, _ = self._outputs(self.generator, self._conditions(CALIBRATION_ROWS, rng), rng)
        nudges = [
            nudge(part, self.hardware.tensor(each, torch.float32), rounds=30) for part, each in zip(logits, shares)
        ]
        self._shift([each[:, 0] for each in nudges])
        for at, modes, offset, part, extra in zip(
            self.numeric, self.modes, offsets, logits[len(self.small) :], nudges[len(self.small) :]
        ):
            modes.calibrate(stratified(part + extra, rng).cpu().numpy(), offset, self.counts[at])

    @torch.no_grad()
    def _shift(self, logits: list[Tensor]) -> None:
        for bias, extra in zip(
            self.generator.output.bias.split(self.layout.widths)[1].split(self.layout.choices), logits
        ):
            bias += extra

    def _draw(self, rows: int, rng: np.random.Generator, wanted: Wanted) -> np.ndarray:
        """The rarest wanted category is the generator's condition, and rows that miss the rest are turned down."""
        steerable = [at for at in wanted if at in self.categorical]
        lead = min(steerable, key=lambda at: self.counts[at] @ wanted[at], default=None)
        conditions = (
            None
            if lead is None
            else self.first_condition[lead] + resample((self.counts[lead] + 1e-9) * wanted[lead], rows, rng)
        )
        codes = self.generate(self.generator, rows, rng, conditions)
        if self.trees and self.options.label == "classifier" and lead != self.label:
            logits = self.trees.logits(codes[:, self.narrow]) + self.label_offsets
            codes[:, -1] = stratified(torch.from_numpy(logits), rng).numpy()
        chance = np.prod(
            [(weights > 0 if at == lead else weights / weights.max())[codes[:, at]] for at, weights in wanted.items()],
            axis=0,
        )
        return codes[rng.random(rows) < chance]

    @torch.no_grad()
    def generate(
        self, generator: Generator, rows: int, rng: np.random.Generator, conditions: np.ndarray | None = None
    ) -> np.ndarray:
        conditions = self._conditions(rows, rng) if conditions is None else conditions
        offsets, logits, queries = self._outputs(generator, conditions, rng)
        choices = [stratified(part, rng).cpu().numpy() for part in logits]
        codes = np.empty((rows, len(self.fields)), np.int64)
        for at, choice in zip(self.small, choices):
            codes[:, at] = choice
        for at, modes, choice, offset in zip(self.numeric, self.modes, choices[len(self.small) :], offsets):
            codes[:, at] = modes.codes(choice, offset)
        for at, keys, query, (asked, code) in zip(
            self.large, generator.keys, queries, self.asked_of_large(self.hardware.tensor(conditions))
        ):
            # As in training, rows choose among candidates that are drawn by their real frequency.
            pools = [self.hardware.tensor(resample(self.counts[at], 256, rng)) for _ in range(0, rows, 128)]
            picks = torch.cat(
                [pool[stratified(keys[pool] @ part, rng)] for pool, part in zip(pools, query.split(128, 1))]
            )
            codes[:, at] = torch.where(asked, code, picks).cpu().numpy()
        return codes

    def asked_of_large(self, conditions: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """For each large field, the rows whose condition is one of its categories, and that category."""
        for at in self.large:
            codes, size = conditions - self.first_condition[at], self.fields[at].size
            yield (codes >= 0) & (codes < size), codes.clamp(0, size - 1)

    def _conditions(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        return resample(np.concatenate([self.counts[at] for at in self.categorical] or [np.ones(1)]), rows, rng)

    def _outputs(
        self, generator: Generator, conditions: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, tuple[Tensor, ...], Tensor]:
        noise = self.hardware.tensor(rng.standard_normal((len(conditions), NOISE), np.float32), torch.float32)
        with self.hardware.autocast():
            offsets, logits, queries = generator(noise, self.hardware.tensor(conditions))
        return offsets.cpu().numpy(), logits.split(self.layout.choices), queries

    def _save(self) -> tuple[dict[str, Any], Arrays]:
        arrays = prefixed("weights", weights_of(self.generator)) | {"counts": np.concatenate(self.counts)}
        for at, modes in enumerate(self.modes):
            arrays |= prefixed(f"modes.{at}", asdict(modes))
        if self.trees:
            arrays |= prefixed("trees", asdict(self.trees)) | {"label_offsets": self.label_offsets}
        return {}, arrays

    def _load(self, document: dict[str, Any], arrays: Arrays) -> None:
        self._arrange(np.split(arrays["counts"], np.cumsum([field.size for field in self.fields])[:-1]))
        self.modes = [Modes(**under(f"modes.{at}", arrays)) for at in range(len(self.numeric))]
        if trees := under("trees", arrays):
            self.trees, self.label_offsets = Trees(**trees), arrays["label_offsets"]
        self.generator = rebuild(lambda: Generator(self.layout), under("weights", arrays)).to(self.hardware.device)
