"""Rows of codes from a generator, with conditions at the categories' true frequencies."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from rowmint.engines.draws import Draws, resample
from rowmint.engines.metgan.encoding import Encoding
from rowmint.engines.metgan.networks import NOISE, Generator, Outputs
from rowmint.training import Hardware

CANDIDATES = 256  # categories of a large field that a row chooses among, drawn by their real frequency
ROWS_PER_CANDIDATES = 128  # that share them; fewer rows than candidates, so that categories are not repeated


@dataclass(frozen=True)
class GanSampler:
    generator: Generator
    encoding: Encoding
    hardware: Hardware
    draws: Draws

    def conditions(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        """(rows,)"""
        counts = [self.encoding.counts[at] for at in self.encoding.categorical]
        return self.draws.indices(np.concatenate(counts or [np.ones(1)]), rows, rng)

    @torch.no_grad()
    def outputs(self, conditions: np.ndarray, rng: np.random.Generator) -> Outputs:
        noise = self.hardware.tensor(rng.standard_normal((len(conditions), NOISE), np.float32), torch.float32)
        with self.hardware.autocast():
            return self.generator(noise, self.hardware.tensor(conditions))

    @torch.no_grad()
    def draw(self, rows: int, rng: np.random.Generator, conditions: np.ndarray | None = None) -> np.ndarray:
        """(rows, fields)"""
        encoding = self.encoding
        conditions = self.conditions(rows, rng) if conditions is None else conditions
        outputs = self.outputs(conditions, rng)
        choices = [self.draws.codes(each, rng).cpu().numpy() for each in outputs.logits.split(encoding.choice_sizes)]
        categories, modes = choices[: len(encoding.small)], choices[len(encoding.small) :]

        codes = np.empty((rows, len(encoding.counts)), np.int64)
        for at, category in zip(encoding.small, categories):
            codes[:, at] = category
        for at, mode, offsets in zip(encoding.numeric, modes, outputs.offsets.cpu().numpy()):
            codes[:, at] = encoding.modes[at].codes(mode, offsets)
        for large, (is_asked, asked) in enumerate(encoding.large_conditions(self.hardware.tensor(conditions))):
            picked = self._pick(large, outputs.queries[large], rng)
            codes[:, encoding.large[large]] = torch.where(is_asked, asked, picked).cpu().numpy()
        return codes

    def _pick(self, large: int, queries: Tensor, rng: np.random.Generator) -> Tensor:
        """(rows,): a large field's categories, each chosen among candidates as in training."""
        keys, counts = self.generator.keys[large], self.encoding.counts[self.encoding.large[large]]
        parts = queries.split(ROWS_PER_CANDIDATES, 1)
        pools = [self.hardware.tensor(resample(counts, CANDIDATES, rng)) for _ in parts]
        return torch.cat([pool[self.draws.codes(keys[pool] @ part, rng)] for pool, part in zip(pools, parts)])
