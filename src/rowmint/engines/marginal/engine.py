"""The engine behind `epsilon`."""

from typing import Any

import numpy as np

from rowmint.columns import UNKNOWN
from rowmint.engines.base import Engine, Wanted
from rowmint.engines.dataset import Dataset
from rowmint.engines.marginal.mixture import Mixture
from rowmint.engines.marginal.task import Components, MarginalMatching
from rowmint.engines.marginal.views import View, merged, ordered_codes
from rowmint.engines.marginal.workload import Workload
from rowmint.engines.options import Marginals
from rowmint.privacy.budget import Noisy
from rowmint.storage import Arrays
from rowmint.training import Purpose, Run
from rowmint.training.threads import one_thread

# The codes that marginals tell apart, since time grows with their square. The rest keep only their own shares.
MAX_CODES, MAX_FIELD_CODES, MIN_FIELD_CODES = 700, 48, 3
SHARE_FLOOR = 0.2  # in sigmas: a code is never ruled out by noise alone


class MarginalEngine(Engine[Marginals]):
    small_operations = True

    mixture: Mixture

    def fit_privately(
        self, codes: np.ndarray, cap: int, singles: list[Noisy], rows: float, accountant: Any, run: Run
    ) -> None:
        """Spend the rest of a budget on `codes` (rows, fields), among which a person has at most `cap` rows.

        `singles` has each field's noisy counts, and `rows` their noisy total.
        """
        from rowmint.engines.marginal.curator import Curator
        from rowmint.engines.marginal.rounds import measure_and_fit

        if not self._own_columns:
            return
        singles = [singles[at] for at in self._own_columns]
        shares = [_shares(each) for each in singles]
        pools = self._pools(shares)
        ordered = [len(set(pool.groups[: ordered_codes(field)])) for pool, field in zip(pools, self.fields)]
        workload = Workload([np.bincount(pool.groups, each) for pool, each in zip(pools, shares)], ordered, self.label)
        pooled = [np.append(pool.groups, UNKNOWN)[codes[:, at]] for pool, at in zip(pools, self._own_columns)]
        curator = Curator(np.stack(pooled, 1), cap, workload, accountant)

        components = Components(workload, self.options.components, run.rng(Purpose.FIT))
        task = MarginalMatching(workload, [*map(_pooled, singles, pools)], rows, components)
        with one_thread():
            measure_and_fit(curator, task, [field.name for field in self.fields], self.options.steps, run)
        tables = np.split(components().detach().numpy(), workload.starts[1:-1])
        self.mixture = Mixture([*map(_unpooled, tables, pools, shares)])

    def _pools(self, shares: list[np.ndarray]) -> list[View]:
        sizes = np.array([len(each) for each in shares])
        fitting = (most for most in range(MAX_FIELD_CODES, 0, -1) if sizes.clip(max=most).sum() <= MAX_CODES)
        most = max(MIN_FIELD_CODES, next(fitting, 0))
        return [View(at, merged(shares[at], ordered_codes(field), most)) for at, field in enumerate(self.fields)]

    def _batch_rows(self) -> int:
        return 2**15

    def _fit(self, data: Dataset, run: Run) -> None:
        raise TypeError("this engine learns only through fit_privately")

    def _draw(self, rows: int, rng: np.random.Generator, wanted: Wanted) -> np.ndarray:
        return self.mixture.draw(rows, rng, wanted, stratified=self.options.draws == "stratified")

    def _complete(self, known: np.ndarray, rng: np.random.Generator, wanted: Wanted) -> np.ndarray:
        return self.mixture.complete(known, rng, wanted)

    def _probabilities(self, known: np.ndarray, field: int) -> np.ndarray:
        return self.mixture.probabilities(known, field)

    def _save(self) -> tuple[dict[str, Any], Arrays]:
        return {}, {"probabilities": np.vstack(self.mixture.tables)}

    def _load(self, document: dict[str, Any], arrays: Arrays) -> None:
        self.mixture = Mixture(np.split(arrays["probabilities"], np.cumsum([field.size for field in self.fields[:-1]])))


def _shares(single: Noisy) -> np.ndarray:
    counts = single.counts.clip(SHARE_FLOOR * single.sigma)
    return counts / counts.sum()


def _pooled(single: Noisy, pool: View) -> Noisy:
    return Noisy(np.bincount(pool.groups, single.counts), single.sigma)


def _unpooled(table: np.ndarray, pool: View, shares: np.ndarray) -> np.ndarray:
    """(codes, components) from (pools, components). The codes of a pool keep their proportions."""
    within = shares / np.bincount(pool.groups, shares)[pool.groups]
    return table[pool.groups] * within[:, None].astype(np.float32)
