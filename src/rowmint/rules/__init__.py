"""Conditions and relations, which share one small expression grammar."""

from rowmint.rules.conditions import Condition
from rowmint.rules.discovery import find_rules
from rowmint.rules.enforcement import Rules

__all__ = ["Condition", "Rules", "find_rules"]
