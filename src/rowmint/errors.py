"""The errors that rowmint raises on purpose."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

from rowmint.wording import open_list


class RowmintError(ValueError):
    """A mistake in what the user asked for. The message is one line with the cause and the way out."""

    def __init__(self, message: str) -> None:
        super().__init__(without_passwords(message))


class Interrupted(RowmintError):
    """A fit was stopped by a signal and left a checkpoint."""


def unknown(what: str, name: object, known: Iterable[object]) -> RowmintError:
    """The error for a name that is not among the known ones, with the nearest as a hint."""
    by_lowercase = {str(each).lower(): str(each) for each in known}
    nearest = get_close_matches(str(name).lower(), by_lowercase, n=1)
    listing = open_list(by_lowercase.values())
    hint = f"Did you mean {by_lowercase[nearest[0]]!r}?" if nearest else f"Choose from: {listing}."
    return RowmintError(f"There is no {what} {name!r}. {hint}")


def without_passwords(message: str) -> str:
    """A message may repeat a URL that was given where none belongs, even as a path, which has lost a slash."""
    message = re.sub(r"(\w:/+[^\s:/]*:)\S*@", r"\1***@", message)
    return re.sub(r"(?i)([?&](?:password|pwd)=)[^\s&]*", r"\1***", message)
