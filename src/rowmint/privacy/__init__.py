"""Who the people are, how rarity is counted in them, and how they are split."""

from rowmint.privacy.entity import Entity, Name, Reveals
from rowmint.privacy.people import find_entity
from rowmint.privacy.protection import MIN_HOLDERS, MIN_PEOPLE, Protection
from rowmint.privacy.split import hold_back_people

__all__ = ["MIN_HOLDERS", "MIN_PEOPLE", "Entity", "Name", "Protection", "Reveals", "find_entity", "hold_back_people"]
