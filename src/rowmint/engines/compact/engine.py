"""The compact network, with boosted trees blended into its label."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from rowmint.engines.autoregressive import AutoregressiveEngine, Orders, Sampler
from rowmint.engines.autoregressive.conditions import COMMON, labelled
from rowmint.engines.autoregressive.sampler import Allowed, without_label
from rowmint.engines.compact.hyperparameters import Hyperparameters
from rowmint.engines.compact.network import Network
from rowmint.engines.compact.ordering import cluster_field, own_order
from rowmint.engines.compact.predictor import CompactPredictor
from rowmint.engines.compact.task import MaximumLikelihood
from rowmint.engines.dataset import Dataset
from rowmint.engines.draws import Draws
from rowmint.engines.options import Compact
from rowmint.engines.tilts import TiltFitter
from rowmint.storage import Arrays, prefixed, under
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

    predictor: CompactPredictor
    # Where the label's classes are clusters, new rows take their features from an engine that draws the class first.
    # Its fields are the network's, with the label rolled to the front as an ordinary field.
    class_first: "CompactEngine | None" = None
    _label_clusters = False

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

    def fit(self, data: Dataset, run: Run, context: np.ndarray | None = None) -> None:
        if not self.n_context:
            own = replace(data, codes=data.codes[:, self._own_columns])
            cluster = cluster_field(own, self.fields, run.rng(Purpose.FIT))
            self._reorder(own_order(own, self.fields, self.label, cluster))
            self._label_clusters = cluster is not None and cluster == self.label
        super().fit(data, run, context)

    @property
    def _sample_rows(self) -> int:
        return max(MIN_SAMPLE_ROWS, SAMPLE_CELLS // len(self.fields))

    def _batch_rows(self) -> int:
        return int(np.clip(math.ceil(BATCH_CELLS / len(self.fields)), MIN_BATCH_ROWS, MAX_BATCH_ROWS))

    def _fit_network(
        self, data: Dataset, trained: Dataset, held_back: Dataset, rng: np.random.Generator, run: Run
    ) -> None:
        if self._label_clusters:
            self.class_first, first_half = self._new_class_first(), replace(run, deadline=run.part_of_time(0.5))
            self.class_first._fit(replace(data, codes=np.roll(data.codes, 1, 1)), first_half)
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

    def _new_class_first(self) -> "CompactEngine":
        *features, label = self.vocabulary.fields
        return CompactEngine(self.options, [label, *features], False, self.hardware, ())

    def _new_rows(self, rows: int, allowed: Allowed, rng: np.random.Generator) -> torch.Tensor:
        """The label is drawn again after the features, since its model knows rules that clusters only approach."""
        if self.class_first is None:
            return super()._new_rows(rows, allowed, rng)
        label = len(self.fields) - 1
        rolled = {at + 1: each for at, each in allowed.items() if at != label}
        # Turning rows down by their label is exact. Asking for the class too is quick, and leaves it a little purer.
        if label in allowed and self.calibration.shares[label] @ allowed[label] < COMMON:
            rolled[0] = allowed[label]
        self.class_first.options = self.options
        return labelled(self.sampler, _unlabelled(self.class_first._new_rows(rows, rolled, rng)), allowed, rng)

    def _rows_to_label(self, drawn: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
        if self.class_first is None:
            return drawn
        plain = replace(self.class_first.sampler, temperature=1, draws=Draws("stratified"))  # options may change later
        return _unlabelled(plain.draw(len(drawn), rng))

    def _save_network(self) -> tuple[dict[str, Any], Arrays]:
        document: dict[str, Any] = {"width": self.predictor.network.width}
        arrays = weights_of(self.predictor.network)
        if self.class_first:
            document["class_first"], own = self.class_first._save()
            arrays |= prefixed("class_first", own)
        return document, arrays

    def _load_network(self, document: dict[str, Any], arrays: Arrays) -> None:
        if "class_first" in document:
            self.class_first = self._new_class_first()
            self.class_first._load(document["class_first"], under("class_first", arrays))
        weights = {name: array for name, array in arrays.items() if not name.startswith("class_first.")}
        network = rebuild(lambda: Network(self.vocabulary.fields, self.n_context, document["width"]), weights)
        self.predictor = CompactPredictor(network.to(self.hardware.device), self.hardware.dtype)


def _unlabelled(class_first: torch.Tensor) -> torch.Tensor:
    """Rows (rows, fields) that were drawn with the class first, with it moved to the end and unknown."""
    return without_label(class_first.roll(-1, 1))
