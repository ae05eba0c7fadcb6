"""A language model's first and last layers, cut down to the tokens that a table uses."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rowmint.engines.pred_llm.pretrained import Pretrained
from rowmint.training import zeros


@dataclass(frozen=True)
class TokenSettings:
    """The defaults are GPT-2's."""

    input_scale: float = 1.0
    tied: bool = True  # the output layer shares the embeddings
    bias: bool = False
    softcap: float | None = None  # the bound that logits are squashed into

    @classmethod
    def of(cls, pretrained: Pretrained) -> "TokenSettings":
        head = pretrained.head
        tied = head.weight.data_ptr() == pretrained.embeddings.data_ptr()
        softcap = getattr(pretrained.backbone.config, "final_logit_softcapping", None)
        return cls(pretrained.input_scale, tied, head.bias is not None, softcap)


class TokenLayers(nn.Module):
    def __init__(self, tokens: int, width: int, settings: TokenSettings) -> None:
        super().__init__()
        self.settings = settings
        self.embeddings = nn.Parameter(zeros(tokens, width))
        self.head = None if settings.tied else nn.Parameter(zeros(tokens, width))
        self.bias = nn.Parameter(zeros(tokens)) if settings.bias else None

    @classmethod
    @torch.no_grad()
    def cut_from(cls, pretrained: Pretrained, tokens: list[int]) -> "TokenLayers":
        layers = cls(len(tokens), pretrained.embeddings.shape[1], TokenSettings.of(pretrained))
        layers.embeddings.copy_(pretrained.embeddings[tokens])
        if layers.head is not None:
            layers.head.copy_(pretrained.head.weight[tokens])
        if layers.bias is not None:
            layers.bias.copy_(pretrained.head.bias[tokens])
        return layers

    def inputs(self, tokens: Tensor) -> Tensor:
        """From (rows, positions) to (rows, positions, width)."""
        return F.embedding(tokens, self.embeddings) * self.settings.input_scale

    def logits(self, hidden: Tensor) -> Tensor:
        """From (rows, positions, width) to (rows, positions, tokens)."""
        with torch.autocast(hidden.device.type, enabled=False):  # they lie near -100, too coarse in bfloat16
            logits = F.linear(hidden.float(), self.embeddings if self.head is None else self.head, self.bias)
        softcap = self.settings.softcap
        return softcap * (logits / softcap).tanh() if softcap else logits
