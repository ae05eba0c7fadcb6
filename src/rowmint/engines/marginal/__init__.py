"""A mixture that is fitted to noisy marginals, and never sees a row."""

from rowmint.engines.marginal.engine import MarginalEngine

__all__ = ["MarginalEngine"]
