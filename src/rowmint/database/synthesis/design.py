"""All that is learnt of a database but the engines' weights, as the values that a model file holds."""

from collections.abc import Iterator
from typing import Any

from rowmint.columns.category import Category
from rowmint.columns.forms import AnyForm
from rowmint.database.synthesis.choices import Choice
from rowmint.database.synthesis.copies import Copy
from rowmint.database.synthesis.layout import Layout
from rowmint.database.synthesis.lists import CopiedList
from rowmint.database.synthesis.totals import Total
from rowmint.database.synthesis.traits import Trait
from rowmint.database.synthesis.trees import TreeModel
from rowmint.related.arrays import WithArrays
from rowmint.schema import Values
from rowmint.sources.databases.catalog import Catalog
from rowmint.table.metadata import Metadata


class DrawnTable(WithArrays):
    """A table's columns, and all that is done to its rows once their cells are drawn."""

    name: str
    metadata: Metadata  # of its own columns and its guides
    forms: list[tuple[str, AnyForm]]  # of the columns that are written
    time: str | None  # orders an owner's rows
    choices: list[Choice]
    copies: list[Copy]
    traits: list[Trait]
    unique_sets: list[list[str]]
    placeholders: list[tuple[str, list[str]]]

    @property
    def guides(self) -> list[str]:
        return [str(column.name) for column in self.metadata.schema.columns if column.name not in dict(self.forms)]

    def fill_guides(self, values: Values) -> None:
        """Nothing is drawn of a table that too few people have rows in. Its guides then have just one code."""
        for column in (self.metadata.schema.by_name[name] for name in self.guides):
            if isinstance(column, Category) and not column.has_missing:
                values[column.name] = values[column.name].fillna(column.domain.labels[0])

    def describe_columns(self) -> list[dict[str, Any]]:
        columns = (each for each in self.metadata.describe()["columns"] if each["name"] not in self.guides)
        return [each | {"name": f"{self.name}.{each['name']}"} for each in columns]

    def relations(self) -> Iterator[str]:
        yield from (copy.text for copy in self.copies if copy.is_always)
        yield from (trait.text for trait in self.traits)
        yield from (f"{self.name}: {text}" for text in self.metadata.describe()["relations"])


class Stage(WithArrays):
    """One table, or several siblings."""

    tables: list[DrawnTable]
    trees: TreeModel | None = None  # None for a table that the engine draws


class Design(WithArrays):
    catalog: Catalog  # of the output
    layout: Layout
    lists: list[CopiedList]
    stages: list[Stage]  # in the order that they are drawn in
    totals: list[Total]

    @property
    def tables(self) -> list[DrawnTable]:
        return [table for stage in self.stages for table in stage.tables]

    def describe(self) -> dict[str, Any]:
        guides = [name for table in self.tables for name in table.guides]
        histories = (line for stage in self.stages if stage.trees for line in stage.trees.relations())
        return self.layout.structure.describe() | {
            "columns": [column for table in self.tables for column in table.describe_columns()],
            "relations": [total.text for total in self.totals]
            + [text for each in self.tables for text in each.relations()],
            "histories": [line for line in histories if not any(name in line for name in guides)],
        }
