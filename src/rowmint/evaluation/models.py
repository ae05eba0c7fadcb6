"""The scikit-learn models that figures are measured with."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.impute import SimpleImputer
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from rowmint.evaluation.findings import Undefined
from rowmint.privacy import MIN_PEOPLE

FOLDS = 3
FOREST = {"n_estimators": 50, "min_samples_leaf": 2, "n_jobs": -1, "random_state": 0}


def boosting(classes: bool, rows: int, **settings: Any) -> Any:
    kind = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
    model = kind(min_samples_leaf=int(np.clip(rows // 50, 2, 20)), early_stopping=False, random_state=0, **settings)
    return make_pipeline(FunctionTransformer(_fill_empty_columns), model)


def discriminator_auc(real: np.ndarray, fake: np.ndarray, people: Sequence[np.ndarray] = ()) -> float:
    """How well a classifier tells two sets of rows apart. `people` numbers each set's people, who stay in one fold."""
    people = people or [np.arange(len(each)) for each in (real, fake)]
    if min(len(np.unique(each)) for each in people) < MIN_PEOPLE:
        raise Undefined(f"There are fewer than {MIN_PEOPLE} people.")
    fold = np.concatenate([_folds(person) for person in people])
    rows, is_real = np.r_[real, fake], np.arange(len(fold)) < len(real)
    model = boosting(True, len(rows), max_iter=50, learning_rate=0.2)
    guesses = cross_val_predict(model, rows, is_real, cv=PredefinedSplit(fold), method="predict_proba")
    return float(roc_auc_score(is_real, guesses[:, 1]))


def _folds(person: np.ndarray) -> np.ndarray:
    """People are dealt out in order of their row counts, so that the folds are about equally large."""
    _, person, counts = np.unique(person, return_inverse=True, return_counts=True)
    return (counts.argsort(kind="stable").argsort() % FOLDS)[person]


def efficacy_models(classes: bool, is_quantity: list[bool]) -> dict[str, Any]:
    """The two models that MeTGAN's paper uses for each task."""
    if classes:
        return {
            "logistic": prepared(LogisticRegression(max_iter=200), is_quantity),
            "forest": RandomForestClassifier(**FOREST),
        }
    return {
        "elastic_net": prepared(ElasticNet(), is_quantity),
        "forest": RandomForestRegressor(max_features=0.5, **FOREST),
    }


def prepared(estimator: Any, is_quantity: list[bool]) -> Any:
    """An estimator behind what any model needs: no missing values, like scales, and categories as flags."""
    numbers = make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler())
    flags = OneHotEncoder(handle_unknown="ignore", max_categories=32, sparse_output=False)
    return make_pipeline(
        make_column_transformer((numbers, is_quantity), (flags, [not each for each in is_quantity])), estimator
    )


def _fill_empty_columns(numbers: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(numbers).all(0) & (len(numbers) > 1), 0, numbers)
