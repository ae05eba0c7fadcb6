"""Training in several processes, as started by `torchrun`. Alone, every method does nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch
import torch.distributed as dist


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    count: int = 1
    local_rank: int = 0

    @classmethod
    def from_environment(cls) -> "Processes":
        if "TORCHELASTIC_RUN_ID" not in os.environ:
            return cls()
        return cls(*(int(os.environ[name]) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK")))

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    @contextmanager
    def joined(self, device: torch.device) -> Iterator[None]:
        if self.count == 1 or dist.is_initialized():
            yield
            return
        dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
        try:
            yield
        finally:
            dist.destroy_process_group()

    def share(self, batch: int, multiple: int = 1) -> int:
        """This process's part of a batch."""
        return max(1, batch // (self.count * multiple)) * multiple

    def first(self, number: float) -> float:
        """The first process's number. Decisions go through here, so that all processes take the same ones."""
        if self.count == 1:
            return number
        shared = torch.tensor(number, dtype=torch.float64)
        dist.broadcast(shared, 0)
        return shared.item()

    def average(self, gradients: list[torch.Tensor]) -> list[torch.Tensor]:
        if self.count == 1:
            return gradients
        flat = torch.cat([each.flatten() for each in gradients]) / self.count
        dist.all_reduce(flat)
        return [part.view_as(each) for part, each in zip(flat.split([each.numel() for each in gradients]), gradients)]
