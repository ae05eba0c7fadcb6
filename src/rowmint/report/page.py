"""Filling the template. It escapes all text, and the page holds no script and loads nothing."""

from collections.abc import Mapping
from datetime import date
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rowmint.evaluation import Fidelity, Privacy, Tables, Utility
from rowmint.privacy.budget import Guarantee
from rowmint.report import charts, signoff, trajectories
from rowmint.report.forest_plots import forest_plots
from rowmint.report.row_map import row_map


def render(
    tables: Tables,
    fidelity: Fidelity,
    utility: Utility,
    privacy: Privacy,
    settings: Mapping[str, Any],
    model: Mapping[str, Any] | None,
) -> str:
    templates = Environment(
        loader=PackageLoader("rowmint.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"figure": _figure, "count": "{:,}".format}
    return templates.get_template("page.html").render(
        tables=tables,
        sections={"Fidelity": fidelity, "Utility": utility, "Privacy": privacy},
        made=f"{date.today().isoformat()} by rowmint {version('rowmint')}",
        people=tables.schema.entity.model_copy(update={"count": tables.real.people}),
        settings=signoff.settings(settings),
        model_settings=model and signoff.settings(model["settings"]),
        guarantee=model and model.get("guarantee") and Guarantee(**model["guarantee"]),
        treatments=signoff.treatments(tables, fidelity, model),
        examples=signoff.example_rows(tables, privacy),
        histories=tables.has_histories
        and {
            "counts": trajectories.row_counts(tables),
            "columns": trajectories.trajectories(tables),
        },
        columns=charts.columns(tables, fidelity),
        associations=charts.associations(tables, fidelity),
        effects=forest_plots(fidelity),
        importance=charts.importance(tables, utility),
        closest=charts.closest_records(tables, privacy),
        row_map=row_map(tables),
    )


def _figure(number: float | None) -> str:
    if number is None:
        return "–"
    return f"{number:.3f}" if abs(number) < 1000 else f"{number:,.0f}" if abs(number) < 1e9 else f"{number:.3g}"
