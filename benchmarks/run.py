"""Runs a suite over a data folder, adds to results.jsonl what it lacks, and rewrites the docs' tables."""

import argparse
import dataclasses
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import publish
from data import tables_in
from scores import quality, rounded
from suites import SUITES

HERE = Path(__file__).resolve().parent
OURS = ("compact", "pred-llm", "metgan")


def measure(job, table, seed, python, keep):
    """A record for each of the job's variants."""
    train, test = table.split(seed)
    learnt = train[: round(job.share * len(train))]
    facts = {"target": table.target, "categorical": table.spec["categorical"], "seed": seed, "rows": len(train)}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        learnt.to_csv(folder / "train.csv", index=False)
        (folder / "job.json").write_text(json.dumps(dataclasses.asdict(job) | facts))
        done = subprocess.run([python, HERE / "generators.py", folder], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            print(done.stderr[-2000:], file=sys.stderr)
            return
        if keep:
            shutil.copytree(folder, keep / f"{job.label}, {table.name}, {seed}", dirs_exist_ok=True)
        measured = json.loads((folder / "timings.json").read_text())
        for at, (variant, timings) in enumerate(zip(job.variants, measured["variants"])):
            record = {"variant": ", ".join(f"{name}={value}" for name, value in variant.items())}
            record |= {"task": table.spec["task"], "gpu": measured["gpu"]} | rounded(timings)
            if "rows" not in variant:
                record |= quality(table, learnt, test, pd.read_csv(folder / f"fake{at}.csv", low_memory=False))
            yield record


def main():
    def listed(text):
        return text.split(",")

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("folder", type=Path, help="holds manifest.json and its tables")
    parser.add_argument("--tables", type=listed, help="by default, all")
    parser.add_argument("--jobs", type=listed, help="labels from suites.py; by default, all")
    parser.add_argument("--seeds", type=listed, default=["0"])
    parser.add_argument("--peers", default=HERE.parent / ".venv-peers/bin/python", help="the peers' Python")
    parser.add_argument("--results", type=Path, default=HERE / "results.jsonl")
    parser.add_argument("--keep", type=Path, help="a folder for each job's real and synthetic rows")
    arguments = parser.parse_args()

    tables = tables_in(arguments.folder)
    finished = (
        [json.loads(line) for line in arguments.results.read_text().splitlines()] if arguments.results.exists() else []
    )
    for name in arguments.tables or tables:
        for seed in map(int, arguments.seeds):
            for job in SUITES[arguments.suite]:
                key = {"suite": arguments.suite, "job": job.label, "table": name, "seed": seed}
                if job.label in (arguments.jobs or [job.label]) and not any(
                    key.items() <= each.items() for each in finished
                ):
                    python = sys.executable if job.generator in OURS else arguments.peers
                    records = measure(job, tables[name], seed, python, arguments.keep)
                    lines = "".join(json.dumps(key | record) + "\n" for record in records)
                    with arguments.results.open("a") as results:
                        results.write(lines)
                    print(key, "done" if lines else "FAILED", flush=True)
    if arguments.results == HERE / "results.jsonl":
        publish.main()


if __name__ == "__main__":
    main()
