"""Pred-LLM (Nguyen et al., "Generating Realistic Tabular Data with Large Language Models")."""

from importlib.util import find_spec

from rowmint.errors import RowmintError

if find_spec("transformers") is None:
    raise RowmintError('The pred-llm engine needs the llm extra. In a clone of rowmint, run: pip install ".[llm]"')

from rowmint.engines.pred_llm.engine import PredLLMEngine

__all__ = ["PredLLMEngine"]
