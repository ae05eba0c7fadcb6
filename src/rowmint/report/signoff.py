"""What someone who signs off needs beside the verdicts: settings, each column's fate, and a few rows."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from rowmint.evaluation import Fidelity, Privacy, Tables
from rowmint.report.disclosure import hidden_cells

SHOWN_ROWS, CANDIDATE_ROWS = 5, 200


def settings(choices: Mapping[str, Any]) -> str:
    """Choices as Python's arguments, without those that were left open."""
    given = {name: value for name, value in choices.items() if value is not None and value not in ([], (), {})}
    return ", ".join(f"{name}={value!r}" for name, value in given.items())


def treatments(tables: Tables, fidelity: Fidelity, learnt: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Each column, those that lost most first. `learnt` describes the columns of the model, if it is known."""
    fitted = {column["name"]: column for column in learnt}
    rows = []
    for column in tables.schema.columns:
        described = fitted.get(column.name) or column.model_dump(include={"name", "kind", "protection"})
        is_present = column.name in tables.fake.values
        compared = "yes" if column.name not in fidelity.invented else "only for real values"
        compared = compared if is_present else "no: it is absent"
        loss = fidelity.losses[column.name]
        rows.append({**described, "compared": compared, "lost": loss.share if is_present else None})
    return sorted(rows, key=lambda row: -round(row["lost"] or 0, 1))


def example_rows(tables: Tables, privacy: Privacy) -> dict[str, Any] | None:
    """A few synthetic rows as text, with None for a hidden cell. They are among those least like any real row."""
    if privacy.verdict in ("warn", "fail"):
        return None
    closeness = privacy.closeness
    is_apart = (closeness.matches.fake >= np.median(closeness.matches.fake)) & (
        closeness.distances.fake >= np.quantile(closeness.distances.control, 0.25)
    )
    candidates = np.flatnonzero(is_apart)[:CANDIDATE_ROWS]
    if not len(candidates):
        return None
    hidden = hidden_cells(tables, candidates)
    chosen = np.argsort(np.sum(list(hidden.values()), axis=0), kind="stable")[:SHOWN_ROWS]
    columns = []
    for name, is_hidden in hidden.items():
        values = tables.fake.values[name].iloc[candidates[chosen]]
        words = tables.schema.column(name).form.words(values.dropna()) if values.count() else values.dropna()
        cells = dict(zip(values.dropna().index, words))
        columns.append([None if hide else cells.get(at, "") for at, hide in zip(values.index, is_hidden[chosen])])
    return {"names": list(hidden), "rows": list(zip(*columns))}
