"""Does the synthetic table look like the real one?"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from rowmint.evaluation import metrics
from rowmint.evaluation.findings import Figure, Section, Undefined, listing, severity
from rowmint.evaluation.models import boosting
from rowmint.evaluation.tables import LEVELS, SAMPLE_ROWS, Rows, Tables

DISCRIMINATOR_ROWS, NEIGHBOUR_ROWS = 5000, 2000  # of each table
MAX_PAIRED = 100  # columns


class Comparison:
    """One table against the real one, by column and by pair of columns."""

    def __init__(self, real: Rows, other: Rows, paired: np.ndarray) -> None:
        self.rows = other
        ours, theirs = real.bins, other.bins
        self.noise = (1 / ours.shape[1] + 1 / theirs.shape[1]) ** 0.5
        shares = [(metrics.shares(a, LEVELS), metrics.shares(b, LEVELS)) for a, b in zip(ours, theirs)]
        self.columns = np.array([metrics.total_variation(*each) for each in shares])
        # What is left of each distance after that which two samples of one population show.
        self.excess = (
            self.columns - np.array([np.sqrt(each * (1 - each)).sum() for each, _ in shares]) * 0.6 * self.noise
        )
        self.pairs, self.real_links, self.links = np.zeros((3, len(paired), len(paired)))
        for a, b in combinations(range(len(paired)), 2):
            joints = [metrics.shares(bins[paired[a]] * LEVELS + bins[paired[b]], LEVELS**2) for bins in (ours, theirs)]
            self.pairs[[a, b], [b, a]] = metrics.total_variation(*joints)
            for links, joint, bins in zip((self.real_links, self.links), joints, (ours, theirs)):
                links[[a, b], [b, a]] = metrics.association(joint.reshape(LEVELS, LEVELS), bins.shape[1])


class Fidelity(Section):
    question = "Does it look like the real table?"

    def __init__(self, tables: Tables) -> None:
        super().__init__()
        self.tables, real = tables, tables.real
        self.paired = np.unique(np.linspace(0, len(tables.variables) - 1, MAX_PAIRED).round().astype(int))
        self.fake = Comparison(real, tables.fake, self.paired)
        self.unseen = tables.holdout and Comparison(real, tables.holdout, self.paired)
        # Both tables are cut to one size, since density and coverage depend on it.
        size = min(NEIGHBOUR_ROWS, len(real), len(tables.fake), len(tables.holdout or real))
        neighbours = cache(
            lambda other: metrics.density_and_coverage(real.points(max(size, 10)), other.rows.points(size))
        )

        def add(name: str, title: str, meaning: str, of: Callable[[Comparison], float]) -> None:
            self.figures[name] = Figure.measure(title, meaning, of, self.fake, self.unseen)

        add(
            "discriminator",
            "Discriminator",
            "AUC of telling the rows from the real ones; 0.5 is chance",
            self._discriminator,
        )
        add(
            "column_distance",
            "Column distance",
            "Mean total variation by column; 0 is best",
            lambda each: each.columns.mean(),
        )
        add("pair_distance", "Pair distance", "The same by pair of columns", self._pair_distance)
        add("inverse_kl", "Inverse KL", "1 / (1 + KL divergence), by column; 1 is best", self._inverse_kl)
        add(
            "ks",
            "KS",
            "1 minus the Kolmogorov-Smirnov statistic of numbers; 1 is best",
            self._mean(metrics.ks_complement, True),
        )
        add(
            "chi_squared",
            "Chi-squared",
            "p-value on the shares of categories; near 1 for almost anything",
            self._mean(metrics.chi_squared, False),
        )
        add(
            "density",
            "Density",
            "How closely the rows lie among real ones; about 1 is best",
            lambda each: neighbours(each)[0],
        )
        add(
            "coverage",
            "Coverage",
            "Share of real rows that have one of the rows nearby",
            lambda each: neighbours(each)[1],
        )

        if max(len(real), len(tables.fake)) > NEIGHBOUR_ROWS:
            self.notes.append(
                f"Figures rest on random samples of each table: at most {SAMPLE_ROWS:,} rows, {DISCRIMINATOR_ROWS:,} "
                f"for the discriminator and {NEIGHBOUR_ROWS:,} for density and coverage."
            )
        if len(self.paired) < len(tables.variables):
            self.notes.append(f"Pairs are taken among {MAX_PAIRED} evenly spaced columns.")
        if invented := [column.name for column in tables.schema.columns if column.invented]:
            self.notes.append(f"Identifiers, personal values and free text are not compared: {listing(invented)}.")
        self.judge(self._faults(), "Each column and each pair of columns is close to the real table.")

    def to_dict(self) -> dict[str, Any]:
        names, worst = (
            self.tables.names,
            np.argsort(-np.triu(self.fake.pairs), axis=None)[: min(20, np.triu(self.fake.pairs > 0).sum())],
        )

        def entry(table: str, at: Any) -> dict[str, Any]:
            return {
                "distance": float(getattr(self.fake, table)[at]),
                "reference": self.unseen and float(getattr(self.unseen, table)[at]),
            }

        columns = [{"name": names[at]} | entry("columns", at) for at in np.argsort(-self.fake.columns)]
        pairs = [
            {"names": [names[self.paired[each]] for each in at]} | entry("pairs", at)
            for at in zip(*np.unravel_index(worst, self.fake.pairs.shape))
        ]
        return super().to_dict() | {"columns": columns, "pairs": pairs}

    def _faults(self) -> Iterator[tuple[float, str]]:
        fake, names = self.fake, self.tables.names
        off = [names[at] for at in np.argsort(-fake.excess) if fake.excess[at] >= 0.07 + fake.noise / 2]
        yield (
            severity(fake.excess.max() - fake.noise / 2, 0.07, 0.2),
            f"the values of {listing(off)} are distributed differently",
        )

        change = np.abs(fake.links - fake.real_links) - 2 * fake.noise
        strong = fake.real_links > 2 * fake.noise + 0.03
        lost = (
            (fake.real_links - fake.links - fake.noise / 2)[strong].sum() / fake.real_links[strong].sum()
            if strong.any()
            else 0
        )
        a, b = (names[self.paired[at]] for at in np.unravel_index(change.argmax(), change.shape))
        # One pair can be a quirk of two rare values, so it takes a broad loss to fail.
        worst = max(min(1.9, severity(change.max(), 0.25, 0.5)), severity(lost, 0.2, 0.5))
        yield worst, f"columns depend on each other differently, above all '{a}' and '{b}'"

        if (auc := self.figures["discriminator"].value) is not None:
            suspects = listing(names[at] for at in np.argsort(-fake.excess)[:2])
            yield (
                severity(auc - fake.noise, 0.68, 0.9),
                f"a classifier tells the rows from real ones (AUC {auc:.2f}); look first at {suspects}",
            )

    def _discriminator(self, other: Comparison) -> float:
        real, fake = self.tables.real.numbers[:DISCRIMINATOR_ROWS], other.rows.numbers[-DISCRIMINATOR_ROWS:]
        if len(fake) < 10:
            raise Undefined("There are fewer than 10 rows.")
        rows, is_real = np.r_[real, fake], np.arange(len(real) + len(fake)) < len(real)
        model, folds = (
            boosting(True, len(rows), max_iter=50, learning_rate=0.2),
            StratifiedKFold(3, shuffle=True, random_state=0),
        )
        return roc_auc_score(is_real, cross_val_predict(model, rows, is_real, cv=folds, method="predict_proba")[:, 1])

    def _pair_distance(self, other: Comparison) -> float:
        if len(self.paired) < 2:
            raise Undefined("There is only one column.")
        return other.pairs[np.triu_indices(len(self.paired), 1)].mean()

    def _inverse_kl(self, other: Comparison) -> float:
        columns = zip(self.tables.variables, self.tables.real.numbers.T, other.rows.numbers.T)
        return float(
            np.mean([metrics.inverse_kl(real, fake, variable.is_quantity) for variable, real, fake in columns])
        )

    def _mean(
        self, metric: Callable[[np.ndarray, np.ndarray], float], quantities: bool
    ) -> Callable[[Comparison], float]:
        chosen = [at for at, variable in enumerate(self.tables.variables) if variable.is_quantity == quantities]

        def of(other: Comparison) -> float:
            if not chosen:
                raise Undefined(f"There is no column of {'numbers' if quantities else 'categories'}.")
            return float(np.mean([metric(self.tables.real.numbers[:, at], other.rows.numbers[:, at]) for at in chosen]))

        return of
