"""Does a model that is trained on the synthetic table do as well on real rows?"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from rowmint.evaluation.findings import Figure, Section, Undefined, listing, severity
from rowmint.evaluation.giveaway import giveaways
from rowmint.evaluation.models import boosting, efficacy_models, prepared
from rowmint.evaluation.rows import SAMPLE_ROWS, Rows
from rowmint.evaluation.tables import Tables
from rowmint.evaluation.texts import TextUtility
from rowmint.evaluation.trial import MIN_TEST_SIZE, Trial

EFFICACY_ROWS, TEST_ROWS = 10_000, 20_000
MAX_CLASSES = 20
TARGETS_IN_TURN, ROWS_IN_TURN, CLASSES_IN_TURN = 3, 5000, 6  # with no target; smaller, since there are several
MIN_SKILL = 0.05  # that real rows must give for a loss to mean anything
MIN_SKILL_IN_TURN = 0.1  # below it, models of two real samples often differ by a tenth
SKILL_LIMITS = 0.1, 0.4  # the share of the real model's skill whose loss warns, and fails
FIGURES = {
    "accuracy": ("Accuracy", "Share of unseen real rows that get the right class"),
    "f1": ("F1", "Of the rarer of two classes, or the mean over more"),
    "auc": ("AUC", "How well each class is ranked above the others; 0.5 is chance"),
    "mse": ("MSE", "Mean squared error on unseen real rows"),
    "r2": ("R²", "Share of the variance that is explained"),
}


class Task:
    """Predicting one column from the others, once with the synthetic rows and once with the real ones."""

    def __init__(
        self, tables: Tables, at: int, estimator: Any, rows: int, max_classes: int, without: Sequence[int] = ()
    ) -> None:
        if tables.test is None:
            raise Undefined(tables.no_holdout)
        self.at, self.target = at, tables.variables[at]
        self.inputs = [each for each in range(len(tables.variables)) if each not in (at, *without)]
        self.features = [tables.variables[each] for each in self.inputs]
        if not self.features:
            raise Undefined("There is no column to predict the target from.")
        self.is_quantity = [each.is_quantity for each in self.features]
        levels = int(np.count_nonzero(tables.holders(self.target.name)))
        self.classes = 0 if self.target.is_quantity and levels != 2 else min(levels, max_classes) + 1
        self.real_values = tables.real.numbers[:, at]
        self.training = [self._labelled(each, SAMPLE_ROWS) for each in (tables.fake, tables.real)]
        self.test = self._labelled(tables.test, TEST_ROWS)
        self.independence = tables.test.effective_sizes[at] / tables.test.bins.shape[1]
        model = boosting(bool(self.classes), len(self.training[1][1]))
        self.trials = self.train(model if estimator is None else prepared(estimator, self.is_quantity), rows)
        self.score = "auc" if self.classes else "r2"

    def train(self, model: Any, rows: int) -> list[Trial]:
        return [Trial(model, (x[:rows], y[:rows]), self.test, self.classes) for x, y in self.training]

    def figure(self, score: str, title: str, meaning: str, trials: list[Trial] | None = None) -> Figure:
        fake, real = trials or self.trials
        return Figure.measure(title, meaning, lambda trial: trial.scores[score], fake, real)

    def loss(self, min_skill: float = MIN_SKILL) -> tuple[float, str]:
        """The share of the real model's skill that is lost beyond noise, and both scores in words."""
        figure, name, truth = self.figure(self.score, *FIGURES[self.score]), self.target.name, self.test[1]
        if figure.value is None or figure.reference is None:
            raise Undefined(f"The holdout's '{name}' does not vary, so no model can be scored on it.")
        fake, real = ((2 * each - 1 if self.classes else each) for each in (figure.value, figure.reference))
        informative_rows = len(truth) - np.bincount(truth).max() if self.classes else len(truth)
        noise = 0.5 / np.sqrt(informative_rows * self.independence)
        scores = f"{figure.title} {figure.value:.3f}, against {figure.reference:.3f} from real rows"
        if len(truth) * self.independence < MIN_TEST_SIZE:
            raise Undefined(f"Too few unseen people have a '{name}' to tell two models apart ({scores}).")
        if real < min_skill + noise:
            raise Undefined(f"Even real rows hardly predict '{name}' ({scores}), so there is little to compare.")
        return (real - fake - noise) / real, scores

    def _labelled(self, rows: Rows, most: int) -> tuple[np.ndarray, np.ndarray]:
        numbers = rows.features[~np.isnan(rows.features[:, self.at])][:most]
        if len(numbers) < 2:
            raise Undefined(f"One of the tables has almost no values of '{self.target.name}'.")
        features, labels = numbers[:, self.inputs], numbers[:, self.at]
        if self.classes and self.target.is_quantity:
            labels = self._is_rarer(labels)
        return features, (np.minimum(labels, self.classes - 1).astype(int) if self.classes else labels)

    def _is_rarer(self, numbers: np.ndarray) -> np.ndarray:
        """For a number that has two real values, which of some are on the rarer one's side of the real mean."""
        mean = np.nanmean(self.real_values)
        return numbers < mean if np.nanmedian(self.real_values) > mean else numbers > mean


class Utility(Section):
    question = "Does it train models as well?"
    reference = "Trained on real rows"

    def __init__(self, tables: Tables, estimator: Any) -> None:
        super().__init__()
        self.tables, self.estimator = tables, estimator
        self.task: Task | None = None  # of the target
        self.notes += tables.holdout_notes
        target = tables.target
        try:
            summary = self._columns_in_turn() if target is None else self._target(target)
        except Undefined as reason:
            summary, self.reason = "", str(reason)
        texts = [TextUtility(tables, corpus) for corpus in tables.corpora.values()]
        self.include(*texts)
        self.figures = self.figures or {name: Figure(*words, why=self.reason) for name, words in FIGURES.items()}
        warning = "" if target is None else self._check_for_giveaway(target)
        summary = " ".join(filter(None, [summary, *(each.summary for each in texts)]))
        self.judge(summary or self.reason, "pass" if summary else "unknown")
        self.reason = f"{self.reason} {warning}".strip()

    def _check_for_giveaway(self, at: int) -> str:
        """Any model scores well beside a column that gives the target away, so they are compared without it too."""
        tables = self.tables
        if not (found := giveaways(tables, at, range(len(tables.variables)))):
            return ""
        names, target = listing(tables.names[each] for each in found), tables.names[at]
        with suppress(Undefined):
            task = Task(tables, at, self.estimator, EFFICACY_ROWS, MAX_CLASSES, without=found)
            title, meaning = FIGURES[task.score]
            self.figures[f"{task.score}_without_giveaway"] = task.figure(
                task.score, f"{title} without {names}", meaning
            )
            loss, scores = task.loss()
            text = f"without {names}, a model trained on it predicts '{target}' worse ({scores})"
            self.faults.append((severity(loss, *SKILL_LIMITS), text))
        return f"Warning: '{tables.names[found[0]]}' alone gives '{target}' away, so any model scores well."

    def _target(self, at: int) -> str:
        """Adds figures and faults, and returns the reason for a pass."""
        tables = self.tables
        task = self.task = Task(tables, at, self.estimator, SAMPLE_ROWS, MAX_CLASSES)
        for name in ("accuracy", "f1", "auc") if task.classes else ("mse", "r2"):
            self.figures[name] = task.figure(name, *FIGURES[name])
        score, meaning = "f1" if task.classes else "rmse", "The difference is MeTGAN's efficacy gap"
        for name, model in efficacy_models(bool(task.classes), task.is_quantity).items():
            title = f"{score.upper()}, {name.replace('_', ' ')}"
            self.figures[f"{name}_{score}"] = task.figure(score, title, meaning, task.train(model, EFFICACY_ROWS))
        if max(len(tables.real), len(tables.fake)) > EFFICACY_ROWS:
            self.notes.append(
                f"Models learn from at most {SAMPLE_ROWS:,} random rows ({EFFICACY_ROWS:,} for the efficacy gaps) "
                f"and are tested on at most {TEST_ROWS:,}."
            )
        loss, scores = task.loss()
        if (level := severity(loss, *SKILL_LIMITS)) >= 1:
            fake, real = (trial.importance for trial in task.trials)
            columns = listing(task.features[each].name for each in np.argsort((fake - real).sum(1))[:2])
            text = (
                f"a model trained on it predicts '{task.target.name}' worse ({scores}), and learns least from {columns}"
            )
            self.faults.append((level, text))
        return f"A model trained on it predicts '{task.target.name}' about as well ({scores})."

    def _columns_in_turn(self) -> str:
        """Likewise, with no target."""
        tables, losses = self.tables, {}
        if tables.test is None:
            raise Undefined(tables.no_holdout)
        why = "No column depends on the others enough to be predicted. Name a target."
        for at in tables.predictable[:TARGETS_IN_TURN]:
            name = tables.names[at]
            try:
                task = Task(tables, at, self.estimator, ROWS_IN_TURN, CLASSES_IN_TURN)
                title, meaning = FIGURES[task.score]
                self.figures[f"{task.score}:{name}"] = task.figure(task.score, f"{title}, {name}", meaning)
                losses[name] = task.loss(MIN_SKILL_IN_TURN)
            except Undefined as reason:
                why = str(reason)
        self.notes.append(f"There is no target, so columns are predicted in turn, from at most {ROWS_IN_TURN:,} rows.")
        if not losses:
            raise Undefined(why)
        worst = max(losses, key=losses.__getitem__)
        text = f"models trained on it predict worse, above all '{worst}' ({losses[worst][1]})"
        self.faults.append((severity(float(np.median([loss for loss, _ in losses.values()])), *SKILL_LIMITS), text))
        return f"Models trained on it predict {listing(losses)} about as well."
