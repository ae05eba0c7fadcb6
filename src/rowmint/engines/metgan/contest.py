"""Training: the generator against the critic, under the Wasserstein loss with a gradient penalty."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rowmint.engines.dataset import Dataset
from rowmint.engines.metgan.moments import MomentGap
from rowmint.engines.metgan.networks import NOISE, Critic, Generator
from rowmint.engines.metgan.real import RealRows
from rowmint.engines.scores import coarse_flags
from rowmint.training import Adam, Run, Task

if TYPE_CHECKING:
    from rowmint.engines.metgan.engine import MeTGANEngine

GUMBEL_TEMPERATURE, PENALTY = 0.2, 10
CANDIDATES = 256  # the categories of a large column that one batch chooses among
CHECK_ROWS, CHECK_FIELDS = 4096, 64


class Proposal(NamedTuple):
    """What the generator makes of some conditions, with a column for each row."""

    conditions: Tensor
    offsets: Tensor
    logits: Tensor
    pools: Tensor  # each large column's candidates
    picks: list[Tensor]  # and their logits


class Contest(Task):
    network: Generator

    def __init__(self, engine: "MeTGANEngine", data: Dataset, held: np.ndarray, run: Run) -> None:
        rows = data.codes
        self.engine, self.run, self.hardware, self.layout = engine, run, engine.hardware, engine.layout
        options = engine.options
        self.network, self.critic = engine.generator, Critic(self.layout, options.pack).to(self.hardware.device)
        self.real, self.moment_gap = RealRows(engine, rows), MomentGap(engine)
        self.batch = run.processes.share(options.batch, options.pack if options.pack > 1 else 2)  # batch norm needs two
        by_epochs = options.epochs and options.epochs * max(1, len(rows) // options.batch)
        self.steps = self.check_every = options.steps or by_epochs or int(np.clip(18 * data.people**0.5, 200, 6000))
        if options.average:
            self.check_every, self.horizon = max(20, self.steps // 20), max(2, self.steps / 20)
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
                loss = loss + engine.options.moments * self.moment_gap(expected, real, weights)
        return loss

    def _propose(self, asked: np.ndarray, rng: np.random.Generator) -> Proposal:
        conditions, noise = self.hardware.tensor(asked), torch.randn(len(asked), NOISE, device=self.hardware.device)
        with self.hardware.autocast():
            offsets, logits, queries = self.network(noise, conditions)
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
        engine, tensor = self.engine, self.hardware.tensor
        numbers = [modes.normalised(codes[:, at], rng) for at, modes in zip(engine.numeric, engine.modes)]
        modes, offsets = np.reshape(numbers, (-1, 2, len(codes))).transpose(1, 2, 0)
        slots = np.c_[codes[:, engine.small], modes] + np.cumsum([0, *self.layout.choices])[:-1]
        choices = torch.zeros(len(codes), self.layout.widths[1], device=self.hardware.device).scatter_(
            1, tensor(slots), 1
        )
        large = [self.critic.embed(column, tensor(codes[:, at])) for column, at in enumerate(engine.large)]
        return torch.cat([tensor(offsets, torch.float32), choices, *large], 1)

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


def _with_gumbel_noise(logits: Tensor) -> Tensor:
    return (logits - torch.rand_like(logits).clamp_(1e-10, 1 - 1e-7).log_().neg_().log_()) / GUMBEL_TEMPERATURE
