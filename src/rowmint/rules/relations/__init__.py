"""The kinds of relation between columns. Each says which rows keep it, and repairs those that do not."""

from rowmint.rules.relations.base import Relation
from rowmint.rules.relations.formula import Consequence, Formula
from rowmint.rules.relations.lookup import Lookup, Ranges
from rowmint.rules.relations.one_hot import OneHot
from rowmint.rules.relations.pairs import Pairs

AnyRelation = Formula | Consequence | Lookup | Ranges | OneHot | Pairs

__all__ = ["AnyRelation", "Consequence", "Formula", "Lookup", "OneHot", "Pairs", "Ranges", "Relation"]
