"""Log-linear corrections to a field's logits, which give drawn rows the real rows' regressions and two-way tables.

A network that is stopped before it memorises anyone has shrunk every effect. A tilt restores those that analysts
measure with a few weights, and changes the distribution no more than it must (an information projection).
"""

from rowmint.engines.tilts.fitter import TiltFitter
from rowmint.engines.tilts.tilt import Tilt, tilted

__all__ = ["Tilt", "TiltFitter", "tilted"]
