"""The fast way to write a row: one token for each ", column is" phrase and one for each value.

A token starts from the mean of its pieces' pretrained embeddings. When fused, a value shares its position with the
phrase that follows it, so a row takes as many positions as it has cells.
"""

from itertools import accumulate
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import DynamicCache

from rowmint.columns import UNKNOWN, Field
from rowmint.engines.pred_llm.backbone import Pretrained
from rowmint.engines.scores import WAVES, freedom, normal_scores, smooth_basis


class CellWriter(nn.Module):
    owner: Tensor
    basis: Tensor
    freedom: Tensor
    prior: Tensor
    words: Tensor
    centre: Tensor
    spread: Tensor

    def __init__(self, backbone: Any, fields: list[Field], fused: bool) -> None:
        super().__init__()
        self.backbone, self.fused, self.sizes = backbone, fused, [field.size for field in fields]
        self.starts = [0, *accumulate(self.sizes)]
        count, values, width = len(fields), self.starts[-1], backbone.config.hidden_size
        self.register_buffer("owner", torch.tensor([at for at, size in enumerate(self.sizes) for _ in range(size)]))
        shapes = {"basis": (values, WAVES), "freedom": (values, 1), "prior": (values,), "words": (values, width)}
        for name, shape in (shapes | {"centre": (width,), "spread": (width,)}).items():
            self.register_buffer(name, torch.zeros(shape))
        self.phrases = nn.Parameter(torch.zeros(count, width))
        # Inputs and outputs side by side. The smooth part tells the model which bins of a number are neighbours.
        self.free = nn.Parameter(torch.zeros(values, 2 * width))
        self.smooth = nn.Parameter(torch.zeros(count, WAVES, 2 * width))

    @property
    def length(self) -> int:
        return len(self.sizes) * (1 if self.fused else 2)

    @torch.no_grad()
    def start_from(
        self, pretrained: Pretrained, fields: list[Field], counts: list[np.ndarray], holders: list[np.ndarray]
    ) -> None:
        self.phrases.copy_(pretrained.mean_embeddings([f", {field.name} is" for field in fields]))
        for at, (field, count) in enumerate(zip(fields, counts)):
            part, words = self._part(at), pretrained.mean_embeddings([f" {label}" for label in field.labels()])
            self.prior[part] = torch.from_numpy(np.log((count + 0.01) / count.sum()))
            self.freedom[part, 0] = torch.from_numpy(freedom(field, holders[at]))
            if field.bounds is not None and len(field.bounds) > 2:
                self.basis[part] = torch.from_numpy(smooth_basis(normal_scores(field, count)))
                # A bin is known by its rank. The tokens of its digits would only add noise.
                words[: len(field.bounds)] = words[: len(field.bounds)].mean(0)
                inputs = self.smooth[at, :, : words.shape[1]].normal_(std=float(pretrained.embeddings.std()) / 2)
                inputs[2:] *= 0.3
            self.words[part] = words

    @torch.no_grad()
    def standardise(self, codes: Tensor, orders: Tensor) -> None:
        """A few of a language model's hidden dimensions are huge, which a fresh output layer would follow."""
        hidden = self._hidden(self.tables()[0], codes, orders).flatten(0, 1).float()
        self.centre.copy_(hidden.mean(0))
        self.spread.copy_((hidden.std(0) + hidden.std(0).median()) / 0.3)

    def tables(self) -> tuple[Tensor, Tensor]:
        smooth = torch.cat([basis @ weights for basis, weights in zip(self.basis.split(self.sizes), self.smooth)])
        inputs, outputs = (self.free * self.freedom + smooth).chunk(2, 1)
        return inputs + self.words, outputs

    def forward(self, codes: Tensor, orders: Tensor) -> Tensor:
        """Each cell's negative log likelihood, with each row written in its own order."""
        inputs, outputs = self.tables()
        logits = ((self._hidden(inputs, codes, orders) - self.centre) / self.spread @ outputs.T).float() + self.prior
        logits = logits.masked_fill(self.owner != orders[..., None], -torch.inf)
        losses = F.cross_entropy(logits.flatten(0, 1), self._tokens(codes, orders).flatten(), reduction="none")
        return losses.view_as(orders).gather(1, orders.argsort(1))

    def ask(self, codes: Tensor, order: list[int], field: int, temperature: float) -> Tensor:
        """The logits of a field after each row's known cells, which are written in the given order."""
        inputs, outputs = self.tables()
        sequence = codes.new_tensor([*order, field])
        known = F.pad(codes[:, order] != UNKNOWN, (0, 1), value=True)
        orders = sequence[(~known).to(torch.int8).argsort(dim=1, stable=True)][:, : int(known.sum(1).max())]
        hidden = self._hidden(inputs, codes.clamp_min(0), orders)
        return self.logits(hidden[torch.arange(len(codes)), known.sum(1) - 1], outputs, field)

    def walk(self, order: list[int], rows: int, temperature: float) -> "CachedWalk":
        return CachedWalk(self, order, rows)

    def logits(self, hidden: Tensor, outputs: Tensor, field: int) -> Tensor:
        part = self._part(field)
        return (outputs[part] @ ((hidden - self.centre) / self.spread).T).float() + self.prior[part, None]

    def sentences(self, values: Tensor, orders: Tensor) -> Tensor:
        """The embeddings that ask for each field of the orders. `values` has the value before each."""
        phrases = F.embedding(orders, self.phrases)
        return phrases + values if self.fused else torch.stack([values, phrases], 2).flatten(1, 2)

    def _hidden(self, inputs: Tensor, codes: Tensor, orders: Tensor) -> Tensor:
        values = F.pad(F.embedding(self._tokens(codes, orders)[:, :-1], inputs), (0, 0, 1, 0))
        hidden = self.backbone(inputs_embeds=self.sentences(values, orders), use_cache=False).last_hidden_state
        return hidden if self.fused else hidden[:, 1::2]

    def _tokens(self, codes: Tensor, orders: Tensor) -> Tensor:
        return (codes + codes.new_tensor(self.starts[:-1])).gather(1, orders)

    def _part(self, field: int) -> slice:
        return slice(self.starts[field], self.starts[field + 1])


class CachedWalk:
    """Cells wait until logits are asked for, and then pass through the model once."""

    def __init__(self, writer: CellWriter, order: list[int], rows: int) -> None:
        self.writer, self.order, self.step = writer, order, 0
        self.inputs, self.outputs = writer.tables()
        self.cache = DynamicCache()
        self.waiting = [self.inputs.new_zeros(rows, self.inputs.shape[1])]

    def logits(self) -> Tensor:
        values, self.waiting = torch.stack(self.waiting, 1), []
        fields = torch.tensor(self.order[self.step + 1 - values.shape[1] : self.step + 1], device=values.device)
        sentences = self.writer.sentences(values, fields.expand(len(values), -1))
        hidden = self.writer.backbone(inputs_embeds=sentences, cache=self.cache, use_cache=True)
        return self.writer.logits(hidden.last_hidden_state[:, -1], self.outputs, self.order[self.step])

    def write(self, codes: Tensor) -> None:
        self.waiting.append(self.inputs[codes + self.writer.starts[self.order[self.step]]])
        self.step += 1
