"""p(cell | any other cells): a Gaussian copula to start from, and a small network that corrects it.

A cell sees a weighted sum of the known cells' embeddings, so their order does not matter. In shapes, `slots` counts
all fields and `own` those that are predicted, which are the first slots.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rowmint.columns import Field
from rowmint.engines.compact.buckets import Buckets
from rowmint.engines.compact.copula import Copula
from rowmint.engines.compact.heads import Embeddings, Heads, Marginal
from rowmint.engines.dataset import Dataset
from rowmint.engines.scores import ASSOCIATION_ROWS, all_scores, association
from rowmint.training import Linear, zeros

BLOCKS = 2  # the fewest that let interactions build on each other; every drawn cell passes through all
FIELD_STD, MEAN_STD = 0.5, 0.1  # at the start, a field's own vector outweighs the one that its copula mean scales
ATTENTION_GAIN = 3  # lets attention move faster than the other weights, since it starts furthest from its end


class Trunk(NamedTuple):
    """The residual SwiGLU blocks that all fields share, and how some fields enter them."""

    gate: Tensor  # (fields, 1, width)
    field_vectors: Tensor  # (fields, 2, width): a constant, and one that the copula's mean scales
    layers: list[tuple[Tensor, Tensor]]  # weights and biases: of each block's gate, and then of its value

    def hidden(self, pooled: Tensor, mean: Tensor) -> Tensor:
        """(fields, rows, width), from `pooled` embeddings of that shape and the copula's `mean` (fields, 1, rows)."""
        one_and_mean = F.pad(mean.mT, (1, 0), value=1).to(pooled.dtype)  # (fields, rows, 2)
        hidden = torch.baddbmm(pooled * self.gate, one_and_mean, self.field_vectors).flatten(0, 1)
        for gate, value in zip(self.layers[::2], self.layers[1::2]):
            opened = F.silu(F.linear(hidden, *gate), inplace=not hidden.requires_grad)  # autograd would copy it
            hidden = torch.addcmul(hidden, opened, F.linear(hidden, *value))
        return hidden.view_as(pooled)

    def of_slot(self, slot: int) -> "Trunk":
        return Trunk(self.gate[slot : slot + 1], self.field_vectors[slot : slot + 1], self.layers)


class Network(nn.Module):
    heads: Any  # a ModuleList with the Heads of each own bucket
    context: Any  # with the Embeddings of each bucket of the context
    layers: Any  # and with Linear layers
    log_association: Tensor  # (own, slots) where attention starts
    residual_scale: Tensor  # (2, own fields) how much of each correction counts: in the own order, and in any other

    def __init__(self, fields: list[Field], n_context: int, width: int) -> None:
        super().__init__()
        self.width = width
        self.buckets = buckets = Buckets([field.size for field in fields], n_context)
        own, slots = buckets.n_own, len(fields)
        self.register_buffer("log_association", zeros(own, slots))
        self.register_buffer("residual_scale", zeros(2, own))
        self.attention = nn.Parameter(zeros(own, slots))
        self.gate = nn.Parameter(zeros(own, 1, width))
        self.field_vectors = nn.Parameter(zeros(own, 2, width))
        self.copula = Copula(slots)
        self.heads = nn.ModuleList(Heads(len(each), buckets.padded_size(each), width) for each in buckets.own)
        self.context = nn.ModuleList(
            Embeddings(len(each), buckets.padded_size(each), width) for each in buckets.context
        )
        self.layers = nn.ModuleList(Linear(width, width) for _ in range(2 * BLOCKS))

    @torch.no_grad()
    def initialise(self, fields: list[Field], data: Dataset, sample: Dataset, generator: torch.Generator) -> None:
        """Draw the weights, and measure what needs no training: marginals on all `data`, and pairs on a `sample`."""
        for layer in self.layers:
            layer.initialise(generator)
        self.field_vectors.normal_(generator=generator)
        self.field_vectors[:, 0] *= FIELD_STD
        self.field_vectors[:, 1] *= MEAN_STD

        counts, holders = data.counts(fields), data.holders(fields)
        scores = all_scores(fields, counts, sample.codes)
        for module, bucket in zip([*self.heads, *self.context], self.buckets.own + self.buckets.context):
            for row, at in enumerate(bucket):
                module.initialise(row, Marginal(fields[at], counts[at], holders[at], scores[at]), generator)

        by_slot = self.buckets.field_in
        self.copula.fit(np.array([scores[at][sample.codes[:, at]] for at in by_slot]), sample.people)
        pairs = association(sample.codes[:ASSOCIATION_ROWS, by_slot], [counts[at] for at in by_slot])
        self.log_association.copy_(torch.from_numpy(pairs[: self.buckets.n_own]).log())

    def forward(
        self,
        codes: Tensor,
        order: list[int],
        dtype: torch.dtype,
        residual_scales: Sequence[float] = (1,),
        noise: Tensor | None = None,
    ) -> Tensor:
        """(residual scales, own fields, rows): each cell's negative log likelihood, given its row's context and the
        cells before it in an order of the own fields. `codes` is (rows, fields); `noise` (rows, width) is added to
        every embedding.
        """
        buckets = self.buckets
        slots_in_order = codes.new_tensor([buckets.slot_of[at] for at in [*range(buckets.n_context), *order]])
        tokens = self.tokens(codes)  # (slots, rows)
        input_table, output_vectors = self.tables()

        mean, std = self._regressed(tokens, slots_in_order)
        pooled = self._pooled(input_table, tokens, slots_in_order, dtype, noise)
        hidden = self.trunk(dtype).hidden(pooled, mean)  # (own, rows, width)

        targets = codes.T[buckets.field_in[: buckets.n_own]]  # (own, rows)
        sizes = [len(bucket) for bucket in buckets.own]
        by_bucket = list(zip(self.heads, output_vectors, *(each.split(sizes) for each in (targets, hidden, mean, std))))
        losses = []
        for scale in residual_scales:
            for heads, vectors, bucket_targets, *inputs in by_bucket:
                logits = heads.output_layer(vectors, scale, dtype).logits(*inputs)  # (fields, codes, rows)
                losses.append(F.cross_entropy(logits, bucket_targets, reduction="none"))
        by_slot = torch.cat(losses).view(len(residual_scales), buckets.n_own, len(codes))
        return by_slot[:, buckets.slot_of[buckets.n_context :]]

    def _regressed(self, tokens: Tensor, slots_in_order: Tensor) -> tuple[Tensor, Tensor]:
        """The copula's mean (own, 1, rows) and std (own, 1, 1) for each cell, given the cells before it."""
        step = slots_in_order.argsort()  # (slots,) when each is drawn
        own_steps = step[: self.buckets.n_own]
        coefficients, std = self.copula.in_order(slots_in_order)
        mean = coefficients[own_steps][:, step] @ self.token_scores()[tokens]
        return mean[:, None], std[own_steps, None, None]

    def _pooled(
        self, table: Tensor, tokens: Tensor, slots_in_order: Tensor, dtype: torch.dtype, noise: Tensor | None
    ) -> Tensor:
        """(own, rows, width): for each cell, the weighted sum of the embeddings of the cells before it."""
        embedded = table.index_select(0, tokens.flatten()).to(dtype).view(*tokens.shape, -1)  # (slots, rows, width)
        if noise is not None:
            embedded = embedded + noise
        step = slots_in_order.argsort()
        causal_mask = step[: self.buckets.n_own, None] > step  # (own, slots)
        attention = (self.attention_weights() * causal_mask).to(dtype)
        return (attention @ embedded.flatten(1)).view(-1, *embedded.shape[1:])

    def tokens(self, codes: Tensor) -> Tensor:
        """(slots, rows): codes (rows, fields) as rows of the embedding table."""
        return codes.T[self.buckets.field_in] + codes.new_tensor(self.buckets.first_token)[:, None]

    def token_scores(self) -> Tensor:
        """(tokens,) normal scores."""
        return torch.cat([module.scores.flatten() for module in [*self.heads, *self.context]])

    def tables(self) -> tuple[Tensor, tuple[Tensor, ...]]:
        """The embedding table (tokens, width), and each own bucket's output vectors (fields, codes, width)."""
        inputs, outputs = zip(*(heads.vectors().chunk(2, -1) for heads in self.heads))
        inputs += tuple(embeddings.vectors() for embeddings in self.context)
        return torch.cat([each.flatten(0, 1) for each in inputs]), outputs

    def attention_weights(self) -> Tensor:
        """(own, slots), the same for every row. Ignoring unrelated fields from the start lets small tables train."""
        logits = self.log_association + ATTENTION_GAIN * self.attention
        return logits.softmax(1) * logits.shape[1] ** 0.5  # an even sum then has the variance of one embedding

    def trunk(self, dtype: torch.dtype) -> Trunk:
        layers = [(layer.weight.to(dtype), layer.bias.to(dtype)) for layer in self.layers]
        return Trunk((1 + self.gate).to(dtype), self.field_vectors.to(dtype), layers)
