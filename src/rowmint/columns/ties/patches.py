"""Where points lie, as patches that each cover several people's addresses and point to none."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import scipy
from pydantic import BaseModel

OUTLYING = 2  # median distances from a patch's middle, beyond which points are left out of its shape
NEAREST = 24  # patches that a point may move to


class Patches(BaseModel):
    """Ellipses with about as many real points in each."""

    ellipses: list[tuple[float, float, float, float, float]]  # the centre's x and y, the two radii, and the angle

    @classmethod
    def fit(cls, points: np.ndarray, person: np.ndarray, people: int, least_radius: float) -> "Patches":
        """`points` is (points, 2). A patch holds those of at least `people` people."""
        return cls(ellipses=sorted(_ellipse(points[rows], least_radius) for rows in _clusters(points, person, people)))

    @cached_property
    def _tree(self) -> "scipy.spatial.KDTree":
        return scipy.spatial.KDTree(np.array(self.ellipses)[:, :2])

    def near(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each point, a new one in a patch nearby."""
        ellipses = np.array(self.ellipses)
        distances, patches = self._tree.query(points, [*range(1, min(NEAREST, len(ellipses)) + 1)])
        # Of the patches that are about as near as the nearest, any will do.
        is_near = distances <= 1.5 * distances[:, :1] + ellipses[patches[:, :1], 3]
        x, y, long, short, angle = ellipses[patches[range(len(points)), rng.integers(is_near.sum(1))]].T
        in_disc = np.sqrt(rng.random(len(points))) * np.exp(2j * np.pi * rng.random(len(points)))
        offset = (long * in_disc.real + 1j * short * in_disc.imag) * np.exp(1j * angle)
        return np.c_[x + offset.real, y + offset.imag]


def _clusters(points: np.ndarray, person: np.ndarray, people: int) -> Iterator[np.ndarray]:
    """The rows of each cluster. Points are cut in two across their longest direction, as long as both have enough."""
    pending = [np.arange(len(points))]
    while pending:
        rows = pending.pop()
        centred = points[rows] - points[rows].mean(0)
        along = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1]
        rows, along = rows[along.argsort()], np.sort(along)
        # The cuts that leave enough people on both sides, and of those the one that leaves the least variance.
        firsts, lasts = (np.sort(np.unique(each, return_index=True)[1]) for each in (person[rows], person[rows][::-1]))
        enough = min(people, len(firsts)) - 1
        cuts = np.arange(firsts[enough] + 1, len(rows) - lasts[enough])
        if len(firsts) < people or not len(cuts) or along[0] == along[-1]:
            yield rows
            continue
        cut = cuts[(along.cumsum()[cuts - 1] ** 2 / (cuts * (len(rows) - cuts))).argmax()]
        pending += [rows[:cut], rows[cut:]]


def _ellipse(points: np.ndarray, least_radius: float) -> tuple[float, float, float, float, float]:
    """The even ellipse with the points' covariance, rounded. Outliers do not stretch it towards themselves."""
    middle = np.median(points, 0)
    distances = np.hypot(*(points - middle).T)
    reach = max(OUTLYING * np.median(distances), least_radius)
    points = points[distances <= reach]  # at least half of them
    variances, directions = np.linalg.eigh(np.cov(points.T, bias=True))
    short, long = (float(f"{radius:.1e}") for radius in np.maximum(2 * np.sqrt(variances.clip(0)), least_radius))
    x, y = (round(round(each / (short / 4)) * (short / 4), 8) for each in points.mean(0).tolist())
    return x, y, long, short, round(float(np.arctan2(*directions[::-1, -1])), 1)
