"""Would an analyst who runs a regression on the synthetic table get the real table's answers?"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

from rowmint.evaluation.findings import WARN_ONLY, Evidence, Figure, Undefined, severity
from rowmint.evaluation.giveaway import giveaways
from rowmint.evaluation.metrics import evenly_spaced
from rowmint.evaluation.regression import Z_95, Estimates, interval_overlap, regress
from rowmint.evaluation.rows import Rows
from rowmint.evaluation.tables import Tables
from rowmint.evaluation.variables import Categorical

ROWS, COLUMNS, OUTCOMES = 20_000, 30, 4
LEVELS = 4  # of a category that get a term, beside the commonest
TERM_PEOPLE = 20  # that a flag needs on either side
PEOPLE_PER_TERM = 10  # the usual rule against overfitting
TAIL = 0.01  # numbers are clipped by so much at each end, so that a few extreme people decide nothing
CLEAR = 3  # standard errors from 0
TOLERANCE = 0.2  # in a large table every difference is significant, so one must also be this share of the effect
NEGLIGIBLE = 0.03  # and this large, in standard deviations of the outcome or in log odds
BLATANT = 4  # standard errors of a difference, from which one effect alone may warn


@dataclass
class Term:
    """A number in real standard deviations, or a flag for one value."""

    at: int  # of the variable
    label: str
    flagged: float | None = None  # the value; NaN flags missing ones
    limits: tuple[float, float] = (0, 0)
    mean: float = 0
    deviation: float = 1

    def of(self, rows: Rows) -> np.ndarray:
        numbers = rows.numbers[:ROWS, self.at]
        if self.flagged is None:
            return np.nan_to_num((numbers.clip(*self.limits) - self.mean) / self.deviation)
        return (np.isnan(numbers) if np.isnan(self.flagged) else numbers == self.flagged).astype(float)


class Regression:
    """One column on the others, with terms that the real table alone decides."""

    def __init__(self, tables: Tables, outcome: Term, terms: list[Term]) -> None:
        self.tables, self.outcome, self.terms = tables, outcome, terms
        self.is_logistic = outcome.flagged is not None
        self.real, self.fake = self._estimates(tables.real), self._estimates(tables.fake)
        self.unseen = tables.holdout and self._estimates(tables.holdout)

    def _estimates(self, rows: Rows) -> Estimates:
        known = ~np.isnan(rows.numbers[:ROWS, self.outcome.at])
        terms = np.stack([term.of(rows) for term in self.terms], 1)[known]
        return regress(terms, self.outcome.of(rows)[known], rows.person[:ROWS][known], self.is_logistic)

    def compare(self, rows: Rows) -> "Comparison":
        real, other = self.real, self.unseen if self.unseen and rows is self.tables.holdout else self.fake
        # Its errors are held near those of as many real people, so that vague estimates earn little allowance.
        expected = real.errors * np.sqrt(self.tables.real.effective_size(ROWS) / rows.effective_size(ROWS))
        errors = real.errors.clip(1e-12), other.errors.clip(expected, 2 * expected)
        sizes = np.abs(real.coefficients), np.abs(other.coefficients)
        difference = np.abs(other.coefficients - real.coefficients)
        return Comparison(
            is_clear=(sizes[0] > CLEAR * errors[0]) | (sizes[1] > CLEAR * np.maximum(errors[1], other.errors)),
            distance=np.where(difference > NEGLIGIBLE, difference / np.hypot(*errors), 0),
            change=difference / np.maximum(*sizes).clip(1e-12),
            overlap=interval_overlap(real, other),
        )


@dataclass
class Comparison:
    """By term, another table's effects against the real ones."""

    is_clear: np.ndarray  # in either table, so that an invented effect counts as a lost one does
    distance: np.ndarray  # in standard errors
    change: np.ndarray  # as a share of the larger of the two
    overlap: np.ndarray

    @property
    def is_changed(self) -> np.ndarray:
        return self.is_clear & (self.distance > Z_95) & (self.change > TOLERANCE)


class Effects(Evidence):
    def __init__(self, tables: Tables) -> None:
        super().__init__()
        self.tables = tables
        self.regressions = list(self._regressions())
        pair = tables.fake, tables.holdout, tables.no_holdout
        meaning = "Share of the clear regression coefficients that are the real ones, within noise or a fifth"
        self.figures["effects_kept"] = Figure.measure("Effects kept", meaning, self._kept, *pair)
        meaning = "Mean overlap of their 95% intervals with the real ones; a second sample of equal size scores 0.7"
        self.figures["interval_overlap"] = Figure.measure("Interval overlap", meaning, self._overlap, *pair)
        if self.figures["effects_kept"].value is not None:
            self._judge()

    def to_list(self) -> list[dict[str, Any]]:
        listed = []
        for each in self.regressions:
            sides, is_changed = {"real": each.real, "synthetic": each.fake}, each.compare(self.tables.fake).is_changed
            for at, term in enumerate(each.terms):
                names = {"outcome": each.outcome.label, "model": "logistic" if each.is_logistic else "linear"}
                estimates = {
                    role: {"coefficient": float(side.coefficients[at]), "interval": side.intervals[:, at].tolist()}
                    for role, side in sides.items()
                }
                listed.append(names | {"term": term.label, **estimates, "changed": bool(is_changed[at])})
        return listed

    def _regressions(self) -> Iterator[Regression]:
        """Of the target, and of the columns that depend most on the rest."""
        tables = self.tables
        target = [] if tables.target is None else [tables.target]
        outcomes = list(dict.fromkeys([*target, *tables.predictable]))[:OUTCOMES]
        columns = dict.fromkeys([*outcomes, *evenly_spaced(len(tables.variables), COLUMNS).tolist()])
        terms = {at: _terms(tables, at) for at in columns}
        for at in outcomes:
            known = ~np.isnan(tables.real.numbers[:ROWS, at])
            if not self._has_people(outcome := terms[at][0], known):
                continue
            left_out = [at, *giveaways(tables, at, terms)]  # beside such a column nothing else has an effect
            others = [term for each in terms if each not in left_out for term in terms[each]]
            others = [term for term in others if self._has_people(term, known)]
            if others := others[: self._people(known) // PEOPLE_PER_TERM]:
                yield Regression(tables, outcome, others)

    def _people(self, rows: np.ndarray) -> int:
        return int(np.count_nonzero(np.bincount(self.tables.real.person[:ROWS][rows])))

    def _has_people(self, term: Term, rows: np.ndarray) -> bool:
        """Whether, among some real rows, enough people are on either side of a flag, or have a number."""
        values = term.of(self.tables.real)
        sides = [values != 0] if term.flagged is None else [values == 0, values == 1]
        return all(self._people(rows & side) >= max(TERM_PEOPLE, self.tables.plan.min_holders) for side in sides)

    def _comparisons(self, rows: Rows) -> list[Comparison]:
        comparisons = [each.compare(rows) for each in self.regressions]
        if not any(each.is_clear.any() for each in comparisons):
            raise Undefined("No column has a clear effect on another.")
        return comparisons

    def _counts(self, rows: Rows) -> tuple[int, int]:
        """Of the changed effects and the clear ones."""
        changed, clear = np.sum([(each.is_changed.sum(), each.is_clear.sum()) for each in self._comparisons(rows)], 0)
        return int(changed), int(clear)

    def _kept(self, rows: Rows) -> float:
        changed, clear = self._counts(rows)
        return 1 - changed / clear

    def _overlap(self, rows: Rows) -> float:
        return float(np.concatenate([each.overlap[each.is_clear] for each in self._comparisons(rows)]).mean())

    def _judge(self) -> None:
        changed, clear = self._counts(self.tables.fake)
        if not changed:
            return
        distance, regression, at, change = max(
            (
                (comparison.distance[at], regression, at, comparison.change[at])
                for regression, comparison in zip(self.regressions, self._comparisons(self.tables.fake))
                for at in np.flatnonzero(comparison.is_changed)
            ),
            key=lambda each: each[0] * each[3],
        )
        at_least = stats.binomtest(changed, clear).proportion_ci().low
        alone = min(WARN_ONLY, distance / BLATANT, 2 * change)  # it must also have changed by half
        ours, theirs = regression.real.coefficients[at], regression.fake.coefficients[at]
        text = (
            f"regressions on it change {changed} of {clear} clear effects, above all that of "
            f"'{regression.terms[at].label}' on '{regression.outcome.label}' ({theirs:.2f}, against {ours:.2f})"
        )
        self.faults.append((max(alone, severity(at_least, 0.2, 0.5)), text))


def _terms(tables: Tables, at: int) -> list[Term]:
    """Those of one column. The first stands for the column when it is the outcome."""
    variable, numbers = tables.variables[at], tables.real.numbers[:ROWS, at]
    name, present = str(variable.name), numbers[~np.isnan(numbers)]
    distinct, terms = np.unique(present), []
    if isinstance(variable, Categorical):
        codes = variable.commonest[1 : LEVELS + 1]
        if len(variable.commonest) == 2:  # as in R, the later of two is flagged: 1, true or yes
            codes = variable.commonest[[np.argmax(tables.labels(variable.column, variable.commonest))]]
        codes = codes[tables.is_showable(variable.column)[codes]]
        labels = tables.labels(variable.column, codes)
        terms = [Term(at, f"{name} = {label}", code) for code, label in zip(codes, labels)]
    elif len(distinct) == 2:
        (label,) = tables.labels(variable.column, tables.real.codes[variable.name][[np.nanargmax(numbers)]])
        terms = [Term(at, f"{name} = {label}", distinct[1])]
    elif len(distinct) > 2:
        low, high = np.quantile(present, [TAIL, 1 - TAIL])
        clipped = present.clip(low, high)
        terms = [Term(at, name, None, (low, high), clipped.mean(), clipped.std())] if low < high else []
    return [*terms, Term(at, f"{name} is missing", np.nan)]
