"""Quantities."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from rowmint.columns.base import Column, Draw, Field, Observed
from rowmint.columns.category import has_few_classes
from rowmint.columns.forms import NumberForm
from rowmint.columns.scale import EXACT, Scale
from rowmint.privacy import Protection


class Number(Column):
    readers = [NumberForm]
    forgives_strays = True

    kind: Literal["number"] = "number"
    scale: Scale

    @classmethod
    def can_hold(cls, seen: Observed) -> bool:
        if seen.form.type != "number" or seen.present.empty:
            return False
        return seen.values.dtype.kind == "f" or int(seen.present.max()) - int(seen.present.min()) < EXACT

    @classmethod
    def claim(cls, seen: Observed) -> str | None:
        if not cls.can_hold(seen) or isinstance(seen.dtype, pd.CategoricalDtype):
            return None
        if seen.is_whole and has_few_classes(seen):
            return None
        return "every value is a number"

    @classmethod
    def _learn(cls, seen: Observed, protection: Protection) -> dict[str, Any]:
        scale = Scale.fit(seen.present, protection)
        return {"scale": scale, "protection": extremes_note(scale.trimmed)}

    def _fields(self) -> list[Field]:
        def labels() -> list[str]:
            middles = self.scale.decode(np.arange(self.scale.size), np.full(self.scale.size, 0.5))
            return self.form.words(middles if self.scale.step else middles.map("{:.4g}".format).astype(float)).tolist()

        return [Field(str(self.name), self.scale.size, labels, self.scale.bounds)]

    def _encode(self, values: pd.Series) -> list[np.ndarray]:
        return [self.scale.encode(values)]

    def _decode(self, codes: np.ndarray, draw: Draw) -> pd.Series:
        return self.scale.decode(codes[:, 0], draw.rng.random(len(codes)))

    def _typical(self, chances: list[np.ndarray], draw: Draw) -> pd.Series:
        return self.scale.mean(chances[0])

    def permits(self, values: pd.Series) -> np.ndarray:
        return values.between(*self.scale.limits).to_numpy(bool, na_value=False)

    def conform(self, values: pd.Series) -> pd.Series:
        if self.scale.whole:
            return values if values.dtype.kind in "iu" else values.where(values.abs() < 2**63).round().astype("Int64")
        numbers = pd.Series(values.to_numpy(float, na_value=np.nan), values.index)
        return numbers if self.scale.decimals is None else numbers.round(self.scale.decimals)

    def extent(self) -> str:
        return "its values run from {} to {}, and {}".format(*self.scale.limits, super().extent())

    @property
    def is_listed(self) -> bool:
        return bool((self.scale.bounds[:, 0] == self.scale.bounds[:, 1]).all())

    @property
    def precision(self) -> float:
        return 0 if self.scale.decimals is None else 10.0**-self.scale.decimals


def extremes_note(rows: int) -> str:
    return "the most extreme values are drawn in" if rows else ""
