"""Ancestral sampling: the features one by one, and then the label given all of them."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from rowmint.columns import UNKNOWN
from rowmint.engines.autoregressive.calibration import Calibration
from rowmint.engines.autoregressive.orders import Orders
from rowmint.engines.autoregressive.predictor import Predictor
from rowmint.engines.autoregressive.prefixes import Prefixes
from rowmint.engines.draws import Draws, logit_bias
from rowmint.engines.label import LabelModel
from rowmint.engines.tilts import tilted

Allowed = dict[int, Tensor]  # for some fields, (codes, 1): how far each code meets a condition, from 0 to 1

MIN_LOGIT = -1e4  # finite, so that a condition on nothing but impossible codes can still be drawn
SHARPENING_ROUNDS = 20  # sharp probabilities answer slowly to a bias


@dataclass(frozen=True)
class Sampler:
    """Codes are (rows, fields), with `UNKNOWN` in each cell that is yet to be drawn."""

    predictor: Predictor
    orders: Orders
    calibration: Calibration
    label_model: LabelModel | None  # without one, the network alone gives the label
    draws: Draws
    temperature: float
    label_temperature: float
    balance_label_noise: bool = False

    def draw(self, rows: int, rng: np.random.Generator) -> Tensor:
        """New rows, with no context and no condition."""
        codes, orders = self.blank(rows), self.orders.for_new_rows(rng)
        for order, part in zip(orders, codes.tensor_split(len(orders))):
            self.fill_(part, order, rng)
        if self.orders.label is not None and not self.orders.label_in_order:
            codes[:, -1] = UNKNOWN
            codes[:, -1] = self.draw_labels(codes, self.draw_logits(codes, self.orders.label), rng)
        return codes

    def draw_given_context(self, known: Tensor, allowed: Allowed, rng: np.random.Generator) -> Tensor:
        """A row for each row that knows nothing but its context."""
        codes, label = known.T.clone(memory_format=torch.contiguous_format).T, self.orders.label
        self.fill_(codes, self.orders.context + self.orders.features, rng, allowed)
        if label is not None:
            codes[:, -1] = self.draw_labels(codes, restricted(self.draw_logits(codes, label), allowed.get(label)), rng)
        return codes

    def blank(self, rows: int) -> Tensor:
        """Rows that know nothing. Each field is contiguous, since it is written and read as one."""
        device = self.calibration.shares[self.orders.own[0]].device
        return torch.full((self.orders.n_fields, rows), UNKNOWN, device=device).T

    def fill_(
        self, codes: Tensor, order: list[int], rng: np.random.Generator, allowed: Allowed | None = None
    ) -> np.ndarray:
        """Draw, in place, the fields of an order that the rows do not know yet, each among its allowed codes.

        Returns (rows,) importance weights: the probability that each row had of drawing allowed codes by itself.
        """
        weights = codes.new_ones(len(codes), dtype=torch.float32)
        if not len(codes) or not order:
            return weights.cpu().numpy()
        prefixes = Prefixes(self.predictor, codes, order, rng)
        for field in prefixes.fields():
            column = prefixes.rows[:, field]
            if column[0] == UNKNOWN:
                logits = self._next_logits(prefixes, order, field)
                if allowed and field in allowed:
                    weights *= probability_allowed(logits, allowed[field])[prefixes.of_row]
                    logits = restricted(logits, allowed[field])
                column[:] = self.draws.codes_of_runs(logits, prefixes.counts, rng)
        codes[:] = prefixes.unsorted(prefixes.rows)
        return prefixes.unsorted(weights).cpu().numpy()

    def draw_labels(self, codes: Tensor, logits: Tensor, rng: np.random.Generator) -> Tensor:
        """(rows,): a draw from the label's logits (classes, rows)."""
        if self.balance_label_noise and self.label_model and len(codes):
            return self.draws.codes(logits, rng, self.label_model.priorities(codes, rng))
        return self.draws.codes(logits, rng)

    def logits(self, codes: Tensor, field: int) -> Tensor:
        """(codes, rows): the calibrated prediction of one field, given each row's known cells."""
        if field != self.orders.label or self.label_model is None:
            return self.predictor.logits(codes, field) + self.calibration.bias[field]
        whole = (codes[:, :-1] != UNKNOWN).all(1)  # the trees need every feature
        if not self.label_model.uses_network and whole.all():
            return self.label_model.logits(codes)
        network = self.predictor.logits(codes, field)
        return torch.where(whole, self.label_model.logits(codes, network), network + self.calibration.bias[field])

    def draw_logits(self, codes: Tensor, field: int) -> Tensor:
        """(codes, rows): what one field is drawn from, given each row's known cells."""
        logits = self._tempered(self.untempered_logits(codes, field))
        return _sharpened(logits, 1 / self.label_temperature) if field == self.orders.label else logits

    def untempered_logits(self, codes: Tensor, field: int) -> Tensor:
        """(codes, rows): `logits`, with the corrections that make rows look real rather than predict well."""
        logits = self.logits(codes, field)
        if field == self.orders.label and self.label_model:
            logits = _sharpened(logits, self.label_model.sharpness)
        in_own_order = (codes[:, :field] != UNKNOWN).all(1) & (codes[:, field + 1 :] == UNKNOWN).all(1)
        return torch.where(in_own_order, tilted(logits, self.calibration.tilts[field], codes.clamp_min(0)), logits)

    def log_likelihood(self, codes: Tensor, order: list[int]) -> Tensor:
        """(rows,): the log probability that `fill_` draws the fields of an order as the rows have them."""
        prefixes, total = Prefixes(self.predictor, codes, order), codes.new_zeros(len(codes), dtype=torch.float32)
        for field in prefixes.fields():
            log_probabilities = self._next_logits(prefixes, order, field).clamp_min(MIN_LOGIT).log_softmax(0)
            total += log_probabilities[prefixes.rows[:, field], prefixes.of_row]
        return prefixes.unsorted(total)

    def label_log_likelihood(self, codes: Tensor) -> Tensor:
        """(rows,): the log probability that each row's features draw its label."""
        logits = self.draw_logits(without_label(codes), codes.shape[1] - 1)
        return logits.log_softmax(0).gather(0, codes[None, :, -1])[0]

    def _next_logits(self, prefixes: Prefixes, order: list[int], field: int) -> Tensor:
        """(codes, prefixes)"""
        if field == order[0]:  # nothing is known yet
            return self.calibration.shares[field].log()[:, None]
        logits = prefixes.decoder.logits() + self.calibration.bias[field]
        if sorted(order[: order.index(field)]) == list(range(field)):
            logits = tilted(logits, self.calibration.tilts[field], prefixes.distinct)
        return self._tempered(logits)

    def _tempered(self, logits: Tensor) -> Tensor:
        return logits if self.temperature == 1 else logits / self.temperature


def _sharpened(logits: Tensor, factor: float) -> Tensor:
    """The logits times a factor, with the same shares over all rows."""
    if factor == 1:
        return logits
    return logits * factor + logit_bias(logits * factor, logits.softmax(0).mean(1), SHARPENING_ROUNDS)


def without_label(codes: Tensor) -> Tensor:
    return F.pad(codes[:, :-1], (0, 1), value=UNKNOWN)


def restricted(logits: Tensor, allowed: Tensor | None) -> Tensor:
    return logits if allowed is None else logits.clamp_min(MIN_LOGIT) + allowed.log()


def probability_allowed(logits: Tensor, allowed: Tensor) -> Tensor:
    """(rows,)"""
    return (logits.softmax(0) * allowed).sum(0)
