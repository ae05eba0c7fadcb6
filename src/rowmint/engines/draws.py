"""Drawing codes from logits, which are laid out with a row for each code and a column for each table row."""

import numpy as np
import torch
from scipy.special import ndtr

from rowmint.columns.invented import GOLDEN

CODES_AT_ONCE = 16  # a running sum is quickest as a product with a small triangle
ALIKE = 32  # rows that may trade their luck


def stratified(logits: torch.Tensor, rng: np.random.Generator, claims: np.ndarray | None = None) -> torch.Tensor:
    """One code for each table row.

    Each draw follows its own chances, but rows with like chances get evenly spread luck. Totals then come out
    nearer their expectation than with independent draws. Among such rows, higher `claims` get the higher luck.
    """
    (size, rows), chances = logits.shape, logits.softmax(0)
    expected = (torch.linspace(0, 1, size, device=logits.device) @ chances).cpu().numpy()
    order, luck = (expected + 1e-5 * rng.random(rows)).argsort(), np.empty(rows, np.float32)
    even = np.modf(np.arange(rows) * GOLDEN + rng.random())[0]
    if claims is not None:
        group = np.arange(rows) // ALIKE
        order, even = order[(group + claims[order]).argsort()], even[(group + even).argsort()]
    luck[order] = even.clip(1e-7, 1 - 1e-5)

    left, codes = torch.from_numpy(luck).to(logits.device), chances.new_zeros(rows)
    triangle = chances.new_ones(CODES_AT_ONCE, CODES_AT_ONCE).tril_()
    for part in chances.split(CODES_AT_ONCE):
        beyond = torch.addmm(left, triangle[: len(part), : len(part)], part, alpha=-1)
        left = beyond[-1].clone()
        codes += beyond.gt_(0).sum(0)
    return codes.long().clamp_max_(size - 1)


def balanced_noise(groupings: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """A random number from 0 to 1 for each row, which evens out within the groups of each grouping.

    As claims, these leave each draw as noisy as ever, but with fewer chance patterns for a model to learn.
    """
    noise = rng.standard_normal(len(groupings[0]))
    for groups in (each.astype(np.intp) for each in groupings):
        noise -= (np.bincount(groups, noise) / (np.bincount(groups) + 1)).take(groups)
    return ndtr(noise / (noise.std() or 1))


def nudge(logits: torch.Tensor, shares: torch.Tensor, rounds: int = 6) -> torch.Tensor:
    """The offsets to the logits that bring the codes to the given shares."""
    chances = logits.softmax(0) + 1e-30
    factors = torch.ones_like(shares)
    for _ in range(rounds):
        expected = factors * (chances @ (1 / (factors @ chances))) / chances.shape[1]
        factors = factors * ((shares + 1e-9) / (expected + 1e-9)).clamp(1e-2, 1e2)
    return factors.log()[:, None]


def resample(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """`count` places, each about as often as its weight says."""
    cumulative = np.cumsum(weights, dtype=float)
    places = np.searchsorted(cumulative, (np.arange(count) + rng.random()) / count * cumulative[-1], "right")
    return rng.permutation(places.clip(max=len(weights) - 1))
