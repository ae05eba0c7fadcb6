"""The three attack risks beside those of the anonymeter package, on the same tables.

    python benchmarks/risks.py DATA PYTHON [--only NAME,...]

PYTHON is the interpreter of an environment that has anonymeter, which needs an older NumPy than rowmint does. Each
table is cut in three equal parts of at most 2,000 rows: learnt, unseen, and a second sample. In the synthetic table a
share of the second sample is replaced with learnt rows.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

RISKS = ["singling_out", "linkability", "inference"]
PARTS = ["real", "fake", "holdout"]


def peer_risks(folder):
    """With the columns, neighbours and numbers of attacks that rowmint uses."""
    from anonymeter.evaluators import InferenceEvaluator, LinkabilityEvaluator, SinglingOutEvaluator

    np.random.seed(0)
    real, fake, holdout = (pd.read_csv(folder / f"{part}.csv") for part in PARTS)
    tables, names, targets = {"ori": real, "syn": fake, "control": holdout}, list(real), min(1000, len(real))
    singling = SinglingOutEvaluator(**tables, n_attacks=500, n_cols=3, max_attempts=200_000, seed=0).evaluate()
    halves, neighbours = (names[::2], names[1::2]), min(10, len(fake) // 100)
    linking = LinkabilityEvaluator(**tables, aux_cols=halves, n_attacks=targets, n_neighbors=neighbours)
    rates = []
    for at in np.linspace(0, len(names) - 1, 4).round().astype(int):
        known, is_number = names[:at] + names[at + 1 :], real[names[at]].dtype.kind in "if"
        guessing = InferenceEvaluator(
            **tables, aux_cols=known, secret=names[at], regression=is_number, n_attacks=targets
        )
        results = guessing.evaluate(n_jobs=1).results()
        rates.append([results.attack_rate.value, results.control_rate.value])
    attack, control = np.mean(rates, axis=0)
    return [singling.risk().value, linking.evaluate(n_jobs=1).risk().value, max(0, (attack - control) / (1 - control))]


def compare(real, fake, holdout, python):
    import rowmint

    figures = rowmint.evaluate(real, fake, holdout=holdout, entity="none").privacy.figures
    with tempfile.TemporaryDirectory() as folder:
        for part, table in zip(PARTS, (real, fake, holdout)):
            table.to_csv(Path(folder) / f"{part}.csv", index=False)
        output = subprocess.run([python, __file__, "--peer", folder], stdout=subprocess.PIPE, check=True).stdout
    return " | ".join(f"{figures[name].value:.2f}, {theirs:.2f}" for name, theirs in zip(RISKS, json.loads(output)))


def main():
    from data import tables_in

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("python")
    parser.add_argument("--only", type=lambda text: text.split(","))
    arguments = parser.parse_args()
    print("| Table | Copied | Singling out | Linkability | Inference |\n|---|---|---|---|---|")
    for name, table in tables_in(arguments.data).items():
        if arguments.only and name not in arguments.only:
            continue
        rows = pd.read_csv(table.path).drop_duplicates().sample(frac=1, random_state=0)
        size = min(2000, len(rows) // 3)
        real, holdout, second = (rows[at * size : (at + 1) * size] for at in range(3))
        for share in (0, 0.25, 0.5, 1):
            fake = pd.concat([real[: int(share * size)], second[int(share * size) :]])
            print(f"| {name} | {share:.0%} | {compare(real, fake, holdout, arguments.python)} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--peer"]:
        print(json.dumps(peer_risks(Path(sys.argv[2]))))
    else:
        main()
