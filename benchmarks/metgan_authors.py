"""Scores the adult rows that MeTGAN's authors published: `python metgan_authors.py METGAN CLONE`.

CLONE is a clone of github.com/shreyansh26/MeTGAN-Paper. Their rows are scored on their own split, with the metrics
that every other generator gets, which shows how much of a difference from the paper lies in the metrics.
"""

import json
import sys
from pathlib import Path

import pandas as pd
import publish
from data import tables_in
from scores import quality

FILES = ["data/adult/adult_train.csv", "data/adult/adult_test.csv", "syn/metgan-adult-300epochs.csv"]


def main(folder, clone):
    train, test, fake = (pd.read_csv(Path(clone) / name, skipinitialspace=True) for name in FILES)
    key = {"suite": "metgan", "job": "the authors' file", "table": "adult", "seed": 0}
    record = key | {"variant": "", "task": "classification"} | quality(tables_in(folder)["adult"], train, test, fake)
    with (publish.HERE / "results.jsonl").open("a") as results:
        results.write(json.dumps(record) + "\n")
    publish.main()


if __name__ == "__main__":
    main(*sys.argv[1:])
