"""Large vocabularies. A network draws a group of like categories, and a member follows by its real frequency."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rowmint.columns import UNKNOWN, Field
from rowmint.engines.dataset import Dataset
from rowmint.engines.scores import main_axis
from rowmint.privacy import Protection

MAX_CODES = 256
NO_PARTNER = -1
SHRINKAGE = 5
TIGHT = 0.85  # a partner that the category predicts this well is followed exactly


@dataclass
class Groups:
    """Categories in a row, sorted so that neighbours go with the same values elsewhere, and cut into groups."""

    members: np.ndarray  # the category at each place
    counts: np.ndarray  # by place, as are the next two
    group: np.ndarray
    partner_code: np.ndarray
    partner: np.ndarray  # the field that the categories all but determine, or -1

    @classmethod
    def fit(cls, data: Dataset, at: int, fields: list[Field], n_context: int) -> "Groups":
        codes, protection = data.codes, data.protection
        column, size = codes[:, at].astype(np.int64), fields[at].size
        counts = np.bincount(column, minlength=size)
        others = [other for other in range(len(fields)) if other != at and max(at, other) >= n_context]
        followed = [other for other in others if other < n_context or (fields[other].size, other) < (size, at)]
        ties = {other: _tie(column, codes[:, other], size) for other in followed}
        partner = max(ties, key=lambda other: ties[other][2], default=-1)
        modes, accuracy, gain = ties.get(partner, (np.zeros(size, int), 0, 0))
        if gain < 0.1:
            modes = np.zeros(size, int)
        else:
            agree = codes[:, partner] == modes[column]
            modes = np.where(protection.rows(agree).is_common(column[agree], size), modes, NO_PARTNER)
        members = np.lexsort((np.arange(size), _likeness(column, codes[:, others], counts, protection), modes))
        counts, modes = counts[members], modes[members]

        # Cuts fall at even shares of the rows, around frequent categories, and between the partner's main values.
        slots, rows = MAX_CODES // 3, counts.sum()
        cuts = np.diff((counts.cumsum() - counts / 2) * slots // rows) > 0
        frequent = counts >= max(np.sort(counts)[-slots // 2] + 1, rows / MAX_CODES / 4)
        mode_rows = np.bincount(modes + 1, counts)
        main = np.isin(modes + 1, mode_rows.argsort()[::-1][: slots // 2 + 20])
        cuts |= frequent[1:] | frequent[:-1] | ((np.diff(modes) != 0) & (main[1:] | main[:-1]))
        tight = accuracy >= TIGHT and gain >= 0.1 and at >= n_context
        return cls(members, counts, np.r_[0, cuts.cumsum()], modes, np.array(partner if tight else -1))

    @cached_property
    def _group_of(self) -> np.ndarray:
        return self.group[self.members.argsort()]

    def field(self, whole: Field) -> Field:
        """The field that a network sees. A group goes by the name of its first member."""
        firsts = self.members[np.flatnonzero(np.diff(self.group, prepend=-1))]
        return Field(whole.name, len(firsts), lambda: np.array(whole.labels(), object)[firsts].tolist())

    def narrow(self, codes: np.ndarray) -> np.ndarray:
        return np.where(codes == UNKNOWN, UNKNOWN, self._group_of[codes])

    def narrow_weights(self, weights: np.ndarray) -> np.ndarray:
        rows = self.counts + 1e-9
        return np.bincount(self.group, rows * weights[self.members]) / np.bincount(self.group, rows)

    def widen_chances(self, chances: np.ndarray) -> np.ndarray:
        share = (self.counts + 1e-9) / np.bincount(self.group, self.counts + 1e-9)[self.group]
        return chances[:, self._group_of] * share[self.members.argsort()].astype(np.float32)

    def widen(
        self, groups: np.ndarray, codes: np.ndarray, weights: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray:
        """A member for each row. It is of the row's group if it can be, and agrees with the partner if any does."""
        mass = np.r_[0, np.cumsum((self.counts + 1e-9) * (1 if weights is None else weights[self.members]))]
        low, high = (mass[np.searchsorted(self.group, groups, side)] for side in ("left", "right"))
        uniform = rng.random(len(groups))
        if self.partner >= 0:
            unpartnered = low + uniform * (high - low) < mass[np.searchsorted(self.partner_code, 0)]
            first, last = (
                mass[np.searchsorted(self.partner_code, codes[:, self.partner], side)] for side in ("left", "right")
            )
            both_low, both_high = np.maximum(low, first), np.minimum(high, last)
            choices = [unpartnered, both_low < both_high, first < last]
            low, high = (
                np.select(choices, [low, both_low, first], low),
                np.select(choices, [high, both_high, last], high),
            )
        place = np.searchsorted(mass, low + uniform * (high - low), "right") - 1
        return self.members[place.clip(max=len(self.members) - 1)]


def _tie(column: np.ndarray, other: np.ndarray, size: int) -> tuple[np.ndarray, float, float]:
    """Each category's commonest value in another field, how often a category's rows agree, and the gain on chance."""
    width = int(other.max()) + 1
    pairs, counts = np.unique(column * width + other, return_counts=True)
    order = counts.argsort(kind="stable")
    modes = np.zeros(size, int)
    modes[pairs[order] // width] = pairs[order] % width
    totals = np.bincount(column, minlength=size)[pairs // width]
    accuracy = (counts * (counts - 1) / (totals - 1).clip(1)).sum() / max(1, counts[totals > 1].sum())
    chance = ((np.bincount(other) / len(other)) ** 2).sum()
    return modes, accuracy, accuracy * np.log(max(accuracy, 1e-9) / chance)


def _likeness(column: np.ndarray, others: np.ndarray, counts: np.ndarray, protection: Protection) -> np.ndarray:
    """A number for each category along which the other fields' means differ most. Rare categories get 0."""
    if not others.shape[1]:
        return np.zeros(len(counts))
    means, common = [], protection.is_common(column, len(counts))
    for other in others.T[-64:]:
        share = np.bincount(other) / len(other)
        rank = (share.cumsum() - share / 2 - 0.5)[other]
        means.append(np.bincount(column, rank, len(counts)) / (counts + SHRINKAGE) * common)
    return main_axis(np.stack(means, 1), counts)
