"""The scikit-learn models that figures are measured with."""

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
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

FOREST = {"n_estimators": 50, "min_samples_leaf": 2, "n_jobs": -1, "random_state": 0}


def boosting(classes: bool, rows: int, **settings: Any) -> Any:
    kind = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
    model = kind(min_samples_leaf=int(np.clip(rows // 50, 2, 20)), early_stopping=False, random_state=0, **settings)
    return make_pipeline(FunctionTransformer(_fill_empty_columns), model)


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
