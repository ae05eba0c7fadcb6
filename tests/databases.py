"""Small databases for the tests, and ways to look into them."""

import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import duckdb
import sqlalchemy as sa

from rowmint.columns.infer import typed_table
from rowmint.sources.databases.address import address_of
from rowmint.sources.databases.writing import write_database
from rowmint.sources.tables import read_database

make_shop = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "shop.py"))["make_shop"]


def run(place, *statements):
    """Run statements with constraints on, through no code of rowmint's, and give the last one's rows."""
    if "://" in str(place):
        with sa.create_engine(address_of(place).url, poolclass=sa.NullPool).begin() as server:
            results = [server.exec_driver_sql(each.replace("%", "%%")) for each in statements]
            return [tuple(row) for row in results[-1]] if results[-1].returns_rows else []
    if Path(place).suffix == ".duckdb":
        with duckdb.connect(place) as client:
            return [client.execute(each).fetchall() for each in statements][-1]
    with closing(sqlite3.connect(place, isolation_level=None)) as client:
        return [client.execute(each).fetchall() for each in ["PRAGMA foreign_keys = ON", *statements]][-1]


def frames_of(place):
    return {name: typed_table(source) for name, source in read_database(place).tables.items()}


def copy(source, target):
    """Children first and a few rows at a time, which is the hardest order."""
    frames = frames_of(source)
    step = max(map(len, frames.values())) // 3 + 1
    batches = [(name, frames[name][at * step :][:step]) for at in (2, 1, 0) for name in reversed(frames)]
    write_database(batches, target, read_database(source).catalog)
