"""Writes measured tables into docs/benchmarks.md, each between the comments that bear its name."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).resolve().parent
PAGE = Path(os.environ.get("BENCHMARK_PAGE", HERE.parent / "docs" / "benchmarks.md"))
FIGURES = {
    "discriminator": "Discriminator",
    "inverse_kl": "Inverse KL",
    "density": "Density",
    "coverage": "Coverage",
    "shapley_distance": "Shapley distance",
    "membership_auc": "Membership AUC",
}


def table(name, frame, digits=3):
    def cell(value):
        if isinstance(value, float):
            return "" if np.isnan(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, digits):g}"
        return str(value)

    rows = [list(frame), ["---"] * frame.shape[1], *frame.to_numpy(object)]
    text = "\n".join("| " + " | ".join(map(cell, row)) + " |" for row in rows)
    print(text, end="\n\n", flush=True)
    PAGE.write_text(
        re.sub(
            f"(<!-- {name} -->\n).*?(<!-- end -->)",
            lambda found: f"{found[1]}{text}\n{found[2]}",
            PAGE.read_text(),
            flags=re.DOTALL,
        )
    )


def summary(results):
    """A row for each job and variant. Figures are means over seeds and then over tables."""
    rows = []
    for (job, variant), part in results.groupby(["job", "variant"], sort=False):
        means = part.groupby(["task", "table"]).mean(numeric_only=True).reset_index()
        classes, numbers = (means[means.task == task] for task in ("classification", "regression"))
        rows.append(
            {
                "Generator": f"{job}, {variant}" if variant else job,
                "Tables": "all 20" if len(means) == 20 else ", ".join(means.table),
                "Seeds": part.seed.nunique(),
                "Accuracy": classes.xgboost.mean(),
                "Gap": 100 * (classes.xgboost_real - classes.xgboost).mean(),
                "MSE ratio": np.exp(np.log(numbers.xgboost / numbers.xgboost_real).mean()),
                **{title: means[name].mean() for name, title in FIGURES.items()},
            }
        )
    return pd.DataFrame(rows).dropna(axis=1, how="all")


def quality(results):
    table("quality", summary(results))
    plain = results[results.variant == ""]
    scores = plain.pivot_table("xgboost", "table", "job", sort=False)
    scores.insert(0, "real rows", plain.groupby(["table", "seed"]).xgboost_real.first().groupby("table").mean())
    table("quality-by-table", scores.reset_index(names="Table"))


def ablation(results):
    table("ablation", summary(results)[["Generator", "Tables", "Seeds", "Accuracy", "Gap", "Inverse KL"]])


def shortcuts(results):
    names = {"table": "Table", "job": "Change", "xgboost": "Accuracy", "discriminator": "Discriminator"}
    names |= {"pair_distance": "Pair distance", "membership_auc": "Membership AUC"}
    table(
        "shortcuts",
        results[results.variant == ""].sort_values("table", kind="stable")[list(names)].rename(columns=names),
    )


def sizes(results):
    import matplotlib.pyplot as plt

    results = results[results.task == "classification"]
    whole = results[results.job == "compact"]
    by_output = whole.groupby(whole.variant.str[6:].astype(float)).xgboost.mean()
    by_input = (
        results[results.job != "compact"]
        .groupby(results.job.str[11:-1])
        .xgboost.mean()
        .rename(lambda share: int(share) / 100)
    )
    by_input[1.0] = by_output[1.0]
    figure, axes = plt.subplots(1, 2, figsize=(8, 3), sharey=True, layout="constrained")
    for axis, curve, label in zip(
        axes, (by_input, by_output), ("Share of the real rows learnt", "Synthetic rows per real row")
    ):
        axis.plot(curve, "o-", label="compact")
        axis.axhline(whole.xgboost_real.mean(), color="grey", linestyle="--", label="all real rows")
        axis.set_xlabel(label)
    axes[0].set_ylabel("XGBoost accuracy")
    axes[0].legend(loc="lower right")
    figure.savefig(PAGE.with_name("sizes.png"), dpi=110)
    table("sizes", summary(results)[["Generator", "Tables", "Seeds", "Accuracy"]])


def speed(results):
    fits = results[results.variant == ""].pivot_table("fit_s", "table", "job", sort=False)
    for job in [job for job in fits if job.startswith("compact") and "tabularargn" in fits]:
        fits[f"ratio, {job}"] = fits.tabularargn / fits[job]
    if len(fits) > 1:
        fits.loc["geometric mean"] = np.exp(np.log(fits).mean())
    table("fit-speed", fits.reset_index(names="Seconds to fit"), digits=1)
    adult = results[results.table == "adult"].groupby("job", sort=False)
    rates = pd.DataFrame(
        {
            "Rows a second": adult.rows_per_s.last(),
            "Discriminator": adult.discriminator.mean(),
            "Accuracy": adult.xgboost.mean(),
        }
    )
    table("sample-speed", rates.reset_index(names="On adult"))


def llm_speed(results):
    rates = {
        "On adult": results.job,
        "Training sentences a second": 32 / results.step_s,
        "Rows a second": results.rows_per_s,
    }
    table("llm-speed", pd.DataFrame(rates), digits=1)


def metgan(results):
    names = {
        "table": "Table",
        "job": "Generator",
        "fit_mb": "Peak MB",
        "step_s": "Seconds a step",
        "ks": "KS",
        "chi_squared": "CS",
    }
    names |= {
        f"{name}_gap": f"Gap, {name.replace('_', ' ')}"
        for name in ("logistic_f1", "forest_f1", "elastic_net_rmse", "forest_rmse")
    }
    names |= {"closest_record": "DCR", "categorical_cap": "CAP", "numerical_lr": "NumericalLR"}
    results = results.assign(job=results.job + (", " + results.variant).str.removesuffix(", ")).sort_values(
        "table", kind="stable"
    )
    table("metgan", results.reindex(columns=list(names)).rename(columns=names))


def main():
    results = pd.read_json(HERE / "results.jsonl", lines=True)
    changed = results[results.suite == "shortcuts"]
    unchanged = results.query("suite == 'quality' and job == 'pred-llm' and seed == 0 and table in @changed.table")
    results = pd.concat([unchanged.assign(suite="shortcuts", job="none"), results]) if len(changed) else results
    for suite in (quality, ablation, shortcuts, sizes, speed, llm_speed, metgan):
        if len(part := results[results.suite == suite.__name__.replace("_", "-")]):
            suite(part)


if __name__ == "__main__":
    main()
