"""The fast way to write a row: one token for each ", column is" phrase and one for each value.

A token starts from the mean of its pieces' pretrained embeddings. When fused, a value shares its position with the
phrase that follows it, so a row takes as many positions as it has cells. In shapes, `values` counts the codes of all
fields, and `orders` (rows, steps) holds the fields that each row is written in.
"""

from itertools import accumulate
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rowmint.columns import UNKNOWN, Field
from rowmint.engines.dataset import Dataset
from rowmint.engines.pred_llm.backbone import width_of
from rowmint.engines.pred_llm.pretrained import Pretrained
from rowmint.engines.scores import BASIS_SIZE, log_shares, normal_scores, per_code_scale, smooth_basis
from rowmint.training import zeros

SMOOTH_STD = 0.5  # of the pretrained embeddings' own, so that a bin's rank is seen but does not drown its word
SLOW_BASIS, FAST_BASIS_SCALE = 2, 0.3  # the faster cosines start smaller, so that neighbouring bins start alike
HIDDEN_STD = 0.3  # of a standardised hidden vector, which keeps the first steps of the output layer small


class CellModel(nn.Module):
    field_of_value: Tensor  # (values,)
    basis: Tensor  # (values, BASIS_SIZE)
    per_code_scale: Tensor  # (values, 1)
    log_prior: Tensor  # (values,)
    words: Tensor  # (values, width) pretrained
    hidden_mean: Tensor  # (width,)
    hidden_scale: Tensor  # (width,)

    def __init__(self, backbone: Any, fields: list[Field], fused: bool) -> None:
        super().__init__()
        self.backbone, self.fused, self.sizes = backbone, fused, [field.size for field in fields]
        self.first_value = [0, *accumulate(self.sizes)]
        values, width = self.first_value[-1], width_of(backbone)
        field_of_value = [at for at, size in enumerate(self.sizes) for _ in range(size)]
        self.register_buffer("field_of_value", torch.tensor(field_of_value))
        self.register_buffer("basis", zeros(values, BASIS_SIZE))
        self.register_buffer("per_code_scale", zeros(values, 1))
        self.register_buffer("log_prior", zeros(values))
        self.register_buffer("words", zeros(values, width))
        self.register_buffer("hidden_mean", zeros(width))
        self.register_buffer("hidden_scale", zeros(width))
        self.phrases = nn.Parameter(zeros(len(fields), width))
        # Inputs and outputs side by side. The smooth part tells the model which bins of a number are neighbours.
        self.per_code = nn.Parameter(zeros(values, 2 * width))
        self.smooth = nn.Parameter(zeros(len(fields), BASIS_SIZE, 2 * width))

    @property
    def length(self) -> int:
        """The positions that a row takes."""
        return len(self.sizes) * (1 if self.fused else 2)

    @torch.no_grad()
    def initialise(self, pretrained: Pretrained, fields: list[Field], data: Dataset) -> None:
        self.phrases.copy_(pretrained.mean_inputs([f", {field.name} is" for field in fields]))
        for at, (field, counts, holders) in enumerate(zip(fields, data.counts(fields), data.holders(fields))):
            values, words = self._values_of(at), pretrained.mean_inputs([f" {label}" for label in field.labels()])
            self.log_prior[values] = torch.from_numpy(log_shares(counts))
            self.per_code_scale[values, 0] = torch.from_numpy(per_code_scale(field, holders))
            if field.bounds is not None and len(field.bounds) > 2:
                self.basis[values] = torch.from_numpy(smooth_basis(normal_scores(field, counts)))
                # A bin is known by its rank. The tokens of its digits would only add noise.
                words[: len(field.bounds)] = words[: len(field.bounds)].mean(0)
                inputs = self.smooth[at, :, : words.shape[1]]
                inputs.normal_(std=SMOOTH_STD * pretrained.input_scale * float(pretrained.embeddings.std()))
                inputs[SLOW_BASIS:] *= FAST_BASIS_SCALE
            self.words[values] = words

    @torch.no_grad()
    def standardise(self, codes: Tensor) -> None:
        """A few of a language model's hidden dimensions are huge, which a fresh output layer would follow."""
        orders = torch.arange(codes.shape[1], device=codes.device).expand(len(codes), -1)
        hidden = self._hidden(self.tables()[0], codes, orders).flatten(0, 1).float()
        std = hidden.std(0)
        self.hidden_mean.copy_(hidden.mean(0))
        self.hidden_scale.copy_((std + std.median()) / HIDDEN_STD)

    def tables(self) -> tuple[Tensor, Tensor]:
        """(values, width): the input embeddings and the output weights."""
        smooth = torch.cat([basis @ weights for basis, weights in zip(self.basis.split(self.sizes), self.smooth)])
        inputs, outputs = (self.per_code * self.per_code_scale + smooth).chunk(2, 1)
        return inputs + self.words, outputs

    def forward(self, codes: Tensor, orders: Tensor) -> Tensor:
        """(rows, fields): each cell's negative log likelihood."""
        inputs, outputs = self.tables()
        hidden = self._standardised(self._hidden(inputs, codes, orders))
        logits = (hidden @ outputs.T).float() + self.log_prior  # (rows, steps, values)
        logits = logits.masked_fill(self.field_of_value != orders[..., None], -torch.inf)
        losses = F.cross_entropy(logits.flatten(0, 1), self._tokens(codes, orders).flatten(), reduction="none")
        return losses.view_as(orders).gather(1, orders.argsort(1))

    def logits(self, codes: Tensor, order: list[int], field: int, temperature: float) -> Tensor:
        """(codes, rows): a field's, after each row's known cells, which are written in the given order."""
        inputs, outputs = self.tables()
        written = F.pad(codes[:, order] != UNKNOWN, (0, 1), value=True)  # (rows, fields), ending in the asked one
        lengths = written.sum(1)
        written_first = (~written).to(torch.int8).argsort(dim=1, stable=True)[:, : int(lengths.max())]
        hidden = self._hidden(inputs, codes.clamp_min(0), codes.new_tensor([*order, field])[written_first])
        return self.output(hidden[torch.arange(len(codes), device=codes.device), lengths - 1], outputs, field)

    def output(self, hidden: Tensor, outputs: Tensor, field: int) -> Tensor:
        """(codes, rows) logits from `hidden` (rows, width)."""
        values = self._values_of(field)
        return (outputs[values] @ self._standardised(hidden).T).float() + self.log_prior[values, None]

    def prompts(self, previous_values: Tensor, orders: Tensor) -> Tensor:
        """(rows, positions, width): for each step, the value before it (rows, steps, width) and its field's phrase."""
        phrases = F.embedding(orders, self.phrases)
        return phrases + previous_values if self.fused else torch.stack([previous_values, phrases], 2).flatten(1, 2)

    def _hidden(self, inputs: Tensor, codes: Tensor, orders: Tensor) -> Tensor:
        """(rows, steps, width): at each step's phrase."""
        previous_values = F.pad(F.embedding(self._tokens(codes, orders)[:, :-1], inputs), (0, 0, 1, 0))
        hidden = self.backbone(inputs_embeds=self.prompts(previous_values, orders), use_cache=False).last_hidden_state
        return hidden if self.fused else hidden[:, 1::2]

    def _standardised(self, hidden: Tensor) -> Tensor:
        return (hidden - self.hidden_mean) / self.hidden_scale

    def _tokens(self, codes: Tensor, orders: Tensor) -> Tensor:
        """(rows, steps)"""
        return (codes + codes.new_tensor(self.first_value[:-1])).gather(1, orders)

    def _values_of(self, field: int) -> slice:
        return slice(self.first_value[field], self.first_value[field + 1])


class CachedDecoder:
    """Cells wait until logits are asked for, and then pass through the model once."""

    def __init__(self, model: CellModel, order: list[int], rows: int) -> None:
        self.model, self.order, self.step = model, order, 0
        self.inputs, self.outputs = model.tables()
        self.cache: Any = None  # the backbone starts one of the kind that its layers need
        self.waiting = [self.inputs.new_zeros(rows, self.inputs.shape[1])]  # no value comes before the first phrase

    def logits(self) -> Tensor:
        values, self.waiting = torch.stack(self.waiting, 1), []  # (rows, steps, width)
        fields = torch.tensor(self.order[self.step + 1 - values.shape[1] : self.step + 1], device=values.device)
        prompts = self.model.prompts(values, fields.expand(len(values), -1))
        output = self.model.backbone(inputs_embeds=prompts, cache=self.cache, use_cache=True)
        self.cache = output.cache
        return self.model.output(output.last_hidden_state[:, -1], self.outputs, self.order[self.step])

    def append(self, codes: Tensor) -> None:
        self.waiting.append(self.inputs[codes + self.model.first_value[self.order[self.step]]])
        self.step += 1

    def branch(self, parents: Tensor) -> None:
        self.waiting = [values[parents] for values in self.waiting]
        if self.cache is not None:
            self.cache.reorder_cache(parents)
