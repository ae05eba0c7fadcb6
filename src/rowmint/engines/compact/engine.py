"""The compact network, with boosted trees blended into its label."""

import math
from typing import Any

import numpy as np
import torch

from rowmint.engines.autoregressive import AutoregressiveEngine, Orders, Sampler
from rowmint.engines.compact.hyperparameters import Hyperparameters
from rowmint.engines.compact.network import Network
from rowmint.engines.compact.predictor import CompactPredictor
from rowmint.engines.compact.task import MaximumLikelihood
from rowmint.engines.dataset import Dataset
from rowmint.engines.draws import Draws
from rowmint.engines.options import Compact
from rowmint.engines.tilts import TiltFitter
from rowmint.storage import Arrays
from rowmint.training import Purpose, Run, rebuild, torch_generator, train, weights_of

# A batch on the CPU is large enough to hide Python's overhead, and small enough for the cache and for several cores.
BATCH_CELLS, MIN_BATCH_ROWS, MAX_BATCH_ROWS = 250_000, 6000, 18_000
SAMPLE_CELLS = 3_000_000  # that the copula, the tilts and the calibration look at; it bounds their cost on wide tables
MIN_SAMPLE_ROWS = 10_000  # they give each correlation to within 0.01
# Calibration draws more rows than the table has, so that its own error is the smaller one.
CALIBRATION_ROWS_PER_ROW, MIN_CALIBRATION_ROWS, MAX_CALIBRATION_ROWS = 3, 4096, 16_384


class CompactEngine(AutoregressiveEngine[Compact]):
    small_operations = True
    reuses_memory = True
    shares_prefixes = True

    predictor: CompactPredictor

    @property
    def orders(self) -> Orders:
        return Orders(self.n_context, len(self.fields), self.label)

    @property
    def sampler(self) -> Sampler:
        return Sampler(
            self.predictor,
            self.orders,
            self.calibration,
            self.label_model,
            Draws(self.options.draws),
            self.options.temperature,
            self.options.label_temperature,
            balance_label_noise=True,
        )

    @property
    def _sample_rows(self) -> int:
        return max(MIN_SAMPLE_ROWS, SAMPLE_CELLS // len(self.fields))

    def _batch_rows(self) -> int:
        return int(np.clip(math.ceil(BATCH_CELLS / len(self.fields)), MIN_BATCH_ROWS, MAX_BATCH_ROWS))

    def _fit_network(
        self, data: Dataset, trained: Dataset, held_back: Dataset, rng: np.random.Generator, run: Run
    ) -> None:
        network = self._trained_network(data, trained, held_back, rng, run)
        self.predictor = CompactPredictor(network, self.hardware.dtype)
        if self.label_model:
            self.label_model = self.label_model.blended(self._network_label_logits, trained, held_back).refitted(data)
        rows = min(CALIBRATION_ROWS_PER_ROW * len(data), SAMPLE_CELLS // len(self.fields), MAX_CALIBRATION_ROWS)
        fitter = TiltFitter(data.rows(rng.permutation(len(data))[: self._sample_rows]), self.vocabulary.fields)
        self._calibrate(data, max(MIN_CALIBRATION_ROWS, rows), rng, fitter)

    def _trained_network(
        self, data: Dataset, trained: Dataset, held_back: Dataset, rng: np.random.Generator, run: Run
    ) -> Network:
        fields, settings = self.vocabulary.fields, Hyperparameters.of(trained, self.options, run.effort)
        network = Network(fields, self.n_context, settings.width)
        sample = trained.head(self._sample_rows)
        network.initialise(fields, data, sample, torch_generator(run.rng(Purpose.FIT)))

        task = MaximumLikelihood(network.to(self.hardware.device), self.orders, settings, trained, held_back, run)
        train(task, run)
        network.residual_scale.copy_(task.residual_scales(rng))
        return network

    @torch.inference_mode()
    def _network_label_logits(self, codes: np.ndarray) -> torch.Tensor:
        return self.predictor.logits(self.hardware.tensor(codes), len(self.fields) - 1)

    def _save_network(self) -> tuple[dict[str, Any], Arrays]:
        return {"width": self.predictor.network.width}, weights_of(self.predictor.network)

    def _load_network(self, document: dict[str, Any], arrays: Arrays) -> None:
        network = rebuild(lambda: Network(self.vocabulary.fields, self.n_context, document["width"]), arrays)
        self.predictor = CompactPredictor(network.to(self.hardware.device), self.hardware.dtype)
