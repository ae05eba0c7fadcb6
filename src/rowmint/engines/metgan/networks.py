"""The paper's generator and critic. A condition is an index, so their sparse layers are lookups."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rowmint.engines.metgan.encoding import Encoding
from rowmint.training import Linear, zeros

NOISE, BRANCH, HIDDEN = 64, 128, 256  # widths: of the noise, of each input's own layer, and of the layer after both
LEAK, DROPOUT = 0.2, 0.5  # as CTGAN has them
# The deviations that lookups start with. Those that are summed over a pack start smaller.
GENERATOR_CONDITION_STD, KEY_STD, CRITIC_CONDITION_STD, SUMMED_CONDITION_STD = 0.3, 0.1, 0.2, 0.03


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
        self.condition.weight.normal_(std=GENERATOR_CONDITION_STD, generator=generator)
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


class Critic(nn.Module):
    """It scores packs of rows, so that it can see a lack of variety."""

    def __init__(self, encoding: Encoding, pack: int) -> None:
        super().__init__()
        self.pack, self.conditions, embedding = pack, encoding.conditions, encoding.embedding
        self.rows = Linear(pack * sum(encoding.widths), BRANCH)
        # With embeddings, the rows of a pack share one small table of conditions. The paper has one for each place.
        if embedding:
            self.condition = nn.Embedding.from_pretrained(zeros(self.conditions, embedding), freeze=False)
        else:
            table = zeros(pack * self.conditions, BRANCH)
            self.condition = nn.EmbeddingBag.from_pretrained(table, freeze=False, mode="sum")
        self.mix = Linear(pack * embedding, BRANCH) if embedding else None
        self.hidden = Linear(2 * BRANCH, HIDDEN)
        self.output = Linear(HIDDEN, 1)
        self.vectors = nn.ParameterList(zeros(size, embedding) for size in encoding.sizes(encoding.large))

    @torch.no_grad()
    def initialise(self, generator: torch.Generator) -> None:
        self.rows.initialise(generator)
        std = CRITIC_CONDITION_STD if self.mix else SUMMED_CONDITION_STD
        self.condition.weight.normal_(std=std, generator=generator)
        for layer in filter(None, (self.mix, self.hidden, self.output)):
            layer.initialise(generator)
        for vectors in self.vectors:
            vectors.normal_(generator=generator)

    def embed(self, large_field: int, codes: Tensor) -> Tensor:
        """(rows, embedding): unit vectors, as a choice's slots are, so that the gradient penalty treats both alike."""
        return F.normalize(F.embedding(codes, self.vectors[large_field]), dim=-1)

    def project_conditions(self, conditions: Tensor) -> Tensor:
        """From (rows,) to (packs, BRANCH)."""
        packs = conditions.view(-1, self.pack)
        if self.mix:
            return self.mix(self.condition(packs).flatten(1))
        return self.condition(packs + self.conditions * torch.arange(self.pack, device=packs.device))

    def project_rows(self, rows: Tensor) -> Tensor:
        """From (rows, slots) to (packs, BRANCH)."""
        return self.rows(rows.reshape(len(rows) // self.pack, -1)).float()

    def forward(self, rows: Tensor, conditions: Tensor, generator: torch.Generator) -> Tensor:
        """(packs,) scores, from projected rows and conditions."""
        hidden = _activate(torch.cat([rows, conditions], 1), generator)
        return self.output(_activate(self.hidden(hidden), generator))[:, 0]


def uniform_like(tensor: Tensor, generator: torch.Generator) -> Tensor:
    return torch.rand(tensor.shape, generator=generator, dtype=tensor.dtype, device=tensor.device)


def _activate(hidden: Tensor, generator: torch.Generator) -> Tensor:
    """Leaky ReLU, then dropout. Torch's own dropout takes no generator."""
    kept = uniform_like(hidden, generator) < 1 - DROPOUT
    return F.leaky_relu(hidden, LEAK) * (kept.to(hidden.dtype) / (1 - DROPOUT))
