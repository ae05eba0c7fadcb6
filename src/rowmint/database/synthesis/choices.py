"""Choosing each row's parent for a link other than the one to its owner.

Two guides are drawn with the row. Its *source* says whether the parent is missing, new, that of an earlier row, or the
one that another path leads to. Its *group* says what kind of parent a new one is.
"""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np
import pandas as pd

from rowmint.database.rows import NO_ROW, looked_up
from rowmint.database.structure import Link
from rowmint.database.synthesis.dealing import Dealer
from rowmint.database.synthesis.groups import Groups
from rowmint.database.synthesis.guides import guide
from rowmint.database.synthesis.reading import Real
from rowmint.database.synthesis.tables import Path, Tables, first_alike, inverse, numbers_of, paths_from, taken
from rowmint.database.synthesis.traits import fixed_within
from rowmint.related.arrays import WithArrays
from rowmint.related.patterns import EVIDENCE, fingerprints

NEW, MISSING, LAST, EARLIER, ITSELF, BY_PATH = range(6)  # each path has its own source from BY_PATH on
MAX_STEPS, MAX_PATHS, MAX_DEPTH = 3, 3, 12
SURPLUS = 0.03  # the share of rows by which a source must beat chance


class Choice(WithArrays):
    link: Link
    owner: Link | None  # of the link's table
    groups: Groups | None = None  # None if there is no parent to choose
    firm: list[str] = []  # columns that other links have set, which the parent must have too
    drawn: list[str] = []  # columns that are drawn with the row, and changed only where no parent has their values
    agreements: list[tuple[Path, Path]] = []  # from the parent and from the row, to the same row
    paths: list[Path] = []
    unlike: Link | None = None  # of the row's, which never leads to the same parent: a flight's origin
    has_repeats: bool = False  # an owner's rows come back to the same parent
    fixed_for: Path = []  # the way to an owner whose rows all have the same parent
    scope: list[str] | None = None  # rows that agree on these columns have different parents
    after: tuple[str, str] | None = None  # a date of the row's, and one of its parent's that is never later
    back: Link | None = None  # from the parent to a row that always points to it: a store's manager works there

    @classmethod
    def fit(cls, real: Real, link: Link, known: Sequence[Link]) -> Self:
        """`known` are the links that are settled before this one. The guides are added to the real table."""
        table, parents = real.tables[link.table], real.parents[link]
        choice = cls(link=link, owner=real.layout.owners.get(link.table))
        settled = {column for each in known if each.table == link.table for column in each.columns}
        choice.firm = [column for column in link.columns if column in settled]
        drawn = [column for column in link.columns if column in table.columns and column not in settled]
        choice.drawn = sorted(drawn, key=lambda column: column != table.time)
        if (parents == NO_ROW).all():
            return choice
        source = np.full(len(parents), NEW)
        if choice._is_free:
            choice._find_agreements(real, known)
            source = choice._find_sources(real, known)
            source[(real.all_parents[link][table.rows] == NO_ROW) & link.is_optional] = MISSING
            real.add_guide(link.table, *guide(choice._source, source, table.protection))
            choice.scope, choice.after = choice._find_scope(real), next(_orders(real, link), None)
        choice.groups = Groups.fit(real, link, source == NEW, known)
        if choice._is_free:
            groups = looked_up(_depths(parents) if choice._is_own else choice.groups.of(real), parents)
            typical = np.bincount(groups[groups != NO_ROW]).argmax()
            groups = np.where(groups == NO_ROW, typical, groups)
            real.add_guide(link.table, *guide(choice._group, groups, table.protection))
        return choice

    @property
    def _is_free(self) -> bool:
        """Whether the row's columns leave the parent open."""
        return len(self.firm + self.drawn) < len(self.link.columns)

    @property
    def _is_own(self) -> bool:
        return self.link.table == self.link.parent

    @property
    def _source(self) -> str:
        return f"source({self.link})"

    @property
    def _group(self) -> str:
        return f"group({self.link})"

    @property
    def _weight(self) -> str:
        return f"weight({self.link})"

    def parents(self, tables: Tables, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Each row's parent, and which rows should have one."""
        link, size = self.link, tables.sizes[self.link.table]
        values, parents = tables.values[link.table], np.full(size, NO_ROW)
        source = values[self._source].to_numpy(int) if self._source in values else np.full(size, NEW)
        is_wanted = (source != MISSING) & (self.groups is not None)
        for column in self.firm + self.drawn:
            is_wanted &= values[column].notna().to_numpy()
        if not is_wanted.any() or not tables.sizes[link.parent]:
            return parents, is_wanted
        dealer = self._dealer(tables, source, rng)
        for code, path in enumerate([[], *self.paths], ITSELF):
            parents[source == code] = tables.follow(link.table, path)[source == code]
        copied = self._copied_rows(tables, source, rng)
        dealer.deal(parents, is_wanted & (copied == np.arange(size)))
        parents = np.where(is_wanted, parents[copied], NO_ROW)
        parents[~dealer.suits(parents)] = NO_ROW
        dealer.deal(parents, is_wanted)
        if not (link.is_optional or self._is_own):
            dealer.without_wishes().deal(parents, is_wanted)
        elif not link.is_optional:
            parents = np.where(parents == NO_ROW, np.arange(size), parents)
        if self.back:
            managed = inverse(tables.parents[self.back], size)
            parents = np.where(managed == NO_ROW, parents, managed)
        if link.is_one_to_one:  # for the next batch
            tables.values[link.parent][self._weight].iloc[parents[parents != NO_ROW]] = 0
        return parents, is_wanted

    def _dealer(self, tables: Tables, source: np.ndarray, rng: np.random.Generator) -> Dealer:
        assert self.groups
        link, size, count = self.link, tables.sizes[self.link.table], tables.sizes[self.link.parent]
        values, theirs = tables.values[link.table], tables.values[link.parent]
        if self._weight not in theirs:  # a shared row stays as popular from batch to batch
            weights = np.ones(count) if link.is_one_to_one else self.groups.weights(tables, rng)
            theirs[self._weight] = pd.Series(weights, dtype=float)
        is_usable = np.all([theirs[key].notna() for key in link.parent_columns], axis=0)

        def by_column(column: str) -> tuple[np.ndarray, np.ndarray]:
            codes, distinct = pd.factorize(theirs[link.parent_columns[link.columns.index(column)]])
            wanted = pd.Index(distinct).get_indexer(values[column])
            return codes, np.where(wanted < 0, len(distinct), wanted)

        keys = [by_column(column) for column in self.firm]
        keys += [(tables.follow(link.parent, one), tables.follow(link.table, other)) for one, other in self.agreements]
        firm = len(keys)
        keys += [by_column(column) for column in self.drawn]
        ranks, limits = rng.permutation(count), np.full(size, count)
        if self._group in values:
            wanted = values[self._group].to_numpy(int)
            depths = np.where(np.isin(source, [MISSING, ITSELF]), 0, wanted + 1)
            keys.append((depths if self._is_own else self.groups.of(tables), wanted))
            if self._is_own:  # each row points to one before it in some order, so there is no loop
                dates = [np.nan_to_num(numbers_of(values[self.after[0]]))] if self.after else []
                ranks = limits = np.lexsort([ranks, depths, *dates]).argsort()
        if self.after and not self._is_own:
            dates = np.nan_to_num(numbers_of(theirs[self.after[1]]), nan=-np.inf)
            ranks = np.lexsort([ranks, dates]).argsort()
            limits = np.sort(dates).searchsorted(numbers_of(values[self.after[0]]), "right")
        parent_keys, row_keys = (np.stack(side, 1) for side in zip(*keys))
        weights = np.where(is_usable, theirs[self._weight], np.nan)
        avoided = tables.parents[self.unlike] if self.unlike else np.full(size, NO_ROW)
        dealer = Dealer(weights, parent_keys, row_keys, firm, ranks, limits, self._scopes(tables), avoided, rng)
        if not self._is_free:  # an owner's rows with the same values are mended alike, in sibling tables too
            dealer.ranks = np.argsort(parent_keys[:, -1], kind="stable").argsort()
            wishes = np.column_stack([self._units(tables), row_keys[:, -1]])
            dealer.fractions = fingerprints(wishes.astype(float)) / 2**64
            dealer.weights = np.where(is_usable, 1.0, np.nan)
        return dealer

    def _scopes(self, tables: Tables) -> np.ndarray | None:
        if self.scope is None:
            return None
        values, size = tables.values[self.link.table], tables.sizes[self.link.table]
        columns = pd.DataFrame({0: np.zeros(size)} | {name: values[name] for name in self.scope})
        return pd.factorize(pd.util.hash_pandas_object(columns, index=False))[0]

    def _copied_rows(self, tables: Tables, source: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each row, the one whose parent it takes: itself, or an earlier one of its owner's."""
        rows = np.arange(len(source))
        if self.fixed_for:
            rows = first_alike(np.where(source == MISSING, NO_ROW, tables.follow(self.link.table, self.fixed_for)))
        elif self.has_repeats:
            place = pd.Series(rows).groupby(self._units(tables)).cumcount().to_numpy()
            steps = np.select([source == LAST, source == EARLIER], [1, rng.integers(2, np.maximum(place, 2) + 1)], 0)
            rows = rows - np.minimum(steps, place)
            while (rows[rows] != rows).any():
                rows = rows[rows]
        return rows

    def _units(self, tables: Tables) -> np.ndarray:
        """Each row's owner, or a number of its own."""
        size = tables.sizes[self.link.table]
        owner = tables.parents[self.owner] if self.owner else np.full(size, NO_ROW)
        return np.where(owner == NO_ROW, -1 - np.arange(size), owner)

    def _find_agreements(self, real: Real, known: Sequence[Link]) -> None:
        link, parents = self.link, real.parents[self.link]
        for agreement in real.layout.structure.agreements:
            for own, other in ((agreement.short, agreement.long), (agreement.long, agreement.short)):
                if own[0] == link and all(each in known for each in [*own[1:], *other]):
                    self.agreements.append((own[1:], other))
        late = real.layout.structure.late_links
        for back in real.layout.structure.links_from(link.parent) if link in late else []:
            if back.parent == link.table and back not in late:
                if _returns(real.parents[back], parents):
                    self.back = back
                elif _returns(parents, real.parents[back]):
                    self.agreements.append(([back], []))

    def _find_sources(self, real: Real, known: Sequence[Link]) -> np.ndarray:
        link, parents, units = self.link, real.parents[self.link], self._units(real)
        has_parent, source = parents != NO_ROW, np.full(len(parents), NEW)
        shuffled = np.random.default_rng(0).permutation(parents)

        def is_beyond_chance(matches: np.ndarray, by_chance: np.ndarray) -> bool:
            return bool(
                matches.sum() - by_chance.sum() > max(SURPLUS * len(parents), 4 * by_chance.sum() ** 0.5, EVIDENCE)
            )

        if self._is_own:
            source[parents == np.arange(len(parents))] = ITSELF
            return source
        for path in paths_from(link.table, known, MAX_STEPS):
            if path and path[-1].parent == link.parent and len(self.paths) < MAX_PATHS:
                ends, is_open = real.follow(link.table, path), has_parent & (source == NEW)
                if is_beyond_chance(is_open & (ends == parents), is_open & (ends == shuffled)):
                    source[is_open & (ends == parents)] = BY_PATH + len(self.paths)
                    self.paths.append(path)
        twins = (each for each in known if (each.table, each.parent) == (link.table, link.parent))
        self.unlike = next((each for each in twins if not (real.parents[each] == parents)[has_parent].any()), None)
        if not (self.paths or self.agreements or self.firm or self.drawn):
            self.fixed_for = fixed_within(real, link.table, parents, has_parent)
        repeats = _repeats(units, parents) & (source == NEW)
        self.has_repeats = is_beyond_chance(repeats, _repeats(units, shuffled))
        if self.has_repeats:
            source[repeats] = np.where(parents == np.roll(parents, 1), LAST, EARLIER)[repeats]
        return source

    def _find_scope(self, real: Real) -> list[str] | None:
        link = self.link
        if link.is_one_to_one:
            return []
        is_once_each = self.has_repeats or not _repeats(self._units(real), real.parents[link]).any()
        if self.owner and self.owner.columns and is_once_each:
            return list(self.owner.columns)
        chosen = real.layout.chosen_links(link.table)
        unsettled = {
            column for each in [*chosen[chosen.index(link) + 1 :], *real.layout.turned] for column in each.columns
        }
        for columns in real.unique_sets(link.table):
            if set(link.columns) <= set(columns) and unsettled.isdisjoint(
                others := sorted({*columns} - {*link.columns})
            ):
                return others
        return None


def _returns(there: np.ndarray, back: np.ndarray) -> bool:
    """Whether every row that has a parent is the one that this points back to."""
    rows = np.flatnonzero(there != NO_ROW)
    return bool(len(rows) and (back[there[rows]] == rows).all())


def _repeats(units: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Which rows have the parent of an earlier row of their owner."""
    return pd.DataFrame({"unit": units, "parent": parents}).duplicated().to_numpy() & (parents != NO_ROW)


def _depths(parents: np.ndarray) -> np.ndarray:
    """How many steps each row is from its root."""
    parents = np.where(parents == np.arange(len(parents)), NO_ROW, parents)
    depths, ancestors = np.zeros(len(parents), int), parents
    for _ in range(MAX_DEPTH):
        depths, ancestors = depths + (ancestors != NO_ROW), looked_up(parents, ancestors)
    return depths


def _orders(real: Real, link: Link) -> Iterator[tuple[str, str]]:
    """Dates of a row and of its parent that are always in order, where chance would often not have them so."""
    own, theirs = (
        [str(name) for name, column in real.tables[table].columns.items() if column.form.type == "date"]
        for table in (link.table, link.parent)
    )
    shuffled = np.random.default_rng(0).permutation(real.parents[link])
    for late, early in (
        (late, early) for late in own for early in theirs if link.table != link.parent or late == early
    ):
        dates, parent_dates = numbers_of(real.values[link.table][late]), real.values[link.parent][early]
        broken = [(dates < numbers_of(taken(parent_dates, rows))).sum() for rows in (real.parents[link], shuffled)]
        if not broken[0] and broken[1] >= EVIDENCE:
            yield late, early
