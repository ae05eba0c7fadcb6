"""An engine made of a vocabulary, a network, a calibration and a label model."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import torch

from rowmint.engines.autoregressive import completion, conditions
from rowmint.engines.autoregressive.calibration import Calibration
from rowmint.engines.autoregressive.orders import Orders
from rowmint.engines.autoregressive.sampler import Allowed, Sampler
from rowmint.engines.autoregressive.vocabulary import Vocabulary
from rowmint.engines.base import Engine, Settings, Wanted
from rowmint.engines.dataset import Dataset
from rowmint.engines.label import LabelModel
from rowmint.engines.tilts import TiltFitter
from rowmint.storage import Arrays, prefixed, under
from rowmint.training import Purpose, Run


class AutoregressiveEngine(Engine[Settings]):
    """Subclasses train a network on `self.vocabulary.fields`, and say how it is sampled."""

    trees_take_any_label: ClassVar[bool] = False  # they can be asked for, so they are fitted however many classes

    vocabulary: Vocabulary
    calibration: Calibration
    label_model: LabelModel | None

    @property
    @abstractmethod
    def orders(self) -> Orders: ...

    @property
    @abstractmethod
    def sampler(self) -> Sampler: ...

    @abstractmethod
    def _fit_network(
        self, data: Dataset, trained: Dataset, held_back: Dataset, rng: np.random.Generator, run: Run
    ) -> None:
        """Train the network, and then fit whatever needs its predictions, such as the calibration.

        `trained` and `held_back` are the two parts of `data`.
        """

    @abstractmethod
    def _save_network(self) -> tuple[dict[str, Any], Arrays]: ...

    @abstractmethod
    def _load_network(self, document: dict[str, Any], arrays: Arrays) -> None: ...

    @property
    def _groupable(self) -> list[int]:
        """The fields that the network sees in groups if they have many categories."""
        return list(range(len(self.fields)))

    def _fit(self, data: Dataset, run: Run) -> None:
        self.vocabulary = Vocabulary.fit(data, self.fields, self.n_context, self._groupable)
        fields = self.vocabulary.fields
        data = replace(data, codes=self.vocabulary.group(data.codes))
        self.calibration = Calibration.unbiased(data.counts(fields), self.orders, self.hardware)
        rng = run.rng(Purpose.FIT)
        trained, held_back = data.split(rng)
        self.label_model = None
        if self.label is not None and (self.trees_take_any_label or LabelModel.is_cheap(fields[-1])):
            self.label_model = LabelModel.fit(trained, held_back, fields, run.rng(Purpose.TREES), run)
        self._fit_network(data, trained, held_back, rng, run)

    @torch.inference_mode()
    def _calibrate(self, data: Dataset, rows: int, rng: np.random.Generator, fitter: TiltFitter | None = None) -> None:
        """Bring each field to its real shares, and with a `fitter` its effects, on rows drawn for real contexts."""
        predictor, known = self.sampler.predictor, self.sampler.blank(rows)
        if self.n_context:
            contexts = data.codes[rng.integers(len(data), size=rows), : self.n_context]
            known[:, : self.n_context] = self.hardware.tensor(contexts)
        self.calibration, drawn = self.calibration.fitted(predictor, self.orders, known, fitter, rng)
        drawn = self._rows_to_label(drawn, rng)
        if self.label_model and self.label is not None:
            network = predictor.logits(drawn, self.label) if self.label_model.uses_network else None
            self.label_model = self.label_model.calibrated(drawn, network)
        if fitter and self.label is not None:
            logits = self.sampler.untempered_logits(drawn, self.label)
            self.calibration.tilts[self.label] = fitter.fit(self.label, logits, drawn)

    def _rows_to_label(self, drawn: torch.Tensor, rng: np.random.Generator) -> torch.Tensor:
        """Rows like those that will be given labels. `drawn` are the network's own."""
        return drawn

    @torch.inference_mode()
    def _draw(self, rows: int, rng: np.random.Generator, wanted: Wanted) -> np.ndarray:
        codes = self._new_rows(rows, self._allowed(wanted), rng)
        shuffled = codes.cpu().numpy()[rng.permutation(len(codes))]  # they were drawn an order at a time
        return self.vocabulary.ungroup(shuffled, wanted, rng)

    def _new_rows(self, rows: int, allowed: Allowed, rng: np.random.Generator) -> torch.Tensor:
        """(at most `rows`, fields), in the network's codes."""
        return conditions.draw_where(self.sampler, rows, allowed, rng) if allowed else self.sampler.draw(rows, rng)

    @torch.inference_mode()
    def _draw_given_context(self, known: np.ndarray, rng: np.random.Generator, wanted: Wanted) -> np.ndarray:
        codes = self.sampler.draw_given_context(self._grouped(known), self._allowed(wanted), rng)
        return self.vocabulary.ungroup(codes.cpu().numpy(), wanted, rng, known)

    @torch.inference_mode()
    def _complete(self, known: np.ndarray, rng: np.random.Generator, wanted: Wanted) -> np.ndarray:
        codes = completion.complete(self.sampler, self._grouped(known), self._allowed(wanted), self.batch_rows, rng)
        return self.vocabulary.ungroup(codes.cpu().numpy(), wanted, rng, known)

    @torch.inference_mode()
    def _probabilities(self, known: np.ndarray, field: int) -> np.ndarray:
        probabilities = completion.probabilities(self.sampler, self._grouped(known), field)
        return self.vocabulary.ungroup_probabilities(probabilities.cpu().numpy(), field)

    def _grouped(self, known: np.ndarray) -> torch.Tensor:
        return self.hardware.tensor(self.vocabulary.group(known))

    def _allowed(self, wanted: Wanted) -> Allowed:
        """The same condition, on the network's codes and on its device."""
        grouped = self.vocabulary.group_wanted(wanted)
        return {at: self.hardware.tensor(weights, torch.float32)[:, None] for at, weights in grouped.items()}

    def _save(self) -> tuple[dict[str, Any], Arrays]:
        document, network = self._save_network()
        arrays = prefixed("network", network)
        arrays |= prefixed("groups", self.vocabulary.save())
        arrays |= prefixed("calibration", self.calibration.save())
        arrays |= prefixed("label", self.label_model.save() if self.label_model else {})
        return document, arrays

    def _load(self, document: dict[str, Any], arrays: Arrays) -> None:
        self.vocabulary = Vocabulary.load(under("groups", arrays), self.fields, self.n_context)
        self.calibration = Calibration.load(
            under("calibration", arrays), self.vocabulary.fields, self.orders, self.hardware
        )
        self.label_model = LabelModel.load(under("label", arrays))
        self._load_network(document, under("network", arrays))
