"""Large tables, several processes, and runs that are killed."""

import errno
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import make_people
from pandas.testing import assert_frame_equal
from safetensors.numpy import load_file
from samples import make_birds, visits

import rowmint
from rowmint import RowmintError
from rowmint.errors import Interrupted
from rowmint.sources import sample
from rowmint.table import sampling
from rowmint.training import loop


@pytest.mark.parametrize("form", ["csv", "folder"])
def test_a_sorted_table_larger_than_the_sample_loses_nothing(form, tmp_path, monkeypatch, quick):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 500)
    monkeypatch.setattr(sample, "BATCH_ROWS", 1000)
    real = make_people(20_000).sort_values("age", ignore_index=True)
    real["months"] = real.age * 12
    real.loc[19_990:, "job"], real.loc[19_980:19_981, "job"] = "astronaut", "spy"
    real.loc[19_999, "pay"], real.loc[7, "months"] = np.nan, 1
    path = tmp_path / f"real.{form}"
    if form == "csv":
        real.to_csv(path, index=False)
    else:
        path.mkdir()
        for at in range(4):
            real[at * 5000 : (at + 1) * 5000].to_parquet(path / f"{at}.parquet", index=False)
    model = quick(path)
    fake = model.sample()
    assert len(fake) == 20_000
    assert "astronaut" in set(fake.job) and "spy" not in set(fake.job)
    assert fake.age.mean() == pytest.approx(real.age.mean(), abs=0.5)
    assert "months == 12 * age (1 real row breaks it)" in model.describe()["relations"]


def test_batches_and_shards_are_parts_of_one_whole(quick, monkeypatch, tmp_path):
    monkeypatch.setattr(sampling, "BATCH_CELLS", 2000)
    noise = np.random.default_rng(0).normal(size=100)  # so that no two rows are equal by chance
    model = quick(make_people(100).assign(id=range(100), noise=noise))
    whole = model.sample(1000, seed=1, balance="rich")
    batches = list(model.sample_batches(1000, seed=1, balance="rich"))
    shards = [model.sample(1000, seed=1, balance="rich", shard=(part, 3)) for part in (1, 2, 3)]
    model.sample_to(tmp_path / "whole.parquet", 1000, seed=1, balance="rich")
    assert len(batches) > 2 and whole.id.is_unique and not whole.drop(columns="id").duplicated().any()
    for parts in (batches, shards, [pd.read_parquet(tmp_path / "whole.parquet")]):
        assert_frame_equal(pd.concat(parts, ignore_index=True), whole)
    assert pd.concat([model.sample(50), model.sample(50)]).id.is_unique


def test_a_thousand_columns(quick):
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.integers(4, size=(60, 1000)))
    assert quick(real, steps=2).sample(20).shape == (20, 1000)


def test_a_full_disk_leaves_the_older_file(model, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "old.csv").write_text("precious")
    monkeypatch.setattr(os, "fsync", full)
    for write in (model.sample_to, model.save):
        with pytest.raises(RowmintError, match="No space left"):
            write(tmp_path / "old.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_resumed_fit_ends_as_an_unbroken_one(hasty_engine, number, tmp_path, monkeypatch):
    real, checkpoint, steps = make_people(300), tmp_path / "checkpoint", []
    model = rowmint.Synthesizer(hasty_engine, target="rich", seed=0)
    unbroken = model.fit(real).sample()

    def step(task, run, at, done, original=loop._step):
        steps.append(at)
        if steps == [0, 1, 2]:
            signal.raise_signal(number)
        original(task, run, at, done)

    monkeypatch.setattr(loop, "_step", step)
    with pytest.raises(Interrupted, match="--resume"):
        model.fit(real, checkpoint=checkpoint)
    for other, table in (
        (model, real[1:]),
        (rowmint.Synthesizer(hasty_engine.changed(batch=50), target="rich", seed=0), real),
    ):
        with pytest.raises(RowmintError, match="other data or options"):
            other.fit(table, checkpoint=checkpoint, resume=True)
    assert_frame_equal(model.fit(real, checkpoint=checkpoint, resume=True).sample(), unbroken)
    assert steps == list(range(len(steps)))


@pytest.mark.parametrize("stop", [3, 13], ids=["first", "second"])
@pytest.mark.parametrize(
    ("real", "target"), [(make_birds(), "species"), (visits(60, 0), None)], ids=["clusters", "histories"]
)
def test_a_fit_of_two_networks_resumes_in_either(real, target, stop, tmp_path, monkeypatch):
    model, steps = rowmint.Synthesizer(rowmint.Compact(steps=10), target=target, seed=0), []
    unbroken = model.fit(real).sample()

    def step(task, run, at, done, original=loop._step):
        steps.append(at)
        if len(steps) == stop:
            signal.raise_signal(signal.SIGTERM)
        original(task, run, at, done)

    monkeypatch.setattr(loop, "_step", step)
    with pytest.raises(Interrupted):
        model.fit(real, checkpoint=tmp_path / "checkpoint")
    assert_frame_equal(model.fit(real, checkpoint=tmp_path / "checkpoint", resume=True).sample(), unbroken)
    assert steps == 2 * list(range(10))


def test_resume_after_a_kill(command):
    make_people(300).to_csv("real.csv", index=False)
    arguments = ["fit", "real.csv", "-o", "model", "--set", "steps=1000000"]
    program = "from rowmint.training import loop; loop.CHECKPOINT_SECONDS = 0; from rowmint.cli import main; main()"
    with subprocess.Popen([sys.executable, "-c", program, *arguments]) as process:
        while not Path("model.checkpoint").exists() and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    assert not Path("model").exists()
    status, _, stderr = command(*arguments, "--resume", "--max-time", 1)
    assert status == 0 and "Resuming from step" in stderr
    assert len(rowmint.load("model").sample()) == 300 and not Path("model.checkpoint").exists()


TORCHRUN = [
    sys.executable,
    "-m",
    "torch.distributed.run",
    "--standalone",
    "--local-addr=127.0.0.1",
    "--nproc-per-node=2",
]
EACH_SAVES = """
import os, sys, rowmint
from rowmint.engines import options_for
engine, *settings = sys.argv[1:]
options = options_for(engine, dict(each.split("=") for each in settings))
rowmint.Synthesizer(options, target="rich").fit("real.csv").save("rank" + os.environ["RANK"])
"""


@pytest.fixture
def two_devices(monkeypatch):
    """Two processes cannot share a GPU, so with only one they take the CPU."""
    if torch.cuda.device_count() == 1:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


def test_two_processes_learn_the_same_weights(hasty_engine, tmp_path, two_devices):
    make_people(300).to_csv(tmp_path / "real.csv", index=False)
    (tmp_path / "each_saves.py").write_text(EACH_SAVES)
    settings = [f"{name}={value}" for name, value in hasty_engine.model_dump(exclude_defaults=True).items()]
    subprocess.run([*TORCHRUN, "each_saves.py", hasty_engine.name, *settings], cwd=tmp_path, check=True, timeout=200)
    first, second = (load_file(tmp_path / name) for name in ("rank0", "rank1"))
    matrices = [name for name in first if name.endswith(".weight")]
    assert matrices and all(np.array_equal(first[name], second[name]) for name in matrices)


def test_under_torchrun_only_the_first_process_writes(tmp_path, two_devices):
    make_people(300).to_csv(tmp_path / "real.csv", index=False)
    fit = ["-m", "rowmint", "fit", "real.csv", "-o", "model", "--set", "steps=20"]
    done = subprocess.run([*TORCHRUN, *fit], cwd=tmp_path, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0 and done.stderr.count("Saved the model") == 1
    assert len(rowmint.load(tmp_path / "model").sample()) == 300
