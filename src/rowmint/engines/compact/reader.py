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
        self.network, self.dtype, self.scores = network, dtype, network.scores()
        self.links = network.link_weights()[0]
        self.inputs, self.outputs = network.tables(dtype)

    def logits(self, field: int, context: Tensor, mean: Tensor, spread: Tensor) -> Tensor:
        network, place = self.network, self.network.place[field]
        number, row = network.homes[place]
        hidden, mean, spread = network.trunk(context[None].to(self.dtype), mean[None], spread, slice(place, place + 1))
        part = (slice(row, row + 1), slice(network.sizes[place]))
        return network.heads[number].logits(hidden, self.outputs[number][part], mean, spread, part)[0]

    def ask(self, codes: Tensor, field: int) -> Tensor:
        """The logits of a field, where each row may know other cells."""
        network = self.network
        known, tokens = (codes != UNKNOWN)[:, network.inside].float(), network.tokens(codes.clamp_min(0)).T.contiguous()
        context = F.embedding_bag(tokens, self.inputs, mode="sum", per_sample_weights=known * self.links[network.place[field]])
        alike = bool((known == known[0]).all())
        patterns, pattern = (known[:1], tokens.new_zeros(1)) if alike else known.unique(dim=0, return_inverse=True)
        link = network.correlation[network.place[field]]
        weights = torch.cat([self._regress(part, link) for part in patterns.split(SOLVE_CELLS // len(link) ** 2 + 1)])
        spread = (1 - weights @ link).clamp_min(1e-6).sqrt()
        return self.logits(field, context, (weights[pattern] * self.scores[tokens]).sum(1), spread[pattern])

    def _regress(self, patterns: Tensor, link: Tensor) -> Tensor:
        """The copula's weights on the known fields, for each pattern of known fields."""
        system = self.network.correlation * patterns[:, None] * patterns[:, :, None] + torch.diag_embed(1 - patterns)
        return torch.cholesky_solve((link * patterns)[..., None], torch.linalg.cholesky(system))[..., 0]


class RunningSum:
    """A walk: rows that are being written in one order."""

    def __init__(self, reader: Reader, order: list[int], rows: int) -> None:
        self.reader, self.order, self.step = reader, order, 0
        self.places = [reader.network.place[field] for field in order]
        self.weights, self.spread = reader.network.copula(
            torch.tensor(self.places, dtype=torch.long, device=reader.scores.device)
        )
        self.inputs = reader.inputs.to(reader.dtype)
        self.links = reader.links[self.places][:, self.places].to(reader.dtype)
        self.embedded = self.inputs.new_empty(len(order), rows, self.inputs.shape[1])
        self.scores = reader.scores.new_zeros(len(order), rows)

    def logits(self) -> Tensor:
        step = self.step
        return self.reader.logits(
            self.order[step], (self.links[step, :step] @ self.embedded[:step].flatten(1)).view_as(self.embedded[0]), self.weights[step, :step] @ self.scores[:step], self.spread[step]
        )

    def write(self, codes: Tensor) -> None:
        tokens = codes + self.reader.network.starts[self.places[self.step]]
        torch.index_select(self.inputs, 0, tokens, out=self.embedded[self.step])
        self.scores[self.step] = self.reader.scores.index_select(0, tokens)
        self.step += 1
