"""How much each of several opinions on the label should count."""

import torch
from torch import Tensor


def best_weights(experts: Tensor, prior: Tensor, labels: Tensor, rows_per_person: float) -> Tensor:
    """The likeliest weights for logits that add to a prior. Few rows leave them near equal ones that sum to 1."""
    even = 1 / len(experts)
    weights, pull = prior.new_full((len(experts),), even), 2 + 8 * torch.eye(len(experts), device=prior.device)
    pull = pull * rows_per_person
    for _ in range(10):  # Newton's method
        chances = (prior + torch.tensordot(weights, experts, 1)).softmax(0)
        centred = experts - (experts * chances).sum(1, keepdim=True)
        slope = centred[:, labels, torch.arange(len(labels))].sum(1) - pull @ (weights - even)
        step = torch.linalg.solve(torch.einsum("ecr,fcr->ef", centred * chances, centred) + pull, slope)
        weights = (weights + step.clamp(-0.25, 0.25)).clamp_min(0)
    return weights
