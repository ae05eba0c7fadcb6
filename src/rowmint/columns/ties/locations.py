"""Coordinates stay where real points are, and in the row's area."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd
import scipy
from pydantic import BaseModel

from rowmint.columns.base import Column, Name
from rowmint.columns.category import Label
from rowmint.columns.number import Number
from rowmint.columns.point import Point
from rowmint.columns.ties.patches import Patches
from rowmint.privacy import Protection
from rowmint.privacy.clues import chance_agreement

MAX_SITES, MAX_PATCHES = 20_000, 1000
LEAST_DEGREES, LEAST_METRES = 0.001, 100  # the radius of a patch, so that it is never one building
MIN_SITES = 30
IN_AREA = 0.7  # the agreement, beyond chance, of neighbours on a column that names their area
LATITUDE, LONGITUDE = re.compile("latitude|lat"), re.compile("longitude|long|lon|lng")


class Locations(BaseModel):
    """A drawn point gives way to a new one in a patch nearby, among the patches of its area."""

    type: Literal["locations"] = "locations"
    coordinates: list[Name]  # two numbers, or one point
    area: Name | None = None
    areas: list[Label] = []
    patches: list[Patches]  # of each area, and then of all other rows

    @property
    def names(self) -> list[Name]:
        return self.coordinates + ([] if self.area is None else [self.area])

    @classmethod
    def fit(
        cls, own: list[Column], others: list[Column], values: Mapping[Name, pd.Series], protection: Protection
    ) -> "Locations | None":
        """None if most points are places that many share, such as stations, which are kept as they are."""
        points = _read(own, values)
        person = protection.person_of(np.arange(len(points)))
        sites = pd.DataFrame({"x": points[:, 0], "y": points[:, 1], "person": person}).dropna().drop_duplicates()
        people = 2 * protection.min_holders
        is_shared = sites.groupby(["x", "y"]).person.transform("size") >= protection.min_holders
        if len(sites) < MIN_SITES or sites.person.nunique() < people or is_shared.mean() > 0.5:
            return None
        rows = np.random.default_rng(0).permutation(sites.index)[:MAX_SITES]
        points, person = points[rows], person[rows]
        radius = LEAST_DEGREES if np.abs(points).max() <= 360 else LEAST_METRES
        radius, size = min(radius, points.std(0).min() / 2), max(people, len(rows) // MAX_PATCHES)

        labels = {column.name: pd.Series(values[column.name].array[rows]) for column in others}
        labels = {column.name: labels[column.name].where(column.permits(labels[column.name])) for column in others}
        area, areas = _area(points, labels, Protection(people, person))
        place = np.full(len(rows), -1) if area is None else pd.Index(areas).get_indexer(labels[area])
        groups = [place == at for at in range(len(areas))]
        groups.append(place < 0 if len(np.unique(person[place < 0])) >= people else np.ones(len(rows), bool))
        patches = [Patches.fit(points[group], person[group], size, radius) for group in groups]
        return cls(coordinates=[column.name for column in own], area=area, areas=areas, patches=patches)

    def settle(
        self, values: Mapping[Name, pd.Series], columns: Mapping[Name, Column], rng: np.random.Generator
    ) -> dict[Name, pd.Series]:
        own = [columns[name] for name in self.coordinates]
        points = _read(own, values)
        rows = np.flatnonzero(~np.isnan(points).any(1))
        place = np.full(len(points), -1) if self.area is None else pd.Index(self.areas).get_indexer(values[self.area])
        for at, chosen in pd.Series(rows).groupby(place[rows]).indices.items():
            points[rows[chosen]] = self.patches[at].near(points[rows[chosen]], rng)
        is_moved = np.isin(np.arange(len(points)), rows)
        return {
            name: values[name].mask(is_moved, new.set_axis(values[name].index)) for name, new in _write(own, points)
        }


def find_locations(
    columns: Mapping[Name, Column], values: Mapping[Name, pd.Series], protection: Protection
) -> list[Locations]:
    groups: list[list[Column]] = [[column] for column in columns.values() if isinstance(column, Point)]
    groups += _pairs([column for column in columns.values() if isinstance(column, Number) and column.axis], values)
    located = {column.name for group in groups for column in group}
    others = [column for name, column in columns.items() if not column.invented and name not in located]
    return [found for group in groups if (found := Locations.fit(group, others, values, protection))]


def _read(columns: list[Column], values: Mapping[Name, pd.Series]) -> np.ndarray:
    """(rows, 2), with NaN where there is no point."""
    if isinstance(point := columns[0], Point):
        return point.coordinates(values[point.name])
    return np.stack(
        [each.positions(values[each.name].mask(values[each.name].isin(each.off_scale))) for each in columns], 1
    )


def _write(columns: list[Column], points: np.ndarray) -> Iterator[tuple[Name, pd.Series]]:
    for column, positions in zip(columns, points.T):
        if isinstance(column, Point):
            yield column.name, column.spelled(np.nan_to_num(points))
        elif isinstance(column, Number):
            yield column.name, column.at(positions.clip(*column.domain.limits))


def _pairs(numbers: list[Number], values: Mapping[Name, pd.Series]) -> list[list[Column]]:
    """Columns whose headers differ only in "lat" and "lon", and neighbours whose values look like a map."""
    degrees = [each for each in numbers if not each.domain.whole and max(map(abs, each.domain.limits)) <= 360]
    longitudes = {LONGITUDE.sub("*", str(each.name).lower()): each for each in degrees}
    pairs: list[list[Column]] = [
        [each, longitudes[key]]
        for each in degrees
        if (key := LATITUDE.sub("*", str(each.name).lower())) in longitudes
        and "*" in key
        and longitudes[key] is not each
    ]
    for pair in map(list[Column], pairwise(numbers)):
        is_free = not any(column is other for column in pair for found in pairs for other in found)
        if is_free and _could_be_map(pair) and _is_map(_read(pair, values)[:MAX_SITES]):
            pairs.append(pair)
    return pairs


def _could_be_map(pair: list[Column]) -> bool:
    """Degrees to four places or more, or metres on a national grid."""
    one, other = (column.axis for column in pair)
    assert one and other
    reach = [max(-axis.low, axis.high) for axis in (one, other)]
    in_degrees = (one.decimals is None or one.decimals >= 4) and 10 <= max(reach) <= 180 and min(reach) <= 90
    return one.decimals == other.decimals and (in_degrees or min(one.low, other.low) >= 10_000)


def _is_map(points: np.ndarray) -> bool:
    """Points spread about as far both ways, lie far from the origin, and leave most of the plane empty."""
    points = np.unique(points[~np.isnan(points).any(1)], axis=0)
    spread = points.std(0) if len(points) >= 3 * MIN_SITES else np.zeros(2)
    if spread.min() <= spread.max() / 5 or np.abs(points.mean(0)).max() < 5 * spread.max():
        return False
    is_coarse = min(len(np.unique(axis)) for axis in points.T) < len(points) / 2
    if is_coarse or abs(np.corrcoef(points.T)[0, 1]) > 0.9:
        return False
    shuffled = np.c_[points[:, 0], np.random.default_rng(0).permutation(points[:, 1])]
    real, by_chance = (np.median(scipy.spatial.KDTree(each).query(each, [2])[0]) for each in (points, shuffled))
    return bool(real < 0.6 * by_chance)


def _area(points: np.ndarray, labels: dict[Name, pd.Series], protection: Protection) -> tuple[Name | None, list[Label]]:
    """Of the columns on which neighbours agree, the one that says most; and its values that enough people hold."""
    sites = np.unique(points, axis=0, return_index=True)[1]
    neighbours = sites[scipy.spatial.KDTree(points[sites]).query(points[sites], [2])[1][:, 0].clip(max=len(sites) - 1)]
    best: tuple[float, Name | None, list[Label]] = (0, None, [])
    for name, values in labels.items():
        codes, distinct = pd.factorize(values, sort=True, use_na_sentinel=False)
        chance = chance_agreement(codes)
        if (codes[sites] == codes[neighbours]).mean() - chance > IN_AREA * (1 - chance):
            is_common = protection.is_common(codes, len(distinct)) & distinct.notna()
            shares = np.bincount(np.where(is_common[codes], codes + 1, 0)) / len(codes)
            entropy = -(shares * np.log(shares + 1e-12)).sum()
            best = max(best, (entropy, name, distinct[is_common].tolist()), key=lambda each: each[0])
    return best[1:]
