"""The real, synthetic and unseen databases, with each table typed as a single one is."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.columns.clues import clue_of
from rowmint.columns.forms import habits_of
from rowmint.columns.identifier import Identifier
from rowmint.columns.infer import fit_recognised
from rowmint.columns.recognition import ASKED, Recognised, recognise
from rowmint.database import NO_ROW, find_structure
from rowmint.database.synthesis.reading import blamed_on
from rowmint.errors import RowmintError
from rowmint.evaluation.database.linked import Linked
from rowmint.evaluation.findings import NO_HOLDOUT
from rowmint.evaluation.metrics import evenly_spaced
from rowmint.evaluation.rows import Rows
from rowmint.evaluation.tables import Tables
from rowmint.evaluation.variables import Variable
from rowmint.plan import Plan
from rowmint.privacy import MIN_PEOPLE, Entity, Protection
from rowmint.privacy.clues import Clue, Grouping
from rowmint.privacy.time import find_time
from rowmint.schema import Schema
from rowmint.sources import Source
from rowmint.sources.databases.catalog import Catalog
from rowmint.sources.sample import uniform_sample
from rowmint.sources.tables import Database

JOINED_COLUMNS = 20  # of each table, that are set against other tables'
ROW_NUMBERS = 100  # whole keys up to so many times the rows are taken to count them, as any generator's may
KEPT_KEYS = 0.9  # of a list's keys must be real ones for a link to it to be compared by its values


class Databases:
    """`sides` has the "real" and the "synthetic" database, and the "holdout" if that has enough unseen people."""

    def __init__(self, real: Database, fake: Database, holdout: Database | None, plan: Plan) -> None:
        self.plan, self.catalog, self._sources = plan, real.catalog, real.tables
        self.structure = find_structure(real, plan)[0]
        given = {"real": real, "synthetic": fake, "holdout": holdout}
        self.sides = {
            role: Linked.read(each, role, self.structure, self.catalog) for role, each in given.items() if each
        }
        self.no_holdout, self.holdout_notes = NO_HOLDOUT, list[str]()
        if real.unseen:
            self._split(real)
        elif holdout:
            self._leave_out_shared_people()
        self.real, self.fake, self.holdout = self.sides["real"], self.sides["synthetic"], self.sides.get("holdout")
        self.unread: list[str] = []  # columns that hold nothing to compare, such as pictures
        self.tables: dict[str, Tables] = {}  # those that have rows on both sides, and columns beside keys and links
        self._unseen: dict[str, Rows] = {}  # each table's holdout, with the rows that are nobody's
        for name in self.structure.tables:
            if len(self.real.tables[name]) and len(self.fake.tables[name]):
                with blamed_on(name):
                    self._add_table(name)

    def is_owned(self, name: str) -> bool:
        """Whether a table's rows are one person's each. The other tables are shared."""
        table = self.structure.tables[name]
        return table.role in ("people", "child") or table.is_personal

    def is_copy(self, name: str) -> bool:
        """Whether the synthetic table is the real one."""
        real, fake = (np.sort(each.tables[name].prints) for each in (self.real, self.fake))
        return np.array_equal(real, fake)

    def is_public(self, name: str) -> bool:
        """Whether a table's real rows would give away nobody."""
        table = self.structure.tables[name]
        return table.role == "list" or not (self.is_owned(name) or table.shows_people)

    def has_real_keys(self, name: str) -> bool:
        """Whether a table is a list whose rows are known by the same keys on both sides."""
        real, fake = (each.tables[name].keys for each in (self.real, self.fake))
        return self.structure.tables[name].role == "list" and np.isin(fake, real).sum() > KEPT_KEYS * len(fake)

    def variables(self, name: str) -> list[Variable]:
        """Those of a table that are set against other tables'."""
        if name not in self.tables or self.tables[name].is_all_invented:
            return []
        variables = self.tables[name].variables
        return [variables[at] for at in evenly_spaced(len(variables), JOINED_COLUMNS)]

    def numbers(self, role: str, name: str, rows: np.ndarray) -> np.ndarray:
        """(rows, variables) of a table."""
        if not self.variables(name) or not len(rows):
            return np.zeros((len(rows), len(self.variables(name))))
        tables = self.tables[name]
        own = {"real": tables.real, "synthetic": tables.fake, "holdout": self._unseen.get(name)}[role]
        assert own
        return own.numbers_at(rows, self.variables(name))

    def _split(self, real: Database) -> None:
        whole, is_unseen = self.sides["real"], np.zeros(self.sides["real"].people, bool)
        for name in self._people_tables():
            is_unseen[whole.tables[name].person] = real.unseen[name]
        self.sides |= {"real": whole.only(~is_unseen), "holdout": whole.only(is_unseen)}

    def _leave_out_shared_people(self) -> None:
        """They have a real person's key and all of that row's cells."""
        real, holdout = self.sides["real"], self.sides.pop("holdout")
        is_shared = np.zeros(holdout.people, bool)
        for name in self._people_tables():
            is_shared[holdout.tables[name].person] = np.isin(holdout.tables[name].prints, real.tables[name].prints)
        fact = f"The holdout shares {is_shared.sum():,} of its {holdout.people:,} people with the real database"
        if holdout.people - is_shared.sum() >= MIN_PEOPLE:
            self.sides["holdout"] = holdout.only(~is_shared)
            self.holdout_notes += [f"{fact}. Their rows are left out."] if is_shared.any() else []
        else:
            fact = fact if is_shared.any() else f"The holdout has only {holdout.people} people"
            self.no_holdout = f"{fact}: give one of {MIN_PEOPLE} or more whom the generator never saw."

    def _people_tables(self) -> list[str]:
        return [name for name, table in self.structure.tables.items() if table.role == "people"]

    def _add_table(self, name: str) -> None:
        real, source, plan = self.real.tables[name], self._sources[name], self._plan_for(name)
        sample = uniform_sample(Source(real.frame))[0]
        if not (found := list(self._recognised(name, sample, source, plan))):
            return
        person, people = pd.factorize(real.holder[sample.index])
        protection = Protection(plan.min_holders, person if len(people) < len(person) else None)
        clues, entity = [clue_of(each.seen, each.kind) for each in found], Entity(count=len(people))
        columns, _ = fit_recognised(found, clues, sample, plan, entity, protection)
        if protection.person is not None and self.structure.tables[name].role == "child":
            timed = [clue for clue, column in zip(clues, columns) if column.axis]
            entity.time = plan.time or (find_time(Grouping([Clue("", person)], timed)) if timed else None)
            entity.has_histories = entity.time is not None
        settings = {"target": plan.target, "rows": len(real), "entity": entity, "style": source.style}
        schema, names = Schema.model_validate({"columns": columns, **settings}), [each.name for each in columns]
        sides = {role: side.tables[name] for role, side in self.sides.items() if len(side.tables[name])}
        frames = {role: side.frame[side.frame.columns.intersection(names)] for role, side in sides.items()}
        tables = self.tables[name] = Tables(schema, plan, frames, {role: side.holder for role, side in sides.items()})
        if tables.holdout:
            self._unseen[name] = tables.holdout
            own = tables.holdout.take(np.flatnonzero(sides["holdout"].person[tables.holdout.position] != NO_ROW))
            tables.holdout = tables.test = own if own.people >= MIN_PEOPLE else None
        if self.holdout:
            tables.no_holdout = f"Fewer than {MIN_PEOPLE} unseen people have rows of their own in it."
        else:
            tables.no_holdout = self.no_holdout

    def _plan_for(self, name: str) -> Plan:
        def own(texts: Iterable[Name | None]) -> list[str]:
            return columns_named(self.catalog, [each for each in texts if each is not None]).get(name, [])

        plan = self.plan
        return Plan(
            target=next(iter(own([plan.target])), None),
            columns={column: kind for text, kind in plan.columns.items() for column in own([text])},
            time=next(iter(own([plan.time])), None),
            keep=[*own(each for each in plan.keep if self.catalog.locate(str(each))[1]), *self._listed(name)],
            min_holders=plan.min_holders,
        )

    def _listed(self, name: str) -> dict[str, str | None]:
        """The columns that name a row of a list, which count as values. Each has its kind, unless it is to be found."""
        links = [link for link in self.structure.links_from(name) if self.has_real_keys(link.parent)]
        return {column: "category" if len(link.columns) == 1 else None for link in links for column in link.columns}

    def _recognised(self, name: str, frame: pd.DataFrame, source: Source, plan: Plan) -> Iterator[Recognised]:
        """Keys that only join rows are left out."""
        listed, habits = self._listed(name), habits_of(frame, source)
        linking = self.structure.linking_columns(name)
        for column in (each for each in frame.columns if each in listed or each not in linking):
            kind = plan.columns.get(column, listed.get(column))
            try:
                found = recognise(column, frame[column], habits, source.is_text, kind, column == plan.target)
            except RowmintError:
                if column in plan.columns:
                    raise
                self.unread.append(f"{name}.{column}")
                continue
            if kind or [column] != self.structure.tables[name].key or found.seen.form.type == "date":
                yield found
            elif not (found.seen.is_whole and found.seen.present.max() <= ROW_NUMBERS * len(frame)):
                is_code = not found.kind.invented and Identifier.can_hold(found.seen)
                yield replace(found, kind=Identifier, reason=ASKED) if is_code else found


def columns_named(catalog: Catalog, texts: Iterable[Name]) -> dict[str, list[str]]:
    """By table, the columns that some TABLE.COLUMN texts name."""
    named: dict[str, list[str]] = {}
    for text in texts:
        table, columns = catalog.locate(str(text))
        if not columns:
            raise RowmintError(f"In a database, a column is named as TABLE.COLUMN; got {text!r}.")
        named.setdefault(table, []).extend(columns)
    return named
