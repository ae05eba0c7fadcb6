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
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress, TimeElapsedColumn
from torch import Tensor, nn

from rowmint.errors import Interrupted
from rowmint.training.adamw import AdamW
from rowmint.training.checkpoint import Checkpoint
from rowmint.training.run import Purpose, Run

CHECKPOINT_SECONDS = 10  # between checkpoints, at least
CHECKPOINT_TIME_SHARE = 0.02  # of the training time that writing them may take
LONG_SECONDS = 60  # a run that may take longer is announced
ESTIMATE_SECONDS = 3  # of training, before its speed can be told
AVERAGE_WARMUP = 4  # until its horizon is reached, the average spans the latest one in this many steps

log = logging.getLogger("rowmint")


class Task(ABC):
    """What an engine tells the loop."""

    network: nn.Module  # ends up with the best-scoring average of its weights
    optimisers: list[AdamW]
    steps: int  # at most
    check_every: int  # steps between scores
    patience: float = math.inf  # scores in a row that may fail to improve
    average_steps: float = 1  # the horizon of the weights' exponential moving average

    @abstractmethod
    def losses(self, step: int, rng: np.random.Generator) -> Iterator[tuple[Tensor, AdamW]]:
        """One step: each loss in turn, with the optimiser that lowers it. All randomness derives from `rng`."""

    @abstractmethod
    def score(self, network: Any) -> float:
        """The validation loss. The same network always gets the same one, and of equals the latest wins."""

    def lr_schedule(self, step: int, done: float) -> float:
        """The factor on the learning rate, once a share `done` of the steps or of the time has gone."""
        return 1


@dataclass
class State:
    step: int = 0
    best_score: float = math.inf
    misses: int = 0  # scores since the best one


def train(task: Task, run: Run) -> None:
    """Train until the steps, the patience or the time run out."""
    weights = _Weights(task)
    state = State(**(run.checkpoint.restore(weights.checkpointed) if run.checkpoint else {}))
    if state.step:
        log.info("Resuming from step %s.", f"{state.step:,}")
    clock, done = _Clock(task, run, state.step), state.step / task.steps

    with _progress_bar(run) as bar, _deferred_signals(run.checkpoint is not None) as signals:
        row = bar.add_task("Training", total=1)
        while done < 1 and state.misses < task.patience:
            _step(task, run, state.step, done)
            state.step += 1
            weights.update_average(state.step)
            done = run.processes.first(clock.done(state.step))
            if state.step % task.check_every == 0 or done >= 1:
                state = _check(task, run, weights, state)
            bar.update(row, completed=done)
            clock.announce_if_long(state.step)
            if run.checkpoint:
                stopping = run.processes.first(len(signals))
                if run.processes.is_first and (stopping or time.monotonic() > clock.next_checkpoint):
                    clock.write_checkpoint(run.checkpoint, state, weights)
                if stopping:
                    raise Interrupted(f"Stopped at step {state.step:,}. Run the same command with --resume to go on.")

    log.debug("Trained %d steps in %.3f seconds.", state.step - clock.first_step, clock.elapsed)
    if run.checkpoint:
        run.checkpoint.finished.append((asdict(state), weights.checkpointed))
    _lerp(weights.current, weights.best, 1)
    task.network.eval()


class _Weights:
    """The network's weights, their moving average, and the best average so far."""

    def __init__(self, task: Task) -> None:
        self.horizon = task.average_steps
        self.averaged_network = copy.deepcopy(task.network).requires_grad_(False) if self.horizon > 1 else task.network
        self.current = list(task.network.state_dict().values())
        self.average = list(self.averaged_network.state_dict().values())
        self.best = [tensor.clone() for tensor in self.average]

        self.checkpointed = self.current + self.best + (self.average if self.horizon > 1 else [])
        for optimiser in task.optimisers:
            self.checkpointed += optimiser.state
        for optimiser in task.optimisers[1:]:  # its parameters, such as a critic's, are not the network's
            self.checkpointed += optimiser.parameters

    def update_average(self, step: int) -> None:
        if self.horizon > 1:
            _lerp(self.average, self.current, max(1 / self.horizon, AVERAGE_WARMUP / (step - 1 + AVERAGE_WARMUP)))


class _Clock:
    def __init__(self, task: Task, run: Run, first_step: int) -> None:
        self.started = time.monotonic()
        self.first_step, self.steps = first_step, task.steps
        self.allowed = max(1e-9, run.deadline - self.started)
        self.next_checkpoint = self.started + CHECKPOINT_SECONDS
        self.announced = False

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def done(self, step: int) -> float:
        """The share of the steps or of the time that has gone, whichever is larger."""
        return max(step / self.steps, self.elapsed / self.allowed)

    def announce_if_long(self, step: int) -> None:
        elapsed = self.elapsed
        left = min(self.allowed, elapsed / (step - self.first_step) * (self.steps - step))
        if not self.announced and elapsed > ESTIMATE_SECONDS and left > LONG_SECONDS:
            self.announced = True
            log.info("Training will take up to %s more minutes; --max-time sets a limit.", math.ceil(left / 60))

    def write_checkpoint(self, checkpoint: Checkpoint, state: State, weights: _Weights) -> None:
        before = time.monotonic()
        checkpoint.write(asdict(state), weights.checkpointed)
        self.next_checkpoint = before + max(CHECKPOINT_SECONDS, (time.monotonic() - before) / CHECKPOINT_TIME_SHARE)


def _step(task: Task, run: Run, step: int, done: float) -> None:
    """Its randomness depends on nothing but the seed and the step, so a resumed run repeats an unbroken one."""
    if not task.network.training:
        task.network.train()
    with torch.enable_grad():
        for loss, optimiser in task.losses(step, run.rng(run.processes.rank, step, Purpose.STEP)):
            optimiser.step(run.processes.average(optimiser.gradients(loss)), task.lr_schedule(step, done))


@torch.no_grad()
def _check(task: Task, run: Run, weights: _Weights, state: State) -> State:
    """Score the averaged weights, and keep them if they are the best so far."""
    score = run.processes.first(task.score(weights.averaged_network.eval()))
    log.debug("Step %d scores %.4f.", state.step, score)
    if score <= state.best_score:
        _lerp(weights.best, weights.average, 1)
        return State(state.step, score)
    return State(state.step, state.best_score, state.misses + 1)


@torch.no_grad()
def _lerp(into: list[Tensor], towards: list[Tensor], weight: float) -> None:
    for old, new in zip(into, towards):
        if weight < 1 and old.is_floating_point():
            old.lerp_(new, weight)
        else:
            old.copy_(new)


def _progress_bar(run: Run) -> Progress:
    console = Console(stderr=True)
    shown = run.progress and run.processes.is_first and (console.is_terminal or console.is_jupyter)
    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    return Progress(*columns, console=console, transient=True, redirect_stdout=False, disable=not shown)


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
