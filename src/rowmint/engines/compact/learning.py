"""How the compact network is trained, and when it has had enough."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn

from rowmint.engines.dataset import Dataset
from rowmint.engines.options import Compact
from rowmint.training import Adam, Run, Task

if TYPE_CHECKING:
    from rowmint.engines.compact.engine import CompactEngine

CAUTION = 0.35  # what a nat of advantage for trained rows over held-back rows costs, in nats of fit
RATE = 0.015
TRUSTS = (0, 0.5, 1)
SCORED_CELLS, SCORED_ROWS = 40_000, 1500


@dataclass(frozen=True)
class Plan:
    """Sizes that suit a table."""

    width: int
    batch: int
    steps: int
    noise: float

    @classmethod
    def of(cls, rows: int, people: int, options: Compact) -> "Plan":
        return cls(
            width=options.width or (128 if rows > 50_000 else 64),
            batch=options.batch or int(np.clip(min(rows / 6, 2.0 * rows**0.5), 32, 384)),
            steps=options.steps or int(np.clip(min(12 * rows**0.5, 90 * rows**0.27), 100, 3000)),
            noise=min(0.3, 9.0 / people**0.5),
        )


class Learning(Task):
    """Two steps in three have the table's own order, with the label last, and the third a shuffled one."""

    patience = 3

    def __init__(self, engine: "CompactEngine", plan: Plan, data: Dataset, held: Dataset, run: Run) -> None:
        rows = data.codes
        self.engine, self.network, self.plan, hardware = engine, engine.network, plan, engine.hardware
        self.rows, self.dtype = torch.from_numpy(rows).to(hardware.device), hardware.dtype
        self.natural = list(range(engine.n_context, rows.shape[1]))
        scored = int(np.clip(SCORED_CELLS / len(self.natural), 300, SCORED_ROWS))
        held = held.head(scored)
        self.person, self.people = hardware.tensor(held.person), held.people
        self.held, self.seen = hardware.tensor(held.codes), hardware.tensor(rows[:scored])
        self.batch, self.steps = run.processes.share(plan.batch), plan.steps
        self.check_every, self.horizon = max(10, plan.steps // 12), max(5, plan.steps / 8)
        self.optimisers = [Adam(self.network.parameters(), RATE, decay=min(0.4, 200 / plan.steps), clip=1.0)]
        self.emphasis = torch.ones(len(self.natural), device=hardware.device)
        self.emphasis[-1] += engine.label is not None

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[tuple[Tensor, Adam]]:
        order = self.engine.shuffled(rng, label_last=False) if step % 3 == 1 else self.natural
        batch = self.rows[torch.randint(len(self.rows), (self.batch,), device=self.rows.device)].long()
        [losses] = self.network(batch, order, self.dtype, noise=self.plan.noise)
        yield losses.mean(1) @ self.emphasis / len(order), self.optimisers[0]

    def pace(self, step: int, done: float) -> float:
        return min(1, (step + 1) / 20, 2 * (1 - done) + 0.02)

    def score(self, network: nn.Module) -> float:
        """Also sets how far each field is trusted, since some have long been memorising while others still learn."""
        held, seen = (network(rows, self.natural, self.dtype, TRUSTS) for rows in (self.held, self.seen))
        gain = held - held[0]
        centred = gain - gain.mean(2, keepdim=True)
        by_person = gain.new_zeros(*gain.shape[:2], self.people).index_add_(2, self.person, centred)
        doubt = (by_person.square().sum(2) * self.people / max(1, self.people - 1)).sqrt() / gain.shape[2]
        trust, cost = _best_trust(*(1 + CAUTION) * held.mean(2) - CAUTION * seen.mean(2) + doubt)
        network.get_buffer("trust")[0] = trust
        return float(cost.sum())

    @torch.no_grad()
    def trust_other_orders(self, rng: np.random.Generator) -> None:
        shuffled = self.engine.shuffled(rng, label_last=False)
        orders = [self.natural[::-1], shuffled, shuffled[::-1]]
        costs = torch.stack([self.network(self.held, order, self.dtype, TRUSTS) for order in orders]).mean((0, 3))
        self.network.get_buffer("trust")[1] = _best_trust(*costs)[0]


def _best_trust(none: Tensor, half: Tensor, full: Tensor) -> tuple[Tensor, Tensor]:
    """The lowest point, from 0 to 1, of the parabola through three costs, and the cost there."""
    bend = 2 * (none - 2 * half + full)
    slope = full - none - bend
    trust = torch.where(bend > 0, (-slope / (2 * bend).clamp_min(1e-12)).clamp(0, 1), (full < none).float())
    return trust, none + trust * (slope + trust * bend)
