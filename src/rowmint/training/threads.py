"""Sharing the processor with other programs.

Torch shares each operation among OpenMP threads, which spin until the last of them is done. As soon as another program
takes a core, every operation waits for the scheduler, and the work slows tenfold. So work that is made of small
operations runs on one thread, and uses more cores by running whole batches side by side. Large operations keep their
threads, which are made to sleep while they wait.
"""

import operator
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import torch

MAX_WORKERS = 8  # more would only wait for Python's lock
SHARED_ELEMENTS = 2**17  # torch shares an operation on this many among its threads

Result = TypeVar("Result")

_thread_count_lock = threading.Lock()


@contextmanager
def one_thread() -> Iterator[int]:
    """Inside, the calling thread's operations take one core. Gives the number that they could take before."""
    cores = _swap_thread_count(1)
    try:
        yield cores
    finally:
        _swap_thread_count(cores)


def side_by_side(jobs: Sequence[Callable[[], Result]]) -> list[Result]:
    """Run jobs with a core each, on as many cores as the caller gives torch."""
    with one_thread() as cores:
        workers = min(cores, len(jobs), MAX_WORKERS)
        if workers < 2:
            return [job() for job in jobs]
        with ThreadPoolExecutor(workers, initializer=_swap_thread_count, initargs=(1,)) as pool:
            return list(pool.map(operator.call, jobs))


@contextmanager
def sleeping_threads() -> Iterator[None]:
    """Inside, torch's threads sleep while they wait.

    OpenMP reads its wait policy only once, when it is loaded. But it all but stops spinning while it has more threads
    than there are cores (see GOMP_SPINCOUNT in libgomp's manual), so a team of idle ones is kept for the time being.
    """

    def start_team() -> None:
        _swap_thread_count(os.cpu_count() or 1)
        torch.ones(SHARED_ELEMENTS, device="cpu")

    with ThreadPoolExecutor(1) as team_owner:
        team_owner.submit(start_team).result()
        yield


def _swap_thread_count(count: int) -> int:
    """Set the count for the calling thread alone, and return the earlier one.

    `torch.set_num_threads` also sets the count that new threads start with, so another thread puts that back.
    """
    with _thread_count_lock:
        earlier = torch.get_num_threads()
        if earlier != count:
            default = _in_new_thread(torch.get_num_threads)
            torch.set_num_threads(count)
            _in_new_thread(torch.set_num_threads, default)
    return earlier


def _in_new_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()
