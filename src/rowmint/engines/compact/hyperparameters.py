"""The compact network's settings, and how they follow a table's size."""

import math
from dataclasses import dataclass

import numpy as np

from rowmint.engines.dataset import Dataset
from rowmint.engines.options import Compact

# From so many rows on, a width and its learning rate. Only a larger table has the rows to pay for a wider network. The
# rates are high, since runs are short and the weights are averaged.
SIZES = {0: (32, 0.03), 4000: (48, 0.025), 50_000: (128, 0.015)}
# A batch grows with the root of the rows. It is at most a sixth of them, and a larger one than 384 is no faster a row.
BATCH_PER_ROOT_ROW, MIN_BATCHES_PER_EPOCH, MIN_BATCH, MAX_BATCH = 4, 6, 32, 384
EPOCHS, MIN_STEPS, MAX_STEPS = 24, 100, 3000
SLOW_STEPS_FACTOR, SLOW_STEPS_POWER = 90, 0.27  # from about 21,000 rows, steps grow only so fast, to save time
# Noise on the embeddings blurs who is who. It falls as the standard error of a mean over the people does.
NOISE_FOR_ONE_PERSON, MAX_NOISE = 9.0, 0.3
TOTAL_WEIGHT_DECAY, MAX_WEIGHT_DECAY = 200, 0.4  # a long run decays its weights no more in all than a short one
CHECKS, MIN_CHECK_STEPS = 8, 10  # a score costs several steps
AVERAGED_SHARE, MIN_AVERAGED_STEPS = 1 / 8, 5  # of the run that the weights' average spans


@dataclass(frozen=True)
class Hyperparameters:
    width: int
    lr: float
    batch: int
    steps: int  # at most; held-back people decide when to stop
    noise: float
    weight_decay: float
    check_every: int
    average_steps: float
    betas: tuple[float, float] = (0.9, 0.98)  # the second moment has only a few hundred steps to settle
    max_grad_norm: float = 1.0  # a small batch with a rare code in it has a wild gradient
    warmup_steps: int = 20  # while Adam's second moment is still a guess
    final_lr_scale: float = 0.02  # reached by a linear decay over the second half
    patience: int = 2  # scores without a gain
    shuffle_every: int = 3  # the other steps have the own order, which most rows are drawn in
    label_weight: float = 2  # in the loss, beside 1 for each feature
    overfit_penalty: float = 0.35  # what a nat of advantage for trained over held-back rows costs, in nats of fit

    @classmethod
    def of(cls, trained: Dataset, options: Compact, effort: float) -> "Hyperparameters":
        rows = (len(trained) * trained.people) ** 0.5  # a person's further rows teach less than another person's
        width, lr = SIZES[max(least for least in SIZES if least <= rows)]
        batch = int(np.clip(min(rows / MIN_BATCHES_PER_EPOCH, BATCH_PER_ROOT_ROW * rows**0.5), MIN_BATCH, MAX_BATCH))
        enough_steps = min(EPOCHS * rows / batch, SLOW_STEPS_FACTOR * rows**SLOW_STEPS_POWER)
        steps = options.steps or int(np.clip(effort * enough_steps, MIN_STEPS, MAX_STEPS))
        return cls(
            width=options.width or width,
            lr=lr * min(1, width / (options.width or width)),
            batch=options.batch or batch,
            steps=steps,
            noise=min(MAX_NOISE, NOISE_FOR_ONE_PERSON / trained.people**0.5),
            weight_decay=min(MAX_WEIGHT_DECAY, TOTAL_WEIGHT_DECAY / steps),
            check_every=max(MIN_CHECK_STEPS, math.ceil(steps / CHECKS)),
            average_steps=max(MIN_AVERAGED_STEPS, AVERAGED_SHARE * steps),
        )
