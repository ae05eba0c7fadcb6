"""How the compact network is trained, and how far its correction to the copula is believed.

Some fields have long been memorising while others still learn, so one stopping point cannot suit them all. Each field
therefore gets a residual scale from 0 to 1: the share of the correction that held-back people bear out.
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from rowmint.engines.autoregressive import Orders
from rowmint.engines.compact.hyperparameters import Hyperparameters
from rowmint.engines.compact.network import Network
from rowmint.engines.dataset import Dataset
from rowmint.training import AdamW, Run, Task, torch_generator

TRIED_SCALES = (0, 0.5, 1)  # a parabola through their losses stands for all scales between
SCORED_CELLS, MIN_SCORED_ROWS, MAX_SCORED_ROWS = 40_000, 300, 1500  # keeps scoring a small part of the time
TRAINED_PER_HELD_BACK = 1.5  # scored rows; trained ones count for far less, so more would hardly steady the score


class MaximumLikelihood(Task):
    network: Network

    def __init__(
        self,
        network: Network,
        orders: Orders,
        settings: Hyperparameters,
        trained: Dataset,
        held_back: Dataset,
        run: Run,
    ) -> None:
        hardware = run.hardware
        self.network, self.orders, self.settings, self.dtype = network, orders, settings, hardware.dtype
        self.steps, self.check_every = settings.steps, settings.check_every
        self.patience, self.average_steps = settings.patience, settings.average_steps
        self.batch = run.processes.share(settings.batch)
        self.optimisers = [
            AdamW(network.parameters(), settings.lr, settings.betas, settings.weight_decay, settings.max_grad_norm)
        ]
        self.codes = torch.from_numpy(trained.codes).to(hardware.device)  # (rows, fields), in their own small type
        field_weights = [settings.label_weight if at == orders.label else 1 for at in orders.own]
        self.field_weights = hardware.tensor(field_weights, torch.float32)

        scored_rows = int(np.clip(SCORED_CELLS / len(orders.own), MIN_SCORED_ROWS, MAX_SCORED_ROWS))
        scored = held_back.head(scored_rows)
        self.held_back, self.held_back_person = hardware.tensor(scored.codes), hardware.tensor(scored.person)
        self.trained = hardware.tensor(trained.codes[: min(scored_rows, round(TRAINED_PER_HELD_BACK * len(scored)))])

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[tuple[Tensor, AdamW]]:
        device = self.codes.device
        generator = torch_generator(rng, device)
        order = self.orders.shuffled(rng) if step % self.settings.shuffle_every == 1 else self.orders.own
        rows = torch.randint(len(self.codes), (self.batch,), generator=generator, device=device)
        noise = torch.randn(self.batch, self.network.width, generator=generator, dtype=self.dtype, device=device)
        [losses] = self.network(self.codes[rows].long(), order, self.dtype, noise=self.settings.noise * noise)
        yield losses.mean(1) @ self.field_weights / len(order), self.optimisers[0]

    def lr_schedule(self, step: int, done: float) -> float:
        return min(1, (step + 1) / self.settings.warmup_steps, 2 * (1 - done) + self.settings.final_lr_scale)

    def score(self, network: Network) -> float:
        """The loss with each field at its best residual scale."""
        _, losses = _parabola_minimum(self._own_order_losses(network))
        return float(losses.sum())

    @torch.no_grad()
    def residual_scales(self, rng: np.random.Generator) -> Tensor:
        """(2, own fields): the trained network's best ones in the own order, and in others."""
        shuffled = self.orders.shuffled(rng)
        others = [self.orders.own[::-1], shuffled, shuffled[::-1]]
        by_order = torch.stack([self.network(self.held_back, order, self.dtype, TRIED_SCALES) for order in others])
        own_scales, _ = _parabola_minimum(self._own_order_losses(self.network))
        other_scales, _ = _parabola_minimum(by_order.mean((0, 3)))
        return torch.stack([own_scales, other_scales])

    def _own_order_losses(self, network: Network) -> Tensor:
        """(tried scales, own fields): the held-back loss, with penalties for overfitting and for an unsure gain."""
        held_back = network(self.held_back, self.orders.own, self.dtype, TRIED_SCALES)  # (scales, fields, rows)
        trained = network(self.trained, self.orders.own, self.dtype, TRIED_SCALES)
        penalty = self.settings.overfit_penalty
        gain_error = _standard_error(held_back - held_back[0], self.held_back_person)
        return (1 + penalty) * held_back.mean(2) - penalty * trained.mean(2) + gain_error


def _standard_error(values: Tensor, person: Tensor) -> Tensor:
    """Of the mean over the last axis (rows), clustered by `person` (rows,)."""
    people = int(person.max()) + 1
    centred = values - values.mean(-1, keepdim=True)
    by_person = values.new_zeros(*values.shape[:-1], people).index_add_(-1, person, centred)
    return (by_person.square().sum(-1) * people / max(1, people - 1)).sqrt() / len(person)


def _parabola_minimum(losses: Tensor) -> tuple[Tensor, Tensor]:
    """(fields,): the scale from 0 to 1 at the lowest point of a parabola through `losses` (3, fields), and its loss."""
    at_zero, at_half, at_one = losses
    quadratic = 2 * (at_zero - 2 * at_half + at_one)
    linear = at_one - at_zero - quadratic
    vertex = (-linear / (2 * quadratic).clamp_min(1e-12)).clamp(0, 1)
    scale = torch.where(quadratic > 0, vertex, (at_one < at_zero).float())
    return scale, at_zero + scale * (linear + scale * quadratic)
