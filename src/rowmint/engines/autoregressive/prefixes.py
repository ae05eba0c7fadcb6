"""Rows that start alike pass through the network as one, for as long as that saves work."""

from collections.abc import Iterator
from itertools import pairwise, takewhile

import numpy as np
import torch
from torch import Tensor

from rowmint.columns import UNKNOWN
from rowmint.engines.autoregressive.predictor import Predictor

MAX_DISTINCT_SHARE = 0.5  # of the rows; beyond it, sharing costs more than it saves


class Prefixes:
    """Rows that are decoded in one order of fields, sorted so that each distinct prefix is a run of them.

    Every row must know the same fields. With an `rng`, each run is shuffled, so that sorted codes can be dealt to it.
    """

    def __init__(
        self, predictor: Predictor, codes: Tensor, order: list[int], rng: np.random.Generator | None = None
    ) -> None:
        known = list(takewhile(lambda field: codes[0, field] != UNKNOWN, order))
        # Such short keys are sorted in linear time. Codes that wrap round only share less.
        keys = codes[:, known[::-1]].cpu().numpy().T.astype(np.int16)
        by_prefix = rng.permutation(len(codes)) if rng else np.arange(len(codes))
        by_prefix = by_prefix[np.lexsort(keys[:, by_prefix])] if known else by_prefix
        self._by_prefix = torch.from_numpy(by_prefix).to(codes.device)
        self.rows = _taken(codes, self._by_prefix)
        self._order = order
        self.decoder = predictor.decoder(order, 1)  # it has a row for each prefix
        self._is_first = np.arange(len(codes)) == 0  # (rows,) of its run
        self._starts = np.zeros(1, int)  # (prefixes,)

    @property
    def counts(self) -> np.ndarray:
        """(prefixes,): how many rows each stands for."""
        return np.diff(self._starts, append=len(self.rows))

    @property
    def distinct(self) -> Tensor:
        """(prefixes, fields): a row with each."""
        return _taken(self.rows, self._tensor(self._starts)) if self._are_shared else self.rows

    @property
    def of_row(self) -> Tensor:
        """(rows,): each one's prefix."""
        return self._tensor(self._is_first.cumsum() - 1)

    def fields(self) -> Iterator[int]:
        """Those of the order. Each is settled at what `rows` holds when the next is asked for."""
        yield from self._order[:1]
        for last, field in pairwise(self._order):
            self._settle(self.rows[:, last])
            yield field

    def unsorted(self, values: Tensor) -> Tensor:
        """Values (rows, ...) in the order that the rows were given in."""
        return torch.empty_like(values).index_copy_(0, self._by_prefix, values)

    def _settle(self, codes: Tensor) -> None:
        """Split the runs by a field's `codes` (rows,)."""
        if self._are_shared:
            column = codes.cpu().numpy()
            self._is_first[1:] |= column[1:] != column[:-1]
            self._is_first |= np.count_nonzero(self._is_first) > MAX_DISTINCT_SHARE * len(column)
            earlier, self._starts = self._starts, np.flatnonzero(self._is_first)
            children = np.diff(self._starts.searchsorted(earlier), append=len(self._starts))
            self.decoder.branch(self._tensor(np.arange(len(earlier)).repeat(children)))
            codes = self._tensor(column[self._starts])
        self.decoder.append(codes)

    @property
    def _are_shared(self) -> bool:
        return len(self._starts) < len(self.rows)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.rows.device)


def _taken(codes: Tensor, rows: Tensor) -> Tensor:
    """Some rows of codes (rows, fields), with each field contiguous."""
    return codes.T.index_select(1, rows).T
