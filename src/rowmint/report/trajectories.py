"""Histories over time, as means of groups of people, so that no line is one person's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowmint.evaluation import Tables
from rowmint.evaluation.histories import Histories
from rowmint.evaluation.people import persistence
from rowmint.evaluation.variables import Quantity, Variable
from rowmint.privacy import MIN_PEOPLE
from rowmint.report.charts import BARS, Bars

MAX_STEPS, SHOWN_COLUMNS = 24, 7


@dataclass
class Lines:
    """For each table, lines of heights from 0 to 1, one height for each step."""

    title: str
    note: str
    real: list[np.ndarray]
    fake: list[np.ndarray]

    @property
    def steps(self) -> int:
        return max(map(len, self.real), default=0)


def row_counts(tables: Tables) -> Bars:
    """How many rows people have. The last bar holds all who have as many as the busiest few."""
    real, fake = (tables.histories[role].counts for role in ("real", "fake"))
    threshold = tables.plan.min_holders
    top = np.sort(real)[-min(len(real), max(threshold, len(real) // 50))]
    width = int(np.ceil(top / BARS))
    size = (top - 1) // width + 1
    bars = []
    for counts in (real, fake):
        people = np.bincount(np.minimum((counts - 1) // width, size - 1), minlength=size)
        bars.append(people / len(counts) * (people >= threshold))
    labels = ["1", f"{(size - 1) * width + 1} or more"]
    return Bars("Rows a person", bars[0], bars[1], labels, ordered=True, note="share of the people")


def trajectories(tables: Tables) -> list[Lines]:
    """Of the columns whose dependence from step to step differs most."""
    real, fake = tables.histories["real"], tables.histories["fake"]
    difference = np.abs(persistence(real)[0] - persistence(fake)[0])
    people, charts = max(tables.plan.min_holders, MIN_PEOPLE), []
    for at in np.argsort(-difference, kind="stable")[:SHOWN_COLUMNS]:
        variable = tables.variables[at]
        note = "mean rank, by starting level" if variable.is_quantity else "share still at their first value"
        sides = (
            _lines(each, variable, each.numbers[:, at], real.numbers[real.firsts, at], people) for each in (real, fake)
        )
        charts.append(Lines(str(variable.name), note, *sides))
    return [chart for chart in charts if chart.steps > 1]


def _lines(
    histories: Histories, variable: Variable, numbers: np.ndarray, real_starts: np.ndarray, people: int
) -> list[np.ndarray]:
    start = numbers[histories.firsts][histories.person]
    if isinstance(variable, Quantity):
        if np.isnan(real_starts).all():
            return []
        heights = variable.ranks(numbers)
        group = np.where(np.isnan(start), np.nan, np.searchsorted(np.nanquantile(real_starts, [1 / 3, 2 / 3]), start))
    else:
        heights, group = variable.agree(numbers, start), np.zeros(len(numbers))
    cells = pd.DataFrame({"group": group, "step": histories.step, "height": heights})[histories.step < MAX_STEPS]
    lines = []
    for _, members in cells.groupby("group"):
        by_step = members.groupby("step").height.agg(["mean", "count"])  # a person has one row at each step
        lines.append(by_step["mean"][(by_step["count"] >= people).cummin()].to_numpy())
    return lines
