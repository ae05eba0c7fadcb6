"""The only training loop, with its device, precision, threads, stopping, checkpoints, progress and processes."""

from rowmint.training.adamw import AdamW
from rowmint.training.checkpoint import Checkpoint
from rowmint.training.hardware import Hardware
from rowmint.training.loop import Task, train
from rowmint.training.processes import Processes
from rowmint.training.randomness import global_generator, torch_generator
from rowmint.training.run import Purpose, Run
from rowmint.training.weights import Linear, rebuild, weights_of, zeros

__all__ = [
    "AdamW",
    "Checkpoint",
    "Hardware",
    "Linear",
    "Processes",
    "Purpose",
    "Run",
    "Task",
    "global_generator",
    "rebuild",
    "torch_generator",
    "train",
    "weights_of",
    "zeros",
]
