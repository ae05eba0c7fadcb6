"""Quantities."""

from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from rowmint.columns.base import Axis, Column, Draw, Field
from rowmint.columns.binning import measure_scale
from rowmint.columns.category import has_few_classes
from rowmint.columns.codes import are_codes
from rowmint.columns.forms import NumberForm
from rowmint.columns.observed import Observed
from rowmint.columns.scale import EXACT, Scale
from rowmint.columns.sentinels import find_sentinels
from rowmint.privacy import Protection

DRAWN_IN = "the most extreme values become milder ones"


class Number(Column):
    readers = [NumberForm]
    forgives_strays = True

    kind: Literal["number"] = "number"
    domain: Scale
    sentinels: list[int | float] = []  # each has a code after the scale's

    @classmethod
    def can_hold(cls, seen: Observed) -> bool:
        if seen.form.type != "number" or not seen.cardinality:
            return False
        return seen.values.dtype.kind == "f" or int(seen.highest) - int(seen.lowest) < EXACT

    @classmethod
    def claim(cls, seen: Observed) -> str | None:
        if not cls.can_hold(seen) or isinstance(seen.dtype, pd.CategoricalDtype):
            return None
        if (seen.is_whole and has_few_classes(seen)) or are_codes(seen):
            return None
        return "every value is a number"

    @classmethod
    def _learn(cls, seen: Observed, protection: Protection) -> dict[str, Any]:
        values, sentinels = seen.present, [] if seen.is_target else find_sentinels(seen.ranked, protection)
        if sentinels:
            measured = ~values.isin(sentinels).to_numpy(bool)
            values, protection = values[measured], protection.rows(measured)
        scale, drawn_in = measure_scale(values, protection)
        return {"domain": scale, "sentinels": sentinels, "protection": DRAWN_IN if drawn_in else ""}

    def _fields(self) -> list[Field]:
        size = self.domain.size + len(self.sentinels)

        def labels() -> list[str]:
            middles = self._values(np.arange(size), np.full(size, 0.5))
            return self.form.words(middles if self.domain.step else middles.map("{:.4g}".format).astype(float)).tolist()

        return [Field(str(self.name), size, labels, self.domain.bounds)]

    def _encode(self, values: pd.Series) -> list[np.ndarray]:
        codes = self.domain.encode(values)
        for code, sentinel in enumerate(self.sentinels, self.domain.size):
            codes[(values == sentinel).to_numpy(bool)] = code
        return [codes]

    def _decode(self, codes: np.ndarray, draw: Draw) -> pd.Series:
        return self._values(codes[:, 0], draw.rng.random(len(codes)))

    def _values(self, codes: np.ndarray, fractions: np.ndarray) -> pd.Series:
        values = self.domain.decode(codes.clip(max=self.domain.size - 1), fractions)
        return self._with_sentinels(values, codes)

    def _with_sentinels(self, values: pd.Series, codes: np.ndarray) -> pd.Series:
        for code, sentinel in enumerate(self.sentinels, self.domain.size):
            values = values.mask(codes == code, sentinel)
        return values

    def _typical(self, probabilities: list[np.ndarray], draw: Draw) -> pd.Series:
        """The mean of the scale, unless a sentinel is likelier than all of the scale."""
        on_scale, of_sentinels = np.hsplit(probabilities[0], [self.domain.size])
        total = on_scale.sum(1, keepdims=True)
        likeliest = np.hstack([total, of_sentinels]).argmax(1)
        return self._with_sentinels(self.domain.mean(on_scale / total), self.domain.size - 1 + likeliest)

    def permits(self, values: pd.Series) -> np.ndarray:
        return (values.between(*self.domain.limits) | values.isin(self.sentinels)).to_numpy(bool, na_value=False)

    def conform(self, values: pd.Series) -> pd.Series:
        if self.domain.whole:
            return values if values.dtype.kind in "iu" else values.where(values.abs() < 2**63).round().astype("Int64")
        numbers = pd.Series(values.to_numpy(float, na_value=np.nan), values.index)
        return numbers if self.domain.decimals is None else numbers.round(self.domain.decimals)

    def extent(self) -> str:
        others = "".join(f" or are {each}" for each in self.sentinels)
        return "its values run from {} to {}{}, and {}".format(*self.domain.limits, others, super().extent())

    @property
    def off_scale(self) -> list[int | float]:
        return self.sentinels

    @property
    def is_listed(self) -> bool:
        return bool((self.domain.bounds[:, 0] == self.domain.bounds[:, 1]).all())

    @property
    def precision(self) -> float:
        return 0 if self.domain.decimals is None else 10.0**-self.domain.decimals

    @cached_property
    def axis(self) -> Axis | None:
        ends = np.array([*self.domain.limits, *self.sentinels], float)
        low, high = ends.min(), ends.max()
        is_exact = self.domain.decimals is None or max(-low, high) < EXACT
        return Axis("number", low, high, self.domain.decimals) if is_exact else None

    def positions(self, values: pd.Series) -> np.ndarray:
        return values.to_numpy(float, na_value=np.nan)

    def at(self, positions: np.ndarray) -> pd.Series:
        return self.conform(pd.Series(positions)).astype(self.domain.dtype)
