"""The way between a table's codes and those that a network sees, in which large vocabularies are grouped."""

from dataclasses import asdict

import numpy as np

from rowmint.columns import UNKNOWN, Field
from rowmint.engines.autoregressive.groups import MAX_CODES, Groups
from rowmint.engines.base import Wanted
from rowmint.engines.dataset import Dataset
from rowmint.storage import Arrays, prefixed, under

GROUPING_ROWS = 2_000_000  # enough to see every category, and few enough to sort once for each other field


class Vocabulary:
    def __init__(self, fields: list[Field], n_context: int, groups: dict[int, Groups]) -> None:
        self.n_context = n_context
        # Each after any field that can be its partner.
        self.groups = {at: groups[at] for at in sorted(groups, key=lambda at: (at >= n_context, fields[at].size, at))}
        self.fields = [groups[at].field(field) if at in groups else field for at, field in enumerate(fields)]

    @classmethod
    def fit(cls, data: Dataset, fields: list[Field], n_context: int, groupable: list[int]) -> "Vocabulary":
        large = [at for at in groupable if fields[at].size > MAX_CODES and fields[at].bounds is None]
        groups = {at: Groups.fit(data.head(GROUPING_ROWS), at, fields, n_context) for at in large}
        return cls(fields, n_context, groups)

    def group(self, codes: np.ndarray) -> np.ndarray:
        """(rows, fields): the codes that the network sees."""
        grouped = codes.copy() if self.groups else codes
        for at, groups in self.groups.items():
            grouped[:, at] = groups.group_of(codes[:, at])
        return grouped

    def group_wanted(self, wanted: Wanted) -> Wanted:
        return {at: self.groups[at].group_weights(each) if at in self.groups else each for at, each in wanted.items()}

    def ungroup(
        self, grouped: np.ndarray, wanted: Wanted, rng: np.random.Generator, known: np.ndarray | None = None
    ) -> np.ndarray:
        """(rows, fields): the table's codes. Each group gives way to the known member, or else to a drawn one."""
        codes = grouped.copy() if self.groups else grouped
        for at, groups in self.groups.items():
            if known is not None and at < self.n_context:
                codes[:, at] = known[:, at]
                continue
            members = groups.draw_members(grouped[:, at], codes, wanted.get(at), rng)
            codes[:, at] = members if known is None else np.where(known[:, at] == UNKNOWN, members, known[:, at])
        return codes

    def ungroup_probabilities(self, probabilities: np.ndarray, field: int) -> np.ndarray:
        return self.groups[field].member_probabilities(probabilities) if field in self.groups else probabilities

    def save(self) -> Arrays:
        arrays: Arrays = {}
        for at, groups in self.groups.items():
            arrays |= prefixed(str(at), asdict(groups))
        return arrays

    @classmethod
    def load(cls, arrays: Arrays, fields: list[Field], n_context: int) -> "Vocabulary":
        large = {int(name.partition(".")[0]) for name in arrays}
        return cls(fields, n_context, {at: Groups(**under(str(at), arrays)) for at in large})
