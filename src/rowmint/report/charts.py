"""The numbers behind the bar charts and heat maps. No bar or label stands for fewer people than the threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rowmint.columns import Draw
from rowmint.evaluation import Fidelity, Privacy, Tables, Utility
from rowmint.evaluation.variables import Categorical, Variable
from rowmint.report.disclosure import bar_shares

BARS, CATEGORIES, CLASSES = 20, 7, 8
SHOWN_COLUMNS, HEAT_COLUMNS, IMPORTANT_COLUMNS = 120, 60, 8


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


def columns(tables: Tables, fidelity: Fidelity, most: int = SHOWN_COLUMNS) -> list[Bars]:
    """Worst first."""
    charts = []
    for at in np.argsort(-fidelity.fake.columns, kind="stable")[:most]:
        chart = (_histogram if tables.variables[at].is_quantity else _categories)(tables, at)
        unseen = f" (unseen {fidelity.unseen.columns[at]:.3f})" if fidelity.unseen else ""
        chart.note = f"distance {fidelity.fake.columns[at]:.3f}{unseen}{chart.note}"
        charts.append(chart)
    return charts


def _shares(tables: Tables, bins: list[np.ndarray], size: int) -> np.ndarray:
    """(2, size), from the bin of each real and each synthetic row."""
    pairs = zip(bins, (tables.real, tables.fake))
    return np.array([bar_shares(each, size, rows, tables.plan.min_holders) for each, rows in pairs])


def _histogram(tables: Tables, at: int) -> Bars:
    column, pair = tables.variables[at].column, [tables.real.numbers[:, at], tables.fake.numbers[:, at]]
    name, real = str(column.name), tables.real.values[column.name].dropna()
    crowds = len(np.unique(tables.real.person[real.index])) // (2 * tables.plan.min_holders)
    if not crowds:
        return Bars(name, np.zeros(0), np.zeros(0), [], ordered=False, note="; too few people to draw")
    # The ends are those of protected values, so they disclose nobody's extreme.
    safe = column.decode(column.encode(real[:5000]), Draw(np.random.default_rng(0))).dropna()
    distinct = np.unique(safe.to_numpy(float))
    ends = safe.quantile([0.005, 0.995], interpolation="nearest").reset_index(drop=True)
    if len(distinct) <= BARS:
        ends, cuts = pd.Series([safe.min(), safe.max()], dtype=safe.dtype), (distinct[1:] + distinct[:-1]) / 2
    else:
        step = np.diff(distinct).min()  # bars that span whole steps do not show a comb
        span = max(float(ends[1] - ends[0]), step)
        width = step * np.ceil(span / step / np.clip(crowds, 2, BARS))
        cuts = float(ends[0]) - step / 2 + np.arange(width, span + step / 2, width)
    ends = ends.map("{:.3g}".format).astype(float) if ends.dtype.kind == "f" else ends
    bins = [np.where(np.isnan(each), len(cuts) + 1, np.searchsorted(cuts, each)) for each in pair]
    ours, theirs = _shares(tables, bins, len(cuts) + 2)
    note = f"; missing {ours[-1]:.1%} real, {theirs[-1]:.1%} synthetic" if ours[-1] or theirs[-1] else ""
    return Bars(name, ours[:-1], theirs[:-1], column.form.words(ends).tolist(), ordered=True, note=note)


def _categories(tables: Tables, at: int) -> Bars:
    variable, real, fake = tables.variables[at], tables.real.numbers[:, at], tables.fake.numbers[:, at]
    bins, labels = category_bins(tables, variable, np.r_[real, fake], CATEGORIES)
    shares = _shares(tables, np.split(bins, [len(real)]), len(labels))
    used = np.flatnonzero(shares.any(0))
    return Bars(str(variable.name), shares[0, used], shares[1, used], [labels[each] for each in used], ordered=False)


def category_bins(tables: Tables, variable: Variable, numbers: np.ndarray, most: int) -> tuple[np.ndarray, list[str]]:
    """Each cell's bin and each bin's label: the commonest categories that may be shown, the others, and missing."""
    is_shown = tables.is_showable(variable.column)
    shown = np.flatnonzero(is_shown)[:most]
    bins = np.r_[np.full(len(is_shown), len(shown)), len(shown) + 1]
    bins[shown] = np.arange(len(shown))
    labels = [*tables.labels(variable.column, shown), "(all others)", "(missing)"]
    return bins[np.nan_to_num(numbers, nan=-1).astype(int)], labels


def associations(tables: Tables, fidelity: Fidelity) -> dict[str, Any] | None:
    real, fake = fidelity.fake.real_associations, fidelity.fake.associations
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


def importance(tables: Tables, utility: Utility) -> list[Bars]:
    """For each class, the columns that matter most to the two models."""
    if (task := utility.task) is None:
        return []
    fake, real = (trial.importance for trial in task.trials)
    titles = {0: str(task.target.name)}
    if isinstance(task.target, Categorical) and len(task.target.commonest) > 2:  # two classes share one chart
        codes = task.target.commonest[:CLASSES]
        shown = np.flatnonzero(tables.is_showable(task.target.column)[codes])
        titles = dict(zip(shown, tables.labels(task.target.column, codes[shown])))
    charts = []
    for at, title in titles.items():
        top = np.argsort(-np.maximum(real[:, at], fake[:, at]))[:IMPORTANT_COLUMNS]
        names = [str(task.features[each].name) for each in top]
        charts.append(Bars(title, real[top, at], fake[top, at], names, ordered=False))
    return charts


def closest_records(tables: Tables, privacy: Privacy) -> Bars:
    distances = privacy.closeness.distances
    sides = [(distances.control, tables.holdout or tables.real), (distances.fake, tables.fake)]
    pooled = np.r_[distances.control, distances.fake]
    end = max(float(np.quantile(pooled[np.isfinite(pooled)], 0.99)), 1e-3)
    size = int(np.clip(len(distances.control) // (3 * tables.plan.min_holders), 4, 2 * BARS))
    ours, theirs = (
        bar_shares(np.minimum(each / end * size, size - 1).astype(int), size, rows, tables.plan.min_holders)
        for each, rows in sides
    )
    return Bars("Distance to the closest real row", ours, theirs, labels=["0", f"{end:.2f}"], ordered=True)
