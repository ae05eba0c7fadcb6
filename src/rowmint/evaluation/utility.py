"""Does a model that is trained on the synthetic table do as well on real rows?"""

import copy
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import f1_score, r2_score, roc_auc_score

from rowmint.evaluation.findings import NO_HOLDOUT, Figure, Section, Undefined, listing, severity
from rowmint.evaluation.models import boosting, efficacy_models, prepared
from rowmint.evaluation.tables import SAMPLE_ROWS, Rows, Tables

EFFICACY_ROWS, TEST_ROWS, IMPORTANCE_ROWS = 10_000, 20_000, 1000
MAX_CLASSES, MAX_IMPORTANCE_COLUMNS = 20, 100
FIGURES = {
    "accuracy": ("Accuracy", "Share of unseen real rows that get the right class"),
    "f1": ("F1", "Of the rarer of two classes, or the mean over more"),
    "auc": ("AUC", "How well each class is ranked above the others; 0.5 is chance"),
    "mse": ("MSE", "Mean squared error on unseen real rows"),
    "r2": ("R²", "Share of the variance that is explained"),
}


@dataclass(eq=False)
class Trial:
    """A model that is trained on some rows and tested on unseen real ones."""

    model: Any
    train: tuple[np.ndarray, np.ndarray]
    test: tuple[np.ndarray, np.ndarray]
    classes: int  # 0 for regression

    def __post_init__(self) -> None:
        features, labels = self.train
        self.seen, codes = np.unique(labels, return_inverse=True)
        if len(self.seen) > 1:
            with warnings.catch_warnings(action="ignore"):  # models that stop short of converging still count
                self.model = (clone if hasattr(self.model, "get_params") else copy.deepcopy)(self.model)
                self.model.fit(features, codes if self.classes else labels)

    def outputs(self, features: np.ndarray) -> np.ndarray:
        """The chance of each class, or the predicted number, in columns."""
        if not self.classes:
            return (self.model.predict(features) if len(self.seen) > 1 else self.seen.repeat(len(features)))[:, None]
        chances = np.zeros((len(features), self.classes))
        if len(self.seen) == 1:
            chances[:, self.seen] = 1
        elif hasattr(self.model, "predict_proba"):
            chances[:, self.seen] = self.model.predict_proba(features)
        else:
            chances[np.arange(len(features)), self.seen[self.model.predict(features)]] = 1
        return chances

    @cached_property
    def scores(self) -> dict[str, float]:
        outputs, truth = self.outputs(self.test[0]), self.test[1]
        if not self.classes:
            mse = float(((outputs[:, 0] - truth) ** 2).mean())
            return {"mse": mse, "rmse": mse**0.5, "r2": r2_score(truth, outputs[:, 0]) if truth.std() else np.nan}
        present = np.unique(truth)
        aucs = [roc_auc_score(truth == each, outputs[:, each]) for each in present] if len(present) > 1 else [np.nan]
        f1 = f1_score(
            truth,
            outputs.argmax(1),
            labels=present[-1:] if len(present) == 2 else present,
            average="macro",
            zero_division=0,
        )
        return {"accuracy": (outputs.argmax(1) == truth).mean(), "f1": f1, "auc": float(np.mean(aucs))}

    @cached_property
    def importance(self) -> np.ndarray:
        """By column and class: how much the squared error grows when the column is shuffled."""
        features, truth = (each[:IMPORTANCE_ROWS] for each in self.test)
        truth = np.eye(self.classes)[truth] if self.classes else truth[:, None]
        errors = [((self.outputs(features) - truth) ** 2).mean(0)]
        for at in range(min(features.shape[1], MAX_IMPORTANCE_COLUMNS)):
            shuffled = features.copy()
            shuffled[:, at] = np.roll(features[:, at], 1)  # the rows are in random order
            errors.append(((self.outputs(shuffled) - truth) ** 2).mean(0))
        return (np.array(errors[1:]) - errors[0]).clip(0) / truth.var(0).clip(1e-12)


class Utility(Section):
    question = "Does it train models as well?"
    reference = "Trained on real rows"

    def __init__(self, tables: Tables, estimator: Any) -> None:
        super().__init__()
        self.tables, self.trials = tables, list[Trial]()
        try:
            self._measure(estimator)
        except Undefined as reason:
            self.reason = str(reason)
            self.figures = {name: Figure(*words, why=self.reason) for name, words in FIGURES.items()}

    def _measure(self, estimator: Any) -> None:
        tables = self.tables
        if tables.schema.target is None:
            raise Undefined("There is no target: name the column that models will predict.")
        if tables.holdout is None:
            raise Undefined(NO_HOLDOUT)
        self.at = tables.index(tables.schema.target)
        self.target, self.features = (
            tables.variables[self.at],
            [each for at, each in enumerate(tables.variables) if at != self.at],
        )
        if not self.features:
            raise Undefined("There is no column to predict the target from.")
        self.classes = 0 if self.target.is_quantity else min(self.target.levels, MAX_CLASSES) + 1
        fake, real, test = (self._labelled(rows) for rows in (tables.fake, tables.real, tables.holdout))
        test, kinds = (test[0][:TEST_ROWS], test[1][:TEST_ROWS]), [each.is_quantity for each in self.features]

        def trials(model: Any, rows: int) -> list[Trial]:
            return [
                Trial(model, (features[:rows], labels[:rows]), test, self.classes) for features, labels in (fake, real)
            ]

        def add(name: str, title: str, meaning: str, score: str, pair: list[Trial]) -> None:
            self.figures[name] = Figure.measure(title, meaning, lambda trial: trial.scores[score], *pair)

        model = boosting(bool(self.classes), len(real[1])) if estimator is None else prepared(estimator, kinds)
        self.trials = trials(model, SAMPLE_ROWS)
        for name in ("accuracy", "f1", "auc") if self.classes else ("mse", "r2"):
            add(name, *FIGURES[name], name, self.trials)
        score = "f1" if self.classes else "rmse"
        for name, model in efficacy_models(bool(self.classes), kinds).items():
            title = f"{score.upper()}, {name.replace('_', ' ')}"
            add(
                f"{name}_{score}", title, "The difference is MeTGAN's efficacy gap", score, trials(model, EFFICACY_ROWS)
            )
        if max(len(tables.real), len(tables.fake)) > EFFICACY_ROWS:
            self.notes.append(
                f"Models learn from at most {SAMPLE_ROWS:,} random rows ({EFFICACY_ROWS:,} for the efficacy gaps) "
                f"and are tested on at most {TEST_ROWS:,}."
            )
        self._judge(test[1])

    def _judge(self, truth: np.ndarray) -> None:
        figure, name = self.figures["auc" if self.classes else "r2"], self.target.name
        if figure.value is None or figure.reference is None:
            self.reason = f"The holdout's '{name}' does not vary, so no model can be scored on it."
            return
        fake, real = ((2 * each - 1 if self.classes else each) for each in (figure.value, figure.reference))
        noise = 0.5 / np.sqrt(len(truth) - np.bincount(truth).max() if self.classes else len(truth))
        scores = f"{figure.title} {figure.value:.3f}, against {figure.reference:.3f} from real rows"
        if real < 0.05 + noise:
            self.reason = f"Even real rows hardly predict '{name}' ({scores}), so there is little to compare."
            return
        loss, faults = (real - fake - noise) / real, []
        if loss >= 0.1:
            weaker = (self.trials[1].importance - self.trials[0].importance).sum(1).argsort()[::-1][:2]
            columns = listing(self.features[at].name for at in weaker)
            faults = [
                (
                    severity(loss, 0.1, 0.4),
                    f"a model trained on it predicts '{name}' worse ({scores}), and learns least from {columns}",
                )
            ]
        self.judge(faults, f"A model trained on it predicts '{name}' about as well ({scores}).")

    def _labelled(self, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        numbers = rows.numbers[~np.isnan(rows.numbers[:, self.at])]
        if len(numbers) < 2:
            raise Undefined(f"One of the tables has almost no values of '{self.target.name}'.")
        features, labels = np.delete(numbers, self.at, 1), numbers[:, self.at]
        return features, (np.minimum(labels, self.classes - 1).astype(int) if self.classes else labels)
