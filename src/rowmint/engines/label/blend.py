"""Stacking: how much each of several models' logits should count."""

import torch
from torch import Tensor

# The precisions of a Gaussian prior: on the weights summing to 1, and on each being an equal part of that.
SUM_PRECISION, EQUAL_PRECISION = 2, 8
NEWTON_STEPS, MAX_STEP = 10, 0.25  # short steps cannot overshoot where the likelihood is flat


def blend_weights(evidence: Tensor, prior: Tensor, labels: Tensor, rows_per_person: float) -> Tensor:
    """(models,): the most probable weights, none below 0, for the logits `prior + weights @ evidence`.

    `evidence` is (models, classes, rows), `prior` (classes, 1) and `labels` (rows,). A person counts as one row.
    """
    models, _, rows = evidence.shape
    identity = torch.eye(models, dtype=prior.dtype, device=prior.device)
    precision = (SUM_PRECISION + EQUAL_PRECISION * identity) * rows_per_person
    weights = prior.new_full((models,), 1 / models)
    for _ in range(NEWTON_STEPS):
        probabilities = (prior + torch.tensordot(weights, evidence, 1)).softmax(0)  # (classes, rows)
        centred = evidence - (evidence * probabilities).sum(1, keepdim=True)
        gradient = precision @ (weights - 1 / models) - centred[:, labels, torch.arange(rows)].sum(1)
        hessian = precision + torch.einsum("mcr,ncr->mn", centred * probabilities, centred)
        weights = (weights - torch.linalg.solve(hessian, gradient).clamp(-MAX_STEP, MAX_STEP)).clamp_min(0)
    return weights
