"""The compact network, with boosted trees blended into its label."""

import math
from typing import Any

import numpy as np
import torch

from rowmint.columns import UNKNOWN
from rowmint.engines.autoregressive import without_label
from rowmint.engines.compact.blend import best_weights
from rowmint.engines.compact.conditions import OwnOrderFirst
from rowmint.engines.compact.learning import Learning, Plan
from rowmint.engines.compact.network import Network
from rowmint.engines.compact.reader import Reader, WeightedSum
from rowmint.engines.dataset import Dataset
from rowmint.engines.draws import balanced_noise
from rowmint.storage import Arrays
from rowmint.training import Run, rebuild, train, weights_of

BALANCE_EFFORT = 300_000  # rows times groupings; chance patterns matter most where rows are few
CELLS_AT_ONCE = 250_000
START_CELLS = 3_000_000  # that the copula is estimated from


class CompactEngine(OwnOrderFirst):
    light = True

    network: Network
    blend: list[float]  # the weights of the network and of the trees on the label

    def _batch_rows(self) -> int:
        on_cpu = min(18_000, max(6000, math.ceil(CELLS_AT_ONCE / len(self.fields))))
        return 65_536 if self.hardware.device.type == "cuda" else on_cpu

    def _train(self, data: Dataset, run: Run) -> None:
        rng = run.rng(0)
        rows, held = data.split(rng)
        plan = Plan.of(len(rows), rows.people, self.options)
        self.network = Network(self.narrow, plan.width, self.n_context)
        counts = data.counts(self.narrow)
        self.network.start_from(
            self.narrow, counts, data.holders(self.narrow), rows.head(max(10_000, START_CELLS // len(counts)))
        )
        self.network.to(self.hardware.device)
        self._fit_trees(rows, held, run)

        learning = Learning(self, plan, rows, held, run)
        train(learning, run)
        learning.trust_other_orders(rng)
        self.reader = Reader(self.network, self.hardware.dtype)
        self.blend = [1, 0]
        if self.trees:
            scored = held.head(5000)
            self._weigh_experts(scored.codes, rows.codes[: len(scored)], len(scored) / scored.people)
        if self.trees and len(held) > len(data) / 10 and len(data) <= 100_000:
            self.trees.refit(data)
        self.calibrate(data, int(np.clip(8 * len(data), 2048, max(2048, min(16_384, START_CELLS / len(counts))))), rng)

    @torch.inference_mode()
    def _weigh_experts(self, held: np.ndarray, seen: np.ndarray, rows_per_person: float) -> None:
        """The blend suits held-back rows. Their surprises are the label's own noise plus the model's error, so draws
        with that spread would be less predictable than real rows. Trained rows err the other way; draws suit both.
        """
        codes = self.hardware.tensor(np.concatenate([held, seen]))
        experts, prior, labels = self._experts(without_label(codes)), self._prior(), codes[:, -1]
        blend = best_weights(experts[..., : len(held)], prior, labels[: len(held)], rows_per_person)
        sharpness = best_weights(torch.tensordot(blend, experts, 1)[None], prior, labels, rows_per_person)
        self.blend, self.sharpness = blend.tolist(), float(sharpness.clamp(1, 1.5))

    def _prior(self) -> torch.Tensor:
        return (self.shares[-1] + 1e-9).log()[:, None]

    def _experts(self, codes: torch.Tensor) -> torch.Tensor:
        """What the network and the trees each add to the label's prior."""
        return torch.stack([self._ask(codes, len(self.fields) - 1), self._tree_logits(codes)]) - self._prior()

    def _label_logits(self, codes: torch.Tensor) -> torch.Tensor:
        if self.trees is None:
            return super()._label_logits(codes)
        network, trees = self._experts(codes)
        whole = (codes[:, :-1] != UNKNOWN).all(1)  # trees need every feature
        return self._prior() + torch.where(whole, self.blend[0] * network + self.blend[1] * trees, network)

    def _label_claims(self, codes: torch.Tensor, rng: np.random.Generator) -> np.ndarray | None:
        if self.trees is None or not len(codes):
            return None
        return balanced_noise(self.trees.groupings(codes.cpu().numpy(), 1 + BALANCE_EFFORT // len(codes), rng), rng)

    def _walk(self, order: list[int], rows: int) -> WeightedSum:
        return WeightedSum(self.reader, order, rows)

    def _ask(self, known: torch.Tensor, field: int) -> torch.Tensor:
        return self.reader.ask(known, field)

    def _save_network(self) -> tuple[dict[str, Any], Arrays]:
        document = {"width": self.network.gate.shape[-1], "blend": self.blend, "sharpness": self.sharpness}
        return document, weights_of(self.network)

    def _load_network(self, document: dict[str, Any], arrays: Arrays) -> None:
        self.network = rebuild(lambda: Network(self.narrow, document["width"], self.n_context), arrays)
        self.reader = Reader(self.network.to(self.hardware.device), self.hardware.dtype)
        self.blend, self.sharpness = document["blend"], document["sharpness"]
