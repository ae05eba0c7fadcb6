"""Torch's random numbers, derived from a NumPy generator and kept apart from the caller's and from other threads'."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

CPU = torch.device("cpu")

_global_generator_lock = threading.Lock()


class _DeterministicKernels:
    """Some CUDA kernels add in whatever order their threads finish, unless torch is told to avoid them.

    That setting is the whole process's, so it is put back when the last thread leaves.
    """

    def __init__(self) -> None:
        self.lock, self.users, self.earlier = threading.Lock(), 0, 0

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                self.earlier = torch.get_deterministic_debug_mode()
                torch.set_deterministic_debug_mode("error")  # with "warn", attention stays as it was
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users -= 1
            if not self.users:
                torch.set_deterministic_debug_mode(self.earlier)


deterministic_kernels = _DeterministicKernels()


def torch_generator(rng: np.random.Generator, device: torch.device = CPU) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(rng.integers(2**63)))


@contextmanager
def global_generator(rng: np.random.Generator, device: torch.device = CPU) -> Iterator[None]:
    """For library code that takes no generator, as a language model's dropout does not.

    Inside, torch's global generator follows `rng`, for one thread at a time. Outside, it is as the caller left it.
    """
    seed = int(rng.integers(2**63))
    with _global_generator_lock, torch.random.fork_rng([device] if device.type == "cuda" else []):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            torch.cuda.default_generators[device.index or 0].manual_seed(seed)
        yield
