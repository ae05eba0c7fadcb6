"""A language model as its makers saved it, taken apart into its backbone and its vocabulary."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedConfig

from rowmint.engines.pred_llm.backbone import SAFE, offline_config, quietly, without_vocabulary
from rowmint.errors import RowmintError

PROBE_TOKENS = 8


@dataclass
class Probe:
    """A few tokens, and what the whole model made of them before it was taken apart."""

    tokens: Tensor  # (1, positions)
    hidden: Tensor  # (1, positions, width)
    logits: Tensor  # (1, positions, vocabulary)


@dataclass
class Pretrained:
    name: str
    backbone: Any
    tokenizer: Any
    embeddings: Tensor  # (vocabulary, width)
    input_scale: float  # the factor on embeddings as they go in
    head: nn.Linear
    probe: Probe

    @classmethod
    @quietly()
    def load(cls, name: str, with_weights: bool) -> "Pretrained":
        """From the Hugging Face hub or a folder. Code that comes with a model is never run, and none is fetched."""
        try:
            description, _ = PreTrainedConfig.get_config_dict(name)
            if description.get("quantization_config"):
                raise ValueError("its weights are quantised, so they cannot be fine-tuned")
            config = offline_config(description)
            tokenizer = AutoTokenizer.from_pretrained(name, config=config, trust_remote_code=False)
            if with_weights:
                model = AutoModelForCausalLM.from_pretrained(name, config=config, use_kernels=False, **SAFE)
            else:
                model = AutoModelForCausalLM.from_config(config, **SAFE)
            return cls._taken_apart(name, model.eval(), tokenizer)
        except Exception as error:  # each of some 200 architectures has its own ways to fail
            reason = (str(error).strip() or repr(error)).splitlines()[0].rstrip(".")
            raise RowmintError(
                f"Cannot load the language model {name!r}: {reason}. Check its name or folder, or choose another."
            ) from error

    @classmethod
    @torch.no_grad()
    def _taken_apart(cls, name: str, model: Any, tokenizer: Any) -> "Pretrained":
        lookup = model.get_input_embeddings()
        embeddings = lookup.weight.detach()
        tokens = torch.linspace(0, len(embeddings) - 1, PROBE_TOKENS + 2).long()[None, 1:-1]
        probe = Probe(tokens, model.base_model(input_ids=tokens).last_hidden_state, model(input_ids=tokens).logits)
        input_scale = float(lookup(tokens).norm() / embeddings[tokens].norm())
        head = model.get_output_embeddings()
        return cls(name, without_vocabulary(model), tokenizer, embeddings, input_scale, head, probe)

    def inputs(self, tokens: Tensor | list[int]) -> Tensor:
        """The tokens as the backbone reads them."""
        return self.embeddings[tokens] * self.input_scale

    def tokens(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer(texts, add_special_tokens=False, split_special_tokens=True)["input_ids"]

    def mean_inputs(self, texts: list[str]) -> Tensor:
        return torch.stack([self.inputs(pieces or [0]).mean(0) for pieces in self.tokens(texts)])
