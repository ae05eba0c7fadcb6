"""Asking a trained network about one field at a time."""

import torch
import torch.nn.functional as F
from torch import Tensor

from rowmint.columns import UNKNOWN
from rowmint.engines.compact.network import Network

SOLVE_CELLS = 20_000_000  # in the matrices that are solved at once


class Reader:
    """A network with its embedding tables worked out."""

    @torch.no_grad()
    def __init__(self, network: Network, dtype: torch.dtype) -> None:
        self.network, self.dtype, self.scores, self.links = network, dtype, network.scores(), network.links()
        self.inputs, self.outputs = network.tables()

    def logits(self, field: int, context: Tensor, mean: Tensor, spread: Tensor, in_order: bool) -> Tensor:
        network, place = self.network, self.network.place[field]
        trust, (number, row) = network.trust[0 if in_order else 1, field], network.homes[place]
        state = network.trunk(context[None].to(self.dtype), mean[None], spread, trust, slice(place, place + 1))
        part = (slice(row, row + 1), slice(network.sizes[place]))
        return network.heads[number].logits(state, self.outputs[number][part], part)[0]

    def ask(self, codes: Tensor, field: int) -> Tensor:
        """The logits of a field, where each row may know other cells."""
        network, place = self.network, self.network.place[field]
        known, tokens = (codes != UNKNOWN)[:, network.inside].float(), network.tokens(codes.clamp_min(0)).T.contiguous()
        context = F.embedding_bag(tokens, self.inputs, mode="sum", per_sample_weights=known * self.links[place])
        alike = bool((known == known[0]).all())
        patterns, pattern = (known[:1], tokens.new_zeros(1)) if alike else known.unique(dim=0, return_inverse=True)
        link = network.correlation[place]
        weights = torch.cat([self._regress(part, link) for part in patterns.split(SOLVE_CELLS // len(link) ** 2 + 1)])
        mean, spread = (weights[pattern] * self.scores[tokens]).sum(1), (1 - weights @ link).clamp_min(1e-6).sqrt()
        return self.logits(field, context, mean, spread[pattern], in_order=field == len(link) - 1)

    def _regress(self, patterns: Tensor, link: Tensor) -> Tensor:
        """The copula's weights on the known fields, for each pattern of known fields."""
        system = self.network.correlation * patterns[:, None] * patterns[:, :, None] + torch.diag_embed(1 - patterns)
        return torch.cholesky_solve((link * patterns)[..., None], torch.linalg.cholesky(system))[..., 0]


class WeightedSum:
    """A walk: rows that are being written in one order."""

    def __init__(self, reader: Reader, order: list[int], rows: int) -> None:
        self.reader, self.order, self.step = reader, order, 0
        self.in_order = order == list(range(len(order)))
        self.places = [reader.network.place[field] for field in order]
        places = reader.scores.new_tensor(self.places, dtype=torch.long)
        self.weights, self.spread = reader.network.copula(places)
        self.links, self.inputs = reader.links[places][:, places].to(reader.dtype), reader.inputs.to(reader.dtype)
        self.tokens, self.scores = places.new_zeros(rows, len(order)), reader.scores.new_zeros(len(order), rows)

    def logits(self) -> Tensor:
        step, known = self.step, slice(max(1, self.step))  # at first, one token that counts for nothing
        links = (self.links[step, known] * bool(step)).expand(len(self.tokens), -1)
        context = F.embedding_bag(self.tokens[:, known], self.inputs, mode="sum", per_sample_weights=links)
        mean = self.weights[step, :step] @ self.scores[:step]
        return self.reader.logits(self.order[step], context, mean, self.spread[step], self.in_order)

    def write(self, codes: Tensor) -> None:
        self.tokens[:, self.step] = tokens = codes + self.reader.network.starts[self.places[self.step]]
        self.scores[self.step] = self.reader.scores.index_select(0, tokens)
        self.step += 1
