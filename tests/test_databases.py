"""Reading and writing databases. Tests of a server need ROWMINT_TEST_POSTGRESQL, a URL that may create databases."""

import os
import secrets
import sqlite3
import traceback
from decimal import Decimal

import duckdb
import pandas as pd
import pytest
import sqlalchemy as sa
from databases import copy, frames_of, run

import rowmint
from rowmint import RowmintError
from rowmint.sources.databases.catalog import Catalog
from rowmint.sources.databases.writing import check_database_output, write_database
from rowmint.sources.tables import is_database, read_database

DIALECTS = ["sqlite", "duckdb", "postgresql"]
REFUSED = (sqlite3.IntegrityError, duckdb.ConstraintException, sa.exc.IntegrityError)
ODD_NAMES = [
    """CREATE TABLE "a""b" ("select" INTEGER PRIMARY KEY, "50% :off" VARCHAR(9) DEFAULT ':a%'
        CHECK ("50% :off" != ':x%'))""",
    """CREATE TABLE "order" ("Id" INTEGER PRIMARY KEY, "a.b" INTEGER NOT NULL REFERENCES "a""b" ("select"))""",
    """CREATE INDEX "by ""a"" b" ON "order" ("a.b")""",
    """CREATE TABLE "Empty" (id INTEGER PRIMARY KEY, note VARCHAR(5))""",
    """INSERT INTO "a""b" VALUES (1, 'it''s'), (2, NULL), (3, '')""",
    """INSERT INTO "order" VALUES (7, 2), (8, 1)""",
]
CYCLE = [
    "CREATE TABLE store (id INTEGER PRIMARY KEY, manager INTEGER NOT NULL REFERENCES staff)",
    "CREATE TABLE staff (id INT PRIMARY KEY, store INT NOT NULL REFERENCES STORE (ID), boss INT REFERENCES staff)",
    "PRAGMA foreign_keys = OFF",
    "INSERT INTO store VALUES (1, 3)",
    "INSERT INTO staff VALUES (1, 1, 2), (2, 1, 3), (3, 1, NULL)",
]


@pytest.fixture
def new(tmp_path):
    """Makes the address of an empty database of some dialect, or of a file with some extension."""
    server, created = os.environ.get("ROWMINT_TEST_POSTGRESQL"), []

    def on_server(statement):
        with sa.create_engine(server, poolclass=sa.NullPool, isolation_level="AUTOCOMMIT").connect() as connection:
            connection.exec_driver_sql(statement)

    def make(kind):
        name = f"rowmint_{secrets.token_hex(6)}"
        if kind != "postgresql":
            return tmp_path / f"{name}.{kind}".removesuffix(".folder")
        if not server:
            pytest.skip("ROWMINT_TEST_POSTGRESQL names no server")
        on_server(f"CREATE DATABASE {name}")
        created.append(name)
        return sa.make_url(server).set(database=name).render_as_string(hide_password=False)

    yield make
    for name in created:
        on_server(f"DROP DATABASE {name}")  # which fails if a connection is left open


def cells(place):
    """Every table's rows in one spelling, whatever types the place has."""

    def spelled(value):
        if isinstance(value, int | float | Decimal) and not pd.isna(value):
            return repr(float(value))
        return None if pd.isna(value) else str(value).removesuffix(" 00:00:00")

    return {
        name: sorted((tuple(map(spelled, row)) for row in frame.astype(object).itertuples(index=False)), key=str)
        for name, frame in frames_of(place).items()
    }


@pytest.mark.parametrize("kind", [*DIALECTS, "folder", "xlsx"])
def test_every_row_comes_back_and_the_source_is_untouched(shop, new, kind):
    before, there, back = shop.read_bytes(), new(kind), new("sqlite")
    copy(shop, there)
    copy(there, back)
    assert is_database(there)
    assert cells(shop) == cells(there) == cells(back)
    assert shop.read_bytes() == before
    assert [path.name for path in shop.parent.iterdir()] == [shop.name]


@pytest.mark.parametrize("first", DIALECTS)
@pytest.mark.parametrize("second", DIALECTS)
def test_constraints_and_indexes_reach_any_dialect(shop, new, first, second):
    source, target = new(first), new(second)
    copy(shop, source)
    copy(source, target)
    for statement in [
        "INSERT INTO category VALUES (1, 'Cocoa')",
        "INSERT INTO category VALUES (9, 'Tea')",
        "INSERT INTO category VALUES (9, NULL)",
        "INSERT INTO product VALUES (99, 9, 'Mug', 5)",
        "INSERT INTO product VALUES (99, 1, 'Mug', 0)",
        "INSERT INTO customer VALUES (999, 'a', 'b', 'c', '2024-01-01', 'gold', NULL)",
    ]:
        with pytest.raises(REFUSED):
            run(target, statement)
    run(target, "INSERT INTO customer VALUES (999, 'a', 'b', 'c', '2024-01-01', 'plus', 1)")
    catalog = read_database(target).catalog
    assert [each.columns for each in catalog.tables["order"].indexes] == [["customer_id", "placed"]]
    _, _, title, price = catalog.tables["product"].columns
    assert (price.precision, price.scale, title.length) == (8, 2, None if "duckdb" in (first, second) else 40)
    assert Catalog.model_validate_json(catalog.model_dump_json()) == catalog
    if first == second:
        original = read_database(source).catalog
        if first == "postgresql":  # which moves the casts in an IN list each time that it parses one
            catalog.tables["customer"].checks[0].sql = original.tables["customer"].checks[0].sql
        assert catalog == original


@pytest.mark.parametrize("first", DIALECTS)
@pytest.mark.parametrize("second", DIALECTS)
def test_odd_names_and_empty_tables(new, first, second):
    source, target = new(first), new(second)
    run(source, *ODD_NAMES)
    copy(source, target)
    assert cells(target) == cells(source)
    assert cells(target)['a"b'] == [("1.0", "it's"), ("2.0", None), ("3.0", "")]
    assert run(target, 'INSERT INTO "a""b" ("select") VALUES (4) RETURNING "50% :off"') == [(":a%",)]
    with pytest.raises(REFUSED):
        run(target, """INSERT INTO "a""b" VALUES (5, ':x%')""")


def test_a_table_s_name_cannot_leave_the_folder(new, tmp_path):
    tables = {"../up": pd.DataFrame({"a": [1]}), "empty": pd.DataFrame(columns=["x", "y"])}
    copy(tables, folder := new("folder"))
    assert {path.name: path.read_text() for path in tmp_path.rglob("*.csv") if path.parent == folder} == {
        "%2E.%2Fup.csv": "a\n1\n",
        "empty.csv": "x,y\n",
    }
    assert read_database(folder).catalog.tables["empty"].column_names == ["x", "y"]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_cycles_load_into_new_and_into_emptied_tables(new, dialect, caplog):
    source, target = new("sqlite"), new(dialect)
    run(source, *CYCLE)
    write_database([], target, read_database(source).catalog)
    before = read_database(target).catalog
    copy(source, target)
    assert cells(target) == cells(source)
    assert read_database(target).catalog == before
    assert len(before.foreign_keys) == (2 if dialect == "duckdb" else 3)
    assert ("cannot declare a cycle" in caplog.text) == (dialect == "duckdb")


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("fault", [{"referred_by": 9999}, {"tier": "gold"}, {"id": 1}])
def test_a_bad_row_leaves_nothing_behind(shop, new, tmp_path, dialect, fault):
    target, frames = new(dialect), frames_of(shop)
    frames["customer"] = frames["customer"].assign(**fault)
    with pytest.raises(RowmintError) as raised:
        write_database(frames.items(), target, read_database(shop).catalog)
    assert "partial" not in str(raised.value)
    assert not list(tmp_path.iterdir())
    assert dialect != "postgresql" or not run(target, "SELECT 1 FROM pg_tables WHERE schemaname = 'public'")


@pytest.mark.parametrize("kind", [*DIALECTS, "folder"])
def test_a_target_with_rows_and_the_source_are_refused(shop, new, kind):
    target, catalog = new(kind), read_database(shop).catalog
    check_database_output(target, catalog, shop)
    copy(shop, target)
    with pytest.raises(RowmintError, match=r"has rows|not empty"):
        check_database_output(target, catalog, shop)
    with pytest.raises(RowmintError, match=r"is the source|this run also uses"):
        check_database_output(target, catalog, target)


def test_targets_that_cannot_take_the_tables(shop, new):
    catalog, other, used = read_database(shop).catalog, new("sqlite"), new("sqlite")
    run(other, "CREATE TABLE category (id INTEGER)")
    run(used, "CREATE TABLE accounts (id INTEGER)", "INSERT INTO accounts VALUES (1)")
    for target, message in [(other, "no column 'name'"), (used, "'accounts' has rows"), (new("csv"), "several tables")]:
        with pytest.raises(RowmintError, match=message):
            check_database_output(target, catalog)


@pytest.mark.parametrize(
    ("dialect", "statements"),
    [
        ("sqlite", ["CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, n INT, m INT AS (n * 2))"]),
        (
            "duckdb",
            ["CREATE SEQUENCE s", "CREATE TABLE t (id INT PRIMARY KEY DEFAULT nextval('s'), n INT, m INT AS (n * 2))"],
        ),
        ("postgresql", ["CREATE TABLE t (id SERIAL PRIMARY KEY, n INT, m INT GENERATED ALWAYS AS (n * 2) STORED)"]),
        (
            "postgresql",
            ["CREATE TABLE t (id INT GENERATED ALWAYS AS IDENTITY, n INT, m INT GENERATED ALWAYS AS (n * 2) STORED)"],
        ),
    ],
)
def test_sequences_continue_and_generated_columns_are_computed(new, dialect, statements):
    source, target = new(dialect), new(dialect)
    run(source, *statements)
    write_database(
        [("t", pd.DataFrame({"id": [5.0, 40.0], "n": [1, 2], "m": 0}))], target, read_database(source).catalog
    )
    run(target, "INSERT INTO t (n) VALUES (3)")
    rows = run(target, "SELECT * FROM t ORDER BY n")
    assert rows[:2] == [(5, 1, 2), (40, 2, 4)]
    assert rows[2][0] in (41, 42)


def test_postgresql_keeps_its_own_types(new):
    source, target = new("postgresql"), new("postgresql")
    run(
        source,
        "CREATE TYPE mood AS ENUM ('sad', 'glad')",
        """CREATE TABLE t (id UUID PRIMARY KEY, mood mood DEFAULT 'sad', tags TEXT[], doc JSONB,
            at TIMESTAMPTZ, clock TIME, wait INTERVAL, host INET, raw BYTEA, price NUMERIC(30, 9),
            flag BOOL, code CHAR(3), small SMALLINT, CHECK (code ~ '^[a-z]+ *$'))""",
        "CREATE UNIQUE INDEX lowered ON t (lower(code)) WHERE flag",
        r"""INSERT INTO t VALUES (gen_random_uuid(), 'glad', '{a,"b c"}', '{"k": [1]}', '2024-03-31 02:30+05',
            '08:15', '1 mon 2 days', '192.0.2.1', '\x00ff', 123456789012345678.123456789, true, 'ab', 3)""",
        "INSERT INTO t (id) VALUES (gen_random_uuid())",
        "CREATE TABLE log (day INT) PARTITION BY RANGE (day)",
        "CREATE TABLE log_1 PARTITION OF log DEFAULT",
        "INSERT INTO log VALUES (1)",
    )
    copy(source, target)
    assert run(target, "SELECT t::text FROM t ORDER BY id") == run(source, "SELECT t::text FROM t ORDER BY id")
    assert read_database(target).catalog == read_database(source).catalog
    assert set(read_database(source).tables) == {"t", "log"}
    for dialect in ("sqlite", "duckdb"):
        copy(source, other := new(dialect))
        assert run(other, "SELECT count(*), max(mood), max(small) FROM t") == [(2, "sad", 3)]


def test_sqlite_s_mixed_columns_and_own_clauses(new):
    source, target = new("db"), new("sqlite")
    statements = [
        "CREATE TABLE t (code TEXT COLLATE NOCASE PRIMARY KEY, n INT, anything, big UNSIGNED BIG INT) WITHOUT ROWID",
        "CREATE INDEX lowered ON t (lower(code)) WHERE n > 0",
    ]
    run(source, *statements, f"INSERT INTO t VALUES ('a', 1, 2.5, {2**62 + 1}), ('b', '', NULL, NULL)")
    run(source, "CREATE VIRTUAL TABLE search USING fts5(body)", "CREATE VIEW v AS SELECT 1")
    copy(f"sqlite:///{source}", target)
    assert run(target, "SELECT * FROM t") == run(source, "SELECT * FROM t")
    assert [sql for (sql,) in run(target, "SELECT sql FROM sqlite_master")] == statements


def test_dropping_takes_along_what_needs_it(shop, new):
    database, target = read_database(shop, ["category", "Customer.tier", "order.placed"]), new("sqlite")
    write_database([(name, each.whole()) for name, each in database.tables.items()], target, database.catalog)
    tables = read_database(target).catalog.tables
    assert "category" not in tables
    assert "tier" not in tables["customer"].column_names
    assert not tables["product"].foreign_keys + tables["customer"].checks + tables["order"].indexes
    assert [each.columns for each in tables["customer"].unique] == [["email"]]
    assert [each.sql for each in tables["product"].checks] == ["price > 0"]


@pytest.mark.parametrize("kind", [*DIALECTS, "folder"])
def test_one_table_is_a_source(shop, new, command, kind):
    copy(shop, source := new(kind))
    status, _, stderr = command("synth", source, "--table", "ORDER", "-o", "fake.csv", "--set", "steps=5")
    assert status == 0, stderr
    assert pd.read_csv("fake.csv").shape == rowmint.read_table(shop, table_name="order").shape
    assert "Did you mean 'order'" in command("inspect", source, "--table", "ordr")[2]


@pytest.mark.parametrize(
    ("files", "tables"),
    [
        ({"part-0.parquet": "ab", "part-1.parquet": "ac", "notes.txt": "a"}, None),
        ({"year=1/x.parquet": "ab", "year=2/y.parquet": "ab"}, None),
        ({"old.parquet": "ab", "new.parquet": "abc"}, None),
        ({"users.parquet": "ab", "orders.parquet": "ac"}, ["orders", "users"]),
        ({"users/0.parquet": "ab", "orders/0.parquet": "ac"}, ["orders", "users"]),
        ({"users.csv.gz": "ab", "orders.parquet": "ab", "README.txt": "a", ".hidden.csv": "a"}, ["orders", "users"]),
    ],
)
def test_a_folder_holds_tables_or_the_parts_of_one(tmp_path, files, tables):
    for name, columns in files.items():
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        frame = pd.DataFrame(1, range(3), list(columns))
        frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path, index=False)
    assert (list(read_database(tmp_path).tables) if is_database(tmp_path) else None) == tables


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@/shop?host={folder}",  # a folder of the test's own, where no server has its socket
        "postgresql://me@/shop?host={folder}&password=hunter2",
        "postgresql://me:hun@ter2@/shop?host={folder}",
        "mysql://me:hunter2@/shop?unix_socket={folder}/none",
        "nosuchdialect://me:hunter2@/shop",
    ],
)
def test_no_message_shows_a_password(url, shop, tmp_path, command):
    url = url.format(folder=tmp_path)
    with pytest.raises(RowmintError) as raised:
        rowmint.inspect(url)
    messages = ["".join(traceback.format_exception(raised.value))]
    for arguments in (
        ["inspect", url],
        ["inspect", shop, url],
        ["synth", shop, "-o", url],
        ["sample", url, "-o", "a.csv"],
    ):
        status, *texts = command(*arguments)
        assert status
        messages += texts
    assert "ter2" not in "".join(messages)


def test_a_server_s_password_reaches_no_report_or_model(shop, new, command, tmp_path):
    copy(shop, url := new("postgresql"))
    if not (password := sa.make_url(url).password):
        pytest.skip("the server takes no password")
    outputs = ["-o", "fake.csv", "--save", "m.rowmint", "--report", "r.html"]
    status, *texts = command("synth", url, "--table", "order", "--set", "steps=5", *outputs)
    assert status == 0, texts
    status, *more = command("evaluate", url, url, "--holdout", url, "--report", "whole.html")
    assert status == 0 and ":***@" in (tmp_path / "whole.html").read_text(), more
    texts += more
    texts += command("inspect", url, "--plan", "plan.toml")[1:]
    texts += command("inspect", url.replace(password, f"{password}x"))[1:]
    assert "authentication failed" in texts[-1]
    assert password.encode() not in b"".join(
        [*map(str.encode, texts), *(path.read_bytes() for path in tmp_path.iterdir())]
    )


@pytest.mark.parametrize("kind", ["postgresql", "duckdb", "folder"])
def test_the_command_makes_a_synthetic_database(shop, new, command, kind):
    source, target, model = new(kind), new(kind), new("rowmint")
    copy(shop, source)
    status, _, stderr = command("synth", source, "-o", target, "--people", 120, "--save", model)
    assert status == 0, stderr
    assert "150 people" in stderr and "Copied as they are" in stderr and "category, product" in stderr
    assert command("sample", model, "-o", "again.sqlite", "--scale", 0.1)[0] == 0
    assert run("again.sqlite", "SELECT count(*) FROM customer") == [(15,)]
    fake = frames_of(target)
    assert len(fake["customer"]) == 120 and fake["order"].customer_id.isin(fake["customer"].id).all()
    assert cells(target)["product"] == cells(source)["product"]
    status, _, stderr = command("synth", source, "-o", target)
    assert status == 1 and "people" not in stderr  # before anything is learnt


@pytest.mark.parametrize("dialect", ["duckdb", "postgresql"])
def test_files_get_types_for_their_days_and_their_empty_links(new, tmp_path, dialect):
    (files := tmp_path / "export").mkdir()
    rows = "".join(f"{at},2021-03-{at % 28 + 1:02},2021-03-01 10:{at:02}\n" for at in range(1, 41))
    (files / "patient.csv").write_text(f"patient_id,born,seen\n{rows}")
    (files / "note.csv").write_text("note_id,patient_id\n")
    rowmint.Synthesizer(seed=0).fit(files).sample_to(target := new(dialect))
    tables = read_database(target).catalog.tables
    assert tables["patient"].families == {"patient_id": "integer", "born": "date", "seen": "datetime"}
    assert tables["note"].families["patient_id"] == "integer" and tables["note"].foreign_keys


def test_duckdb_takes_a_large_hierarchy_in_any_order(new):
    source, target, rows = new("duckdb"), new("duckdb"), 40_000
    run(source, "CREATE TABLE staff (id INT PRIMARY KEY, boss INT REFERENCES staff (id))")
    staff = pd.DataFrame(
        {"id": range(rows), "boss": pd.array([at // 4 if at % 4 == 1 else None for at in range(rows)])}
    )
    staff = staff.sample(frac=1, random_state=0)
    write_database([("staff", staff[at::8]) for at in range(8)], target, read_database(source).catalog)
    assert run(target, "SELECT count(*), count(boss) FROM staff") == [(rows, rows / 4)]
