"""One model, trained on some rows and tested on unseen real ones."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import f1_score, r2_score, roc_auc_score

from rowmint.quiet import quietly

IMPORTANCE_ROWS, MAX_IMPORTANCE_COLUMNS = 1000, 100
MIN_TEST_SIZE = 20  # independent rows; on fewer, one of two real samples often seems to have lost all skill


@dataclass(eq=False)
class Trial:
    model: Any
    train: tuple[np.ndarray, np.ndarray]
    test: tuple[np.ndarray, np.ndarray]
    classes: int  # 0 for regression

    def __post_init__(self) -> None:
        features, labels = self.train
        self.seen, codes = np.unique(labels, return_inverse=True)
        if len(self.seen) > 1:
            with quietly():  # models that stop short of converging still count
                self.model = (clone if hasattr(self.model, "get_params") else copy.deepcopy)(self.model)
                self.model.fit(features, codes if self.classes else labels)

    def outputs(self, features: np.ndarray) -> np.ndarray:
        """The probability of each class, or the predicted number, in columns."""
        if not self.classes:
            return (self.model.predict(features) if len(self.seen) > 1 else self.seen.repeat(len(features)))[:, None]
        probabilities = np.zeros((len(features), self.classes))
        if len(self.seen) == 1:
            probabilities[:, self.seen] = 1
        elif hasattr(self.model, "predict_proba"):
            probabilities[:, self.seen] = self.model.predict_proba(features)
        else:
            probabilities[np.arange(len(features)), self.seen[self.model.predict(features)]] = 1
        return probabilities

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
