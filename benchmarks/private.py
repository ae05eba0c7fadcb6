"""Differential privacy: quality against epsilon, a peer's time, a wide table, and a membership audit.

    python benchmarks/private.py quality DATA [--only adult,compas,bank]
    python benchmarks/private.py peer DATA PYTHON [--method AIM]
    python benchmarks/private.py wide
    python benchmarks/private.py audit [--epsilon 1] [--fits 300]

PYTHON is the interpreter of an environment that has dpmm.
"""

import argparse
import itertools
import logging
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from data import tables_in
from scipy.stats import beta
from scores import Xgboost, as_numbers

import rowmint

EPSILONS, SEEDS = (0.3, 1, 3, 10), (0, 1, 2)
PICTURE = Path(__file__).parent.parent / "docs" / "epsilon.png"
# The peer is given the real ranges and categories for free.
PEER = """
import sys, pandas as pd, dpmm.pipelines
method, source, output = sys.argv[1:]
real = pd.read_csv(source)
numbers = real.select_dtypes("number")
domain = {name: {"categories": real[name].unique().tolist()} for name in real}
domain |= {name: {"lower": each.min(), "upper": each.max()} for name, each in numbers.items()}
real = real.astype({name: "category" for name in real if name not in numbers})
model = getattr(dpmm.pipelines, method + "Pipeline")(epsilon=1, delta=1e-7, n_jobs=1)
model.fit(real, domain)
model.generate(n_records=len(real)).to_csv(output, index=False)
"""


def pair_error(train, fake):
    """The mean total variation distance of pairs of columns: numbers in deciles, text as nine values and the rest."""
    real, drawn = as_numbers(train, train), as_numbers(fake, train)
    for name in train:
        is_number = train[name].dtype.kind in "iuf"
        edges = real[name].quantile(np.arange(1, 10) / 10, interpolation="lower") if is_number else np.arange(1, 10)
        real[name], drawn[name] = (np.searchsorted(edges, each[name]) for each in (real, drawn))

    def shares(table, first, second):
        return np.bincount(10 * table[first] + table[second], minlength=100) / len(table)

    pairs = itertools.combinations(train, 2)
    return np.mean([np.abs(shares(real, *pair) - shares(drawn, *pair)).sum() / 2 for pair in pairs])


def scored(table, train, test, fake):
    return {"accuracy": Xgboost(fake, train, table).score(test), "pairs": pair_error(train, fake)}


def quality(arguments):
    results = []
    for name, seed in itertools.product(arguments.only.split(","), SEEDS):
        table = tables_in(arguments.data)[name]
        train, test = table.split(seed)
        real = Xgboost(train, train, table).score(test)
        for epsilon in EPSILONS:
            fake = rowmint.Synthesizer(target=table.target, epsilon=epsilon, seed=seed).fit(train).sample(len(train))
            results.append({"table": name, "epsilon": epsilon, "real": real} | scored(table, train, test, fake))
            print(results[-1], file=sys.stderr, flush=True)
    results = pd.DataFrame(results)
    print(results.groupby(["table", "epsilon"], sort=False).mean().round(3).to_string())
    draw(results)


def draw(results):
    figure, axes = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
    for at, (name, runs) in enumerate(results.groupby("table", sort=False)):
        for axis, score in zip(axes, ("accuracy", "pairs")):
            axis.plot(runs.groupby("epsilon")[score].mean(), "-", color=f"C{at}", label=name)
            axis.plot(runs.epsilon, runs[score], ".", color=f"C{at}")
        axes[0].axhline(runs.real.mean(), color=f"C{at}", linestyle=":")
    for axis, title in zip(axes, ("Accuracy (dotted: trained on real rows)", "Error of pairs")):
        axis.set(xscale="log", xlabel="Epsilon", title=title)
        axis.set_xticks(EPSILONS, map(str, EPSILONS))
        axis.minorticks_off()
    axes[1].set_ylim(0)
    axes[1].legend()
    figure.savefig(PICTURE, dpi=110)


def timed(command):
    """The CPU seconds and the peak megabytes of a whole process, on one thread."""
    child = subprocess.Popen([*map(str, command)], env=os.environ | {"OMP_NUM_THREADS": "1"})
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed")
    return {"seconds": round(usage.ru_utime + usage.ru_stime, 1), "megabytes": usage.ru_maxrss // 1024}


def synth(source, output, target):
    return [sys.executable, "-m", "rowmint", "synth", source, "-o", output, "--target", target, "--epsilon", 1]


def peer(arguments):
    table = tables_in(arguments.data)["adult"]
    train, test = table.split(0)
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "real.csv"), Path(folder, "fake.csv")
        train.to_csv(source, index=False)
        commands = {
            "rowmint": [*synth(source, output, table.target), "--rows", len(train)],
            arguments.method: [arguments.python, "-c", PEER, arguments.method, source, output],
        }
        for name, command in commands.items():
            print(name, timed(command) | scored(table, train, test, pd.read_csv(output)), flush=True)


def wide(arguments):
    """50 numbers and 50 categories of eight values, which depend on five hidden factors."""
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(arguments.rows, 5)) @ rng.normal(size=(5, 100))
    numbers += rng.normal(0, 2, numbers.shape)
    real = pd.DataFrame(numbers.round(2)).add_prefix("c")
    for name in real.columns[50:]:
        real[name] = pd.qcut(real[name], 8, list("abcdefgh"))
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "real.csv"), Path(folder, "fake.csv")
        real.to_csv(source, index=False)
        print(timed(synth(source, output, "c99")) | {"pairs": pair_error(pd.read_csv(source), pd.read_csv(output))})


def audit(arguments):
    """Tell whether one person was in the table, knowing everyone else and holding the model.

    That person has a hundred rows where the others have one, and the table is so narrow that nearly all the budget goes
    to the cell which they are in. A third of the fits choose the threshold, and the rest are counted.
    """
    others = pd.DataFrame({"id": range(40), "a": [False, True] * 20, "b": [False, False, True, True] * 10})
    tables = others, pd.concat([others, pd.DataFrame({"id": [40] * 100, "a": True, "b": True})])
    engine, delta = rowmint.Marginals(components=4, steps=40), 1e-6

    def evidence(table):
        model = rowmint.Synthesizer(engine, epsilon=arguments.epsilon, delta=delta, entity="id", drop="id").fit(table)
        return model.sample(5000).all(axis="columns").mean() * model.describe()["people"]["count"]

    def lower_bound(absent, present, threshold):
        """On epsilon, with 95% confidence, from Clopper-Pearson bounds on both rates."""
        false, true = (absent > threshold).sum(), (present > threshold).sum()
        most_false = beta.ppf(0.975, false + 1, len(absent) - false) if false < len(absent) else 1
        least_true = beta.ppf(0.025, true, len(present) - true + 1) if true else 0
        return np.log(max(1, (least_true - delta) / most_false))

    absent, present = (np.array([evidence(table) for _ in range(arguments.fits)]) for table in tables)
    cut = arguments.fits // 3
    threshold = max(absent[:cut], key=lambda each: lower_bound(absent[:cut], present[:cut], each))
    bound, auc = lower_bound(absent[cut:], present[cut:], threshold), (present[:, None] > absent).mean()
    print(f"epsilon {arguments.epsilon}: lower bound {bound:.2f}, the attack's AUC {auc:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("job", choices=["quality", "peer", "wide", "audit"])
    parser.add_argument("data", nargs="?")
    parser.add_argument("python", nargs="?")
    parser.add_argument("--only", default="adult,compas,bank")
    parser.add_argument("--method", default="AIM")
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--epsilon", type=float, default=1)
    parser.add_argument("--fits", type=int, default=300)
    logging.getLogger("rowmint").setLevel(logging.ERROR)
    chosen = parser.parse_args()
    globals()[chosen.job](chosen)
