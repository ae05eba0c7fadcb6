"""Format 1's forms."""

from typing import Any


def upgrade_form(form: dict[str, Any]) -> None:
    """Rewrite a form's document in place."""
    if form["type"] == "number":
        form["plain_dtype"] = form.pop("plain")
    if form["type"] == "date":
        form["unpadded"] = "" if form.pop("padded") else "dmH"
