"""Time to fit and sample a table with several rows a person, in CPU seconds on one thread.

    python benchmarks/histories.py rowmint TABLE.csv ENTITY TIME
    PEER_PYTHON benchmarks/histories.py tabularargn TABLE.csv ENTITY TIME
    python benchmarks/histories.py make large.parquet 500000

The peer runs only its sequential model, given the real people's facts, and its training stops at 6 minutes. `make`
writes a table of so many people with 10 rows each on average, for `rowmint fit` and `rowmint sample`.
"""

import os
import sys
import time
from types import SimpleNamespace

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd

PEER_MINUTES = 6


def with_rowmint(table, entity, order):
    import rowmint

    return rowmint.Synthesizer(entity=entity, time=order, seed=0).fit(table).sample()


def with_tabularargn(table, entity, order):
    from mostlyai.engine import TabularARGN
    from mostlyai.engine._tabular import training

    training.time = SimpleNamespace(time=time.process_time)  # or other load would cut its training short
    table = table.sort_values([entity, order])
    facts = [name for name, most in table.groupby(entity).nunique(dropna=False).max().items() if most == 1]
    people = table.drop_duplicates(entity)[[entity, *facts]]
    model = TabularARGN(
        max_training_time=PEER_MINUTES, tgt_context_key=entity, ctx_data=people, ctx_primary_key=entity, random_state=0
    )
    return model.fit(table.drop(columns=facts)).sample(ctx_data=people)


def make(path, people):
    rng = np.random.default_rng(0)
    person = np.arange(people).repeat(rng.geometric(0.1, people))
    rows = len(person)
    is_refund, amount = (
        rng.random(rows) < 0.2,
        (rng.lognormal(3, 0.6, people)[person] * rng.lognormal(0, 0.5, rows)).round(2),
    )
    days = rng.integers(700, size=people)[person] + pd.Series(rng.geometric(0.05, rows)).groupby(person).cumsum()
    table = {
        "customer": 10**7 + person,
        "region": pd.Categorical.from_codes(rng.integers(20, size=people)[person], [f"R{at}" for at in range(20)]),
        "born": rng.integers(1940, 2005, people)[person],
        "date": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        "kind": np.where(is_refund, "refund", "purchase"),
        "amount": amount,
        "spent": pd.Series(np.where(is_refund, -amount, amount)).groupby(person).cumsum().round(2),
    }
    pd.DataFrame(table).to_parquet(path)


if __name__ == "__main__":
    job, path, *names = sys.argv[1:]
    if job == "make":
        make(path, int(names[0]))
    else:
        real = pd.read_csv(path)
        fake = {"rowmint": with_rowmint, "tabularargn": with_tabularargn}[job](real, *names)
        print(f"{job} on {path}: {len(fake):,} rows in {time.process_time():.0f} s, imports included")
