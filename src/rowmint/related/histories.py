"""The model of a table with several rows a person: an engine draws the people, and a `ChildModel` each level below."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rowmint import storage
from rowmint.engines import Options
from rowmint.related.children import ChildModel
from rowmint.related.layout import Layout, Level, describe_levels
from rowmint.schema import Values
from rowmint.table.metadata import Metadata
from rowmint.table.model import TableModel
from rowmint.training import Hardware, Run


@dataclass
class HistoryModel:
    metadata: Metadata  # of the flat table
    levels: list[Level]
    people: TableModel | None  # of the facts, if people have any
    children: list[ChildModel]  # for each level below the people

    @classmethod
    def fit(cls, metadata: Metadata, values: Values, options: Options, run: Run) -> Self:
        """`values` are those of all the rows of some people."""
        layout, people = Layout.of(metadata.schema, values), None
        if facts := layout.drawn(0):
            own = metadata.only(facts, rows=metadata.schema.entity.count)
            codes = own.encode(layout.at_level(0))
            people = TableModel.fit(own, codes, np.arange(len(codes)), options, replace(run, checkpoint=None))
        above, children = layout.facts(), []
        for depth in range(1, len(layout.levels)):
            children.append(ChildModel.fit(metadata.schema, metadata.rules, *layout.family(depth, above)))
            above = children[-1].course.passed_on
        return cls(metadata, layout.levels, people, children)

    def relations(self) -> list[str]:
        return describe_levels(self.metadata.schema, self.levels, [child.course for child in self.children])

    def save(self) -> tuple[dict[str, Any], storage.Arrays]:
        parts = {"people": self.people} | {str(at): child for at, child in enumerate(self.children)}
        document: dict[str, Any] = {"levels": [level.model_dump() for level in self.levels]}
        arrays: storage.Arrays = {}
        for name, part in parts.items():
            document[name], own = part.save() if part else (None, {})
            arrays |= storage.prefixed(name, own)
        return document | {"relations": self.relations()}, arrays

    @classmethod
    def load(
        cls, metadata: Metadata, document: dict[str, Any], arrays: storage.Arrays, options: Options, hardware: Hardware
    ) -> Self:
        levels, people = [Level.model_validate(level) for level in document["levels"]], document["people"]
        people = people and TableModel.load(people, storage.under("people", arrays), options, hardware)
        names = map(str, range(len(levels) - 1))
        return cls(metadata, levels, people, [ChildModel.load(document[at], storage.under(at, arrays)) for at in names])
