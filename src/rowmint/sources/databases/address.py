"""Where a database is. A URL never shows its password."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rowmint.errors import RowmintError

if TYPE_CHECKING:
    from sqlalchemy import URL

SUFFIXES = {**dict.fromkeys([".sqlite", ".sqlite3", ".db", ".db3"], "sqlite"), ".duckdb": "duckdb", ".ddb": "duckdb"}
SIGNATURES = {"sqlite": rb"SQLite format 3\x00", "duckdb": rb"(?s).{8}DUCK..\x00\x00"}
# The drivers of the `db` extra.
DRIVERS = {
    **dict.fromkeys(["postgres", "postgresql", "postgresql+psycopg2"], "postgresql+psycopg"),
    "mysql": "mysql+pymysql",
    "mariadb": "mariadb+pymysql",
}


@dataclass(frozen=True, repr=False)
class Server:
    """A database behind a URL."""

    url: "URL"

    def __repr__(self) -> str:
        return self.url.set(query={}).render_as_string(hide_password=True)  # a query may hold a password too

    def hide_secrets(self, text: str) -> str:
        options = [each for name, values in self.url.normalized_query.items() for each in values if _is_secret(name)]
        for secret in filter(None, [self.url.password, *options]):
            text = text.replace(secret, "***")
        return text


Address = Path | Server


def address_of(place: str | os.PathLike[str] | Server) -> Address:
    """A URL as a `Server`, unless it names a file, and anything else as a path."""
    if isinstance(place, Server):
        return place
    if not (isinstance(place, str) and re.match(r"[A-Za-z][\w+]+://", place)):
        return Path(place).expanduser()
    from sqlalchemy import make_url

    try:
        url = make_url(place)
    except ValueError:  # whose message may show a part of the password
        url = None
    if url and url.get_backend_name() in SIGNATURES:
        return Path(url.database or "").expanduser()
    if url is None or place.partition("?")[0].count("@") > 1 + str(url.username).count("@") or "@" in str(url.host):
        raise RowmintError(
            "Cannot read the URL. Write it as dialect://user:password@host:port/database, with %40 for an @ in a part."
        )
    return Server(url.set(drivername=DRIVERS.get(url.drivername, url.drivername)))


def dialect_at(address: Address) -> str | None:
    """The dialect of a server, or of a file by its first bytes or, while it has none, by its name."""
    if isinstance(address, Server):
        return address.url.get_backend_name()
    if not (address.is_file() and address.stat().st_size and os.access(address, os.R_OK)):
        return None if address.is_dir() else SUFFIXES.get(address.suffix.lower())
    with address.open("rb") as file:
        start = file.read(16)
    return next((dialect for dialect, signature in SIGNATURES.items() if re.match(signature, start)), None)


@contextmanager
def explained(action: str, address: Address, *errors: type[Exception]) -> Iterator[None]:
    """A driver's error as one line. The error itself is not chained, since it may hold the password."""
    try:
        yield
    except RowmintError:
        raise
    except errors as error:
        reason = (str(getattr(error, "orig", None) or error).strip().splitlines() or [type(error).__name__])[0]
        reason = address.hide_secrets(reason) if isinstance(address, Server) else reason
        raise RowmintError(f"Cannot {action} {address}: {reason.rstrip('.')}.") from None


def _is_secret(option: str) -> bool:
    return bool(re.search("pass|pwd|secret|token|odbc_connect", option.lower()))
