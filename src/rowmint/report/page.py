"""Filling the template. It escapes all text, and the page holds no script and loads nothing."""

from collections.abc import Mapping
from datetime import date
from importlib.metadata import version
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from rowmint.evaluation import Fidelity, Privacy, Tables, Utility
from rowmint.evaluation.database import Databases
from rowmint.privacy.budget import Guarantee
from rowmint.report import charts, database, signoff, trajectories
from rowmint.report.forest_plots import forest_plots
from rowmint.report.row_map import row_map


def render(
    tables: Tables | Databases,
    sections: Mapping[str, Any],
    sources: Mapping[str, str],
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
    templates.filters |= {"figure": _figure, "count": "{:,}".format, "percent": _percent, "mean": database.mean}
    if isinstance(tables, Databases):
        page, content = "database.html", database.content(tables, **sections, model=model)
    else:
        page, content = "table.html", _table_content(tables, **sections, model=model)
    return templates.get_template(page).render(
        sections={name.title(): section for name, section in sections.items()},
        sources=sources,
        made=f"{date.today().isoformat()} by rowmint {version('rowmint')}",
        min_holders=tables.plan.min_holders,
        settings=signoff.settings(settings),
        model_settings=model and signoff.settings(model["settings"]),
        **content,
    )


def _table_content(
    tables: Tables, fidelity: Fidelity, utility: Utility, privacy: Privacy, model: Mapping[str, Any] | None
) -> dict[str, Any]:
    return {
        "tables": tables,
        "people": tables.schema.entity.model_copy(update={"count": tables.real.people}),
        "guarantee": model and model.get("guarantee") and Guarantee(**model["guarantee"]),
        "treatments": signoff.treatments(tables, fidelity, model["columns"] if model else []),
        "examples": signoff.example_rows(tables, privacy),
        "histories": tables.has_histories
        and {"counts": trajectories.row_counts(tables), "columns": trajectories.trajectories(tables)},
        "columns": charts.columns(tables, fidelity),
        "associations": charts.associations(tables, fidelity),
        "effects": forest_plots(fidelity),
        "importance": charts.importance(tables, utility),
        "closest": charts.closest_records(tables, privacy),
        "row_map": row_map(tables),
    }


def _percent(share: float | None) -> str:
    """A small share is not rounded to none."""
    return "–" if share is None else "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def _figure(number: float | None) -> str:
    if number is None:
        return "–"
    return f"{number:.3f}" if abs(number) < 1000 else f"{number:,.0f}" if abs(number) < 1e9 else f"{number:.3g}"
