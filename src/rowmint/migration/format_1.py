"""Format 1 held one table, whose every row was a person."""

from typing import Any

import numpy as np

from rowmint.columns.masks import fill_masks
from rowmint.migration.format_1_engines import upgrade_engine
from rowmint.migration.format_1_forms import upgrade_form
from rowmint.migration.format_1_invented import upgrade_invented


def from_format_1(document: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """Rewrite a model's document and arrays in place."""
    blueprint = document.pop("blueprint")
    schema = blueprint["table"]
    schema["entity"] = {"count": schema["rows"]}
    for column in schema["columns"] + schema["helpers"]:
        upgrade_form(column["form"])
        upgrade_invented(column)
        _gather_domain(column)
    upgrade_engine(document["learnt"], arrays)
    document["table"] = {
        "metadata": {"schema": schema, "rules": blueprint["rules"]},
        "learnt": document.pop("learnt"),
    }
    document["plan"] = {"columns": document.pop("kinds"), "target": schema["target"]} | document.pop("parameters")
    document["seed"] = document["plan"].pop("seed")


def _gather_domain(column: dict[str, Any]) -> None:
    """A column's categories or range stood among its other attributes."""
    for holder in (column.get(part) or {} for part in ("scale", "timeline", "clock")):
        holder["dtype"] = holder.pop("plain", None)
    match column["kind"]:
        case "number":
            column["domain"] = column.pop("scale")
        case "datetime":
            column["domain"] = {key: column.pop(key) for key in ("unit", "timeline", "weekdays", "clock", "limits")}
        case "category":
            column["domain"] = {key: column.pop(key) for key in ("labels", "masks", "is_code", "levels")}
            column["domain"]["dtype"] = column.pop("plain")
            column["domain"]["stand_ins"] = [_spellings(*mask) for mask in column["domain"]["masks"]]


def _spellings(prefix: str, shape: str) -> list[str]:
    """A mask was filled afresh for each row."""
    return np.unique(fill_masks([(prefix, shape)], np.zeros(500, int), np.random.default_rng(0))).tolist()
