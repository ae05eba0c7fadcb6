"""The columns that are compared, as numbers, bins and coordinates. Values are raw: none is protected here."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from rowmint.columns import Column, Name
from rowmint.columns.scale import nearest_among
from rowmint.evaluation.metrics import shares

QUANTITY_BINS = 10
BINS = 24  # of any variable: the commonest categories, the rest, and missing values
FLAGS = 8  # classes that are predicted, at most
COARSE = 10  # rows for each distinct number, from which they are a grid
SIGNS = 16  # dimensions that a category takes in distances, at most


@dataclass
class Variable:
    is_quantity: ClassVar[bool]

    column: Column

    @property
    def name(self) -> Name:
        return self.column.name

    def numbers(self, values: pd.Series, codes: np.ndarray) -> np.ndarray:
        """One float for each cell, and NaN for a missing one."""
        raise NotImplementedError

    def features(self, numbers: np.ndarray) -> np.ndarray:
        """Numbers to train on, which depend on the real table alone."""
        return numbers

    def snapped(self, numbers: np.ndarray) -> np.ndarray:
        """For distances. If real values lie on a coarse grid, the nearest of them, so that noise hides no copy."""
        return numbers

    def bins(self, numbers: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(numbers), BINS - 1, self._bins(numbers)).astype(int)

    def _bins(self, numbers: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def coordinates(self, numbers: np.ndarray) -> np.ndarray:
        """(rows, dimensions), in which the lowest and highest number are 1 apart, as are two categories."""
        raise NotImplementedError

    def outcomes(self, numbers: np.ndarray) -> np.ndarray:
        """(rows, outcomes) from 0 to 1, for a least-squares model to predict: ranks, or a flag for each class."""
        raise NotImplementedError

    def agree(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Whether one number would be a good guess at the other."""
        return (one == other) | (np.isnan(one) & np.isnan(other))


@dataclass
class Quantity(Variable):
    is_quantity = True
    tolerance: ClassVar[float] = 0.05  # of a good guess, in ranks

    real: pd.Series

    @cached_property
    def _ecdf(self) -> tuple[np.ndarray, np.ndarray]:
        """The distinct real numbers, and the mid-rank of each from 0 to 1."""
        distinct, counts = np.unique(self.real.dropna().to_numpy(float), return_counts=True)
        return distinct, (counts.cumsum() - counts / 2) / counts.sum()

    def ranks(self, numbers: np.ndarray) -> np.ndarray:
        """Each number's place among the real ones, from 0 to 1."""
        return np.where(np.isnan(numbers), np.nan, np.interp(numbers, *self._ecdf))

    def numbers(self, values: pd.Series, codes: np.ndarray) -> np.ndarray:
        return values.to_numpy(float, na_value=np.nan)

    def snapped(self, numbers: np.ndarray) -> np.ndarray:
        distinct = self._ecdf[0]
        if len(distinct) * COARSE > len(self.real):
            return numbers
        nearest = distinct[nearest_among(distinct, numbers)]
        return np.where(np.isnan(numbers), np.nan, nearest)

    def _bins(self, numbers: np.ndarray) -> np.ndarray:
        distinct, ranks = self._ecdf
        starts = np.flatnonzero(np.diff((ranks * QUANTITY_BINS).astype(int)) | (len(distinct) <= QUANTITY_BINS))
        return np.searchsorted((distinct[starts] + distinct[starts + 1]) / 2, numbers)

    def coordinates(self, numbers: np.ndarray) -> np.ndarray:
        return np.nan_to_num(self.ranks(self.snapped(numbers)), nan=-0.5).astype(np.float32)[:, None]

    def outcomes(self, numbers: np.ndarray) -> np.ndarray:
        return self.ranks(numbers)[:, None]

    def agree(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return super().agree(one, other) | (np.abs(self.ranks(one) - self.ranks(other)) <= self.tolerance)


@dataclass
class Categorical(Variable):
    """Its numbers are the codes that all tables share, so a value that only the synthetic table has is a category."""

    is_quantity = False

    real_counts: np.ndarray  # by code

    @cached_property
    def commonest(self) -> np.ndarray:
        """The codes that the real table has, commonest first."""
        return np.argsort(-self.real_counts, kind="stable")[: np.count_nonzero(self.real_counts)]

    def numbers(self, values: pd.Series, codes: np.ndarray) -> np.ndarray:
        return np.where(codes < 0, np.nan, codes)

    def features(self, numbers: np.ndarray) -> np.ndarray:
        """Each category's place in `commonest`. Those that the real table lacks come last."""
        places = np.r_[np.full(len(self.real_counts), len(self.commonest)), np.nan]
        places[self.commonest] = np.arange(len(self.commonest))
        return places[np.nan_to_num(numbers, nan=-1).astype(int)]

    def _bins(self, numbers: np.ndarray) -> np.ndarray:
        return np.minimum(numbers, BINS - 2)

    def outcomes(self, numbers: np.ndarray) -> np.ndarray:
        return (numbers[:, None] == self.commonest[:FLAGS]).astype(float)

    @cached_property
    def _corners(self) -> np.ndarray:
        """A point for each code and for missing values. Many are told apart by random signs, so they take few axes."""
        size = len(self.real_counts) + 1
        if size <= SIGNS:
            return np.eye(size, dtype=np.float32) / 2**0.5
        signs = np.array([-1, 1], np.float32) / (2 * SIGNS) ** 0.5
        return signs[np.random.default_rng(0).integers(2, size=(size, SIGNS), dtype=np.int8)]

    def coordinates(self, numbers: np.ndarray) -> np.ndarray:
        return self._corners[np.nan_to_num(numbers, nan=-1).astype(int)]


def bins_of(variables: Sequence[Variable], numbers: np.ndarray) -> np.ndarray:
    """(variables, rows), from numbers that are (rows, variables)."""
    return np.array([each.bins(own) for each, own in zip(variables, numbers.T)], int).reshape(numbers.T.shape)


def joint_shares(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """(BINS, BINS): the share of the rows in each pair of two variables' bins."""
    return shares(one * BINS + other, BINS**2).reshape(BINS, BINS)
