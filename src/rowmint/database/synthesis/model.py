"""The model of a whole database, which is learnt table by table in the order that they are drawn in."""

import logging
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rowmint import storage
from rowmint.columns.forms import DateForm
from rowmint.database.discovery import find_structure
from rowmint.database.structure import Structure
from rowmint.database.synthesis.design import Design, DrawnTable, Stage
from rowmint.database.synthesis.layout import Layout
from rowmint.database.synthesis.lists import CopiedList
from rowmint.database.synthesis.reading import Real, blamed_on
from rowmint.database.synthesis.siblings import join
from rowmint.database.synthesis.stages import fit_table, given_rules, stages_of
from rowmint.database.synthesis.totals import find_totals
from rowmint.database.synthesis.trees import TreeModel
from rowmint.engines import Options
from rowmint.errors import RowmintError
from rowmint.plan import Plan
from rowmint.privacy import MIN_PEOPLE
from rowmint.sources.databases.catalog import Catalog
from rowmint.sources.tables import Database
from rowmint.table.metadata import MUCH_LOST
from rowmint.table.model import TableModel
from rowmint.training import Hardware, Run

ENGINE_ROWS, ENGINE_COLUMNS = 200, 2  # a table with fewer rows, or fewer columns that vary, is learnt by trees

log = logging.getLogger("rowmint")


@dataclass
class DatabaseModel:
    design: Design
    engines: dict[str, TableModel]  # by table
    options: Options

    @classmethod
    def fit(cls, database: Database, plan: Plan, options: Options, run: Run) -> Self:
        structure, links = find_structure(database, plan)
        _check(plan, [table.rows for table in structure.tables.values() if table.role == "people"])
        _announce(structure)
        real = Real(database, Layout.of(structure), links, plan)
        design = Design(
            catalog=_as_written(structure.declared_in(database.catalog), real),
            layout=real.layout,
            lists=[CopiedList.of(real, name) for name, table in structure.tables.items() if table.role == "list"],
            stages=[],
            totals=find_totals(real),
        )
        known = [link for each in design.lists for link, _ in each.parents]  # the links that are settled so far
        order, known_before = list(stages_of(real, design.totals)), {}
        for name, siblings in order:
            known_before[name] = list(known)
            with blamed_on(name):
                design.stages.append(Stage(tables=[fit_table(real, each, known) for each in [name, *siblings]]))
        _announce_losses(design)

        engines = {}
        for stage, (name, siblings) in zip(design.stages, order):
            with blamed_on(name):
                if _suits_engine(real, stage.tables[0]):
                    engines[name] = _fit_engine(real, stage.tables[0], options, run)
                else:
                    rows = join(real, name, siblings)
                    stage.trees = TreeModel.fit(real, rows, known_before[name], given_rules(real, name))
        return cls(design, engines, options)

    def describe(self) -> dict[str, Any]:
        return self.design.describe()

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


def _as_written(catalog: Catalog, real: Real) -> Catalog:
    """Days that a file has as text are declared as dates, or a database would give them a time.

    Numbers or dates with words among them, which only SQLite allows, are text to other databases.
    """
    catalog = catalog.model_copy(deep=True)
    for name, table in catalog.tables.items():
        for column in table.columns:
            form, learnt = real.tables[name].forms.get(column.name), real.tables[name].columns.get(column.name)
            if not column.family and isinstance(form, DateForm) and form.is_day and not form.lenient:
                column.family = "date"
            if form and form.as_text and (form.is_partly_text or (learnt and learnt.has_words_for_missing)):
                column.family = "text"
    return catalog


def _announce(structure: Structure) -> None:
    people, lists = (
        [name for name, each in structure.tables.items() if each.role == role] for role in ("people", "list")
    )
    log.info(
        "%s people, the rows of %s. --entity changes that.", f"{structure.people:,}", ", ".join(people) or "no table"
    )
    if lists:
        log.info("Copied as they are, as lists that many people share or that you keep: %s.", ", ".join(lists))
    for link in (link for link in structure.links if link.orphans):
        log.info("%s real rows name a parent that is not there (%s). No synthetic row does.", f"{link.orphans:,}", link)
    for question in structure.questions:
        log.info("%s", question)


def _announce_losses(design: Design) -> None:
    """One line for each table whose columns protection costs much of their values."""
    for table in design.tables:
        if lost := [each for each in table.describe_columns() if each["lost"] > MUCH_LOST]:
            shares = ", ".join(f"{each['name']} ({each['lost']:.0%})" for each in lost)
            log.warning(
                "Too few people hold values of %s. If a column or its table is public, pass it to --keep.", shares
            )


def _suits_engine(real: Real, table: DrawnTable) -> bool:
    varying = [column for column in table.metadata.schema.columns if any(each.size > 1 for each in column.fields)]
    people = real.tables[table.name].protection.people(real.sizes[table.name])
    return table.name not in real.layout.owners and people >= ENGINE_ROWS and len(varying) >= ENGINE_COLUMNS


def _fit_engine(real: Real, table: DrawnTable, options: Options, run: Run) -> TableModel:
    codes, person = table.metadata.encode(real.learnt(table.name)), real.tables[table.name].protection.person
    own_run = replace(run, deadline=run.part_of_time(0.5))
    return TableModel.fit(table.metadata, codes, np.arange(len(codes)) if person is None else person, options, own_run)
