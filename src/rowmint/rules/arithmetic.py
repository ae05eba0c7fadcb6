"""Guessing at exact arithmetic between columns, from a few rows. The caller confirms each guess on all rows."""

from collections.abc import Iterator

import numpy as np

from rowmint.columns import Column
from rowmint.rules.expressions import OPERATORS, Arithmetic, Cell, Comparison, Fixed, Sign, Term
from rowmint.rules.grammar import quoted
from rowmint.rules.relations import Formula
from rowmint.schema import Values

ROWS = 48  # that weed out triples
NEIGHBOURS = 40  # in a wide table, the columns on either side of a result that its two operands are sought among
MAX_TERMS = 12


def candidate_equations(columns: list[Column], probe: Values) -> Iterator[Formula]:
    columns = [column for column in columns if column.form.type == "number" and probe[column.name].nunique() > 2]
    if len(columns) < 2:
        return
    numbers = np.stack([probe[column.name].to_numpy(float, na_value=np.nan) for column in columns])
    yield from _multiples(columns, numbers)
    shapes: list[tuple[Sign, int]] = [("+", 1), ("*", 1), ("/", 1), ("/", 100)]
    for sign, factor in shapes:
        yield from _triples(columns, numbers[:, :ROWS], sign, factor)
    yield from _long_sums(columns, numbers)


def _equation(result: Column, term: Term, text: str) -> Formula:
    test = Comparison(left=Cell(name=result.name), order="==", right=term, slack=(result.precision or 0) / 2)
    return Formula(text=f"{quoted(result.name)} == {text}", test=test)


def _near(truth: np.ndarray, guess: np.ndarray, column: Column) -> np.ndarray:
    """Missing values are near anything."""
    return ~(np.abs(truth - guess) > (column.precision or 0) * 0.5001 + 1e-12 * np.abs(truth))


def _multiples(columns: list[Column], numbers: np.ndarray) -> Iterator[Formula]:
    """result = factor * source, for a factor of few digits."""
    filled, known = np.nan_to_num(numbers), np.isfinite(numbers).astype(float)
    with np.errstate(all="ignore"):
        factors = (filled @ filled.T) / (known @ (filled**2).T)
    for at, result in reversed(list(enumerate(columns))):
        rough = np.abs(numbers[at, :ROWS] - factors[at, :, None] * numbers[:, :ROWS])
        fits = ~(rough > (result.precision or 0) + 1e-4 * np.abs(numbers[at, :ROWS])).any(1) & np.isfinite(factors[at])
        for source in np.flatnonzero(fits & (np.arange(len(columns)) != at)):
            rounded = (float(f"{factors[at, source]:.{digits}g}") for digits in range(1, 8))
            if factor := next(
                (each for each in rounded if _near(numbers[at], each * numbers[source], result).all()), 0
            ):
                term = Arithmetic(left=Fixed(constant=factor), sign="*", right=Cell(name=columns[source].name))
                yield _equation(result, term, f"{factor:.7g} * " * (factor != 1) + quoted(columns[source].name))


def _triples(columns: list[Column], numbers: np.ndarray, sign: Sign, factor: int) -> Iterator[Formula]:
    """result = factor * left (sign) right. A difference is a sum seen from another column."""
    for at, result in enumerate(columns):
        near = np.array(
            [each for each in range(max(0, at - NEIGHBOURS), min(len(columns), at + NEIGHBOURS + 1)) if each != at]
        )
        left, right = near[
            np.array(np.nonzero(~np.eye(len(near), dtype=bool)) if sign == "/" else np.triu_indices(len(near), 1))
        ]
        for rows in np.split(np.argsort(-np.abs(numbers[at])), [2, 8]):
            part = numbers[:, rows]
            with np.errstate(all="ignore"):
                fits = _near(part[at], OPERATORS[sign](factor * part[left], part[right]), result).all(1)
            left, right = left[fits], right[fits]
        for one, other in zip(left[:20], right[:20]):
            names = columns[one].name, columns[other].name
            first: Term = Cell(name=names[0])
            first = Arithmetic(left=Fixed(constant=factor), sign="*", right=first) if factor != 1 else first
            text = f"{factor} * " * (factor != 1) + f" {sign} ".join(map(quoted, names))
            yield _equation(result, Arithmetic(left=first, sign=sign, right=Cell(name=names[1])), text)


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
        signed = {usable[each]: round(weight) for each, weight in zip(earlier, weights) if abs(weight) > 0.5} | {
            usable[at]: -1
        }
        if not 3 < len(signed) <= MAX_TERMS or set(signed.values()) != {1, -1}:
            continue
        # The total is the column that stands alone on its side, or else the last.
        total = min(reversed(signed), key=lambda each: list(signed.values()).count(signed[each]) > 1)
        parts = sorted(
            ((-sign * signed[total], columns[each].name) for each, sign in signed.items() if each != total),
            key=lambda part: -part[0],
        )
        term: Term = Cell(name=parts[0][1])
        for sign, name in parts[1:]:
            term = Arithmetic(left=term, sign="+" if sign > 0 else "-", right=Cell(name=name))
        text = "".join(f" {'+' if sign > 0 else '-'} {quoted(name)}" for sign, name in parts)
        yield _equation(columns[total], term, text[3:])
