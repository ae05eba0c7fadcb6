"""From an engine's codes to tables that keep every rule and condition."""

from rowmint.generation.fresh import Order, Stream, fresh_batches
from rowmint.generation.output import Output, write
from rowmint.generation.supplied import Supplied

__all__ = ["Order", "Output", "Stream", "Supplied", "fresh_batches", "write"]
