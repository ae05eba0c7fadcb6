"""The pictures of docs/benchmarks.md."""

import matplotlib.pyplot as plt
import pandas as pd


def sizes(results, path):
    """Pred-LLM's Figure 7, with a row for each generator, since they may have run on different tables."""
    generators = results.groupby(results.job.str.split(" on ").str[0], sort=False)
    figure, rows = plt.subplots(
        len(generators), 2, figsize=(8, 2.6 * len(generators)), sharey="row", squeeze=False, layout="constrained"
    )
    for (name, part), (left, right) in zip(generators, rows):
        share = part.job.str.extract(r"(\d+)%")[0].astype(float).fillna(100)
        times = part.variant.str.extract(r"times=(.+)")[0].astype(float).fillna(1)
        for axis, curve, label in (
            (left, part.xgboost[times == 1].groupby(share).mean(), "Real rows learnt, %"),
            (right, part.xgboost[share == 100].groupby(times).mean(), "Synthetic rows per real row"),
        ):
            axis.plot(curve, "o-", label=name)
            axis.axhline(part.xgboost_real[share == 100].mean(), color="grey", linestyle="--", label="all real rows")
            axis.set_xlabel(label)
        left.set_ylabel(f"Accuracy, {part.table.nunique()} tables")
        right.legend(loc="lower right")
    figure.savefig(path, dpi=110)


def shapley(results, path):
    """Its Figure 2: the features that XGBoost leans on, after training on real rows and on each generator's."""
    shares = pd.DataFrame({"real rows": results.shapley_real.iloc[0], **dict(zip(results.job, results.shapley))})
    figure, axes = plt.subplots(
        1, shares.shape[1], figsize=(9, 2.8), sharex=True, sharey=True, squeeze=False, layout="constrained"
    )
    for axis, (name, each) in zip(axes[0], shares[::-1].items()):
        axis.barh(each.index, each, color="grey" if name == "real rows" else "C0")
        axis.set_title(name, fontsize="medium")
    figure.supxlabel("Share of the mean absolute Shapley value", fontsize="medium")
    figure.savefig(path, dpi=110)
