"""Where the arithmetic runs, and how precisely."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from rowmint.errors import RowmintError

REUSED_BYTES = 30 << 20  # just under the largest block that glibc adapts to


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype  # of matrix products; weights are always float32

    @classmethod
    def choose(cls, name: str | None, precision: str, local_rank: int = 0) -> "Hardware":
        """The named device or else a CUDA GPU if there is one; bfloat16 only where the hardware has it."""
        if name in (None, "auto"):
            name = "cuda" if torch.cuda.is_available() else "cpu"
        found = re.fullmatch(r"cpu|cuda(?::([0-9]{1,3}))?", str(name))
        index = int((found and found[1]) or local_rank)
        if name == "cuda" and 0 < torch.cuda.device_count() <= local_rank:
            raise RowmintError(
                "Under torchrun each process needs a GPU of its own. Start fewer, or use the device cpu."
            )
        if not found or (name != "cpu" and index >= torch.cuda.device_count()):
            raise RowmintError(f"The device {name!r} is not available here. Use cpu or cuda, or leave it out.")
        if name != "cpu" and local_rank and index != local_rank and torch.cuda.device_count() > 1:
            raise RowmintError(f"Under torchrun each process needs a GPU of its own. Use cuda in place of {name}.")
        device = torch.device("cpu") if name == "cpu" else torch.device("cuda", index)
        if device.type == "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            capabilities = torch.cpu.get_capabilities()
            native = any(capabilities.get(each) for each in ("avx512_bf16", "amx_bf16"))
        return cls(device, torch.bfloat16 if precision == "bf16" or (precision == "auto" and native) else torch.float32)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16)

    def tensor(self, array: Any, dtype: torch.dtype = torch.long) -> torch.Tensor:
        return torch.tensor(np.ascontiguousarray(array), dtype=dtype, device=self.device)

    @staticmethod
    def reuse_memory() -> None:
        """Once glibc has seen a block this large freed, it keeps smaller ones for reuse. Otherwise it would hand each
        step's tensors back to the system, and fault them in again. With large tensors this wastes memory.
        """
        np.empty(REUSED_BYTES, np.uint8)
