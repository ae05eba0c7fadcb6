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
LABEL_SHARE = 0.22  # of the rounds, at most: the first ones choose only among the pairs of a feature and the label
# In sigmas for each cell: a marginal that the mixture already gets this close is not worth measuring. The first is the
# mean absolute noise. The second is less, since the label turns on details.
ALLOWANCE, LABEL_ALLOWANCE = 0.8, 0.4
ROUND_FACTOR, MAX_ROUNDS_PER_FIELD = 0.3, 6
MAX_REFITS, REFIT_STEPS = 36, 20


def measure_and_fit(curator: Curator, task: MarginalMatching, names: list[Name], last_steps: int, run: Run) -> None:
    """Spend all that is left of the budget."""
    workload, budget = curator.workload, curator.accountant.rho_left
    rounds = _round_count(task.rows / sigma_for(curator.cap, budget), len(names)) if len(workload) else 0
    label_rounds = 0 if workload.label is None else min(len(names) - 1, round(LABEL_SHARE * rounds))
    selecting, measuring = (share * budget / max(1, rounds) for share in (SELECTION_SHARE, 1 - SELECTION_SHARE))
    sigmas = np.where(workload.is_label_pair, LABEL_ALLOWANCE, ALLOWANCE) * workload.cells
    allowance = sigmas * sigma_for(curator.cap, measuring)
    label_pairs_left = workload.is_label_pair.copy()

    for batch in np.array_split(np.arange(rounds), min(rounds, MAX_REFITS)) if rounds else []:
        curator.compare_with(task.estimate())
        is_fresh = np.ones(len(workload), bool)  # the estimate knows of every measurement of these
        for at in batch:
            among = label_pairs_left if at < label_rounds else is_fresh | ~is_fresh.any()
            marginal = curator.worst(among, allowance, selecting)
            about = [names[field] for field in workload.fields_of(marginal)]
            task.add(marginal, curator.measure(marginal, measuring, about))
            is_apart = ~workload.overlapping(marginal)
            is_fresh, label_pairs_left = is_fresh & is_apart, label_pairs_left & is_apart
        task.schedule(REFIT_STEPS, anneals=False)
        train(task, replace(run, progress=False))
    task.schedule(last_steps, anneals=True)
    train(task, run)


def _round_count(signal: float, fields: int) -> int:
    """More marginals are worth measuring the more the rows outnumber the noise that one alone would get."""
    return int(np.clip(math.ceil(ROUND_FACTOR * math.sqrt(signal * fields)), 1, MAX_ROUNDS_PER_FIELD * fields))
