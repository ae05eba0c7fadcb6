"""The circumstances of one fit."""

import math
import time
from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from rowmint.training.checkpoint import Checkpoint
from rowmint.training.hardware import Hardware
from rowmint.training.processes import Processes


class Purpose(IntEnum):
    """The last key of a random stream, which keeps it apart from those for other purposes."""

    FIT = 0
    STEP = 1
    EPOCH = 3
    SCORE = 4
    TREES = 5
    SPLIT = 6


@dataclass
class Run:
    hardware: Hardware
    seed: int
    deadline: float = math.inf  # on the clock of `time.monotonic`
    processes: Processes = field(default_factory=Processes)
    checkpoint: Checkpoint | None = None
    progress: bool = False
    effort: float = 1  # the share of its usual steps that an engine need take, where no option sets them

    def part_of_time(self, share: float) -> float:
        """The deadline of work that may take a share of the time that is left."""
        return (1 - share) * time.monotonic() + share * self.deadline

    def rng(self, *keys: int) -> np.random.Generator:
        """A stream that depends on nothing but the seed and the keys."""
        return np.random.default_rng([self.seed, *keys])
