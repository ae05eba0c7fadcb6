"""The paper's generator and critic. A condition is an index, so their sparse layers are lookups."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

NOISE, BRANCH, HIDDEN = 64, 128, 256


@dataclass(frozen=True)
class Layout:
    """A row is its numbers' offsets, then a slot for each mode and category of its choices, then its large columns.

    A large column takes `embedding` slots whatever its size. That keeps the generator's last layer and the packed
    critic's first from growing with the vocabulary.
    """

    offsets: int
    choices: list[int]
    large: list[int]
    embedding: int
    conditions: int

    @property
    def widths(self) -> list[int]:
        return [self.offsets, sum(self.choices), len(self.large) * self.embedding]


def _lookup(count: int) -> nn.Embedding:
    layer = nn.Embedding(max(1, count), BRANCH)
    nn.init.normal_(layer.weight, std=0.3)
    return layer


class Generator(nn.Module):
    def __init__(self, layout: Layout) -> None:
        super().__init__()
        self.layout = layout
        self.noise, self.condition = nn.Linear(NOISE, BRANCH), _lookup(layout.conditions)
        self.residual = nn.Sequential(nn.Linear(2 * BRANCH, HIDDEN), nn.BatchNorm1d(HIDDEN), nn.ReLU())
        self.output = nn.Linear(2 * BRANCH + HIDDEN, sum(layout.widths))
        self.keys = nn.ParameterList(0.1 * torch.randn(size, layout.embedding) for size in layout.large)

    def forward(self, noise: Tensor, conditions: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The offsets, the choices' logits and the large columns' queries, each with a column for each row."""
        joined = torch.cat([self.noise(noise).float(), self.condition(conditions)], 1)
        hidden = torch.cat([joined, self.residual(joined).float()], 1)
        offsets, logits, queries = (
            torch.addmm(self.output.bias[:, None], self.output.weight, hidden.T).float().split(self.layout.widths)
        )
        return offsets.tanh(), logits, queries.view(len(self.keys), self.layout.embedding, len(noise))


class Critic(nn.Module):
    def __init__(self, layout: Layout, pack: int) -> None:
        super().__init__()
        self.pack, self.count = pack, max(1, layout.conditions)
        self.rows = nn.Linear(pack * sum(layout.widths), BRANCH)
        # With embeddings, the rows of a pack share one narrow table of conditions. The paper has one for each place.
        self.condition = (
            nn.Embedding(self.count, layout.embedding)
            if layout.embedding
            else nn.EmbeddingBag(pack * self.count, BRANCH, mode="sum")
        )
        nn.init.normal_(self.condition.weight, std=0.2 if layout.embedding else 0.03)
        self.mix = nn.Linear(pack * layout.embedding, BRANCH) if layout.embedding else None
        self.hidden, self.verdict = nn.Linear(2 * BRANCH, HIDDEN), nn.Linear(HIDDEN, 1)
        self.vectors = nn.ParameterList(torch.randn(size, layout.embedding) for size in layout.large)

    def embed(self, column: int, codes: Tensor) -> Tensor:
        """Unit vectors, as the slots of a choice are, so that the gradient penalty means the same for both."""
        return F.normalize(F.embedding(codes, self.vectors[column]), dim=-1)

    def read_conditions(self, conditions: Tensor) -> Tensor:
        packs = conditions.view(-1, self.pack)
        if self.mix:
            return self.mix(self.condition(packs).flatten(1))
        return self.condition(packs + self.count * torch.arange(self.pack, device=packs.device))

    def read_rows(self, rows: Tensor) -> Tensor:
        return self.rows(rows.reshape(len(rows) // self.pack, -1)).float()

    def forward(self, rows: Tensor, conditions: Tensor) -> Tensor:
        """Each pack's score, from what `read_rows` and `read_conditions` made of it."""
        hidden = _activate(torch.cat([rows, conditions], 1))
        return self.verdict(_activate(self.hidden(hidden)))[:, 0]


def _activate(hidden: Tensor) -> Tensor:
    """Leaky ReLU, then dropout of a half."""
    return F.leaky_relu(hidden, 0.2) * (2 * (torch.rand_like(hidden) < 0.5))
