"""Figures on any generator's output, each beside what unseen real people score. Nothing here imports torch."""

from rowmint.evaluation.fidelity import Fidelity
from rowmint.evaluation.findings import Figure, Section
from rowmint.evaluation.holdout import Split, hold_out
from rowmint.evaluation.privacy import Privacy
from rowmint.evaluation.tables import Tables
from rowmint.evaluation.utility import Utility

__all__ = ["Fidelity", "Figure", "Privacy", "Section", "Split", "Tables", "Utility", "hold_out"]
