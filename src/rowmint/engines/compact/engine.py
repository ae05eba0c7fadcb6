"""The compact network, with boosted trees blended into its label."""

from typing import Any

import numpy as np
import torch

from rowmint.columns import UNKNOWN
from rowmint.engines.autoregressive import Autoregressive
from rowmint.engines.base import count_codes, hold_back
from rowmint.engines.compact.learning import Learning, Plan
from rowmint.engines.compact.network import Network
from rowmint.engines.compact.reader import Reader, WeightedSum
from rowmint.engines.options import Compact
from rowmint.storage import Arrays
from rowmint.training import Run, rebuild, train, weights_of

START_CELLS = 3_000_000  # that the copula is estimated from
EVEN_PULL = [[10.0, 2.0], [2.0, 10.0]]  # the precision of the belief that network and trees deserve half each


class CompactEngine(Autoregressive[Compact]):
    common_condition = 0.05  # the own order is the best trained, and worth drawing twenty rows for one

    network: Network
    blend: list[float]  # the weights of the network and of the trees on the label

    @property
    def batch_rows(self) -> int:
        return 65_536 if self.hardware.device.type == "cuda" else 4096

    def _train(self, codes: np.ndarray, run: Run) -> None:
        rng = run.rng(0)
        rows, held = hold_back(codes, rng)
        plan = Plan.of(len(rows), self.options)
        self.network = Network(self.narrow, plan.width, plan.depth)
        counts = count_codes(codes, [field.size for field in self.narrow])
        self.network.start_from(self.narrow, counts, rows[: max(10_000, START_CELLS // len(counts))])
        self.network.to(self.hardware.device)
        self._fit_trees(rows, held, run)

        learning = Learning(self, plan, rows, held, run)
        train(learning, run)
        learning.trust_other_orders(rng)
        self.reader = Reader(self.network, self.hardware.dtype)
        self.blend = self._choose_blend(held) if self.trees else [1, 0]
        if self.trees and len(held) > len(codes) / 10:
            self.trees.refit(codes)
        self.calibrate(int(np.clip(8 * len(codes), 2048, max(2048, min(16_384, START_CELLS / len(counts))))), rng)

    @torch.inference_mode()
    def _choose_blend(self, held: np.ndarray) -> list[float]:
        """Weights that suit the held-back rows, pulled towards equal ones where those rows are few."""
        codes = self.hardware.tensor(held)
        labels = codes[:, -1].clone()
        codes[:, -1] = UNKNOWN
        experts, prior = self._experts(codes), self._prior()
        weights, pull = prior.new_full((2,), 0.5), prior.new_tensor(EVEN_PULL)
        for _ in range(10):  # Newton's method on the log likelihood
            chances = (prior + torch.einsum("e,ecr->cr", weights, experts)).softmax(0)
            centred = experts - (experts * chances).sum(1, keepdim=True)
            slope = centred[:, labels, torch.arange(len(labels))].sum(1) - pull @ (weights - 0.5)
            step = torch.linalg.solve(torch.einsum("ecr,fcr->ef", centred * chances, centred) + pull, slope)
            weights = (weights + step.clamp(-0.25, 0.25)).clamp_min(0)
        return weights.tolist()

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

    def _label_can_lead(self) -> bool:
        return True

    def _walk(self, order: list[int], rows: int) -> WeightedSum:
        return WeightedSum(self.reader, order, rows)

    def _ask(self, known: torch.Tensor, field: int) -> torch.Tensor:
        return self.reader.ask(known, field)

    def _save_network(self) -> tuple[dict[str, Any], Arrays]:
        shape = {"width": self.network.query.shape[-1], "depth": len(self.network.layers) // 2}
        return shape | {"blend": self.blend}, weights_of(self.network)

    def _load_network(self, document: dict[str, Any], arrays: Arrays) -> None:
        self.network = rebuild(
            lambda: Network(self.narrow, document["width"], min(document["depth"], len(arrays))), arrays
        )
        self.reader, self.blend = Reader(self.network.to(self.hardware.device), self.hardware.dtype), document["blend"]
