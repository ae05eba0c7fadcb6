"""One large vocabulary. A network draws a group of like categories, and a member follows by its real frequency."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rowmint.columns import UNKNOWN, Field
from rowmint.engines.dataset import Dataset
from rowmint.engines.scores import MAX_PREDICTORS, first_component

MAX_CODES = 256  # of a category that a network sees whole; every drawn row pays for a softmax over them
NONE = -1  # in place of a partner, or of a category's code in it

MIN_GAIN = 0.1  # in nats; a weaker partner is ignored
MIN_ACCURACY = 0.85  # a partner that the category predicts this well is followed exactly
MEAN_SHRINKAGE = 5  # rows at 0 that each category's mean is averaged with

# Three kinds of cut share the `MAX_CODES` groups. A frequent category or a main partner code can take two cuts.
EVEN_GROUPS = MAX_CODES // 3
MAX_FREQUENT, MAX_MAIN_PARTNER_CODES = 43, 62
MIN_FREQUENT_SHARE = 1 / (4 * MAX_CODES)  # a rarer category has too few rows to be worth a group of its own


@dataclass(frozen=True)
class Groups:
    """Categories in a row, sorted so that neighbours go with the same values elsewhere, and cut into groups.

    The partner is another field that the category all but determines, as a zip code does its state.
    """

    members: np.ndarray  # (categories,) in sorted order, which the next three share
    counts: np.ndarray  # of rows
    group: np.ndarray
    partner_code: np.ndarray  # the commonest one, or NONE if too few people hold the pair
    partner: np.ndarray  # () a field, or NONE
    agreement: np.ndarray  # () the share of draws that follow the partner

    @classmethod
    def fit(cls, data: Dataset, at: int, fields: list[Field], n_context: int) -> "Groups":
        column, size = data.codes[:, at].astype(np.int64), fields[at].size
        counts = np.bincount(column, minlength=size)
        others = [other for other in range(len(fields)) if other != at and max(at, other) >= n_context]
        # A partner's code must stand first: it is given, or is of a smaller field.
        earlier = [other for other in others if other < n_context or (fields[other].size, other) < (size, at)]
        ties = {other: _Tie.of(column, data.codes[:, other], size) for other in earlier}
        closest = max(ties, key=lambda other: ties[other].gain, default=NONE)

        partner, agreement, partner_code = NONE, 1.0, np.zeros(size, int)
        if closest != NONE and (tie := ties[closest]).gain >= MIN_GAIN:
            agrees = data.codes[:, closest] == tie.modes[column]
            common = data.protection.rows(agrees).is_common(column[agrees], size)
            partner_code = np.where(common, tie.modes, NONE)
            if closest < n_context and fields[closest].size > MAX_CODES and common.any():
                # The network sees only this partner's groups, so even a loose tie to it has to be kept here.
                partner, agreement = closest, agrees[common[column]].mean()
            elif at >= n_context and tie.accuracy >= MIN_ACCURACY:
                partner = closest

        members = np.lexsort((np.arange(size), _similarity(data, column, others, counts), partner_code))
        counts, partner_code = counts[members], partner_code[members]
        return cls(members, counts, _cut(counts, partner_code), partner_code, np.array(partner), np.array(agreement))

    @cached_property
    def _position(self) -> np.ndarray:
        """(categories,) where each stands among the members."""
        return self.members.argsort()

    @cached_property
    def _mass(self) -> np.ndarray:
        return self.counts + 1e-9

    def field(self, whole: Field) -> Field:
        """The field that a network sees. A group goes by the name of its first member."""
        firsts = self.members[np.flatnonzero(np.diff(self.group, prepend=-1))]
        return Field(whole.name, len(firsts), lambda: np.array(whole.labels(), object)[firsts].tolist())

    def group_of(self, categories: np.ndarray) -> np.ndarray:
        return np.where(categories == UNKNOWN, UNKNOWN, self.group[self._position[categories]])

    def group_weights(self, weights: np.ndarray) -> np.ndarray:
        """(groups,): the mean over each group's rows of the categories' weights (categories,)."""
        return np.bincount(self.group, self._mass * weights[self.members]) / np.bincount(self.group, self._mass)

    def member_probabilities(self, probabilities: np.ndarray) -> np.ndarray:
        """From (rows, groups) to (rows, categories)."""
        within_group = self._mass / np.bincount(self.group, self._mass)[self.group]
        return probabilities[:, self.group[self._position]] * within_group[self._position].astype(np.float32)

    def draw_members(
        self, groups: np.ndarray, codes: np.ndarray, weights: np.ndarray | None, rng: np.random.Generator
    ) -> np.ndarray:
        """(rows,): a member for each row. It agrees with the partner if any does, and is of the row's group if it can.

        Members are sorted by group and by partner code, so each choice is an interval of their cumulative mass.
        """
        cumulative = np.r_[0, np.cumsum(self._mass * (1 if weights is None else weights[self.members]))]

        def interval(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
            return cumulative[np.stack([np.searchsorted(keys, wanted, side) for side in ("left", "right")])]

        def position(bounds: np.ndarray) -> np.ndarray:
            low, high = bounds
            after = np.searchsorted(cumulative, low + uniforms * (high - low), "right")
            return (after - 1).clip(max=len(self.members) - 1)

        uniforms = rng.random(len(groups))
        in_group = interval(self.group, groups)  # (2, rows)
        positions = position(in_group)
        if self.partner != NONE:
            agreeing = interval(self.partner_code, codes[:, self.partner])
            both = np.stack([np.maximum(in_group[0], agreeing[0]), np.minimum(in_group[1], agreeing[1])])
            follows = (self.partner_code[positions] != NONE) & (agreeing[0] < agreeing[1])
            if self.agreement < 1:
                follows &= rng.random(len(groups)) < self.agreement
            positions = np.where(follows, position(np.where(both[0] < both[1], both, agreeing)), positions)
        return self.members[positions]


class _Tie(NamedTuple):
    """How well a category predicts another field."""

    modes: np.ndarray  # (categories,) the other field's commonest code
    accuracy: float  # how often two rows of one category agree on the other field
    gain: float  # in nats, over how often any two rows do

    @classmethod
    def of(cls, column: np.ndarray, other: np.ndarray, size: int) -> "_Tie":
        width = int(other.max()) + 1
        pairs, counts = np.unique(column * width + other, return_counts=True)
        category, code = np.divmod(pairs, width)
        rising = counts.argsort(kind="stable")
        modes = np.zeros(size, int)
        modes[category[rising]] = code[rising]  # the last assignment wins
        totals = np.bincount(column, minlength=size)[category]
        accuracy = (counts * (counts - 1) / (totals - 1).clip(1)).sum() / max(1, counts[totals > 1].sum())
        baseline = ((np.bincount(other) / len(other)) ** 2).sum()
        return cls(modes, accuracy, accuracy * np.log(max(accuracy, 1e-9) / baseline))


def _similarity(data: Dataset, column: np.ndarray, others: list[int], counts: np.ndarray) -> np.ndarray:
    """(categories,): a number along which the other fields' mean ranks differ most. Rare categories get 0."""
    if not others:
        return np.zeros(len(counts))
    common, means = data.protection.is_common(column, len(counts)), []
    for at in others[-MAX_PREDICTORS:]:
        shares = np.bincount(data.codes[:, at]) / len(data)
        ranks = (shares.cumsum() - shares / 2 - 0.5)[data.codes[:, at]]
        means.append(np.bincount(column, ranks, len(counts)) / (counts + MEAN_SHRINKAGE) * common)
    return first_component(np.stack(means, 1), counts)


def _cut(counts: np.ndarray, partner_code: np.ndarray) -> np.ndarray:
    """(categories,): the group of each sorted member."""
    rows = counts.sum()
    at_even_shares = np.diff((counts.cumsum() - counts / 2) * EVEN_GROUPS // rows) > 0

    frequent = counts >= max(np.sort(counts)[-MAX_FREQUENT] + 1, MIN_FREQUENT_SHARE * rows)
    around_frequent = frequent[1:] | frequent[:-1]

    partner_rows = np.bincount(partner_code - NONE, counts)
    main = np.isin(partner_code - NONE, partner_rows.argsort()[::-1][:MAX_MAIN_PARTNER_CODES])
    between_partners = (np.diff(partner_code) != 0) & (main[1:] | main[:-1])
    return np.r_[0, (at_even_shares | around_frequent | between_partners).cumsum()]
