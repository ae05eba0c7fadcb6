"""Writes measured tables into docs/benchmarks.md, each between the comments that bear its name."""

import os
import re
from pathlib import Path

import figures
import numpy as np
import pandas as pd
import papers

HERE = Path(__file__).resolve().parent
PAGE = Path(os.environ.get("BENCHMARK_PAGE", HERE.parent / "docs" / "benchmarks.md"))
PICTURED = "cardio"  # the table of Pred-LLM's Figure 2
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
    """Generators stand side by side only on the tables and the seed that all of them have run on."""
    repeated = results.groupby(["job", "table"]).seed.transform("nunique") > 1
    table("quality", summary(results[repeated]))
    first = results[(results.variant == "") & (results.seed == 0)]
    reach = first.groupby("job").table.transform("nunique")
    everywhere, several = first[reach == reach.max()], first[reach > 1]
    shared = several[several.groupby("table").job.transform("nunique") == several.job.nunique()]
    for name, part in (("peers", everywhere), ("peers-small", shared)):
        table(name, summary(part).drop(columns=["Tables", "Seeds"]).sort_values("Gap"))
    scores = first.pivot_table("xgboost", "table", "job", sort=False)
    scores.insert(0, "real rows", first.groupby("table").xgboost_real.first())
    table("quality-by-table", scores.reset_index(names="Table"))
    table("pred-llm-paper", papers.beside_pred_llm(results))
    if len(pictured := first[first.table == PICTURED].dropna(subset="shapley")):
        figures.shapley(pictured, PAGE.with_name("shapley.png"))


def ablation(results):
    table("ablation", summary(results)[["Generator", "Tables", "Seeds", "Accuracy", "Gap", "Inverse KL"]])
    names = {"xgboost_real": "Accuracy from real rows", "inverse_kl": "Inverse KL", "xgboost": "Accuracy"}
    taptap = results[results.variant.str.contains("classifier")].groupby("table")[list(names)].mean()
    table("taptap", taptap.rename(columns=names).reset_index(names="Table"))


def shortcuts(results):
    names = {"table": "Table", "job": "Change", "xgboost": "Accuracy", "discriminator": "Discriminator"}
    names |= {"pair_distance": "Pair distance", "membership_auc": "Membership AUC"}
    table(
        "shortcuts",
        results[results.variant == ""].sort_values("table", kind="stable")[list(names)].rename(columns=names),
    )


def sizes(results):
    figures.sizes(results[results.task == "classification"], PAGE.with_name("sizes.png"))


def speed(results):
    fits = results[~results.job.str.startswith("ctgan")].pivot_table("fit_s", "table", "job", sort=False)
    for job in [job for job in fits if job.startswith("compact") and "tabularargn" in fits]:
        fits[f"ratio, {job}"] = fits.tabularargn / fits[job]
    if len(fits) > 1:
        fits.loc["geometric mean"] = np.exp(np.log(fits).mean())
    table("fit-speed", fits.reset_index(names="Seconds to fit"), digits=1)
    many = results[(results.table == "adult") & results.variant.str.startswith("rows")]
    rates = many.groupby("job", sort=False).rows_per_s.mean().to_frame("Rows a second")
    for peer in [job for job in rates.index if not job.startswith("compact")]:
        rates[f"Against {peer}"] = rates["Rows a second"] / rates.loc[peer, "Rows a second"]
    table("sample-speed", rates.reset_index(names="On adult"), digits=1)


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


def metgan_full(results):
    table("metgan-full", papers.beside_metgan(results))


def main():
    results = pd.read_json(HERE / "results.jsonl", lines=True)
    changed = results[results.suite == "shortcuts"]
    unchanged = results.query("suite == 'quality' and job == 'pred-llm' and seed == 0 and table in @changed.table")
    results = pd.concat([unchanged.assign(suite="shortcuts", job="none"), results]) if len(changed) else results
    for suite in (quality, ablation, shortcuts, sizes, speed, llm_speed, metgan, metgan_full):
        if len(part := results[results.suite == suite.__name__.replace("_", "-")]):
            suite(part)


if __name__ == "__main__":
    main()
