"""Each field's way into the network and out of it. Logits have a row for each code and a column for each table row."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rowmint.columns import Field
from rowmint.engines.scores import TAIL, WAVES, freedom, smooth_basis

PADDING = 256  # unused codes that one batch of heads may compute
NEVER = -1e4


class Outlet(NamedTuple):
    """All that the logits of some fields need and that is the same for every row."""

    weights: Tensor  # on the hidden vector: for the mean, the log tightness, and then each code
    scores: Tensor
    prior: Tensor
    pull: Tensor
    tightness: Tensor
    power: Tensor

    def logits(self, hidden: Tensor, mean: Tensor, spread: Tensor) -> Tensor:
        """The prior, times a Student curve around the copula's corrected mean, times the network's correction."""
        corrections = torch.bmm(self.weights, hidden.mT).float()
        shift, sharpen, correction = corrections.split([1, 1, self.scores.shape[1]], 1)
        tight = self.tightness / spread * sharpen.clamp(-4, 4).exp()
        away = torch.addcmul(torch.addcmul(shift, self.pull, mean) * tight, self.scores, tight, value=-1)
        return torch.addcmul(correction, (away * away).log1p(), self.power).add_(self.prior)

    def alone(self, row: int, size: int) -> "Outlet":
        """One field's, without its padding."""
        weights, scores, prior, *curve = (each[row : row + 1] for each in self)
        return Outlet(weights[:, : 2 + size], scores[:, :size], prior[:, :size], *curve)


class Embeddings(nn.Module):
    """The embeddings of several context fields of about one size."""

    scores: Tensor
    basis: Tensor
    freedom: Tensor

    def __init__(self, count: int, size: int, width: int) -> None:
        super().__init__()
        for name, depth in {"scores": 1, "basis": WAVES, "freedom": 1}.items():
            self.register_buffer(name, torch.zeros(count, size, depth))
        self.free, self.smooth = (nn.Parameter(torch.zeros(count, rows, width)) for rows in (size, WAVES))

    def start(self, row: int, field: Field, counts: np.ndarray, holders: np.ndarray, scores: np.ndarray) -> None:
        for table in (self.free, self.smooth):
            table[row].normal_(0, 0.2)
        for buffer, values in (
            (self.scores, scores),
            (self.basis, smooth_basis(scores)),
            (self.freedom, freedom(field, holders)),
        ):
            buffer[row, : field.size] = torch.from_numpy(values).view(field.size, -1)

    def table(self) -> Tensor:
        return torch.baddbmm(self.free * self.freedom, self.basis, self.smooth)


class Heads(nn.Module):
    """The embeddings and output layers of several fields of about one size, padded so that they run as one."""

    scores: Tensor
    basis: Tensor
    freedom: Tensor
    prior: Tensor

    def __init__(self, count: int, size: int, width: int) -> None:
        super().__init__()
        for name, depth in {"scores": 1, "basis": WAVES, "freedom": 1, "prior": 1}.items():
            self.register_buffer(name, torch.zeros(count, size, depth))
        self.free, self.smooth = (nn.Parameter(torch.zeros(count, rows, 2 * width)) for rows in (size, WAVES))
        self.adjust = nn.Parameter(torch.zeros(count, 2, width))
        self.curve = nn.Parameter(torch.zeros(count, 3, 1, 1))  # too few numbers to memorise, so always trusted

    def start(self, row: int, field: Field, counts: np.ndarray, holders: np.ndarray, scores: np.ndarray) -> None:
        """Ready one field for training."""
        for table in (self.free, self.smooth):  # inputs, then outputs, which at zero leave the copula alone
            table[row].chunk(2, -1)[0].normal_(0, 0.2)
        self.prior[row] = NEVER
        for buffer, values in (
            (self.scores, scores),
            (self.basis, smooth_basis(scores)),
            (self.freedom, freedom(field, holders)),
            (self.prior, np.log((counts + 0.01) / counts.sum())),
        ):
            buffer[row, : field.size] = torch.from_numpy(values).view(field.size, -1)

    def tables(self) -> tuple[Tensor, ...]:
        """Each code's input and output vector."""
        return torch.baddbmm(self.free * self.freedom, self.basis, self.smooth).chunk(2, -1)

    def outlet(self, outputs: Tensor, trust: Tensor | float, dtype: torch.dtype) -> Outlet:
        weights = torch.cat([self.adjust, outputs], 1) * (trust / 4)
        pull, stretch, tail = self.curve.exp().unbind(1)
        tail = TAIL * tail.square().clamp(0.2, 10)
        power = (tail + 1) / -2
        # The prior is divided by the curve of a cell about which nothing is known.
        prior = self.prior - power * (self.scores.square() / tail).log1p()
        return Outlet(weights.to(dtype), self.scores, prior, pull, tail.rsqrt() / stretch, power)


def batch_heads(sizes: list[int]) -> list[list[int]]:
    """Fields in batches of similar size, each from its smallest field to its largest."""
    batches: list[list[int]] = []
    for at in np.argsort(sizes, kind="stable").tolist():
        if batches and sum(sizes[at] - sizes[each] for each in batches[-1]) <= max(PADDING, 8 * len(batches[-1])):
            batches[-1].append(at)
        else:
            batches.append([at])
    return batches
