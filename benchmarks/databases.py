"""Time to fit and sample a SQLite database with declared keys, in CPU seconds on one thread.

    python benchmarks/databases.py rowmint DATABASE.sqlite PEOPLE
    PEER_PYTHON benchmarks/databases.py tabularargn DATABASE.sqlite PEOPLE
    python benchmarks/databases.py make large.sqlite 50000

PEOPLE is the people's table. The peer gets one model for that, and a sequential model for each table that hangs from
it, given the owner's cells. Each training stops at 6 minutes. It is spared the other tables, and any link to them
that hardly repeats. `make` writes a shop of so many customers with 20 lines each on average.
"""

import os
import sqlite3
import sys
import time
from contextlib import closing
from types import SimpleNamespace

os.environ["OMP_NUM_THREADS"] = "1"

import numpy as np
import pandas as pd

PEER_MINUTES = 6
LINKS = """
SELECT child.name, link."from", link."table"
FROM sqlite_master AS child, pragma_foreign_key_list(child.name) AS link
"""


def with_rowmint(path, people):
    import rowmint

    return rowmint.Synthesizer(entity=people, seed=0).fit(path).sample()


def with_tabularargn(path, people):
    from mostlyai.engine import TabularARGN
    from mostlyai.engine._tabular import training

    training.time = SimpleNamespace(time=time.process_time)  # or other load would cut its training short
    settings = {"max_training_time": PEER_MINUTES, "random_state": 0}
    links, (table, key) = query(path, LINKS), read(path, people)
    rows = TabularARGN(**settings).fit(table.drop(columns=key)).sample(len(table))
    fake, owners = {people: rows.assign(**{key: range(len(rows))})}, [(people, table, key)]
    for owner, context, owner_key in owners:
        for name, column in (
            (child, column) for child, column, parent in links if parent == owner and child not in fake
        ):
            table, key = read(path, name)
            others = [each for child, each, _ in links if child == name and each != column]
            table = table.drop(columns=[each for each in others if table[each].nunique() > len(table) / 2])
            model = TabularARGN(tgt_context_key=column, ctx_data=context, ctx_primary_key=owner_key, **settings)
            rows = model.fit(table.drop(columns=key)).sample(ctx_data=fake[owner])
            fake[name] = rows.assign(**{key: range(len(rows))})
            owners.append((name, table, key))
    return fake


def query(path, sql, *parameters):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql, parameters).fetchall()


def read(path, name):
    """A table with its dates parsed, and its key, which must be one column."""
    columns = query(path, "SELECT name, type, pk FROM pragma_table_info(?)", name)
    table = pd.DataFrame(query(path, f'SELECT * FROM "{name}"'), columns=[column for column, _, _ in columns])
    dates = {column: pd.to_datetime(table[column]) for column, kind, _ in columns if kind in ("DATE", "TIMESTAMP")}
    [key] = [column for column, _, is_key in columns if is_key]
    return table.assign(**dates), key


def make(path, people):
    rng = np.random.default_rng(0)
    joined = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(700, size=people), "D")
    customers = {"customer_id": range(people), "joined": joined.date, "region": rng.choice(list("NESW"), people)}
    products = pd.DataFrame({"product_id": range(2000), "price": rng.lognormal(2.5, 0.8, 2000).round(2)})
    customer = np.arange(people).repeat(rng.geometric(1 / 5, people))
    order = np.arange(len(customer)).repeat(rng.geometric(1 / 4, len(customer)))
    product = (2000 * rng.random(len(order)) ** 2).astype(int)
    lines = pd.DataFrame({"line_id": range(len(order)), "order_id": order, "product_id": product})
    lines["quantity"], lines["unit_price"] = rng.geometric(0.6, len(order)), products.price.to_numpy()[product]
    days = pd.Series(rng.geometric(0.03, len(customer))).groupby(customer).cumsum()
    orders = {
        "order_id": range(len(customer)),
        "customer_id": customer,
        "placed": (joined[customer] + pd.to_timedelta(days.to_numpy(), "D")).date,
        "total": np.bincount(order, lines.quantity * lines.unit_price).round(2),
    }
    with closing(sqlite3.connect(path)) as database, database:
        for name, table in {"customer": customers, "product": products, "order": orders, "line": lines}.items():
            table = pd.DataFrame(table)
            types = {each: f'INTEGER REFERENCES "{each[:-3]}" ({each})' for each in table if each.endswith("_id")}
            table.to_sql(name, database, index=False, dtype=types | {f"{name}_id": "INTEGER PRIMARY KEY"})


if __name__ == "__main__":
    job, path, people = sys.argv[1:]
    if job == "make":
        make(path, int(people))
    else:
        fake = {"rowmint": with_rowmint, "tabularargn": with_tabularargn}[job](path, people)
        sizes = ", ".join(f"{name} {len(table):,}" for name, table in fake.items())
        print(f"{job} on {path}: {sizes} in {time.process_time():.0f} s, imports included")
