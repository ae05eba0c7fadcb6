"""A bucket's way into the network and out of it. `fields` counts the bucket's own, and `codes` is its padded size."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from rowmint.columns import Field
from rowmint.engines.scores import BASIS_SIZE, STUDENT_DF, log_shares, per_code_scale, smooth_basis
from rowmint.training import zeros

EMBEDDING_STD = 0.2  # at the start; small beside a field's own vector, so that the first hidden vectors are calm
PADDING_LOGIT = -1e4  # finite, so that gradients are too
OUTPUT_SCALE = 0.25  # slows the output layer, so that the first steps do not undo the copula
MAX_LOG_NARROWING = 4  # of the density, by the network
MIN_DF_FACTOR, MAX_DF_FACTOR = 0.2, 10  # from nearly Cauchy to nearly normal
GAIN_POWER = 1.5  # 1 restores the mean; the rest makes up for a density that starts too wide
MIN_ON_SCALE = 0.6  # a field that is blank more often is seldom so at random, and training must find its gain


class Marginal(NamedTuple):
    """What is measured of one field before training. Each array is (codes,)."""

    field: Field
    counts: np.ndarray
    holders: np.ndarray
    scores: np.ndarray


class Embeddings(nn.Module):
    """A code's vector is a smooth function of its normal score, plus a part of its own that is small if it is rare."""

    scores: Tensor  # (fields, codes, 1)
    basis: Tensor  # (fields, codes, BASIS_SIZE)
    per_code_scale: Tensor  # (fields, codes, 1)

    def __init__(self, fields: int, codes: int, width: int, outputs: int = 0) -> None:
        """Each vector has `width` numbers for the input, followed by `outputs` more."""
        super().__init__()
        self.width = width
        self.register_buffer("scores", zeros(fields, codes, 1))
        self.register_buffer("basis", zeros(fields, codes, BASIS_SIZE))
        self.register_buffer("per_code_scale", zeros(fields, codes, 1))
        self.per_code = nn.Parameter(zeros(fields, codes, width + outputs))
        self.smooth = nn.Parameter(zeros(fields, BASIS_SIZE, width + outputs))

    def initialise(self, row: int, marginal: Marginal, generator: torch.Generator) -> None:
        """Ready one field for training. Outputs stay at 0, which leaves the copula alone."""
        size = marginal.field.size
        self.scores[row, :size, 0] = torch.from_numpy(marginal.scores)
        self.basis[row, :size] = torch.from_numpy(smooth_basis(marginal.scores))
        self.per_code_scale[row, :size, 0] = torch.from_numpy(per_code_scale(marginal.field, marginal.holders))
        for table in (self.per_code, self.smooth):
            table[row, :, : self.width].normal_(0, EMBEDDING_STD, generator=generator)

    def vectors(self) -> Tensor:
        """(fields, codes, width + outputs)"""
        return torch.baddbmm(self.per_code * self.per_code_scale, self.basis, self.smooth)


class OutputLayer(NamedTuple):
    """All that some fields' logits need and that is the same for every row."""

    weights: Tensor  # (fields, 2 + codes, width) on the hidden vector: for the shift, the narrowing, and each code
    scores: Tensor  # (fields, codes, 1)
    bias: Tensor  # (fields, codes, 1)
    mean_gain: Tensor  # (fields, 1, 1), as are the next two
    inverse_scale: Tensor
    exponent: Tensor

    def logits(self, hidden: Tensor, mean: Tensor, std: Tensor) -> Tensor:
        """(fields, codes, rows): each code's log share, plus the log density of its score, plus a residual.

        The density is Student's, around the copula's `mean` (fields, 1, rows) and as wide as its `std`. From `hidden`
        (fields, rows, width), the network shifts it, narrows it, and adds the residual.
        """
        outputs = torch.bmm(self.weights, hidden.mT).float()
        shift, log_narrowing, residual = outputs.split([1, 1, self.scores.shape[1]], 1)
        location = torch.addcmul(shift, self.mean_gain, mean)
        narrowing = log_narrowing.clamp(-MAX_LOG_NARROWING, MAX_LOG_NARROWING).exp()
        inverse_scale = self.inverse_scale / std * narrowing
        # These are the largest tensors of a draw, so each line is one fused operation.
        distance = torch.addcmul(location * inverse_scale, self.scores, inverse_scale, value=-1)
        log2_kernel = torch.addcmul(distance.new_ones(()), distance, distance).log2()  # twice as fast as log or log1p
        logits = torch.addcmul(residual, log2_kernel, self.exponent * math.log(2))
        return logits.add_(self.bias)

    def of_field(self, row: int, size: int) -> "OutputLayer":
        """One field's, without its padding."""
        weights, scores, bias, *density = (each[row : row + 1] for each in self)
        return OutputLayer(weights[:, : 2 + size], scores[:, :size], bias[:, :size], *density)


class Heads(Embeddings):
    """The embeddings of fields that are also predicted. The second half of each vector is the code's output weights."""

    log_prior: Tensor  # (fields, codes, 1)

    def __init__(self, fields: int, codes: int, width: int) -> None:
        super().__init__(fields, codes, width, outputs=width)
        self.register_buffer("log_prior", zeros(fields, codes, 1))
        self.shift_and_narrowing = nn.Parameter(zeros(fields, 2, width))
        # The logs of the density's gain on the mean, scale and root of the degrees of freedom. They are too few to
        # memorise anyone, so the residual scale leaves them alone.
        self.density = nn.Parameter(zeros(fields, 3, 1, 1))

    def initialise(self, row: int, marginal: Marginal, generator: torch.Generator) -> None:
        super().initialise(row, marginal, generator)
        self.log_prior[row] = PADDING_LOGIT
        self.log_prior[row, : marginal.field.size, 0] = torch.from_numpy(log_shares(marginal.counts))
        if marginal.field.bounds is not None:
            # Codes off the scale score 0, which weakens the copula's correlations by their share. The gain undoes that.
            on_scale = marginal.counts[: len(marginal.field.bounds)].sum() / marginal.counts.sum()
            self.density[row, 0] = -GAIN_POWER * np.log(max(on_scale, MIN_ON_SCALE))

    def output_layer(self, output_vectors: Tensor, residual_scale: Tensor | float, dtype: torch.dtype) -> OutputLayer:
        """`residual_scale`, one number or (fields, 1, 1), is how much of the network's correction counts."""
        weights = torch.cat([self.shift_and_narrowing, output_vectors], 1) * (residual_scale * OUTPUT_SCALE)
        mean_gain, scale, root_df = self.density.exp().unbind(1)
        df = STUDENT_DF * root_df.square().clamp(MIN_DF_FACTOR, MAX_DF_FACTOR)
        exponent = (df + 1) / -2
        # The density of a cell about which nothing is known is divided out, so that such a cell gets the real shares.
        bias = self.log_prior - exponent * (self.scores.square() / df).log1p()
        return OutputLayer(weights.to(dtype), self.scores, bias, mean_gain, df.rsqrt() / scale, exponent)
