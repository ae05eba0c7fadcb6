"""Where people have several rows: do the synthetic people look like real ones?"""

import numpy as np

from rowmint.evaluation import metrics
from rowmint.evaluation.findings import Evidence, Figure, Undefined, listing, severity
from rowmint.evaluation.histories import Histories
from rowmint.evaluation.models import discriminator_auc
from rowmint.evaluation.tables import Tables
from rowmint.evaluation.variables import BINS

DISCRIMINATOR_PEOPLE = 2000  # of each table
CLEAR_PERSISTENCE = 0.1  # below it, and the noise, a column has no dependence worth keeping


class PeopleFidelity(Evidence):
    def __init__(self, tables: Tables) -> None:
        super().__init__()
        self.tables, self.real, fake = tables, tables.histories["real"], tables.histories["fake"]
        pair = fake, tables.histories.get("holdout"), tables.no_holdout
        noise = (1 / len(self.real.counts) + 1 / len(fake.counts)) ** 0.5

        meaning = "AUC of telling the people from real ones, by summaries of their rows; 0.5 is chance"
        detected = self.figures["people_discriminator"] = Figure.measure(
            "People discriminator", meaning, self._discriminator, *pair
        )
        if detected.value is not None:
            text = f"a classifier tells its people from real ones (AUC {detected.value:.2f})"
            self.faults.append((severity(detected.value - noise, 0.68, 0.9), text))

        meaning = "Kolmogorov-Smirnov distance between the numbers of rows that people have; 0 is best"
        counts = self.figures["row_counts"] = Figure.measure("Rows a person", meaning, self._count_distance, *pair)
        means = f"{fake.counts.mean():.1f} on average, against {self.real.counts.mean():.1f}"
        text = f"its people have other numbers of rows than real ones ({means})"
        self.faults.append((severity((counts.value or 0) - 1.5 * noise, 0.1, 0.3), text))

        meaning = "Mean total variation, by column, of a value together with the person's next; 0 is best"
        self.figures["step_distance"] = Figure.measure("Step distance", meaning, self._step_distance, *pair)
        if len(fake.later):
            self._judge_steps(fake)
        time = tables.schema.entity.time
        self.notes.append(
            "A person's rows are taken in the order of " + ("the table." if time is None else f"'{time}'.")
        )

    def _discriminator(self, other: Histories) -> float:
        return discriminator_auc(self.real.summaries[:DISCRIMINATOR_PEOPLE], other.summaries[:DISCRIMINATOR_PEOPLE])

    def _count_distance(self, other: Histories) -> float:
        return 1 - metrics.ks_complement(self.real.counts, other.counts)

    def _step_distance(self, other: Histories) -> float:
        if not len(other.later):
            raise Undefined("Nobody in it has two rows.")
        return float(np.mean([metrics.total_variation(*each) for each in zip(_steps(self.real), _steps(other))]))

    def _judge_steps(self, fake: Histories) -> None:
        ours, theirs = persistence(self.real), persistence(fake)
        noise = np.sqrt(sum(((each.counts - 1) ** 2).sum() / len(each.later) ** 2 for each in (self.real, fake)))
        clear = ours > CLEAR_PERSISTENCE + noise
        if clear.any():
            change = np.abs(ours - theirs) - noise / 2
            names = listing(self.tables.names[at] for at in np.argsort(-change)[:2])
            text = f"a person's values follow from their earlier ones differently, above all in {names}"
            self.faults.append((severity(change[clear].sum() / ours[clear].sum(), 0.2, 0.5), text))


def persistence(histories: Histories) -> np.ndarray:
    """For each variable, how often a person's next value stays in the same bin, beyond chance (Cohen's kappa)."""
    steps = _steps(histories)
    stays, chance = np.trace(steps, axis1=1, axis2=2), (steps.sum(1) * steps.sum(2)).sum(1)
    return (stays - chance) / (1 - chance).clip(0.01)  # a column that hardly varies has nothing to keep


def _steps(histories: Histories) -> np.ndarray:
    """(variables, bin, next bin): shares of the steps from one row of a person to the next."""
    later, tables = histories.later, []
    for variable, numbers in zip(histories.variables, histories.numbers.T):
        bins = variable.bins(numbers)
        tables.append(metrics.shares(bins[later - 1] * BINS + bins[later], BINS**2))
    return np.reshape(tables, (-1, BINS, BINS))
