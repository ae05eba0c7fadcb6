"""Columns whose values are chosen together, because codes alone are too coarse to keep them in agreement."""

from collections.abc import Mapping
from typing import Annotated

import pandas as pd
from pydantic import Field as Tagged

from rowmint.columns.base import Column, Name
from rowmint.columns.ties.catalogue import Catalogue, find_catalogues
from rowmint.columns.ties.locations import Locations, find_locations
from rowmint.privacy import Protection

Tie = Annotated[Catalogue | Locations, Tagged(discriminator="type")]


def find_ties(columns: Mapping[Name, Column], values: Mapping[Name, pd.Series], protection: Protection) -> list[Tie]:
    """In the order in which they are to be settled."""
    return [*find_catalogues(columns, values, protection), *find_locations(columns, values, protection)]


__all__ = ["Tie", "find_ties"]
