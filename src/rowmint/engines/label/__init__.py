"""The label given all features: boosted trees, alone or blended with a network."""

from rowmint.engines.label.model import LabelModel

__all__ = ["LabelModel"]
