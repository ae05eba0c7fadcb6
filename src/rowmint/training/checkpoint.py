"""What a stopped fit goes on from."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from rowmint import storage
from rowmint.errors import RowmintError

SavedState = dict[str, Any]  # where a training stood


@dataclass
class Checkpoint:
    """A fit may train several networks in turn. The file holds each one's last state."""

    path: Path
    fingerprint: str  # of the data and the options
    seed: int
    saved: list[tuple[SavedState, storage.Arrays]] = field(default_factory=list, repr=False)  # yet to be restored
    finished: list[tuple[SavedState, list[torch.Tensor]]] = field(default_factory=list, repr=False)

    @classmethod
    def resume(cls, path: Path, fingerprint: str, seed: int) -> "Checkpoint":
        """The checkpoint at `path`, or a fresh start if the earlier run was stopped before it wrote one."""
        if not path.exists():
            logging.getLogger("rowmint").warning("There is no checkpoint %s, so the fit starts afresh.", path)
            return cls(path, fingerprint, seed)
        with storage.opened(path, "checkpoint") as (document, arrays):
            if document["fingerprint"] != fingerprint:
                raise RowmintError(f"{path} is from other data or options. Use the same, or fit without --resume.")
            saved = [(state, storage.under(str(at), arrays)) for at, state in enumerate(document["states"])]
            return cls(path, fingerprint, document["seed"], saved)

    def write(self, state: SavedState, tensors: list[torch.Tensor]) -> None:
        trainings = [*self.finished, (state, tensors)]
        arrays: storage.Arrays = {}
        for number, (_, own) in enumerate(trainings):
            arrays |= {f"{number}.{at}": tensor.detach().cpu().numpy() for at, tensor in enumerate(own)}
        document = {"fingerprint": self.fingerprint, "seed": self.seed, "states": [each for each, _ in trainings]}
        storage.write(self.path, "checkpoint", document, arrays)

    @torch.no_grad()
    def restore(self, tensors: list[torch.Tensor]) -> SavedState:
        """Fill the next training's tensors, and tell where it stood."""
        if not self.saved:
            return {}
        state, arrays = self.saved.pop(0)
        for at, tensor in enumerate(tensors):
            tensor.copy_(torch.from_numpy(arrays[str(at)]))
        return state
