"""Select, measure, refit: the adaptive loop of AIM (McKenna, Mullins, Sheldon and Miklau, 2022)."""

import math
from dataclasses import replace

import numpy as np

from rowmint.columns import Name
from rowmint.engines.marginal.curator import Curator
from rowmint.engines.marginal.task import MarginalMatching
from rowmint.privacy.accountant import sigma_for
from rowmint.training import Run, train

SELECTION_SHARE = 0.15  # of a round's budget
WEIGHTS = (2, 3, 3)
NOISE_ALLOWANCE = 0.8  # the mean absolute noise of a cell, in sigmas: a marginal that is this close gains nothing
ROUND_FACTOR = 0.26
MAX_ROUNDS_PER_FIELD = 6
MAX_REFITS = 40
REFIT_STEPS = 20


def measure_and_fit(curator: Curator, task: MarginalMatching, names: list[Name], last_steps: int, run: Run) -> None:
    """Spend all that is left of the budget."""
    workload, budget = curator.workload, curator.accountant.rho_left
    rounds = _round_count(task.rows / sigma_for(curator.cap, budget), len(names)) if len(workload) else 0
    rho = budget / max(1, rounds)
    selecting, measuring = SELECTION_SHARE * rho, (1 - SELECTION_SHARE) * rho
    weights = np.array(WEIGHTS)[workload.has_label.astype(int) + workload.by_class]
    allowance = NOISE_ALLOWANCE * sigma_for(curator.cap, measuring) * workload.cells
    quiet = replace(run, progress=False)

    for batch in np.array_split(np.arange(rounds), min(rounds, MAX_REFITS)) if rounds else []:
        estimate, barred = task.estimate(), np.zeros(len(workload))
        for _ in batch:
            marginal = curator.worst(estimate, allowance + barred, weights, selecting)
            about = [names[at] for at in workload.fields_of(marginal)]
            task.add(marginal, curator.measure(marginal, measuring, about))
            barred[workload.overlapping(marginal)] = 2 * task.rows  # the estimate does not know of it yet
        task.schedule(REFIT_STEPS, anneals=False)
        train(task, quiet)
    task.schedule(last_steps, anneals=True)
    train(task, run)


def _round_count(signal: float, fields: int) -> int:
    """More marginals are worth measuring the more the rows outnumber the noise that one marginal would get."""
    return int(np.clip(math.ceil(ROUND_FACTOR * math.sqrt(signal * fields)), 1, MAX_ROUNDS_PER_FIELD * fields))
