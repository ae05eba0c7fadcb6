"""A sampler for imbalanced-learn pipelines."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from rowmint.columns import Name
from rowmint.engines import Options
from rowmint.errors import RowmintError
from rowmint.sources import Source
from rowmint.synthesizer import Synthesizer


class Oversampler(BaseEstimator):
    """Adds synthetic rows of the smaller classes to the real rows. It goes where SMOTE would.

    `sampling_strategy` is the size that each class is raised to: a share of the largest class, or a count by class.
    The result holds the real rows, so protection is off unless asked for.
    """

    def __init__(
        self,
        engine: str | Options = "compact",
        *,
        sampling_strategy: float | Mapping[Any, int] = 1.0,
        columns: Mapping[Name, str] | None = None,
        protect: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.engine = engine
        self.sampling_strategy = sampling_strategy
        self.columns = columns
        self.protect = protect
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "Oversampler":
        features, classes = self._features(X), pd.factorize(np.ravel(y))[0]
        if len(features) != len(classes) or (classes < 0).any():
            raise RowmintError(
                f"Each of the {len(features):,} rows of X needs one label in y, and none may be missing."
            )
        target = "class" + "_" * max(len(str(name)) for name in features)
        kinds = {**(self.columns or {}), target: "category"}
        model = Synthesizer(self.engine, target=target, seed=self.random_state, columns=kinds, protect=self.protect)
        self.synthesizer_ = model.fit(features.assign(**{target: classes}))
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        classes, labels = pd.factorize(np.ravel(y))
        counts, strategy = np.bincount(classes[classes >= 0]), self.sampling_strategy
        if isinstance(strategy, Mapping):
            goals = np.array([strategy.get(label, 0) for label in labels])
        else:
            goals = np.full(len(labels), round((1.0 if strategy == "auto" else strategy) * counts.max()))
        extra = {at: int(count) for at, count in enumerate(goals - counts) if count > 0}
        model = self.fit(X, y).synthesizer_
        new = model.sample(sum(extra.values()), balance=model.target, shares=extra)
        more_y = np.concatenate([np.ravel(y), labels[new.pop(model.target).to_numpy()]])
        more_x = pd.concat([features := self._features(X), new], ignore_index=True)
        more_x = more_x.astype(dict.fromkeys(features.select_dtypes("category"), "category"))
        return (
            more_x.to_numpy() if isinstance(X, np.ndarray | list) else more_x,
            pd.Series(more_y, name=y.name, dtype=y.dtype) if isinstance(y, pd.Series) else more_y,
        )

    @staticmethod
    def _features(X: Any) -> pd.DataFrame:
        return Source(np.array(X) if isinstance(X, list) else X).whole()
