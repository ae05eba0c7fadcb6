"""The engine behind `epsilon`."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from scipy.special import softmax

from rowmint.columns import UNKNOWN
from rowmint.engines.base import Engine, Wanted
from rowmint.engines.dataset import Dataset
from rowmint.engines.draws import Draws, balanced_noise
from rowmint.engines.marginal.label import LabelModel, Term
from rowmint.engines.marginal.mixture import TINY, Mixture
from rowmint.engines.marginal.task import Components, MarginalMatching
from rowmint.engines.marginal.views import View, merged, ordered_codes
from rowmint.engines.marginal.workload import Marginal, Workload
from rowmint.engines.options import Marginals
from rowmint.privacy.budget import Noisy
from rowmint.storage import Arrays
from rowmint.training import Purpose, Run
from rowmint.training.threads import one_thread

if TYPE_CHECKING:  # a fitted model is sampled without OpenDP
    from rowmint.privacy.accountant import Accountant

# The codes that marginals tell apart, since time grows with their square. The rest keep only their own shares.
MAX_CODES, MAX_FIELD_CODES, MIN_FIELD_CODES = 700, 48, 3
RARE_LABEL = 0.02  # a condition on the label that fewer rows meet is left to the mixture, which turns none down
COMPLETIONS = 16  # of a row with gaps, over which its label's probabilities are averaged


class MarginalEngine(Engine[Marginals]):
    small_operations = True

    mixture: Mixture
    label_model: LabelModel | None = None

    def fit_privately(
        self, codes: np.ndarray, cap: int, singles: list[Noisy], rows: float, accountant: "Accountant", run: Run
    ) -> None:
        """Spend the rest of a budget on `codes` (rows, fields), among which a person has at most `cap` rows.

        `singles` has each field's noisy counts, and `rows` their noisy total.
        """
        from rowmint.engines.marginal.curator import Curator
        from rowmint.engines.marginal.rounds import measure_and_fit

        if not self._own_columns:
            return
        singles = [singles[at] for at in self._own_columns]
        shares = [each.shares for each in singles]
        pools = self._pools(shares)
        ordered = [len(set(pool.groups[: ordered_codes(field)])) for pool, field in zip(pools, self.fields)]
        workload = Workload([np.bincount(pool.groups, each) for pool, each in zip(pools, shares)], ordered, self.label)
        pooled = [pool.groups[codes[:, at]] for pool, at in zip(pools, self._own_columns)]
        curator = Curator(np.stack(pooled, 1), cap, workload, accountant)

        components = Components(workload, self.options.components, run.rng(Purpose.FIT))
        task = MarginalMatching(workload, [*map(_pooled, singles, pools)], rows, components)
        with one_thread():
            measure_and_fit(curator, task, [field.name for field in self.fields], self.options.steps, run)
            tables = np.split(components().detach().numpy(), workload.starts[1:-1])
            self.mixture = Mixture([*map(_unpooled, tables, pools, shares)])
            if self.label:
                terms = _terms(pools[:-1], task.measured)
                self.label_model = LabelModel.fit(self.mixture, terms, pools[-1], replace(run, deadline=math.inf))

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
        if not all(each.any() for each in wanted.values()):
            return np.zeros((0, len(self.fields)), np.int32)
        draws = Draws(self.options.draws)
        is_rare = self.label in wanted and wanted[self.label] @ self.mixture.tables[-1].mean(1) < RARE_LABEL
        if not self.label_model or is_rare:
            return self.mixture.sample(rows, rng, wanted, draws)[0]
        codes, _ = self.mixture.sample(rows, rng, {at: wanted[at] for at in wanted.keys() - {self.label}}, draws)
        logits = torch.from_numpy(self.label_model.logits(codes)).T
        codes[:, -1] = draws.codes(logits, rng, balanced_noise([*codes.T[:-1]], rng)).numpy()
        return codes[rng.random(rows) < wanted[self.label][codes[:, -1]]] if self.label in wanted else codes

    def _complete(self, known: np.ndarray, rng: np.random.Generator, wanted: Wanted) -> np.ndarray:
        codes, is_open = self.mixture.complete(known, rng, wanted), known[:, -1] == UNKNOWN
        if self.label_model and is_open.any():
            logits = self.label_model.logits(codes[is_open]) + np.log(wanted.get(len(self.fields) - 1, 1) + TINY)
            codes[is_open, -1] = Draws(self.options.draws).codes(torch.from_numpy(logits).float().T, rng).numpy()
        return codes

    def _probabilities(self, known: np.ndarray, field: int) -> np.ndarray:
        if not self.label_model or field != self.label:
            return self.mixture.probabilities(known, field)
        known = np.column_stack([known[:, :-1], np.full(len(known), UNKNOWN)])
        has_gaps = (known[:, :-1] == UNKNOWN).any(1)
        chances = softmax(self.label_model.logits(known.clip(0)), axis=1)
        rng = np.random.default_rng(0)
        filled = (self.mixture.complete(known[has_gaps], rng, {}) for _ in range(COMPLETIONS))
        chances[has_gaps] = sum(softmax(self.label_model.logits(each), axis=1) for each in filled) / COMPLETIONS
        return chances

    def _save(self) -> tuple[dict[str, Any], Arrays]:
        terms, arrays = self.label_model.save() if self.label_model else (None, {})
        return {"label": terms}, arrays | {"mixture": np.vstack(self.mixture.tables)}

    def _load(self, document: dict[str, Any], arrays: Arrays) -> None:
        self.mixture = Mixture(np.split(arrays["mixture"], np.cumsum([field.size for field in self.fields[:-1]])))
        self.label_model = document["label"] and LabelModel.load(document["label"], arrays)


def _terms(features: list[View], measured: list[Marginal]) -> list[Term]:
    """Every feature, and each pair of them that was measured together with the label."""
    pairs = dict.fromkeys((each.first, each.second) for each in measured if each.by_class)
    interactions = [
        tuple(View(view.field, view.groups[features[view.field].groups]) for view in pair) for pair in pairs
    ]
    return [*((view,) for view in features), *interactions]


def _pooled(single: Noisy, pool: View) -> Noisy:
    return Noisy(np.bincount(pool.groups, single.counts), single.sigma)


def _unpooled(table: np.ndarray, pool: View, shares: np.ndarray) -> np.ndarray:
    """(codes, components) from (pools, components). The codes of a pool keep their proportions."""
    within = shares / np.bincount(pool.groups, shares)[pool.groups]
    return table[pool.groups] * within[:, None].astype(np.float32)
