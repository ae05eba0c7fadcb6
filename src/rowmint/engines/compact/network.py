"""p(cell | any other cells): a Gaussian copula to start from, and a small network that corrects it.

Known cells' embeddings are summed, so their order does not matter and drawing needs no cache.
Logits have a row for each code and a column for each table row.
"""

from itertools import accumulate
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rowmint.columns import Field
from rowmint.engines.scores import TAIL, WAVES, freedom, normal_scores, smooth_basis
import os

K = lambda n, d: type(d)(os.environ.get(n, d))

PADDING = 256  # unused codes that one batch of heads may compute
NEVER = -1e4


class Heads(nn.Module):
    """The embeddings and output layers of several fields of about one size, padded so that they run as one."""

    scores: Tensor
    basis: Tensor
    freedom: Tensor
    prior: Tensor

    def __init__(self, count: int, size: int, ordered: bool, width: int) -> None:
        super().__init__()
        self.count, self.size, self.ordered = count, size, ordered
        for name, depth in {"scores": 1, "basis": WAVES, "freedom": 1, "prior": 1}.items():
            self.register_buffer(name, torch.zeros(count, size, depth))
        # Inputs and outputs side by side. Outputs start at zero, which leaves the copula alone.
        self.free = nn.Parameter(F.pad(K("I1", 0.3) * torch.randn(count, size, width), (0, width)))
        self.smooth = nn.Parameter(F.pad(K("I2", 0.2) * torch.randn(count, WAVES, width), (0, width)))

    def tables(self) -> tuple[Tensor, ...]:
        """Each code's input and output vector."""
        return torch.baddbmm(self.free * self.freedom, self.basis, self.smooth).chunk(2, -1)

    def logits(self, hidden: Tensor, outputs: Tensor, mean: Tensor, spread: Tensor, part: Any = slice(None)) -> Tensor:
        logits = torch.bmm(outputs.to(hidden.dtype), hidden.transpose(1, 2)) + self.prior[part]
        if self.ordered:
            tight = (TAIL**-0.5 / spread)[:, None]
            away = torch.addcmul(-mean[:, None] * tight, self.scores[part], tight)
            logits = logits.add(torch.addcmul(torch.ones(()), away, away).log(), alpha=-(TAIL + 1) / 2)
        return logits


class Network(nn.Module):
    """Inside, fields stand in the order of their heads; `place` gives each field's place there."""

    correlation: Tensor

    def __init__(self, fields: list[Field], width: int) -> None:
        super().__init__()
        count, batches = len(fields), _batch_heads(fields)
        self.inside = [at for batch in batches for at in batch]
        self.place = np.argsort(self.inside).tolist()
        self.sizes = [fields[at].size for at in self.inside]
        self.heads = nn.ModuleList(
            Heads(len(batch), fields[batch[-1]].size, _is_ordered(fields[batch[0]]), width) for batch in batches
        )
        self.counts = [len(batch) for batch in batches]
        self.homes = [(number, at) for number, batch in enumerate(batches) for at in range(len(batch))]
        self.starts = [0, *accumulate(fields[batch[-1]].size for batch in batches for _ in batch)][:-1]

        self.register_buffer("trust", torch.ones(count,1,1))
        self.register_buffer("correlation", torch.eye(count))
        self.links = nn.Parameter(torch.zeros(K("HEADS",1), count, count))
        self.query = nn.Parameter(0.5 * torch.randn(count, 1, width))
        self.gate = nn.Parameter(torch.zeros(count, 1, width))
        self.hint = nn.Parameter(0.1 * torch.randn(count, 1, width))
        self.adjust = nn.Parameter(torch.zeros(count, 2, width))
        self.layers = nn.ModuleList(nn.Linear(width, width) for _ in range(K("DEPTH", 2)))

    @torch.no_grad()
    def start_from(self, fields: list[Field], counts: list[np.ndarray]) -> None:
        """Set what follows from each field's real shares."""
        for at, (number, row) in zip(self.inside, self.homes):
            heads, field = self.heads[number], fields[at]
            scores = normal_scores(field, counts[at])
            prior = np.log((counts[at] + 0.01) / counts[at].sum())
            prior += heads.ordered * (TAIL + 1) / 2 * np.log1p(scores**2 / TAIL)
            heads.prior[row] = NEVER
            parts = {
                "scores": scores,
                "basis": smooth_basis(scores) * heads.ordered,
                "freedom": freedom(field, counts[at]),
                "prior": prior,
            }
            for name, values in parts.items():
                getattr(heads, name)[row, : field.size] = torch.from_numpy(values).view(field.size, -1)

    @torch.no_grad()
    def correlate(self, codes: Tensor) -> None:
        if not hasattr(self,"link_prior"): self.relate(codes)
        scores = self.scores()[self.tokens(codes)]
        scores = scores / scores.square().mean(1, keepdim=True).sqrt().clamp_min(0.5)
        shrink = min(0.9, K("SH", 0.05) * len(scores) / len(codes) + 1e-3)
        self.correlation.copy_(scores @ scores.T / len(codes) * (1 - shrink)).fill_diagonal_(1)

    def link_weights(self) -> Tensor:
        m = K("LINK",0.0)
        if not m: return torch.ones_like(self.links)
        l = m * self.links
        if K("LI",0.0):
            l = l + K("LI",0.0) * self.link_prior
        return (l.softmax(2) * len(self.sizes)) ** K("LP",1.0) if K("LS",1) else l.exp()

    def relate(self, codes):
        # chi-square style dependence on coarse bins
        t=self.tokens(codes); d=len(t); c=codes.T[self.inside]
        oh=[]
        for x in c:
            sh=torch.bincount(x).float()/len(x); oh.append(F.one_hot(((sh.cumsum(0)-sh/2)*6).long().clamp(max=5)[x],6))
        oh=torch.cat(oh,1).float(); p=oh.mean(0); C=((oh.T@oh/len(oh)-p[:,None]*p)**2/(p[:,None]*p+1e-9)).view(d,6,d,6).sum((1,3))
        k=(p>0).view(d,6).sum(1)-1
        C=(C-k[:,None]*k/len(oh)).clamp_min(0)+10/len(oh)
        C.fill_diagonal_(10/len(oh))
        self.link_prior=C.log()[None]*0.5

    def scores(self) -> Tensor:
        return torch.cat([heads.scores.flatten() for heads in self.heads])

    def tokens(self, codes: Tensor) -> Tensor:
        """Codes as places in the embedding table, with a row for each field."""
        return codes.T[self.inside] + codes.new_tensor(self.starts)[:, None]

    def tables(self, dtype: torch.dtype) -> tuple[Tensor, tuple[Tensor, ...]]:
        inputs, outputs = zip(*(heads.tables() for heads in self.heads))
        return torch.cat([each.flatten(0, 1) for each in inputs]) * len(self.sizes) ** -0.5, outputs

    def copula(self, order: Tensor) -> tuple[Tensor, Tensor]:
        """For fields in an order: the weights of each one's mean on the earlier ones, and the spread that remains."""
        lower = torch.linalg.cholesky(self.correlation[order][:, order])
        identity = torch.eye(len(order), device=order.device)
        inverse = torch.linalg.solve_triangular(lower, identity, upper=False)
        return identity - lower.diag()[:, None] * inverse, lower.diag()

    def trunk(self, context: Tensor, mean: Tensor, spread: Tensor, part: slice = slice(None)) -> tuple[Tensor, ...]:
        """What the heads need: a hidden vector, and the copula's mean and spread as the network corrects them."""
        dtype = context.dtype
        hidden = torch.addcmul(self.query[part].to(dtype), mean[..., None].to(dtype), self.hint[part].to(dtype))
        hidden = torch.addcmul(hidden, context, (1 + self.gate[part]).to(dtype))
        A = K("ARCH", 0)
        lin = lambda l, x: F.linear(x, l.weight.to(dtype), l.bias.to(dtype))
        if A == 0:
            for layer in self.layers:
                hidden = hidden + F.silu(lin(layer, hidden))
        elif A == 1:
            for a, b in zip(self.layers[::2], self.layers[1::2]):
                hidden = hidden + lin(b, F.silu(lin(a, hidden)))
        elif A == 2:
            for a, b in zip(self.layers[::2], self.layers[1::2]):
                hidden = torch.addcmul(hidden, lin(b, hidden), F.silu(lin(a, hidden)))
        elif A == 3:
            for layer in self.layers:
                hidden = hidden + lin(layer, F.silu(hidden))
        hidden = hidden * K("OUT", 0.25) * self.trust[part].to(dtype)
        shift, log_scale = torch.bmm(self.adjust[part].to(dtype), hidden.transpose(1, 2)).float().unbind(1)
        return hidden, mean + shift, spread * log_scale.clamp(-4, 4).exp()

    def forward(self, codes: Tensor, order: list[int], dtype: torch.dtype, dropout: float = 0) -> Tensor:
        """Each cell's negative log likelihood given the cells before it in an order, with a row for each field."""
        tokens = self.tokens(codes)
        inputs, outputs = self.tables(dtype)
        sequence = codes.new_tensor([self.place[at] for at in order])
        step = sequence.argsort()
        weights, spread = self.copula(sequence)
        mean = weights[step][:, step] @ self.scores()[tokens]
        embedded = inputs.index_select(0, tokens.flatten()).to(dtype).view(*tokens.shape, -1)
        if dropout:
            embedded = embedded + K("NOISE", 1.0) * dropout * len(tokens) ** -0.5 * torch.randn(
                1, *embedded.shape[1:], dtype=dtype
            )
        links = (self.link_weights() * (step[:, None] > step)).to(dtype)
        context = (links[0] @ embedded.flatten(1)).view_as(embedded)
        parts = (
            each.split(self.counts) for each in (*self.trunk(context, mean, spread[step, None]), codes.T[self.inside])
        )
        losses = [
            F.cross_entropy(heads.logits(hidden, table, centre, scale), truth, reduction="none")
            for heads, table, hidden, centre, scale, truth in zip(self.heads, outputs, *parts)
        ]
        return torch.cat(losses)[self.place]


def _is_ordered(field: Field) -> bool:
    return field.size == 2 or field.bounds is not None


def _batch_heads(fields: list[Field]) -> list[list[int]]:
    """Fields in batches of one sort and similar size, each from its smallest field to its largest."""
    batches: list[list[int]] = []
    for at in sorted(range(len(fields)), key=lambda at: (_is_ordered(fields[at]), fields[at].size)):
        last = [fields[each] for each in batches[-1]] if batches else []
        waste = sum(fields[at].size - field.size for field in last)
        if last and _is_ordered(last[0]) == _is_ordered(fields[at]) and waste <= max(PADDING, 8 * len(last)):
            batches[-1].append(at)
        else:
            batches.append([at])
    return batches
