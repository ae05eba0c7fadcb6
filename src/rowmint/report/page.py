"""Filling the template. It escapes all text, and the page holds no script and loads nothing."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from rowmint.evaluation import Fidelity, Privacy, Tables, Utility
from rowmint.report import charts


def render(tables: Tables, fidelity: Fidelity, utility: Utility, privacy: Privacy) -> str:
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
        columns=charts.columns(tables, fidelity),
        associations=charts.associations(tables, fidelity),
        importance=charts.importance(utility),
        closest=charts.closest_records(privacy),
        row_map=charts.row_map(tables),
    )


def _figure(number: float | None) -> str:
    if number is None:
        return "–"
    return f"{number:.3f}" if abs(number) < 1000 else f"{number:,.0f}" if abs(number) < 1e9 else f"{number:.3g}"
