"""A fine-tuned language model, asked about one field at a time in the engine's precision."""

import copy
from dataclasses import dataclass

import torch
from torch import Tensor

from rowmint.columns import UNKNOWN
from rowmint.engines.autoregressive import Decoder
from rowmint.engines.pred_llm.cells import CachedDecoder, CellModel
from rowmint.engines.pred_llm.sentences import SentenceModel
from rowmint.training import Hardware

RowModel = CellModel | SentenceModel


@dataclass(frozen=True)
class LanguagePredictor:
    model: RowModel
    hardware: Hardware
    temperature: float  # a value of several tokens is tempered token by token, as in the paper
    rows_at_once: int  # whose whole sentences pass through the model
    can_cache: bool

    def decoder(self, order: list[int], rows: int) -> Decoder:
        if self.can_cache and isinstance(self.model, CellModel):
            return _AutocastDecoder(CachedDecoder(self.model, order, rows), self.hardware)
        return _RereadingDecoder(self, order, rows)

    def logits(self, codes: Tensor, field: int) -> Tensor:
        return self.logits_after(codes, [at for at in range(codes.shape[1]) if at != field], field)

    def logits_after(self, codes: Tensor, order: list[int], field: int) -> Tensor:
        """(codes, rows): a field's, after each row's known cells among those of an order."""
        with self.hardware.autocast():
            parts = [self.model.logits(part, order, field, self.temperature) for part in codes.split(self.rows_at_once)]
        return torch.cat(parts, 1)


class _RereadingDecoder:
    """The whole row so far passes through the model for each cell."""

    def __init__(self, predictor: LanguagePredictor, order: list[int], rows: int) -> None:
        self.predictor, self.order, self.step = predictor, order, 0
        self.codes = torch.full((rows, len(predictor.model.sizes)), UNKNOWN, device=predictor.hardware.device)

    def logits(self) -> Tensor:
        return self.predictor.logits_after(self.codes, self.order[: self.step], self.order[self.step])

    def append(self, codes: Tensor) -> None:
        self.codes[:, self.order[self.step]] = codes
        self.step += 1

    def branch(self, parents: Tensor) -> None:
        self.codes = self.codes[parents]


@dataclass(frozen=True)
class _AutocastDecoder:
    decoder: Decoder
    hardware: Hardware

    def logits(self) -> Tensor:
        with self.hardware.autocast():
            return self.decoder.logits()

    def append(self, codes: Tensor) -> None:
        self.decoder.append(codes)

    def branch(self, parents: Tensor) -> None:
        self.decoder.branch(parents)


def for_inference(model: RowModel, dtype: torch.dtype) -> RowModel:
    """The model with its matrices already in the precision that they are used in, so that no draw casts them."""
    if dtype == torch.float32:
        return model
    model = copy.deepcopy(model)
    for layer in model.backbone.modules():
        if type(layer).__name__ in ("Linear", "Conv1D"):
            layer.to(dtype)
    return model
