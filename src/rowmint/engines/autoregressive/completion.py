"""Drawing and predicting the cells that rows lack, where each row may know other cells."""

import numpy as np
import torch
from torch import Tensor

from rowmint.columns import UNKNOWN
from rowmint.engines.autoregressive.sampler import Allowed, Sampler, restricted, without_label

CANDIDATES = 24  # completions of a row, among which one that suits its known label is chosen


def complete(sampler: Sampler, known: Tensor, allowed: Allowed, batch_rows: int, rng: np.random.Generator) -> Tensor:
    """(rows, fields): the same rows, with every cell known."""
    codes, orders = known.clone(), sampler.orders
    if orders.label is not None and not orders.label_can_lead:
        labelled_with_gaps = ((codes[:, -1] != UNKNOWN) & (codes == UNKNOWN).any(1)).nonzero()[:, 0]
        size = max(1, batch_rows // CANDIDATES)
        for start in range(0, len(labelled_with_gaps), size):
            rows = labelled_with_gaps[start : start + size]
            codes[rows] = _complete_given_label(sampler, codes[rows], allowed, rng)
    _fill_gaps_(sampler, codes, orders.own, allowed, rng)
    return codes


def probabilities(sampler: Sampler, known: Tensor, field: int) -> Tensor:
    """(rows, codes): the distribution of one field, whatever the rows hold in it."""
    codes = known.clone()
    codes[:, field] = UNKNOWN
    if sampler.orders.label is not None and not sampler.orders.label_can_lead:
        codes[:, -1] = UNKNOWN
    return sampler.logits(codes, field).softmax(0).T


def _fill_gaps_(sampler: Sampler, codes: Tensor, fields: list[int], allowed: Allowed, rng: np.random.Generator) -> None:
    """Draw the unknown cells of each field in turn, in place."""
    for field in fields:
        gaps = codes[:, field] == UNKNOWN
        if gaps.any():
            logits = sampler.draw_logits(codes[gaps], field)
            codes[gaps, field] = sampler.draws.codes(restricted(logits, allowed.get(field)), rng)


def _complete_given_label(sampler: Sampler, known: Tensor, allowed: Allowed, rng: np.random.Generator) -> Tensor:
    """Bayes' rule for a network that has only seen the label last: draw candidates, and weigh each by the label."""
    candidates = without_label(known).repeat_interleave(CANDIDATES, 0)  # (rows * CANDIDATES, fields)
    _fill_gaps_(sampler, candidates, sampler.orders.features, allowed, rng)
    candidates[:, -1] = known[:, -1].repeat_interleave(CANDIDATES)
    log_weights = sampler.label_log_likelihood(candidates).view(len(known), CANDIDATES)
    chosen = sampler.draws.codes(log_weights.T, rng)
    return candidates.view(len(known), CANDIDATES, -1)[torch.arange(len(known)), chosen]
