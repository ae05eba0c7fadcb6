"""A loss on second moments, which teaches the generator how fields go together far sooner than the critic does."""

import numpy as np
import torch
from torch import Tensor

from rowmint.engines.metgan.encoding import Encoding
from rowmint.training import Hardware

MAX_SLOTS = 512  # of a row, whose products one step compares; the cost grows with their square
LABEL_WEIGHT = 5  # on the products with the label, which models are trained to find
VARIANCE_FLOOR = 0.02  # keeps a rare category from being standardised into the largest term
OFFSET = -1  # in place of a field, for a slot that is part of no choice


class MomentLoss:
    def __init__(self, encoding: Encoding, label: int | None, hardware: Hardware) -> None:
        offsets = len(encoding.numeric)
        widths = [1] * offsets + encoding.choice_sizes + [encoding.embedding] * len(encoding.large)
        field_of_slot = np.repeat(encoding.numeric + encoding.small + encoding.numeric + encoding.large, widths)
        # (slots,) the field whose choice each is part of, or OFFSET
        self.choice = hardware.tensor(np.where(np.arange(len(field_of_slot)) < offsets, OFFSET, field_of_slot))
        self.slot_weights = hardware.tensor(np.where(field_of_slot == label, LABEL_WEIGHT, 1))

    def __call__(self, expected: Tensor, real: Tensor, importance: Tensor, generator: torch.Generator) -> Tensor:
        """The squared distance between the means, and the covariances, of expected fake rows and real rows.

        Both are (rows, slots). `importance` (rows, 1) undoes the sampling by log frequency.
        """
        choice, slot_weights = self.choice, self.slot_weights
        if len(choice) > MAX_SLOTS:
            some = torch.randperm(len(choice), generator=generator, device=real.device)[:MAX_SLOTS]
            expected, real, choice, slot_weights = expected[:, some], real[:, some], choice[some], slot_weights[some]
        mean = (importance * real).sum(0) / importance.sum()
        std = ((importance * (real - mean) ** 2).mean(0) + VARIANCE_FLOOR).sqrt()
        mean_gap = (importance * (expected - real)).mean(0) / std
        expected, real = ((rows - mean) * (importance.sqrt() / std) for rows in (expected, real))
        # E'E - R'R is the symmetric part of (E - R)'(E + R), which takes one product in place of two.
        half = ((expected - real).T @ (expected + real)).float() / (2 * len(real))
        covariance_gap = half + half.T  # (slots, slots)
        # The slots of one choice exclude each other in a real row but not in an expected one.
        counted = ((choice[:, None] != choice) | (choice == OFFSET)) * slot_weights
        return ((covariance_gap.square() * counted).sum() + 2 * mean_gap.square().sum()) / len(mean_gap)
