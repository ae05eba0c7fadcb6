"""Two coordinates in one cell, as in `POINT (13.40 52.52)` or `52.5200, 13.4050`."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd

from rowmint.columns.base import Column, Draw, Field
from rowmint.columns.binning import measure_scale
from rowmint.columns.observed import Observed
from rowmint.columns.scale import Scale
from rowmint.privacy import Protection

NUMBER = r"-?\d{1,8}(?:\.\d+)?"
OPENING = r"(?:SRID=\d+;)?(?i:point) ?\(|[(\[]|"
POINT = re.compile(rf"^(?P<before>{OPENING})(?P<x>{NUMBER})(?P<between>[,;] ?| )(?P<y>{NUMBER})(?P<after>[)\]]?)$")
PRECISE = re.compile(r"(?i)point|\.\d{3}.*\.\d{3}")  # other pairs of numbers are ranges, sizes or scores
MOST_DECIMALS = 14


class Point(Column):
    readers = []

    kind: Literal["point"] = "point"
    domain: tuple[Scale, Scale]
    marks: tuple[str, str, str]  # before, between and after the numbers
    keeps_zeros: bool = False  # at the end of a number

    @classmethod
    def can_hold(cls, seen: Observed) -> bool:
        return seen.is_text and seen.share(POINT.match) >= 0.9

    @classmethod
    def claim(cls, seen: Observed) -> str | None:
        is_point = cls.can_hold(seen) and seen.share(PRECISE.search) > 0.8 and not seen.is_target
        return "every value is a pair of coordinates" if is_point else None

    @classmethod
    def _learn(cls, seen: Observed, protection: Protection) -> dict[str, Any]:
        parts = _parts(seen.present)
        is_point = parts.x.notna().to_numpy()
        parts, protection = parts[is_point], protection.rows(is_point)
        return {
            "domain": [measure_scale(parts[axis].astype(float), protection)[0] for axis in "xy"],
            "marks": parts[["before", "between", "after"]].value_counts().index[0],
            "keeps_zeros": parts.x.str.contains(r"\.\d+0$").mean() > 0.02,
            "protection": "new points, near real ones" * protection.on,
        }

    def coordinates(self, values: pd.Series) -> np.ndarray:
        """(values, 2), with NaN where a value is no point."""
        return _parts(values)[["x", "y"]].astype(float).to_numpy(copy=True)

    def spelled(self, points: np.ndarray) -> pd.Series:
        """The inverse of `coordinates`."""
        x, y = (self._digits(numbers, scale) for numbers, scale in zip(points.T, self.domain))
        return self.marks[0] + x + self.marks[1] + y + self.marks[2]

    def _digits(self, numbers: np.ndarray, scale: Scale) -> pd.Series:
        decimals = MOST_DECIMALS if scale.decimals is None else scale.decimals
        text = pd.Series(np.strings.mod(f"%.{decimals}f", numbers.clip(*scale.limits)), dtype="str")
        return text if self.keeps_zeros else text.str.replace(r"(\.\d+?)0+$", r"\1", regex=True)

    def _fields(self) -> list[Field]:
        def field(axis: str, scale: Scale) -> Field:
            return Field(f"{self.name} {axis}", scale.size, scale.medians.map("{:.6g}".format).tolist, scale.bounds)

        return [*map(field, "xy", self.domain)]

    def _encode(self, values: pd.Series) -> list[np.ndarray]:
        """Stray text counts as a point in the middle."""
        return [
            np.where(np.isnan(numbers), scale.size // 2, scale.encode(pd.Series(numbers)))
            for numbers, scale in zip(self.coordinates(values).T, self.domain)
        ]

    def _decode(self, codes: np.ndarray, draw: Draw) -> pd.Series:
        numbers = [scale.decode(own, draw.rng.random(len(own))) for own, scale in zip(codes.T, self.domain)]
        return self.spelled(np.stack(numbers, 1))


def _parts(values: pd.Series) -> pd.DataFrame:
    return values.str.strip().str.extract(POINT)
