"""Does the synthetic table look like the real one?"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

from rowmint.evaluation import metrics
from rowmint.evaluation.effects import Effects
from rowmint.evaluation.findings import WARN_ONLY, Figure, Section, Undefined, detection_severity, listing, severity
from rowmint.evaluation.impossible import ImpossibleRows
from rowmint.evaluation.losses import measure_loss
from rowmint.evaluation.models import discriminator_auc
from rowmint.evaluation.people import PeopleFidelity
from rowmint.evaluation.rows import SAMPLE_ROWS, Rows
from rowmint.evaluation.tables import Tables
from rowmint.evaluation.texts import TextFidelity
from rowmint.evaluation.variables import BINS, joint_shares

DISCRIMINATOR_ROWS, NEIGHBOUR_ROWS = 5000, 2000  # of each table
MAX_PAIRED, LISTED_PAIRS = 100, 20
# Two samples of one population differ by 0.4 standard errors in each bin, as a total variation. This is half more.
SAMPLING_DISTANCE = 0.6
CLEAR_DEVIATIONS = 5  # of chi-squared, whose tail is long, and which is tried on many pairs
# What warns and what fails, beyond sampling noise.
COLUMN_LIMITS = 0.07, 0.2  # the total variation of one column
PAIR_LIMITS = 0.25, 0.5  # the change in one pair's Cramér's V
LOSS_LIMITS = 0.2, 0.5  # the share that is lost of a column's values, or of all clear dependence


class Marginals:
    """One table against the real one, by column and by pair of columns."""

    def __init__(self, real: Rows, other: Rows, paired: np.ndarray) -> None:
        self.rows = other
        self.noise = np.sqrt(1 / real.effective_sizes + 1 / other.effective_sizes)  # by column
        shares = [(metrics.shares(a, BINS), metrics.shares(b, BINS)) for a, b in zip(real.bins, other.bins)]
        self.columns = np.array([metrics.total_variation(*each) for each in shares])
        pooled = np.mean(shares, axis=1)
        spread = np.sqrt(pooled * (1 - pooled)).sum(1)
        self.excess = self.columns - (SAMPLING_DISTANCE * spread + 0.5) * self.noise  # beyond sampling noise
        self.pair_noise = np.maximum.outer(self.noise[paired], self.noise[paired])
        self.pairs, self.real_associations, self.associations = np.zeros((3, len(paired), len(paired)))
        self.is_dependent = np.zeros(self.pairs.shape, bool)  # in the real table, beyond doubt
        for (a, one), (b, two) in combinations(enumerate(paired), 2):
            ours, theirs = (joint_shares(rows.bins[one], rows.bins[two]) for rows in (real, other))
            self.pairs[[a, b], [b, a]] = metrics.total_variation(ours, theirs)
            sizes = [rows.effective_sizes[[one, two]].max() for rows in (real, other)]
            self.real_associations[[a, b], [b, a]] = metrics.association(ours, sizes[0])
            self.associations[[a, b], [b, a]] = metrics.association(theirs, sizes[1])
            self.is_dependent[[a, b], [b, a]] = metrics.association(ours, sizes[0], CLEAR_DEVIATIONS) > 0


class Fidelity(Section):
    question = "Does it look like the real table?"

    def __init__(self, tables: Tables) -> None:
        super().__init__()
        self.tables, real = tables, tables.real
        self.paired = metrics.evenly_spaced(len(tables.variables), MAX_PAIRED)
        self.fake = Marginals(real, tables.fake, self.paired)
        self.unseen = Marginals(real, tables.holdout, self.paired) if tables.holdout else None
        self.losses = {column.name: measure_loss(tables, column) for column in tables.schema.columns}
        self.invented = [
            each.name for each in tables.schema.columns if each.invented and each.name not in tables.corpora
        ]
        self.not_compared = self.invented + tables.unmatched
        self._measure()
        self._explain()
        self.faults += [*self._lost_columns(), *self._faults()]
        self.effects = Effects(tables)
        self.include(self.effects, ImpossibleRows(tables))
        self.include(*(TextFidelity(tables, corpus) for corpus in tables.corpora.values()))
        if tables.has_histories:
            self.include(PeopleFidelity(tables))
        caveat = f" Not compared: {listing(self.not_compared)}." if self.not_compared else ""
        if not tables.is_all_invented:
            self.judge(f"Its columns, their pairs and the effects between them are close to the real ones.{caveat}")
        elif tables.corpora:
            self.judge(f"Its texts are close to the real ones in length and vocabulary.{caveat}")
        else:
            self.judge("It has only identifiers and personal values, which are filled as often as real ones.")

    def _measure(self) -> None:
        tables, real = self.tables, self.tables.real
        # Both tables are cut to one size, since density and coverage depend on it.
        size = min(NEIGHBOUR_ROWS, len(real), len(tables.fake), len(tables.holdout or real))
        neighbours = cache(
            lambda other: metrics.density_and_coverage(real.points(max(size, 10)), other.rows.points(size))
        )

        def add(name: str, title: str, meaning: str, of: Callable[[Marginals], float]) -> None:
            self.figures[name] = Figure.measure(title, meaning, of, self.fake, self.unseen, tables.no_holdout)

        meaning = "AUC of telling the rows from the real ones; 0.5 is chance"
        add("discriminator", "Discriminator", meaning, self._discriminator)
        meaning = "Mean total variation by column; 0 is best"
        add("column_distance", "Column distance", meaning, lambda each: each.columns.mean())
        add("pair_distance", "Pair distance", "The same by pair of columns", self._pair_distance)
        add("inverse_kl", "Inverse KL", "1 / (1 + KL divergence), by column; 1 is best", self._inverse_kl)
        meaning = "1 minus the Kolmogorov-Smirnov statistic of numbers; 1 is best"
        add("ks", "KS", meaning, self._mean(metrics.ks_complement, quantities=True))
        meaning = "p-value on the shares of categories; near 1 for almost anything"
        add("chi_squared", "Chi-squared", meaning, self._mean(metrics.chi_squared, quantities=False))
        meaning = "How closely the rows lie among real ones; about 1 is best"
        add("density", "Density", meaning, lambda each: neighbours(each)[0])
        meaning = "Share of real rows that have one of the rows nearby"
        add("coverage", "Coverage", meaning, lambda each: neighbours(each)[1])

    def _explain(self) -> None:
        tables = self.tables
        if max(len(tables.real), len(tables.fake)) > NEIGHBOUR_ROWS:
            self.notes.append(
                f"Figures rest on random samples of each table: at most {SAMPLE_ROWS:,} rows, {DISCRIMINATOR_ROWS:,} "
                f"for the discriminator and {NEIGHBOUR_ROWS:,} for density and coverage."
            )
        if len(self.paired) < len(tables.variables):
            self.notes.append(f"Pairs are taken among {MAX_PAIRED} evenly spaced columns.")
        if self.invented:
            self.notes.append(f"Invented and absent values are not compared: {listing(self.invented, None)}.")
        if tables.unmatched:
            names = listing(tables.unmatched, None)
            self.notes.append(f"Columns that are dropped, or that the real table lacks, are not examined: {names}.")

    def to_dict(self) -> dict[str, Any]:
        names, fake, unseen = self.tables.names, self.fake, self.unseen
        whole = {part.name: name for name, parts in self.tables.parts.items() for part in parts}
        columns = [
            {
                "name": names[at],
                "distance": float(fake.columns[at]),
                "reference": unseen and float(unseen.columns[at]),
                "lost": self.losses[whole.get(names[at], names[at])].share,
            }
            for at in np.argsort(-fake.columns)
        ]
        worst = sorted(combinations(range(len(self.paired)), 2), key=lambda at: -fake.pairs[at])[:LISTED_PAIRS]
        pairs = [
            {
                "names": [names[self.paired[each]] for each in at],
                "distance": float(fake.pairs[at]),
                "reference": unseen and float(unseen.pairs[at]),
            }
            for at in worst
            if fake.pairs[at] > 0
        ]
        details = {"columns": columns, "pairs": pairs, "effects": self.effects.to_list()}
        return super().to_dict() | details | {"not_compared": self.not_compared}

    def _lost_columns(self) -> Iterator[tuple[float, str]]:
        for name, loss in self.losses.items():
            level = severity(loss.share - 2 * loss.noise, *LOSS_LIMITS)
            if loss.is_filler:  # no generator can safely keep free text
                yield min(level, WARN_ONLY), f"the text of '{name}' is lost to filler"
            else:
                yield level, f"'{name}' lost {loss.share:.0%} of its values to blanks or stand-ins such as 'Other'"

    def _faults(self) -> Iterator[tuple[float, str]]:
        fake, names = self.fake, self.tables.names
        worst_first = np.argsort(-fake.excess)
        off = listing(names[at] for at in worst_first if severity(fake.excess[at], *COLUMN_LIMITS) >= 1)
        yield severity(fake.excess.max(), *COLUMN_LIMITS), f"the values of {off} are distributed differently"

        ours, theirs, noise = fake.real_associations, fake.associations, fake.pair_noise
        change, strong = np.abs(theirs - ours) - 2 * noise, fake.is_dependent & (ours > 2 * noise + 0.03)
        deviations = max(1 / 2, 2 / max(1, np.triu(strong).sum()) ** 0.5)  # chance averages out only over many pairs
        lost = (ours - theirs - deviations * noise)[strong].sum() / ours[strong].sum() if strong.any() else 0
        a, b = (names[self.paired[at]] for at in np.unravel_index(change.argmax(), change.shape))
        # One pair can be a quirk of two rare values, so it takes a broad loss to fail.
        worst = max(min(WARN_ONLY, severity(change.max(), *PAIR_LIMITS)), severity(lost, *LOSS_LIMITS))
        yield worst, f"columns depend on each other differently, above all '{a}' and '{b}'"

        if (auc := self.figures["discriminator"].value) is not None:
            suspects = listing(names[at] for at in worst_first[:2])
            text = f"a classifier tells the rows from real ones (AUC {auc:.2f}); look first at {suspects}"
            yield detection_severity(auc, fake.noise.max()), text

    def _discriminator(self, other: Marginals) -> float:
        both = self.tables.real, other.rows
        real, fake = (rows.numbers[:DISCRIMINATOR_ROWS] for rows in both)
        return discriminator_auc(real, fake, [rows.person[:DISCRIMINATOR_ROWS] for rows in both])

    def _pair_distance(self, other: Marginals) -> float:
        if len(self.paired) < 2:
            raise Undefined("There is only one column.")
        return other.pairs[np.triu_indices(len(self.paired), 1)].mean()

    def _inverse_kl(self, other: Marginals) -> float:
        columns = zip(self.tables.variables, self.tables.real.numbers.T, other.rows.numbers.T)
        return float(
            np.mean([metrics.inverse_kl(real, fake, variable.is_quantity) for variable, real, fake in columns])
        )

    def _mean(
        self, metric: Callable[[np.ndarray, np.ndarray], float], quantities: bool
    ) -> Callable[[Marginals], float]:
        chosen = [at for at, variable in enumerate(self.tables.variables) if variable.is_quantity == quantities]

        def of(other: Marginals) -> float:
            if not chosen:
                raise Undefined(f"There is no column of {'numbers' if quantities else 'categories'}.")
            return float(np.mean([metric(self.tables.real.numbers[:, at], other.rows.numbers[:, at]) for at in chosen]))

        return of
