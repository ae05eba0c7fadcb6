"""Inside another program, rowmint leaves that program's settings alone, and works whatever they are."""

import logging
import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
from conftest import make_people
from pandas.testing import assert_frame_equal
from threadpoolctl import threadpool_info

import rowmint
from rowmint.quiet import quietly
from rowmint.training import loop


def synthesize(engine, seed=0):
    return rowmint.Synthesizer(engine, target="rich", seed=seed).fit(make_people(120)).sample()


def in_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def running_threads():
    return set(Path("/proc/self/task").iterdir())


def settings():
    loggers = [logging.getLogger(name) for name in (None, "rowmint", "transformers")]
    return (
        torch.get_num_threads(),
        in_new_thread(torch.get_num_threads),
        {pool["filepath"]: pool["num_threads"] for pool in threadpool_info()},
        [(logger.level, logger.propagate, list(logger.handlers)) for logger in loggers],
        torch.get_rng_state().tolist(),
    )


@pytest.fixture
def two_threads():
    earlier = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(earlier)


def test_fits_in_threads_repeat_lone_ones_and_change_no_setting(hasty_engine, two_threads):
    synthesize(hasty_engine)  # libraries set themselves up when they are first imported
    before = settings()
    alone = [synthesize(hasty_engine, seed) for seed in range(2)]
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(synthesize, [hasty_engine] * 2, range(2)))
    assert settings() == before
    for one, same in zip(alone, together):
        assert_frame_equal(one, same)


@pytest.mark.skipif(sys.platform != "linux", reason="threads are counted in /proc")
def test_training_has_no_threads_that_spin(hasty_engine, two_threads, monkeypatch):
    """It keeps to one thread, or else has so many that OpenMP lets them sleep."""
    seen = []

    def step(*arguments, original=loop._step):
        original(*arguments)
        seen.append((torch.get_num_threads(), len(running_threads() - before)))

    synthesize(hasty_engine)  # libraries start their lasting threads on first use
    before = running_threads()
    monkeypatch.setattr(loop, "_step", step)
    synthesize(hasty_engine)
    assert seen and all(count == 1 or started >= os.cpu_count() for count, started in seen)


def test_the_default_dtype_changes_nothing(hasty_engine, tmp_path):
    usual = synthesize(hasty_engine)
    torch.set_default_dtype(torch.float64)
    try:
        model = rowmint.Synthesizer(hasty_engine, target="rich", seed=0).fit(make_people(120))
        model.save(tmp_path / "model")
        assert_frame_equal(rowmint.load(tmp_path / "model").sample(), usual)
        assert len(model.sample(5, where="job == 'pilot' and rich == 'yes'")) == 5
        if hasty_engine.name != "metgan":
            assert model.impute(make_people(30)).notna().all(axis=None)
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)


def test_warnings_are_silenced_in_one_thread_and_the_filters_stay():
    inside, may_leave = threading.Event(), threading.Event()

    def work():
        with quietly():
            inside.set()
            may_leave.wait()
            warnings.warn("of the library", stacklevel=1)

    with warnings.catch_warnings(record=True, action="always") as seen, ThreadPoolExecutor(1) as pool:
        before = list(warnings.filters)
        job = pool.submit(work)
        inside.wait()
        warnings.warn("of the caller", stacklevel=1)
        with quietly(FutureWarning):  # entered second and left last
            may_leave.set()
            job.result()
            warnings.warn("foreseen", FutureWarning, stacklevel=1)
            warnings.warn("unforeseen", stacklevel=1)
        assert warnings.filters == before
    assert [str(each.message) for each in seen] == ["of the caller", "unforeseen"]


def test_importing_sets_no_variable():
    program = "import os; before = dict(os.environ); import rowmint; assert os.environ == before"
    environment = {name: value for name, value in os.environ.items() if "OMP_" not in name}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
