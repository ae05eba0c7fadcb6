"""How often the verdicts raise a false alarm, and how often they see a planted fault.

    python benchmarks/verdicts.py DATA... [--seeds 3] [--rows 3000] [--only NAME,...] [--trials NAME,...]

Each table's people are split into learnt ones (40%), a holdout (20%) and a second real sample (40%). If the manifest
names an `entity`, a person has several rows.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import rowmint


def split(table, entity, rows, rng):
    person = pd.factorize(table[entity])[0] if entity else np.arange(len(table))
    place = rng.permutation(person.max() + 1)[person] / (person.max() + 1) * max(1, len(table) / rows)
    return [table[(place >= low) & (place < high)] for low, high in ((0, 0.4), (0.4, 0.6), (0.6, 1))]


def jittered(table, rng):
    """Each fraction is moved by a hundredth of its column's spread."""
    numbers = table.select_dtypes("float")
    return table.assign(**numbers + rng.normal(size=numbers.shape) * numbers.std().to_numpy() / 100)


def mixed(copies, second, share):
    count = round(share * len(copies))
    return pd.concat([copies[:count], second[count:]])


def with_noise(tables, rng):
    return [each.assign(**{f"noise{at}": rng.choice(list("abcdef"), len(each)) for at in range(15)}) for each in tables]


def half_copied(real, second, rng):
    """Every other column is a real row's, and the rest are a stranger's."""
    strangers = second.sample(len(real), replace=True, random_state=rng)
    return real.assign(**{name: strangers[name].to_numpy() for name in real.columns[1::2]})


def trials(real, holdout, second, entity, rng):
    """By name, how to make the real, synthetic and holdout tables. Only the first two should pass."""
    yield "second sample", lambda: (real, second, holdout)
    yield (
        "rowmint",
        lambda: (real, rowmint.Synthesizer(seed=0, entity=entity, progress=False).fit(real).sample(), holdout),
    )
    if entity:
        yield "rows shuffled", lambda: (real, second.assign(**{entity: rng.permutation(second[entity])}), holdout)
        yield "people copied", lambda: (real, real.assign(**{entity: pd.factorize(real[entity])[0] + 10**9}), holdout)
        return
    yield "5% near copies", lambda: (real, mixed(jittered(real, rng), second, 0.05), holdout)
    yield "half the columns copied", lambda: (real, half_copied(real, second, rng), holdout)
    yield "copy among noise", lambda: with_noise((real, real, holdout), rng)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--rows", type=int, default=3000, help="of each table, in all three parts together")
    parser.add_argument("--only", type=lambda text: text.split(","))
    parser.add_argument("--trials", type=lambda text: text.split(","))
    arguments, counts = parser.parse_args(), Counter()
    for folder in arguments.data:
        for name, spec in json.loads((folder / "manifest.json").read_text()).items():
            if arguments.only and name not in arguments.only:
                continue
            table, entity = pd.read_csv(folder / spec["file"], low_memory=False), spec.get("entity")
            for seed in range(arguments.seeds):
                rng = np.random.default_rng(seed)
                for trial, make in trials(*split(table, entity, arguments.rows, rng), entity, rng):
                    if arguments.trials and trial not in arguments.trials:
                        continue
                    real, fake, holdout = make()
                    found = rowmint.evaluate(real, fake, holdout=holdout, entity=entity)
                    for area, section in found.sections.items():
                        counts[trial, area, section.verdict] += 1
                        if section.verdict != "pass" or area == "privacy":
                            print(
                                f"{name}, seed {seed}, {trial}: {area} {section.verdict}. {section.reason}", flush=True
                            )
    print(pd.Series(counts).unstack(fill_value=0).to_string())


if __name__ == "__main__":
    main()
