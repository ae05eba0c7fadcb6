"""Finding undeclared links, from the names of columns and from which values lie among another table's keys."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rowmint.columns.references import POINTING_WORDS, is_forest
from rowmint.database.cells import Cells, TableCells
from rowmint.database.names import column_words, ends_with, is_key_name, names_table, stem, subject_of
from rowmint.database.structure import Link, Question
from rowmint.sources.databases.catalog import ForeignKey

CONTAINED = 0.9  # of a link's distinct values are its parent's; real data has orphans
DOUBTFUL = 0.5
FEW = 10  # distinct values, fewer of which lie among a table's keys by chance
CHANCE = 1e-4
FEW_ROOTS = 0.15


@dataclass
class Candidate:
    key: ForeignKey
    contained: float
    naming: int  # 2 if the column is called after the parent, 1 if after the parent's key, else 0


class LinkFinder:
    def __init__(self, tables: Mapping[str, TableCells], keys: Mapping[str, Sequence[str]]) -> None:
        self.tables, self.keys = tables, keys
        self.words = {name: column_words(list(table.columns)) for name, table in tables.items()}

    def find(self, settled: set[tuple[str, str]], known: list[Link]) -> tuple[list[Link], list[Question]]:
        """Links, and questions about the doubtful ones, for the columns that are not settled by table and name."""
        answers = [
            self._single(name, column)
            for name, table in self.tables.items()
            for column, cells in table.columns.items()
            if (name, column) not in settled and not cells.has_fractions
        ]
        links = known + [each for each in answers if isinstance(each, Link)]
        several = [each for name in self.tables for each in self._composite(name, settled, links)]
        taken = {(each.table, column) for each in several if isinstance(each, Link) for column in each.columns}
        questions = [each for each in answers + several if isinstance(each, Question)]
        return (
            [each for each in answers + several if isinstance(each, Link)],
            [
                each
                for each in questions
                if any((each.options[0].table, c) not in taken for c in each.options[0].columns)
            ],
        )

    def _single(self, table: str, column: str) -> Link | Question | None:
        cells, words = self.tables[table].columns[column], self.words[table][column]
        candidates = sorted(self._candidates(table, column), key=self._rank, reverse=True)
        if named := [each for each in candidates if each.naming and each.contained >= DOUBTFUL]:
            best = named[0]
            if best.contained >= CONTAINED or self._rows_contained(best.key) >= CONTAINED:
                return _link(best.key) if len(cells.distinct) or is_key_name(words) else None
            return Question(options=[best.key], reason=f"Only {best.contained:.0%} of its values are there.")
        if [column] == list(self.keys[table]) and cells.span:
            return None  # one table's row numbers are always among a larger one's
        fitting = [each.key for each in candidates if each.contained >= CONTAINED and len(cells.distinct)]
        fitting = [key for key in fitting if key.parent != table or self._is_forest(key)]
        is_pointer = is_key_name(words) or bool(POINTING_WORDS & set(words))
        telling = [key for key in fitting if self._is_beyond_chance(key, is_pointer)]
        telling = telling or [key for key in fitting if is_pointer and key.parent == table and len(fitting) == 1]
        if len(telling) == 1:
            return _link(telling[0])
        holds_codes = cells.span is None and len(cells.distinct) > 2
        if not (options := telling or (fitting if is_pointer or holds_codes else [])):
            return None
        options.sort(key=lambda key: self.tables[key.parent].rows)
        return Question(options=options[:3], reason="Its values fit, but its name does not say.")

    def _candidates(self, table: str, column: str) -> Iterator[Candidate]:
        cells, words = self.tables[table].columns[column], self.words[table][column]
        is_own_key = [column] == list(self.keys[table])
        for parent, key in self.keys.items():
            if len(key) != 1 or (parent == table and is_own_key):
                continue
            theirs = self.words[parent][key[0]]
            if is_own_key and self._standing(parent) <= self._standing(table):
                continue  # of two tables with one key, only the lesser points to the other
            is_after_table = names_table(words, parent) and (parent != table or is_key_name(words))
            naming = 2 if is_after_table else int(bool(stem(theirs)) and ends_with(words, theirs))
            link = ForeignKey(table=table, columns=(column,), parent=parent, parent_columns=(key[0],))
            if naming or _could_be_within(cells, self._parents(link)):
                yield Candidate(link, cells.share_in(self._parents(link)), naming)

    def _rank(self, candidate: Candidate) -> tuple[bool, int, bool, object]:
        key = candidate.key
        is_exact = stem(self.words[key.table][key.columns[0]]) == subject_of(key.parent)
        return candidate.contained >= CONTAINED, candidate.naming, is_exact, self._standing(key.parent)

    def _standing(self, name: str) -> tuple[bool, int, int, str]:
        """Of tables with the same key, the one that the others point to stands highest."""
        table, words = self.tables[name], self.words[name][self.keys[name][0]]
        return not stem(words) or names_table(words, name), table.rows, len(table.columns), name

    def _is_beyond_chance(self, key: ForeignKey, is_pointer: bool) -> bool:
        """Whether the values alone show a link. Small numbers lie among any table's row numbers."""
        own, theirs = self._own(key), self._parents(key)
        if not (own.span and theirs.span):
            return len(own.distinct) >= (2 if is_pointer else FEW)
        if not is_pointer:
            return False
        density = len(theirs.distinct) / (1 + max(theirs.span[1], 0))
        is_sparse = density < 0.5 and density ** len(own.distinct) < CHANCE
        is_covered = len(own.distinct) >= max(FEW, CONTAINED * len(theirs.distinct))
        return is_sparse or is_covered or (key.parent == key.table and self._is_hierarchy(key))

    def _is_hierarchy(self, key: ForeignKey) -> bool:
        """Whether a forest is more than chance, which makes one about as often as a row is a root."""
        parents = self._own(key).rows_in(self._parents(key))
        points_back = (parents <= np.arange(len(parents))).all() and parents.max() > len(parents) / 2
        return bool(0 < (parents < 0).mean() <= FEW_ROOTS or (points_back and len(np.unique(parents)) > FEW))

    def _is_forest(self, key: ForeignKey) -> bool:
        return is_forest(self._own(key).rows_in(self._parents(key)))

    def _composite(self, table: str, settled: set[tuple[str, str]], links: list[Link]) -> Iterator[Link | Question]:
        """Links to keys of several columns, all of which this table has under the same names."""
        by_words = {words: name for name, words in self.words[table].items()}
        for parent, key in self.keys.items():
            columns = tuple(by_words.get(self.words[parent][name], "") for name in key)
            if len(key) < 2 or parent == table or not all(columns) or all((table, c) in settled for c in columns):
                continue
            link = ForeignKey(table=table, columns=columns, parent=parent, parent_columns=tuple(key))
            own = self._own(link)
            if not len(own.distinct) or own.share_in(self._parents(link)) < CONTAINED:
                continue
            has_a_parent_too = any(each.table == parent and set(each.columns) <= set(key) for each in links)
            if set(columns) == set(self.keys[table]) and self._standing(parent)[1:] < self._standing(table)[1:]:
                continue
            if has_a_parent_too and len(own.distinct) > CONTAINED * self.tables[table].rows:
                yield Question(options=[link], reason="Its values fit, but both may just have the same parent.")
            else:
                yield _link(link)

    def _rows_contained(self, key: ForeignKey) -> float:
        own = self._own(key)
        return float((own.rows_in(self._parents(key)) >= 0)[own.is_filled].mean())

    def _own(self, key: ForeignKey) -> Cells:
        return self.tables[key.table].of(key.columns)

    def _parents(self, key: ForeignKey) -> Cells:
        return self.tables[key.parent].of(key.parent_columns)


def _could_be_within(own: Cells, theirs: Cells) -> bool:
    """A quick test, which spares most comparisons."""
    return (own.span is None) == (theirs.span is None) and CONTAINED * len(own.distinct) <= len(theirs.distinct)


def _link(key: ForeignKey) -> Link:
    return Link(**key.model_dump(), origin="found")
