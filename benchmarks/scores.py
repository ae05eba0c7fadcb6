"""The quality of one synthetic table."""

import numpy as np
import pandas as pd
import xgboost
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict

import rowmint


def as_numbers(rows, train):
    """Text becomes its rank by frequency in the real rows."""
    ranks = {
        name: train[name].astype(str).value_counts().rank(method="first", ascending=False)
        for name in train.select_dtypes(exclude="number")
    }
    numbers = {
        name: rows[name].astype(str).map(ranks[name]) if name in ranks else pd.to_numeric(rows[name], errors="coerce")
        for name in train
    }
    return pd.DataFrame(numbers).astype(float)


class Xgboost:
    """Default XGBoost, the papers' yardstick."""

    def __init__(self, rows, train, table):
        self.train, self.table = train.drop(columns=table.spec.get("id_columns", [])), table
        features, labels = self.parts(rows)
        if table.has_classes:
            self.classes, labels = np.unique(np.nan_to_num(labels, nan=-1), return_inverse=True)
        self.model = (xgboost.XGBClassifier if table.has_classes else xgboost.XGBRegressor)().fit(features, labels)

    def parts(self, rows):
        numbers = as_numbers(rows.dropna(subset=self.table.target), self.train)
        return numbers.drop(columns=self.table.target).to_numpy(), numbers[self.table.target].to_numpy()

    def predictions(self, test):
        features, truth = self.parts(test)
        guess = self.model.predict(features)
        return self.classes[guess] if self.table.has_classes else guess, truth

    def score(self, test):
        """Accuracy or mean squared error."""
        guess, truth = self.predictions(test)
        return float(np.mean(guess == truth if self.table.has_classes else (guess - truth) ** 2))

    def shapley(self, test):
        """Each feature's share of the mean absolute Shapley value."""
        values = self.model.get_booster().predict(xgboost.DMatrix(self.parts(test[:300])[0]), pred_contribs=True)
        means = np.abs(values[..., :-1]).reshape(-1, values.shape[-1] - 1).mean(0)
        return pd.Series(means / max(means.sum(), 1e-12), self.train.columns.drop(self.table.target), float)


def detection(table, train, test, fake):
    """The cross-validated AUC of XGBoost at telling synthetic rows from real ones that the generator never saw."""
    rows = pd.concat([as_numbers(each, train) for each in (test, fake)]).drop(columns=table.spec.get("id_columns", []))
    is_fake, folds = np.arange(len(rows)) >= len(test), StratifiedKFold(3, shuffle=True, random_state=0)
    odds = cross_val_predict(xgboost.XGBClassifier(), rows.to_numpy(), is_fake, cv=folds, method="predict_proba")
    return roc_auc_score(is_fake, odds[:, 1])


def quality(table, train, test, fake):
    ours, real = Xgboost(fake, train, table), Xgboost(train, train, table)
    sensitive = (
        {"keys": table.spec["key_columns"], "sensitive": table.spec["sensitive_column"]}
        if "key_columns" in table.spec
        else {}
    )
    kinds = dict.fromkeys(table.spec["categorical"], "category")
    sections = rowmint.evaluate(train, fake, holdout=test, target=table.target, columns=kinds, **sensitive).to_dict()
    figures = {
        name: figure
        for section in sections.values()
        for name, figure in section["figures"].items()
        if figure["value"] is not None
    }
    gaps = {
        f"{name}_gap": abs(each["value"] - each["reference"])
        for name, each in figures.items()
        if name.endswith(("_f1", "_rmse"))
    }
    shares, real_shares = ours.shapley(test), real.shapley(test)
    scores = {"xgboost": ours.score(test), "xgboost_real": real.score(test)}
    scores["detection"] = detection(table, train, test, fake)
    scores |= {"shapley_distance": (shares - real_shares).abs().sum() / 2} | gaps
    scores |= {name: each["value"] for name, each in figures.items()}
    main = real_shares.nlargest(10).index
    return rounded(scores) | {"shapley": rounded(shares[main], 2), "shapley_real": rounded(real_shares[main], 2)}


def rounded(figures, digits=5):
    return {name: value and float(f"{value:.{digits}g}") for name, value in figures.items()}
