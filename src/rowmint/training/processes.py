"""Training in several processes, as started by `torchrun`. Alone, every method does nothing."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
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
        """In the caller's process group if there is one. NCCL works on the current GPU, so that is set too."""
        with ExitStack() as stack:
            if device.type == "cuda":
                stack.enter_context(torch.cuda.device(device))
            if self.count > 1 and not dist.is_initialized():
                dist.init_process_group("cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo")
                stack.callback(dist.destroy_process_group)
            yield

    def share(self, batch: int, multiple: int = 1) -> int:
        """This process's part of a batch."""
        return max(1, batch // (self.count * multiple)) * multiple

    def first(self, number: float) -> float:
        """The first process's number. Decisions go through here, so that all processes take the same ones."""
        if self.count == 1:
            return number
        device = "cpu" if "cpu:" in dist.get_backend_config() else "cuda"  # a caller's group may have only NCCL
        shared = torch.tensor(number, dtype=torch.float64, device=device)
        dist.broadcast(shared, 0)
        return shared.item()

    def average(self, gradients: list[torch.Tensor]) -> list[torch.Tensor]:
        if self.count == 1:
            return gradients
        flat = torch.cat([each.flatten() for each in gradients]) / self.count
        dist.all_reduce(flat)
        return [part.view_as(each) for part, each in zip(flat.split([each.numel() for each in gradients]), gradients)]
