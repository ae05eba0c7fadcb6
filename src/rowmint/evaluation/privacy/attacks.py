"""Attacks that use the synthetic table on real people.

Singling out, linkability and inference follow Giomi et al., "A Unified Framework for Quantifying Privacy Risk in
Synthetic Data". A risk is the share of the attacks that succeed only because the person was learnt.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rowmint.evaluation import metrics
from rowmint.evaluation.chance import STANDARD_ERRORS, Rate
from rowmint.evaluation.findings import Evidence, Figure, Undefined, severity
from rowmint.evaluation.rows import SAMPLE_ROWS, Rows
from rowmint.evaluation.tables import Tables
from rowmint.evaluation.variables import Variable

TARGETS = 1000  # rows of real people, and as many of unseen people
SEARCHED_CELLS = 500_000  # synthetic rows times columns
PREDICATES, PREDICATE_COLUMNS, ATTEMPTS = 500, 3, 5000
NEIGHBOURS = 10  # two halves of a row are linked if they share one of so many, or of a hundredth of the rows
SECRETS = 4  # columns that are guessed in turn, if none is named


@dataclass
class Risk:
    value: float
    margin: float  # that chance may add

    @classmethod
    def of(cls, attack: Rate, control: Rate) -> "Risk":
        if control.value == 1:
            raise Undefined("The attack always succeeds on unseen people too.")
        return cls((attack.value - control.value) / (1 - control.value), attack.margin(control) / (1 - control.value))


class Attacks(Evidence):
    def __init__(self, tables: Tables, keys: list[int], sensitive: list[int]) -> None:
        super().__init__()
        self.tables, self.keys, self.sensitive = tables, keys, sensitive
        self.searched = min(len(tables.fake), SEARCHED_CELLS // len(tables.variables))
        self._add("singling_out", "Singling out", "isolate one real person by three values", self._singling_out)
        self._add("linkability", "Linkability", "join two halves of a real person's row", self._linkability)
        self._add("inference", "Inference", "guess a real person's value from others", self._inference)
        self._keyed_attacks()

    def _add(self, name: str, title: str, aim: str, attack: Callable[[Rows], Risk]) -> None:
        meaning = f"Share of attempts to {aim} that succeed only because the person was learnt"
        figure = self.figures[name] = Figure(f"{title} risk", meaning)
        try:
            if self.tables.holdout is None:
                raise Undefined(self.tables.no_holdout)
            risk = attack(self.tables.holdout)
        except Undefined as reason:
            figure.why = str(reason)
            return
        figure.value, figure.reference = float(np.clip(risk.value, 0, 1)), 0.0
        text = f"it helps to {aim} (risk {figure.value:.2f})"
        self.faults.append((severity(risk.value - risk.margin, 0.1, 0.3), text))

    def _singling_out(self, holdout: Rows) -> Risk:
        """Predicates that fit one synthetic row are tried on real and unseen people together.

        If nobody was learnt, the one person whom a predicate fits is as likely to be any of them. That holds for a
        holdout of any size, so no correction for size has to be fitted.
        """
        tables = self.tables
        real, unseen = tables.real.numbers, holdout.numbers
        cells = np.ascontiguousarray(np.r_[real, unseen].T)
        person = np.r_[tables.real.person[: len(real)], -1 - holdout.person[: len(unseen)]]
        isolated, fit_no_unseen = [], 0
        for predicate in self._predicates():
            people = person[_satisfying(cells, predicate)]
            fit_no_unseen += not (people < 0).any()
            if len(people) and (people == people[0]).all():
                isolated.append(people[0])
        if not fit_no_unseen:
            raise Undefined("No three values tell rows apart.")
        people, times = np.unique(isolated, return_counts=True)
        real_per_unseen = len(real) / len(unseen)
        excess = times[people >= 0].sum() - real_per_unseen * times[people < 0].sum()
        noise = np.sqrt(real_per_unseen * (times**2).sum())
        return Risk(excess / fit_no_unseen, STANDARD_ERRORS * noise / fit_no_unseen)

    def _predicates(self) -> set["Predicate"]:
        """Each asks for a synthetic row's categories, and for numbers as far from the median as its own."""
        fake, variables, rng = self.tables.fake, self.tables.variables, np.random.default_rng(0)
        cells, person = np.ascontiguousarray(fake.numbers.T), fake.person[:SAMPLE_ROWS]
        medians = np.ma.median(np.ma.masked_invalid(cells), axis=1).filled(0)
        found: set[Predicate] = set()
        for row in rng.integers(cells.shape[1], size=ATTEMPTS):
            conditions = []
            for at in np.sort(rng.permutation(len(variables))[:PREDICATE_COLUMNS]):
                value = float(cells[at, row])
                compare = np.greater_equal if value > medians[at] else np.less_equal
                conditions.append(
                    (at, compare if variables[at].is_quantity else np.equal, None if np.isnan(value) else value)
                )
            if (person[_satisfying(cells, conditions)] == person[row]).all():
                found.add(tuple(conditions))
            if len(found) == PREDICATES:
                break
        return found

    def _linkability(self, holdout: Rows) -> Risk:
        variables = self.tables.variables
        first = self.keys or range(0, len(variables), 2)
        halves = [[each for at, each in enumerate(variables) if (at in first) == side] for side in (True, False)]
        if not all(halves):
            raise Undefined("It needs two sets of columns.")
        count = int(np.clip(self.searched // 100, 1, NEIGHBOURS))
        one, other = (self._neighbours(holdout, half, count) for half in halves)
        return self._risk(holdout, (one[:, :, None] == other[:, None, :]).any((1, 2)))

    def _inference(self, holdout: Rows) -> Risk:
        tables = self.tables
        successes = []
        for at in self.sensitive or metrics.evenly_spaced(len(tables.variables), SECRETS):
            secret = tables.variables[at]
            known = [tables.variables[each] for each in self.keys or range(len(tables.variables)) if each != at]
            if known:
                guesses = tables.fake.numbers_of(secret, self.searched)[self._neighbours(holdout, known, 1)[:, 0]]
                truth = np.concatenate([rows.numbers_of(secret, TARGETS) for rows in (tables.real, holdout)])
                successes.append(secret.agree(guesses, truth))
        if not successes:
            raise Undefined("It needs a column to guess from.")
        return self._risk(holdout, np.mean(successes, axis=0))

    def _neighbours(self, holdout: Rows, variables: list[Variable], count: int) -> np.ndarray:
        """The synthetic rows that are nearest to each real target and then to each unseen one."""
        targets = np.concatenate([rows.points(TARGETS, variables) for rows in (self.tables.real, holdout)])
        return metrics.neighbours(targets, self.tables.fake.points(self.searched, variables), count)[1]

    def _risk(self, holdout: Rows, successes: np.ndarray) -> Risk:
        real, unseen = np.split(successes, [min(TARGETS, len(self.tables.real))])
        return Risk.of(Rate.of(real, self.tables.real), Rate.of(unseen, holdout))

    def _keyed_attacks(self) -> None:
        """The two of MeTGAN's paper."""
        tables, keys, sensitive = self.tables, self.keys, self.sensitive

        def check(quantities: bool) -> None:
            if not keys or not sensitive:
                raise Undefined("Name the key and the sensitive columns.")
            if quantities and not all(tables.variables[at].is_quantity for at in sensitive):
                raise Undefined("It needs sensitive columns that are numbers.")

        def cap(rows: Rows) -> float:
            check(quantities=False)
            real, fake = ([each.codes[tables.names[at]] for at in keys + sensitive] for each in (tables.real, rows))
            return metrics.categorical_cap(real, fake, len(keys))

        def linear(rows: Rows) -> float:
            check(quantities=True)
            real, fake = tables.real.features, rows.features
            errors = [metrics.numerical_lr(real[:, keys], real[:, at], fake[:, keys], fake[:, at]) for at in sensitive]
            return float(np.mean(errors))

        pair = tables.fake, tables.holdout, tables.no_holdout
        meaning = "How often a guess at the sensitive columns from the keys fails; higher is safer"
        self.figures["categorical_cap"] = Figure.measure("CategoricalCAP", meaning, cap, *pair)
        meaning = "The error of a linear guess at them, in ranks; higher is safer"
        self.figures["numerical_lr"] = Figure.measure("NumericalLR", meaning, linear, *pair)


Predicate = Sequence[tuple[int, np.ufunc, float | None]]  # each a column, a comparison, and a value or missing


def _satisfying(cells: np.ndarray, predicate: Predicate) -> np.ndarray:
    """The rows, of cells that are (columns, rows), that meet every condition."""
    meets = np.ones(cells.shape[1], bool)
    for at, compare, value in predicate:
        meets &= np.isnan(cells[at]) if value is None else compare(cells[at], value)
    return np.flatnonzero(meets)
