"""What the page shows of a database."""

from collections.abc import Mapping
from typing import Any

from rowmint.evaluation import Fidelity, Privacy, Section
from rowmint.evaluation.database import DatabaseFidelity, DatabasePrivacy, Databases, DatabaseUtility
from rowmint.evaluation.database.links import LinkFidelity, link_name
from rowmint.report import charts, signoff
from rowmint.report.diagram import Box, Diagram, Line

ROLES = {"people": "the people", "child": "drawn for each", "other": "synthesised", "list": "copied"}
CHARTS = 4  # of each table


def content(
    databases: Databases,
    fidelity: DatabaseFidelity,
    utility: DatabaseUtility,
    privacy: DatabasePrivacy,
    model: Mapping[str, Any] | None,
) -> dict[str, Any]:
    tables, boxes, structure = [], {}, databases.structure
    parts = {"Fidelity": fidelity, "Utility": utility, "Privacy": privacy}
    for name, table in structure.tables.items():
        sections = {title: each.tables[name] for title, each in parts.items() if name in each.tables}
        faults = [each for each in sections.values() if each.verdict in ("warn", "fail")]
        facts = {"name": name, "role": table.role, "reason": table.reason, "sections": sections, "faults": faults}
        sizes = {"rows": len(databases.fake.tables[name]), "real_rows": table.rows}
        tables.append(facts | sizes | _details(databases, name, sections, privacy, model))
        treatment = ROLES[table.role] if table.role != "list" or databases.is_copy(name) else "a list"
        boxes[name] = Box(
            name=name,
            role=table.role,
            note=f"{treatment}, {sizes['rows']:,} rows",
            verdict=min((each.verdict for each in faults), default=""),  # "fail" comes before "warn"
            links={link: _line(fidelity.links[link]) for link in structure.links_from(name)},
        )
    return {
        "databases": databases,
        "roles": ROLES,
        "tables": sorted(tables, key=lambda table: list(ROLES).index(table["role"])),
        "links": {link_name(link): each for link, each in fidelity.links.items()},
        "diagram": Diagram(structure, boxes),
    }


def mean(children: float | None) -> str:
    return "–" if children is None else f"{children:,.0f}" if children >= 10 else f"{children:.1f}"


def _line(link: LinkFidelity) -> Line:
    children = link.figures["children"]
    return Line(",".join(link.link.columns), f"{mean(children.value)} / {mean(children.reference)}", link.verdict)


def _details(
    databases: Databases, name: str, sections: Mapping[str, Section], whole: Section, model: Mapping[str, Any] | None
) -> dict[str, Any]:
    fidelity, privacy = sections["Fidelity"], sections.get("Privacy")
    if not isinstance(fidelity, Fidelity):
        return {"charts": []}
    tables, prefix = databases.tables[name], f"{name}."
    learnt = [each for each in (model["columns"] if model else []) if each["name"].startswith(prefix)]
    learnt = [each | {"name": each["name"].removeprefix(prefix)} for each in learnt]
    may_show = whole.verdict not in ("warn", "fail")
    return {
        "charts": charts.columns(tables, fidelity, CHARTS),
        "treatments": signoff.treatments(tables, fidelity, learnt),
        "examples": signoff.example_rows(tables, privacy) if may_show and isinstance(privacy, Privacy) else None,
    }
