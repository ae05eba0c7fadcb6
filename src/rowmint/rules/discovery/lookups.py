"""One column that determines another, value by value."""

import numpy as np
import pandas as pd

from rowmint.columns import Column, Draw, Name
from rowmint.privacy import MIN_HOLDERS
from rowmint.rules.discovery.search import Search
from rowmint.rules.expressions import present
from rowmint.rules.grammar import quoted
from rowmint.rules.relations import Lookup
from rowmint.rules.relations.base import most_errors
from rowmint.rules.terms import Constant
from rowmint.schema import Values

TWIN_ROWS = 1000
CHANCE_PER_CLASH = 10
MIN_COVERED = 0.5  # of the rows must have a common key


def find_lookups(search: Search) -> None:
    """A result is given to the source with the most values, and no source becomes a result."""
    values, distinct = search.values, search.distinct
    repeating = [name for name, count in distinct.items() if 1 < count <= values[name].count() / 2]
    if len(repeating) < 2:
        return
    codes = np.stack([pd.factorize(search.probe[name])[0] for name in repeating], 1)
    sources, computed = set(), search.in_equations
    for at, source in sorted(enumerate(repeating), key=lambda item: -distinct[item[1]]):
        for result in (repeating[each] for each in _agreeing(codes, at)):
            if result == source or result in search.settled or result in sources or search.are_related(source, result):
                continue
            if {source, result} <= computed:  # it could only close a circle
                continue
            # A key with one row cannot clash, so it is no evidence.
            errors, repeats = clashes(source, result, values), values[source].count() - distinct[source]
            if errors > most_errors(repeats) or (errors and _has_common_clash(source, result, search)):
                continue
            lookup = lookup_of(source, result, search)
            is_useful = values[source].dropna().isin(lookup.keys).mean() >= MIN_COVERED
            if is_useful and (confirmed := search.confirmed(lookup, lookup.names)):
                sources.add(source)
                search.add(confirmed)


def clashes(source: Name, result: Name, values: Values) -> int:
    """The rows whose result is not the commonest for their source."""
    counts = pd.DataFrame({"source": values[source], "result": values[result]}).value_counts()
    return counts.sum() - counts.groupby("source").max().sum()


def _has_common_clash(source: Name, result: Name, search: Search) -> bool:
    """Whether a key has two results that are both common, which typing errors would not explain."""
    rows = present([source, result], search.values)
    keys, entries = (search.values[name][rows] for name in (source, result))
    pair_of_row, pairs = pd.factorize(pd.MultiIndex.from_arrays([keys, entries]))
    is_common = search.protection.rows(rows).holders(pair_of_row, len(pairs)) >= MIN_HOLDERS
    return pairs[is_common].get_level_values(0).has_duplicates


def lookup_of(source: Name, result: Name, search: Search) -> Lookup:
    """Only what protection lets through is stored: common keys, each with an entry that is common among its rows."""
    rows, column = present([source, result], search.values), search.schema.by_name[result]
    key_of_row, keys = pd.factorize(search.values[source][rows])
    entry_of_row, results = pd.factorize(search.values[result][rows])
    pair_of_row, pairs = pd.factorize(key_of_row.astype(np.int64) * len(results) + entry_of_row)
    commonest = np.zeros(len(keys), int)  # each key's pair
    by_rows = np.bincount(pair_of_row).argsort(kind="stable")
    commonest[pairs[by_rows] // max(1, len(results))] = by_rows
    entries = pd.Series(results[pairs[commonest] % max(1, len(results))])

    kept = search.protection_of([source, result]).rows(rows).is_common(pair_of_row, len(pairs))[commonest]
    kept &= search.schema.by_name[source].permits(pd.Series(keys)) & column.permits(entries)
    default = _shared_stand_in(column, entries[~kept])
    partial = default is None and not kept.all()
    return Lookup(
        text=f"{quoted(source)} -> {quoted(result)}" + " (common values)" * partial,
        source=source,
        result=result,
        keys=keys[kept].tolist(),
        entries=entries[kept].tolist(),
        default=default,
        partial=partial,
    )


def _agreeing(codes: np.ndarray, at: int) -> np.ndarray:
    """The columns of (rows, columns) that differ far less often than chance in two rows that agree in one column."""
    order = codes[:, at].argsort(kind="stable")
    twins = np.flatnonzero((np.diff(codes[order, at]) == 0) & (codes[order[1:], at] >= 0))
    twins = twins[:: len(twins) // TWIN_ROWS + 1]
    one, other = codes[order[twins]], codes[order[twins + 1]]
    strangers = codes[twins]  # the rows are in random order
    in_twins, by_chance = (((one != each) & (one >= 0) & (each >= 0)).sum(0) for each in (other, strangers))
    return np.flatnonzero((in_twins * CHANCE_PER_CLASH <= by_chance) & (by_chance > 0))


def _shared_stand_in(column: Column, values: pd.Series) -> Constant | None:
    """The one value, such as Other, that protection turns all of some values into, if there is one."""
    codes = np.unique(column.encode(values), axis=0)
    if len(codes) != 1 or not column.is_listed:
        return None
    return column.decode(codes, Draw(np.random.default_rng(0))).tolist()[0]
