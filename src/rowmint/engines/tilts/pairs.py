"""The tilt that mends the few two-way tables in which drawn rows are clearly unlike real ones.

A cell's real count is taken to be Poisson around the drawn one times a gamma factor. The factor's spread is chosen by
its marginal likelihood, so a table that differs only by chance is left alone.
"""

import numpy as np
import torch
from scipy import sparse
from scipy.special import gammaln
from torch import Tensor

from rowmint.engines.dataset import Dataset
from rowmint.engines.tilts.tilt import Tilt

GAMMA_SHAPES = np.array([0.25, 1, 4, 16])  # each is also the pseudocount that shrinks a cell's factor towards 1
MIN_EVIDENCE = 10.0  # a table's log Bayes factor against being right as it is; less would fit the people's own noise
MAX_PAIRS, SCALING_ROUNDS = 4, 3
DRAWN_PER_PERSON = 2  # at least, or a table would be mended for the chance in the drawn rows
RARE_GROUPS = (1, 5)  # expected counts that part the cells of too few people into groups


class PairTables:
    """Tables are (a partner's classes, the field's classes). Those of all partners are stacked."""

    def __init__(self, real: Dataset, class_of: list[np.ndarray], partners: list[list[int]]) -> None:
        """For each field, `class_of` (codes,) sorts its codes into classes, and `partners` lists earlier fields."""
        self.real, self.class_of, self.partners = real, class_of, partners
        self.sizes = np.array([classes.max() + 1 for classes in class_of])

    def tilt(self, field: int, logits: Tensor, drawn: Tensor) -> Tilt | None:
        if not (partners := self.partners[field]):
            return None
        size, first_row = self.sizes[field], np.cumsum([0, *self.sizes[partners]])
        membership = torch.eye(size, dtype=logits.dtype)[self.class_of[field]]  # (codes, classes)
        probabilities = (logits.softmax(0).T @ membership).numpy() + 1e-12  # (rows, classes)
        classes = self._classes(drawn.numpy(), partners)
        one_hot = _one_hot(classes + first_row[:-1], first_row[-1])

        cells = self._classes(self.real.codes, partners) * size + self._classes(self.real.codes, [field])
        counts = np.bincount((cells + first_row[:-1] * size).ravel(), minlength=first_row[-1] * size)
        observed = counts.reshape(-1, size) * min(self.real.people, len(drawn) / DRAWN_PER_PERSON) / len(cells)

        weights: dict[int, Tensor] = {}
        for _ in range(min(MAX_PAIRS, len(partners))):
            by_row = _log_bayes_factors(observed, _expected(one_hot @ probabilities, observed))
            evidence = np.add.reduceat(by_row, first_row[:-1], 1)  # (shapes, partners)
            evidence[:, np.isin(partners, [*weights])] = -np.inf
            if evidence.max() < MIN_EVIDENCE:
                break
            shape, best = np.unravel_index(evidence.argmax(), evidence.shape)
            table = observed[first_row[best] : first_row[best + 1]]
            is_common = self.real.protection.is_common(cells[:, best], table.size).reshape(table.shape)
            factors = _factors(classes[:, best], probabilities, table, is_common, GAMMA_SHAPES[shape])
            probabilities = _normalised(probabilities * factors[classes[:, best]])
            weights[partners[best]] = torch.from_numpy(np.log(factors)[self.class_of[partners[best]]])
        return Tilt.of(weights, membership, membership.new_zeros(len(membership), 1)) if weights else None

    def _classes(self, codes: np.ndarray, fields: list[int]) -> np.ndarray:
        """(rows, fields)"""
        return np.stack([self.class_of[at][codes[:, at]] for at in fields], 1)


def _one_hot(classes: np.ndarray, size: int) -> sparse.csc_array:
    """(size, rows): a 1 for each of a row's `classes` (rows, any)."""
    starts = np.arange(0, classes.size + 1, classes.shape[1])
    return sparse.csc_array((np.ones(classes.size, np.float32), classes.ravel(), starts), (size, len(classes)))


def _normalised(table: np.ndarray) -> np.ndarray:
    return table / table.sum(1, keepdims=True)


def _expected(drawn: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """The drawn table, with the real number of people in each of its rows. A row that was not drawn is as observed."""
    return _normalised(drawn + 1e-3 * _normalised(observed + 1e-6)) * observed.sum(1, keepdims=True) + 1e-6


def _log_bayes_factors(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """(shapes, table rows): the negative binomial's log likelihood less the Poisson's."""
    shape = GAMMA_SHAPES[:, None, None]
    constant = gammaln(observed + shape) - gammaln(shape) + shape * np.log(shape)
    return (constant - (observed + shape) * np.log(expected + shape) + expected).sum(2)


def _factors(
    classes: np.ndarray, probabilities: np.ndarray, observed: np.ndarray, is_common: np.ndarray, shape: float
) -> np.ndarray:
    """One table's factors, by iterative proportional fitting. `classes` (rows,) are the drawn rows' places in it.

    Cells that too few people hold share a factor with their like, so that none tells whether anyone is in it.
    """
    one_hot = _one_hot(classes[:, None], len(observed))
    own_group = len(RARE_GROUPS) + 1 + np.arange(observed.size).reshape(observed.shape)
    group = np.where(is_common, own_group, np.digitize(_expected(one_hot @ probabilities, observed), RARE_GROUPS))
    factors = np.ones(observed.shape, np.float32)
    for _ in range(SCALING_ROUNDS):
        expected = _expected(one_hot @ _normalised(probabilities * factors[classes]), observed) / factors
        real, drawn = (np.bincount(group.ravel(), table.ravel()) + shape for table in (observed, expected))
        factors = (real / drawn)[group].astype(np.float32)
    return factors
