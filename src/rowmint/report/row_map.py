"""Real and synthetic people in one t-SNE plane, drawn in groups so that no dot is one person."""

from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.manifold import TSNE

from rowmint.evaluation import Tables
from rowmint.evaluation.rows import Rows
from rowmint.evaluation.variables import Quantity
from rowmint.quiet import quietly
from rowmint.report.charts import CLASSES, category_bins

MAP_PEOPLE = 500
MIN_GROUPS = 4  # fewer make no picture


def row_map(tables: Tables) -> dict[str, Any] | None:
    """For each table, dots as (x, y, class, share of the people), and the name of each class."""
    threshold = tables.plan.min_holders
    people = min(MAP_PEOPLE, tables.real.people, tables.fake.people)
    if people < max(10, MIN_GROUPS * threshold):
        return None
    sides = [_one_row_each(rows, people) for rows in (tables.real, tables.fake)]
    points = np.concatenate([rows.points(people) for rows in sides])
    if np.linalg.matrix_rank(points - points.mean(0)) < 2:
        return None
    plane = TSNE(perplexity=min(30, people / 2), max_iter=400, random_state=0).fit_transform(points)
    plane = (plane - plane.min(0)) / np.ptp(plane, axis=0).clip(1e-9)
    classes, names = _classes(tables, sides)
    real, fake = (_dots(*each, threshold) for each in zip(np.split(plane, 2), np.split(classes, 2)))
    drawn = sorted({dot[2] for dot in real + fake}) if names else []
    return {"people": people, "sides": {"Real": real, "Synthetic": fake}, "classes": {at: names[at] for at in drawn}}


def _one_row_each(rows: Rows, people: int) -> Rows:
    firsts = np.unique(rows.person, return_index=True)[1]
    return rows.take(np.random.default_rng(0).choice(firsts, people, replace=False))


def _classes(tables: Tables, sides: list[Rows]) -> tuple[np.ndarray, list[str]]:
    if tables.target is None:
        return np.zeros(2 * len(sides[0]), int), []
    target = tables.variables[tables.target]
    numbers = np.concatenate([rows.numbers_of(target) for rows in sides])
    if isinstance(target, Quantity):
        thirds = np.nan_to_num(target.ranks(numbers) * 3 // 1, nan=3).astype(int)
        return thirds, ["lowest third", "middle third", "highest third", "(missing)"]
    return category_bins(tables, target, numbers, CLASSES - 2)


def _dots(places: np.ndarray, classes: np.ndarray, threshold: int) -> list[tuple[float, float, int, float]]:
    dots = []
    for each in np.unique(classes):
        members = places[classes == each]
        # Clusters are uneven, so at twice the threshold on average few of them are too small to draw.
        with quietly():  # equal rows may make fewer clusters
            groups = KMeans(max(1, len(members) // (2 * threshold)), n_init=1, random_state=0).fit(members)
        for (x, y), size in zip(groups.cluster_centers_, np.bincount(groups.labels_)):
            if size >= threshold:
                dots.append((x, y, int(each), size / len(places)))
    return dots
