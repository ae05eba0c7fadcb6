"""Format 1's identifiers, personal values and text."""

from typing import Any

ENDLESS = 2**62
NAMES = {
    "name": "{first} {last}",
    "name, last first": "{last}, {first}",
    "first name": "{first}",
    "last name": "{last}",
}
HANDLES = {
    "e-mail address": "{first}.{last}{number}@example.com",
    "user name": "{first}_{last}{number}",
    "URL": "https://example.com/{last}/{number}",
}


def upgrade_invented(column: dict[str, Any]) -> None:
    """Rewrite a column's document in place, if its values are invented."""
    if column["kind"] == "identifier":
        column["pattern"] = _pattern(column["pattern"])
    elif column["kind"] == "personal":
        pattern = column.pop("pattern")
        column["maker"] = _pattern(pattern) if pattern else _maker(column["what"])
        column["what"] = column["what"].removesuffix(", last first")
        column["case"] = None if pattern else column["case"]
    elif column["kind"] == "text":
        column["writer"] = _writer(column.pop("lengths"))


def _writer(lengths: list[int]) -> dict[str, Any]:
    """One that knows no word, and so writes filler."""
    level = {"features": [], "contexts": [], "sizes": [len(lengths)], "outcomes": lengths, "counts": [1] * len(lengths)}
    nothing: dict[str, Any] = {"levels": []}
    fillers = {"words": nothing, "first_names": [], "last_names": []}
    words: dict[str, Any] = {"vocabulary": [], "classes": [], "stock": []}
    return words | {"plans": {"levels": [level]}, "tokens": nothing, "fillers": fillers}


def _pattern(old: dict[str, Any]) -> dict[str, Any]:
    if old["type"] == "template":
        return old | {"stencils": [{"places": places} for places in old["layouts"]]}
    start, room = old.pop("start"), old.pop("room")
    beyond = [(old.pop("overflow"), ENDLESS)]
    if old.pop("scattered") and room:
        return old | {"vacancy": {"origin": start, "cell": room, "steps": [0]}, "stretches": beyond}
    return old | {"vacancy": None, "stretches": [(start, room), *beyond]}


def _maker(what: str) -> dict[str, Any]:
    if what in NAMES:
        return {"type": "name", "recipes": [[NAMES[what]]] * 2}
    if what in HANDLES:
        return {"type": "handle", "recipes": [HANDLES[what]]}
    if what == "IP address":
        return {"type": "ip", "networks": ["10.0.0.0/8"]}
    address = {"recipes": ["{house} {street}"], "streets": ["{name} {kind}"], "houses": 9999}
    return {"type": "address", "locale": "en_US"} | address
