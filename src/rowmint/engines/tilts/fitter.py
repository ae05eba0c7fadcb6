"""Fitting a field's tilts on drawn rows, so that they also make up for the errors in the fields before it."""

from dataclasses import replace

import numpy as np
from torch import Tensor

from rowmint.columns import Field
from rowmint.engines.dataset import Dataset
from rowmint.engines.draws import logit_bias
from rowmint.engines.scores import ASSOCIATION_ROWS, association
from rowmint.engines.tilts.pairs import PairTables
from rowmint.engines.tilts.regressions import Regressions
from rowmint.engines.tilts.tilt import Tilt

MAX_PARTNERS = 16  # earlier fields whose tables with a field are looked at; it bounds the cost on wide tables
MAX_CLASSES = 40  # a field with more codes is coarsened for its tables
QUANTILES, FREQUENT_SHARE = 12, 0.02  # at which a number is then cut, and from which a code stays on its own
MIN_DETERMINATION = 0.5  # from which two fields also get a table of all their codes


class TiltFitter:
    """Holds what is measured of the real rows, none of which is saved."""

    def __init__(self, real: Dataset, fields: list[Field]) -> None:
        counts = real.counts(fields)
        strengths = association(real.codes[:ASSOCIATION_ROWS], counts)
        partners = [np.argsort(-row[:at], kind="stable")[:MAX_PARTNERS].tolist() for at, row in enumerate(strengths)]
        keys = [_keys(real.codes, fields, at, each) for at, each in enumerate(partners)]
        self.targets = (
            PairTables(real, [np.arange(field.size) for field in fields], keys),
            PairTables(real, [_coarse_classes(field, each) for field, each in zip(fields, counts)], partners),
            Regressions(real, fields),
        )

    def fit(self, field: int, logits: Tensor, drawn: Tensor) -> list[Tilt]:
        """`logits` (codes, rows) are the field's for the rows `drawn` (rows, fields), which know the fields before."""
        device, logits, drawn, tilts = logits.device, logits.cpu(), drawn.cpu(), []
        shares = logits.softmax(0).mean(1)
        for target in self.targets:
            if tilt := target.tilt(field, logits, drawn):
                logits = logits + tilt.logits(drawn)
                tilts.append(tilt)
        if tilts:  # the codes keep their shares
            tilts[-1] = replace(tilts[-1], offset=tilts[-1].offset + logit_bias(logits, shares))
        return [tilt.to(device) for tilt in tilts]


def _coarse_classes(field: Field, counts: np.ndarray) -> np.ndarray:
    """(codes,)"""
    if field.size <= MAX_CLASSES:
        return np.arange(field.size)
    if field.bounds is None:
        return np.argsort(-counts, kind="stable").argsort().clip(max=MAX_CLASSES - 1)
    shares = counts / counts.sum()
    quantile = ((shares.cumsum() - shares / 2) * QUANTILES).astype(int)
    is_alone = (shares >= FREQUENT_SHARE) | (np.arange(field.size) >= len(field.bounds))
    return np.r_[0, np.cumsum((np.diff(quantile) > 0) | is_alone[1:] | is_alone[:-1])]


def _keys(codes: np.ndarray, fields: list[Field], field: int, partners: list[int]) -> list[int]:
    """The partners whose codes largely determine the field's, and where coarse classes would hide that."""
    size, own = fields[field].size, codes[:, field]

    def determination(partner: int) -> float:
        """Goodman and Kruskal's lambda: the share of wrong guesses that the partner's code spares."""
        table = np.bincount(codes[:, partner].astype(int) * size + own, minlength=fields[partner].size * size)
        right_alone = np.bincount(own).max()
        return (table.reshape(-1, size).max(1).sum() - right_alone) / max(1, len(own) - right_alone)

    coarsened = [at for at in partners if max(size, fields[at].size) > MAX_CLASSES]
    return [at for at in coarsened if determination(at) >= MIN_DETERMINATION]
