"""Training: the generator against the critic, under the Wasserstein loss with a gradient penalty."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rowmint.engines.dataset import Dataset
from rowmint.engines.draws import Draws
from rowmint.engines.metgan.encoding import Encoding
from rowmint.engines.metgan.moments import MomentLoss
from rowmint.engines.metgan.networks import NOISE, Critic, Generator, uniform_like
from rowmint.engines.metgan.real import RealRows
from rowmint.engines.metgan.sampler import CANDIDATES, GanSampler
from rowmint.engines.options import MeTGAN
from rowmint.engines.scores import coarse_one_hot
from rowmint.training import AdamW, Purpose, Run, Task, torch_generator

GUMBEL_TEMPERATURE, GRADIENT_PENALTY, BETAS, WEIGHT_DECAY = 0.2, 10, (0.5, 0.9), 1e-6  # as CTGAN has them
STEPS_PER_ROOT_PERSON, MIN_STEPS, MAX_STEPS = 18, 200, 6000  # a large table needs fewer epochs than a small one
CHECKS, MIN_CHECK_STEPS = 20, 20  # the weights' average spans the steps between two checks
SCORED_ROWS, SCORED_FIELDS, MAX_HELD_BACK_ROWS = 4096, 64, 5000  # keeps scoring a small part of the time
FINAL_LR_SCALE = 0.05  # reached by a linear decay over the second half


class Generated(NamedTuple):
    """What the generator makes of a batch's conditions."""

    conditions: Tensor  # (rows,)
    offsets: Tensor  # (numeric fields, rows)
    logits: Tensor  # (choice slots, rows)
    candidates: Tensor  # (large fields, CANDIDATES)
    candidate_logits: list[Tensor]  # for each large field, (CANDIDATES, rows)


class AdversarialTraining(Task):
    network: Generator

    def __init__(
        self,
        generator: Generator,
        critic: Critic,
        encoding: Encoding,
        label: int | None,
        options: MeTGAN,
        train: Dataset,
        held_back: Dataset,
        run: Run,
    ) -> None:
        self.network, self.critic = generator, critic
        self.encoding, self.options, self.run, self.hardware = encoding, options, run, run.hardware
        self.real, self.moment_loss = RealRows(encoding, train.codes), MomentLoss(encoding, label, self.hardware)
        self.batch = run.processes.share(options.batch, max(2, options.pack))  # whole packs, and two for batch norm
        self.optimisers = [
            AdamW(self.network.parameters(), options.rate, BETAS),
            AdamW(self.critic.parameters(), options.rate, BETAS),
        ]
        by_epochs = options.epochs and options.epochs * max(1, len(train) // options.batch)
        by_size = int(np.clip(STEPS_PER_ROOT_PERSON * train.people**0.5, MIN_STEPS, MAX_STEPS))
        self.steps = self.check_every = options.steps or by_epochs or by_size
        if options.average:
            self.check_every = max(MIN_CHECK_STEPS, self.steps // CHECKS)
            self.average_steps = max(2, self.steps / CHECKS)
            self.held_back_covariance = self._covariance(held_back.codes[:MAX_HELD_BACK_ROWS])

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[tuple[Tensor, AdamW]]:
        random = torch_generator(rng, self.hardware.device)
        for _ in range(self.options.critic_steps):
            yield self._critic_loss(rng, random), self.optimisers[1]
        yield self._generator_loss(rng, random), self.optimisers[0]

    def lr_schedule(self, step: int, done: float) -> float:
        return min(1, 2 * (1 - done) + FINAL_LR_SCALE) if self.options.average else 1

    def score(self, network: Generator) -> float:
        """How far the dependence between fields is from that in the held-back rows."""
        if not self.options.average:
            return 0
        sampler = GanSampler(network, self.encoding, self.hardware, Draws("stratified"))
        fake = sampler.draw(SCORED_ROWS, self.run.rng(Purpose.SCORE))
        return float(np.abs(self._covariance(fake) - self.held_back_covariance).mean())

    def _critic_loss(self, rng: np.random.Generator, random: torch.Generator) -> Tensor:
        critic = self.critic
        conditions, codes = self.real.conditioned(self.batch, rng)
        with torch.no_grad():
            generated = self._generate(conditions, rng, random)
        # The paper packs the real rows in another order. Otherwise each faces a fake row of the same condition.
        order = np.arange(self.batch) if self.options.embedding else rng.permutation(self.batch)
        rows = torch.cat([self._fake_rows(_with_gumbel_noise(generated, random)), self._real_rows(codes[order], rng)])
        with self.hardware.autocast():
            fake, real = critic.project(rows, self.hardware.tensor(np.r_[conditions, conditions[order]])).chunk(2)
        # The projection is linear, so packs can be mixed after it.
        mixed = torch.lerp(fake, real, uniform_like(fake[:, :1], random)).detach().requires_grad_()
        [gradient] = torch.autograd.grad(critic(mixed, random).sum(), mixed, create_graph=True)
        with self.hardware.autocast():
            penalty = (critic.input_gradient_norm(gradient) - 1).square().mean()
        fake_score, real_score = critic(torch.cat([fake, real]), random).view(2, -1).mean(1)
        return fake_score - real_score + GRADIENT_PENALTY * penalty

    def _generator_loss(self, rng: np.random.Generator, random: torch.Generator) -> Tensor:
        conditions, codes = self.real.conditioned(self.batch, rng)
        generated = self._generate(conditions, rng, random)
        rows = self._fake_rows(_with_gumbel_noise(generated, random))
        with self.hardware.autocast():
            fake = self.critic.project(rows, generated.conditions)
        loss = -self.critic(fake, random).mean()
        if not self.options.embedding:  # as an L2 term, which Adam scales up for conditions that are seldom seen
            loss = loss + WEIGHT_DECAY / 2 * sum(each.square().sum() for each in self.network.parameters())
        if self.encoding.small:
            loss = loss + self._condition_loss(generated)
        if self.options.moments:
            expected, real = self._fake_rows(generated), self._real_rows(codes, rng).detach()
            importance = self.hardware.tensor(self.real.importance[conditions], torch.float32)[:, None]
            with self.hardware.autocast():
                loss = loss + self.options.moments * self.moment_loss(expected, real, importance, random)
        return loss

    def _condition_loss(self, generated: Generated) -> Tensor:
        """The cross-entropy of the category that each row was asked for. A large field's is simply copied."""
        of_small = generated.logits.split(self.encoding.choice_sizes)[: len(self.encoding.small)]
        log_probabilities = torch.cat([logits.log_softmax(0) for logits in of_small])  # (small conditions, rows)
        is_small = generated.conditions < len(log_probabilities)
        asked = generated.conditions.clamp_max(len(log_probabilities) - 1)
        return -(log_probabilities.gather(0, asked[None])[0] * is_small).mean()

    def _generate(self, asked: np.ndarray, rng: np.random.Generator, random: torch.Generator) -> Generated:
        conditions = self.hardware.tensor(asked)
        noise = torch.randn(len(asked), NOISE, generator=random, dtype=torch.float32, device=conditions.device)
        with self.hardware.autocast():
            offsets, logits, queries = self.network(noise, conditions)
        candidates = self.hardware.tensor(self.real.uniform(CANDIDATES, rng)[:, self.encoding.large].T)
        candidate_logits = [
            F.embedding(pool, keys) @ query for keys, pool, query in zip(self.network.keys, candidates, queries)
        ]
        return Generated(conditions, offsets, logits, candidates, candidate_logits)

    def _fake_rows(self, generated: Generated) -> Tensor:
        """(rows, slots), with a softmax in place of each choice."""
        choices = [logits.softmax(0) for logits in generated.logits.split(self.encoding.choice_sizes)]
        slots = [torch.cat([generated.offsets, *choices]).T]
        for large, (is_asked, asked) in enumerate(self.encoding.large_conditions(generated.conditions)):
            mixture = generated.candidate_logits[large].softmax(0).T  # (rows, CANDIDATES)
            picked = mixture @ self.critic.embed(large, generated.candidates[large])
            slots.append(torch.where(is_asked[:, None], self.critic.embed(large, asked), picked))
        return torch.cat(slots, 1)

    def _real_rows(self, codes: np.ndarray, rng: np.random.Generator) -> Tensor:
        """(rows, slots)"""
        encoding, tensor = self.encoding, self.hardware.tensor
        numbers = [modes.normalised(codes[:, at], rng) for at, modes in encoding.modes.items()]
        modes, offsets = np.reshape(numbers, (-1, 2, len(codes))).transpose(1, 2, 0)  # (rows, numeric fields)
        chosen_slots = np.c_[codes[:, encoding.small], modes] + np.cumsum([0, *encoding.choice_sizes])[:-1]
        one_hot = torch.zeros(len(codes), encoding.widths[1], dtype=torch.float32, device=self.hardware.device)
        one_hot.scatter_(1, tensor(chosen_slots), 1)
        embedded = [self.critic.embed(large, tensor(codes[:, at])) for large, at in enumerate(encoding.large)]
        return torch.cat([tensor(offsets, torch.float32), one_hot, *embedded], 1)

    def _covariance(self, codes: np.ndarray) -> np.ndarray:
        """Between the coarse bins of all pairs of some fields."""
        one_hot = coarse_one_hot(codes[:, -SCORED_FIELDS:], self.encoding.counts[-SCORED_FIELDS:])
        return np.cov(one_hot, rowvar=False, dtype=np.float32)


def _with_gumbel_noise(generated: Generated, random: torch.Generator) -> Generated:
    """The softmax of these logits is nearly one-hot and follows their probabilities, and still has a gradient."""

    def noisy(logits: Tensor) -> Tensor:
        negative_gumbel = uniform_like(logits, random).clamp_(1e-10, 1 - 1e-7).log_().neg_().log_()
        return (logits - negative_gumbel) / GUMBEL_TEMPERATURE

    logits = noisy(generated.logits)
    return generated._replace(logits=logits, candidate_logits=[noisy(each) for each in generated.candidate_logits])
