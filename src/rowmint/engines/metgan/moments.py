"""A loss on second moments, which teaches the generator how columns go together far sooner than the critic does."""

from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

if TYPE_CHECKING:
    from rowmint.engines.metgan.engine import MeTGANEngine

MAX_SLOTS = 512  # of a row, whose products one step compares
LABEL_EMPHASIS = 5


class MomentGap:
    def __init__(self, engine: "MeTGANEngine") -> None:
        layout = engine.layout
        widths = [1] * layout.offsets + layout.choices + [layout.embedding] * len(layout.large)
        fields = np.repeat(engine.numeric + engine.small + engine.numeric + engine.large, widths)
        # For each slot, the field whose choice it is part of, or -1 for an offset.
        self.owners = engine.hardware.tensor(np.where(np.arange(len(fields)) < layout.offsets, -1, fields))
        self.emphasis = engine.hardware.tensor(np.where(fields == engine.label, LABEL_EMPHASIS, 1))

    def __call__(self, expected: Tensor, real: Tensor, weights: Tensor) -> Tensor:
        """The squared distance between the means, and the products of slots, of expected fake rows and real rows."""
        owners, emphasis = self.owners, self.emphasis
        if len(owners) > MAX_SLOTS:
            some = torch.randperm(len(owners), device=real.device)[:MAX_SLOTS]
            expected, real, owners, emphasis = expected[:, some], real[:, some], owners[some], emphasis[some]
        centre = (weights * real).sum(0) / weights.sum()
        spread = ((weights * (real - centre) ** 2).mean(0) + 0.02).sqrt()
        means = (weights * (expected - real)).mean(0) / spread
        expected, real = ((rows - centre) * (weights.sqrt() / spread) for rows in (expected, real))
        half = ((expected - real).T @ (expected + real)).float() / (2 * len(real))
        # The slots of one choice exclude each other in a real row but not in an expected one.
        counted = ((owners[:, None] != owners) | (owners < 0)) * emphasis
        return (((half + half.T).square() * counted).sum() + 2 * means.square().sum()) / len(means)
