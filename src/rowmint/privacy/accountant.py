"""The only way from real data to anything that a private fit keeps. Noise and its cost are OpenDP's.

Costs are in approximate zero-concentrated differential privacy (zCDP), where they add up even if each is chosen after
seeing the earlier answers. OpenDP draws its noise from the operating system, and has no seed.
"""

import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from rowmint.errors import RowmintError
from rowmint.privacy.budget import Expense, Noisy, Purpose
from rowmint.privacy.entity import Name

try:
    from opendp import combinators, domains, measurements, measures, metrics, mod
except ImportError as error:
    raise RowmintError("Differential privacy needs OpenDP. Install it with: pip install 'rowmint[dp]'") from error

THRESHOLD_DELTA = 0.25  # the share of delta for thresholds; the rest converts rho to epsilon
SLACK = 1 + 1e-9  # on each scale of noise, since OpenDP rounds costs up

mod.enable_features("contrib")


class Accountant:
    """Holds the whole budget, and refuses any release that would overspend it."""

    def __init__(self, epsilon: float, delta: float) -> None:
        self.epsilon, self.delta = float(epsilon), float(delta)
        self.rho = _rho_for(self.epsilon, self.delta)
        self.expenses: list[Expense] = []

    @property
    def rho_left(self) -> float:
        return self.rho - math.fsum(each.rho for each in self.expenses)

    @property
    def delta_left(self) -> float:
        return THRESHOLD_DELTA * self.delta - math.fsum(each.delta for each in self.expenses)

    def tighten(self, delta: float) -> None:
        """Promise a smaller delta. What has been spent counts against the smaller budget."""
        self.delta = min(self.delta, delta)
        self.rho = _rho_for(self.epsilon, self.delta)

    def counts(
        self, counts: np.ndarray, sensitivity: int, rho: float, purpose: Purpose, about: Sequence[Name] = ()
    ) -> Noisy:
        """The discrete Gaussian mechanism. One person moves the counts by at most `sensitivity` in L2 norm."""
        sigma = sigma_for(sensitivity, rho)
        noisy = self._release(_gaussian(sigma), counts.ravel().astype(np.int64), float(sensitivity), purpose, about)
        return Noisy(np.array(noisy, float).reshape(counts.shape), sigma)

    def common_keys(
        self,
        totals: dict[str, int],
        most_keys: int,
        sensitivity: int,
        floor: int,
        rho: float,
        delta: float,
        purpose: Purpose,
    ) -> list[str]:
        """The keys whose noisy totals pass a threshold, which is at least `floor`. The keys need not be public.

        One person adds to at most `most_keys` totals, and moves them by at most `sensitivity` in L2 norm.
        """
        sigma = sigma_for(sensitivity, rho)
        threshold = max(floor, math.ceil(sensitivity - sigma * ndtri(0.9 * delta / most_keys)) + 1)
        space = domains.map_domain(domains.atom_domain(T=str), domains.atom_domain(T="i64"))
        distance = metrics.l02inf_distance(metrics.absolute_distance(T="f64"))
        mechanism = measurements.make_gaussian_threshold(space, distance, sigma, threshold)
        escaped = {json.dumps(key): total for key, total in totals.items()}  # OpenDP would end a key at a NUL
        found = self._release(mechanism, escaped, (most_keys, float(sensitivity), float(sensitivity)), purpose)
        return sorted(map(json.loads, found))

    def best(self, scores: np.ndarray, sensitivity: int, rho: float, purpose: Purpose) -> int:
        """The exponential mechanism: the place of a high score. One person moves each by at most `sensitivity`."""
        mechanism = measurements.make_noisy_max(
            domains.vector_domain(domains.atom_domain(T="i64")),
            metrics.linf_distance(T="i64"),
            measures.zero_concentrated_divergence(),
            scale=sigma_for(sensitivity, rho),
        )
        return self._release(mechanism, scores.astype(np.int64), sensitivity, purpose)

    def _release(self, mechanism: Any, exact: Any, distance: Any, purpose: Purpose, about: Sequence[Name] = ()) -> Any:
        cost = mechanism.map(distance)
        rho, delta = cost if isinstance(cost, tuple) else (cost, 0)
        if rho > self.rho_left or delta > self.delta_left:
            raise RowmintError("The privacy budget cannot pay for this table. Raise --epsilon or --delta.")
        self.expenses.append(Expense(purpose=purpose, about=list(about), rho=rho, delta=delta))
        return _answer(mechanism, exact, distance)


def sigma_for(sensitivity: float, rho: float) -> float:
    """The scale of noise that `rho` buys."""
    return SLACK * sensitivity / math.sqrt(2 * rho)


def _answer(mechanism: Any, exact: Any, distance: Any) -> Any:
    """Where all noise is drawn. An audit stands in here, to check `distance` and to replay answers."""
    return mechanism(exact)


def _gaussian(sigma: float) -> Any:
    space = domains.vector_domain(domains.atom_domain(T="i64")), metrics.l2_distance(T="f64")
    return measurements.make_gaussian(*space, scale=sigma)


def _rho_for(epsilon: float, delta: float) -> float:
    """The largest rho that OpenDP converts to this epsilon and delta. The conversion depends on nothing but rho."""

    def is_within(rho: float) -> bool:
        profile = combinators.make_zCDP_to_approxDP(_gaussian(1 / math.sqrt(2 * rho))).map(1.0)
        return profile.delta(epsilon) <= (1 - THRESHOLD_DELTA) * delta

    return mod.binary_search(is_within, bounds=(1e-9, 2 * epsilon)) / SLACK
