"""Conditions, imputation and rebalancing with the compact engine: `python steering.py FOLDER`."""

import sys
import time
import warnings

import numpy as np
import pandas as pd
import publish
from data import tables_in
from imblearn.over_sampling import SMOTENC
from scores import Xgboost
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer
from sklearn.metrics import f1_score

import rowmint

CONDITIONS = [
    "age >= 60",
    "`native-country` == 'Mexico'",
    "sex == 'Female' and `income-per-year` == '>50K'",
    "age < 30 and `hours-per-week` <= 20",
    "education == 'Doctorate' and sex == 'Female'",
]


def shape(real, other):
    """Mean total variation by column, on tenths of a number and on the nine commonest categories."""
    distances = []
    for name, values in real.items():
        if pd.api.types.is_numeric_dtype(values):
            edges = np.unique(values.quantile(np.arange(1, 10) / 10, interpolation="lower"))
            bins = [np.searchsorted(edges, each) for each in (values, other[name])]
        else:
            bins = [values.value_counts().index[:9].get_indexer(each) + 1 for each in (values, other[name])]
        ours, theirs = (np.bincount(each, minlength=10) / len(each) for each in bins)
        distances.append(np.abs(ours - theirs).sum() / 2)
    return np.mean(distances)


def conditions(model, train, test):
    for where in CONDITIONS:
        real, unseen = train.query(where), test.query(where)
        started = time.process_time()
        fake = model.sample(10_000, where=where)
        seconds = time.process_time() - started
        parts = [fake.sample(len(unseen), random_state=seed) for seed in range(5)]
        yield {
            "Condition": where.replace("`", ""),
            "Share": len(real) / len(train),
            "rowmint": np.mean([shape(real, part) for part in parts]),
            "Unseen rows": shape(real, unseen),
            "CPU seconds": round(seconds, 2),
        }


def imputation(table, model, train, test):
    """RMSE over the deviation for numbers and the error rate for categories, averaged over columns."""
    train, test = (rows.drop(columns=table.spec.get("id_columns", [])) for rows in (train, test[:2000]))
    hidden = pd.DataFrame(np.random.default_rng(0).random(test.shape) < 0.2, columns=test.columns)
    texts = [name for name in train if name in table.spec["categorical"]]
    flags = pd.get_dummies(pd.concat([train, test]), columns=texts, prefix_sep="=", dtype=float)
    owners = [name.split("=")[0] for name in flags]
    centre, spread = flags.mean().where(flags.columns == owners, 0), flags.std().where(flags.columns == owners, 1)
    learn, gappy = np.split(((flags - centre) / spread).to_numpy(copy=True), [len(train)])
    gappy[hidden[owners].to_numpy()] = np.nan

    def peer(imputer):
        filled = pd.DataFrame(imputer.fit(learn).transform(gappy), columns=flags.columns) * spread + centre
        return filled.assign(
            **{name: filled.loc[:, np.equal(owners, name)].idxmax(axis=1).str[len(name) + 1 :] for name in texts}
        )

    def error(filled):
        errors = [
            (filled[name].astype(str) != test[name].astype(str))[hidden[name]].mean()
            if name in texts
            else np.sqrt(((filled[name] - test[name])[hidden[name]] ** 2).mean()) / train[name].std()
            for name in test
        ]
        return np.mean(errors)

    filled = {
        "rowmint": model.impute(test.mask(hidden)),
        "IterativeImputer": peer(IterativeImputer(max_iter=5, random_state=0)),
        "KNNImputer": peer(KNNImputer()),
    }
    return {"Table": table.name} | {name: error(each) for name, each in filled.items()}


def rebalancing(table, seed):
    train, test = table.split(seed)
    features, labels = train.drop(columns=[table.target, *table.spec.get("id_columns", [])]), train[table.target]
    texts = [name for name in features if name in table.spec["categorical"]]
    samplers = {"rowmint": rowmint.Oversampler(random_state=seed), "SMOTE-NC": SMOTENC(texts, random_state=seed)}
    tables = {name: pd.concat(sampler.fit_resample(features, labels), axis=1) for name, sampler in samplers.items()}
    scores = {}
    for name, rows in (tables | {"Real rows alone": train}).items():
        guess, truth = Xgboost(rows, train, table).predictions(test)
        scores[name] = f1_score(truth, guess, pos_label=pd.Series(truth).value_counts().idxmin())
    return {"Table": table.name} | scores


def main(folder):
    warnings.simplefilter("ignore")
    tables, imputed = tables_in(folder), []
    for name in ("adult", "california", "abalone", "churn", "breast"):
        train, test = tables[name].split(0)
        model = rowmint.Synthesizer(target=tables[name].target, seed=0).fit(train)
        if name == "adult":
            publish.table("conditions", pd.DataFrame(conditions(model, train, test)))
        imputed.append(imputation(tables[name], model, train, test))
    publish.table("imputation", pd.DataFrame(imputed))
    scores = pd.DataFrame(rebalancing(tables[name], seed) for name in ("bank", "churn", "compas") for seed in range(3))
    publish.table("rebalancing", scores.groupby("Table", as_index=False).mean())


if __name__ == "__main__":
    main(sys.argv[1])
