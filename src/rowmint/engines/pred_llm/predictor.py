"""A fine-tuned language model, asked about one field at a time in the engine's precision."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor

from rowmint.engines.autoregressive import Decoder
from rowmint.engines.pred_llm.cells import CellModel
from rowmint.engines.pred_llm.sentences import SentenceModel
from rowmint.training import Hardware

RowModel = CellModel | SentenceModel


@dataclass(frozen=True)
class LanguagePredictor:
    model: RowModel
    hardware: Hardware
    temperature: float  # a value of several tokens is tempered token by token, as in the paper
    rows_at_once: int  # whose whole sentences pass through the model

    def decoder(self, order: list[int], rows: int) -> Decoder:
        return _AutocastDecoder(self.model.decoder(order, rows, self.temperature), self.hardware)

    def logits(self, codes: Tensor, field: int) -> Tensor:
        order = [at for at in range(codes.shape[1]) if at != field]
        with self.hardware.autocast():
            parts = [self.model.logits(part, order, field, self.temperature) for part in codes.split(self.rows_at_once)]
        return torch.cat(parts, 1)


@dataclass(frozen=True)
class _AutocastDecoder:
    decoder: Decoder
    hardware: Hardware

    def logits(self) -> Tensor:
        with self.hardware.autocast():
            return self.decoder.logits()

    def append(self, codes: Tensor) -> None:
        self.decoder.append(codes)


def for_inference(model: RowModel, dtype: torch.dtype) -> RowModel:
    """The model with its matrices already in the precision that they are used in, so that no draw casts them."""
    if dtype == torch.float32:
        return model
    model = copy.deepcopy(model)
    for layer in model.backbone.modules():
        if type(layer).__name__ in ("Linear", "Conv1D"):
            layer.to(dtype)
    return model
