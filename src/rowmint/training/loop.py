"""The training loop of every engine."""

import copy
import logging
import math
import signal
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from torch import nn

from rowmint.errors import Interrupted
from rowmint.training.adam import Adam
from rowmint.training.checkpoint import Checkpoint
from rowmint.training.hardware import Hardware, seeded
from rowmint.training.processes import Processes

CHECKPOINT_SECONDS = 10  # between checkpoints, or longer so that writing takes at most 2% of the time
LONG_SECONDS = 60  # a run that may take longer is announced

log = logging.getLogger("rowmint")


@dataclass
class Run:
    """The circumstances of one fit."""

    hardware: Hardware
    seed: int
    deadline: float = math.inf  # on the clock of `time.monotonic`
    processes: Processes = field(default_factory=Processes)
    checkpoint: Checkpoint | None = None
    progress: bool = False

    def part_of_time(self, share: float) -> float:
        """The deadline of work that may take a share of the time that is left."""
        return (1 - share) * time.monotonic() + share * self.deadline

    def rng(self, *purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *purpose])


class Task(ABC):
    """What an engine tells the loop."""

    network: nn.Module  # ends up with its best averaged weights
    optimisers: list[Adam]
    steps: int  # at most
    check_every: int
    patience: float = math.inf  # checks in a row that may fail to improve
    horizon: float = 1  # steps over which weights are averaged

    @abstractmethod
    def losses(self, step: int, rng: np.random.Generator) -> Iterator[tuple[torch.Tensor, Adam]]:
        """One step: each loss in turn, with the optimiser that lowers it."""

    @abstractmethod
    def score(self, network: Any) -> float:
        """How bad a network is. The same network always gets the same score, and of equals the latest wins."""

    def pace(self, step: int, done: float) -> float:
        """The share of the full learning rate to use when a share `done` of the steps or of the time has gone."""
        return 1


@dataclass
class Standing:
    step: int = 0
    best_score: float = math.inf
    misses: int = 0


def train(task: Task, run: Run) -> None:
    """Train until the steps, the patience or the time run out."""
    average = copy.deepcopy(task.network).requires_grad_(False) if task.horizon > 1 else task.network
    current, averaged = (list(network.state_dict().values()) for network in (task.network, average))
    best = [tensor.clone() for tensor in averaged]
    tensors = current + best + averaged * (task.horizon > 1)
    tensors += [each for adam in task.optimisers for each in adam.parameters * (len(task.optimisers) > 1) + adam.state]
    standing = Standing(**(run.checkpoint.restore(tensors) if run.checkpoint else {}))
    if standing.step:
        log.info("Resuming from step %s.", f"{standing.step:,}")
    started, first_step = time.monotonic(), standing.step
    next_checkpoint, announced, done = started + CHECKPOINT_SECONDS, False, standing.step / task.steps

    with _progress_bar(run) as bar, _deferred_signals(run.checkpoint is not None) as signals:
        row = bar.add_task("Training", total=1)
        while done < 1 and standing.misses < task.patience:
            _step(task, run, standing.step, done)
            standing.step += 1
            if average is not task.network:
                _blend(averaged, current, max(1 / task.horizon, 4 / (standing.step + 3)))
            elapsed = time.monotonic() - started
            done = run.processes.first(max(standing.step / task.steps, elapsed / max(1e-9, run.deadline - started)))
            if standing.step % task.check_every == 0 or done >= 1:
                with torch.no_grad():
                    score = run.processes.first(task.score(average.eval()))
                standing.misses += 1
                if score <= standing.best_score:
                    standing = Standing(standing.step, score)
                    _blend(best, averaged, 1)
                log.debug("Step %d scores %.4f.", standing.step, score)

            bar.update(row, completed=done)
            left = min(run.deadline - started, elapsed / (standing.step - first_step) * (task.steps - standing.step))
            if not announced and elapsed > 3 and left > LONG_SECONDS:
                announced = True
                log.info("Training will take up to %s more minutes; --max-time sets a limit.", math.ceil(left / 60))
            if run.checkpoint:
                stopping = run.processes.first(len(signals))
                if run.processes.is_first and (stopping or time.monotonic() > next_checkpoint):
                    before = time.monotonic()
                    run.checkpoint.write(asdict(standing), tensors)
                    next_checkpoint = before + max(CHECKPOINT_SECONDS, 50 * (time.monotonic() - before))
                if stopping:
                    raise Interrupted(
                        f"Stopped at step {standing.step:,}. Run the same command with --resume to go on."
                    )

    log.debug("Trained %d steps in %.3f seconds.", standing.step - first_step, time.monotonic() - started)
    _blend(current, best, 1)
    task.network.eval()


def _step(task: Task, run: Run, step: int, done: float) -> None:
    """Its randomness depends on nothing but the seed and the step, so a resumed run repeats an unbroken one."""
    if not task.network.training:
        task.network.train()
    rng = run.rng(run.processes.rank, step, 1)
    with seeded(rng, run.hardware.device), torch.enable_grad():
        for loss, adam in task.losses(step, rng):
            adam.step(run.processes.average(adam.gradients(loss)), task.pace(step, done))


@torch.no_grad()
def _blend(into: list[torch.Tensor], towards: list[torch.Tensor], share: float) -> None:
    for old, new in zip(into, towards):
        if share < 1 and old.is_floating_point():
            old.lerp_(new, share)
        else:
            old.copy_(new)


def _progress_bar(run: Run) -> Progress:
    console = Console(stderr=True)
    shown = run.progress and run.processes.is_first and (console.is_terminal or console.is_jupyter)
    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    return Progress(*columns, console=console, transient=True, disable=not shown)


@contextmanager
def _deferred_signals(wanted: bool) -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM, so that the step can end and a checkpoint be written."""
    caught: list[int] = []
    numbers = (
        [signal.SIGINT, signal.SIGTERM] if wanted and threading.current_thread() is threading.main_thread() else []
    )
    earlier = {number: signal.signal(number, lambda number, _: caught.append(number)) for number in numbers}
    try:
        yield caught
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
