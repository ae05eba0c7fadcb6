"""A Gaussian copula: the fields' normal scores are taken to be jointly normal, so each is linear in any others."""

import numpy as np
import torch
from torch import Tensor, nn

from rowmint.training import zeros

MIN_DEVIATION = 0.5  # a field that is mostly missing has scores near 0, which are not to be blown up
# Correlations shrink towards 0 by this much for each field per person, and always enough to be invertible.
SHRINKAGE, MIN_SHRINKAGE, MAX_SHRINKAGE = 0.05, 1e-3, 0.9
SOLVE_CELLS = 20_000_000  # in the matrices that are solved at once; it bounds the memory


class Copula(nn.Module):
    """Both methods give regressions: a cell's mean is `coefficients @ scores`, and `std` is what remains around it."""

    correlation: Tensor  # (fields, fields)

    def __init__(self, fields: int) -> None:
        super().__init__()
        self.register_buffer("correlation", zeros(fields, fields))

    def fit(self, scores: np.ndarray, people: int) -> None:
        """`scores` is (fields, rows)."""
        fields, rows = scores.shape
        scores = scores / np.sqrt((scores**2).mean(1, keepdims=True)).clip(MIN_DEVIATION)
        shrinkage = min(MAX_SHRINKAGE, SHRINKAGE * fields / people + MIN_SHRINKAGE)
        self.correlation.copy_(torch.from_numpy(scores @ scores.T / rows * (1 - shrinkage))).fill_diagonal_(1)

    def in_order(self, order: Tensor) -> tuple[Tensor, Tensor]:
        """Each field of an order (steps,) on those before it: coefficients (steps, steps) and std (steps,)."""
        lower = torch.linalg.cholesky(self.correlation[order][:, order].double())
        identity = torch.eye(len(order), dtype=lower.dtype, device=order.device)
        inverse = torch.linalg.solve_triangular(lower, identity, upper=False)
        std = lower.diag()
        return identity.float() - (std[:, None] * inverse).float(), std.float()

    def given(self, known: Tensor, field: int) -> tuple[Tensor, Tensor]:
        """One field on each row's known fields, (rows, fields) of 0 and 1: coefficients (rows, fields) and std (rows,).

        Each distinct pattern is solved once. If there is only one, the results have a single row.
        """
        if (known == known[0]).all():
            patterns, pattern_of_row = known[:1], known.new_zeros(1, dtype=torch.long)
        else:
            patterns, pattern_of_row = known.unique(dim=0, return_inverse=True)
        target = self.correlation[field]
        parts = patterns.split(SOLVE_CELLS // len(target) ** 2 + 1)
        coefficients = torch.cat([self._solve(part, target) for part in parts])
        std = (1 - coefficients @ target).clamp_min(1e-6).sqrt()
        return coefficients[pattern_of_row], std[pattern_of_row]

    def _solve(self, patterns: Tensor, target: Tensor) -> Tensor:
        """The normal equations, with the identity in the rows and columns of unknown fields."""
        system = self.correlation * patterns[:, None] * patterns[:, :, None] + torch.diag_embed(1 - patterns)
        return torch.cholesky_solve((target * patterns)[..., None], torch.linalg.cholesky(system))[..., 0]
