"""Time and memory of whole commands on large inputs: `python scale.py FOLDER`.

The folder needs the tables adult and flights. The largest inputs are made here.
"""

import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import publish
import pyarrow as pa
import pyarrow.parquet as pq
from data import tables_in

import rowmint

MEASURED = """
import os, subprocess, sys
_, status, use = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(use.ru_utime + use.ru_stime, use.ru_maxrss)
sys.exit(status > 0)
"""


def command(work, arguments, **result):
    """Runs rowmint from a small parent, since a child's peak memory starts at its parent's."""
    done = subprocess.run(
        [sys.executable, "-c", MEASURED, sys.executable, "-m", "rowmint", *arguments.split()],
        stdout=subprocess.PIPE,
        check=True,
    )
    seconds, kilobytes = map(float, done.stdout.split()[-2:])
    return {"Work": work, "CPU seconds": round(seconds), "Peak GB": kilobytes / 2**20, "Result": ""} | result


def figure(name, real, model):
    """A figure of 50,000 rows from a saved model."""
    return rowmint.evaluate(real, rowmint.load(model).sample(50_000)).fidelity.figures[name].value


def factors(rows, columns, seed):
    """Numbers and categories in groups of five, each group driven by two hidden values."""
    rng, table = np.random.default_rng(seed), {}
    for group in range(columns // 5):
        a, b, *noise = rng.normal(size=(7, rows))
        values = [
            (a + 0.5 * noise[0]).round(2),
            np.exp(a * b / 2 + 0.3 * noise[1]).round(2),
            (10 * np.abs(b + 0.3 * noise[2])).astype(int),
            pa.array(list("abcdef")).take(np.digitize(a + b + noise[3], [-2, -1, 0, 1, 2])),
            pa.array(["no", "yes"]).take((a * a + noise[4] > 1).astype(int)),
        ]
        table |= {f"x{group}_{at}": each for at, each in enumerate(values)}
    return pa.table(table)


def flights(tables):
    row = command("Fit flights (336,776 x 19)", f"fit {tables['flights'].path} -o model --target arr_delay")
    yield row | {"Result": f"discriminator {figure('discriminator', tables['flights'].path, 'model'):.3f}"}


def long(_):
    Path("parts").mkdir()
    for part in range(10):
        pq.write_table(factors(1_000_000, 15, part), f"parts/{part}.parquet")
    pq.write_table(factors(300_000, 15, 0), "some.parquet")
    for rows, source in ((10_000_000, "parts"), (300_000, "some.parquet")):
        row = command(f"Fit {rows:,} x 15 from Parquet", f"fit {source} -o model")
        yield row | {"Result": f"discriminator {figure('discriminator', factors(50_000, 15, 99), 'model'):.3f}"}


def wide(_):
    for columns in (30, 300):
        pq.write_table(factors(5000, columns, 0), "wide.parquet")
        row = command(f"Fit 5,000 x {columns}", "fit wide.parquet -o model --seed 0")
        first = factors(50_000, 30, 1).to_pandas()
        distance = rowmint.evaluate(first, rowmint.load("model").sample(20_000)).fidelity.figures["pair_distance"].value
        yield row | {"Result": f"pair distance {distance:.3f} on the first 30"}


def write(tables):
    yield command(
        "Synthesise adult (32,561 x 15)", f"synth {tables['adult'].path} -o fake.csv --target income --save model"
    )
    for rows, name in ((1_000_000, "parquet"), (10_000_000, "parquet")):
        yield command(f"Write {rows:,} adult rows to .{name}", f"sample model -o {rows}.{name} --rows {rows}")
    for rows, name in ((1_000_000, "other"), (200_000, "unseen")):
        rowmint.load("model").sample_to(f"{name}.parquet", rows, seed=rows)
    for part, rows in zip(("train", "test"), tables["adult"].split(0)):
        rows.to_csv(f"{part}.csv", index=False)
    report = "--target income --report report.html"
    yield command("Evaluate adult, with the report", f"evaluate train.csv fake.csv --holdout test.csv {report}")
    yield command(
        "Evaluate 1,000,000 rows, with the report",
        f"evaluate 1000000.parquet other.parquet --holdout unseen.parquet {report}",
    )


def vocabulary(_):
    rng = np.random.default_rng(0)
    shops, region_of = rng.integers(100_000, size=1_000_000), rng.integers(500, size=100_000)
    rest = factors(1_000_000, 5, 0).to_pandas()
    rest.assign(shop=shops, region=region_of[shops]).to_parquet("shops.parquet")
    options = "--no-protect --column shop=category --column region=category"
    row = command("Fit 1,000,000 rows with 100,000 categories", f"fit shops.parquet -o model {options}")
    fake = rowmint.load("model").sample(100_000)
    yield row | {"Result": f"{(fake.region == region_of[fake.shop]).mean():.1%} of pairs kept"}


if __name__ == "__main__":
    found, measured = tables_in(Path(sys.argv[1]).resolve()), []
    for case in (write, flights, long, wide, vocabulary):
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            measured += case(found)
        publish.table("scale", pd.DataFrame(measured), digits=1)
