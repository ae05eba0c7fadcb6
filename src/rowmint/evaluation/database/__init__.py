"""The same three questions for a database: each table is judged as one is, and then the links and the whole people."""

from rowmint.evaluation.database.holdout import hold_out_people
from rowmint.evaluation.database.sections import DatabaseFidelity, DatabasePrivacy, DatabaseUtility
from rowmint.evaluation.database.tables import Databases

__all__ = ["DatabaseFidelity", "DatabasePrivacy", "DatabaseUtility", "Databases", "hold_out_people"]
