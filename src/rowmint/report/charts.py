"""The numbers behind each picture. Every label comes from a protected column, so no real rare value is shown."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.manifold import TSNE

from rowmint.columns import Draw
from rowmint.evaluation import Fidelity, Privacy, Tables, Utility
from rowmint.evaluation.tables import Variable

BARS, CATEGORIES, CLASSES = 20, 7, 8
SHOWN_COLUMNS, HEAT_COLUMNS, IMPORTANT_COLUMNS, MAP_ROWS = 120, 60, 8, 500


@dataclass
class Bars:
    """Two sets of shares over the same bins: an ordered histogram with labelled ends, or named rows."""

    title: str
    real: np.ndarray
    fake: np.ndarray
    labels: list[str]
    ordered: bool
    note: str = ""

    @property
    def top(self) -> float:
        return max(self.real.max(initial=0), self.fake.max(initial=0), 1e-9)


def columns(tables: Tables, fidelity: Fidelity) -> list[Bars]:
    """Worst first."""
    charts = []
    for at in np.argsort(-fidelity.fake.columns, kind="stable")[:SHOWN_COLUMNS]:
        variable, pair = tables.variables[at], (tables.real.numbers[:, at], tables.fake.numbers[:, at])
        chart = (_histogram if variable.is_quantity else _categories)(variable, *pair)
        chart.note = f"distance {fidelity.fake.columns[at]:.3f}"
        chart.note += f" (unseen {fidelity.unseen.columns[at]:.3f})" if fidelity.unseen else ""
        if variable.is_quantity and any(np.isnan(each).any() for each in pair):
            chart.note += "; missing {:.1%} real, {:.1%} synthetic".format(*(np.isnan(each).mean() for each in pair))
        charts.append(chart)
    return charts


def _histogram(variable: Variable, real: np.ndarray, fake: np.ndarray) -> Bars:
    column = variable.column
    safe = column.decode(column.encode(variable.real.dropna()[:5000]), Draw(np.random.default_rng(0))).dropna()
    distinct = np.unique(safe.to_numpy(float))
    if len(distinct) <= BARS:
        ends, cuts = pd.Series([safe.min(), safe.max()], dtype=safe.dtype), (distinct[1:] + distinct[:-1]) / 2
    else:
        ends = safe.quantile([0.005, 0.995], interpolation="nearest")
        step = np.diff(distinct).min()  # bars that span whole steps do not show a comb
        span = max(float(ends.iloc[1] - ends.iloc[0]), step)
        cuts = (
            np.arange(step * np.ceil(span / step / BARS), span + step / 2, step * np.ceil(span / step / BARS))
            + float(ends.iloc[0])
            - step / 2
        )
    ends = ends.map("{:.4g}".format).astype(float) if ends.dtype.kind == "f" else ends.reset_index(drop=True)
    ours, theirs = (
        np.bincount(np.searchsorted(cuts, each[~np.isnan(each)]), minlength=len(cuts) + 1) / len(each)
        for each in (real, fake)
    )
    return Bars(str(variable.name), ours, theirs, labels=column.form.words(ends).tolist(), ordered=True)


def _categories(variable: Variable, real: np.ndarray, fake: np.ndarray) -> Bars:
    labels = [*class_names(variable, CATEGORIES), "(missing)"]
    rest = len(labels) - 2
    shares = np.array(
        [
            np.bincount(np.nan_to_num(np.minimum(each, rest), nan=rest + 1).astype(int), minlength=len(labels))
            / len(each)
            for each in (real, fake)
        ]
    )
    used = shares.any(0)
    return Bars(
        str(variable.name),
        shares[0, used],
        shares[1, used],
        labels=np.array(labels, object)[used].tolist(),
        ordered=False,
    )


def class_names(variable: Variable, most: int) -> list[str]:
    """The commonest categories, and a name for all the others."""
    labels = variable.column.fields[0].labels()
    return [*(labels[code] for code in variable.by_frequency[:most]), "(all others)"]


def associations(tables: Tables, fidelity: Fidelity) -> dict[str, Any] | None:
    real, fake = fidelity.fake.real_links, fidelity.fake.links
    if len(real) < 2:
        return None
    shown = np.sort(np.argsort(-np.abs(fake - real).max(1))[:HEAT_COLUMNS])
    real, fake = real[shown][:, shown], fake[shown][:, shown]
    names = [str(tables.names[fidelity.paired[at]]) for at in shown]
    return {
        "names": names,
        "maps": {"Real": real, "Synthetic": fake, "Difference": fake - real},
        "all": len(shown) == len(tables.names),
    }


def importance(utility: Utility) -> list[Bars]:
    """For each class, the columns that matter most to the two models."""
    if not utility.trials:
        return []
    fake, real = (trial.importance for trial in utility.trials)
    titles = (
        class_names(utility.target, utility.classes - 1)[:-1][:CLASSES]
        if utility.classes
        else [str(utility.target.name)]
    )
    charts = []
    for at, title in enumerate(titles):
        top = np.argsort(-np.maximum(real[:, at], fake[:, at]))[:IMPORTANT_COLUMNS]
        charts.append(
            Bars(title, real[top, at], fake[top, at], [str(utility.features[each].name) for each in top], ordered=False)
        )
    return charts


def closest_records(privacy: Privacy) -> Bars:
    pair = privacy.unseen_distances, privacy.fake_distances
    end = max(float(np.quantile(np.concatenate(pair), 0.99)), 1e-3)
    ours, theirs = (np.histogram(each.clip(0, end), 2 * BARS, (0, end))[0] / len(each) for each in pair)
    return Bars("Distance to the closest real row", ours, theirs, labels=["0", f"{end:.2f}"], ordered=True)


def row_map(tables: Tables) -> dict[str, Any] | None:
    """Real and synthetic rows in one t-SNE plane, each with the number of its class."""
    rows = min(MAP_ROWS, len(tables.real), len(tables.fake))
    points = np.r_[tables.real.points(rows), tables.fake.points(rows)]
    if rows < 10 or np.linalg.matrix_rank(points - points.mean(0)) < 2:
        return None
    plane = TSNE(perplexity=min(30, rows / 2), max_iter=400, random_state=0).fit_transform(points)
    plane = (plane - plane.min(0)) / np.ptp(plane, axis=0).clip(1e-9)
    classes, names = np.zeros(2 * rows, int), []
    if tables.schema.target is not None:
        at = tables.index(tables.schema.target)
        target, numbers = tables.variables[at], np.r_[tables.real.numbers[:rows, at], tables.fake.numbers[:rows, at]]
        if target.is_quantity:
            names = ["lowest third", "middle third", "highest third", "(missing)"]
            numbers = np.interp(numbers, *target.ladder) * 3 // 1
        else:
            names = class_names(target, CLASSES - 1)
        classes = np.fmin(numbers, len(names) - 1).astype(int)
    dots = np.c_[plane, classes]
    return {
        "sides": {"Real": dots[:rows], "Synthetic": dots[rows:]},
        "classes": {at: names[at] for at in np.unique(classes) if names},
    }
