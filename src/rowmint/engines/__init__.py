"""Engines learn and draw rows of integer codes. Importing this package does not import torch."""

from rowmint.engines.options import ENGINES, Compact, Marginals, MeTGAN, Options, PredLLM, options_for

__all__ = ["ENGINES", "Compact", "Marginals", "MeTGAN", "Options", "PredLLM", "options_for"]
