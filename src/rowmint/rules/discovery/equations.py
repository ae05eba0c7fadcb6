"""Equations: in all rows, and then under each of a few conditions."""

from itertools import chain, islice

import numpy as np

from rowmint.rules.discovery.arithmetic import Operand, arithmetic_guesses
from rowmint.rules.discovery.dates import date_guesses
from rowmint.rules.discovery.guess import Guess
from rowmint.rules.discovery.search import MIN_GUARD_ROWS, Search
from rowmint.rules.expressions import Comparison, Membership, Test, present
from rowmint.rules.relations.base import most_errors
from rowmint.rules.terms import Call, Cell

LOOSE = 1e-4  # the relative error that rounded factors may add up to
MAX_GUARDS = 40
GUARDED_COLUMNS = 400  # conditions times columns that are searched; it bounds the time on a wide table


def find_equations(search: Search) -> None:
    """A second equation for a column waits until the end, when it often turns out to follow from the others."""
    waiting = []
    for guess in chain(date_guesses(search), arithmetic_guesses(_operands(search))):
        if (guess.computes or guess.test.names[0]) in search.settled:
            waiting.append(guess)
        else:
            _try(guess, search)
    for guess in waiting:
        _try(guess, search)


def _try(guess: Guess, search: Search) -> None:
    names = guess.test.names
    if search.settled.issuperset(names) or any(set(each.names) == set(names) for each in search.relating(*names)):
        return
    if (formula := search.formula(guess.test, computes=guess.computes)) and not _is_implied(guess.test, search):
        search.add(formula)


def _is_implied(test: Comparison, search: Search) -> bool:
    """Whether scrambled rows keep it once they have been made to keep the equations found so far."""
    if not search.in_equations.issuperset(test.names):
        return False
    kept = present(test.names, search.scrambled)
    holds = test.model_copy(update={"relative_slack": LOOSE}).holds(search.scrambled)
    return bool(kept.any() and holds[kept].mean() > 0.9)


def find_guarded_equations(search: Search) -> None:
    operands, explained = _operands(search), search.in_equations | search.settled
    if all(each.column.name in explained for each in operands):
        return
    guards = (guard for guard in search.guards if guard[1].sum() >= MIN_GUARD_ROWS)
    for when, rows in islice(guards, min(MAX_GUARDS, GUARDED_COLUMNS // len(operands))):
        others = [each.among(rows) for each in operands if each.column.name not in when.names]
        for guess in arithmetic_guesses(others, thorough=False):
            names = guess.test.names
            if explained.issuperset(names) or names[0] in search.settled:
                continue
            wider = _widened(when, guess, search)
            meant = wider.holds(search.probe)
            if any(search.are_related(names[0], name, rows=meant) for name in names[1:]):
                continue
            if formula := search.formula(guess.test, wider, guess.computes):
                search.add(formula)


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
