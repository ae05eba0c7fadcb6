"""Drawing under a condition, with a network that knows the table's own order better than any other."""

import numpy as np
import torch
from torch import Tensor

from rowmint.engines.autoregressive import MIN_POOL, Allowed, Autoregressive
from rowmint.engines.options import Compact

COMMON = 0.05  # the share of rows from which a condition is worth drawing twenty rows for one
STRICTNESS = 2  # vetting keeps at most one row in this many


class OwnOrderFirst(Autoregressive[Compact]):
    """The own order draws a common condition itself, and vets the rows of a rare one."""

    def _label_can_lead(self) -> bool:
        return True

    def _draw_where(self, rows: int, rng: np.random.Generator, allowed: Allowed) -> Tensor:
        leads = self._leads(allowed)
        if self._fill(self._blank(MIN_POOL), leads, rng, allowed).mean() >= COMMON:
            return self._draw_in_order(rows, rng, allowed)
        codes = super()._draw_where(max(rows, MIN_POOL), rng, allowed)
        return self._vetted(codes, leads + self._rest(leads, rng), rng)[:rows] if len(codes) else codes

    def _draw_in_order(self, rows: int, rng: np.random.Generator, allowed: Allowed) -> Tensor:
        """Each row stays with the chance that it had of meeting the conditions."""
        last = max((at for at in allowed if at != self.label), default=-1)
        codes = self._blank(rows)
        weights = self._fill(codes, range(last + 1), rng, allowed)
        codes = _thinned(codes, weights, weights.max(), rng)
        self._fill(codes, self.features, rng, {})
        return codes

    def _vetted(self, codes: Tensor, order: list[int], rng: np.random.Generator) -> Tensor:
        """Rows that the own order finds less likely than did the order they were written in stay less often."""
        own = self._log_chances(codes, self.features)
        if self.label in order:
            own += self._label_fit(codes)
        ratios = (own - self._log_chances(codes, order)).softmax(0).cpu().numpy()
        return _thinned(codes, ratios, STRICTNESS * ratios.mean(), rng)

    def _log_chances(self, codes: Tensor, order: list[int]) -> Tensor:
        walk, total = self._walk(order, len(codes)), torch.zeros(len(codes), device=codes.device)
        for step, field in enumerate(order):
            logits = self._next_logits(walk, field, len(codes), first=not step).clamp_min(-1e4)
            total += logits.log_softmax(0).gather(0, codes[None, :, field])[0]
            walk.write(codes[:, field])
        return total


def _thinned(codes: Tensor, weights: np.ndarray, sure: float, rng: np.random.Generator) -> Tensor:
    """Rows stay in proportion to their weight, and always from a weight of `sure` on."""
    return codes[np.flatnonzero(rng.random(len(codes)) * sure < weights).tolist()]
