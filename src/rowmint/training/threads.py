"""Keeping torch to one core at a time.

Torch shares each operation among OpenMP threads, which spin until the last of them is done. As soon as another program
takes a core, every operation waits for the scheduler, and work made of small ones slows many times over. Such work
runs on one thread instead, and more cores are used by running whole batches side by side.
"""

import operator
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import torch

MAX_WORKERS = 8  # more would only wait for Python's lock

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
