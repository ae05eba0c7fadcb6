"""A bias on each field's logits, so that drawn rows have each code as often as real rows do."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from rowmint.columns import Field
from rowmint.engines.autoregressive.orders import Orders
from rowmint.engines.autoregressive.predictor import Predictor
from rowmint.engines.draws import logit_bias, stratified
from rowmint.storage import Arrays
from rowmint.training import Hardware


@dataclass(frozen=True)
class Calibration:
    """Both are by field, and leave out the context."""

    shares: dict[int, Tensor]  # (codes,) among the real rows
    bias: dict[int, Tensor]  # (codes, 1)

    @classmethod
    def unbiased(cls, counts: list[np.ndarray], orders: Orders, hardware: Hardware) -> "Calibration":
        shares = {at: hardware.tensor(counts[at] / counts[at].sum(), torch.float32) for at in orders.own}
        return cls(shares, {at: torch.zeros_like(each)[:, None] for at, each in shares.items()})

    def fitted(
        self, predictor: Predictor, orders: Orders, known: Tensor, rng: np.random.Generator
    ) -> tuple["Calibration", Tensor]:
        """Fit each field's bias in turn, on rows that are drawn with the biases before it.

        `known` (rows, fields) holds only a context. It is returned too, with the features that were drawn.
        """
        codes, bias = known.clone(), {}
        decoder = predictor.decoder(orders.context + orders.features, len(codes))
        for field in orders.context:
            decoder.append(codes[:, field])
        for field in orders.features:
            logits = decoder.logits()
            bias[field] = logit_bias(logits, self.shares[field])
            codes[:, field] = stratified(logits + bias[field], rng)
            decoder.append(codes[:, field])
        if orders.label is not None:
            bias[orders.label] = logit_bias(predictor.logits(codes, orders.label), self.shares[orders.label])
        return replace(self, bias=bias), codes

    def save(self) -> Arrays:
        return {name: torch.cat([*by_field.values()]).cpu().numpy() for name, by_field in vars(self).items()}

    @classmethod
    def load(cls, arrays: Arrays, fields: list[Field], orders: Orders, hardware: Hardware) -> "Calibration":
        def by_field(array: np.ndarray) -> dict[int, Tensor]:
            parts = hardware.tensor(array, torch.float32).split([fields[at].size for at in orders.own])
            return dict(zip(orders.own, parts))

        return cls(by_field(arrays["shares"]), by_field(arrays["bias"]))
