"""A trained network, asked about one field at a time.

Training predicts all fields at once, a decoder reuses the work for earlier cells, and `logits` lets each row know other
cells. For speed, each pools embeddings and regresses scores in its own way. They share the rest, and are tested to
agree.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from rowmint.columns import UNKNOWN
from rowmint.engines.compact.heads import OutputLayer
from rowmint.engines.compact.network import Network


class CompactPredictor:
    """Holds everything that is the same for every row."""

    @torch.no_grad()
    def __init__(self, network: Network, dtype: torch.dtype) -> None:
        self.network, self.dtype = network, dtype
        self.scores = network.token_scores()  # (tokens,)
        self.attention = network.attention_weights()  # (own, slots)
        self.trunk = network.trunk(dtype)
        self.embeddings, output_vectors = network.tables()
        self.own_order_layers = self._output_layers(output_vectors, network.residual_scale[0])
        self.other_order_layers = self._output_layers(output_vectors, network.residual_scale[1])

    def decoder(self, order: list[int], rows: int) -> "CompactDecoder":
        return CompactDecoder(self, order, rows)

    def logits(self, codes: Tensor, field: int) -> Tensor:
        """(codes, rows): one field's, given the known cells of `codes` (rows, fields)."""
        buckets = self.network.buckets
        slot = buckets.slot_of[field]
        known = (codes != UNKNOWN)[:, buckets.field_in].float()  # (rows, slots)
        tokens = self.network.tokens(codes.clamp_min(0)).T.contiguous()
        pooled = F.embedding_bag(tokens, self.embeddings, mode="sum", per_sample_weights=known * self.attention[slot])
        coefficients, std = self.network.copula.given(known, slot)
        mean = (coefficients * self.scores[tokens]).sum(1)
        is_last = field == codes.shape[1] - 1  # only the last field is asked about as the own order has it
        return self.output(slot, pooled.to(self.dtype), mean, std, in_own_order=is_last)

    def output(self, slot: int, pooled: Tensor, mean: Tensor, std: Tensor, in_own_order: bool) -> Tensor:
        """(codes, rows) logits, from the pooled embeddings (rows, width) and the copula's mean (rows,) and std."""
        mean = mean.view(1, 1, -1)
        hidden = self.trunk.of_slot(slot).hidden(pooled[None], mean)
        layers = self.own_order_layers if in_own_order else self.other_order_layers
        return layers[slot].logits(hidden, mean, std)[0]

    def _output_layers(self, output_vectors: tuple[Tensor, ...], residual_scale: Tensor) -> list[OutputLayer]:
        """One for each own slot."""
        buckets, layers = self.network.buckets, []
        for heads, vectors, bucket in zip(self.network.heads, output_vectors, buckets.own):
            scales = residual_scale[[at - buckets.n_context for at in bucket], None, None]
            layer = heads.output_layer(vectors, scales, self.dtype)
            layers += [layer.of_field(row, buckets.sizes[at]) for row, at in enumerate(bucket)]
        return layers


class CompactDecoder:
    def __init__(self, predictor: CompactPredictor, order: list[int], rows: int) -> None:
        self.predictor, self.buckets, self.step = predictor, predictor.network.buckets, 0
        self.in_own_order = order == list(range(len(order)))
        self.slots = [self.buckets.slot_of[field] for field in order]
        slots = predictor.scores.new_tensor(self.slots, dtype=torch.long)
        self.coefficients, self.std = predictor.network.copula.in_order(slots)
        self.attention = predictor.attention[:, slots].to(predictor.dtype)  # (own, steps)
        self.embeddings = predictor.embeddings.to(predictor.dtype)
        self.tokens = slots.new_zeros(rows, len(order))
        self.scores = predictor.scores.new_zeros(rows, len(order))

    def logits(self) -> Tensor:
        step, slot = self.step, self.slots[self.step]
        tokens = self.tokens[:, :step]
        if step:
            weights = self.attention[slot, :step].expand(len(tokens), -1)
            pooled = F.embedding_bag(tokens, self.embeddings, mode="sum", per_sample_weights=weights)
        else:
            pooled = self.embeddings.new_zeros(len(tokens), self.embeddings.shape[1])
        mean = self.scores[:, :step] @ self.coefficients[step, :step]
        return self.predictor.output(slot, pooled, mean, self.std[step], self.in_own_order)

    def append(self, codes: Tensor) -> None:
        tokens = codes + self.buckets.first_token[self.slots[self.step]]
        self.tokens[:, self.step] = tokens
        self.scores[:, self.step] = self.predictor.scores.index_select(0, tokens)
        self.step += 1

    def branch(self, parents: Tensor) -> None:
        self.tokens, self.scores = self.tokens.index_select(0, parents), self.scores.index_select(0, parents)
