"""Fitting a mixture to noisy marginals by gradient steps.

The loss is a negative log posterior. Its likelihood is that of the Gaussian noise. Its prior stands in for maximum
entropy: it makes up no dependence that no marginal shows, and shrinks what noise could explain.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor, nn

from rowmint.engines.marginal.workload import Marginal, Workload
from rowmint.privacy.budget import Noisy
from rowmint.training import AdamW, Task

LEARNING_RATE, BASE_LEARNING_RATE = 0.2, 0.02
INITIAL_SPREAD = 0.5  # of the components' logits
MIN_CURVE_CODES = 4
# The prior. Halving or doubling any of these moves the error of pairs by a few percent.
INDEPENDENCE = 100  # the precision of a partial correlation between two codes
HEAVY_TAIL = 5  # how fast that fades for two fields that clearly depend on each other
RIDGE = 0.1  # on the correlations, so that one field may fix another at a finite cost
BREADTH = 30  # against narrow components, which would be too sure of a row's missing cells
SMOOTHNESS = 2  # the precision of a code's own logit, on a scale


class Components(nn.Module):
    """Within a component the fields are independent, so every marginal has a closed form.

    On a scale, a component's logits are mostly a parabola, so that a coarse marginal also shapes the fine ones.
    """

    def __init__(self, workload: Workload, count: int, rng: np.random.Generator) -> None:
        super().__init__()
        sizes = np.diff(workload.starts)
        self.membership = _floats(np.repeat(np.eye(len(sizes)), sizes, axis=0))  # (codes, fields)
        self.curves = _floats(_curves(workload))
        self.on_curve = self.curves.any(1, keepdim=True)  # (codes, 1)
        self.base = nn.Parameter(_floats(np.log(np.concatenate(workload.shares)))[:, None])
        self.shapes = nn.Parameter(_floats(rng.normal(0, INITIAL_SPREAD, (self.curves.shape[1], count))))
        self.logits = nn.Parameter(_floats(rng.normal(0, INITIAL_SPREAD, (sizes.sum(), count))) * ~self.on_curve)

    def forward(self) -> Tensor:
        """(codes, components): each code's probability within its field."""
        odds = (self.base + self.logits + self.curves @ self.shapes).clamp(-20, 20).exp()
        return odds / (self.membership @ (self.membership.T @ odds))


class MarginalMatching(Task):
    def __init__(self, workload: Workload, singles: list[Noisy], rows: float, components: Components) -> None:
        """`singles` has each field's noisy counts, and `rows` their noisy total."""
        self.workload, self.rows = workload, rows
        self.network = self.components = components
        self.optimisers = [AdamW([components.logits, components.shapes], LEARNING_RATE, betas=(0.9, 0.99))]
        self.optimisers[0].add_group([components.base], BASE_LEARNING_RATE)
        self.anneals = False
        self.measured: list[Marginal] = []
        self.single_counts = _floats(np.concatenate([each.counts for each in singles]))
        self.single_sigmas = _floats(np.concatenate([np.full(len(each.counts), each.sigma) for each in singles]))
        # (entries,) each: the places in the pair table that add up to measured cells, and which cell each adds to.
        self.places, self.cells = torch.zeros(0, dtype=torch.long), torch.zeros(0, dtype=torch.long)
        self.counts, self.sigmas = torch.zeros(0), torch.zeros(0)  # (cells,) each
        self.across_fields = 1 - components.membership @ components.membership.T  # (codes, codes)
        self.class_matrix = _floats(workload.classes.matrix) if workload.classes else None

    def add(self, marginal: Marginal, noisy: Noisy) -> None:
        self.measured.append(marginal)
        places, cells = map(torch.from_numpy, self.workload.entries(marginal))
        self.places, self.cells = torch.cat([self.places, places]), torch.cat([self.cells, cells + len(self.counts)])
        self.counts = torch.cat([self.counts, _floats(noisy.counts)])
        self.sigmas = torch.cat([self.sigmas, torch.full([len(noisy.counts)], noisy.sigma)])

    def schedule(self, steps: int, anneals: bool) -> None:
        """Set the length of the next stretch of training, and whether its learning rate falls to nothing."""
        self.steps = self.check_every = steps
        self.anneals = anneals

    def lr_schedule(self, step: int, done: float) -> float:
        return 1 - done if self.anneals else 1

    @torch.no_grad()
    def estimate(self) -> np.ndarray:
        """The mixture's pair table, in rows."""
        return self.rows * self._pair_table(self.components()).double().numpy()

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[tuple[Tensor, AdamW]]:
        probabilities = self.components()
        shares, table = probabilities.mean(1), self._pair_table(probabilities)
        cells = torch.zeros_like(self.counts).index_add(0, self.cells, table.flatten().index_select(0, self.places))
        misfit = ((self.rows * cells - self.counts) / self.sigmas).square().sum()
        misfit += ((self.rows * shares - self.single_counts) / self.single_sigmas).square().sum()

        narrowness = (probabilities * (probabilities / shares.detach()[:, None]).log()).mean(1).sum()
        roughness = (self.components.logits * self.components.on_curve).square().mean(1).sum()
        prior = INDEPENDENCE * self._dependence(table.sum(0), shares) + SMOOTHNESS * roughness
        yield (misfit + prior) / 2 + BREADTH * narrowness, self.optimisers[0]

    def score(self, network: Any) -> float:
        return 0  # no rows can be held back, so the last weights stand

    def _pair_table(self, probabilities: Tensor) -> Tensor:
        """(classes, codes, codes), in shares of the rows."""
        weighted = probabilities[None] / probabilities.shape[1]
        if self.class_matrix is not None and self.workload.label is not None:
            weighted = weighted * (self.class_matrix @ probabilities[self.workload.place(self.workload.label)])[:, None]
        return weighted @ probabilities.T

    def _dependence(self, pairs: Tensor, shares: Tensor) -> Tensor:
        """Has the gradient of minus the log determinant of the codes' correlations, from their `pairs` (codes, codes).

        Where no marginal pulls, that leaves two fields independent given the others, as a graphical model would.
        """
        scale, membership = (shares.detach() + 1e-6).rsqrt(), self.components.membership
        correlation = (pairs - torch.outer(shares, shares)) * (self.across_fields * torch.outer(scale, scale))
        with torch.no_grad():
            precision = torch.cholesky_inverse(torch.linalg.cholesky(correlation + (1 + RIDGE) * torch.eye(len(scale))))
            strength = membership.T @ correlation.square() @ membership  # (fields, fields)
            precision /= membership @ (1 + HEAVY_TAIL * strength) @ membership.T
        return -(precision * correlation).sum()


def _curves(workload: Workload) -> np.ndarray:
    """(codes, curves): for each scale, its codes' normal scores and a parabola of them."""
    curves = [np.zeros((workload.shape[1], 0))]
    for start, ordered, shares in zip(workload.starts, workload.ordered, workload.shares):
        if ordered >= MIN_CURVE_CODES:
            own = shares[:ordered] / shares[:ordered].sum()
            scores = ndtri(own.cumsum() - own / 2)
            curves.append(np.eye(workload.shape[1], ordered, -start) @ np.stack([scores, (1 - scores**2) / 2], 1))
    return np.hstack(curves)


def _floats(array: np.ndarray) -> Tensor:
    return torch.tensor(array, dtype=torch.float32)
