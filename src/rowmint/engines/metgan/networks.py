"""The paper's generator and critic. A condition is an index, so their sparse layers are lookups."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rowmint.engines.metgan.encoding import Encoding
from rowmint.training import Linear, zeros

NOISE, BRANCH, HIDDEN = 64, 128, 256  # widths: of the noise, of each input's own layer, and of the layer after both
LEAK, DROPOUT = 0.2, 0.5  # as CTGAN has them
# The deviations that lookups start with: beside embeddings, and in the paper's sparse layers.
GENERATOR_CONDITION_STD, KEY_STD, CRITIC_CONDITION_STD, SPARSE_STD = 0.3, 0.1, 0.2, 0.05


class Outputs(NamedTuple):
    offsets: Tensor  # (numeric fields, rows) from -1 to 1
    logits: Tensor  # (choice slots, rows)
    queries: Tensor  # (large fields, embedding, rows): a category's logit is the product of its key with the query


class Generator(nn.Module):
    def __init__(self, encoding: Encoding) -> None:
        super().__init__()
        self.widths, self.choice_sizes, self.embedding = encoding.widths, encoding.choice_sizes, encoding.embedding
        self.noise = Linear(NOISE, BRANCH)
        self.condition = nn.Embedding.from_pretrained(zeros(encoding.conditions, BRANCH), freeze=False)
        self.residual = Linear(2 * BRANCH, HIDDEN)
        self.norm = nn.BatchNorm1d(HIDDEN, dtype=torch.float32)
        self.output = Linear(2 * BRANCH + HIDDEN, sum(self.widths))
        self.keys = nn.ParameterList(zeros(size, self.embedding) for size in encoding.sizes(encoding.large))

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        self.noise.initialise(generator)
        self.condition.weight.normal_(
            std=GENERATOR_CONDITION_STD if self.embedding else SPARSE_STD, generator=generator
        )
        self.residual.initialise(generator)
        self.output.initialise(generator)
        for keys in self.keys:
            keys.normal_(generator=generator).mul_(KEY_STD)

    @torch.no_grad()
    def add_logit_bias(self, biases: list[Tensor]) -> None:
        """One (slots,) for each choice."""
        _, of_choices, _ = self.output.bias.split(self.widths)
        for own, extra in zip(of_choices.split(self.choice_sizes), biases):
            own += extra

    def forward(self, noise: Tensor, conditions: Tensor) -> Outputs:
        """`noise` is (rows, NOISE) and `conditions` (rows,)."""
        joined = torch.cat([self.noise(noise).float(), self.condition(conditions)], 1)
        hidden = torch.cat([joined, self.norm(self.residual(joined)).relu().float()], 1)
        slots = torch.addmm(self.output.bias[:, None], self.output.weight, hidden.T).float()  # (slots, rows)
        offsets, logits, queries = slots.split(self.widths)
        return Outputs(offsets.tanh(), logits, queries.view(len(self.keys), self.embedding, len(noise)))


class SparseConditions(nn.Module):
    """The paper's layer on a pack's one-hot conditions: a table for each place in the pack, whose rows are summed."""

    def __init__(self, conditions: int, pack: int) -> None:
        super().__init__()
        self.conditions = conditions
        self.weight, self.bias = nn.Parameter(zeros(pack * conditions, BRANCH)), nn.Parameter(zeros(BRANCH))

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        self.weight.normal_(std=SPARSE_STD, generator=generator)

    def forward(self, packs: Tensor) -> Tensor:
        """From (packs, pack) to (packs, BRANCH)."""
        places = torch.arange(packs.shape[1], device=packs.device)
        return F.embedding(packs + self.conditions * places, self.weight).sum(1) + self.bias


class EmbeddedConditions(nn.Module):
    """The rows of a pack share one small table."""

    def __init__(self, conditions: int, pack: int, embedding: int) -> None:
        super().__init__()
        self.weight, self.mix = nn.Parameter(zeros(conditions, embedding)), Linear(pack * embedding, BRANCH)

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        self.weight.normal_(std=CRITIC_CONDITION_STD, generator=generator)
        self.mix.initialise(generator)

    def forward(self, packs: Tensor) -> Tensor:
        """From (packs, pack) to (packs, BRANCH)."""
        return self.mix(F.embedding(packs, self.weight).flatten(1))


class Critic(nn.Module):
    """It scores packs of rows, so that it can see a lack of variety."""

    def __init__(self, encoding: Encoding, pack: int) -> None:
        super().__init__()
        self.pack, conditions, embedding = pack, encoding.conditions, encoding.embedding
        self.rows = Linear(pack * sum(encoding.widths), BRANCH)
        self.conditions = (
            EmbeddedConditions(conditions, pack, embedding) if embedding else SparseConditions(conditions, pack)
        )
        self.hidden = Linear(2 * BRANCH, HIDDEN)
        self.output = Linear(HIDDEN, 1)
        self.vectors = nn.ParameterList(zeros(size, embedding) for size in encoding.sizes(encoding.large))

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        for layer in (self.rows, self.conditions, self.hidden, self.output):
            layer.initialise(generator)
        for vectors in self.vectors:
            vectors.normal_(generator=generator)

    def embed(self, large_field: int, codes: Tensor) -> Tensor:
        """(rows, embedding): unit vectors, as a choice's slots are, so that the gradient penalty treats both alike."""
        return F.normalize(F.embedding(codes, self.vectors[large_field]), dim=-1)

    def project(self, rows: Tensor, conditions: Tensor) -> Tensor:
        """The first layer, which is linear: from (rows, slots) and (rows,) to (packs, 2 * BRANCH)."""
        packs = conditions.view(-1, self.pack)
        return torch.cat([self.rows(rows.reshape(len(packs), -1)).float(), self.conditions(packs).float()], 1)

    def input_gradient_norm(self, gradient: Tensor) -> Tensor:
        """(packs,): the norm of the gradient at the inputs, from that at their projection (packs, 2 * BRANCH).

        In the paper the one-hot conditions are inputs too. Embedded ones have no such form.
        """
        of_rows, of_conditions = gradient.chunk(2, 1)
        parts = [of_rows @ self.rows.weight]
        if isinstance(self.conditions, SparseConditions):
            parts.append(of_conditions @ self.conditions.weight.T)
        return torch.stack([part.float().norm(dim=1) for part in parts]).norm(dim=0)

    def forward(self, projected: Tensor, generator: torch.Generator) -> Tensor:
        """(packs,) scores."""
        return self.output(_activate(self.hidden(_activate(projected, generator)), generator))[:, 0]


def uniform_like(tensor: Tensor, generator: torch.Generator) -> Tensor:
    return torch.rand(tensor.shape, generator=generator, dtype=tensor.dtype, device=tensor.device)


def _activate(hidden: Tensor, generator: torch.Generator) -> Tensor:
    """Leaky ReLU, then dropout. Torch's own dropout takes no generator."""
    kept = uniform_like(hidden, generator) < 1 - DROPOUT
    return F.leaky_relu(hidden, LEAK) * (kept.to(hidden.dtype) / (1 - DROPOUT))
