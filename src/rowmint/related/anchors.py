"""What a quantity is best told from: its last value, another column, or a sum such as a balance plus an amount.

Trees only ever give values that they have seen. Drawing the offset from an anchor lets a value move smoothly, and keeps
an exact relation exact. The anchor is the one whose offsets have the least entropy.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from rowmint.privacy import Protection
from rowmint.related.arrays import WithArrays
from rowmint.related.past import Operand, Rows
from rowmint.related.variables import Variable

PROBE_ROWS = 2000
NEARBY = 12  # variables that are tried as terms: so many of the row's own, and so many of its owner's
STARTS, MAX_ADDITIONS = 3, 3
MIN_GAIN, MIN_TERM_GAIN = 0.6, 0.15  # nats: over no anchor, which keeps the values' own shape; and for each addition
WINDOW = 5  # neighbours on either side that a rare value's density is measured over
OFTEN = 0.25  # the share of rows with the very same offset from which that is a relation and no coincidence
CARRIED = 0.8  # the share of rows that must repeat another variable's last value
MAX_SIGN_CODES = 32
WEIGHTS, MIXING_COST = np.array([1, 0.75, 0.5]), 0.1  # a mixture gains about that much from noise alone


class Term(WithArrays):
    operand: Operand
    variable: int
    weight: float = 1
    signed_by: int | None = None  # a category, such as debit or credit
    signs: list[float] = []  # for each of its codes, and last for a missing one
    optional: bool = False  # counts as 0 where it is missing, as a blank debit does

    def value(self, rows: Rows) -> np.ndarray:
        value = self.weight * rows.operand(self.operand, self.variable)
        if self.signed_by is not None:
            value = value * np.array(self.signs)[np.fmin(rows.now[:, self.signed_by], len(self.signs) - 1).astype(int)]
        return np.nan_to_num(value) if self.optional else value

    def text(self, variables: Sequence[Variable]) -> str:
        name = variables[self.variable].text
        name = name if self.operand == "now" else f"last {name}"
        factor = "" if abs(self.weight) == 1 else f"{abs(self.weight):g} * "
        signed = "" if self.signed_by is None else f" signed by {variables[self.signed_by].text}"
        return f"{'+' if self.weight > 0 else '-'} {factor}{name}{signed}"


class Anchor(WithArrays):
    terms: list[Term]
    weight: float = 1  # the share of rows that follow it, where the others start afresh, as tenure does in a new job
    exact: float | None = None  # the offset that many rows have, if that is a relation
    share: float = 0  # of the rows that have it

    @property
    def is_running_total(self) -> bool:
        return self.exact == 0 and any(term.optional for term in self.terms)

    @property
    def is_relation(self) -> bool:
        """Between neighbouring rows, and exact in enough of them to be listed."""
        looks_back = any(term.operand != "now" for term in self.terms)
        return looks_back and self.share >= (0.5 if self.is_running_total else 1)

    def value(self, rows: Rows, variable: Variable) -> np.ndarray:
        return variable.rounded(_sum(self.terms, rows))

    def value_if(self, at: int, value: float, rows: Rows) -> np.ndarray:
        now = rows.now.copy()
        now[:, at] = value
        return _sum(self.terms, replace(rows, now=now))

    def is_followed(self, cells: np.ndarray, anchors: np.ndarray, variable: Variable) -> np.ndarray:
        """Which real values are better told as offsets than afresh."""
        followed = ~np.isnan(cells - anchors)
        if self.weight < 1 and self.exact is None:
            values, offsets = cells[followed], variable.rounded(cells - anchors)[followed]
            gains = _surprise(values, variable.grain) - _surprise(offsets, variable.grain)
            noise = np.random.default_rng(0).logistic(size=len(gains))
            followed[followed] = gains + np.log(self.weight / (1 - self.weight)) > noise
        return followed

    def text(self, at: int, variables: Sequence[Variable]) -> str:
        terms = " ".join(term.text(variables) for term in self.terms).removeprefix("+ ")
        constant = f" {'+' if self.exact > 0 else '-'} {abs(self.exact):g}" if self.exact else ""
        return f"{variables[at].text} == {terms}{constant}" + f" (in {self.share:.0%} of rows)" * (self.share < 1)


def find_anchor(
    at: int,
    rows: Rows,
    variables: Sequence[Variable],
    own: int,
    protection: Protection,
    terms: list[Term] | None = None,
) -> Anchor | None:
    """A variable's anchor, if it gains from one or its `terms` are given. The rows' own variables start at `own`."""
    variable, present = variables[at], np.flatnonzero(~np.isnan(rows.now[:, at]))
    if variable.pieces is None or protection.rows(present).people(len(present)) < max(2, protection.min_holders):
        return None
    probe = rows.take(np.random.default_rng(0).permutation(present)[:PROBE_ROWS])
    if (anchor := Anchor(terms=terms) if terms else _search(at, probe, variables, own)) is None:
        return None
    offsets = variable.rounded(rows.now[:, at] - anchor.value(rows, variable))
    distinct, counts = np.unique(offsets[~np.isnan(offsets)], return_counts=True)
    if not len(counts):
        return None
    commonest = distinct[counts.argmax()] if variable.decimals is not None else np.nanmedian(offsets).round(6)
    matches = variable.same(offsets, commonest)
    share = matches.sum() / counts.sum()
    if share >= (OFTEN if len(anchor.terms) > 1 else 1) and protection.has_enough(matches):
        anchor.exact, anchor.share = float(commonest), 1 if share == 1 else min(0.99, round(float(share), 2))
    return anchor


def change_of(at: int, weight: float) -> list[Term]:
    return [Term(operand="now", variable=at, weight=weight), Term(operand="last", variable=at, weight=-weight)]


def _search(at: int, probe: Rows, variables: Sequence[Variable], own: int) -> Anchor | None:
    """Greedily, from each of the best few single terms."""
    variable, cells = variables[at], probe.now[:, at]
    unanchored = _surprise(cells, variable.grain)

    def gains(terms: list[Term]) -> np.ndarray:
        offsets = variable.rounded(cells - _sum(terms, probe))
        gain, known = np.zeros(len(cells)), ~np.isnan(offsets)
        gain[known] = unanchored[known] - _surprise(offsets[known], variable.grain)
        return gain

    def gain(terms: list[Term]) -> float:
        return _mixed(gains(terms))[0]

    nearby = [*range(own)[-NEARBY:], *range(own, at)[:1], *range(own + 1, at)[-NEARBY:]]
    alike = [other for other in nearby if variables[other].unit == variable.unit]
    last = Term(operand="same day" if variable.part == "clock" else "last", variable=at)
    beside = [Term(operand="now", variable=other) for other in alike]
    around = [other for other in range(max(own, at - NEARBY), len(variables))[: 2 * NEARBY] if other != at]
    # A period often starts where the last one ended.
    carried = [Term(operand="last", variable=other) for other in around if variables[other].unit == variable.unit]
    carried = [term for term in carried if variable.same(term.value(probe), cells).mean() > CARRIED]
    starts = sorted(([term] for term in [last, *beside, *carried]), key=gain, reverse=True)[:STARTS]
    found = []
    for terms in starts:
        additions, best = list(_additions(terms[0], alike, at, probe, variables, own)), gain(terms)
        for _ in range(MAX_ADDITIONS * bool(additions)):
            scores = [gain(terms + addition) for addition in additions]
            if max(scores) < best + MIN_TERM_GAIN:
                break
            terms, best = terms + additions[int(np.argmax(np.array(scores) > max(scores) - 0.03))], max(scores)
        found.append((best - MIN_TERM_GAIN * len(terms) / 2, terms))
    # A value that mostly stays as it was needs no anchor for that, so the rows where it moves must gain too.
    terms, moves = max(found, key=lambda each: each[0])[1], cells != probe.last[:, at]
    applies = ~np.isnan(_sum(terms, probe))
    if all(rows.any() and _mixed(gains(terms)[rows])[0] >= MIN_GAIN for rows in (applies, applies & moves)):
        return Anchor(terms=terms, weight=_mixed(gains(terms)[applies])[1])
    return None


def _mixed(gains: np.ndarray) -> tuple[float, float]:
    """The mean gain if only some of the rows follow the anchor, and the best share of such rows."""
    likelihoods = np.log(1 - WEIGHTS[:, None] + WEIGHTS[:, None] * np.exp(gains)).mean(1) - MIXING_COST * (WEIGHTS < 1)
    return float(likelihoods.max()), float(WEIGHTS[likelihoods.argmax()])


def _additions(
    start: Term, alike: list[int], at: int, probe: Rows, variables: Sequence[Variable], own: int
) -> Iterator[list[Term]]:
    runs_on = start.operand == "last" and start.variable == at
    for other in alike:
        for sign in (1, -1):
            if variables[at].unit == "number" and other != start.variable:
                yield [Term(operand="now", variable=other, weight=sign, optional=runs_on)]
            if runs_on and other >= own:
                yield change_of(other, sign)
        if runs_on and other >= own:
            yield from _signed(other, at, probe, variables)


def _signed(amount: int, at: int, probe: Rows, variables: Sequence[Variable]) -> Iterator[list[Term]]:
    """Where a variable moves by an amount, the amount with the sign that each code of some category mostly gives it."""
    change = probe.now[:, at] - probe.last[:, at]
    matches = variables[at].same(np.abs(change), np.abs(probe.now[:, amount])) & (change != 0)
    if matches.mean() < OFTEN:
        return
    signs = np.sign(change * probe.now[:, amount])[matches]
    for other, variable in sorted(enumerate(variables[:at]), key=lambda each: (each[1].column is None, each[1].size)):
        size = variable.size or (2 if set(np.unique(probe.now[:, other])) == {0, 1} else 0)
        if 1 < size <= MAX_SIGN_CODES:
            votes = np.bincount(np.fmin(probe.now[matches, other], size).astype(int), signs, size + 1)
            by_code = np.where(votes == 0, np.sign(signs.sum()), np.sign(votes)).tolist()
            yield [Term(operand="now", variable=amount, signed_by=other, signs=by_code, optional=True)]


def _sum(terms: list[Term], rows: Rows) -> np.ndarray:
    return np.sum([term.value(rows) for term in terms], axis=0)


def _surprise(numbers: np.ndarray, grain: float) -> np.ndarray:
    """Minus the log of each number's probability: its share if it is frequent, or else by its neighbours' spacing."""
    if not len(numbers):
        return numbers
    ordered = np.sort(np.round(numbers / grain))
    first, end = (ordered.searchsorted(np.round(numbers / grain), side) for side in ("left", "right"))
    low, high = (first - WINDOW).clip(0), (end - 1 + WINDOW).clip(max=len(ordered) - 1)
    spread_out = (high - low + 1) / (ordered[high] - ordered[low] + 1)
    return -np.log(np.where(end - first >= WINDOW, end - first, np.minimum(spread_out, WINDOW)) / len(numbers))
