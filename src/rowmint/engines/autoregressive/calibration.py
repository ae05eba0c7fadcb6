"""Corrections to each field's logits: a bias for the real shares of its codes, and tilts for its real effects."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from rowmint.columns import Field
from rowmint.engines.autoregressive.orders import Orders
from rowmint.engines.autoregressive.predictor import Predictor
from rowmint.engines.draws import logit_bias, stratified
from rowmint.engines.tilts import Tilt, TiltFitter, tilted
from rowmint.storage import Arrays, prefixed, under
from rowmint.training import Hardware


@dataclass(frozen=True)
class Calibration:
    """All are by field, and leave out the context."""

    shares: dict[int, Tensor]  # (codes,) among the real rows
    bias: dict[int, Tensor]  # (codes, 1)
    tilts: dict[int, list[Tilt]]  # for rows that know the fields before it and no others

    @classmethod
    def unbiased(cls, counts: list[np.ndarray], orders: Orders, hardware: Hardware) -> "Calibration":
        shares = {at: hardware.tensor(counts[at] / counts[at].sum(), torch.float32) for at in orders.own}
        return cls(
            shares, {at: torch.zeros_like(each)[:, None] for at, each in shares.items()}, {at: [] for at in shares}
        )

    def fitted(
        self, predictor: Predictor, orders: Orders, known: Tensor, fitter: TiltFitter | None, rng: np.random.Generator
    ) -> tuple["Calibration", Tensor]:
        """Fit each feature's corrections in turn, on rows that are drawn with those before it, and the label's bias.

        `known` (rows, fields) holds only a context. It is returned too, with the features that were drawn.
        """
        codes, bias, tilts = known.clone(), {}, dict(self.tilts)
        decoder = predictor.decoder(orders.context + orders.features, len(codes))
        for field in orders.context:
            decoder.append(codes[:, field])
        for field in orders.features:
            logits = decoder.logits()
            bias[field] = logit_bias(logits, self.shares[field])
            logits = logits + bias[field]
            tilts[field] = fitter.fit(field, logits, codes) if fitter else []
            codes[:, field] = stratified(tilted(logits, tilts[field], codes), rng)
            decoder.append(codes[:, field])
        if orders.label is not None:
            bias[orders.label] = logit_bias(predictor.logits(codes, orders.label), self.shares[orders.label])
        return replace(self, bias=bias, tilts=tilts), codes

    def save(self) -> Arrays:
        tensors = {"shares": torch.cat([*self.shares.values()]), "bias": torch.cat([*self.bias.values()])}
        arrays = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        for field, tilts in self.tilts.items():
            for number, tilt in enumerate(tilts):
                arrays |= prefixed(f"tilts.{field}.{number}", tilt.save())
        return arrays

    @classmethod
    def load(cls, arrays: Arrays, fields: list[Field], orders: Orders, hardware: Hardware) -> "Calibration":
        def by_field(array: np.ndarray) -> dict[int, Tensor]:
            parts = hardware.tensor(array, torch.float32).split([fields[at].size for at in orders.own])
            return dict(zip(orders.own, parts))

        tilts: dict[int, list[Tilt]] = {at: [] for at in orders.own}
        for _, field, number in sorted({tuple(name.split(".")[:3]) for name in arrays if name.startswith("tilts.")}):
            tilts[int(field)].append(Tilt.load(under(f"tilts.{field}.{number}", arrays)).to(hardware.device))
        return cls(by_field(arrays["shares"]), by_field(arrays["bias"]), tilts)
