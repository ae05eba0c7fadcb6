"""p(cell | any other cells): a Gaussian copula to start from, and a small network that corrects it.

A cell sees a weighted sum of the known cells' embeddings, so their order does not matter.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rowmint.columns import Field
from rowmint.engines.compact.heads import Embeddings, Heads, batch_heads
from rowmint.engines.dataset import Dataset
from rowmint.engines.scores import all_scores, dependence

DEPTH = 2


class Trunk(NamedTuple):
    """The layers that all fields share, and how some fields enter them."""

    gate: Tensor
    start: Tensor  # each field's own vector, and the one that its copula mean scales
    layers: list[tuple[Tensor, Tensor]]  # weights and biases, in pairs

    def hidden(self, context: Tensor, mean: Tensor) -> Tensor:
        hidden = torch.baddbmm(context * self.gate, F.pad(mean.mT, (1, 0), value=1).to(context.dtype), self.start)
        for switch, value in zip(self.layers[::2], self.layers[1::2]):
            hidden = torch.addcmul(hidden, F.silu(F.linear(hidden, *switch), inplace=True), F.linear(hidden, *value))
        return hidden

    def alone(self, place: int) -> "Trunk":
        return Trunk(self.gate[place : place + 1], self.start[place : place + 1], self.layers)


class Network(nn.Module):
    """Inside, fields stand in the order of their heads; `place` gives each field's place there."""

    heads: Any  # a ModuleList of Heads
    context: Any
    layers: Any  # and of Linear layers, in pairs
    correlation: Tensor
    ties: Tensor
    trust: Tensor  # how much of each field's correction counts: in the table's own order, and in any other

    def __init__(self, fields: list[Field], width: int, n_context: int) -> None:
        super().__init__()
        count, total, self.n_context = len(fields) - n_context, len(fields), n_context
        own = [[n_context + at for at in batch] for batch in batch_heads([field.size for field in fields[n_context:]])]
        context = batch_heads([field.size for field in fields[:n_context]])
        batches = own + context
        self.inside = [at for batch in batches for at in batch]
        self.place = np.argsort(self.inside).tolist()
        self.sizes = [fields[at].size for at in self.inside]
        self.counts = [len(batch) for batch in own]
        self.homes = [(number, row) for number, batch in enumerate(batches) for row in range(len(batch))]
        self.starts = [0, *accumulate(fields[batch[-1]].size for batch in batches for _ in batch)][:-1]

        self.register_buffer("correlation", torch.zeros(total, total))
        self.register_buffer("ties", torch.zeros(count, total))
        self.register_buffer("trust", torch.ones(2, count))
        self.heads = nn.ModuleList(Heads(len(batch), fields[batch[-1]].size, width) for batch in own)
        self.context = nn.ModuleList(Embeddings(len(batch), fields[batch[-1]].size, width) for batch in context)
        self.attention = nn.Parameter(torch.zeros(count, total))
        self.gate = nn.Parameter(torch.zeros(count, 1, width))
        self.start = nn.Parameter(torch.zeros(count, 2, width))
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(2 * DEPTH))

    @torch.no_grad()
    def start_from(
        self, fields: list[Field], counts: list[np.ndarray], holders: list[np.ndarray], data: Dataset
    ) -> None:
        """Set random weights, and what needs no training: each field's shares, and how fields go together."""
        self.start.normal_().mul_(torch.tensor([[0.5], [0.1]]))
        rows = data.codes
        scores = all_scores(fields, counts, rows)
        for at, (number, row) in zip(self.inside, self.homes):
            [*self.heads, *self.context][number].start(row, fields[at], counts[at], holders[at], scores[at])

        points = np.array([scores[at][rows[:, at]] for at in self.inside])
        points /= np.sqrt((points**2).mean(1, keepdims=True)).clip(0.5)
        shrink = min(0.9, 0.05 * len(fields) / data.people + 1e-3)
        self.correlation.copy_(torch.from_numpy(points @ points.T / len(rows) * (1 - shrink))).fill_diagonal_(1)
        self.ties.copy_(
            torch.from_numpy(dependence(rows[:5000, self.inside], [counts[at] for at in self.inside])).log()[
                : len(self.ties)
            ]
        )

    def scores(self) -> Tensor:
        return torch.cat([heads.scores.flatten() for heads in [*self.heads, *self.context]])

    def tokens(self, codes: Tensor) -> Tensor:
        """Codes as places in the embedding table, with a row for each field."""
        return codes.T[self.inside] + codes.new_tensor(self.starts)[:, None]

    def tables(self) -> tuple[Tensor, tuple[Tensor, ...]]:
        inputs, outputs = zip(*(heads.tables() for heads in self.heads))
        return torch.cat([each.flatten(0, 1) for each in [*inputs, *(each.table() for each in self.context)]]), outputs

    def links(self) -> Tensor:
        """How much each field listens to each other. Ignoring the unrelated ones is what lets small tables train."""
        return (self.ties + 3 * self.attention).softmax(1) * len(self.sizes) ** 0.5

    def copula(self, order: Tensor) -> tuple[Tensor, Tensor]:
        """For fields in an order: the weights of each one's mean on the earlier ones, and the spread that remains."""
        lower = torch.linalg.cholesky(self.correlation[order][:, order].double())
        identity = torch.eye(len(order), device=order.device)
        inverse = torch.linalg.solve_triangular(lower, identity.double(), upper=False)
        return identity - (lower.diag()[:, None] * inverse).float(), lower.diag().float()

    def trunk(self, dtype: torch.dtype) -> Trunk:
        layers = [(layer.weight.to(dtype), layer.bias.to(dtype)) for layer in self.layers]
        return Trunk((1 + self.gate).to(dtype), self.start.to(dtype), layers)

    def forward(
        self, codes: Tensor, order: list[int], dtype: torch.dtype, trusts: Sequence[float] = (1,), noise: float = 0
    ) -> Tensor:
        """By trust, field and row: a cell's negative log likelihood, given the cells before it in an order."""
        tokens, (inputs, outputs) = self.tokens(codes), self.tables()
        sequence = codes.new_tensor([self.place[at] for at in [*range(self.n_context), *order]])
        own = len(self.gate)
        step, (weights, spread) = sequence.argsort(), self.copula(sequence)
        mean = (weights[step[:own]][:, step] @ self.scores()[tokens])[:, None]
        embedded = inputs.index_select(0, tokens.flatten()).to(dtype).view(*tokens.shape, -1)
        if noise:
            embedded = embedded + noise * torch.randn_like(embedded[0])
        links = self.links() * (step[:own, None] > step)
        context = (links.to(dtype) @ embedded.flatten(1)).view(own, *embedded.shape[1:])
        everything = (
            codes.T[self.inside[:own]],
            self.trunk(dtype).hidden(context, mean),
            mean,
            spread[step[:own], None, None],
        )
        parts = list(zip(self.heads, outputs, *(each.split(self.counts) for each in everything)))
        losses = [
            F.cross_entropy(heads.outlet(table, trust, dtype).logits(*state), truth, reduction="none")
            for trust in trusts
            for heads, table, truth, *state in parts
        ]
        return torch.cat(losses).view(len(trusts), own, len(codes))[:, self.place[self.n_context :]]
