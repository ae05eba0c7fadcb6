"""Equations: in all rows, and then under each of a few conditions."""

from itertools import chain, islice

import numpy as np

from rowmint.columns import Name
from rowmint.rules.discovery.arithmetic import Operand, arithmetic_guesses
from rowmint.rules.discovery.dates import date_guesses
from rowmint.rules.discovery.guess import Guess
from rowmint.rules.discovery.search import MIN_GUARD_ROWS, Search, most_errors
from rowmint.rules.expressions import Membership, Test
from rowmint.rules.terms import Call, Cell

MAX_GUARDS = 40
GUARDED_COLUMNS = 400  # conditions times columns that are searched; it bounds the time on a wide table


def find_equations(search: Search) -> None:
    for guess in chain(date_guesses(search), arithmetic_guesses(_operands(search))):
        is_new = not search.settled.issuperset(guess.test.names) and not search.are_related(*guess.test.names)
        if is_new and (formula := search.formula(guess.test, computes=guess.computes)):
            search.add(formula)


def find_guarded_equations(search: Search) -> None:
    operands, explained = _operands(search), search.in_equations | search.settled
    if all(each.column.name in explained for each in operands):
        return
    covered: dict[frozenset[Name], np.ndarray] = {}  # by columns, the probe's rows that have an equation of them
    guards = (guard for guard in search.guards if guard[1].sum() >= MIN_GUARD_ROWS)
    for when, rows in islice(guards, min(MAX_GUARDS, GUARDED_COLUMNS // len(operands))):
        others = [each.among(rows) for each in operands if each.column.name not in when.names]
        for guess in arithmetic_guesses(others, thorough=False):
            names = frozenset(guess.test.names)
            is_covered = any(each <= names and (done & rows).any() for each, done in covered.items())
            if is_covered or names <= explained or guess.test.names[0] in search.settled:
                continue
            wider = _widened(when, guess, search)
            if formula := search.formula(guess.test, wider, guess.computes):
                search.add(formula)
                covered[names] = covered.get(names, False) | wider.holds(search.probe)


def _operands(search: Search) -> list[Operand]:
    """The numbers, and the year of each date."""
    operands = []
    for column in search.quantities:
        if column.form.type == "number":
            operands.append(Operand(column, Cell(name=column.name), search.numbers(column)))
        elif column.form.type == "date":
            year = Call.of("year", column)
            operands.append(Operand(column, year, year.value(search.probe).to_numpy(float, na_value=np.nan)))
    return operands


def _widened(when: Test, guess: Guess, search: Search) -> Test:
    """One class of a column, joined by the others in which the guess holds too."""
    if not isinstance(when, Membership) or when.negated:
        return when
    classes = search.classes[when.name]
    kept, broken = (
        np.bincount(classes.of_row, test.holds(search.values), len(classes.is_common))
        for test in (guess.test, guess.test.negation())
    )
    fits = (kept >= MIN_GUARD_ROWS) & (broken <= [most_errors(each) for each in kept]) & classes.is_common
    return classes.test(fits) if fits.any() else when
