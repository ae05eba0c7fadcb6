"""Two many-valued categories that occur in few of their possible pairs."""

from copy import copy
from itertools import groupby

import numpy as np
import pandas as pd

from rowmint.columns import Column
from rowmint.columns.forms.words import among
from rowmint.privacy import Protection
from rowmint.rules.discovery.search import Search
from rowmint.rules.grammar import quoted
from rowmint.rules.relations import Pairs
from rowmint.rules.relations.pairs import Family

MIN_VALUES, MAX_COLUMNS = 8, 12
MAX_PREFIX = 40
MIN_LIFT = 3  # times as many people as chance would give must hold a family of several labels
# A key is tied to its families if they have this share of its rows, and this much more of them than of all rows.
MIN_COVERED, MIN_GAIN = 0.5, 0.4
MIN_TIED = 0.3  # of all rows must have such a key
# A label such as Other goes with any key, if the families would cost it this share of all rows and this of its own.
MOST_LOST, MOST_LOST_OF_LABEL = 0.02, 1 / 3


def find_pairs(search: Search) -> None:
    """The pairs that narrow their partner most go first, and no source or partner becomes another partner."""
    labelled = [each for each in search.columns if each.precision is None and each.name not in search.settled]
    columns = [each for each in labelled if search.distinct[each.name] >= MIN_VALUES]
    columns = sorted(columns, key=lambda each: -search.distinct[each.name])[:MAX_COLUMNS]
    results = {name for each in search.relations if each.is_equation for name in each.outputs}
    labels = {each.name: Labels(each, search) for each in columns if each.name not in results}
    candidates = [
        found
        for source in labels
        for partner in labels
        if not (source == partner or search.are_related(source, partner))
        and (found := _pairs(labels[source], labels[partner], search.protection_of([source, partner])))
    ]
    used = set()
    for _, pairs in sorted(candidates, key=lambda candidate: -candidate[0]):
        if pairs.partner not in used:
            used.update(pairs.names)
            search.add(pairs)


class Labels:
    """A column's common values, sorted as text."""

    def __init__(self, column: Column, search: Search) -> None:
        values = search.values[column.name]
        codes, distinct = pd.factorize(values)
        protection = search.protection_of([column.name]).rows(codes >= 0)
        common = distinct[protection.is_common(codes[codes >= 0], len(distinct)) & column.permits(pd.Series(distinct))]
        self.name, self.values = column.name, common[common.astype("str").argsort()]
        self.of_row = self.values.get_indexer(values)
        self.rows = np.bincount(self.of_row[self.of_row >= 0], minlength=len(self.values))

    def only(self, is_kept: np.ndarray) -> "Labels":
        fewer = copy(self)
        fewer.values, fewer.rows, fewer.of_row = self.values[is_kept], self.rows[is_kept], among(is_kept, self.of_row)
        return fewer

    def groupings(self) -> list[np.ndarray]:
        """From single labels to those with the same first letter: the edges of the runs that start alike."""
        texts = self.values.astype("str").tolist()
        lengths = [None, *range(min(MAX_PREFIX, max(map(len, texts))), 0, -1)]
        sizes = [tuple(len([*run]) for _, run in groupby(text[:length] for text in texts)) for length in lengths]
        return [np.cumsum([0, *each]) for each in dict.fromkeys(sizes)]


def _pairs(source: Labels, partner: Labels, everyone: Protection) -> tuple[float, Pairs] | None:
    """The relation, and how many rows it keeps from a pair that chance would give them."""
    rows = (source.of_row >= 0) & (partner.of_row >= 0)
    if min(len(source.values), len(partner.values)) < MIN_VALUES / 2 or not rows.any():
        return None
    key, label, protection = source.of_row[rows], partner.of_row[rows], everyone.rows(rows)
    before = np.r_[0, partner.rows.cumsum()] / partner.rows.sum()  # the share of rows before each label
    key_rows = np.bincount(key, minlength=len(source.values))
    families = _families(key, label, partner.groupings(), before, protection)

    covered, chance = np.zeros((2, len(key_rows)))
    np.add.at(covered, families.key, families.rows / key_rows[families.key])
    nested = families.sort_values(["key", "start", "stop"], ascending=[True, True, False])
    widest = nested[nested.stop > nested.groupby("key").stop.cummax().groupby(nested.key).shift(fill_value=0)]
    np.add.at(chance, widest.key, before[widest.stop] - before[widest.start])
    is_tied = (covered >= MIN_COVERED) & (covered - chance >= MIN_GAIN)
    if key_rows[is_tied].sum() < MIN_TIED * len(rows):
        return None
    families = families[is_tied[families.key]]
    families = families.assign(key=(is_tied.cumsum() - 1)[families.key])
    pairs = Pairs(
        text=f"each {quoted(source.name)} has its own values of {quoted(partner.name)}",
        source=source.name,
        partner=partner.name,
        keys=source.values[is_tied].tolist(),
        labels=partner.values.tolist(),
        label_rows=partner.rows.tolist(),
        families=[Family(*each) for each in families.to_numpy().tolist()],
    )
    real = {source.name: pd.Series(source.values[key]), partner.name: pd.Series(partner.values[label])}
    lost = np.bincount(label[~pairs.holds(real)], minlength=len(partner.values))
    if (is_spread := (lost > MOST_LOST * len(rows)) & (lost > MOST_LOST_OF_LABEL * partner.rows)).any():
        return _pairs(source, partner.only(~is_spread), everyone)
    return float(key_rows[is_tied] @ (covered - chance)[is_tied]), pairs


def _families(
    key: np.ndarray, label: np.ndarray, groupings: list[np.ndarray], before: np.ndarray, protection: Protection
) -> pd.DataFrame:
    """Common pairs first. The rows that are left then try ever wider families: `Ward 12`, then all of `Ward 1`."""
    key_rows, found = np.bincount(key), []
    for level, edges in enumerate(groupings):
        group = np.searchsorted(edges, label, "right") - 1
        pair_of_row, pairs = pd.factorize(key.astype(np.int64) * len(edges) + group)
        pair_key, pair_group = np.divmod(pairs, len(edges))
        start, stop, rows = edges[pair_group], edges[pair_group + 1], np.bincount(pair_of_row)
        kept = protection.is_common(pair_of_row, len(pairs))
        if level:
            left = np.bincount(key, minlength=len(key_rows))[pair_key]
            kept &= rows >= MIN_LIFT * left * (before[stop] - before[start])
        found.append(pd.DataFrame({"key": pair_key, "start": start, "stop": stop, "rows": rows})[kept])
        rest = ~kept[pair_of_row]
        key, label, protection = key[rest], label[rest], protection.rows(rest)
    return pd.concat(found, ignore_index=True).astype(int)
