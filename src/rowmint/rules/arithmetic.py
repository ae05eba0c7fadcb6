"""Guessing at exact arithmetic between columns, from a few rows. The caller confirms each guess on all rows."""

from collections.abc import Iterator

import numpy as np

from rowmint.columns import Column
from rowmint.rules.expressions import OPERATORS, Arithmetic, Cell, Comparison, Fixed, Sign, Term
from rowmint.rules.grammar import quoted
from rowmint.rules.relations import Formula
from rowmint.schema import Values

ROWS = 48  # that weed out most guesses
NEIGHBOURS = 40  # the columns on either side of a result that its two operands are sought among
MAX_TERMS = 12
SHAPES: list[tuple[int, Sign]] = [(1, "+"), (1, "*"), (1, "/"), (100, "/")]  # result = factor * left (sign) right


def candidate_equations(columns: list[Column], probe: Values) -> Iterator[Formula]:
    columns = [column for column in columns if column.form.type == "number" and probe[column.name].nunique() > 2]
    if len(columns) < 2:
        return
    numbers = np.stack([probe[column.name].to_numpy(float, na_value=np.nan) for column in columns])
    yield from _multiples(columns, numbers)
    for factor, sign in SHAPES:
        yield from _triples(columns, numbers[:, :ROWS], factor, sign)
    yield from _long_sums(columns, numbers)


def _equation(result: Column, factor: float, first: Column, *rest: tuple[Sign, Column]) -> Formula:
    """result == factor * first, followed by each sign and column in turn."""
    term: Term = Cell(name=first.name)
    text = quoted(first.name)
    if factor != 1:
        term, text = Arithmetic(left=Fixed(constant=factor), sign="*", right=term), f"{factor:.7g} * {text}"
    for sign, column in rest:
        term = Arithmetic(left=term, sign=sign, right=Cell(name=column.name))
        text += f" {sign} {quoted(column.name)}"
    test = Comparison(left=Cell(name=result.name), order="==", right=term, slack=(result.precision or 0) / 2)
    return Formula(text=f"{quoted(result.name)} == {text}", test=test)


def _rounds_to(truth: np.ndarray, guess: np.ndarray, column: Column) -> np.ndarray:
    """True also where a value is missing."""
    return ~(np.abs(truth - guess) > (column.precision or 0) * 0.5001 + 1e-12 * np.abs(truth))


def _multiples(columns: list[Column], numbers: np.ndarray) -> Iterator[Formula]:
    """result = factor * source, for the least-squares factor rounded to as few digits as will do."""
    filled, known, some = np.nan_to_num(numbers), np.isfinite(numbers).astype(float), numbers[:, :ROWS]
    with np.errstate(all="ignore"):
        factors = np.nan_to_num((filled @ filled.T) / (known @ (filled**2).T), posinf=0, neginf=0)
    np.fill_diagonal(factors, 0)
    for at, result in reversed(list(enumerate(columns))):
        far = np.abs(some[at] - factors[at, :, None] * some) > (result.precision or 0) + 1e-4 * np.abs(some[at])
        for source in np.flatnonzero(~far.any(1) & (factors[at] != 0)):
            if len(np.unique(numbers[at])) < len(np.unique(numbers[source])) / 4:
                continue  # so coarse a result would fit some factor by rounding alone
            for factor in (float(f"{factors[at, source]:.{digits}g}") for digits in range(1, 8)):
                if _rounds_to(numbers[at], factor * numbers[source], result).all():
                    yield _equation(result, factor, columns[source])
                    break


def _triples(columns: list[Column], numbers: np.ndarray, factor: int, sign: Sign) -> Iterator[Formula]:
    """A difference is a sum seen from another column."""
    for at, result in enumerate(columns):
        near = np.r_[max(0, at - NEIGHBOURS) : at, at + 1 : min(len(columns), at + NEIGHBOURS + 1)]
        pairs = near[:, None] != near if sign == "/" else near[:, None] < near
        left, right = (near[each] for each in np.nonzero(pairs))
        # The result's largest values go first, since they rule out the most pairs.
        for rows in np.split(np.argsort(-np.abs(numbers[at])), [2, 8]):
            part = numbers[:, rows]
            with np.errstate(all="ignore"):
                fits = _rounds_to(part[at], OPERATORS[sign](factor * part[left], part[right]), result).all(1)
            left, right = left[fits], right[fits]
        for one, other in zip(left[:20], right[:20]):
            yield _equation(result, factor, columns[one], (sign, columns[other]))


def _long_sums(columns: list[Column], numbers: np.ndarray) -> Iterator[Formula]:
    """Sums and differences of three or more columns: a column that earlier ones give with weights of 1 and -1."""
    usable = np.flatnonzero(np.isfinite(numbers).mean(1) > 0.7)
    whole = numbers[usable][:, np.isfinite(numbers[usable]).all(0)].T
    if len(whole) < 2 * len(usable) or len(usable) < 4:
        return
    lengths = np.linalg.norm(whole, axis=0) + 1e-300
    triangle = np.asarray(np.linalg.qr(whole / lengths, "r"))
    dependent = np.abs(triangle.diagonal()) < 1e-9
    for at in np.flatnonzero(dependent)[:50]:
        earlier = np.flatnonzero(~dependent[:at])
        weights = np.linalg.lstsq(triangle[:, earlier], triangle[:, at])[0] * lengths[at] / lengths[earlier]
        # The columns of one side add up to those of the other, and the total is the last of the shorter side.
        sides = [[columns[each] for each in usable[earlier][weights.round() == side]] for side in (-1, 1)]
        sides[0].append(columns[usable[at]])
        (*taken, total), added = sorted(sides, key=len) if sides[1] else sides
        if added and 3 < len(added) + len(taken) + 1 <= MAX_TERMS:
            rest: list[tuple[Sign, Column]] = [("+", each) for each in added[1:]]
            yield _equation(total, 1, added[0], *rest, *(("-", each) for each in taken))
