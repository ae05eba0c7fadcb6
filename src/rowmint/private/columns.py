"""Sharing the budget for domains among a table's columns."""

from collections import defaultdict

import numpy as np
import pandas as pd

from rowmint.columns import Name
from rowmint.columns.category import Category
from rowmint.columns.datetime import Datetime
from rowmint.columns.number import Number
from rowmint.errors import RowmintError
from rowmint.plan import Plan
from rowmint.privacy.accountant import sigma_for
from rowmint.private.categories import common_values, declared_labels, measure_category
from rowmint.private.invented import has_shape, measure_invented, shapes_of
from rowmint.private.measured import Measured
from rowmint.private.public import Public
from rowmint.private.quantities import Bounds, declared_bounds, measure_datetime, measure_number
from rowmint.private.scales import Ruler
from rowmint.private.survey import Survey

# What each need takes, in parts of a column's even share of the budget. Marginals get the rest.
LABELS, SHARES, RANGE, SPIKES, SHAPE, PRESENCE = 0.3, 0.15, 0.45, 0.15, 0.05, 0.05
LABELS_DELTA, SPIKES_DELTA, SHAPE_DELTA = 0.7, 0.2, 0.1  # shares of what thresholds may spend
# With more people than this for each sigma of noise, ranges and shares take less. Labels have a long tail, so do not.
AMPLE_SIGNAL, LEAST_PART = 250, 0.2
SPIKE_SIGNAL = 1000  # from here on, a number's common values can be found down to one person in a hundred


class Declarations:
    """The labels and bounds that cost nothing. Made before any budget is spent, so that a mistake wastes none."""

    def __init__(self, columns: list[Public], table: pd.DataFrame, plan: Plan) -> None:
        """Of the real table, this reads only the columns that the plan keeps."""
        self.labels: dict[Name, pd.Series] = {}
        self.bounds: dict[Name, Bounds] = {}
        self._names: dict[str, list[Name]] = defaultdict(list)  # by what is declared of them
        for public in columns:
            name = public.name
            if name in plan.categories and public.kind is not Category:
                raise RowmintError(f"The column {name!r} is of another kind, so it cannot have categories.")
            if name in plan.bounds:
                self.bounds[name] = declared_bounds(public, plan.bounds[name])
                self._names["the bounds"].append(name)
            elif name in plan.categories:
                self.labels[name] = declared_labels(public, plan.categories[name])
                self._names["the categories"].append(name)
            elif name in plan.keep:
                self._keep(public, public.parse(table[name]).dropna())
            elif public.kind is Category and public.form.type == "boolean":
                self.labels[name] = pd.Series([0, 1], dtype="Int64")

    def describe(self) -> list[str]:
        return [f"{what} of {', '.join(map(repr, names))}" for what, names in self._names.items()]

    def _keep(self, public: Public, values: pd.Series) -> None:
        if public.kind is Category:
            self.labels[public.name] = values
            self._names["every real value, however rare,"].append(public.name)
        elif len(values):
            self.bounds[public.name] = float(values.min()), float(values.max())
            self._names["the real lowest and highest"].append(public.name)


def measure_columns(
    columns: list[Public],
    values: dict[Name, pd.Series],
    declared: Declarations,
    target: Name | None,
    survey: Survey,
    people: float,
) -> dict[Name, Measured]:
    """`people` is their noisy count."""
    # A time counts twice: its date, weekday and time of day together can take more than a whole part.
    part = survey.accountant.rho_left / sum(2 if each.kind is Datetime else 1 for each in columns)
    delta = survey.accountant.delta_left
    signal = max(1, people) / sigma_for(1, part)
    thrifty = part * float(np.clip(np.sqrt(AMPLE_SIGNAL / signal), LEAST_PART, 1))

    categories = [each.name for each in columns if each.kind is Category]
    unlisted = {name: values[name] for name in categories if name not in declared.labels}
    labels = common_values(unlisted, survey, LABELS * part * len(unlisted), LABELS_DELTA * delta, "categories")
    labels |= declared.labels
    numbers = {each.name: values[each.name] for each in columns if each.kind is Number and signal > SPIKE_SIGNAL}
    spikes = common_values(numbers, survey, SPIKES * part * len(numbers), SPIKES_DELTA * delta, "ranges")
    shaped = {each.name: shapes_of(values[each.name]) for each in columns if has_shape(each)}
    shapes = survey.common_words(shaped, SHAPE * part * len(shaped), SHAPE_DELTA * delta, "patterns")

    invented = [each for each in columns if each.kind.invented]
    measured = measure_invented(invented, values, shapes, survey, PRESENCE * part)
    for public in columns:
        name = public.name
        if public.kind is Category:
            may_add_other = name in unlisted and name != target
            measured[name] = measure_category(
                public, values[name], labels[name], may_add_other, survey, SHARES * thrifty
            )
        elif not public.kind.invented:
            measure = {Number: measure_number, Datetime: measure_datetime}[public.kind]
            ruler = Ruler(survey, name, RANGE * thrifty, [*map(float, spikes.get(name, []))])
            measured[name] = measure(public, values[name], declared.bounds.get(name), ruler)
    return {each.name: measured[each.name] for each in columns}
