"""Training: the generator against the critic, under the Wasserstein loss with a gradient penalty."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rowmint.engines.metgan.networks import NOISE, Critic, Generator
from rowmint.engines.scores import coarse_flags
from rowmint.training import Adam, Run, Task

if TYPE_CHECKING:
    from rowmint.engines.metgan.engine import MeTGANEngine

GUMBEL_TEMPERATURE, PENALTY = 0.2, 10
CANDIDATES = 256  # the categories of a large column that one batch chooses among
MOMENT_SLOTS = 512  # of a row, whose products one step compares
CHECK_ROWS, CHECK_FIELDS = 4096, 64
LABEL_EMPHASIS = 5
NONE: np.ndarray = np.zeros(0, np.int32)


class RealRows:
    """Training by sampling: a column at random, a category by its log frequency, and a real row that has it."""

    def __init__(self, engine: "MeTGANEngine", codes: np.ndarray, tables: list[tuple[np.ndarray, np.ndarray]]) -> None:
        self.engine, self.codes = engine, codes
        counts = [np.bincount(codes[:, at], minlength=engine.fields[at].size) for at in engine.categorical]
        self.by_category = np.concatenate(
            [codes[:, at].argsort(kind="stable").astype(np.int32) for at in engine.categorical] or [NONE]
        )
        self.counts = np.concatenate(counts or [NONE]).astype(int)
        self.firsts = self.counts.cumsum() - self.counts
        chances = np.concatenate([np.log1p(each) / np.log1p(each).sum() for each in counts] or [NONE])
        self.chances = chances.cumsum()
        # What undoes the log frequencies: each condition's true chance over its chance in training.
        self.weights = self.counts / len(codes) / chances.clip(1e-12) if counts else np.ones(1)
        # The numbers' tables, stacked so that a batch is normalised in one go.
        most = max((len(modes.mean) for modes in engine.modes), default=1)
        self.starts = np.cumsum([0] + [len(ranges) for ranges, _ in tables])[:-1]
        self.ranges = np.concatenate([ranges for ranges, _ in tables] or [np.zeros((0, 2))])
        self.mode_chances = np.concatenate(
            [_padded(chances.cumsum(1)[:, :-1], most, 2) for _, chances in tables] or [np.zeros((0, most))]
        )
        self.mean, self.reach = (
            np.array([_padded(getattr(modes, name), most, 1) for modes in engine.modes]).reshape(-1, most)
            for name in ("mean", "reach")
        )

    def batch(self, size: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Conditions, and the codes of rows that meet them."""
        if not len(self.chances):
            return np.zeros(size, int), self.any(size, rng)
        conditions = np.searchsorted(self.chances, rng.random(size) * self.chances[-1], "right")
        return conditions, self.codes[
            self.by_category[self.firsts[conditions] + rng.integers(self.counts[conditions])]
        ].astype(int)

    def any(self, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.codes[rng.integers(len(self.codes), size=size)].astype(int)

    def normalised(self, codes: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The rows' offsets, and the slot that each of their choices takes."""
        engine = self.engine
        cells, columns = codes[:, engine.numeric] + self.starts, np.arange(len(engine.numeric))
        low, high = np.moveaxis(self.ranges[cells], 2, 0)
        modes = (self.mode_chances[cells] < rng.random((*cells.shape, 1))).sum(2)
        offsets = (low + rng.random(cells.shape) * (high - low) - self.mean[columns, modes]) / self.reach[
            columns, modes
        ]
        return offsets.clip(-0.99, 0.99), np.c_[codes[:, engine.small], modes] + np.cumsum([0, *engine.layout.choices])[
            :-1
        ]


def _padded(array: np.ndarray, size: int, value: float) -> np.ndarray:
    return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, size - array.shape[-1])], constant_values=value)


class Proposal(NamedTuple):
    """What the generator makes of some conditions, with a column for each row."""

    conditions: Tensor
    offsets: Tensor
    logits: Tensor
    pools: Tensor  # each large column's candidates
    picks: list[Tensor]  # and their logits


class Contest(Task):
    network: Generator

    def __init__(self, engine: "MeTGANEngine", real: RealRows, held: np.ndarray, run: Run) -> None:
        self.engine, self.real, self.run, self.hardware, options = engine, real, run, engine.hardware, engine.options
        self.network, self.critic = engine.generator, Critic(engine.layout, options.pack).to(self.hardware.device)
        self.batch = run.processes.share(options.batch, max(2, options.pack) if options.pack == 1 else options.pack)
        self.layout, rows = engine.layout, len(real.codes)
        widths = [1] * self.layout.offsets + self.layout.choices + [self.layout.embedding] * len(self.layout.large)
        # For each slot, the field whose choice it is (or -1 for an offset), and its weight in the moments.
        fields = np.repeat(engine.numeric + engine.small + engine.numeric + engine.large, widths)
        owners = np.where(np.arange(len(fields)) < self.layout.offsets, -1, fields)
        self.counted = self.hardware.tensor([owners, np.where(fields == engine.label, LABEL_EMPHASIS, 1)])
        by_epochs = options.epochs and options.epochs * max(1, rows // options.batch)
        self.steps = options.steps or by_epochs or int(np.clip(18 * rows**0.5, 200, 6000))
        self.check_every, self.horizon = (
            (max(20, self.steps // 20), max(2, self.steps / 20)) if options.average else (self.steps, 1)
        )
        self.optimisers = [
            Adam(self.network.parameters(), options.rate, (0.5, 0.9), decay=1e-6),
            Adam(self.critic.parameters(), options.rate, (0.5, 0.9)),
        ]
        self.held = self._dependence(held) if options.average else None

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[tuple[Tensor, Adam]]:
        for _ in range(self.engine.options.critic_steps):
            yield self._critic_loss(rng), self.optimisers[1]
        yield self._generator_loss(rng), self.optimisers[0]

    def _critic_loss(self, rng: np.random.Generator) -> Tensor:
        critic, (asked, codes) = self.critic, self.real.batch(self.batch, rng)
        with torch.no_grad():
            proposal = self._propose(asked, rng)
        rows = torch.cat([self._fake_rows(proposal), self._real_rows(codes, rng)])
        with self.hardware.autocast():
            fake, real = critic.read_rows(rows).chunk(2)
        # The first layer is linear, so rows can be mixed after it, and their slope follows from the slope there.
        mixed = torch.lerp(fake, real, torch.rand_like(fake[:, :1])).detach().requires_grad_()
        conditions = critic.read_conditions(proposal.conditions).repeat(3, 1)
        scores = critic(torch.cat([fake, real, mixed]), conditions).view(3, -1)
        [slope] = torch.autograd.grad(scores[2].sum(), mixed, create_graph=True)
        with self.hardware.autocast():
            penalty = ((slope @ critic.rows.weight).float().norm(dim=1) - 1).square().mean()
        return scores[0].mean() - scores[1].mean() + PENALTY * penalty

    def _generator_loss(self, rng: np.random.Generator) -> Tensor:
        engine, critic, (asked, codes) = self.engine, self.critic, self.real.batch(self.batch, rng)
        proposal = self._propose(asked, rng)
        rows, conditions = self._fake_rows(proposal), proposal.conditions
        with self.hardware.autocast():
            rows = critic.read_rows(rows)
        loss = -critic(rows, critic.read_conditions(conditions)).mean()
        if engine.small:  # the cross-entropy of missing the condition
            parts = proposal.logits.split(self.layout.choices)[: len(engine.small)]
            chances = torch.cat([part.log_softmax(0) for part in parts])
            hits = chances.gather(0, conditions[None].clamp_max(len(chances) - 1))[0]
            loss = loss - (hits * (conditions < len(chances))).mean()
        if engine.options.moments:
            expected, real = self._fake_rows(proposal, noisy=False), self._real_rows(codes, rng).detach()
            weights = self.hardware.tensor(self.real.weights[asked], torch.float32)[:, None]
            with self.hardware.autocast():
                loss = loss + engine.options.moments * _moment_gap(expected, real, weights, self.counted)
        return loss

    def _propose(self, asked: np.ndarray, rng: np.random.Generator) -> Proposal:
        conditions = self.hardware.tensor(asked)
        with self.hardware.autocast():
            offsets, logits, queries = self.network(
                torch.randn(len(asked), NOISE, device=conditions.device), conditions
            )
        pools = self.hardware.tensor(self.real.any(CANDIDATES, rng)[:, self.engine.large].T)
        picks = [F.embedding(pool, keys) @ query for keys, pool, query in zip(self.network.keys, pools, queries)]
        return Proposal(conditions, offsets, logits, pools, picks)

    def _fake_rows(self, proposal: Proposal, noisy: bool = True) -> Tensor:
        """Soft rows through the Gumbel softmax or, without its noise, their expectation."""
        logits, *picks = (_with_gumbel_noise(each) if noisy else each for each in (proposal.logits, *proposal.picks))
        slots = [torch.cat([proposal.offsets, *(part.softmax(0) for part in logits.split(self.layout.choices))]).T]
        for column, (asked, codes) in enumerate(self.engine.asked_of_large(proposal.conditions)):
            picked = picks[column].softmax(0).T @ self.critic.embed(column, proposal.pools[column])
            slots.append(torch.where(asked[:, None], self.critic.embed(column, codes), picked))
        return torch.cat(slots, 1)

    def _real_rows(self, codes: np.ndarray, rng: np.random.Generator) -> Tensor:
        offsets, slots = self.real.normalised(codes, rng)
        choices = torch.zeros(len(codes), self.layout.widths[1], device=self.hardware.device)
        choices.scatter_(1, self.hardware.tensor(slots), 1)
        large = [
            self.critic.embed(column, self.hardware.tensor(codes[:, at])) for column, at in enumerate(self.engine.large)
        ]
        return torch.cat([self.hardware.tensor(offsets, torch.float32), choices, *large], 1)

    def score(self, network: Generator) -> float:
        """How far the dependence between columns is from that in the held-back rows."""
        if self.held is None:
            return 0
        fake = self._dependence(self.engine.generate(network, CHECK_ROWS, self.run.rng(4)))
        return float(np.abs(fake - self.held).mean())

    def pace(self, step: int, done: float) -> float:
        return min(1, 2 * (1 - done) + 0.05) if self.engine.options.average else 1

    def _dependence(self, codes: np.ndarray) -> np.ndarray:
        """The covariance between coarse bins of all pairs of some fields."""
        flags = coarse_flags(codes[:, -CHECK_FIELDS:], self.engine.counts[-CHECK_FIELDS:])
        return np.cov(flags, rowvar=False, dtype=np.float32)


def _moment_gap(expected: Tensor, real: Tensor, weights: Tensor, counted: Tensor) -> Tensor:
    """The squared distance between the means, and the counted products of slots, of fake and of real rows."""
    if real.shape[1] > MOMENT_SLOTS:
        some = torch.randperm(real.shape[1], device=real.device)[:MOMENT_SLOTS]
        expected, real, counted = expected[:, some], real[:, some], counted[:, some]
    centre = (weights * real).sum(0) / weights.sum()
    spread = ((weights * (real - centre) ** 2).mean(0) + 0.02).sqrt()
    means = (weights * (expected - real)).mean(0) / spread
    expected, real = ((rows - centre) * (weights.sqrt() / spread) for rows in (expected, real))
    products = ((expected - real).T @ (expected + real)).float() / (2 * len(real))
    # The slots of one choice exclude each other in a real row but not in an expected one.
    owners, emphasis = counted
    apart = (owners[:, None] != owners) | (owners < 0)
    return (((products + products.T).square() * apart * emphasis).sum() + 2 * means.square().sum()) / len(means)


def _with_gumbel_noise(logits: Tensor) -> Tensor:
    return (logits - torch.rand_like(logits).clamp_(1e-10, 1 - 1e-7).log_().neg_().log_()) / GUMBEL_TEMPERATURE
