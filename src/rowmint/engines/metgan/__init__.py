"""MeTGAN (Singh et al., "Memory efficient Tabular GAN for high cardinality categorical datasets")."""

from rowmint.engines.metgan.engine import MeTGANEngine

__all__ = ["MeTGANEngine"]
