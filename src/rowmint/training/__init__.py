"""The only training loop, with its device, precision, stopping, checkpoints, progress and processes."""

from rowmint.training.adam import Adam
from rowmint.training.checkpoint import Checkpoint
from rowmint.training.hardware import Hardware, seeded
from rowmint.training.loop import Run, Task, train
from rowmint.training.processes import Processes
from rowmint.training.weights import rebuild, weights_of

__all__ = [
    "Adam",
    "Checkpoint",
    "Hardware",
    "Processes",
    "Run",
    "Task",
    "rebuild",
    "seeded",
    "train",
    "weights_of",
]
