"""Whether a backbone computes what its model did, in each of the ways that it is called here.

Architectures differ in too many ways to list, so each is tried on a few tokens. One that raises has failed.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from rowmint.engines.pred_llm.backbone import build, describe, quietly, width_of
from rowmint.engines.pred_llm.pretrained import Pretrained
from rowmint.engines.pred_llm.sentences import attend
from rowmint.engines.pred_llm.token_layers import TokenLayers
from rowmint.errors import RowmintError

TOLERANCE = 1e-3  # of the largest number; rounding in float32 stays far below it
CACHED_CHUNKS = [2, 1, 3]  # positions that pass through at once, as they do when some cells of a row are given


def check_backbone(pretrained: Pretrained) -> None:
    backbone, probe = pretrained.backbone, pretrained.probe
    inputs, half = pretrained.inputs(probe.tokens), probe.tokens.shape[1] // 2
    other_ending = torch.cat([inputs[:, :half], inputs[:, :half]], 1)
    if not _agree(lambda: (_hidden(backbone, inputs), probe.hidden)):
        raise _refusal(pretrained, "does not read embeddings as it reads tokens")
    if not _agree(lambda: (_hidden(backbone, other_ending)[:, :half], probe.hidden[:, :half])):
        raise _refusal(pretrained, "sees the words that it is asked to predict")
    if not _agree(lambda: (_sizes(_rebuilt(backbone)), _sizes(backbone)), tolerance=0):
        raise _refusal(pretrained, "cannot be built again from a model file")


def check_sentences(pretrained: Pretrained, length: int, branches: int) -> None:
    """For `tokens=plain`, where a sentence of some length shares a pass with the tokens of other values."""
    backbone, probe, advice = pretrained.backbone, pretrained.probe, "Set tokens=cell, or choose"

    def logits() -> tuple[Tensor, Tensor]:
        tokens = probe.tokens[0].tolist()
        return TokenLayers.cut_from(pretrained, tokens).logits(probe.hidden), probe.logits[..., tokens]

    def last_position() -> tuple[Tensor, Tensor]:
        inputs = _noise(backbone, length + branches)
        in_sentence = torch.ones(length + branches, dtype=torch.bool)
        in_sentence[length - 1 : -1] = False
        sees = (torch.ones(len(in_sentence), len(in_sentence)).tril() * in_sentence + torch.eye(len(in_sentence))) > 0
        positions = in_sentence.cumsum(0) - 1
        together = attend(backbone, inputs, sees[None], positions[None])
        return together[:, -1], _hidden(backbone, inputs[:, in_sentence])[:, -1]

    if not _agree(logits):
        raise _refusal(pretrained, "has more to its output than a linear layer", advice)
    if not _agree(last_position):
        raise _refusal(pretrained, "cannot score all of a column's values in one pass", advice)


def can_cache(backbone: Any) -> bool:
    """Whether it can go on from earlier positions, by several at a time and in more rows than it began with.

    Recurrent layers often take only one position.
    """

    def in_chunks() -> tuple[Tensor, Tensor]:
        inputs, cache, parts = _noise(backbone, sum(CACHED_CHUNKS)), None, []
        for rows, chunk in enumerate(inputs.split(CACHED_CHUNKS, 1), 1):
            output = backbone(inputs_embeds=chunk.expand(rows, -1, -1), cache=cache, use_cache=True)
            cache = output.cache
            cache.reorder_cache(torch.zeros(rows + 1, dtype=torch.long))
            parts.append(output.last_hidden_state[-1:])
        return torch.cat(parts, 1), _hidden(backbone, inputs)

    return _agree(in_chunks)


@quietly()
@torch.no_grad()
def _agree(compute: Callable[[], tuple[Tensor, Tensor]], tolerance: float = TOLERANCE) -> bool:
    try:
        ours, own = compute()
        return bool((ours - own).abs().max() <= tolerance * own.abs().max())
    except Exception:
        return False


def _refusal(pretrained: Pretrained, fault: str, advice: str = "Choose") -> RowmintError:
    model = f"{pretrained.name!r} ({pretrained.backbone.config.model_type})"
    return RowmintError(f"The language model {model} {fault}. {advice} a model such as distilbert/distilgpt2.")


def _hidden(backbone: Any, inputs: Tensor) -> Tensor:
    return backbone(inputs_embeds=inputs, use_cache=False).last_hidden_state


def _noise(backbone: Any, positions: int) -> Tensor:
    """(1, positions, width): inputs of about the size that a model starts with."""
    generator = torch.Generator().manual_seed(0)
    return 0.02 * torch.randn(1, positions, width_of(backbone), generator=generator, dtype=torch.float32)


def _rebuilt(backbone: Any) -> Any:
    with torch.device("meta"):
        return build(describe(backbone), most_layers=len(backbone.state_dict()))


def _sizes(backbone: Any) -> Tensor:
    return torch.tensor([weights.numel() for weights in backbone.state_dict().values()])
