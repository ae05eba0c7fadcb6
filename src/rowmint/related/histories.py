"""The model of a table with several rows a person: an engine draws the people, and a `ChildModel` each level below."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rowmint import storage
from rowmint.engines import Options
from rowmint.related.children import ChildModel
from rowmint.related.layout import Layout, Level, describe_levels
from rowmint.rules import Rules
from rowmint.table.metadata import Learnable, Metadata
from rowmint.table.model import TableModel
from rowmint.training import Hardware, Run

ROWS_EFFORT = 0.4  # the model of single rows draws no new ones, and would otherwise take most of a fit


@dataclass
class HistoryModel:
    metadata: Metadata  # of the flat table
    levels: list[Level]
    people: TableModel | None  # of the facts, if people have any
    children: list[ChildModel]  # for each level below the people

    @classmethod
    def fit(cls, metadata: Metadata, real: Learnable, options: Options, run: Run) -> tuple[Self, TableModel]:
        """The model, and one of the rows taken singly, which completes and labels a caller's rows."""
        layout, people = Layout.of(metadata.schema, real.values), None
        with ThreadPoolExecutor(1) as beside:  # the trees grow while the engines train
            children = beside.submit(_fit_children, layout, metadata.rules)
            if facts := layout.drawn(0):
                own = metadata.only(facts, rows=metadata.schema.entity.count)
                codes = own.encode(layout.at_level(0))
                first_half = replace(run, deadline=run.part_of_time(0.5))
                people = TableModel.fit(own, codes, np.arange(len(codes)), options, first_half)
            rows = TableModel.fit(metadata, real.codes, real.person, options, replace(run, effort=ROWS_EFFORT))
            return cls(metadata, layout.levels, people, children.result()), rows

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


def _fit_children(layout: Layout, rules: Rules) -> list[ChildModel]:
    above, children = layout.facts(), []
    for depth in range(1, len(layout.levels)):
        children.append(ChildModel.fit(layout.schema, rules, *layout.family(depth, above)))
        above = children[-1].course.passed_on
    return children
