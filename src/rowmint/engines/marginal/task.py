"""Fitting a mixture to noisy marginals by gradient steps.

The loss is a negative log posterior. Its likelihood is that of the Gaussian noise. Its prior stands in for maximum
entropy: it makes up no dependence that no marginal shows, and shrinks what noise could explain.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rowmint.engines.marginal.workload import Marginal, Workload
from rowmint.privacy.budget import Noisy
from rowmint.training import AdamW, Task

LEARNING_RATE = 0.2
INITIAL_SPREAD = 0.5  # of the components' logits
INDEPENDENCE = 100  # the prior precision of a partial correlation between two codes
RIDGE = 0.1  # on the correlations, so that a field may fix another at a finite cost
SMOOTHNESS = 30  # the prior precision of a bend in how a code's odds change along a scale


class Components(nn.Module):
    """Within a component the fields are independent, so every marginal has a closed form."""

    field_of: Tensor

    def __init__(self, workload: Workload, count: int, rng: np.random.Generator) -> None:
        super().__init__()
        sizes = np.diff(workload.starts)
        self.fields = len(sizes)
        self.register_buffer("field_of", torch.from_numpy(np.repeat(np.arange(self.fields), sizes)))
        self.base = nn.Parameter(torch.tensor(np.log(np.concatenate(workload.shares)), dtype=torch.float32)[:, None])
        self.logits = nn.Parameter(torch.from_numpy(rng.normal(0, INITIAL_SPREAD, (sizes.sum(), count))).float())

    def forward(self) -> Tensor:
        """(codes, components): each code's probability within its field."""
        odds = (self.base + self.logits).clamp(-30, 30).exp()
        totals = odds.new_zeros(self.fields, odds.shape[1]).index_add(0, self.field_of, odds)
        return odds / totals.index_select(0, self.field_of)


class MarginalMatching(Task):
    def __init__(self, workload: Workload, singles: list[Noisy], rows: float, components: Components) -> None:
        self.workload, self.rows = workload, rows
        self.network = self.components = components
        self.optimisers = [AdamW([components.logits], LEARNING_RATE, betas=(0.9, 0.99))]
        self.optimisers[0].add_group([components.base], LEARNING_RATE / 10)
        self.is_last = False
        self.single_counts = _floats(np.concatenate([each.counts for each in singles]))
        self.single_sigmas = _floats(np.concatenate([np.full(len(each.counts), each.sigma) for each in singles]))
        # (entries,) each: the places in the pair table that add up to measured cells, and which cell each adds to.
        self.places, self.cells = torch.zeros(0, dtype=torch.long), torch.zeros(0, dtype=torch.long)
        self.counts, self.sigmas = torch.zeros(0), torch.zeros(0)  # (cells,) each
        self.across_fields = (components.field_of[:, None] != components.field_of).float()
        self.bends = _floats(_second_differences(workload))
        self.class_matrix = _floats(workload.classes.matrix) if workload.classes else None

    def add(self, marginal: Marginal, noisy: Noisy) -> None:
        places, cells = map(torch.from_numpy, self.workload.entries(marginal))
        self.places, self.cells = torch.cat([self.places, places]), torch.cat([self.cells, cells + len(self.counts)])
        self.counts = torch.cat([self.counts, _floats(noisy.counts)])
        self.sigmas = torch.cat([self.sigmas, torch.full([len(noisy.counts)], noisy.sigma)])

    def schedule(self, steps: int, is_last: bool) -> None:
        self.steps = self.check_every = steps
        self.is_last = is_last

    def lr_schedule(self, step: int, done: float) -> float:
        return 1 - done if self.is_last else 1

    @torch.no_grad()
    def estimate(self) -> np.ndarray:
        """The mixture's pair table, in rows."""
        return self.rows * self._pair_table(self.components()).double().numpy()

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[tuple[Tensor, AdamW]]:
        probabilities = self.components()
        shares, table = probabilities.mean(1), self._pair_table(probabilities)
        cells = torch.zeros_like(self.counts).index_add(0, self.cells, table.flatten().index_select(0, self.places))
        misfit = ((self.rows * cells - self.counts) / self.sigmas).square().sum()
        misfit = misfit + ((self.rows * shares - self.single_counts) / self.single_sigmas).square().sum()
        yield (misfit + self._prior(table.sum(0), shares)) / 2, self.optimisers[0]

    def score(self, network: Any) -> float:
        return 0  # no rows can be held back, so the last weights stand

    def _pair_table(self, probabilities: Tensor) -> Tensor:
        """(classes, codes, codes), in shares of the rows."""
        weighted = probabilities[None] / probabilities.shape[1]
        if self.class_matrix is not None and self.workload.label is not None:
            weighted = weighted * (self.class_matrix @ probabilities[self.workload.place(self.workload.label)])[:, None]
        return weighted @ probabilities.T

    def _prior(self, pairs: Tensor, shares: Tensor) -> Tensor:
        """The total correlation that a Gaussian with these pairs (codes, codes) has, and their roughness on scales."""
        covariance = (pairs - torch.outer(shares, shares)) * self.across_fields
        scale = (shares.detach() + 1e-6).rsqrt()
        correlation = covariance * torch.outer(scale, scale)
        with torch.no_grad():  # the gradient of a log determinant is the inverse
            whole = correlation + (1 + RIDGE) * torch.eye(len(scale))
            precision = torch.cholesky_inverse(torch.linalg.cholesky(whole))
        roughness = (self.bends @ (correlation * scale[:, None])).square().sum()
        return SMOOTHNESS * roughness - INDEPENDENCE * (precision * correlation).sum()


def _second_differences(workload: Workload) -> np.ndarray:
    """(bends, codes): for each three neighbours on a scale, weighted by the root of the least of their shares."""
    rows = [np.zeros((0, workload.shape[1]))]
    for start, ordered, shares in zip(workload.starts, workload.ordered, workload.shares):
        if ordered > 2:
            bends = np.diff(np.eye(ordered, workload.shape[1], start), 2, axis=0)
            rows.append(bends * np.sqrt(np.lib.stride_tricks.sliding_window_view(shares[:ordered], 3).min(1))[:, None])
    return np.vstack(rows)


def _floats(array: np.ndarray) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)
