"""A table as evidence of who its rows are about: which rows agree, and what headers and values hint at."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import rel_entr

from rowmint.privacy.entity import Name, Reveals

# A "label" is a phrase, such as a product's name. Dates are a "calendar" if they fill their range; a "time" is no date.
Hint = Reveals | Literal["identifier", "thing", "label", "sex", "date", "calendar", "time"]

TWINS = 6000  # pairs of rows that an agreement is measured on
FIXED = 0.9  # the agreement, beyond chance, of a column that stays the same; real registers have typing errors
EVIDENCE = 12  # nats; one agreement in 160,000 shows as much by chance
FEW = 30  # groups, one row of each of which would not show a column's shares
TELLING = 0.85  # a column on which two groups agree more often than this tells little
UNEXPLAINED = 0.5  # a column with no more of its variance left is a function of others


@dataclass(eq=False)
class Clue:
    """One column."""

    name: Name
    codes: np.ndarray  # for each row, the rank of its value among the distinct ones; -1 where it is missing
    hint: Hint | None = None
    is_quantity: bool = False
    is_code: bool = False  # its values look made to tell things apart
    is_opaque: bool = False  # they are long random tokens, which nobody would choose as the names of categories

    @cached_property
    def distinct(self) -> int:
        return int(self.codes.max()) + 1

    @cached_property
    def filled(self) -> int:
        return int((self.codes >= 0).sum())


class Agreement(NamedTuple):
    """Of twins, on one column."""

    kappa: float  # Cohen's: 0 at chance, and 1 if they always agree
    evidence: float  # nats by which that is less likely than chance


class Grouping:
    """The rows of a table, in groups that agree on some columns."""

    def __init__(self, basis: Sequence[Clue], table: Sequence[Clue]) -> None:
        self.basis, self.table = list(basis), table
        self.group = combined(basis)  # for each row; -1 where every column of the basis is missing
        self.sizes = np.bincount(self.group[self.group >= 0])

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def _by_group(self) -> np.ndarray:
        """The rows that have a group, sorted by it, and in random order within it."""
        rows = np.random.default_rng(0).permutation(np.flatnonzero(self.group >= 0))
        return rows[self.group[rows].argsort(kind="stable")]

    @cached_property
    def firsts(self) -> np.ndarray:
        """One row of each group."""
        return self._by_group[self.sizes.cumsum() - self.sizes]

    @cached_property
    def twins(self) -> np.ndarray:
        """Pairs of rows of one group, as (2, pairs). A large group gives hardly more of them than a small one."""
        place = np.arange(self.sizes.sum()) - np.repeat(self.sizes.cumsum() - self.sizes, self.sizes)
        later = np.flatnonzero((place > 0) & (place <= max(1, TWINS // max(1, (self.sizes > 1).sum()))))
        later = later[:: len(later) // TWINS + 1]
        return self._by_group[np.stack([later - 1, later])]

    @cached_property
    def agreement(self) -> dict[Clue, Agreement]:
        basis = set(self.basis)
        others = [clue for clue in self.table if clue not in basis]
        return dict(zip(others, self._agreements(others)))

    @cached_property
    def fixed(self) -> list[Clue]:
        """The columns that stay the same within a group."""
        return [clue for clue, each in self.agreement.items() if each.kappa >= FIXED and each.evidence >= EVIDENCE]

    @cached_property
    def facts(self) -> list[Clue]:
        """The fixed columns, less those that hardly vary or merely follow from the basis, as a charge from minutes."""
        telling = [clue for clue, chance in zip(self.fixed, self._chances(self.fixed)) if chance < TELLING]
        return [clue for clue in telling if not self.follows(clue, self.basis)]

    def follows(self, clue: Clue, sources: Sequence[Clue]) -> bool:
        """Whether, from group to group, a column is a smooth function of one measure or a linear one of several."""
        measures = [each for each in sources if each.is_quantity and each.hint not in ("person", "identifier")]
        rows = self._some_firsts[clue.codes[self._some_firsts] >= 0]
        if not measures or len(rows) < 3 * len(measures):
            return False
        ranks, inputs = clue.codes[rows].astype(float), np.stack([each.codes[rows] for each in measures])
        errors = [np.square(np.diff(ranks[each.argsort()])).mean() / 2 for each in inputs]  # of guessing by a neighbour
        design = np.c_[inputs.T, np.ones(len(rows))]
        errors.append(np.square(ranks - design @ np.linalg.lstsq(design, ranks)[0]).mean())
        return bool(min(errors) <= UNEXPLAINED * ranks.var())

    def varies(self, clue: Clue) -> bool:
        """Whether twins clearly differ in a column."""
        one, other = clue.codes[self.twins]
        differing = ((one != other) & (one >= 0) & (other >= 0)).sum()
        return differing >= 3 and self._agreements([clue])[0].kappa < 0.5

    def lies_within(self, other: "Grouping") -> bool:
        """Whether these groups are parts of another grouping's, and clearly more of them."""
        one, two = other.group[self.twins]
        both = (one >= 0) & (two >= 0)
        return len(self) >= 1.1 * len(other) and (one == two)[both].sum() >= FIXED * both.sum()

    def _chances(self, clues: Sequence[Clue]) -> np.ndarray:
        """For each column, how often two groups agree on it."""
        codes = np.sort(_codes_at(clues, self._some_firsts if len(self) >= FEW else self.twins[0]))
        places, is_filled = np.arange(codes.shape[1]), codes >= 0
        earlier_alike = places - np.maximum.accumulate(places * (np.diff(codes, prepend=-1) > 0), 1)
        alike = ((2 * earlier_alike + 1) * is_filled).sum(1)  # ordered pairs of cells, each cell with itself too
        return np.where(alike > 0, alike / is_filled.sum(1).clip(1) ** 2, 1)

    @property
    def _some_firsts(self) -> np.ndarray:
        return self.firsts[:: len(self) // TWINS + 1]

    def _agreements(self, clues: Sequence[Clue]) -> list[Agreement]:
        """A missing cell says nothing."""
        one, other = (_codes_at(clues, rows) for rows in self.twins)
        pairs, chance = ((one >= 0) & (other >= 0)).sum(1), self._chances(clues)
        observed = np.maximum(((one == other) & (one >= 0)).sum(1) / pairs.clip(1), chance)
        kappa = (observed - chance) / (1 - chance).clip(1e-12)
        divergence = rel_entr(observed, chance) + rel_entr(1 - observed, 1 - chance)  # Kullback-Leibler, of two coins
        return list(map(Agreement, kappa.tolist(), (pairs * divergence).tolist()))


def combined(clues: Sequence[Clue]) -> np.ndarray:
    """A number from 0 for each combination of values, and -1 where all are missing."""
    group = clues[0].codes
    for clue in clues[1:]:
        pairs = (group.astype(np.int64) + 1) * (clue.distinct + 1) + clue.codes + 1
        distinct, group = np.unique(pairs, return_inverse=True)
        group = group - (distinct[0] == 0)
    return group


def _codes_at(clues: Sequence[Clue], rows: np.ndarray) -> np.ndarray:
    """(columns, rows)"""
    return np.array([clue.codes[rows] for clue in clues], np.int32).reshape(len(clues), len(rows))


def chance_agreement(codes: np.ndarray) -> float:
    """How often two random rows have the same code. Missing (-1) counts as one more value."""
    return float(np.square(np.bincount(codes + 1) / len(codes)).sum())
