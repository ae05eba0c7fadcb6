"""Drawing codes from logits. Logits are (codes, rows) everywhere, since a softmax over few codes is far faster so."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from scipy.special import ndtr
from torch import Tensor

GOLDEN = (5**0.5 - 1) / 2  # its multiples are the most evenly spread sequence from 0 to 1
CODES_AT_ONCE = 16  # a cumulative sum is quickest as a product with a small triangular matrix
STRATUM_ROWS = 32  # rows with like probabilities, among which priorities decide who gets which uniform
MAX_BIAS_STEP = 100  # the factor by which one round may change a code's odds


@dataclass(frozen=True)
class Draws:
    """Random choices for many rows at once, made as the option `draws` says."""

    method: Literal["stratified", "independent"]

    def codes(self, logits: Tensor, rng: np.random.Generator, priorities: np.ndarray | None = None) -> Tensor:
        """(rows,): a code for each row."""
        if self.method == "stratified":
            return stratified(logits, rng, priorities)
        return _inverse_cdf(logits.softmax(0), rng.random(logits.shape[1]))

    def codes_of_runs(self, logits: Tensor, counts: np.ndarray, rng: np.random.Generator) -> Tensor:
        """(rows,): codes for runs of `counts` (runs,) rows that share their logits. Each run's come out sorted."""
        if counts.max() == 1:
            return self.codes(logits, rng)
        probabilities = logits.softmax(0).nan_to_num_(1)  # rows that are allowed no code get no weight either
        shares = probabilities.T.to("cpu", torch.float64, memory_format=torch.contiguous_format)  # (runs, codes)
        if self.method == "stratified":
            edges = shares.cumsum_(1).numpy()  # in place from here on, since fresh arrays would double the time
            edges /= edges[:, -1:].copy()
            edges *= counts[:, None]
            edges += _spread_uniforms(probabilities, rng, counts=counts)[:, None]
            by_code: np.ndarray = np.diff(edges.astype(np.int32), prepend=np.int32(0))
        else:
            by_code = rng.multinomial(counts, (shares / shares.sum(1, keepdim=True)).numpy())
        cells = np.flatnonzero(by_code > 0)
        return torch.from_numpy((cells % len(logits)).repeat(by_code.take(cells))).to(logits.device)

    def indices(self, weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """(count,): indices of the weights, drawn in proportion to them."""
        if self.method == "stratified":
            return resample(weights, count, rng)
        return rng.choice(len(weights), count, p=weights / weights.sum())


def stratified(logits: Tensor, rng: np.random.Generator, priorities: np.ndarray | None = None) -> Tensor:
    """(rows,): a code for each row, by inverse transform sampling.

    Each draw follows its own probabilities, but rows with like probabilities get evenly spread uniforms. Totals then
    come out nearer their expectation than with independent draws. Among such rows, those of higher `priorities`
    (rows,), from 0 to 1, get the higher uniforms.
    """
    probabilities = logits.softmax(0)
    return _inverse_cdf(probabilities, _spread_uniforms(probabilities, rng, priorities))


def _spread_uniforms(
    probabilities: Tensor, rng: np.random.Generator, priorities: np.ndarray | None = None, counts: np.ndarray | int = 0
) -> np.ndarray:
    """(rows,): evenly spread among rows with like probabilities, and with equal `counts` if each stands for several."""
    size, rows = probabilities.shape
    positions = torch.linspace(0, 1, size, dtype=probabilities.dtype, device=probabilities.device)
    mean_position = (positions @ probabilities).cpu().numpy()
    order = (counts + mean_position + 1e-5 * rng.random(rows)).argsort()  # ties are broken at random
    sequence = np.modf(np.arange(rows) * GOLDEN + rng.random())[0]
    if priorities is not None:
        stratum = np.arange(rows) // STRATUM_ROWS
        order = order[(stratum + priorities[order]).argsort()]
        sequence = sequence[(stratum + sequence).argsort()]
    uniforms = np.empty(rows)
    uniforms[order] = sequence
    return uniforms


def _inverse_cdf(probabilities: Tensor, uniforms: np.ndarray) -> Tensor:
    """For each row, how many of its cumulative probabilities lie below its uniform."""
    remaining = torch.from_numpy(uniforms.clip(1e-7, 1 - 1e-5)).to(probabilities)
    below = torch.zeros_like(remaining)
    triangle = probabilities.new_ones(CODES_AT_ONCE, CODES_AT_ONCE).tril_()
    for block in probabilities.split(CODES_AT_ONCE):
        beyond = torch.addmm(remaining, triangle[: len(block), : len(block)], block, alpha=-1)  # (block, rows)
        remaining = beyond[-1].clone()
        below += beyond.gt_(0).sum(0)
    codes = below.long().clamp_max_(len(probabilities) - 1)
    # Coarse products, such as TF32's, can sum to less than a uniform, which then falls on a code that cannot be.
    impossible = probabilities.gather(0, codes[None])[0] == 0
    codes[impossible] = probabilities[:, impossible].argmax(0)
    return codes


def balanced_noise(groupings: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """(rows,): random numbers from 0 to 1 that even out within the groups of each grouping (rows,).

    As priorities, these leave each draw as noisy as ever, but with fewer accidental patterns for a model to learn.
    """
    noise = rng.standard_normal(len(groupings[0]))
    for grouping in groupings:
        group = grouping.astype(np.intp)
        noise -= (np.bincount(group, noise) / (np.bincount(group) + 1)).take(group)
    return ndtr(noise / (noise.std() or 1))


def logit_bias(logits: Tensor, shares: Tensor, rounds: int = 6) -> Tensor:
    """(codes, 1): the bias that brings the rows' mean probabilities to `shares` (codes,), by Sinkhorn scaling."""
    probabilities = logits.softmax(0) + 1e-30
    odds = torch.ones_like(shares)
    for _ in range(rounds):
        row_totals = odds @ probabilities
        reached = odds * (probabilities @ (1 / row_totals)) / len(row_totals)
        odds = odds * ((shares + 1e-9) / (reached + 1e-9)).clamp(1 / MAX_BIAS_STEP, MAX_BIAS_STEP)
    return odds.log()[:, None]


def resample(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """(count,): indices in random order, each about as often as its weight says (systematic resampling)."""
    cumulative = np.cumsum(weights, dtype=float)
    indices = np.searchsorted(cumulative, (np.arange(count) + rng.random()) / count * cumulative[-1], "right")
    return rng.permutation(indices.clip(max=len(weights) - 1))
