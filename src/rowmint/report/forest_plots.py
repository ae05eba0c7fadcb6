"""Regression coefficients with their intervals, real against synthetic."""

from dataclasses import dataclass

import numpy as np

from rowmint.evaluation import Fidelity
from rowmint.evaluation.effects import Regression

SHOWN_TERMS = 8


@dataclass
class ForestPlot:
    """Places run from 0 on the left to 1."""

    title: str
    note: str
    labels: list[str]
    changed: np.ndarray
    real: np.ndarray  # (terms, 3): the places of an interval's start, of the estimate and of the interval's end
    fake: np.ndarray
    zero: float
    ends: np.ndarray  # the coefficients at places 0 and 1


def forest_plots(fidelity: Fidelity) -> list[ForestPlot]:
    return [_plot(regression) for regression in fidelity.effects.regressions]


def _plot(regression: Regression) -> ForestPlot:
    """Of the terms that changed most, and then the clearest."""
    real, fake, comparison = regression.real, regression.fake, regression.compare(regression.tables.fake)
    clarity = np.abs(real.coefficients) / real.errors.clip(1e-12)
    shown = np.lexsort((-clarity, -comparison.distance * comparison.is_changed))[:SHOWN_TERMS]
    sides = np.array([[each.intervals[0], each.coefficients, each.intervals[1]] for each in (real, fake)])[..., shown]
    reach = np.r_[sides[0].ravel(), sides[1, 1], 0]  # a vague synthetic interval is cut off
    ends = np.array([reach.min(), reach.max()]) + np.array([-0.04, 0.04]) * max(np.ptp(reach), 0.01)
    ours, theirs = np.interp(sides, ends, [0, 1]).transpose(0, 2, 1)
    return ForestPlot(
        title=regression.outcome.label,
        note="logistic, in log odds" if regression.is_logistic else "linear, in standard deviations",
        labels=[regression.terms[at].label for at in shown],
        changed=comparison.is_changed[shown],
        real=ours,
        fake=theirs,
        zero=float(np.interp(0, ends, [0, 1])),
        ends=ends,
    )
