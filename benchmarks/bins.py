"""What learning numbers as bins costs, apart from any generator: `python bins.py FOLDER [TABLE ...]`.

The real rows themselves are binned and redrawn, or rounded as Pred-LLM's authors do, and XGBoost is trained on them.
"""

import sys

import numpy as np
import pandas as pd
import publish
from data import tables_in
from scipy.stats import ks_2samp
from scores import Xgboost

from rowmint.columns.binning import measure_scale
from rowmint.privacy import Protection


def redrawn(values, rng):
    scale, _ = measure_scale(values, Protection(min_holders=1))
    return scale.decode(scale.encode(values), rng.random(len(values))).astype(float)


def two_decimals(values, rng):
    span = np.ptp(values) or 1
    return ((values - values.min()) / span).round(2) * span + values.min()


def main(folder, *names):
    rows, rng = [], np.random.default_rng(0)
    for table in tables_in(folder).values():
        if table.has_classes and table.name in (names or [table.name]):
            train, test = table.split(0)
            numbers = train.drop(columns=table.spec["categorical"]).select_dtypes("number").astype(float)
            for change, title in [
                (None, "as they are"),
                (redrawn, "redrawn from bins"),
                (two_decimals, "two decimals"),
            ]:
                changed = numbers.apply(change, rng=rng) if change else numbers
                ks = np.mean([1 - ks_2samp(numbers[name], changed[name], method="asymp").statistic for name in numbers])
                accuracy = Xgboost(train.assign(**changed), train, table).score(test)
                rows.append({"Real numbers": title, "Accuracy": accuracy, "KS": ks})
    publish.table("bins", pd.DataFrame(rows).groupby("Real numbers", sort=False, as_index=False).mean())


if __name__ == "__main__":
    main(*sys.argv[1:])
