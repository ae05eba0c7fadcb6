"""Where people have several rows: do the synthetic people look like real ones?"""

import numpy as np

from rowmint.evaluation import metrics
from rowmint.evaluation.findings import Evidence, Figure, Undefined, detection_severity, listing, severity
from rowmint.evaluation.histories import Histories
from rowmint.evaluation.models import discriminator_auc
from rowmint.evaluation.tables import Tables
from rowmint.evaluation.variables import BINS, QUANTITY_BINS, joint_shares
from rowmint.privacy import MIN_PEOPLE

DISCRIMINATOR_PEOPLE = 2000  # of each table
MIN_VARIETY = 0.05  # a column in which random rows differ less often has little to keep
CLEAR_PERSISTENCE = 0.05  # below it, and the noise, a column has no dependence worth keeping
NEARNESS = (1 - np.abs(np.subtract.outer(range(BINS), range(BINS))) / QUANTITY_BINS).clip(0)  # of two bins of a number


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
            self.faults.append((detection_severity(detected.value, noise), text))

        meaning = "Kolmogorov-Smirnov distance between the numbers of rows that people have; 0 is best"
        counts = self.figures["row_counts"] = Figure.measure("Rows a person", meaning, self._count_distance, *pair)
        means = f"{fake.counts.mean():.1f} on average, against {self.real.counts.mean():.1f}"
        text = f"its people have other numbers of rows than real ones ({means})"
        self.faults.append((severity((counts.value or 0) - 1.5 * noise, 0.1, 0.3), text))

        meaning = "Mean total variation, by column, of a value together with the person's next; 0 is best"
        self.figures["step_distance"] = Figure.measure("Step distance", meaning, self._step_distance, *pair)
        if len(fake.later):
            self._judge_steps(fake)
        self._judge_constants(fake)
        time = tables.schema.entity.time
        self.notes.append(
            "A person's rows are taken in the order of " + ("the table." if time is None else f"'{time}'.")
        )

    def _judge_constants(self, fake: Histories) -> None:
        """One broken fact is lost in a mean over columns, so it is counted by itself."""
        real, meaning = self.real, "Share of people in whom a fact changes, or a time repeats, that never does"
        if np.count_nonzero(real.counts > 1) < MIN_PEOPLE:
            return
        ours, theirs = self._breaks(real), self._breaks(fake)
        never = [what for what, is_broken in ours.items() if not is_broken.any()]
        if not never:
            return

        def share(other: Histories) -> float:
            breaks = self._breaks(other)
            return float(np.any([breaks[what] for what in never], axis=0).mean())

        pair = fake, self.tables.histories.get("holdout"), self.tables.no_holdout
        figure = self.figures["broken_people"] = Figure.measure("Broken people", meaning, share, *pair)
        chance = max(figure.reference or 0, 3 / len(real.counts))  # the rule of three, for what was never seen
        worst = max(never, key=lambda what: theirs[what].sum())
        text = f"{figure.value:.0%} of its people are impossible, above all because {worst}"
        self.faults.append((severity((figure.value or 0) - 2 * chance, 0.01, 0.2), text))

    def _breaks(self, histories: Histories) -> dict[str, np.ndarray]:
        """For each column, in which people it changes. For the time, in which it stays."""
        breaks, person = {}, histories.person[histories.later]
        for name, numbers in zip(self.tables.names, histories.numbers.T):
            before, after = numbers[histories.later - 1], numbers[histories.later]
            is_time = name == self.tables.schema.entity.time
            steps = before == after if is_time else np.abs(before - after) > 0
            what = f"'{name}' {'repeats' if is_time else 'changes'}"
            breaks[what] = np.bincount(person[steps], minlength=len(histories.counts)) > 0
        return breaks

    def _discriminator(self, other: Histories) -> float:
        return discriminator_auc(self.real.summaries[:DISCRIMINATOR_PEOPLE], other.summaries[:DISCRIMINATOR_PEOPLE])

    def _count_distance(self, other: Histories) -> float:
        return 1 - metrics.ks_complement(self.real.counts, other.counts)

    def _step_distance(self, other: Histories) -> float:
        if not len(other.later):
            raise Undefined("Nobody in it has two rows.")
        return float(np.mean([metrics.total_variation(*each) for each in zip(_steps(self.real), _steps(other))]))

    def _judge_steps(self, fake: Histories) -> None:
        (ours, our_noise), (theirs, their_noise) = persistence(self.real), persistence(fake)
        noise = np.hypot(our_noise, their_noise)
        # Sorting alone makes the time persist, which would dilute what is lost elsewhere.
        is_value = np.array([name != self.tables.schema.entity.time for name in self.tables.names])
        clear = is_value & (ours > CLEAR_PERSISTENCE + 3 * noise)
        if clear.any():
            change = np.where(is_value, np.abs(ours - theirs) - noise, -np.inf)
            names = listing(self.tables.names[at] for at in np.argsort(-change)[:2])
            text = f"a person's values follow from their earlier ones differently, above all in {names}"
            self.faults.append((severity(change[clear].sum() / ours[clear].sum(), 0.2, 0.4), text))


def persistence(histories: Histories) -> np.ndarray:
    """(2, variables): how near a person's next value stays, as Cohen's weighted kappa, and the standard error."""
    later, found = histories.later, np.zeros((2, len(histories.variables)))
    for at, bins in enumerate(histories.bins if len(later) else []):
        before, after = bins[later - 1], bins[later]
        weights = NEARNESS if histories.variables[at].is_quantity else np.eye(BINS)
        stays = weights[before, after]
        chance = metrics.shares(before, BINS) @ weights @ metrics.shares(after, BINS)
        by_person = np.bincount(histories.person[later], stays - stays.mean())  # a person's steps are not independent
        found[:, at] = stays.mean() - chance, np.linalg.norm(by_person) / len(later)
        found[:, at] /= max(1 - chance, MIN_VARIETY)
    return found


def _steps(histories: Histories) -> list[np.ndarray]:
    """For each variable, the share of the steps from one row of a person to the next that join each pair of bins."""
    later = histories.later
    return [joint_shares(bins[later - 1], bins[later]) for bins in histories.bins]
