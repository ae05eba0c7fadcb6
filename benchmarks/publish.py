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
    "detection": "Detection",
    "effects_kept": "Effects",
    "impossible_rows": "Impossible",
    "membership_auc": "Leak",
    "inverse_kl": "Inverse KL",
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
        row = {"Generator": f"{job}, {variant}" if variant else job, "Seeds": part.seed.nunique()}
        row["Accuracy"] = classes.xgboost.mean()
        row["Accuracy gap"] = round(100 * (classes.xgboost_real - classes.xgboost).mean(), 1)
        row["MSE ratio"] = round(np.exp(np.log(numbers.xgboost / numbers.xgboost_real).mean()), 2)
        for name, title in FIGURES.items():
            figure = means.get(name, pd.Series(dtype=float))
            row |= {title: figure.mean(), f"{title}, worst": figure.max()}
        seconds = means.reindex(columns=["fit_s", "sample_s"]).sum(axis=None)
        rows.append(row | {"CPU seconds": round(seconds)})
    return pd.DataFrame(rows)


def unseen(results):
    names = ["Generator", "Seeds", "Accuracy gap", "MSE ratio", "Detection", "Detection, worst", "Effects"]
    table("unseen", summary(results)[[*names, "Impossible", "Leak", "Leak, worst", "CPU seconds"]])


def quality(results):
    results = results[results.variant == ""]
    table("pred-llm-paper", papers.beside_pred_llm(results))
    everywhere = results[results.groupby("job").table.transform("nunique") == len(papers.PRED_LLM)]
    table("quality", summary(everywhere)[["Generator", "Seeds", "Accuracy", "Accuracy gap", "MSE ratio"]])
    if len(pictured := results[(results.table == PICTURED) & (results.seed == 0)].dropna(subset="shapley")):
        figures.shapley(pictured, PAGE.with_name("shapley.png"))


def ablation(results):
    table("ablation", summary(results)[["Generator", "Accuracy", "Accuracy gap", "Inverse KL"]])
    names = {"xgboost_real": "Accuracy from real rows", "inverse_kl": "Inverse KL", "xgboost": "Accuracy"}
    taptap = results[results.variant.str.contains("classifier")].groupby("table")[list(names)].mean()
    table("taptap", taptap.rename(columns=names).reset_index(names="Table"))


def sizes(results):
    figures.sizes(results[results.task == "classification"], PAGE.with_name("sizes.png"))


def speed(results):
    rates = results[results.table == "adult"].groupby("job", sort=False).rows_per_s.median()
    table("sample-speed", rates.to_frame("Rows a CPU second").reset_index(names="On adult"))


def llm_speed(results):
    rates = {
        "On adult": results.job,
        "Training sentences a second": 32 / results.step_s,
        "Rows a second": results.rows_per_s,
    }
    table("llm-speed", pd.DataFrame(rates), digits=1)


def metgan(results):
    table("metgan", papers.beside_metgan(results))


def main():
    results = pd.read_json(HERE / "results.jsonl", lines=True)
    for suite in (unseen, speed, quality, ablation, sizes, llm_speed, metgan):
        if len(part := results[results.suite == suite.__name__.replace("_", "-")]):
            suite(part)


if __name__ == "__main__":
    main()
