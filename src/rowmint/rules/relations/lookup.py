"""One column that determines another, value by value or range by range."""

from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.rules.expressions import present
from rowmint.rules.relations.base import Relation
from rowmint.rules.repair import Repair
from rowmint.rules.terms import Constant
from rowmint.schema import Values


class Determination(Relation):
    source: Name
    result: Name
    entries: list[Constant]  # values of the result

    @property
    def names(self) -> list[Name]:
        return [self.source, self.result]

    @property
    def outputs(self) -> list[Name]:
        return [self.result]

    @property
    def is_equation(self) -> bool:
        return True

    def expected(self, values: Values) -> pd.Series:
        """Each row's result; missing where the source does not say."""
        raise NotImplementedError

    def holds(self, values: Values) -> np.ndarray:
        expected, actual = self.expected(values), values[self.result]
        return (expected.isna() | actual.isna() | (expected == actual).fillna(False)).to_numpy(bool)

    def applies(self, values: Values) -> np.ndarray:
        return present(self.names, values) & self.expected(values).notna().to_numpy()

    def mend(self, repair: Repair, rows: np.ndarray) -> None:
        repair.put(self.result, rows & repair.is_open(self.result), self.expected(repair.values))

    def _entries_at(self, places: np.ndarray, like: pd.Series) -> pd.Series:
        return pd.Series(pd.array(self.entries).take(places, allow_fill=True), like.index).astype(like.dtype)


class Lookup(Determination):
    """Only common values of the source are stored."""

    kind: Literal["lookup"] = "lookup"
    keys: list[Constant]
    default: Constant | None  # for any other key
    partial: bool  # some keys have neither an entry nor a default

    @property
    def is_partial(self) -> bool:
        return self.partial

    @cached_property
    def _keys(self) -> pd.Index:
        return pd.Index(self.keys)

    def expected(self, values: Values) -> pd.Series:
        codes, distinct = pd.factorize(values[self.source], use_na_sentinel=False)
        entries = self._entries_at(self._keys.get_indexer(distinct)[codes], values[self.result])
        return entries if self.default is None else entries.fillna(self.default).where(values[self.source].notna())

    def holds_unprotected(self, values: Values) -> np.ndarray:
        return self.holds(values) | ~values[self.source].isin(self.keys).to_numpy(bool)


class Ranges(Determination):
    """A class that is a range of a quantity."""

    kind: Literal["ranges"] = "ranges"
    cuts: list[int | float]  # between the entries
    belongs_above: list[bool]  # for each cut, whether a value equal to it has the entry above

    def expected(self, values: Values) -> pd.Series:
        source = values[self.source]
        places = np.zeros(len(source), int)
        for cut, belongs_above in zip(self.cuts, self.belongs_above):
            places += (source >= cut if belongs_above else source > cut).to_numpy(bool, na_value=False)
        return self._entries_at(np.where(source.isna(), -1, places), values[self.result])
