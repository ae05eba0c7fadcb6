"""New rows that meet a condition, by importance sampling. Some are turned down, so fewer may come back than asked for.

Drawing each conditioned field among its allowed codes is not enough, since the fields before it would not know of the
condition. So each row carries a weight: the probability that it had of meeting the condition by itself.
"""

import numpy as np
import torch
from torch import Tensor

from rowmint.columns import UNKNOWN
from rowmint.engines.autoregressive.sampler import Allowed, Sampler, probability_allowed, restricted
from rowmint.engines.draws import resample

MIN_POOL = 512  # rows that weights are compared among, at least
COMMON = 0.05  # the share of rows from which a condition is worth drawing twenty rows for one
STRICTNESS = 2  # a row is sure to pass the own order's check from this many times the mean weight


def draw_where(sampler: Sampler, rows: int, allowed: Allowed, rng: np.random.Generator) -> Tensor:
    """(at most `rows`, fields)

    A network that draws in the own order knows it better than any other. So that order draws a common condition
    itself, and checks the rows of a rare one. One that draws in shuffled orders simply puts the condition first.
    """
    leading = _leading_fields(sampler, allowed)
    if sampler.orders.start != "own":
        codes = _conditioned_first(sampler, rows, leading, allowed, rng)
    elif _share_that_meets(sampler, leading, allowed, rng) >= COMMON:
        codes = _in_own_order(sampler, rows, allowed, rng)
    else:
        codes = _conditioned_first(sampler, max(rows, MIN_POOL), leading, allowed, rng)
        codes = _checked_by_own_order(sampler, codes, leading, rng)[:rows]
    return labelled(sampler, codes, allowed, rng)


def _leading_fields(sampler: Sampler, allowed: Allowed) -> list[int]:
    """The conditioned fields that can go first, from the rarest condition on."""
    orders, shares = sampler.orders, sampler.calibration.shares
    fields = [at for at in allowed if at != orders.label or orders.label_can_lead]
    return sorted(fields, key=lambda at: float(shares[at] @ allowed[at][:, 0]))


def _share_that_meets(sampler: Sampler, leading: list[int], allowed: Allowed, rng: np.random.Generator) -> float:
    """An estimate of how many unconditioned rows would meet the condition: the mean weight of a trial pool."""
    return float(sampler.fill_(sampler.blank(MIN_POOL), leading, rng, allowed).mean())


def _conditioned_first(
    sampler: Sampler, rows: int, leading: list[int], allowed: Allowed, rng: np.random.Generator
) -> Tensor:
    """Draw the conditioned fields, resample the rows by their weights, and draw the other features given those."""
    pool = sampler.blank(max(rows, MIN_POOL) if len(leading) > 1 else rows)  # with one field, all weights are equal
    weights = sampler.fill_(pool, leading, rng, allowed)
    codes = pool[resample(weights, rows, rng)] if weights.sum() > 0 else pool[:0]
    sampler.fill_(codes, sampler.orders.starting_with(leading, rng), rng)
    return codes


def _in_own_order(sampler: Sampler, rows: int, allowed: Allowed, rng: np.random.Generator) -> Tensor:
    """Draw up to the last conditioned feature, turn rows down by their weights, and finish those that stay."""
    last = max((at for at in allowed if at != sampler.orders.label), default=-1)
    pool = sampler.blank(rows)
    weights = sampler.fill_(pool, list(range(last + 1)), rng, allowed)
    codes = _accepted(pool, weights, weights.max(), rng)
    sampler.fill_(codes, sampler.orders.features, rng)
    return codes


def _checked_by_own_order(sampler: Sampler, codes: Tensor, leading: list[int], rng: np.random.Generator) -> Tensor:
    """Turn rows down by the ratio of their likelihood in the own order to that in the order they were drawn in."""
    if not len(codes):
        return codes
    target = sampler.log_likelihood(codes, sampler.orders.features)
    if sampler.orders.label in leading:
        target += sampler.label_log_likelihood(codes)
    proposal = sampler.log_likelihood(codes, sampler.orders.starting_with(leading, rng))
    weights = (target - proposal).softmax(0).cpu().numpy()
    return _accepted(codes, weights, STRICTNESS * weights.mean(), rng)


def labelled(sampler: Sampler, codes: Tensor, allowed: Allowed, rng: np.random.Generator) -> Tensor:
    """Add the label, unless it led. By Bayes' rule, a row stays with the probability that its label is allowed."""
    label = sampler.orders.label
    if label is None or not len(codes) or codes[0, label] != UNKNOWN:
        return codes
    logits = sampler.draw_logits(codes, label)
    if label in allowed:
        uniforms = torch.from_numpy(rng.random(len(codes))).to(logits)
        stays = probability_allowed(logits, allowed[label]) > uniforms
        codes, logits = codes[stays], restricted(logits[:, stays], allowed[label])
    return torch.column_stack([codes[:, :-1], sampler.draw_labels(codes, logits, rng)])


def _accepted(codes: Tensor, weights: np.ndarray, certain: float, rng: np.random.Generator) -> Tensor:
    """Rejection sampling: rows stay in proportion to their weight, and always from a weight of `certain` on."""
    return codes[torch.from_numpy(rng.random(len(codes)) * certain < weights)]
