"""Algorithm 1 of the paper: fine-tune, sample from each feature, and query the label."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np

from rowmint.engines.autoregressive import AutoregressiveEngine, Orders, Sampler
from rowmint.engines.dataset import Dataset
from rowmint.engines.draws import Draws
from rowmint.engines.options import PredLLM
from rowmint.engines.pred_llm import backbone, checks
from rowmint.engines.pred_llm.cells import CellModel
from rowmint.engines.pred_llm.predictor import LanguagePredictor, RowModel, for_inference
from rowmint.engines.pred_llm.pretrained import Pretrained
from rowmint.engines.pred_llm.sentences import SentenceModel, tokenise
from rowmint.engines.pred_llm.task import FineTuning
from rowmint.engines.pred_llm.token_layers import TokenLayers, TokenSettings
from rowmint.errors import RowmintError
from rowmint.storage import Arrays
from rowmint.training import Purpose, Run, global_generator, rebuild, train, weights_of

BATCH_TOKENS, MIN_BATCH_ROWS = 40_000, 64  # they bound the key-value cache
UNCACHED_COST = 8  # a row that passes through whole takes about this many times the memory of a cached one
STANDARDISING_ROWS = 64  # enough for the mean and deviation of each hidden dimension
CALIBRATION_CELLS, MIN_CALIBRATION_ROWS, MAX_CALIBRATION_ROWS = 8192, 128, 1024  # few, since each draw is dear


class PredLLMEngine(AutoregressiveEngine[PredLLM]):
    most_tries = 2000
    trees_take_any_label = True

    model: RowModel  # as it is saved
    inference_model: RowModel
    can_cache: bool

    @property
    def orders(self) -> Orders:
        return Orders(
            self.n_context,
            len(self.fields),
            self.label,
            start=self.options.start,
            label_can_lead=self.options.permutation == "xy",
            label_in_order=self.options.label == "none",
        )

    @property
    def sampler(self) -> Sampler:
        options = self.options
        rows_at_once = max(1, self.batch_rows // UNCACHED_COST)
        return Sampler(
            LanguagePredictor(self.inference_model, self.hardware, options.temperature, rows_at_once, self.can_cache),
            self.orders,
            self.calibration,
            self.label_model if options.label == "classifier" else None,
            Draws(options.draws),
            options.temperature,
            options.label_temperature,
        )

    @property
    def _groupable(self) -> list[int]:
        """Sentences spell out any number of categories. The label's trees do need groups."""
        return super()._groupable if self.options.tokens != "plain" else [] if self.label is None else [self.label]

    def _batch_rows(self) -> int:
        return max(MIN_BATCH_ROWS, BATCH_TOKENS // self.model.length)

    def _fit_network(
        self, data: Dataset, trained: Dataset, held_back: Dataset, rng: np.random.Generator, run: Run
    ) -> None:
        options = self.options
        trained = data if options.epochs else trained
        with global_generator(run.rng(Purpose.FIT)):
            self._adopt(self._new_model(data))
        if isinstance(self.model, CellModel):
            self.model.standardise(self.hardware.tensor(trained.codes[:STANDARDISING_ROWS]))
        train(FineTuning(self.model, self.orders, options, trained, held_back, run), run)
        self.inference_model = for_inference(self.model, self.hardware.dtype)
        if options.calibrate:
            rows = np.clip(CALIBRATION_CELLS // len(self.fields), MIN_CALIBRATION_ROWS, MAX_CALIBRATION_ROWS)
            self._calibrate(data, int(rows), rng)

    def _new_model(self, data: Dataset) -> RowModel:
        options, fields = self.options, self.vocabulary.fields
        pretrained = Pretrained.load(options.model, options.pretrained)
        checks.check_backbone(pretrained)
        model: RowModel
        if options.tokens == "plain":
            spelling, tokens = tokenise(pretrained, fields)
            model = SentenceModel(pretrained.backbone, TokenLayers.cut_from(pretrained, tokens), spelling)
        else:
            model = CellModel(pretrained.backbone, fields, fused=options.tokens == "cell")
            model.initialise(pretrained, fields, data)
        positions = getattr(pretrained.backbone.config, "max_position_embeddings", math.inf)
        if model.length > positions:
            shorter = "Set tokens=cell, use" if options.tokens != "cell" else "Use"
            raise RowmintError(
                f"A row takes up to {model.length:,} tokens, and {options.model} reads only {positions:,}. "
                f"{shorter} fewer columns, or choose a model with a longer context or the compact engine."
            )
        if isinstance(model, SentenceModel):
            checks.check_sentences(pretrained, model.length, max(len(trie.nodes) for trie in model.tries))
        return model

    def _adopt(self, model: RowModel) -> None:
        """Move a model to the device. It is checked first, on the CPU, whose products have full precision."""
        self.can_cache = checks.can_cache(model.eval().backbone)
        self.model = model.to(self.hardware.device)

    def _save_network(self) -> tuple[dict[str, Any], Arrays]:
        document: dict[str, Any] = {"backbone": backbone.describe(self.model.backbone), "spelling": None}
        if isinstance(self.model, SentenceModel):
            document |= {"spelling": self.model.spelling, "token_settings": asdict(self.model.token_layers.settings)}
        return document, weights_of(self.model)

    def _load_network(self, document: dict[str, Any], arrays: Arrays) -> None:
        def build() -> RowModel:
            layers = backbone.build(document["backbone"], most_layers=len(arrays))
            if not document["spelling"]:
                return CellModel(layers, self.vocabulary.fields, fused=self.options.tokens == "cell")
            tokens, settings = len(arrays["token_layers.embeddings"]), TokenSettings(**document["token_settings"])
            return SentenceModel(layers, TokenLayers(tokens, backbone.width_of(layers), settings), document["spelling"])

        with global_generator(np.random.default_rng(0)):  # the backbone draws weights, which the saved ones replace
            self._adopt(rebuild(build, arrays))
        self.inference_model = for_inference(self.model, self.hardware.dtype)
