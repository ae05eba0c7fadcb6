"""A term of a field's logits that is a sum over some earlier cells of the row."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rowmint.storage import Arrays


@dataclass(frozen=True)
class Tilt:
    """logits = offset + statistics @ (the sum of the weights of each predictor's code)"""

    predictors: Tensor  # (predictors,) fields
    first_token: Tensor  # (predictors,) each one's first row of `weights`
    weights: Tensor  # (tokens, statistics)
    statistics: Tensor  # (codes, statistics) of the tilted field
    offset: Tensor  # (codes, 1)

    @classmethod
    def of(cls, weights: dict[int, Tensor], statistics: Tensor, offset: Tensor) -> "Tilt":
        """`weights` is (codes, statistics) for each predictor."""
        first_token = np.cumsum([0, *map(len, weights.values())])[:-1]
        table = torch.cat([*weights.values()])
        return cls(torch.tensor([*weights]), torch.from_numpy(first_token), table, statistics, offset)

    def logits(self, codes: Tensor) -> Tensor:
        """(codes, rows), for `codes` (rows, fields) that know every predictor."""
        tokens = codes.T.index_select(0, self.predictors).add_(self.first_token[:, None])  # (predictors, rows)
        sums = F.embedding_bag(tokens.T, self.weights, mode="sum")
        return torch.addmm(self.offset, self.statistics, sums.T)

    def to(self, device: torch.device) -> "Tilt":
        return Tilt(**{name: tensor.to(device) for name, tensor in vars(self).items()})

    def save(self) -> Arrays:
        return {name: tensor.cpu().numpy() for name, tensor in vars(self).items()}

    @classmethod
    def load(cls, arrays: Arrays) -> "Tilt":
        return cls(**{name: torch.from_numpy(array) for name, array in arrays.items()})


def tilted(logits: Tensor, tilts: list[Tilt], codes: Tensor) -> Tensor:
    return sum((tilt.logits(codes) for tilt in tilts), logits)
