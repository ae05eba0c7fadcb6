"""The two papers' own figures, and the tables that set measured ones beside them."""

import pandas as pd

# Pred-LLM's Table II: XGBoost's accuracy, or its MSE on the last three, as a mean of three seeds.
PRED_LLM = pd.DataFrame.from_dict(
    {
        "iris": (0.9555, 0.9889, 0.3667),
        "breast": (0.9708, 0.9503, 0.5760),
        "blood": (0.7444, 0.7489, 0.6866),
        "steel": (1.0, 1.0, 0.6392),
        "diabetes": (0.7598, 0.7099, 0.6039),
        "australian": (0.8768, 0.8768, 0.6836),
        "balance": (0.8613, 0.8507, 0.4693),
        "compas": (0.8317, 0.8317, 0.8188),
        "bank": (0.8803, 0.8847, 0.8685),
        "adult": (0.8624, 0.8530, 0.8460),
        "qsar": (0.8752, 0.7946, 0.5008),
        "phoneme": (0.8970, 0.8541, 0.7700),
        "waveform": (0.8467, 0.8473, 0.3557),
        "churn": (0.9580, 0.8703, 0.8333),
        "kc1": (0.8547, 0.8389, 0.8160),
        "kc2": (0.8127, 0.8190, 0.7841),
        "cardio": (1.0, 1.0, 0.1988),
        "abalone": (5.2213, 5.6194, 11.1428),
        "fuel": (0.0760, 0.8260, 15.9838),
        "california": (0.2696, 0.3058, 0.3556),
    },
    orient="index",
    columns=["real rows", "Pred-LLM", "GReaT"],
)
QUOTED_FOR = {"pred-llm": "Pred-LLM", "pred-llm paper": "Pred-LLM", "be-great": "GReaT"}

# MeTGAN's Tables 2 to 4. Its distances to the closest record are left out, since it does not give their scaling.
METGAN = pd.DataFrame(
    [
        ("adult", "MeTGAN, quoted", 0.013, 0.028, 0.813, 0.987, 0.300),
        ("adult", "CTGAN, quoted", 0.030, 0.035, 0.773, 0.970, 0.310),
        ("news", "MeTGAN, quoted", 125, 154, 0.915, None, 0.263),
        ("news", "CTGAN, quoted", 106, 87, 0.910, None, 0.279),
        ("loan", "MeTGAN, quoted", 23_320, 64_015, 0.716, 0.632, 0.093),
        ("loan", "CTGAN, quoted", 23_082, 74_323, 0.755, 0.656, 0.115),
    ],
    columns=["Table", "Rows from", "Gap, linear", "Gap, forest", "KS", "CS", "Privacy"],
)


def beside_pred_llm(results):
    """A row for each generator and table, and the mean of a generator's accuracies."""
    rows = []
    for job, quoted in QUOTED_FOR.items():
        tables = results[(results.job == job) & (results.variant == "")].groupby("table")
        if not len(tables):
            continue
        part = pd.DataFrame({"Seeds": tables.seed.nunique(), "Score": tables.xgboost.mean()})
        part = part.assign(**{"Score, quoted": PRED_LLM[quoted], "Real rows": tables.xgboost_real.mean()})
        part["Real rows, quoted"] = PRED_LLM["real rows"]
        if (has_classes := tables.task.first() == "classification").sum() > 1:
            part.loc["mean accuracy"] = part[has_classes].drop(columns="Seeds").mean()
        rows += [{"Generator": job, "Table": name} | row.to_dict() for name, row in part.iterrows()]
    return pd.DataFrame(rows)


def beside_metgan(results):
    """The measured rows of each table, and then the quoted ones."""

    def by_task(of_classes, of_numbers):
        both = results.reindex(columns=[of_classes, of_numbers])
        return both[of_classes].where(results.task == "classification", both[of_numbers])

    measured = pd.DataFrame(
        {
            "Table": results.table,
            "Rows from": results.job,
            "Gap, linear": by_task("logistic_f1_gap", "elastic_net_rmse_gap"),
            "Gap, forest": by_task("forest_f1_gap", "forest_rmse_gap"),
            "KS": results.ks,
            "CS": results.chi_squared,
            "Privacy": by_task("categorical_cap", "numerical_lr"),
            "DCR": results.closest_record,
            "Accuracy": results.xgboost.where(results.task == "classification"),
            "Peak MB": results.fit_mb.round(),
        }
    )
    measured = measured.groupby(["Table", "Rows from"], sort=False, as_index=False).mean()
    return pd.concat([measured, METGAN[METGAN.Table.isin(measured.Table)]]).sort_values("Table", kind="stable")
