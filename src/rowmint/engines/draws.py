"""Drawing codes from logits, which are laid out with a row for each code and a column for each table row."""

import numpy as np
import torch

from rowmint.columns.invented import GOLDEN


def stratified(logits: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
    """One code for each table row.

    Each draw follows its own chances, but rows with like chances get evenly spread luck. Totals then come out
    nearer their expectation than with independent draws.
    """
    size, rows = logits.shape
    cumulative = torch.ones(size, size, device=logits.device).tril() @ logits.softmax(0)
    key = cumulative.sum(0).cpu().numpy()
    luck = np.empty(rows, np.float32)
    luck[(key + 1e-5 * size * rng.random(rows)).argsort()] = (np.arange(rows) * GOLDEN + rng.random()) % 1
    threshold = torch.from_numpy(luck.clip(1e-7, 1 - 1e-6)).to(logits.device) * cumulative[-1]
    return cumulative.sub_(threshold).sign_().clamp_max_(0).sum(0).neg_().long().clamp_max_(size - 1)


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
