"""The language model's layers, without its vocabulary. A table needs only a few hundred of those words."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from torch import nn
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

SAFE: dict[str, Any] = {"dtype": torch.float32, "trust_remote_code": False}
FETCHES_KERNELS = {"gpt_neo", "rwkv"}  # from the hub as they are imported or built, whatever they are told


class NoVocabulary(nn.Identity):
    """In place of the token embeddings."""

    def __init__(self, embedding_dim: int) -> None:
        super().__init__()
        self.embedding_dim = embedding_dim


@contextmanager
def quietly() -> Iterator[None]:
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


def offline_config(description: dict[str, Any]) -> Any:
    """A causal language model's config, with nothing in it that makes transformers fetch code or another config."""
    if "model_type" not in description:
        raise ValueError("it has no config.json that names a model type")
    for model_type in _model_types(description):
        if model_type not in MODEL_FOR_CAUSAL_LM_MAPPING_NAMES:
            raise ValueError(f"{model_type} is not a causal language model")
        if model_type in FETCHES_KERNELS:
            raise ValueError(f"{model_type} downloads code to run")
    config = AutoConfig.for_model(**_public(description))
    if getattr(config, "activation_function", None) == "gelu_new":
        config.activation_function = "gelu_pytorch_tanh"  # the same function, as one kernel
    return config


def describe(backbone: Any) -> dict[str, Any]:
    return _public(json.loads(backbone.config.to_json_string(use_diff=False)))


@quietly()
def build(description: dict[str, Any], most_layers: int) -> Any:
    """An untrained backbone as `describe` saw it. It needs no network."""
    config = offline_config(description | {"vocab_size": 1})
    if config.num_hidden_layers > most_layers:
        raise ValueError("more layers than weights")
    return without_vocabulary(AutoModelForCausalLM.from_config(config, **SAFE))


def without_vocabulary(model: Any) -> Any:
    """A causal language model's backbone, which from then on reads only embeddings."""
    backbone = model.base_model
    backbone.set_input_embeddings(NoVocabulary(backbone.get_input_embeddings().embedding_dim))
    return backbone


def width_of(backbone: Any) -> int:
    """Of its inputs and outputs. Some models are wider inside."""
    return backbone.get_input_embeddings().embedding_dim


def _model_types(description: dict[str, Any]) -> Iterator[str]:
    """Its own, and those of its parts."""
    if description.get("model_type"):
        yield description["model_type"]
    for part in description.values():
        if isinstance(part, dict):
            yield from _model_types(part)


def _public(description: dict[str, Any]) -> dict[str, Any]:
    """Without paths, token numbers, and settings that name code to fetch."""
    return _without_private(description) | dict.fromkeys(["bos_token_id", "eos_token_id", "pad_token_id"])


def _without_private(description: dict[str, Any]) -> dict[str, Any]:
    private = ("_token_id", "_implementation", "auto_map", "quantization_config")
    return {
        key: _without_private(value) if isinstance(value, dict) else value
        for key, value in description.items()
        if not key.startswith("_") and not key.endswith(private)
    }
