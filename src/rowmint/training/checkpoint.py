"""What a stopped fit goes on from."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from rowmint import storage
from rowmint.errors import RowmintError


@dataclass
class Checkpoint:
    path: Path
    fingerprint: str  # of the data and the options
    seed: int
    saved: tuple[dict[str, Any], storage.Arrays] | None = field(default=None, repr=False)

    @classmethod
    def resume(cls, path: Path, fingerprint: str, seed: int) -> "Checkpoint":
        """The checkpoint at `path`, or a fresh start if the earlier run was stopped before it wrote one."""
        if not path.exists():
            logging.getLogger("rowmint").warning("There is no checkpoint %s, so the fit starts afresh.", path)
            return cls(path, fingerprint, seed)
        with storage.opened(path, "checkpoint") as (document, arrays):
            if document["fingerprint"] != fingerprint:
                raise RowmintError(f"{path} is from other data or options. Use the same, or fit without --resume.")
            return cls(path, fingerprint, document["seed"], (document["state"], arrays))

    def write(self, state: dict[str, Any], tensors: list[torch.Tensor]) -> None:
        arrays = {str(at): tensor.detach().cpu().numpy() for at, tensor in enumerate(tensors)}
        document = {"fingerprint": self.fingerprint, "seed": self.seed, "state": state}
        storage.write(self.path, "checkpoint", document, arrays)

    @torch.no_grad()
    def restore(self, tensors: list[torch.Tensor]) -> dict[str, Any]:
        """Fill the tensors, and tell where training stood."""
        if self.saved is None:
            return {}
        (state, arrays), self.saved = self.saved, None
        for at, tensor in enumerate(tensors):
            tensor.copy_(torch.from_numpy(arrays[str(at)]))
        return state
