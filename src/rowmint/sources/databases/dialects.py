"""The connection for each dialect. SQLAlchemy and the drivers are imported only once a database is opened."""

from contextlib import AbstractContextManager
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from rowmint.sources.databases.address import Address

if TYPE_CHECKING:
    from rowmint.sources.databases.connection import Connection

CONNECTIONS = {
    "sqlite": "sqlite:SQLite",
    "duckdb": "duck:DuckDB",
    "postgresql": "postgresql:PostgreSQL",
    "mysql": "mysql:MySQL",
    "mariadb": "mysql:MySQL",
}


def connect(
    address: Address, dialect: str, writing: bool = False, shown: Address | None = None
) -> AbstractContextManager["Connection"]:
    """One transaction. Errors name `shown`, for a file that is written under a passing name."""
    kind = resolve_name(f"{__package__}.{CONNECTIONS.get(dialect, 'connection:Connection')}")
    return kind.open(address, writing, shown or address)
