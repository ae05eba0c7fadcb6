"""A sampler for imbalanced-learn pipelines."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from rowmint.columns import Name
from rowmint.engines import Options
from rowmint.errors import RowmintError, unknown
from rowmint.sources import Source
from rowmint.synthesizer import Synthesizer

Strategy = float | str | Mapping[Any, int] | Callable[[Any], Mapping[Any, int]]
NAMED_STRATEGIES = ("auto", "minority", "not minority", "not majority", "all")


class Oversampler(BaseEstimator):
    """Adds synthetic rows of the smaller classes to the real rows. It goes where SMOTE would.

    Args:
        engine: An engine's name, or its options, such as `Compact(steps=500)`.
        sampling_strategy: The size that classes are raised to. No class is ever made smaller.

            - A number above 0: that share of the largest class, for every class.
            - "minority", "not minority", "not majority", "all" or "auto" (the same as "not majority"): the size of
              the largest class, for the classes named.
            - A mapping: a count of rows for each class in it.
            - A function that takes `y` and returns such a mapping.
        columns: The kind of any column that should not be found from its values, as for `Synthesizer`.
        protect: Whether to keep rare and personal values out of the new rows. It is off unless asked for, since the
            result holds the real rows anyway.
        random_state: A seed or a NumPy `RandomState`, which makes the result repeatable.

    Attributes:
        sampling_strategy_: For each class that gets new rows, how many.
        synthesizer_: The fitted `Synthesizer`, whose target is the number of a row's class.
    """

    def __init__(
        self,
        engine: str | Options = "compact",
        *,
        sampling_strategy: Strategy = 1.0,
        columns: Mapping[Name, str] | None = None,
        protect: bool = False,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.engine = engine
        self.sampling_strategy = sampling_strategy
        self.columns = columns
        self.protect = protect
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn the rows of `X`, a table or an array, with their labels `y`."""
        features, (classes, labels) = _features(X), pd.factorize(np.ravel(y))
        if len(features) != len(classes) or (classes < 0).any():
            raise RowmintError(
                f"Each of the {len(features):,} rows of X needs one label in y, and none may be missing."
            )
        counts = dict(zip(labels.tolist(), np.bincount(classes).tolist()))
        goals = _goals(
            self.sampling_strategy(y) if callable(self.sampling_strategy) else self.sampling_strategy, counts
        )
        self.sampling_strategy_ = {label: goal - counts[label] for label, goal in goals.items() if goal > counts[label]}

        target = "class" + "_" * max(len(str(name)) for name in features)
        kinds = {**(self.columns or {}), target: "category"}
        state = self.random_state
        seed = int(state.randint(2**31 - 1)) if isinstance(state, np.random.RandomState) else state
        model = Synthesizer(self.engine, target=target, seed=seed, columns=kinds, protect=self.protect)
        self.synthesizer_ = model.fit(features.assign(**{target: classes}))
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """The real rows followed by the new ones, and the labels of both, each held as it was given."""
        model, labels = self.fit(X, y).synthesizer_, pd.unique(np.ravel(y))
        extra = {labels.tolist().index(label): count for label, count in self.sampling_strategy_.items()}
        new = model.sample(sum(extra.values()), balance=model.target, shares=extra) if extra else model.sample(0)
        more_y = np.concatenate([np.ravel(y), labels[new.pop(model.target).to_numpy()]])
        more_x = pd.concat([features := _features(X), new], ignore_index=True)
        more_x = more_x.astype(dict.fromkeys(features.select_dtypes("category"), "category"))
        return more_x.to_numpy() if isinstance(X, np.ndarray | list) else more_x, _held_like(y, more_y)


def _goals(strategy: Any, counts: dict[Any, int]) -> dict[Any, int]:
    """The size that a strategy asks of each class."""
    largest, minority = max(counts.values(), default=0), min(counts, key=counts.__getitem__, default=None)
    if isinstance(strategy, Mapping):
        for label, goal in strategy.items():
            if label not in counts:
                raise RowmintError(f"y has no class {label!r}. Its classes are {[*counts][:12]}.")
            if not isinstance(goal, Integral) or int(goal) < 0:
                raise RowmintError(f"The size of class {label!r} must be a whole number, 0 or more; got {goal!r}.")
        return {label: int(goal) for label, goal in strategy.items()}
    if isinstance(strategy, Real) and 0 < float(strategy) < np.inf:
        return dict.fromkeys(counts, round(float(strategy) * largest))
    if strategy not in NAMED_STRATEGIES:
        raise unknown("sampling strategy", strategy, [*NAMED_STRATEGIES, "a share above 0", "a count by class"])
    if strategy == "minority":
        return {minority: largest}
    return {label: largest for label in counts if strategy != "not minority" or label != minority}


def _features(X: Any) -> pd.DataFrame:
    return Source(np.array(X) if isinstance(X, list) else X).whole()


def _held_like(y: Any, labels: np.ndarray) -> Any:
    if isinstance(y, pd.DataFrame):
        return pd.DataFrame(labels, columns=y.columns).astype(y.dtypes)
    return pd.Series(labels, name=y.name, dtype=y.dtype) if isinstance(y, pd.Series) else labels
