"""Fine-tuning the language model."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor

from rowmint.engines.autoregressive import Orders
from rowmint.engines.dataset import Dataset
from rowmint.engines.options import PredLLM
from rowmint.engines.pred_llm.cells import CellModel
from rowmint.engines.pred_llm.predictor import RowModel
from rowmint.training import AdamW, Purpose, Run, Task, global_generator

LR, BETAS, MAX_GRAD_NORM = 1e-4, (0.9, 0.999), 1.0  # the usual ones for fine-tuning
NEW_TOKEN_LR_FACTOR = 20  # new embeddings have further to go than pretrained weights

# Without a number of epochs, training stops early, and these apply.
MAX_EPOCHS, MIN_STEPS, MAX_SENTENCES = 8, 120, 100_000  # the last keeps a large table to minutes on a CPU
CHECKS, MIN_CHECK_STEPS, MAX_CHECK_STEPS, PATIENCE = 12, 10, 200, 2
SCORED_CELLS, MIN_SCORED_ROWS = 3000, 64  # keeps scoring a small part of the time
AVERAGED_SHARE = 0.1  # of the run that the weights' average spans
WARMUP_STEPS = 10
LABEL_WEIGHT = 3  # in the loss, beside 1 for each feature
OVERFIT_PENALTY = 0.25  # what a nat of advantage for trained over held-back rows costs, in nats of fit


class FineTuning(Task):
    """An epoch holds each row twice: in the own order, and freshly shuffled."""

    def __init__(
        self, network: RowModel, orders: Orders, options: PredLLM, train: Dataset, held_back: Dataset, run: Run
    ) -> None:
        self.network, self.orders, self.options, self.run, self.codes = network, orders, options, run, train.codes
        self.hardware, self.stops_early = run.hardware, not options.epochs
        scored_rows = max(MIN_SCORED_ROWS, SCORED_CELLS // len(orders.own))
        self.held_back = self.hardware.tensor(held_back.codes[:scored_rows])
        self.trained = self.hardware.tensor(train.codes[:scored_rows])
        self.sentences_of_epoch = lru_cache(1)(lambda epoch: run.rng(epoch, Purpose.EPOCH).permutation(2 * len(train)))

        self.epoch_steps = math.ceil(2 * len(train) / options.batch)
        if options.epochs:
            self.steps = self.check_every = options.epochs * self.epoch_steps
        else:
            steps = MAX_EPOCHS * math.ceil(2 * train.people / options.batch)  # each person is seen as often
            self.steps = int(np.clip(steps, MIN_STEPS, MAX_SENTENCES / options.batch))
            self.check_every = int(np.clip(self.steps / CHECKS, MIN_CHECK_STEPS, MAX_CHECK_STEPS))
            self.patience, self.average_steps = PATIENCE, AVERAGED_SHARE * self.steps
        field_weights = [LABEL_WEIGHT if at == orders.label and self.stops_early else 1 for at in orders.own]
        self.field_weights = self.hardware.tensor(field_weights, torch.float32)
        # The loss is a mean over the predicted tokens, which is the scale that `MAX_GRAD_NORM` is meant for.
        self.row_tokens = len(orders.own) if isinstance(network, CellModel) else network.length

        lr = options.rate or LR
        optimiser = AdamW(network.backbone.parameters(), lr, BETAS, max_grad_norm=MAX_GRAD_NORM)
        token_lr = NEW_TOKEN_LR_FACTOR * lr if isinstance(network, CellModel) else lr
        optimiser.add_group((each for name, each in network.named_parameters() if "backbone." not in name), token_lr)
        self.optimisers = [optimiser]

    def losses(self, step: int, rng: np.random.Generator) -> Iterator[tuple[Tensor, AdamW]]:
        epoch, at = divmod(step, self.epoch_steps)
        size, processes = self.options.batch, self.run.processes
        sentences = self.sentences_of_epoch(epoch)[at * size : (at + 1) * size]
        rows, is_shuffled = np.divmod(sentences[processes.rank % len(sentences) :: processes.count], 2)
        with global_generator(rng, self.hardware.device), self.hardware.autocast():
            orders = [self.orders.shuffled(rng) if each else self.orders.own for each in is_shuffled]
            losses = self.network(self.hardware.tensor(self.codes[rows]), self.hardware.tensor(orders))
        yield losses.mean(0) @ self.field_weights / self.row_tokens, self.optimisers[0]

    def lr_schedule(self, step: int, done: float) -> float:
        return min(1, (step + 1) / WARMUP_STEPS, 2 * (1 - done)) if self.stops_early else 1 - done

    def score(self, network: RowModel) -> float:
        if not self.stops_early:
            return 0
        held_back, trained = (self._own_order_losses(network, codes) for codes in (self.held_back, self.trained))
        return float(held_back @ self.field_weights + OVERFIT_PENALTY * (held_back - trained).sum())

    def _own_order_losses(self, network: RowModel, codes: Tensor) -> Tensor:
        """(fields,)"""
        with self.hardware.autocast():
            return network(codes, codes.new_tensor(self.orders.own).expand(len(codes), -1)).mean(0)
