"""Guesses at exact arithmetic between columns, from a few rows of which one or two may be wrong."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rowmint.columns import Column
from rowmint.rules.discovery.guess import FINE, Guess, relative_error
from rowmint.rules.expressions import Comparison
from rowmint.rules.relations.base import most_errors
from rowmint.rules.terms import Arithmetic, Fixed, Sign, Term

ROWS, MIN_ROWS = 48, 8  # pairs of rows that weed out most guesses
STAGES = [3, 10]  # how many of them are looked at before the guesses with two misses are dropped
NEIGHBOURS = 40  # the columns on either side of a result that its two operands are sought among
BEST = 5  # guesses that are followed up for one result and shape
SCREEN_ROWS = 1000
NO_FIT = 1e9  # for the logarithm of an operand of 0, which gives no result but 0
COARSE_STEPS = 20
MAX_DIGITS = 7  # of a factor
# result = factor * left^p * right^q. The first two are also tried on a wide table, and under conditions.
PRODUCTS = [(1, 1), (1, -1), (1, -2), (2, 1), (2, -1)]
POWERS = (2, 3, -1)
MAX_TERMS, MAX_DEPENDENT = 30, 50
EXACT = 1e-9  # of a column's deviation, what a sum with no rounding leaves
BLOCKS, MIN_BLOCK_ROWS = 5, 50  # that a long sum is sought in, since one typing error hides it
FEW_VALUES = 40  # a total with no more is a list price or the like, which its parts follow from
NARROW = 0.1  # of a part's spread. Drawn parts would seldom add up to a total that varies less, as 99.9 to 100.1 does


@dataclass
class Operand:
    column: Column
    term: Term
    numbers: np.ndarray  # (rows,) with NaN for no value

    def among(self, rows: np.ndarray) -> "Operand":
        return replace(self, numbers=self.numbers[rows])

    @cached_property
    def distinct(self) -> int:
        return len(np.unique(self.numbers[np.isfinite(self.numbers)]))

    @cached_property
    def spread(self) -> float:
        """The width of the middle half."""
        return float(np.ptp(np.nanquantile(self.numbers, [0.25, 0.75])))

    @cached_property
    def slack(self) -> np.ndarray:
        """(rows,) how far rounding may have moved each number. Anything rounds to a coarse one, so it has none."""
        step, axis = self.column.precision or 0, self.column.axis
        is_coarse = axis is not None and axis.high - axis.low <= COARSE_STEPS * step
        return step * (1e-6 if is_coarse else 0.5001) + relative_error(self.column) * np.abs(self.numbers)

    @property
    def is_year(self) -> bool:
        """Of a date. It is counted from no natural zero, so it can be added but not multiplied."""
        return self.column.form.type == "date"

    @property
    def is_rounded(self) -> bool:
        return (self.column.precision or 0) >= FINE

    @property
    def is_fine_scale(self) -> bool:
        """Whether it is rounded, but to so many values that a step or two is little."""
        return self.is_rounded and not self.is_year and self.distinct > FEW_VALUES

    def misses(self, guess: np.ndarray) -> int:
        return int((np.abs(self.numbers - guess) > self.slack).sum())


def arithmetic_guesses(operands: list[Operand], thorough: bool = True) -> Iterator[Guess]:
    """The simplest shapes first, since the first equation of some columns is the one that is kept."""
    varied = [each for each in operands if each.distinct > 2]
    with np.errstate(all="ignore"):
        guesses = [*_from_two_or_three(varied, thorough)] if len(varied) > 1 else []
        guesses += _long_sums([each for each in operands if each.distinct > 1], BLOCKS if thorough else 0)
        guesses += _rounded_sums([each for each in varied if each.is_fine_scale]) if thorough else []
    return iter(guesses)


def _from_two_or_three(operands: list[Operand], thorough: bool) -> Iterator[Guess]:
    """Constants cancel in the difference between two rows, and factors in the difference between their logarithms."""
    numbers = np.stack([each.numbers for each in operands])  # (operands, rows)
    changes = [each for at in range(len(operands)) if (each := Changes.of(at, operands, numbers))]
    shapes = PRODUCTS if thorough and len(operands) <= 4 * NEIGHBOURS else PRODUCTS[:2]
    yield from (guess for each in changes for guess in each.sums())
    yield from _likeliest_first(guess for each in reversed(changes) for guess in each.lines())
    yield from _likeliest_first(guess for each in reversed(changes) if thorough for guess in each.powers())
    yield from _likeliest_first(guess for shape in shapes for each in changes for guess in each.products(*shape))


def _rounded_sums(operands: list[Operand]) -> Iterator[Guess]:
    """total = left + right, where each of the three was rounded on its own to the same decimals."""
    for step in sorted({each.column.precision or 0 for each in operands}):
        alike = [each for each in operands if each.column.precision == step]
        numbers = np.stack([each.numbers for each in alike])
        for at, total in enumerate(alike if len(alike) > 2 else []):
            changes = Changes.of(at, alike, numbers)
            for left, right in changes.pairs(changes.plain, 2 * changes.plain_slack, 1, 1) if changes else []:
                misses = np.round((total.numbers - left.numbers - right.numbers) / step)
                below, exact, above = ((misses == each).sum() for each in (-1, 0, 1))
                if exact > below + above and 3 * min(below, above) > max(below, above):  # as rounding errs
                    added = Arithmetic(left=left.term, sign="+", right=right.term)
                    yield Guess(Comparison(left=total.term, order="==", right=added, slack=1.5 * step))


def _likeliest_first(guesses: Iterable[Guess]) -> list[Guess]:
    return sorted(guesses, key=lambda guess: guess.doubt)


@dataclass
class Changes:
    """How all operands differ within some pairs of rows, in which one of them, the result, is not 0."""

    at: int
    operands: list[Operand]
    plain: np.ndarray  # (operands, pairs), as is the next
    logs: np.ndarray
    plain_slack: np.ndarray  # (pairs,), as is the next
    log_slack: np.ndarray

    @classmethod
    def of(cls, at: int, operands: list[Operand], numbers: np.ndarray) -> "Changes | None":
        rows = np.flatnonzero(np.abs(numbers[at]) > 0)[: 2 * ROWS]
        if len(rows) < 2 * MIN_ROWS:
            return None
        pairs = rows[: len(rows) // 2 * 2].reshape(2, -1)
        # The result's largest changes go first, since they rule out the most guesses.
        pairs = pairs[:, np.argsort(-np.abs(np.subtract(*numbers[at, pairs])))]
        one, other, slack = numbers[:, pairs[0]], numbers[:, pairs[1]], operands[at].slack[pairs]
        logs = np.where(one * other == 0, NO_FIT, np.log(np.abs(one / other)))
        log_slack = -np.log1p(-slack / np.abs(numbers[at, pairs])).sum(0) + 1e-12
        return cls(at, operands, one - other, logs, slack.sum(0), log_slack)

    @property
    def result(self) -> Operand:
        return self.operands[self.at]

    def lines(self) -> Iterator[Guess]:
        """result = factor * source + constant"""
        slopes = _median(self.plain[self.at, : ROWS // 4] / self.plain[:, : ROWS // 4])
        misses = np.abs(self.plain[self.at] - slopes[:, None] * self.plain) > 3 * self.plain_slack
        for source in self._sources((misses.sum(1) <= 2) & (slopes != 0) & np.isfinite(slopes)):
            if not self.result.is_year:
                yield from _fitted(self.result, source.term, source.numbers, with_constant=True)

    def powers(self) -> Iterator[Guess]:
        """result = factor * source ^ power"""
        for power in POWERS:
            misses = np.abs(self.logs[self.at] - power * self.logs) > self.log_slack
            for source in self._sources(misses.sum(1) <= 2):
                if not (self.result.is_year or source.is_year):
                    yield from _fitted(self.result, _raised(source.term, power), source.numbers**power)

    def sums(self) -> Iterator[Guess]:
        """result = left + right + constant. A difference is a sum seen from another column."""
        for left, right in self.pairs(self.plain, self.plain_slack, 1, 1):
            yield from _sum(self.result, [(1, left), (1, right)])

    def products(self, p: int, q: int) -> Iterator[Guess]:
        for left, right in self.pairs(self.logs, self.log_slack, p, q):
            if any(each.is_year for each in (self.result, left, right)):
                continue
            term = Arithmetic(left=_raised(left.term, p), sign="*" if q > 0 else "/", right=_raised(right.term, abs(q)))
            yield from _fitted(self.result, term, left.numbers**p * right.numbers**q)

    def _sources(self, fits: np.ndarray) -> list[Operand]:
        """So coarse a result that it has a quarter of the source's values would fit some factor by rounding alone."""
        sources = [self.operands[at] for at in np.flatnonzero(fits) if at != self.at]
        return [each for each in sources if each.distinct <= 4 * self.result.distinct]

    def pairs(self, changes: np.ndarray, slack: np.ndarray, p: int, q: int) -> list[tuple[Operand, Operand]]:
        """The two operands whose changes, with these weights, add up to the result's in the most rows."""
        at, count = self.at, len(self.operands)
        near = np.r_[max(0, at - NEIGHBOURS) : at, at + 1 : min(count, at + NEIGHBOURS + 1)]
        left, right = (near[each] for each in np.nonzero(near[:, None] < near if p == q else near[:, None] != near))
        for rows in [*STAGES, None]:
            errors = np.abs(changes[at, :rows] - p * changes[left, :rows] - q * changes[right, :rows])
            kept = (errors > slack[:rows]).sum(1) <= (1 if rows else 2)
            left, right, errors = left[kept], right[kept], errors[kept]
        moves = [np.abs(changes[each]) > 0 for each in (at, left, right)]
        fits = np.min([((errors <= slack) & each).sum(1) for each in moves], 0)
        best = [each for each in np.argsort(-fits, kind="stable")[:BEST] if fits[each]]
        return [(self.operands[left[each]], self.operands[right[each]]) for each in best]


def _median(numbers: np.ndarray) -> np.ndarray:
    """Along the last axis, of those that are finite."""
    is_finite = np.isfinite(numbers)
    middle = (is_finite.sum(-1, keepdims=True) - 1).clip(0) // 2
    return np.take_along_axis(np.sort(np.where(is_finite, numbers, np.nan)), middle, -1)[..., 0]


def _raised(term: Term, power: int) -> Term:
    return term if power == 1 else Arithmetic(left=term, sign="^", right=Fixed(constant=power))


def _fitted(result: Operand, term: Term, numbers: np.ndarray, with_constant: bool = False) -> Iterator[Guess]:
    """result = factor * term + constant, with as few digits in both as will do."""
    known = np.isfinite(numbers * result.numbers)
    x, y = numbers[known], result.numbers[known]
    if len(x) < 2 * MIN_ROWS or not _follows(y[:SCREEN_ROWS], x[:SCREEN_ROWS]):
        return
    for design in [x[:, None], np.c_[x, np.ones(len(x))]][: 1 + with_constant]:
        weights = np.linalg.lstsq(design, y)[0]
        for _ in range(3):  # fit again without the worst rows
            errors = np.abs(y - design @ weights)
            fitting = errors <= np.quantile(errors, 0.95)
            weights = np.linalg.lstsq(design[fitting], y[fitting])[0]
        options = []
        for digits in range(1, MAX_DIGITS + 1):
            factor = float(f"{weights[0]:.{digits}g}")
            constant = _constant(result, factor * numbers) if len(weights) > 1 else 0
            options.append((result.misses(factor * numbers + constant), digits, factor, constant))
        misses, digits, factor, constant = min(options)
        if factor and misses <= most_errors(len(x)):
            guess = Guess.of(result.column, result.term, _plus(_times(factor, term), constant))
            used = (np.abs(result.numbers - factor * numbers - constant) / result.slack)[known & (numbers != 0)]
            rounding = np.quantile(np.nan_to_num(used), 0.9) * result.is_rounded
            # An equation may hold when solved for any of its columns. The true form is exact, or else has the
            # shortest factor, or else shows its rounding.
            yield guess._replace(doubt=(misses, 0, 0) if rounding < FINE else (misses, digits, -round(rounding, 1)))


def _follows(y: np.ndarray, x: np.ndarray) -> bool:
    """Whether one rises or falls with the other in nearly all rows that it changes in."""
    steps = np.sign(np.diff(y[x.argsort(kind="stable")]))
    return min((steps > 0).sum(), (steps < 0).sum()) <= 2 + 4 * most_errors(len(x)) and bool(steps.any())


def _constant(result: Operand, rest: np.ndarray) -> float:
    """What the result has beyond the rest, with as few digits as will do."""
    usual = float(np.nan_to_num(_median(result.numbers - rest)))
    options = [0, *(float(f"{usual:.{digits}g}") for digits in range(1, MAX_DIGITS + 1))]
    return min(options, key=lambda constant: result.misses(rest + constant))


def _times(factor: float, term: Term) -> Term:
    """The factor goes before a product's first operand, so that it needs no parentheses."""
    if factor != 1 and isinstance(term, Arithmetic) and term.sign in "*/":
        return Arithmetic(left=_times(factor, term.left), sign=term.sign, right=term.right)
    return term if factor == 1 else Arithmetic(left=Fixed(constant=factor), sign="*", right=term)


def _plus(term: Term, constant: float) -> Term:
    match term:
        case Arithmetic(left=Fixed(constant=-1), sign="*", right=taken) if constant:
            return Arithmetic(left=Fixed(constant=constant), sign="-", right=taken)
    size = int(abs(constant)) if constant % 1 == 0 else abs(constant)
    return Arithmetic(left=term, sign="+" if constant > 0 else "-", right=Fixed(constant=size)) if constant else term


def _sum(total: Operand, parts: Sequence[tuple[float, Operand]]) -> Iterator[Guess]:
    """total = the weighted parts + constant. It is computed from them, unless it has few values or hardly varies."""
    finest = max((part for _, part in parts), key=lambda part: part.distinct)
    is_plain = all(abs(weight) == 1 for weight, _ in parts)
    computes = None
    if is_plain and total.distinct <= FEW_VALUES and total.distinct < finest.distinct:
        sign = next(weight for weight, part in parts if part is finest)
        parts = [(sign, total), *((-sign * weight, part) for weight, part in parts if part is not finest)]
        total = finest
    elif is_plain and not finest.is_year and total.spread < NARROW * finest.spread:
        computes = finest.column.name
    parts = sorted(parts, key=lambda part: part[0] < 0)
    is_mean = all(np.isclose(weight * len(parts), 1) for weight, _ in parts)
    term = parts[0][1].term if is_mean else _times(parts[0][0], parts[0][1].term)
    for weight, part in parts[1:]:
        sign_of_part: Sign = "+" if weight > 0 else "-"
        term = Arithmetic(left=term, sign=sign_of_part, right=_times(1 if is_mean else abs(weight), part.term))
    if is_mean:
        term = Arithmetic(left=term, sign="/", right=Fixed(constant=len(parts)))
    constant = _constant(total, np.sum([weight * part.numbers for weight, part in parts], 0))
    yield Guess.of(total.column, total.term, _plus(term, constant), computes)


def _long_sums(operands: list[Operand], blocks: int) -> Iterator[Guess]:
    usable = [each for each in operands if np.isfinite(each.numbers).mean() > 0.7]
    if len(usable) < 3:
        return
    numbers = np.stack([each.numbers for each in usable], 1)  # (rows, operands)
    whole, size = numbers[np.isfinite(numbers).all(1)], max(MIN_BLOCK_ROWS, 3 * len(usable))
    for rows in [whole, *(whole[at * size : (at + 1) * size] for at in range(blocks))]:
        if len(rows) >= 2 * len(usable):
            yield from _dependent(usable, rows - rows.mean(0))
    if blocks and len(whole) >= 2 * len(usable):  # a rounded mean shows only after its parts, and may stand before them
        yield from _dependent(usable[::-1], (whole - whole.mean(0))[:, ::-1])


def _dependent(operands: list[Operand], centred: np.ndarray) -> Iterator[Guess]:
    """Each column that earlier ones give but for rounding, with round weights. The QR decomposition shows which."""
    lengths = np.linalg.norm(centred, axis=0) + 1e-300
    triangle = np.asarray(np.linalg.qr(centred / lengths, "r"))
    rounding = np.array([each.column.precision or 0 for each in operands]) * 0.35 * len(centred) ** 0.5 / lengths
    residuals, rounding = np.abs(triangle.diagonal()), rounding.clip(EXACT, 0.05)
    is_exact, is_dependent = residuals < EXACT, residuals < rounding
    for at in np.flatnonzero(is_dependent)[:MAX_DEPENDENT]:
        # An exact sum may need a column that others nearly give, as minutes need the clock's reading and its hour.
        earlier = np.flatnonzero(~(is_exact if is_exact[at] else is_dependent)[:at])
        inverse = np.linalg.pinv(triangle[:, earlier])
        sizes = np.abs(inverse @ triangle[:, at])
        matters = sizes > min(0.01, 5 * residuals[at] + 1e-7)
        if not is_exact[at]:  # a term that rounding could make up for is only fitted to the rounding
            matters &= np.hypot(residuals[at], sizes / np.linalg.norm(inverse, axis=1)) > rounding[at]
        if not 2 <= matters.sum() < MAX_TERMS:
            continue
        earlier = earlier[matters]
        weights = np.linalg.lstsq(triangle[:, earlier], triangle[:, at])[0] * lengths[at] / lengths[earlier]
        is_mean = np.allclose(weights * len(weights), 1, rtol=0.02)
        rounded = [1 / len(weights) if is_mean else float(f"{each:.2g}") for each in weights]
        total, parts = operands[at], [(weight, operands[each]) for weight, each in zip(rounded, earlier)]
        added = [part for weight, part in parts if weight == 1]
        taken = [(-weight, part) for weight, part in parts if weight < 0 and weight % 1 == 0]
        # The total stood before its last part. A rounded column stays the result, since it cannot give a finer one.
        if is_exact[at] and len(added) == 1 and len(taken) == len(parts) - 1:
            total, parts = added[0], [*taken, (1.0, total)]
        if total.distinct > 2:
            yield from _sum(total, parts)
