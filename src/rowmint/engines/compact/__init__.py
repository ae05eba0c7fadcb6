"""The default engine: Pred-LLM's three phases on a small network in which a category is a looked-up index."""

from rowmint.engines.compact.engine import CompactEngine

__all__ = ["CompactEngine"]
