"""What engines that draw a row cell by cell share. Each supplies a `Predictor` and its `Orders`, and gets the rest."""

from rowmint.engines.autoregressive.engine import AutoregressiveEngine
from rowmint.engines.autoregressive.orders import Orders
from rowmint.engines.autoregressive.predictor import Decoder, Predictor
from rowmint.engines.autoregressive.sampler import Sampler

__all__ = ["AutoregressiveEngine", "Decoder", "Orders", "Predictor", "Sampler"]
