"""From a database's sources to the rows that are learnt, and to each table's fitted columns."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from rowmint.columns import Column, Draw, Name, Observed
from rowmint.columns.absences import absences_in, fit_absences
from rowmint.columns.clues import clue_of
from rowmint.columns.forms import AnyForm, Habits, habits_of, infer_form
from rowmint.columns.identifier import Identifier
from rowmint.columns.infer import fit_recognised
from rowmint.columns.invented import Invented
from rowmint.columns.patterns import Serial
from rowmint.columns.personal import Personal
from rowmint.columns.recognition import Recognised, recognise
from rowmint.database.people import NEARLY_ALL
from rowmint.database.rows import NO_ROW, RowLinks, looked_up
from rowmint.database.synthesis.layout import Layout, backwards
from rowmint.database.synthesis.tables import Tables, inverse, numbers_of, taken
from rowmint.errors import RowmintError
from rowmint.plan import Plan
from rowmint.privacy import Entity, Protection
from rowmint.privacy.clues import Clue, Grouping
from rowmint.privacy.time import find_time
from rowmint.schema import Values
from rowmint.sources.sample import numbered_batches
from rowmint.sources.tables import Database
from rowmint.table.metadata import history_share

SPARE = 10  # times as many fresh keys as real ones should fit their type
FLAGS = [("t", "f"), ("y", "n"), ("yes", "no"), ("true", "false")]

log = logging.getLogger("rowmint")


@dataclass
class RealTable:
    rows: np.ndarray  # that are learnt, by their numbers in the source
    protection: Protection
    columns: dict[Name, Column] = field(default_factory=dict)  # all but those that only hold a parent's key
    forms: dict[str, AnyForm] = field(default_factory=dict)  # of every column that can be read
    absences: list[Column] = field(default_factory=list)  # guides that say why a value is missing
    # Columns that every row fills but that are withheld, with what to write before anything else is tried.
    placeholders: list[tuple[str, list[str]]] = field(default_factory=list)
    time: str | None = None  # orders an owner's rows
    frame: pd.DataFrame | None = None  # of a list


class Real(Tables):
    """The real rows. Of a large database, those are all the rows of only some people."""

    def __init__(self, database: Database, layout: Layout, links: RowLinks, plan: Plan) -> None:
        super().__init__()
        self.database, self.layout, self.plan = database, layout, plan
        self.min_holders = plan.min_holders if plan.protect else 1
        structure = layout.structure
        self.all_parents = links.parent_rows | {
            backwards(link): inverse(links.parent_rows[link], structure.tables[link.parent].rows)
            for link in layout.turned
        }
        self.tables: dict[str, RealTable] = {}
        for name in layout.order():
            with blamed_on(name):
                self._read(name, links.person[name])
        for link in self.all_parents:
            self.parents[link] = looked_up(
                self._places(link.parent), self.all_parents[link][self.tables[link.table].rows]
            )
        for link in sorted(structure.links, key=lambda link: link in structure.late_links):
            own, theirs = self.tables[link.table].forms, self.tables[link.parent].forms
            for column, key in zip(link.columns, link.parent_columns):
                if key in theirs and (column not in own or own[column].type != theirs[key].type):
                    own[column] = theirs[key]

    def unique_sets(self, table: str) -> list[list[str]]:
        """The sets of columns on which no two rows may agree."""
        structure = self.layout.structure
        sets = [structure.tables[table].key, *self.database.catalog.tables[table].unique_sets]
        sets += [list(link.parent_columns) for link in structure.links_to(table)]
        return [list(each) for each in dict.fromkeys(map(tuple, sets)) if each]

    def named(self, table: str, names: Iterable[Name | None]) -> list[str]:
        """Those of a table's columns that some of the plan's TABLE.COLUMN texts name."""
        places = [self.database.catalog.locate(str(name)) for name in names if name is not None]
        return [column for own, columns in places if own == table for column in columns]

    def _read(self, name: str, person: np.ndarray) -> None:
        is_learnt, source = self._is_learnt(name), self.database.tables[name]
        if name in self.database.unseen:
            is_learnt &= ~self.database.unseen[name]
        names = self.database.catalog.tables[name].column_names
        parts = [batch[is_learnt[batch.index]].rename(columns=str)[names] for batch in numbered_batches(source)]
        frame = pd.concat(parts or [pd.DataFrame(columns=names)], ignore_index=True)
        rows = np.flatnonzero(is_learnt)
        person, people = pd.factorize(person[rows])
        protection = Protection(self.min_holders, person if len(people) < len(rows) else None)
        table = self.tables[name] = RealTable(rows, protection)
        self.sizes[name], self.values[name] = len(rows), {}
        is_list = self.layout.structure.tables[name].role == "list"
        if is_list:
            table.frame, table.protection = frame, Protection(1)
        if not len(rows):
            return
        habits = habits_of(frame, source)
        found = list(self._recognised(name, frame, habits, is_list))
        if is_list:
            learnt = [each for each in found if not each.kind.invented]
            table.columns = {each.seen.name: each.kind.fit(each.seen, table.protection) for each in learnt}
            self.values[name] = {each.seen.name: each.seen.values for each in found}
            table.forms |= {str(each.seen.name): each.seen.form for each in found}
        else:
            self._fit_columns(name, frame, found)

    def _is_learnt(self, name: str) -> np.ndarray:
        """A row whose owner is not there is left out, and so is a list's row that cannot do without its parent."""
        structure = self.layout.structure
        table, owner = structure.tables[name], self.layout.owners.get(name)
        is_drawn = np.random.default_rng(0).random(table.rows) < self._share(name)
        if owner:
            parents = self.all_parents[owner]
            has_owner = looked_up(self._places(owner.parent), parents) != NO_ROW
            return has_owner | (is_drawn & owner.is_optional & (parents == NO_ROW))
        required = {column.name for column in self.database.catalog.tables[name].columns if not column.nullable}
        for link in structure.links_from(name) if table.role == "list" else []:
            if required.issuperset(link.columns) and link.parent in self.tables:
                is_drawn &= looked_up(self._places(link.parent), self.all_parents[link]) != NO_ROW
        return is_drawn

    def _share(self, name: str) -> float:
        """Of a table's people, who are learnt."""
        if not self.layout.is_batched(name):
            return 1
        tables, people = self.layout.structure.tables, self.layout.lineage(name)[-1]
        theirs = [table for each, table in tables.items() if self.layout.lineage(each)[-1] == people]
        return min(history_share(table.rows, len(table.kinds), tables[people].rows) for table in theirs)

    def _places(self, name: str) -> np.ndarray:
        """For each of a source's rows, its place among those that are learnt."""
        return inverse(self.tables[name].rows, self.layout.structure.tables[name].rows)

    def _recognised(self, name: str, frame: pd.DataFrame, habits: Habits, is_list: bool) -> Iterator[Recognised]:
        table, is_text = self.tables[name], self.database.tables[name].is_text
        asked = {column: kind for text, kind in self.plan.columns.items() for column in self.named(name, [text])}
        linking, public = self.layout.structure.linking_columns(name), self.named(name, self.plan.keep)
        seen_before = self.layout.structure.tables[name].kinds  # in a sample, and as `inspect` shows them
        for column, raw in frame.items():
            column = str(column)
            try:
                found = recognise(
                    column, raw, habits, is_text, asked.get(column), is_public=is_list or column in public
                )
            except RowmintError as error:
                if column in asked:
                    raise
                if not is_list:
                    log.warning("%s.%s is written empty. %s", name, column, error)
                continue
            if seen_before.get(column) == "personal" and not found.kind.invented and Personal.can_hold(found.seen):
                found = Recognised(found.seen, Personal, "many of its values are personal")
            if is_list or column not in linking:
                yield found if is_list or column in asked else self._as_key(name, found)
            elif kind := self._kind_in_link(name, found):
                yield recognise(column, raw, habits, is_text, kind)
            else:
                table.forms[column] = infer_form(raw, habits, is_text)

    def _as_key(self, name: str, found: Recognised) -> Recognised:
        """A column that tells the rows apart gets fresh values, unless they are invented anyway."""
        is_unique = [found.seen.name] in self.unique_sets(name)
        is_key = [found.seen.name] == self.layout.structure.tables[name].key
        is_code = found.seen.is_whole or (is_key and not found.kind.invented)
        if is_unique and is_code and Identifier.can_hold(found.seen):
            return Recognised(found.seen, Identifier, "it tells the rows apart")
        return found

    def _kind_in_link(self, name: str, found: Recognised) -> str | None:
        """A link's column is also learnt if it means something by itself: a date, or a part of a list's key."""
        structure, seen = self.layout.structure, found.seen
        links = [link for link in structure.links_from(name) if seen.name in link.columns]
        for link in links:
            if link not in self.layout.chosen_links(name) or link in structure.late_links:
                return None
            theirs = self.tables[link.parent].forms.get(link.parent_columns[link.columns.index(str(seen.name))])
            is_part = len(link.columns) > 1 and structure.tables[link.parent].role == "list"
            if not theirs or theirs.type != seen.form.type or not (is_part or seen.form.type == "date"):
                return None
        is_time = seen.form.type == "number" and clue_of(seen, found.kind).hint == "time"
        return "datetime" if seen.form.type == "date" else "number" if is_time else "category"

    def _fit_columns(self, name: str, frame: pd.DataFrame, found: list[Recognised]) -> None:
        table, clues = self.tables[name], [clue_of(each.seen, each.kind) for each in found]
        plan, entity = Plan(keep=self.named(name, self.plan.keep)), Entity(count=table.protection.people(len(frame)))
        columns, values = fit_recognised(found, clues, frame, plan, entity, table.protection)
        unique = self.unique_sets(name)
        for column in columns:
            raw, own = frame[column.name], Protection(1) if column.name in plan.keep else table.protection
            if hidden := fit_absences(column, raw, values[column.name], own, frame.columns):
                table.absences.append(hidden)
                values[hidden.name] = absences_in(raw, hidden)
            is_unique = isinstance(column, Invented) and [column.name] in unique
            table.columns[column.name] = column.once_each() if is_unique else column  # type: ignore[attr-defined]
            table.forms[str(column.name)] = column.form
        for definition in self.database.catalog.tables[name].columns:
            if isinstance(key := table.columns.get(definition.name), Identifier) and definition.largest:
                _keep_within(key, values[definition.name], definition.largest)
        for seen in (each.seen for each in found if not each.seen.values.hasnans):
            if values[seen.name].isna().all():
                table.placeholders.append((str(seen.name), _yes_as_spelled(seen)))
                table.columns[seen.name].protection = "a placeholder, since too few people fill it"
        self.values[name] = values
        if link := self.layout.owners.get(name):
            owner = looked_up(self._places(link.parent), self.all_parents[link][table.rows])
            usable = [clue for clue in clues if table.columns[clue.name].axis]
            found_time = find_time(Grouping([Clue("", owner)], usable)) if usable else None
            table.time = next(iter(self.named(name, [self.plan.time])), None if found_time is None else str(found_time))
            self._sort(name, owner)

    def _sort(self, name: str, owner: np.ndarray) -> None:
        """By owner, with those that have none last, then by time, by a line number and by key."""
        table, values = self.tables[name], self.values[name]
        whole = (str(each) for each, column in table.columns.items() if column.axis and column.precision == 1)
        counters = [each for each in whole if _counts_rows(numbers_of(values[each]), owner)]
        names = [table.time, *counters, *self.layout.structure.tables[name].key]
        keys = [numbers_of(values[each]) for each in names if each in values and table.forms[each].type != "text"]
        order = np.lexsort([*keys[::-1], owner, owner == NO_ROW])
        self.values[name] = {column: taken(each, order) for column, each in values.items()}
        self.tables[name] = replace(table, rows=table.rows[order], protection=table.protection.rows(order))

    def add_guide(self, table: str, column: Column, values: pd.Series) -> None:
        self.tables[table].columns[column.name], self.values[table][column.name] = column, values

    def learnt(self, table: str) -> Values:
        return {name: self.values[table][name] for name in self.tables[table].columns}


def _counts_rows(numbers: np.ndarray, owner: np.ndarray) -> bool:
    """Whether nearly every owner's rows are numbered 1, 2, 3 or 0, 1, 2, in any order."""
    order = np.lexsort([numbers, owner])
    is_later = np.diff(owner[order], prepend=NO_ROW - 1) == 0
    is_next = np.where(is_later, np.diff(numbers[order], prepend=0) == 1, np.isin(numbers[order], [0, 1]))
    return bool(is_later.any() and min(is_next[is_later].mean(), is_next.mean()) >= NEARLY_ALL)


def _keep_within(key: Identifier, real: pd.Series, largest: int) -> None:
    """Where fresh numbers would soon outgrow their type, they count on from the real ones, and then from 1."""
    if key.form.type != "number" or real.max() > largest:  # SQLite holds any integer, whatever the type
        return
    if key.invent(np.arange(min(SPARE * len(real), largest)), Draw(np.random.default_rng(0))).max() > largest:
        step = 10 ** max(0, len(str(int(real.max() - real.min()))) - 2)  # so that the ends are nobody's
        low, start = int(real.min()) // step * step, (int(real.max()) // step + 1) * step
        stretches = [(start, largest + 1 - start), (1, low - 1), (max(start, largest + 1), 2**62)]
        key.pattern = Serial(heads=[""], width=0, vacancy=None, stretches=[each for each in stretches if each[1] > 0])


def _yes_as_spelled(seen: Observed) -> list[str]:
    """For a column of flags, its word for yes. That is how the flag is written, and says nothing of who has it."""
    words = {word for word in seen.examples if seen.is_text}
    return [
        case(yes)
        for yes, no in FLAGS
        for case in (str.lower, str.upper, str.title)
        if words and words <= {case(yes), case(no)}
    ]


@contextmanager
def blamed_on(table: str) -> Iterator[None]:
    try:
        yield
    except RowmintError as error:
        raise RowmintError(f"In the table {table!r}: {error}") from error
