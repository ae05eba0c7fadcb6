"""A trained network, asked about one field at a time.

Training predicts all fields at once, a decoder reuses the work for earlier cells, and `logits` lets each row know other
cells. For speed, each pools embeddings and regresses scores in its own way. They share the rest, and are tested to
agree.
"""

import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from rowmint.columns import UNKNOWN
from rowmint.engines.compact.heads import OutputLayer
from rowmint.engines.compact.network import Network

MAX_DISTINCT_SHARE = 0.5  # of the rows; beyond it, finding equal prefixes costs more than it saves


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
    """While many rows have equal prefixes, each distinct prefix passes through the network once."""

    def __init__(self, predictor: CompactPredictor, order: list[int], rows: int) -> None:
        self.predictor, self.buckets, self.step = predictor, predictor.network.buckets, 0
        self.in_own_order = order == list(range(len(order)))
        self.slots = [self.buckets.slot_of[field] for field in order]
        slots = predictor.scores.new_tensor(self.slots, dtype=torch.long)
        self.coefficients, self.std = predictor.network.copula.in_order(slots)
        self.attention = predictor.attention[:, slots].to(predictor.dtype)  # (own, steps)
        self.embeddings = predictor.embeddings.to(predictor.dtype)
        self.tokens = slots.new_zeros(rows, len(order))
        self.scores = predictor.scores.new_zeros(len(order), rows)
        self.examples: Tensor | None = slots.new_zeros(1)  # (prefixes,) a row with each; None once they are too many
        self.prefix_of_row = slots.new_zeros(rows)

    def logits(self) -> Tensor:
        step, slot = self.step, self.slots[self.step]
        rows = slice(None) if self.examples is None else self.examples
        tokens = self.tokens[rows, :step]
        if step:
            weights = self.attention[slot, :step].expand(len(tokens), -1)
            pooled = F.embedding_bag(tokens, self.embeddings, mode="sum", per_sample_weights=weights)
        else:
            pooled = self.embeddings.new_zeros(len(tokens), self.embeddings.shape[1])
        mean = self.coefficients[step, :step] @ self.scores[:step, rows]
        logits = self.predictor.output(slot, pooled, mean, self.std[step], self.in_own_order)
        return logits if self.examples is None else logits.gather(1, self.prefix_of_row.expand(len(logits), -1))

    def append(self, codes: Tensor) -> None:
        tokens = codes + self.buckets.first_token[self.slots[self.step]]
        self.tokens[:, self.step] = tokens
        self.scores[self.step] = self.predictor.scores.index_select(0, tokens)
        self.step += 1
        if self.examples is not None:
            rows = len(codes)
            prefix_of_row, prefixes = pd.factorize((codes * rows + self.prefix_of_row).cpu().numpy())
            self.prefix_of_row = torch.from_numpy(prefix_of_row).to(codes.device)
            row_numbers = torch.arange(rows, device=codes.device)
            examples = row_numbers[: len(prefixes)].scatter(0, self.prefix_of_row, row_numbers)
            self.examples = examples if len(examples) < MAX_DISTINCT_SHARE * rows else None
