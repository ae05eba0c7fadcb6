"""Learning a whole database, table by table in the order that they are drawn in."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rowmint import storage
from rowmint.columns.forms import AnyForm
from rowmint.columns.ties import find_ties
from rowmint.database.discovery import find_structure
from rowmint.database.structure import Link
from rowmint.database.synthesis.choices import Choice
from rowmint.database.synthesis.copies import Copy, find_copies
from rowmint.database.synthesis.guides import schema_of
from rowmint.database.synthesis.layout import Layout, backwards
from rowmint.database.synthesis.lists import CopiedList
from rowmint.database.synthesis.reading import Real, blamed_on
from rowmint.database.synthesis.siblings import Shared, find_siblings, join
from rowmint.database.synthesis.totals import Total, find_totals
from rowmint.database.synthesis.trees import TreeModel
from rowmint.engines import Options
from rowmint.errors import RowmintError
from rowmint.plan import Plan
from rowmint.privacy import MIN_PEOPLE
from rowmint.related.arrays import WithArrays
from rowmint.rules import Rules, find_rules
from rowmint.sources.databases.catalog import Catalog
from rowmint.sources.tables import Database
from rowmint.table.metadata import MUCH_LOST, Metadata
from rowmint.table.model import TableModel
from rowmint.training import Hardware, Run

ENGINE_ROWS, ENGINE_COLUMNS = 200, 2  # a table with fewer rows, or fewer columns that vary, is learnt by trees

log = logging.getLogger("rowmint")


class DrawnTable(WithArrays):
    """All that is done to a table's rows once their cells are drawn."""

    name: str
    metadata: Metadata  # of its own columns and its guides
    forms: list[tuple[str, AnyForm]]
    choices: list[Choice]
    copies: list[Copy]
    unique_sets: list[list[str]]
    placeholders: list[tuple[str, list[str]]]


class Stage(WithArrays):
    """One table, or several siblings."""

    tables: list[DrawnTable]
    trees: TreeModel | None  # None for a table that the engine draws


class Design(WithArrays):
    """All of a database's model but the engines."""

    catalog: Catalog  # of the output
    layout: Layout
    lists: list[CopiedList]
    stages: list[Stage]
    totals: list[Total]


@dataclass
class DatabaseModel:
    design: Design
    engines: dict[str, TableModel]  # by table
    options: Options

    @classmethod
    def fit(cls, database: Database, plan: Plan, options: Options, run: Run) -> Self:
        structure, links = find_structure(database, plan)
        _check(plan, [table.rows for table in structure.tables.values() if table.role == "people"])
        layout = Layout.of(structure)
        _announce(layout)
        real = Real(database, layout, links, plan)
        lists = [CopiedList.of(real, name) for name, table in structure.tables.items() if table.role == "list"]
        totals = [total for link in layout.owning for total in find_totals(real, link)]
        totals.sort(key=lambda total: real.sizes[total.link.table])  # of two tables that give one, the larger counts
        totals = list({(total.link.parent, total.column): total for total in totals}.values())
        for total in totals:  # so that the children are learnt to meet them exactly
            total.apply(real, real.tables[total.link.parent].columns[total.column])
        known = [link for each in lists for link, _ in each.parents]
        stages, engines = [], {}
        for name, siblings in _stages(real, totals):
            with blamed_on(name):
                before = list(known)
                tables = [_fit_table(real, each, known) for each in [name, *siblings]]
                if _suits_engine(real, tables[0]):
                    engines[name] = _fit_engine(real, tables[0], options, run)
                trees = (
                    None
                    if name in engines
                    else TreeModel.fit(real, join(real, name, siblings), before, _rules(real, name))
                )
            stages.append(Stage(tables=tables, trees=trees))
        catalog = structure.declared_in(database.catalog)
        model = cls(Design(catalog=catalog, layout=layout, lists=lists, stages=stages, totals=totals), engines, options)
        for column in model.describe()["columns"]:
            if column["lost"] > MUCH_LOST:
                log.warning(
                    "%s loses %.0f%% of its values: %s. If they are public, pass it to --keep.",
                    *(column["name"], 100 * column["lost"], column["protection"]),
                )
        return model

    def describe(self) -> dict[str, Any]:
        columns, relations, histories = [], [total.text for total in self.design.totals], []
        for stage in self.design.stages:
            for table in stage.tables:
                own, written = table.metadata.describe(), dict(table.forms)
                columns += [
                    each | {"name": f"{table.name}.{each['name']}"}
                    for each in own["columns"]
                    if each["name"] in written
                ]
                relations += [copy.text for copy in table.copies if copy.is_always]
                relations += [f"{table.name}: {text}" for text in own["relations"]]
            histories += stage.trees.relations() if stage.trees else []
        return self.design.layout.structure.describe() | {
            "columns": columns,
            "relations": relations,
            "histories": histories,
        }

    def set_options(self, options: Options) -> Options:
        self.options = options
        for model in self.engines.values():
            model.engine.options = options
        return options

    def save(self) -> tuple[dict[str, Any], storage.Arrays]:
        design, arrays = self.design.save()
        arrays, engines = storage.prefixed("design", arrays), []
        for at, (name, engine) in enumerate(self.engines.items()):
            document, own = engine.save()
            engines.append([name, document])
            arrays |= storage.prefixed(str(at), own)
        return {"design": design, "engines": engines, "description": self.describe()}, arrays

    @classmethod
    def load(cls, document: dict[str, Any], arrays: storage.Arrays, options: Options, hardware: Hardware) -> Self:
        engines = {
            name: TableModel.load(own, storage.under(str(at), arrays), options, hardware)
            for at, (name, own) in enumerate(document["engines"])
        }
        return cls(Design.load(document["design"], storage.under("design", arrays)), engines, options)


def _check(plan: Plan, people: list[int]) -> None:
    if plan.target is not None:
        raise RowmintError("A target is for one table. Choose that with --table, or leave out --target.")
    if plan.protect and people and max(people) < MIN_PEOPLE:
        raise RowmintError(
            f"The database has {max(people)} people, too few to protect. It needs at least {MIN_PEOPLE}. "
            "If those are not the people, name their table with --entity."
        )


def _announce(layout: Layout) -> None:
    structure = layout.structure
    by_role = {
        role: ", ".join(name for name, each in structure.tables.items() if each.role == role)
        for role in ("people", "list")
    }
    log.info(
        "%s people, the rows of %s. --entity changes that.", f"{structure.people:,}", by_role["people"] or "no table"
    )
    if by_role["list"]:
        log.info("Copied as they are, since they are lists that many people share, or are kept: %s.", by_role["list"])
    for link in (link for link in structure.links if link.orphans):
        log.info("%s real rows name a parent that is not there (%s). No synthetic row does.", f"{link.orphans:,}", link)
    for question in structure.questions:
        log.info("%s", question)


def _stages(real: Real, totals: list[Total]) -> Iterator[tuple[str, dict[str, Shared]]]:
    """Each table that has rows to learn, with its siblings.

    What makes up a total comes early, so that others see the final one. So does a table with one row for each owner,
    of which a summary loses nothing.
    """
    layout, summed = real.layout, {total.link.table for total in totals}
    turned = {link.parent for link in layout.turned}

    def urgency(name: str) -> tuple[bool, bool, int, bool, int]:
        is_single = name in layout.owners and layout.owners[name].is_one_to_one
        depth = len(layout.lineage(name)) if layout.is_batched(name) else 0
        return name in turned, name in summed, -depth, is_single, real.sizes[name]

    waiting = [name for name in layout.order(urgency) if real.sizes[name] and real.tables[name].frame is None]
    while waiting:
        name, *waiting = waiting
        others = [each for each in waiting if layout.lineage(each)[1:2] == layout.lineage(name)[1:2] != []]
        siblings = find_siblings(
            real, name, [each for each in others if layout.needs(each).isdisjoint([name, *waiting])]
        )
        waiting = [each for each in waiting if each not in siblings]
        yield name, siblings


def _fit_table(real: Real, name: str, known: list[Link]) -> DrawnTable:
    """Adds the table's guides to the real rows, and its links to those that are `known`."""
    layout, table, choices = real.layout, real.tables[name], []
    schema = schema_of(
        table.columns.values(),
        real.sizes[name],
        ties=find_ties(table.columns, real.values[name], table.protection),
        public=real.named(name, real.plan.keep),
        min_holders=real.min_holders,
    )
    schema, rules = (
        find_rules(schema, real.values[name], _rules(real, name), table.protection)
        if table.columns
        else (schema, Rules())
    )
    own = list(table.columns)
    known += [link for link in layout.owning if link.table == name]
    known += [link for link in layout.turned if backwards(link) == layout.owners.get(name)]
    for link in layout.chosen_links(name):
        choices.append(Choice.fit(real, link, known))
        known += [link] * (link not in layout.structure.late_links)
    copies = find_copies(real, name, known)
    table.columns = dict(sorted(table.columns.items(), key=lambda item: item[0] in own))  # the guides first
    return DrawnTable(
        name=name,
        metadata=Metadata(schema.changed(columns=list(table.columns.values())), rules),
        forms=list(table.forms.items()),
        choices=choices,
        copies=copies,
        unique_sets=real.unique_sets(name),
        placeholders=table.placeholders,
    )


def _rules(real: Real, name: str) -> list[str]:
    """The user's rules for a table, which are written as TABLE: RULE."""
    places = [rule.partition(":") for rule in real.plan.rules]
    for text, colon, _ in places:
        if not colon:
            raise RowmintError(
                f"In a database, a rule starts with its table, as in 'order: placed <= paid'; got {text!r}."
            )
    return [rule.strip() for table, _, rule in places if real.database.catalog.locate(table.strip())[0] == name]


def _suits_engine(real: Real, table: DrawnTable) -> bool:
    varying = [column for column in table.metadata.schema.columns if any(each.size > 1 for each in column.fields)]
    people = real.tables[table.name].protection.people(real.sizes[table.name])
    return table.name not in real.layout.owners and people >= ENGINE_ROWS and len(varying) >= ENGINE_COLUMNS


def _fit_engine(real: Real, table: DrawnTable, options: Options, run: Run) -> TableModel:
    codes, person = table.metadata.encode(real.learnt(table.name)), real.tables[table.name].protection.person
    own_run = replace(run, deadline=run.part_of_time(0.5))
    return TableModel.fit(table.metadata, codes, np.arange(len(codes)) if person is None else person, options, own_run)
