"""The kinds of column, and what they share. docs/architecture.md has a map of the files."""

from typing import Annotated

from pydantic import Field as Tagged

from rowmint.columns.answers import Set
from rowmint.columns.base import UNKNOWN, Axis, Column, Draw, Field, Name
from rowmint.columns.category import OTHER, Category
from rowmint.columns.datetime import Datetime
from rowmint.columns.identifier import Identifier
from rowmint.columns.number import Number
from rowmint.columns.observed import Observed
from rowmint.columns.personal import Personal
from rowmint.columns.point import Point
from rowmint.columns.text import Text

AnyColumn = Annotated[
    Point | Personal | Identifier | Datetime | Number | Set | Text | Category, Tagged(discriminator="kind")
]

# A column is of the first kind that claims it.
KINDS: dict[str, type[Column]] = {
    "point": Point,
    "personal": Personal,
    "identifier": Identifier,
    "datetime": Datetime,
    "number": Number,
    "set": Set,
    "text": Text,
    "category": Category,
}

__all__ = ["KINDS", "OTHER", "UNKNOWN", "AnyColumn", "Axis", "Column", "Draw", "Field", "Name", "Observed"]
