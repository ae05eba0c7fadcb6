"""Training: the generator against the critic, under the Wasserstein loss with a gradient penalty."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rowmint.engines.metgan.networks import NOISE, Critic
from rowmint.training import Adam, Run, Task
import os
K=lambda n,d: type(d)(os.environ.get(n,d))

if TYPE_CHECKING:
    from rowmint.engines.metgan.engine import MeTGANEngine

GUMBEL_TEMPERATURE, PENALTY = 0.2, 10
CANDIDATES = 256  # the categories of a large column that one batch chooses among
CHECK_ROWS, CHECK_FIELDS, CHECK_BINS = 4096, 64, 8


class RealRows:
    """Training by sampling: a column at random, a category by its log frequency, and a real row that has it."""

    def __init__(self, engine: "MeTGANEngine", codes: np.ndarray, tables: list[tuple[np.ndarray, np.ndarray]]) -> None:
        self.engine, self.codes = engine, codes
        counts = [np.bincount(codes[:, at], minlength=engine.fields[at].size) for at in engine.categorical]
        self.by_category = np.concatenate([codes[:, at].argsort(kind="stable").astype(np.int32) for at in engine.categorical] or [[]])
        self.counts = np.concatenate(counts or [[]]).astype(int)
        self.firsts = self.counts.cumsum() - self.counts
        self.chances = np.concatenate([np.log1p(each) / np.log1p(each).sum() for each in counts] or [[]]).cumsum()
        # The numbers' tables, stacked so that a batch is normalised in one go.
        most = max((len(modes.mean) for modes in engine.modes), default=1)
        self.starts = np.cumsum([0] + [len(ranges) for ranges, _ in tables])[:-1]
        self.ranges = np.concatenate([ranges for ranges, _ in tables] or [np.zeros((0, 2))])
        self.mode_chances = np.concatenate([_padded(chances.cumsum(1)[:, :-1], most, 2) for _, chances in tables] or [np.zeros((0, most))])
        self.mean, self.reach = (np.array([_padded(getattr(modes, name), most, 1) for modes in engine.modes]).reshape(-1, most) for name in ("mean", "reach"))

    def batch(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Conditions, and the codes of rows that meet them."""
        if not len(self.chances):
            return np.zeros(size, int), self.any(size, rng)
        conditions = np.searchsorted(self.chances, rng.random(size) * self.chances[-1], "right")
        return conditions, self.codes[self.by_category[self.firsts[conditions] + rng.integers(self.counts[conditions])]].astype(int)

    def any(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.codes[rng.integers(len(self.codes), size=size)].astype(int)

    def normalised(self, codes: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The rows' offsets, and the slot that each of their choices takes."""
        engine = self.engine
        cells, columns = codes[:, engine.numeric] + self.starts, np.arange(len(engine.numeric))
        low, high = np.moveaxis(self.ranges[cells], 2, 0)
        modes = (self.mode_chances[cells] < rng.random((*cells.shape, 1))).sum(2)
        offsets = (low + rng.random(cells.shape) * (high - low) - self.mean[columns, modes]) / self.reach[columns, modes]
        return offsets.clip(-0.99, 0.99), np.c_[codes[:, engine.small], modes] + np.cumsum([0, *engine.layout.choices])[:-1]


def _padded(array: np.ndarray, size: int, value: float) -> np.ndarray:
    return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, size - array.shape[-1])], constant_values=value)


class Contest(Task):
    def __init__(self, engine: "MeTGANEngine", real: RealRows, held: np.ndarray, run: Run) -> None:
        self.engine, self.real, self.run, self.hardware, options = engine, real, run, engine.hardware, engine.options
        self.network, self.critic = engine.generator, Critic(engine.layout, options.pack).to(self.hardware.device)
        self.batch = run.processes.share(options.batch, max(2, options.pack) if options.pack == 1 else options.pack)
        rows = len(real.codes)
        self.steps = options.epochs * max(1, rows // options.batch) if options.epochs else int(np.clip(K('SK',25) * rows**0.5, 200, 6000))
        self.check_every, self.horizon = (max(20, self.steps // 20), max(2, self.steps / K('HOR',20))) if options.average else (self.steps, 1)
        self.optimisers = [
            Adam(self.network.parameters(), options.rate*K('GL',1.0), (0.5, 0.9), decay=1e-6),
            Adam(self.critic.parameters(), options.rate*K('DL',1.0), (0.5, 0.9)),
        ]
        self.held = self._dependence(held) if options.average else None

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[tuple[Tensor, Adam]]:
        for _ in range(self.engine.options.critic_steps):
            yield self._critic_loss(rng), self.optimisers[1]
        conditions = self.hardware.tensor(self.real.batch(self.batch, rng)[0])
        rows, miss = self._fake_rows(conditions, rng)
        yield miss - self.critic(self.critic.read_rows(rows), self.critic.read_conditions(conditions)).mean(), self.optimisers[0]

    def _critic_loss(self, rng: np.random.Generator) -> Tensor:
        critic, (conditions, codes) = self.critic, self.real.batch(self.batch, rng)
        wanted = self.hardware.tensor(conditions)
        fake = critic.read_rows(self._fake_rows(wanted, rng, for_critic=True)[0])
        real = critic.read_rows(self._real_rows(codes, rng))
        # The first layer is linear, so rows can be mixed after it, and their slope follows from the slope there.
        mixed = torch.lerp(fake, real, torch.rand_like(fake[:, :1])).detach().requires_grad_()
        scores = critic(torch.cat([fake, real, mixed]), critic.read_conditions(wanted).repeat(3, 1)).view(3, -1)
        [slope] = torch.autograd.grad(scores[2].sum(), mixed, create_graph=True)
        penalty = ((slope @ critic.rows.weight).norm(dim=1) - 1).square().mean()
        return scores[0].mean() - scores[1].mean() + PENALTY * penalty

    def _real_rows(self, codes: np.ndarray, rng: np.random.Generator) -> Tensor:
        offsets, slots = self.real.normalised(codes, rng)
        choices = torch.zeros(len(codes), self.engine.layout.widths[1], device=self.hardware.device).scatter_(1, self.hardware.tensor(slots), 1)
        large = [self.critic.embed(column, self.hardware.tensor(codes[:, at])) for column, at in enumerate(self.engine.large)]
        return torch.cat([self.hardware.tensor(offsets, torch.float32), choices, *large], 1)

    def _fake_rows(self, conditions: Tensor, rng: np.random.Generator, for_critic: bool = False) -> tuple[Tensor, Tensor]:
        """Soft rows, and the cross-entropy of missing their conditions."""
        engine, layout = self.engine, self.engine.layout
        pool = self.hardware.tensor(self.real.any(CANDIDATES, rng)[:, engine.large])
        with torch.set_grad_enabled(not for_critic):
            with self.hardware.autocast():
                offsets, logits, queries = self.network(torch.randn(len(conditions), NOISE, device=conditions.device), conditions)
            choices = [part.softmax(0) for part in _with_gumbel_noise(logits).split(layout.choices)]
            picks = [_with_gumbel_noise(F.embedding(codes, keys) @ query).softmax(0) for keys, codes, query in zip(self.network.keys, pool.T, queries)]
        large = []
        for column, (pick, (asked, codes)) in enumerate(zip(picks, engine.asked_of_large(conditions))):
            large.append(torch.where(asked[:, None], self.critic.embed(column, codes), pick.T @ self.critic.embed(column, pool[:, column])))
        rows = torch.cat([torch.cat([offsets, *choices]).T, *large], 1)
        if for_critic or not engine.small:
            return rows, rows.new_zeros(())
        chances = torch.cat([part.log_softmax(0) for part in logits.split(layout.choices)[: len(engine.small)]])
        hits = chances.gather(0, conditions[None].clamp_max(len(chances) - 1))[0] * (conditions < len(chances))
        return rows, -hits.mean()

    def score(self, network: nn.Module) -> float:
        """How far the dependence between columns is from that in the held-back rows."""
        if self.held is None:
            return 0
        s = float(np.abs(self._dependence(self.engine.generate(network, CHECK_ROWS, self.run.rng(4))) - self.held).mean())
        if K('V',0): print(round(1000*s,3),end=' ',flush=True)
        return s

    def pace(self, step: int, done: float) -> float:
        return min(1, 2 * (1 - done) + 0.05) if self.engine.options.average else 1

    def _dependence(self, codes: np.ndarray) -> np.ndarray:
        """The covariance between coarse bins of all pairs of some fields."""
        flags = []
        for at in range(len(self.engine.fields))[-CHECK_FIELDS:]:
            shares = self.engine.counts[at] / self.engine.counts[at].sum()
            coarse = ((shares.cumsum() - shares / 2) * CHECK_BINS).astype(int)
            flags.append(coarse[codes[:, at], None] == np.arange(CHECK_BINS))
        return np.cov(np.hstack(flags).astype(np.float32), rowvar=False, dtype=np.float32)


def _with_gumbel_noise(logits: Tensor) -> Tensor:
    return (logits - torch.rand_like(logits).clamp_(1e-10, 1 - 1e-7).log_().neg_().log_()) / GUMBEL_TEMPERATURE
