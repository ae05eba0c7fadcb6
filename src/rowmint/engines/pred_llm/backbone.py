"""The language model's layers, without its vocabulary. A table needs only a few hundred of those words."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoModel, AutoTokenizer

from rowmint.errors import RowmintError

SAFE: dict[str, Any] = {"dtype": torch.float32, "attn_implementation": "sdpa", "trust_remote_code": False}


@contextmanager
def _quietly() -> Iterator[None]:
    """Without transformers' notes and progress bars. Afterwards, its logging is as the caller left it."""
    logger = transformers.logging.get_logger()
    level = logger.level
    hook = transformers.logging.set_tqdm_hook(lambda bar, args, kwargs: bar(*args, **kwargs | {"disable": True}))
    logger.setLevel(transformers.logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
        transformers.logging.set_tqdm_hook(hook)


@dataclass
class Pretrained:
    backbone: Any
    tokenizer: Any
    embeddings: torch.Tensor  # (vocabulary, width)

    @classmethod
    @_quietly()
    def load(cls, name: str, with_weights: bool) -> "Pretrained":
        """From the Hugging Face hub or a folder. Code that comes with a model is never run."""
        try:
            config = AutoConfig.from_pretrained(name, trust_remote_code=False)
            tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
            if config.model_type not in transformers.models.auto.modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
                raise ValueError("it is not a causal language model")
            if getattr(config, "activation_function", None) == "gelu_new":
                config.activation_function = "gelu_pytorch_tanh"  # the same function, as one kernel
            backbone = (
                AutoModel.from_pretrained(name, config=config, **SAFE)
                if with_weights
                else AutoModel.from_config(config, **SAFE)
            )
        except (OSError, ValueError) as error:
            reason = str(error).strip().splitlines()[0].rstrip(".")
            raise RowmintError(
                f"Cannot load the language model {name!r}: {reason}. Check its name or folder."
            ) from error
        embeddings = backbone.get_input_embeddings().weight.detach()
        return cls(_without_vocabulary(backbone), tokenizer, embeddings)

    def tokens(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer(texts, add_special_tokens=False, split_special_tokens=True)["input_ids"]

    def mean_embeddings(self, texts: list[str]) -> torch.Tensor:
        return torch.stack([self.embeddings[pieces or [0]].mean(0) for pieces in self.tokens(texts)])


def describe(backbone: Any) -> dict[str, Any]:
    return _public(json.loads(backbone.config.to_json_string(use_diff=False)))


@_quietly()
def build(description: dict[str, Any], most_layers: int) -> Any:
    """An untrained backbone as `describe` saw it. It needs no network."""
    config = AutoConfig.for_model(**_public(description | {"vocab_size": 1}))
    if config.num_hidden_layers > most_layers:
        raise ValueError("more layers than weights")
    return _without_vocabulary(AutoModel.from_config(config, **SAFE))


def _public(description: dict[str, Any]) -> dict[str, Any]:
    """Without paths, token numbers, and settings that name code to fetch."""
    private = ("_token_id", "_implementation", "auto_map", "quantization_config")
    return {
        key: value for key, value in description.items() if not key.startswith("_") and not key.endswith(private)
    } | dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"])


def _without_vocabulary(backbone: Any) -> Any:
    backbone.set_input_embeddings(torch.nn.Identity())
    return backbone
