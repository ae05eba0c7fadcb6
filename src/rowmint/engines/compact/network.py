"""p(cell | any other cells): a Gaussian copula to start from, and a small network that corrects it.

A cell sees a weighted sum of the known cells' embeddings, so their order does not matter.
Logits have a row for each code and a column for each table row.
"""

from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rowmint.columns import Field
from rowmint.engines.scores import TAIL, WAVES, all_scores, dependence, freedom, smooth_basis

PADDING = 256  # unused codes that one batch of heads may compute
NEVER = -1e4


class State(NamedTuple):
    """What the heads need, by field and row: a hidden vector, and the copula's corrected mean and spread."""

    hidden: Tensor
    mean: Tensor
    spread: Tensor


class Heads(nn.Module):
    """The embeddings and output layers of several fields of about one size, padded so that they run as one."""

    scores: Tensor
    basis: Tensor
    freedom: Tensor
    prior: Tensor

    def __init__(self, count: int, size: int, width: int) -> None:
        super().__init__()
        for name, depth in {"scores": 1, "basis": WAVES, "freedom": 1, "prior": 1}.items():
            self.register_buffer(name, torch.zeros(count, size, depth))
        # Inputs, then outputs. Outputs start at zero, which leaves the copula alone.
        self.free, self.smooth = (
            nn.Parameter(F.pad(0.3 * torch.randn(count, rows, width), (0, width))) for rows in (size, WAVES)
        )

    def tables(self) -> tuple[Tensor, ...]:
        """Each code's input and output vector."""
        return torch.baddbmm(self.free * self.freedom, self.basis, self.smooth).chunk(2, -1)

    def logits(self, state: State, outputs: Tensor, part: Any = slice(None)) -> Tensor:
        """The prior, times a Student curve around the mean, times the network's correction."""
        hidden, tight = state.hidden, (TAIL**-0.5 / state.spread)[:, None]
        away = (self.scores[part] - state.mean[:, None]) * tight
        correction = torch.bmm(outputs.to(hidden.dtype), hidden.transpose(1, 2))
        return torch.add(self.prior[part], (away * away).add_(1).log(), alpha=-(TAIL + 1) / 2).add_(correction.float())


class Network(nn.Module):
    """Inside, fields stand in the order of their heads; `place` gives each field's place there."""

    heads: Any  # a ModuleList of Heads
    layers: Any  # and of Linear layers, in pairs
    correlation: Tensor
    ties: Tensor
    trust: Tensor  # how much of each field's correction counts: in the table's own order, and in any other

    def __init__(self, fields: list[Field], width: int, depth: int) -> None:
        super().__init__()
        count, batches = len(fields), _batch_heads([field.size for field in fields])
        self.inside = [at for batch in batches for at in batch]
        self.place = np.argsort(self.inside).tolist()
        self.sizes = [fields[at].size for at in self.inside]
        self.counts = [len(batch) for batch in batches]
        self.homes = [(number, row) for number, batch in enumerate(batches) for row in range(len(batch))]
        self.starts = [0, *accumulate(fields[batch[-1]].size for batch in batches for _ in batch)][:-1]

        self.register_buffer("correlation", torch.zeros(count, count))
        self.register_buffer("ties", torch.zeros(count, count))
        self.register_buffer("trust", torch.ones(2, count))
        self.heads = nn.ModuleList(Heads(len(batch), fields[batch[-1]].size, width) for batch in batches)
        self.attention = nn.Parameter(torch.zeros(count, count))
        self.query, self.hint, self.gate = (
            nn.Parameter(scale * torch.randn(count, 1, width)) for scale in (0.5, 0.1, 0)
        )
        self.adjust = nn.Parameter(torch.zeros(count, 2, width))
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(2 * depth))

    @torch.no_grad()
    def start_from(self, fields: list[Field], counts: list[np.ndarray], rows: np.ndarray) -> None:
        """Set what needs no training: each field's shares, and how the fields go together in some rows."""
        scores = all_scores(fields, counts, rows)
        for at, (number, row) in zip(self.inside, self.homes):
            heads, field = self.heads[number], fields[at]
            # Divided by the Student curve of a cell about which nothing is known.
            prior = np.log((counts[at] + 0.01) / counts[at].sum()) + (TAIL + 1) / 2 * np.log1p(scores[at] ** 2 / TAIL)
            parts = {
                "scores": scores[at],
                "basis": smooth_basis(scores[at]),
                "freedom": freedom(field, counts[at]),
                "prior": prior,
            }
            heads.prior[row] = NEVER
            for name, values in parts.items():
                getattr(heads, name)[row, : field.size] = torch.from_numpy(values).view(field.size, -1)

        points = np.array([scores[at][rows[:, at]] for at in self.inside])
        points /= np.sqrt((points**2).mean(1, keepdims=True)).clip(0.5)
        shrink = min(0.9, 0.05 * len(fields) / len(rows) + 1e-3)
        self.correlation.copy_(torch.from_numpy(points @ points.T / len(rows) * (1 - shrink))).fill_diagonal_(1)
        self.ties.copy_(
            torch.from_numpy(dependence(rows[:5000, self.inside], [counts[at] for at in self.inside])).log()
        )

    def scores(self) -> Tensor:
        return torch.cat([heads.scores.flatten() for heads in self.heads])

    def tokens(self, codes: Tensor) -> Tensor:
        """Codes as places in the embedding table, with a row for each field."""
        return codes.T[self.inside] + codes.new_tensor(self.starts)[:, None]

    def tables(self) -> tuple[Tensor, tuple[Tensor, ...]]:
        inputs, outputs = zip(*(heads.tables() for heads in self.heads))
        return torch.cat([each.flatten(0, 1) for each in inputs]), outputs

    def links(self) -> Tensor:
        """How much each field listens to each other. Ignoring the unrelated ones is what lets small tables train."""
        return (self.ties + 3 * self.attention).softmax(1) * len(self.sizes) ** 0.5

    def copula(self, order: Tensor) -> tuple[Tensor, Tensor]:
        """For fields in an order: the weights of each one's mean on the earlier ones, and the spread that remains."""
        lower = torch.linalg.cholesky(self.correlation[order][:, order].double())
        identity = torch.eye(len(order), device=order.device)
        inverse = torch.linalg.solve_triangular(lower, identity.double(), upper=False)
        return identity - (lower.diag()[:, None] * inverse).float(), lower.diag().float()

    def trunk(
        self, context: Tensor, mean: Tensor, spread: Tensor, trust: Tensor | float, part: slice = slice(None)
    ) -> State:
        dtype = context.dtype
        start = torch.cat([self.query[part], self.hint[part]], 1).to(dtype)
        hidden = torch.baddbmm(
            context * (1 + self.gate[part]).to(dtype), F.pad(mean[..., None], (1, 0), value=1).to(dtype), start
        )
        for pair in zip(self.layers[::2], self.layers[1::2]):
            switch, value = (F.linear(hidden, layer.weight.to(dtype), layer.bias.to(dtype)) for layer in pair)
            hidden = hidden + F.silu(switch) * value
        hidden = hidden * (torch.as_tensor(trust).view(-1, 1, 1) / 4).to(hidden)
        shift, log_scale = torch.bmm(self.adjust[part].to(dtype), hidden.transpose(1, 2)).float().unbind(1)
        return State(hidden, mean + shift, spread * log_scale.clamp(-4, 4).exp())

    def forward(
        self, codes: Tensor, order: list[int], dtype: torch.dtype, trust: float = 1, noise: float = 0
    ) -> Tensor:
        """Each field's mean negative log likelihood, given the cells before it in an order."""
        tokens, (inputs, outputs) = self.tokens(codes), self.tables()
        sequence = codes.new_tensor([self.place[at] for at in order])
        step, (weights, spread) = sequence.argsort(), self.copula(sequence)
        mean = weights[step][:, step] @ self.scores()[tokens]
        embedded = inputs.index_select(0, tokens.flatten()).to(dtype).view(*tokens.shape, -1)
        if noise:
            embedded = embedded + noise * torch.randn_like(embedded[0])
        links = self.links() * (step[:, None] > step)
        context = (links.to(dtype) @ embedded.flatten(1)).view_as(embedded)
        parts = (
            each.split(self.counts)
            for each in (codes.T[self.inside], *self.trunk(context, mean, spread[step, None], trust))
        )
        losses = [
            F.cross_entropy(heads.logits(State(*state), table), truth, reduction="none").mean(1)
            for heads, table, truth, *state in zip(self.heads, outputs, *parts)
        ]
        return torch.cat(losses)[self.place]


def _batch_heads(sizes: list[int]) -> list[list[int]]:
    """Fields in batches of similar size, each from its smallest field to its largest."""
    batches: list[list[int]] = []
    for at in np.argsort(sizes, kind="stable").tolist():
        if batches and sum(sizes[at] - sizes[each] for each in batches[-1]) <= max(PADDING, 8 * len(batches[-1])):
            batches[-1].append(at)
        else:
            batches.append([at])
    return batches
