"""Whole databases, learnt and drawn: keys join, constraints load, and rows depend on what they are linked to."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from databases import frames_of, run

import rowmint
from rowmint.database.synthesis import reading, sampling
from rowmint.engines import Compact
from rowmint.sources.tables import read_database


def fitted(source, **choices):
    return rowmint.Synthesizer(Compact(steps=150), seed=0, **choices).fit(source)


def make_random_database(path, seed):
    """People, and tables of any size with links of every sort. Each table declares all the constraints it can."""
    rng, keys, frames, statements = np.random.default_rng(seed), {}, {}, []
    for name in ["person", *(f"t{at}" for at in range(rng.integers(3, 6)))]:
        rows = 60 if name == "person" else int(rng.choice([0, 2, 8, 40, 150, 150]))
        frame, lines, links = pd.DataFrame({"id": np.arange(rows) + 1}), [], []
        for at, parent in enumerate(rng.choice(list(keys), rng.integers(1, 4)) if keys else []):
            theirs, sort = frames[parent][keys[parent]], rng.choice(["plain", "plain", "optional", "one to one"])
            is_unique = sort == "one to one" and len(theirs) >= rows
            is_optional = sort == "optional" or theirs.empty
            picks = rng.permutation(len(theirs))[:rows] if is_unique else rng.integers(max(1, len(theirs)), size=rows)
            picks = np.where(is_optional & (rng.random(rows) < 0.3), -1, picks)
            columns = [f"{parent}_{at}_{each}" for each in theirs]
            frame[columns] = (
                theirs.reset_index(drop=True).reindex(picks).astype("Int64").to_numpy(object, na_value=None)
            )
            lines += [f"{each} INTEGER {'' if is_optional else 'NOT NULL'}" for each in columns]
            links += [f"FOREIGN KEY ({', '.join(columns)}) REFERENCES {parent} ({', '.join(theirs)})"]
            links += [f"UNIQUE ({', '.join(columns)})"] * bool(is_unique)
        required = [line.split()[0] for line in lines if "NOT NULL" in line]
        keys[name] = required if required and rng.random() < 0.4 else ["id"]
        frame = frame.drop_duplicates(keys[name]).reset_index(drop=True)
        rows = len(frame)
        if keys[name] == ["id"] and rng.random() < 0.4:
            frame["boss"] = [int(rng.integers(at)) + 1 if at else None for at in range(rows)]
            lines.append(f"boss INTEGER REFERENCES {name} (id)")
        frame["state"] = rng.choice(["new", "old", "odd"], rows, p=[0.6, 0.37, 0.03])
        frame["amount"], frame["code"] = rng.gamma(2, 20, rows).round(2) + 1, [f"w{at:x}" for at in range(rows)]
        frame["day"] = (np.datetime64("2020-01-01") + rng.integers(900, size=rows)).astype(str)
        lines += [
            "id INTEGER NOT NULL",
            "state TEXT NOT NULL CHECK (state IN ('new', 'old', 'odd'))",
            "day DATE NOT NULL",
        ]
        lines += ["amount REAL NOT NULL CHECK (amount >= 1)", "code VARCHAR(4) UNIQUE CHECK (length(code) <= 4)"]
        statements.append(
            f"CREATE TABLE {name} ({', '.join([*lines, f'PRIMARY KEY ({chr(44).join(keys[name])})', *links])})"
        )
        frames[name] = frame
    run(path, *statements)
    with closing(sqlite3.connect(path)) as database, database:
        for name, frame in frames.items():
            frame.to_sql(name, database, if_exists="append", index=False)


def has_loop(table, key="id", link="boss"):
    parents = dict(zip(table[key], table[link]))
    rows = table[key]
    for _ in range(len(table)):
        rows = rows.map(parents).dropna()
    return len(rows) > 0


@pytest.mark.parametrize("seed", range(6))
def test_any_schema_loads_with_its_constraints_on(tmp_path, seed):
    make_random_database(tmp_path / "real.sqlite", seed)
    scale = [1, 0.5, 3][seed % 3]
    fitted(tmp_path / "real.sqlite", entity="person").sample_to(tmp_path / "fake.sqlite", scale=scale)
    real, fake = (frames_of(tmp_path / name) for name in ("real.sqlite", "fake.sqlite"))
    assert read_database(tmp_path / "fake.sqlite").catalog == read_database(tmp_path / "real.sqlite").catalog
    assert run(tmp_path / "fake.sqlite", "PRAGMA foreign_key_check") == []
    assert len(fake["person"]) == 60 * scale
    for name, table in fake.items():
        assert len(table) >= 0.3 * min(scale, 1) * len(real[name]) or len(real[name]) < 20
        assert len(real[name]) or not len(table)
        assert "boss" not in table or not has_loop(table)


@pytest.fixture(scope="module")
def shop_model(shop):
    return fitted(shop)


def test_a_database_of_many_cells_is_learnt_from_some_people_and_drawn_whole(shop, monkeypatch):
    real, learnt, is_learnt = frames_of(shop), {}, reading.Real._is_learnt
    monkeypatch.setattr("rowmint.table.metadata.HISTORY_CELLS", len(real["order_line"]))
    monkeypatch.setattr("rowmint.table.metadata.HISTORY_PEOPLE", 10)
    monkeypatch.setattr(reading.Real, "_is_learnt", lambda self, name: learnt.setdefault(name, is_learnt(self, name)))
    fake = rowmint.Synthesizer(Compact(steps=1), seed=0).fit(shop).sample()
    assert 0.2 < learnt["customer"].mean() < 0.7 and learnt["product"].all()
    assert len(fake["customer"]) == len(real["customer"])


def test_a_shop_keeps_its_books_across_batches(shop, shop_model, monkeypatch):
    monkeypatch.setattr(sampling, "BATCH_ROWS", 2000)
    real, fake = frames_of(shop), shop_model.sample(scale=8, seed=1)
    customers, orders = fake["customer"].set_index("id"), fake["order"].set_index("id")
    lines, payments = fake["order_line"], fake["payment"]
    assert len(customers) == 1200 and customers.index.is_unique and customers.email.is_unique and orders.index.is_unique
    for name in ("order", "order_line", "payment"):
        assert len(fake[name]) == pytest.approx(8 * len(real[name]), rel=0.15)
    pd.testing.assert_frame_equal(fake["product"], real["product"])
    assert (
        not customers.index.isin(real["customer"].id).any() and not customers.email.isin(real["customer"].email).any()
    )

    assert (lines.unit_price == lines.product_id.map(real["product"].set_index("id").price)).all()
    sums = (lines.quantity * lines.unit_price.astype(float)).groupby(lines.order_id).sum()
    assert np.allclose(orders.total.astype(float), sums.reindex(orders.index))
    assert (payments.customer_id == payments.order_id.map(orders.customer_id)).all()
    assert payments.groupby("customer_id").method.nunique().max() == 1
    assert (orders.placed > orders.customer_id.map(customers.joined)).all()
    assert (payments.paid >= payments.order_id.map(orders.placed)).all()
    referred = customers.dropna(subset="referred_by")
    assert (referred.joined >= referred.referred_by.map(customers.joined)).all()
    assert len(referred) == pytest.approx(8 * real["customer"].referred_by.count(), rel=0.25)
    orders_each = (
        orders.customer_id.value_counts().reindex(customers.index, fill_value=0).groupby(customers.tier).mean()
    )
    assert orders_each["plus"] > 1.7 * orders_each["basic"]


def test_one_file_holds_the_model_and_no_real_person(shop, shop_model, tmp_path):
    shop_model.save(tmp_path / "shop.rowmint")
    loaded = rowmint.load(tmp_path / "shop.rowmint")
    for one, other in zip(shop_model.sample(people=50, seed=3).values(), loaded.sample(people=50, seed=3).values()):
        pd.testing.assert_frame_equal(one, other)
    first, second = (loaded.sample(people=50)["order"] for _ in range(2))
    assert not first.id.isin(second.id).any()
    assert (
        "order.total == sum(order_line.quantity * order_line.unit_price)"
        in rowmint.inspect(tmp_path / "shop.rowmint")["relations"]
    )
    stored = (tmp_path / "shop.rowmint").read_bytes()
    assert not any(email.encode() in stored for email in frames_of(shop)["customer"].email)
    assert {name: len(each) for name, each in loaded.sample(scale=0).items() if len(each)} == {
        "category": 3,
        "product": 12,
    }


def test_what_a_database_cannot_do_is_refused(shop, shop_model):
    with pytest.raises(rowmint.RowmintError, match="rows cannot be set"):
        shop_model.sample(100)
    with pytest.raises(rowmint.RowmintError, match="of a database"):
        shop_model.impute(pd.DataFrame({"tier": ["plus"]}))
    with pytest.raises(rowmint.RowmintError, match="has rows"):
        shop_model.sample_to(shop)
    with pytest.raises(rowmint.RowmintError, match="too few to protect"):
        fitted({"customer": pd.DataFrame({"id": [1, 2]}), "visit": pd.DataFrame({"customer_id": [1, 1, 2]})})


@pytest.mark.parametrize("link, spell", [("manager_id", int), ("reports_to", int), ("mentor", "E{:04}".format)])
def test_a_single_table_points_to_its_own_rows(link, spell):
    rng, ids = np.random.default_rng(0), [spell(each) for each in range(1, 301)]
    managers = pd.array([None] + [ids[rng.integers(min(at, 30))] for at in range(1, 300)])
    real = pd.DataFrame({"employee_id": ids, link: managers, "office_id": rng.integers(1, 6, 300)})
    model = fitted(real)
    for fake in (model.sample(), model.sample()):
        assert fake[link].dropna().isin(fake.employee_id).all() and not has_loop(fake, "employee_id", link)
        assert fake[link].nunique() == pytest.approx(30, rel=0.3) and set(fake.office_id) == set(real.office_id)


def make_clinics():
    """Siblings about the same years, a cycle, a home of one's own, and doctors who see either children or adults."""
    rng, count = np.random.default_rng(0), 180
    doctors = pd.DataFrame({"doctor_id": np.arange(60) + 1, "field": ["children", "adults"] * 30})
    doctors["clinic_id"] = np.arange(60) % 3 + 1
    clinics = pd.DataFrame({"clinic_id": [1, 2, 3], "head_doctor_id": [1, 2, 3], "open": "Y"})
    patients = pd.DataFrame({"patient_id": np.arange(count) + 1, "age": rng.integers(1, 40, count)})
    patients["home_id"] = rng.permutation(count) + 1
    homes = pd.DataFrame({"home_id": patients.home_id, "rooms": np.where(patients.age < 18, 5, 2)})
    visits = patients.loc[patients.index.repeat(rng.integers(2, 8, count))].reset_index(drop=True)
    visits["year"] = rng.integers(2000, 2012, count)[visits.patient_id - 1] + visits.groupby("patient_id").cumcount()
    popular = np.minimum(rng.geometric(0.15, len(visits)), 30) - 1
    visits["doctor_id"], visits["pulse"] = 2 * popular + 1 + (visits.age >= 18), rng.integers(55, 110, len(visits))
    scans = visits[visits.pulse > 85].assign(dose=rng.integers(1, 9, (visits.pulse > 85).sum()))
    return {
        "clinic": clinics,
        "doctor": doctors,
        "home": homes,
        "patient": patients,
        "visit": visits[["patient_id", "year", "doctor_id", "pulse"]],
        "scan": scans[["patient_id", "year", "dose"]],
    }


@pytest.fixture(scope="module")
def clinics():
    return fitted(
        make_clinics(), entity="patient", primary_keys=["visit.patient_id,year", "scan.patient_id,year"]
    ).sample(scale=2)


def test_siblings_are_about_the_same_occasions(clinics):
    visits = clinics["visit"].merge(clinics["scan"], how="outer")
    assert visits.pulse.notna().all()
    assert ((visits.pulse > 85) == visits.dose.notna()).mean() > 0.9


def test_a_second_parent_suits_the_row_and_keeps_its_popularity(clinics):
    visits = clinics["visit"].merge(clinics["patient"]).merge(clinics["doctor"])
    assert len(visits) == len(clinics["visit"]) and len(clinics["doctor"]) == 60
    assert ((visits.age < 18) == (visits.field == "children")).mean() > 0.9
    busiest = [each.doctor_id.value_counts(normalize=True)[:12].sum() for each in (make_clinics()["visit"], visits)]
    assert busiest[1] == pytest.approx(busiest[0], abs=0.12)


def test_a_cycle_closes_and_each_person_has_a_home_that_suits(clinics):
    heads = clinics["clinic"].merge(clinics["doctor"], left_on="head_doctor_id", right_on="doctor_id")
    assert len(heads) == 3 and (heads.clinic_id_x == heads.clinic_id_y).all() and (heads.open == "Y").all()
    patients = clinics["patient"].merge(clinics["home"], validate="1:1")
    assert len(patients) == len(clinics["home"]) == 360
    assert ((patients.age < 18) == (patients.rooms == 5)).mean() > 0.9


def test_rarity_is_counted_in_people_across_tables():
    rng = np.random.default_rng(0)
    orders = pd.DataFrame({"order_id": np.arange(400), "customer_id": np.arange(400) // 10})
    lines = pd.DataFrame({"order_id": np.arange(800) // 2, "item": rng.choice(["bread", "milk"], 800)})
    lines.loc[:59, "item"] = "insulin"  # 30 orders, of three people
    real = {"customer": pd.DataFrame({"customer_id": np.arange(40)}), "order": orders, "line": lines}
    model = fitted(real)
    assert "insulin" not in set(model.sample(scale=5)["line"].item) and "insulin" not in str(model._export()[0])
    assert "insulin" in set(fitted(real, keep="line.item").sample(scale=5)["line"].item)


def test_links_that_share_a_column_stay_within_its_value(tmp_path):
    rng, source = np.random.default_rng(0), tmp_path / "real.sqlite"
    teams, writers = np.arange(60) % 3, rng.integers(60, size=300)
    run(
        source,
        "CREATE TABLE member (team INT NOT NULL, id INT NOT NULL, photo BLOB, PRIMARY KEY (team, id))",
        "CREATE TABLE note (team INT NOT NULL, writer INT, reader INT NOT NULL, CHECK (writer <> reader), "
        "FOREIGN KEY (team, writer) REFERENCES member, FOREIGN KEY (team, reader) REFERENCES member)",
    )
    members = pd.DataFrame({"team": teams, "id": np.arange(60) // 3, "photo": [rng.bytes(9) for _ in teams]})
    notes = pd.DataFrame({"team": teams[writers], "reader": writers // 3})
    notes["writer"] = ((notes.reader + rng.integers(1, 20, 300)) % 20).astype("Int64").mask(rng.random(300) < 0.2)
    notes.loc[:2, "writer"] = 99  # who has left
    with closing(sqlite3.connect(source)) as database, database:
        members.to_sql("member", database, if_exists="append", index=False)
        notes.to_sql("note", database, if_exists="append", index=False)
    fitted(source).sample_to(tmp_path / "fake.sqlite")
    fake = frames_of(tmp_path / "fake.sqlite")
    assert run(tmp_path / "fake.sqlite", "PRAGMA foreign_key_check") == []
    assert len(fake["member"]) == 60 and fake["member"].photo.isna().all()
    assert len(fake["note"]) == pytest.approx(300, rel=0.2)
    assert fake["note"].writer.isna().mean() == pytest.approx(0.2, abs=0.08)


def test_fresh_keys_fit_a_small_type(tmp_path):
    rows = ", ".join(f"({10248 + at}, {90000 + 37 * at})" for at in range(100))
    run(
        tmp_path / "real.duckdb",
        "CREATE TABLE orders (id SMALLINT PRIMARY KEY, tracking_no INT)",
        f"INSERT INTO orders VALUES {rows}",
    )
    fitted(tmp_path / "real.duckdb").sample_to(tmp_path / "fake.duckdb", scale=10)
    assert run(tmp_path / "fake.duckdb", "SELECT count(*) FROM orders WHERE id NOT BETWEEN 10248 AND 10347") == [
        (1000,)
    ]


def test_what_is_fixed_for_a_real_owner_is_fixed_for_an_invented_one():
    """Of every kind of column and of a link, in children and in grandchildren."""
    rng, count = np.random.default_rng(0), 120
    customer = np.arange(count).repeat(rng.integers(0, 6, count))
    orders = pd.DataFrame({"order_id": np.arange(len(customer)), "customer_id": customer})
    orders["card_no"] = rng.integers(10**11, 10**12, count)[customer]
    order = orders.order_id.repeat(rng.integers(1, 3, len(orders))).to_numpy()
    owner, is_by_air = customer[order], rng.random(count) < 0.5
    parcels = {
        "order_id": order,
        "carrier": np.where(is_by_air, "air", "road")[owner],
        "days": np.where(is_by_air, 1, 4)[owner] + rng.integers(2, size=len(order)),
        "distance": rng.gamma(2, 50, count).round(1)[owner],
        "door": pd.Series([f"K-{each}" for each in rng.permutation(900)[owner]]).mask(rng.random(len(order)) < 0.3),
        "depot_id": rng.integers(6, size=count)[owner],
    }
    real = {"customer": pd.DataFrame({"customer_id": np.arange(count)}), "order": orders}
    real |= {"parcel": pd.DataFrame(parcels), "depot": pd.DataFrame({"depot_id": np.arange(6)})}
    fake = fitted(real, entity="customer").sample(scale=2)
    rows = fake["parcel"].merge(fake["order"])
    fixed = ["card_no", "carrier", "distance", "door", "depot_id"]
    assert (rows.groupby("customer_id")[fixed].nunique() <= 1).all(axis=None)
    assert len(rows) == pytest.approx(2 * len(order), rel=0.2) and rows.depot_id.nunique() == 6
    assert rows.card_no.nunique() == rows.customer_id.nunique()
    assert rows.door.isna().mean() == pytest.approx(0.3, abs=0.1)
    assert ((rows.carrier == "air") == (rows.days < 3)).mean() > 0.97


def test_a_few_large_groups_of_things_keep_what_sets_them_apart():
    """Eight of the albums are films. Their tracks are nobody's, so they are not too few to learn from."""
    rng = np.random.default_rng(0)
    album = np.arange(100).repeat(np.r_[np.full(8, 20), rng.integers(1, 20, 92)])
    tracks = pd.DataFrame({"track_id": np.arange(len(album)), "album_id": album})
    tracks["genre"] = np.where(album < 8, "film", rng.choice(["jazz", "rock"], 100)[album])
    tracks["minutes"] = (np.where(album < 8, 45, 3) + rng.gamma(2, 1, len(album))).round(1)
    sales = pd.DataFrame({"customer_id": np.arange(200) % 40, "track_id": rng.integers(len(album), size=200)})
    real = {"album": pd.DataFrame({"album_id": np.arange(100)}), "track": tracks, "sale": sales}
    model = fitted(real | {"customer": pd.DataFrame({"customer_id": np.arange(40)})}, entity="customer")
    for fake in (model.sample(seed=seed)["track"] for seed in range(3)):
        assert len(fake) == pytest.approx(len(tracks), rel=0.03)
        assert (
            (fake.minutes[fake.genre == "film"] > 40).mean()
            > 0.9
            > 20 * (fake.minutes[fake.genre != "film"] > 40).mean()
        )


def test_small_tables_neither_stop_the_run_nor_blank_what_points_to_them():
    """Three people have died, and most patients live in the country of one of four clinics."""
    rng, countries = np.random.default_rng(0), np.array(["Chile", "Ghana", "Nepal", "Spain"])
    clinic = rng.integers(4, size=100)
    country = countries[np.where(rng.random(100) < 0.8, clinic, rng.integers(4, size=100))]
    real = {
        "clinic": pd.DataFrame(
            {"clinic_id": range(4), "country": countries, "email": [f"c{at}@a.org" for at in range(4)]}
        ),
        "patient": pd.DataFrame({"patient_id": range(100), "clinic_id": clinic, "country": country}),
        "death": pd.DataFrame({"patient_id": [3, 50, 71], "clinic_id": [0, 1, 1]}),
    }
    links = ["patient.clinic_id=clinic", "death.clinic_id=clinic", "death.patient_id=patient"]
    fake = fitted(real, entity="patient", foreign_keys=links).sample()
    assert set(fake["clinic"].country) == {"Other"} and set(fake["patient"].country) == set(countries)
    assert len(fake["death"]) and fake["death"].clinic_id.isin(fake["clinic"].clinic_id).all()


def test_a_few_bestsellers_among_many_things_stay_bestsellers():
    rng = np.random.default_rng(0)
    item = np.where(rng.random(600) < 0.7, rng.integers(2, size=600), rng.integers(500, size=600))
    real = {
        "customer": pd.DataFrame({"customer_id": np.arange(600)}),
        "item": pd.DataFrame({"item_id": np.arange(500)}),
        "sale": pd.DataFrame({"customer_id": np.arange(600), "item_id": item}),
    }
    fake = fitted(real, entity="customer").sample()
    assert not fake["item"].item_id.isin(real["item"].item_id).any()
    assert fake["sale"].item_id.value_counts(normalize=True)[:2].sum() == pytest.approx(0.7, abs=0.1)


def test_lines_are_numbered_from_one_though_the_key_orders_them_otherwise():
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 8, 100)
    numbers = np.concatenate([rng.permutation(each) + 1 for each in counts])
    lines = pd.DataFrame({"line_id": range(len(numbers)), "customer_id": np.arange(100).repeat(counts), "at": numbers})
    fake = fitted({"customer": pd.DataFrame({"customer_id": range(100)}), "line": lines}).sample()["line"]
    assert (fake["at"] == fake.groupby("customer_id").cumcount() + 1).all()
