"""Asking a trained network about one field at a time."""

import torch
import torch.nn.functional as F
from torch import Tensor

from rowmint.columns import UNKNOWN
from rowmint.engines.compact.heads import Outlet
from rowmint.engines.compact.network import Network

SOLVE_CELLS = 20_000_000  # in the matrices that are solved at once


class Reader:
    """A network, with everything worked out that is the same for every row."""

    @torch.no_grad()
    def __init__(self, network: Network, dtype: torch.dtype) -> None:
        self.network, self.dtype, self.scores, self.links = network, dtype, network.scores(), network.links()
        self.inputs, outputs = network.tables()
        self.trunk = network.trunk(dtype)
        self.in_order, self.out_of_order = (self._outlets(outputs, trust) for trust in network.trust)

    def _outlets(self, outputs: tuple[Tensor, ...], trust: Tensor) -> list[Outlet]:
        network = self.network
        trusts = trust[[at - network.n_context for at in network.inside[: len(trust)]], None, None].split(
            network.counts
        )
        batches = [heads.outlet(*each, self.dtype) for heads, *each in zip(network.heads, outputs, trusts)]
        return [
            batches[number].alone(row, size) for (number, row), size in zip(network.homes[: len(trust)], network.sizes)
        ]

    def logits(self, place: int, context: Tensor, mean: Tensor, spread: Tensor, in_order: bool) -> Tensor:
        mean = mean.view(1, 1, -1)
        hidden = self.trunk.alone(place).hidden(context[None], mean)
        return (self.in_order if in_order else self.out_of_order)[place].logits(hidden, mean, spread)[0]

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
        return self.logits(place, context.to(self.dtype), mean, spread[pattern], in_order=field == len(link) - 1)

    def _regress(self, patterns: Tensor, link: Tensor) -> Tensor:
        """The copula's weights on the known fields, for each pattern of known fields."""
        system = self.network.correlation * patterns[:, None] * patterns[:, :, None] + torch.diag_embed(1 - patterns)
        return torch.cholesky_solve((link * patterns)[..., None], torch.linalg.cholesky(system))[..., 0]


class WeightedSum:
    """A walk: rows that are being written in one order. Rows that begin alike are worked out once."""

    def __init__(self, reader: Reader, order: list[int], rows: int) -> None:
        self.reader, self.step = reader, 0
        self.in_order = order == list(range(len(order)))
        self.places = [reader.network.place[field] for field in order]
        places = reader.scores.new_tensor(self.places, dtype=torch.long)
        self.weights, self.spread = reader.network.copula(places)
        self.links, self.inputs = reader.links[:, places].to(reader.dtype), reader.inputs.to(reader.dtype)
        self.tokens, self.scores = places.new_zeros(rows, len(order)), reader.scores.new_zeros(len(order), rows)
        # One row for each distinct beginning, and each row's place among those.
        self.alike: tuple[Tensor, Tensor] | None = places.new_zeros(1), places.new_zeros(rows)

    def logits(self) -> Tensor:
        step, rows = self.step, self.alike[0] if self.alike else slice(None)
        known = slice(max(1, step))  # at first, one token that counts for nothing
        tokens = self.tokens[rows, known]
        links = (self.links[self.places[step], known] * bool(step)).expand(len(tokens), -1)
        context = F.embedding_bag(tokens, self.inputs, mode="sum", per_sample_weights=links)
        mean = self.weights[step, :step] @ self.scores[:step, rows]
        logits = self.reader.logits(self.places[step], context, mean, self.spread[step], self.in_order)
        return logits.gather(1, self.alike[1].expand(len(logits), -1)) if self.alike else logits

    def write(self, codes: Tensor) -> None:
        self.tokens[:, self.step] = tokens = codes + self.reader.network.starts[self.places[self.step]]
        self.scores[self.step] = self.reader.scores.index_select(0, tokens)
        self.step += 1
        if self.alike:
            distinct, by_row = (codes * len(codes) + self.alike[1]).unique(return_inverse=True)
            examples = distinct.scatter(0, by_row, torch.arange(len(codes), device=codes.device))
            self.alike = (examples, by_row) if len(examples) < len(codes) / 2 else None
